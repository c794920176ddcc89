//! The part of a door that all of Google's APIs share: the standard parameters, a gzipped body, a GET that comes as a
//! POST, and the `fields` mask. The API's own table does the rest.

use std::sync::LazyLock;

use axum::body::{Body, to_bytes};
use axum::http::{StatusCode, header};
use axum::response::Response;
use serde::Deserialize;
use serde_json::Value;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::ToolError;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::{quote, shorten};
use stuntbox_kit::shape::{Kind, Shape};
use stuntbox_wire::api::{Api, BODY, Exchange, Mistake, Vendor, Wrong, reply};
use stuntbox_wire::{Answer, DoorRequest, Handler, Head, Serving, form};

use crate::{Mask, batch};

/// Parameters of every API that do not change a result.
const HARMLESS: [&str; 7] = ["prettyPrint", "quotaUser", "key", "access_token", "oauth_token", "$.xgafv", "userIp"];
const LACKING: [&str; 2] = ["callback", "upload_protocol"];

pub struct GoogleDoor {
    pub api: &'static LazyLock<Api<Google>>,
    /// What each of its paths starts with, such as `/calendar/v3/`.
    pub root: &'static str,
    pub error: fn(ToolError) -> Response,
    /// Whether a body may be as large as a file.
    pub takes_files: bool,
    /// Whether it takes `alt=media`.
    pub gives_files: bool,
    /// Whether a body's field that the API lacks is a mistake, or is passed over.
    pub refuses_unknown_fields: bool,
    /// The most requests in a batch.
    pub largest_batch: usize,
}

/// The standard parameters of one request.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Google {
    /// The mask that the reply is cut down to. A call's options keep it, so that checks know what the agent was shown.
    pub fields: Option<String>,
    /// Under `/upload`, the body is a file, and is not among the parameters.
    pub upload_type: Option<String>,
    pub alt: Option<String>,
    /// That of a resumable upload.
    #[serde(rename = "upload_id")]
    pub upload_id: Option<String>,
    #[serde(skip)]
    refuses_unknown_fields: bool,
}

pub fn invalid_value(name: &str, value: &str) -> ToolError {
    ToolError::invalid(name, format!("Invalid value for {name}: {}", quote(value)))
}

impl Vendor for Google {
    fn refuse(&self, mistake: &Mistake<'_>) -> Option<ToolError> {
        match (mistake.wrong, mistake.is_in_body(), mistake.given) {
            (Wrong::Unknown, true, _) => self.refuses_unknown_fields.then(|| {
                ToolError::invalid("", format!("Invalid JSON payload received: unknown field `{}`", mistake.dotted()))
            }),
            (Wrong::Unknown, false, _) => {
                Some(ToolError::invalid("", format!("This method has no parameter {}", quote(&mistake.dotted()))))
            }
            (Wrong::Loose, is_in_body, given) if forgives(mistake.shape, is_in_body, given) => None,
            (Wrong::Loose | Wrong::Type | Wrong::Choice(_) | Wrong::Range, false, given) => {
                Some(invalid_value(&mistake.dotted(), &given.as_str().map_or_else(|| given.to_string(), str::to_owned)))
            }
            _ => Some(mistake.error()),
        }
    }

    fn no_such_method(route: &str) -> ToolError {
        ToolError::new(404, "unknown_method", format!("Not Found: the API has no method {route}"))
    }
}

/// A query has no lists but by repeating a name, a body may have a number or a flag as text, and a choice may be in any case.
fn forgives(shape: &Shape, is_in_body: bool, given: &Value) -> bool {
    match shape.kind {
        Kind::Boolean => given == "true" || given == "false",
        Kind::List(_) | Kind::Object(_) => !is_in_body,
        _ => true,
    }
}

impl Handler for GoogleDoor {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            let limit = if self.takes_files { request.limits().body() } else { request.limits().args() };
            let body = request.read_inflated(head, body, limit).await;
            if head.method == "POST" && head.path().starts_with("/batch") {
                return Box::pin(batch::answer(self, request, head, &body?)).await;
            }
            self.serve(request, head, body.as_deref().map_err(ToolError::clone)).await
        })
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        (self.error)(error)
    }
}

