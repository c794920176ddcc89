//! The one way from a socket to what serves a request: the guards, and then the choice by host and path.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Request, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::json::shorten;
use stuntbox_kit::{Problem, ToolError};
use stuntbox_proxy::Destination;
use stuntbox_wire::{Head, Intercepted, Matched, RouteTable, Sandboxes, Sent, bearer};
use tower::ServiceExt;

use super::masking::Subject;
use super::model::ToModel;
use super::proxy::{self, Caller};
use super::sign_in::{self, SignIn};
use super::unread::UnreadReplies;
use crate::app::{App, split_port};
use crate::telemetry::RequestTimer;
use crate::{api, doors, inspector};

#[derive(Clone)]
pub(super) struct Dispatcher {
    pub app: App,
    /// The control API and the server's own pages.
    own: Router,
    control_paths: Arc<matchit::Router<()>>,
    doors: Arc<RouteTable>,
    unread: UnreadReplies,
}

/// How a connection came to the server.
pub(super) enum Origin {
    /// To one of its ports, at the address `local`.
    Direct { local: IpAddr, caller: Caller },
    /// It was meant for a vendor's host.
    Tunnel { interception: Arc<Intercepted>, is_one_shot: bool },
    /// It was meant for a model's host.
    Model { to: ToModel, is_one_shot: bool },
}

enum Target<'a> {
    Door(Matched<'a>),
    /// Under a sandbox's URL, where no door has the path.
    NoDoor,
    /// One of the server's own routes, if any.
    Own,
}

impl Target<'_> {
    /// The name by which metrics and logs group requests.
    fn api(&self, head: &Head) -> &'static str {
        match self {
            Self::Door(_) | Self::NoDoor => "agent",
            Self::Own if is_v1(head.path()) => "control",
            Self::Own => "other",
        }
    }
}

impl Dispatcher {
    pub fn new(app: App) -> Result<Self, Problem> {
        let (control, control_paths) = api::routes()?;
        let own = control
            .merge(inspector::routes(&app.pages))
            .fallback(async |method: Method, uri: Uri| not_served(no_route(&method, uri.path())))
            .method_not_allowed_fallback(async |method: Method, uri: Uri| {
                not_served(ApiError::wrong_method(&method, uri.path()))
            })
            .with_state(app.clone());
        Ok(Self {
            own,
            control_paths: Arc::new(control_paths),
            doors: Arc::new(RouteTable::new(doors::all(&app))?),
            unread: UnreadReplies::default(),
            app,
        })
    }

    /// The reply, and the timer that is to be told whether it was sent.
    pub async fn take(&self, request: Request<Body>, origin: &Origin) -> (Response, RequestTimer<'_>) {
        let (telemetry, admin_key) = (&self.app.telemetry, self.app.admin_key.text());
        let (parts, body) = request.into_parts();
        // A vendor's path may hold a real key, so it is not logged.
        let intercepted = || RequestTimer::begin(telemetry, "agent", &parts.method, "*", admin_key);
        match origin {
            Origin::Tunnel { interception, .. } => {
                let timer = intercepted();
                (Box::pin(self.answer_intercepted(Head::intercepted(parts, interception.clone()), body)).await, timer)
            }
            Origin::Model { to, .. } => {
                let timer = intercepted();
                (Box::pin(to.answer(&self.app, Head::new(parts), body)).await, timer)
            }
            Origin::Direct { local, caller } if proxy::is_for_proxy(&parts, caller, &self.app, *local) => {
                let timer = intercepted();
                (Box::pin(proxy::answer(self, caller, parts, body)).await, timer)
            }
            Origin::Direct { local, .. } => {
                let head = Head::new(parts);
                let target = self.target(&head);
                let timer =
                    RequestTimer::begin(telemetry, target.api(&head), &head.method, head.uri().path(), admin_key);
                (self.answer(target, head, body, *local).await, timer)
            }
        }
    }

    /// For a request at a hosted MCP server's host that is not for that server, if the host is also open as a model's.
    fn model_beside_hosted(&self, head: &Head) -> Option<ToModel> {
        let Intercepted { token, host } = head.interception()?;
        let (server, sandbox) = (self.app.vendors.hosted_at(host)?, self.app.registry.behind_proxy(token)?);
        let destination = Destination { host: host.clone(), port: 443 };
        self.app.way_out(&destination, &sandbox, None)?;
        let is_for_server = head.path().contains(server.path.trim_end_matches('/'))
            || self.doors.find_intercepted(host, head, &sandbox).is_some();
        (!is_for_server).then(|| ToModel { token: token.clone(), destination, is_secure: true })
    }

