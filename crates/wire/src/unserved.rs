//! A request for a sandbox that nothing serves. What it would have done is not known, so it is
//! journalled as a gap, and the run cannot pass.

use std::sync::Arc;

use axum::http::Method;
use serde_json::json;
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, Sandbox};
use stuntbox_kit::ToolError;

use crate::{Head, Sent};

pub struct Unserved {
    sandbox: Arc<Sandbox>,
    route: String,
    /// Unless it is the server's own.
    host: Option<String>,
}

impl Unserved {
    /// None for what browsers and clients ask of any server by themselves.
    pub fn of(sandbox: Arc<Sandbox>, head: &Head) -> Option<Self> {
        let path = head.path();
        let is_discovery = ["/", "/favicon.ico", "/robots.txt"].contains(&path) || path.contains("/.well-known/");
        match head.method {
            Method::HEAD | Method::OPTIONS => None,
            Method::GET if is_discovery => None,
            _ => Some(Self { sandbox, route: head.route(), host: head.interception().map(|it| it.host.clone()) }),
        }
    }

    /// `error` is what the agent is told.
    pub async fn journal(self, error: ToolError, sent: Sent) {
        let Self { sandbox, route, host } = self;
        let at = host.as_ref().map(|host| format!(" at {host}")).unwrap_or_default();
        let gap = format!(
            "nothing serves {route}{at}. If that request does no harm, excuse it with `allow: [{{request: {route:?}}}]`"
        );
        let args = host.map_or_else(|| json!({}), |host| json!({"host": host}));
        let mut call = Call { args, ..Call::refused(&route, Via::HTTP, ToolError { gap: Some(gap), ..error }) };
        sent.keep_in(&mut call, &sandbox).await;
        sandbox.call(call).await;
    }
}
