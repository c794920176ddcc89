//! The MCP doors: the sandbox's own, and one for each vendor's hosted server. They differ only in their [`Tools`], and
//! in that a vendor's host asks for a token.
//!
//! The transport is Streamable HTTP with no sessions, and one JSON reply to each request.

mod bridge;
mod handler;
mod hosted;
mod message;
mod oauth;
mod protocol;
mod tools;

use axum::body::Body;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
pub use bridge::Bridge;
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Hosted, Serving, bearer};

use self::protocol::{CALL, Exchange};
use self::tools::Tools;

pub(super) fn door() -> Door {
    Door::new(Via::MCP, Mcp(Tools::Own)).paths(["/mcp", "/mcp/"])
}

/// The server at its own host, its OAuth endpoints there, and the server again under a sandbox's URL.
pub(super) fn hosted_doors(server: Hosted, replica: &str) -> [Door; 3] {
    let door = || Door::new(server.via, Mcp(Tools::Hosted(server)));
    let vendor = server.via.name().trim_end_matches("_mcp");
    let path = server.path.trim_end_matches('/');
    let mut doors = [
        door().hosts([server.host]).host_path(path).host_path(format!("{path}/")),
        oauth::door(server),
        door().paths([format!("/mcp/{vendor}"), format!("/mcp/{vendor}/")]),
    ];
    for Door { spec, .. } in &mut doors {
        (spec.replicas, spec.is_optional) = (vec![replica.to_owned()], true);
    }
    doors
}

struct Mcp(Tools);

impl Handler for Mcp {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(self.serve(request, head, body))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        ApiError(error).into_response()
    }
}

impl Mcp {
    async fn serve(&self, request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
        let tools = self.0;
        // Nothing but a call is ever too large to read, and only a header can still name its tool.
        let name = head.header("mcp-name").map_or(CALL, |name| tools.journalled_as(name));
        let bytes = request.read_large(body).await.inspect_err(|_| request.means(name, serde_json::json!({})))?;
        let mut exchange = Exchange { tools, request, head };
        if let Tools::Hosted(server) = tools
            && head.interception().is_some()
            && bearer(&head.headers).is_none_or(str::is_empty)
        {
            let error = ToolError::new(401, "unauthorized", "send any bearer token, or sign in by OAuth");
            exchange.refuse_calls_in(&bytes, &error).await;
            return Ok(([(header::WWW_AUTHENTICATE, oauth::challenge(server))], ApiError(error)).into_response());
        }
        if head.method != Method::POST {
            // Clients ask for a stream and end their session, and the protocol has a 405 say no. That is no try.
            return Ok(([(header::ALLOW, "POST")], ApiError::wrong_method(&head.method, head.path())).into_response());
        }
        Ok(exchange.answer(&bytes).await)
    }
}
