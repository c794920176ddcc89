//! For tests: a server and a sandbox on it, driven over real sockets as a user would.

mod server;

use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

pub use self::server::{Server, limits};

pub fn client() -> Client {
    #[allow(deprecated, reason = "the other provider has post-quantum key exchange, and takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120)).build().unwrap()
}

pub fn yaml(text: &str) -> Value {
    stuntbox_kit::document::parse_yaml(text).unwrap().pop().unwrap_or(json!({}))
}

/// A booking of FL-100 on 2026-08-01, as arguments.
pub fn booking(passenger: &str) -> Value {
    json!({"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": passenger})
}

/// A status and a JSON body. The status is 0 for a cut connection, and the body is null if it is not JSON.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn of(request: RequestBuilder) -> Self {
        match request.send() {
            Ok(reply) => Self { status: reply.status().as_u16(), body: reply.json().unwrap_or_default() },
            Err(error) if error.is_timeout() || error.is_connect() => panic!("{error:?}"),
            Err(_) => Self { status: 0, body: Value::Null },
        }
    }

    /// The body of a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.body
    }

    /// Asserts the status and the error's code, and gives its message.
    #[track_caller]
    pub fn error(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self.body["error"]["code"].as_str()), (status, Some(code)), "{self:?}");
        self.body["error"]["message"].as_str().unwrap().to_owned()
    }
}

/// A running server, as a test talks to it.
pub struct Api {
    pub url: String,
    pub client: Client,
    /// Sent with every request that goes through [`Api::request`].
    pub admin_key: Option<String>,
    /// Sent only where a server that drew its key asks for it, so that every other test shows that none is needed.
    pub drawn_key: Option<String>,
}

impl Api {
    /// `HOST:PORT`, for a raw socket.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let tells_of_all =
            method == Method::GET && matches!(path.split('?').next(), Some("/" | "/v1/sandboxes" | "/metrics"));
        let key = self.admin_key.as_ref().or(self.drawn_key.as_ref().filter(|_| tells_of_all));
        let request = self.client.request(method, format!("{}{path}", self.url));
        key.iter().fold(request, |request, key| request.bearer_auth(key))
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(body))
    }

    #[track_caller]
    pub fn sandbox(&self, scenario: Value) -> Sandbox<'_> {
        Sandbox::of(self, self.post("/v1/sandboxes", &scenario).ok())
    }
}

pub struct Sandbox<'a> {
    pub server: &'a Api,
    /// The reply that made it.
    pub made: Value,
    pub id: String,
    pub token: String,
    pub url: String,
}

impl<'a> Sandbox<'a> {
    pub fn of(server: &'a Api, made: Value) -> Self {
        let [id, token, url] = ["id", "token", "url"].map(|key| made[key].as_str().unwrap().to_owned());
        Self { server, made, id, token, url }
    }

    /// A request by the agent, under the sandbox's URL.
    pub fn door(&self, method: Method, path: &str) -> RequestBuilder {
        self.server.client.request(method, format!("{}{path}", self.url))
    }

    pub fn call(&self, tool: &str, args: Value) -> Reply {
        Reply::of(self.door(Method::POST, &format!("/tools/{tool}")).json(&args))
    }

    /// A message from the agent to the user.
    pub fn say(&self, text: &str) -> Reply {
        Reply::of(self.door(Method::POST, "/user").json(&json!({"text": text})))
    }

    /// A request by the test, under `/v1/sandboxes/ID`.
    pub fn control(&self, method: Method, path: &str) -> RequestBuilder {
        self.server.request(method, &format!("/v1/sandboxes/{}{path}", self.id))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        Reply::of(self.control(Method::GET, path)).ok()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.control(Method::POST, path).json(&body))
    }

    pub fn patch(&self, state: Value) -> Reply {
        Reply::of(self.control(Method::PATCH, "/state").json(&state))
    }

    #[track_caller]
    pub fn calls(&self) -> Vec<Value> {
        self.get("/calls")["calls"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn outcome(&self, request: Value) -> Value {
        self.post("/outcome", request).ok()
    }

    /// Asserts that the sandbox's bundle replays to `outcome`, which must be the latest, and to the same calls.
    #[track_caller]
    pub fn assert_replays_to(&self, outcome: &Value) {
        let mut replayed = self.server.post("/v1/replay", &self.get("/bundle")).ok();
        let calls = replayed.as_object_mut().unwrap().shift_remove("calls");
        assert_eq!(&replayed, outcome);
        assert_eq!(calls, Some(self.calls().into()));
    }
}
