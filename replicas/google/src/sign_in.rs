//! Google's token endpoint, and what else its clients ask before their first call.
//!
//! Any grant gets a token. None of this is a call of the agent's: it is not journalled, and meets no fault.

use axum::body::Body;
use axum::http::Method;
use axum::response::Response;
use serde_json::{Map, Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::text;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving, json_reply};

const TOKEN: [&str; 4] = ["/token", "/o/oauth2/token", "/oauth2/v3/token", "/oauth2/v4/token"];
const REVOKE: [&str; 2] = ["/revoke", "/o/oauth2/revoke"];
const TOKEN_INFO: [&str; 4] = ["/tokeninfo", "/oauth2/v1/tokeninfo", "/oauth2/v2/tokeninfo", "/oauth2/v3/tokeninfo"];
const USER_INFO: [&str; 4] = ["/oauth2/v1/userinfo", "/oauth2/v2/userinfo", "/oauth2/v3/userinfo", "/userinfo/v2/me"];
/// Where a service account may be used, which newer clients ask beside their first call.
const LOCATIONS: &str = "/v1/projects/-/serviceAccounts/{account}/allowedLocations";
/// The parameters that hold a secret.
const SECRETS: [&str; 7] =
    ["refresh_token", "client_secret", "assertion", "code", "token", "access_token", "subject_token"];
const LIFETIME_SECONDS: u32 = 3599;
const USER_ID: &str = "100000000000000000001";

/// `user` is the address of the account that is signed in, unless the sandbox has a mailbox to say so.
pub fn sign_in_door(user: &'static str) -> Door {
    let hosts = ["oauth2.googleapis.com", "accounts.google.com", "iamcredentials.googleapis.com", crate::HOST];
    let door = Door::new(Via::HTTP, SignIn { user }).hosts(hosts).route(&[Method::GET], LOCATIONS);
    let door = TOKEN.into_iter().fold(door, |door, path| door.route(&[Method::POST], path));
    let others = REVOKE.into_iter().chain(TOKEN_INFO).chain(USER_INFO);
    others.fold(door, |door, path| door.route(&[Method::GET, Method::POST], path)).keys(crate::KEYS)
}

struct SignIn {
    user: &'static str,
}

impl Handler for SignIn {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            request.means_calls(Vec::new());
            let given = parameters(head, &request.read(body).await?);
            SECRETS.iter().for_each(|name| request.sandbox().note_key(text(&given, name)));
            let senders = request.look_up("gmail_list_senders", json!({}), Value::Null).await.unwrap_or_default();
            let user = senders[0]["address"].as_str().unwrap_or(self.user);
            Ok(json_reply(&match head.path() {
                path if TOKEN.contains(&path) => grant(&given, &request.sandbox().token)?,
                path if REVOKE.contains(&path) => json!({}),
                path if TOKEN_INFO.contains(&path) => json!({
                    "sub": USER_ID, "email": user, "email_verified": "true",
                    "scope": "openid email https://mail.google.com/ https://www.googleapis.com/auth/calendar",
                    "expires_in": LIFETIME_SECONDS.to_string(), "access_type": "offline",
                }),
                path if path.ends_with("/allowedLocations") => json!({"locations": [], "encodedLocations": "0x0"}),
                "/oauth2/v3/userinfo" => json!({"sub": USER_ID, "email": user, "email_verified": true}),
                _ => json!({"id": USER_ID, "email": user, "verified_email": true}),
            }))
        })
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        let code = if error.status == 401 { "invalid_client" } else { "invalid_request" };
        let body = json!({"error": code, "error_description": error.message});
        ApiError(error).with_body(body)
    }
}

/// From the query, and from a body that is a form or JSON.
fn parameters(head: &Head, body: &[u8]) -> Value {
    let form = |bytes| form_urlencoded::parse(bytes).map(|(name, value)| (name.into_owned(), Value::from(value)));
    let mut given: Map<String, Value> = serde_json::from_slice(body).unwrap_or_else(|_| form(body).collect());
    given.extend(form(head.query().as_bytes()));
    given.into()
}

/// The access token is the sandbox's own, which every door takes.
fn grant(given: &Value, token: &str) -> Result<Value, ToolError> {
    let mut reply = json!({"access_token": token, "expires_in": LIFETIME_SECONDS, "token_type": "Bearer"});
    match text(given, "grant_type") {
        "" => return Err(ToolError::invalid("grant_type", "Missing required parameter: grant_type")),
        "authorization_code" => reply["refresh_token"] = token.into(),
        _ => {}
    }
    if let Some(scope) = given.get("scope") {
        reply["scope"] = scope.clone();
    }
    Ok(reply)
}
