//! The one way from a socket to what serves a request: the guards, and then the choice by host and path.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::json::shorten;
use stuntbox_kit::{Problem, ToolError};
use stuntbox_wire::{Head, Matched, RouteTable, bearer};
use tower::ServiceExt;

use crate::app::{App, split_port};
use crate::{api, doors, inspector};

#[derive(Clone)]
pub(super) struct Dispatcher {
    pub app: App,
    /// The control API and the server's own pages.
    own: Router,
    control_paths: Arc<matchit::Router<()>>,
    doors: Arc<RouteTable>,
}

pub(super) enum Target<'a> {
    Door(Matched<'a>),
    /// Under a sandbox's URL, where no door has the path.
    NoDoor,
    /// One of the server's own routes, if any.
    Own,
}

impl Target<'_> {
    /// The name by which metrics and logs group requests.
    pub fn api(&self, head: &Head) -> &'static str {
        match self {
            Self::Door(_) | Self::NoDoor => "agent",
            Self::Own if is_v1(head.path()) => "control",
            Self::Own => "other",
        }
    }
}

impl Dispatcher {
    pub fn new(app: App) -> Result<Self, Problem> {
        let own = api::routes()
            .merge(inspector::routes(&app.pages))
            .fallback(async |method: Method, uri: Uri| not_served(no_route(&method, uri.path())))
            .method_not_allowed_fallback(async |method: Method, uri: Uri| {
                not_served(ApiError::wrong_method(&method, uri.path()))
            })
            .with_state(app.clone());
        Ok(Self {
            own,
            control_paths: Arc::new(api::paths()?),
            doors: Arc::new(RouteTable::new(doors::all(&app))?),
            app,
        })
    }

    pub fn target(&self, head: &Head) -> Target<'_> {
        let at_root = head.path_token().is_none();
        if at_root && is_control(head.path()) && !self.is_vendors_v1(head) {
            return Target::Own;
        }
        match self.doors.find(split_port(head.header("host").unwrap_or_default()).0, head.path()) {
            Some(route) => Target::Door(route),
            None if at_root && !is_v1(head.path()) => Target::Own,
            None => Target::NoDoor,
        }
    }

    /// Vendors have paths under `/v1` too, and some of their clients cannot put a sandbox's URL before them.
    fn is_vendors_v1(&self, head: &Head) -> bool {
        self.control_paths.at(head.path()).is_err() && self.doors.has_token(head, &*self.app.registry)
    }

    /// `local` is the address at which the connection arrived.
    pub async fn answer(&self, target: Target<'_>, head: Head, body: Body, local: IpAddr) -> Response {
        if let Err(error) = self.app.hosts.check(&head.headers, local) {
            return error.into_response();
        }
        let unserved = match target {
            Target::Door(_) => None,
            _ => self.doors.unserved(&head, &*self.app.registry),
        };
        let mut response = match target {
            Target::Door(route) => route.serve(&*self.app.registry, &head, body).await,
            Target::NoDoor => not_served(no_route(&head.method, head.path())),
            Target::Own if is_control(head.path()) && !self.app.admits(bearer(&head.headers)) => {
                not_served(ApiError::new(401, "unauthorized", "this route needs the admin key as a bearer token"))
            }
            Target::Own => match inspector::guard(&self.app, head.uri(), &head.headers) {
                Some(refusal) => refusal,
                None => {
                    let Ok(response) = self.own.clone().oneshot(head.with_body(body)).await;
                    response
                }
            },
        };
        if let Some(unserved) = unserved
            && let Some(NotServed(error)) = response.extensions_mut().remove()
        {
            unserved.journal(error).await;
        }
        response
    }
}

/// Marks the reply to a request that reached no handler.
#[derive(Clone)]
struct NotServed(ToolError);

fn not_served(error: ApiError) -> Response {
    (Extension(NotServed(error.0.clone())), error).into_response()
}

/// Whether a path at the root needs the admin key.
fn is_control(path: &str) -> bool {
    path == "/metrics" || is_v1(path)
}

fn is_v1(path: &str) -> bool {
    path == "/v1" || path.starts_with("/v1/")
}

fn no_route(method: &Method, path: &str) -> ApiError {
    let path = shorten(path, 200);
    ApiError::new(
        404,
        "not_found",
        format!("there is no route {method} {path}; /docs at the server's root lists the routes"),
    )
}