impl GoogleDoor {
    /// One request, by itself or in a batch.
    pub(crate) async fn serve(&self, request: &mut DoorRequest, head: &Head, body: Result<&[u8], ToolError>) -> Answer {
        // Python's client sends a GET with a long query as a POST, with the query as its body.
        let overridden = head.header("x-http-method-override").filter(|_| head.method == "POST");
        let verb = match overridden.unwrap_or(head.method.as_str()) {
            // The content of a resumable upload goes to the method that began it.
            "PUT" if head.query().contains("upload_id=") => {
                if head.path().ends_with("/files") {
                    "POST"
                } else {
                    "PATCH"
                }
            }
            verb => verb,
        };
        let found = self.api.find(verb, head.path())?;
        let body = body.unwrap_or_else(|error| refused(request, error));
        let (more, json): (&[u8], &[u8]) = match overridden {
            Some("GET") => (body, b""),
            _ if head.path().starts_with(self.root) => (b"", body),
            _ => (b"", b""),
        };
        let mut sent =
            form::parse(&[head.query().as_bytes(), more].join(&b'&')).unwrap_or_else(|error| refused(request, error));
        let (mut vendor, mask) =
            take_standard(&mut sent, self.gives_files).unwrap_or_else(|error| refused(request, error));
        vendor.refuses_unknown_fields = self.refuses_unknown_fields;
        match queue::run("parse", Cost::bytes(json.len()), || read_body(json)).await {
            Ok(json) if found.row.reads(BODY) => sent[BODY] = json,
            Ok(_) => {}
            Err(error) => request.refuse_any_call(error),
        }
        let response = found.serve(Exchange { request, head, body, vendor: &vendor }, Ok(sent)).await?;
        if mask.keeps_all() || response.status() != StatusCode::OK || !is_json(&response) {
            return Ok(response);
        }
        let whole = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
        queue::run("reply", Cost::bytes(whole.len()), || {
            let mut resource = parse_json(&whole).unwrap_or_default();
            mask.apply(&mut resource);
            reply(&resource)
        })
        .await
    }
}

fn is_json(response: &Response) -> bool {
    let headers = response.headers();
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json")
        && !headers.contains_key(header::CONTENT_DISPOSITION)
}

fn refused<T: Default>(request: &mut DoorRequest, error: ToolError) -> T {
    request.refuse_any_call(error);
    T::default()
}

/// Takes the standard parameters out of a query, and those that have no value.
fn take_standard(query: &mut Value, takes_media: bool) -> Result<(Google, Mask), ToolError> {
    let Some(query) = query.as_object_mut().filter(|query| !query.is_empty()) else { return Ok(Default::default()) };
    query.retain(|name, value| value != "" && !HARMLESS.contains(&name.as_str()));
    let standard =
        ["fields", "uploadType", "alt", "upload_id"].into_iter().filter_map(|name| query.shift_remove_entry(name));
    let google = Google::deserialize(Value::from_iter(standard))
        .map_err(|_| ToolError::invalid("", "fields, uploadType and alt may each be given once"))?;
    if let Some(name) = LACKING.into_iter().find(|name| query.contains_key(*name)) {
        return Err(ToolError::unsupported(format!("Google's parameter {name} is not in this replica")));
    } else if let Some(other) = google.alt.as_deref().filter(|alt| *alt != "json" && !(*alt == "media" && takes_media))
    {
        return Err(ToolError::unsupported(format!("Google's alt={} is not in this replica", quote(other))));
    } else if query.contains_key(BODY) {
        return Err(ToolError::invalid("", format!("This method has no parameter {}", quote(BODY))));
    }
    let fields = google.fields.as_deref().unwrap_or_default();
    let mask = Mask::parse(fields).ok_or_else(|| invalid_value("fields", fields))?;
    Ok((google, mask))
}

/// No body at all is an empty object.
fn read_body(body: &[u8]) -> Result<Value, ToolError> {
    match body.trim_ascii() {
        b"" => Ok(Value::Object(Default::default())),
        json @ [b'{', ..] => parse_json(json).map_err(|why| why.to_string()),
        _ => Err("it must be an object".to_owned()),
    }
    .map_err(|why| ToolError::invalid("", format!("Invalid JSON payload received: {}", shorten(&why, 300))))
}
