//! GitHub's door: its REST table, its GraphQL endpoint, and its errors.

pub mod checks;
pub mod commits;
pub mod files;
pub mod git;
pub mod issues;
pub mod paging;
pub mod pulls;
pub mod render;
pub mod repos;

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::ToolError;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::shape::Kind;
use stuntbox_kit::typed::{NonBlank, apply, arguments};
use stuntbox_wire::api::{Api, BODY, Exchange, Mistake, Vendor, Wrong};
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, KeyPlace, Serving, form, json_reply};

use super::graph::GRAPH;

pub const GITHUB: Via = Via::named("github");
pub const RAW_HOST: &str = "raw.githubusercontent.com";
/// That of the website, and of `git`.
pub const SITE_HOST: &str = "github.com";
const DOCUMENTATION: &str = "https://docs.github.com/rest";

pub static API: LazyLock<Api<GitHub>> = LazyLock::new(|| {
    let rows = repos::rows().into_iter().chain(issues::rows()).chain(pulls::rows());
    let rows = rows.chain(files::rows()).chain(commits::rows()).chain(git::rows()).chain(checks::rows());
    Api::new("GitHub", include_str!("../../../spec/github.json"), rows)
});

/// A row under `/repos/{owner}/{repo}`.
macro_rules! row {
    ($verb:literal $path:literal, $operation:expr, $function:expr) => {
        stuntbox_wire::api::Row::new(concat!($verb, " /repos/{owner}/{repo}", $path), $operation.name, $function)
    };
}
use row;

pub fn doors() -> Vec<Door> {
    let shared = [
        "/repos/{*rest}",
        "/search/{*rest}",
        "/orgs/{*rest}",
        "/users/{*rest}",
        "/user",
        "/user/{*rest}",
        "/rate_limit",
        "/graphql",
    ];
    let api =
        Door::new(GITHUB, Rest).with_table(&API).hosts(["api.github.com"]).paths(shared).keys([KeyPlace::AnyScheme]);
    let others = Door::new(GITHUB, Rest).hosts([RAW_HOST, SITE_HOST]);
    [api, others].map(|door| door.host_path("/").host_path("/{*rest}")).into()
}

/// The hosted MCP server shares the API's functions.
#[derive(Default, PartialEq)]
pub enum GitHub {
    #[default]
    Hosted,
    Rest,
}

pub type Request<'a> = Exchange<'a, GitHub>;

impl Vendor for GitHub {
    /// The API passes over what it does not know, and takes a number or a flag as text.
    fn refuse(&self, mistake: &Mistake<'_>) -> Option<ToolError> {
        let is_a_list = matches!(mistake.shape.kind, Kind::List(_));
        match mistake.wrong {
            Wrong::Unknown | Wrong::Repeated => None,
            Wrong::Loose if !is_a_list && mistake.shape.choices.is_empty() => None,
            _ if *self == Self::Hosted => Some(mistake.error()),
            Wrong::Loose | Wrong::Empty if !mistake.is_in_body() => None,
            Wrong::Type | Wrong::Range if mistake.path[0].ends_with("_number") || mistake.path[0].ends_with("_id") => {
                Some(ToolError::not_found(&mistake.path[0], mistake.error().message))
            }
            Wrong::Type | Wrong::Range if mistake.path[0].ends_with("page") => None,
            _ => Some(mistake.error()),
        }
    }
}

/// The repository in a path.
#[apply(arguments)]
pub struct At {
    /// The repository's owner.
    pub owner: String,
    /// The repository's own name.
    pub repo: String,
}

impl At {
    pub fn id(&self) -> NonBlank {
        [&self.owner, "/", &self.repo].concat().into()
    }
}

/// With its JSON body.
#[apply(arguments)]
pub struct With<Path, Sent> {
    #[serde(flatten)]
    pub path: Path,
    pub body: Sent,
}

fn created(body: &impl Serialize) -> Answer {
    Ok((StatusCode::CREATED, json_reply(body)).into_response())
}

fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn plain_text(text: String) -> Answer {
    let headers = [(header::CONTENT_TYPE, "text/plain; charset=utf-8"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, text).into_response())
}

/// The verb and the path that the table knows a request by. GitHub takes a POST for a PATCH, as `gh api -f` sends one.
pub fn route<'r>(verb: &'r str, path: &'r str) -> (&'r str, Cow<'r, str>) {
    let path = routable(verb, path);
    let is_a_patch = verb == "POST" && !API.is_write(verb, &path) && API.is_write("PATCH", &path);
    (if is_a_patch { "PATCH" } else { verb }, path)
}

