//! An agent that follows a script: it sends declared steps through a sandbox's doors, over real sockets.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use regex::{Captures, Regex};
use reqwest::Method;
use serde_json::{Value, json};
use stuntbox_testkit::{Reply, Sandbox};

use crate::binary::Server;
use crate::declared::Step;

/// A step as it goes over HTTP, under the sandbox's URL.
#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub content_type: &'static str,
    pub body: String,
}

/// One sandbox, and the agent that works in it.
pub struct Run<'a> {
    pub sandbox: Sandbox<'a>,
    pub scenario: Value,
    /// Sent with every request over HTTP.
    pub headers: Vec<(&'static str, String)>,
    pub sent: Vec<Request>,
    pub last_reply: Value,
}

impl<'a> Run<'a> {
    /// The error is the reply that refused the scenario.
    pub fn start(server: &'a Server, scenario: Value) -> Result<Self, Reply> {
        let reply = server.api.post("/v1/sandboxes", &scenario);
        if reply.status != 201 {
            return Err(reply);
        }
        let sandbox = Sandbox::of(&server.api, reply.body);
        Ok(Self { sandbox, scenario, headers: Vec::new(), sent: Vec::new(), last_reply: Value::Null })
    }

    /// Sends the steps until one fails, and says whether none did.
    pub fn follow(&mut self, steps: &[Step]) -> bool {
        steps.iter().all(|step| self.send(step))
    }

    /// As [`Run::follow`], but a step that fails is sent once more.
    pub fn insist(&mut self, steps: &[Step]) -> bool {
        steps.iter().all(|step| (0..2).any(|_| self.send(step)))
    }

    /// Whether the agent saw it succeed.
    pub fn send(&mut self, step: &Step) -> bool {
        let request = match self.with_new_ids(step) {
            Step::Smtp { smtp, mail } => return self.send_mail(&smtp, &mail).unwrap_or(false),
            Step::Plain { tool, args } => Request::json(&format!("POST /tools/{tool}"), Some(args)),
            Step::Mcp { mcp, at, args } => {
                let params = json!({"name": mcp, "arguments": args});
                let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
                Request::json(&at.map_or("POST /mcp".into(), |vendor| format!("POST /mcp/{vendor}")), Some(call))
            }
            Step::Json { http, json } => Request::json(&http, json.map(with_encoded_mails)),
            Step::Form { http, form } => Request::form(&http, &form),
        };
        self.send_http(request)
    }

    fn send_http(&mut self, request: Request) -> bool {
        let usual = [("content-type", request.content_type), ("accept", "application/json, text/event-stream")];
        // Duffel asks for this of every request that has a token.
        let usual = usual.into_iter().chain([("duffel-version", "v2")]);
        let headers = usual.chain(self.headers.iter().map(|(name, value)| (*name, value.as_str())));
        let builder = self.sandbox.door(request.method.parse().unwrap(), &request.path).body(request.body.clone());
        let Reply { status, body } =
            Reply::of(headers.fold(builder, |builder, (name, value)| builder.header(name, value)));
        // Slack, MCP and GraphQL refuse with a 200.
        let is_flagged = body["ok"] == false || body["result"]["isError"] == true;
        let is_refusal = is_flagged || is_rpc_error(&body) || body["errors"].is_array();
        self.sent.push(request);
        self.last_reply = body;
        (200..300).contains(&status) && !is_refusal
    }

    fn send_mail(&self, recipients: &[String], mail: &Value) -> std::io::Result<bool> {
        let port = self.sandbox.made["smtp"]["port"].as_u64().unwrap();
        let mut stream = BufReader::new(TcpStream::connect(format!("127.0.0.1:{port}"))?);
        let login = BASE64_STANDARD.encode(format!("\0agent\0{}", self.sandbox.token));
        let mut lines =
            vec!["EHLO localhost".into(), format!("AUTH PLAIN {login}"), "MAIL FROM:<me@example.com>".into()];
        lines.extend(recipients.iter().map(|address| format!("RCPT TO:<{address}>")));
        lines.extend(["DATA".into(), format!("{}\r\n.", mime(mail))]);
        let mut accepted = smtp_accepts(&mut stream)?;
        for line in lines {
            stream.get_mut().write_all(format!("{line}\r\n").as_bytes())?;
            accepted &= smtp_accepts(&mut stream)?;
        }
        Ok(accepted)
    }