    /// Only a door of the host that it was meant for can have it, so it never reaches a route of the server's own.
    pub async fn answer_intercepted(&self, head: Head, body: Body) -> Response {
        if let Some(to) = self.model_beside_hosted(&head) {
            return Box::pin(to.answer(&self.app, head, body)).await;
        }
        let sandboxes = &*self.app.registry;
        let Some((host, sandbox)) = head.interception().and_then(|it| Some((&it.host, sandboxes.by_token(&it.token)?)))
        else {
            let gone =
                ApiError::new(401, "unauthorized", "the sandbox of this connection has been deleted, or has expired");
            return ([(header::CONNECTION, "close")], gone).into_response();
        };
        let route = self.doors.find_intercepted(host, &head, &sandbox);
        // A request that waits must not keep a deleted sandbox in memory.
        drop(sandbox);
        let body = match sign_in::try_for_a_model(&self.app, &head, body).await {
            SignIn::Answered(response) => return response,
            SignIn::LeftToTheDoor(body) => body,
        };
        if let Some(route) = route {
            return self.unread.count(route.serve(sandboxes, &head, body).await, &self.app.services.meter, false);
        }
        let error = ApiError::new(404, "not_found", format!("stuntbox does not serve {} at {host}", head.route()));
        if let Some(unserved) = self.doors.unserved(&head, sandboxes) {
            unserved.journal(error.0.clone(), Sent::new(&head, body)).await;
        }
        error.into_response()
    }

    fn target(&self, head: &Head) -> Target<'_> {
        let at_root = head.path_token().is_none();
        if at_root && is_control(head.path()) && !self.is_vendors_v1(head) {
            return Target::Own;
        }
        match self.doors.choose(split_port(head.header("host").unwrap_or_default()).0, head, &*self.app.registry) {
            Some(route) => Target::Door(route),
            None if at_root => Target::Own,
            None => Target::NoDoor,
        }
    }

    /// Vendors have paths under `/v1` too, and some of their clients cannot put a sandbox's URL before them.
    fn is_vendors_v1(&self, head: &Head) -> bool {
        self.control_paths.at(head.path()).is_err() && self.doors.has_token(head, &*self.app.registry)
    }

    /// `local` is the address at which the connection arrived.
    async fn answer(&self, target: Target<'_>, head: Head, body: Body, local: IpAddr) -> Response {
        if let Err(error) = self.app.hosts.check(&head.headers, local) {
            return error.into_response();
        }
        let unserved = match target {
            Target::Door(_) => None,
            _ => self.doors.unserved(&head, &*self.app.registry),
        };
        let (body, unserved) = match unserved {
            Some(unserved) => {
                let sent = Sent::new(&head, body);
                (sent.body(), Some((unserved, sent)))
            }
            None => (body, None),
        };
        // What has changed a sandbox must get its reply.
        let mut may_refuse = false;
        let mut response = match target {
            Target::Door(route) => route.serve(&*self.app.registry, &head, body).await,
            Target::NoDoor => {
                doors::home::page(&self.app, &head).unwrap_or_else(|| not_served(no_route(&head.method, head.path())))
            }
            Target::Own if is_control(head.path()) && !self.is_open_to(&head) => {
                not_served(ApiError::new(401, "unauthorized", "this route needs the admin key as a bearer token"))
            }
            Target::Own => match inspector::access::guard(&self.app, head.uri(), &head.headers) {
                Some(refusal) => refusal,
                None => {
                    may_refuse =
                        head.method == Method::GET || head.path().ends_with("/outcome") || head.path() == "/v1/replay";
                    let locked_out = self.doors.locked_out(&head, &*self.app.registry);
                    let subject = Subject::of(&self.app, head.path());
                    let Ok(response) = self.own.clone().oneshot(head.with_body(body)).await;
                    let response =
                        locked_out.filter(|_| response.extensions().get::<NotServed>().is_some()).unwrap_or(response);
                    match subject {
                        Some(subject) => Box::pin(subject.mask(response)).await,
                        None => response,
                    }
                }
            },
        };
        if let Some((unserved, sent)) = unserved
            && let Some(NotServed(error)) = response.extensions_mut().remove()
        {
            unserved.journal(error, sent).await;
        }
        self.unread.count(response, &self.app.services.meter, may_refuse)
    }

    /// A drawn key is asked for by the few routes that need it.
    fn is_open_to(&self, head: &Head) -> bool {
        self.app.admin_key.is_drawn() || self.app.admin_key.is(bearer(&head.headers))
    }
}

/// Marks the reply to a request that reached no handler.
#[derive(Clone)]
struct NotServed(ToolError);

fn not_served(error: ApiError) -> Response {
    (Extension(NotServed(error.0.clone())), error).into_response()
}

/// Whether a path at the root needs an admin key that the user gave.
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