/// The path with each `/` in a file's or a branch's name encoded, so that the name is one segment.
fn routable<'p>(verb: &str, path: &'p str) -> Cow<'p, str> {
    const ENDS: [&str; 9] = [
        "protection",
        "rename",
        "status",
        "statuses",
        "check-runs",
        "check-suites",
        "comments",
        "pulls",
        "branches-where-head",
    ];
    let mut steps = path.splitn(5, '/');
    let (Some("repos"), Some(rest)) = (steps.nth(1), steps.nth(2)) else { return path.into() };
    let (start, rest) = (&path[..path.len() - rest.len()], rest.trim_end_matches('/'));
    let (kind, name) = match rest.split_once('/').unwrap_or((rest, "")) {
        ("contents", "") => ("contents", "/"),
        ("git", rest) => match rest.split_once('/') {
            Some(("refs", name)) if verb != "GET" => ("git/refs", name),
            Some(("ref" | "refs", name)) => ("git/ref", name),
            Some(("matching-refs", name)) => ("git/matching-refs", name),
            Some(("trees", name)) => ("git/trees", name),
            _ => return path.into(),
        },
        found @ ("contents" | "compare" | "branches" | "commits", _) => found,
        _ => return path.into(),
    };
    let is_end = |(place, _): &(usize, &str)| ENDS.contains(&name[place + 1..].split('/').next().unwrap_or_default());
    let end = name.match_indices('/').find(is_end).filter(|_| matches!(kind, "branches" | "commits"));
    let (name, end) = name.split_at(end.map_or(name.len(), |(place, _)| place));
    format!("{start}{kind}/{}{end}", name.replace('/', "%2F")).into()
}

/// `gh` sends requests side by side. If one could take over another's connection, `gh` would exit in the middle of the
/// handshake that it began for it, and that looks like a client that does not trust the CA.
fn closing_for_gh(mut response: Response, head: &Head) -> Response {
    if head.header("user-agent").is_some_and(|agent| agent.starts_with("GitHub CLI")) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn serve(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    let body = request.read(body).await;
    let host = head.interception().map(|it| &*it.host);
    if host == Some(SITE_HOST) {
        let why = "git and GitHub's website are not in this replica; an agent writes files through the API";
        return Err(ToolError::unsupported(why));
    } else if head.path() == "/graphql" && head.method == "POST" {
        return GRAPH.serve(request, head, &body?).await;
    } else if host == Some(RAW_HOST) {
        return Box::pin(files::download(Exchange { request, head, body: &[], vendor: &GitHub::Rest })).await;
    }
    let (verb, path) = route(head.method.as_str(), head.path());
    let found = API.find(verb, &path)?;
    let read = |body: &[u8]| {
        let mut sent = form::parse(head.query().as_bytes())?;
        sent.as_object_mut().map(|query| query.shift_remove(BODY));
        if found.row.reads(BODY) {
            sent[BODY] = read_body(body)?;
        }
        Ok(sent)
    };
    let sent = match body {
        Ok(body) => queue::run("parse", Cost::bytes(body.len()), || read(&body)).await,
        Err(error) => Err(error),
    };
    found.serve(Exchange { request, head, body: &[], vendor: &GitHub::Rest }, sent).await
}

struct Rest;

impl Handler for Rest {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move { serve(request, head, body).await.map(|response| closing_for_gh(response, head)) })
    }

    /// Clients go by the words of a message.
    fn error(&self, error: ToolError, head: &Head) -> Response {
        let (path, own) = (error.path.as_deref().unwrap_or_default(), error.message_with_code());
        let detail = |code: &str| {
            Some(json!([{"resource": resource(head.path()), "field": path, "code": code, "message": own}]))
        };
        let (status, message, errors) = match (error.status, &*error.code) {
            _ if error.is_code_chosen => (error.status, &*own, None),
            (401, _) => (401, "Bad credentials", None),
            (429, "rate_limit") => {
                (403, "You have exceeded a secondary rate limit. Please wait before you try again.", None)
            }
            (404, "not_found" | "unknown_method") => (404, "Not Found", None),
            (400, "invalid_argument") => (422, "Validation Failed", detail("invalid")),
            (422, "already_exists") => (422, "Validation Failed", detail("already_exists")),
            (422, "unprocessable") if !head.path().contains("/git/") && path != "sha" => {
                (422, "Validation Failed", detail(if path.is_empty() { "custom" } else { "invalid" }))
            }
            (status, _) => (status, &*own, None),
        };
        let mut body = json!({"message": message, "documentation_url": DOCUMENTATION, "status": status.to_string()});
        if let Some(errors) = errors {
            body["errors"] = errors;
        }
        let mut response = ApiError(ToolError { status, ..error.clone() }).with_body(body);
        response.headers_mut().insert("x-github-media-type", HeaderValue::from_static("github.v3; format=json"));
        closing_for_gh(response, head)
    }
}

fn resource(path: &str) -> &'static str {
    let known = [
        ("/comments", "IssueComment"),
        ("/labels", "Label"),
        ("/pulls", "PullRequest"),
        ("/issues", "Issue"),
        ("/search", "Search"),
    ];
    known.into_iter().find(|(step, _)| path.contains(step)).map_or("Repository", |(_, name)| name)
}

/// No body at all is an empty object. Labels may come as a bare list.
fn read_body(body: &[u8]) -> Result<Value, ToolError> {
    let unread = |why| ToolError::new(400, "malformed_body", format!("Problems parsing JSON: {why}"));
    Ok(match if body.trim_ascii().is_empty() { Value::Null } else { parse_json(body).map_err(unread)? } {
        Value::Null => json!({}),
        labels @ Value::Array(_) => json!({"labels": labels}),
        other => other,
    })
}