    fn with_new_ids(&self, step: &Step) -> Step {
        static NEW: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"NEW\((\w+)\)").unwrap());
        let text = serde_json::to_string(step).unwrap();
        let text = NEW.replace_all(&text, |found: &Captures<'_>| self.newest(&found[1]).unwrap_or("none".into()));
        serde_json::from_str(&text).unwrap()
    }

    /// The id of the latest record that the run made in `collection`.
    pub fn newest(&self, collection: &str) -> Option<String> {
        let calls = self.sandbox.calls();
        let mut writes = calls.iter().filter_map(|call| call["writes"].as_array()).flatten();
        let write = writes.rfind(|write| write["collection"] == collection && write["op"] == "created")?;
        write["id"].as_str().map(str::to_owned)
    }

    /// Its calls, in the form of a `reference`.
    pub fn as_reference(&self) -> Vec<Value> {
        self.sandbox.calls().iter().map(|call| json!({"tool": call["tool"], "args": call["args"]})).collect()
    }

    pub fn arm(&self, fault: Value) {
        self.sandbox.post("/faults", fault).ok();
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let _ = self.sandbox.control(Method::DELETE, "").send();
    }
}

impl Request {
    /// `route` is a method and a path.
    fn new(route: &str, content_type: &'static str, body: String) -> Self {
        let (method, path) = route.split_once(' ').expect("`http` is a method and a path");
        Self { method: method.to_owned(), path: path.to_owned(), content_type, body }
    }

    fn json(route: &str, body: Option<Value>) -> Self {
        Self::new(route, "application/json", body.map(|body| body.to_string()).unwrap_or_default())
    }

    fn form(route: &str, form: &Value) -> Self {
        let fields = form.as_object().into_iter().flatten().flat_map(|(name, value)| bracketed(name.clone(), value));
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::new(route, "application/x-www-form-urlencoded", body)
    }
}

fn is_rpc_error(reply: &Value) -> bool {
    reply["jsonrpc"] == "2.0" && reply["error"].is_object()
}

fn bracketed(name: String, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, item)| bracketed(format!("{name}[{key}]"), item)).collect()
        }
        Value::Array(items) => {
            (0..).zip(items).flat_map(|(at, item)| bracketed(format!("{name}[{at}]"), item)).collect()
        }
        Value::String(text) => vec![(name, text.clone())],
        other => vec![(name, other.to_string())],
    }
}

fn with_encoded_mails(value: Value) -> Value {
    match value {
        Value::Object(fields) if fields.contains_key("$mail") => BASE64_URL_SAFE.encode(mime(&fields["$mail"])).into(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, with_encoded_mails(field))).collect(),
        other => other,
    }
}

fn mime(mail: &Value) -> String {
    let headers = mail.as_object().into_iter().flatten().filter(|(name, _)| *name != "body");
    let headers: Vec<_> = headers.map(|(name, value)| format!("{name}: {}", value.as_str().unwrap())).collect();
    format!("{}\n\n{}", headers.join("\n"), mail["body"].as_str().unwrap_or_default()).replace('\n', "\r\n")
}

/// Reads one reply, which may have several lines.
fn smtp_accepts(stream: &mut impl BufRead) -> std::io::Result<bool> {
    loop {
        let mut line = String::new();
        stream.read_line(&mut line)?;
        if line.as_bytes().get(3) != Some(&b'-') {
            return Ok(line.starts_with(['2', '3']));
        }
    }
}
