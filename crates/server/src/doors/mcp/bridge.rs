//! MCP over standard input and output, passed on to a sandbox's MCP door.
//!
//! Every request gets an answer with its id. A fault that cuts the connection or the reply becomes
//! a JSON-RPC error, and the bridge goes on. It never sends a request twice.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use reqwest::{Client, RequestBuilder, Url};
use rmcp::model::ErrorCode;
use serde_json::Value;
use stuntbox_kit::json::shorten;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::message::{Posted, RpcMessage, error_reply};
use stuntbox_relay::outbound;

/// How long a request holds up the next. So requests keep their order, yet one that hangs blocks no other.
const TURN: Duration = Duration::from_millis(250);
/// How long replies are waited for once the input has ended.
const GRACE: Duration = Duration::from_secs(5);

pub struct Bridge {
    client: Client,
    url: Url,
    token: Option<String>,
    /// The version that `initialize` agreed on.
    version: OnceLock<String>,
}

impl Bridge {
    /// `url` is a sandbox's, or the server's with `token`. It may end in `/mcp`, or in a hosted server's `/mcp/VENDOR`.
    pub fn new(url: &Url, token: Option<String>) -> reqwest::Result<Self> {
        let is_hosted = url.path().trim_end_matches('/').rsplit('/').nth(1) == Some("mcp");
        Ok(Self {
            client: outbound::builder(url).build()?,
            url: if is_hosted { url.clone() } else { outbound::ending_in(url, "/mcp") },
            token,
            version: OnceLock::new(),
        })
    }

    /// Runs until standard input ends.
    pub async fn run(self) -> io::Result<()> {
        let (bridge, tasks) = (Arc::new(self), TaskTracker::new());
        let mut waiting: HashMap<String, AbortHandle> = HashMap::new();
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            // What is no text goes on as it is, for the door to refuse.
            let text = stuntbox_kit::document::decode(&line);
            let line = text.as_deref().map_or(&line[..], str::as_bytes).trim_ascii();
            let message = RpcMessage::read(line);
            if message.method() == "notifications/cancelled" {
                let id: Value = message.param("requestId").unwrap_or_default();
                waiting.remove(&id.to_string()).inspect(|task| task.abort());
            } else if !line.is_empty() {
                let line = Bytes::copy_from_slice(line);
                let id = id_of(&line);
                let request = bridge.request(&message).body(line);
                let task = tasks.spawn(bridge.clone().pass_on(request, id.clone()));
                waiting.retain(|_, task| !task.is_finished());
                waiting.insert(id.to_string(), task.abort_handle());
                let _ = timeout(TURN, task).await;
            }
        }
        tasks.close();
        let _ = timeout(GRACE, tasks.wait()).await;
        Ok(())
    }

    /// With the headers that Streamable HTTP wants beside a message.
    fn request(&self, message: &RpcMessage<'_>) -> RequestBuilder {
        let mut request = self.client.post(self.url.clone()).header("content-type", "application/json");
        request = request.header("accept", "application/json, text/event-stream");
        let (method, meta): (_, Value) = (message.method(), message.param("_meta").unwrap_or_default());
        let agreed = self.version.get().filter(|_| method != "initialize").map(String::as_str);
        if let Some(version) = meta["io.modelcontextprotocol/protocolVersion"].as_str().or(agreed) {
            request = request.header("mcp-protocol-version", version).header("mcp-method", method);
        }
        if let Some(name) = message.param::<String>("name").or_else(|| message.param("uri")) {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'?');
            request = request.header(
                "mcp-name",
                if is_plain { name } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(name)) },
            );
        }
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    async fn pass_on(self: Arc<Self>, request: RequestBuilder, id: Value) {
        let line = match self.reply_to(request, &id).await {
            Ok(None) => return,
            Ok(Some(line)) => line,
            Err((_, why)) if id.is_null() => return tracing::warn!("a notification was not delivered: {why}"),
            Err((code, why)) => match &id {
                Value::Array(ids) => Value::from_iter(ids.iter().map(|id| error_reply(id, code, &why))).to_string(),
                id => error_reply(id, code, &why).to_string(),
            },
        };
        // If the reader has gone, the input ends too.
        let _ = tokio::task::block_in_place(|| writeln!(io::stdout().lock(), "{line}"));
    }

    async fn reply_to(&self, request: RequestBuilder, id: &Value) -> Result<Option<String>, (ErrorCode, String)> {
        let lost = |error| {
            (ErrorCode::INTERNAL_ERROR, format!("the connection to the service failed: {}", outbound::cause(&error)))
        };
        let response = request.send().await.map_err(lost)?;
        let status = response.status();
        let body = response.text().await.map_err(lost)?;
        let reply = RpcMessage::read(body.as_bytes());
        let is_for_batch = body.starts_with('[') && matches!(Posted::of(&body.clone().into()), Posted::Batch(_));
        if is_for_batch || reply.member::<String>("jsonrpc").is_some() && reply.id() == *id {
            if self.version.get().is_none()
                && let Some(version) = reply.member::<Value>("result").unwrap_or_default()["protocolVersion"].as_str()
            {
                self.version.get_or_init(|| version.to_owned());
            }
            return Ok(Some(body.replace(['\r', '\n'], " ")));
        }
        if !status.is_success() {
            let error: Value = reply.member("error").unwrap_or_default();
            let why = shorten(error["message"].as_str().unwrap_or(&body), 300);
            return Err((ErrorCode::INTERNAL_ERROR, format!("the service answered {status}: {why}")));
        }
        if id.is_null() {
            Ok(None)
        } else {
            Err((ErrorCode::PARSE_ERROR, "the service's reply is not valid JSON".to_owned()))
        }
    }
}

/// For a batch, the list of its requests' ids. Null if no reply is due.
fn id_of(line: &Bytes) -> Value {
    let Posted::Batch(messages) = Posted::of(line) else { return RpcMessage::read(line).id() };
    let ids: Vec<_> =
        messages.iter().map(|message| RpcMessage::read(message).id()).filter(|id| !id.is_null()).collect();
    if ids.is_empty() { Value::Null } else { ids.into() }
}
