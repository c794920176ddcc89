//! The proxy's two questions, whose sandbox and where to, and its requests in plain HTTP.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Request, header};
use axum::response::{IntoResponse, Response};
use stuntbox_proxy::{Allowed, Credentials, Destination, Refusal};
use stuntbox_wire::{Head, Intercepted, Sandboxes};

use super::dispatcher::Dispatcher;
use super::model::ToModel;
use crate::app::{App, Inside, Served};

/// What is known of a client by the listener that it came to.
#[derive(Clone, Default)]
pub(super) struct Caller {
    /// That of the sandbox whose listener it is. Such a client need not send credentials.
    pub token: Option<Arc<str>>,
    /// Its namespace, if it is in one.
    pub inside: Option<Arc<Inside>>,
    /// Whether the listener is the proxy's alone.
    pub is_for_proxy: bool,
}

/// Where a connection leads.
pub(super) enum Way<'a> {
    Door(Arc<Intercepted>, Served),
    /// To the model's door, for the sandbox with this token.
    Model(Arc<str>, Allowed<'a>),
    Out(Allowed<'a>),
}

/// The one place that decides. A try that is refused is journalled.
pub(super) async fn way<'a>(
    app: &'a App,
    caller: &Caller,
    credentials: Option<&Credentials>,
    wanted: &Destination,
) -> Result<Way<'a>, Refusal> {
    let token = caller.token.as_deref().or(credentials.map(|given| &*given.token));
    let sandbox = token.and_then(|token| app.registry.behind_proxy(token)).ok_or_else(no_credentials)?;
    let allowed = app.way_out(wanted, &sandbox, caller.inside.as_deref());
    // A model shares this host with a vendor's MCP server, so each request's path decides.
    let shared = allowed.as_ref().and(app.vendors.hosted_at(&wanted.host)).map(|_| Served::Https);
    match (app.vendors.serving(&sandbox, wanted).or(shared), allowed) {
        (Some(served), _) => {
            Ok(Way::Door(Arc::new(Intercepted { token: sandbox.token.clone(), host: wanted.host.clone() }), served))
        }
        (None, Some(allowed)) if app.is_a_models(wanted, &sandbox) => Ok(Way::Model(sandbox.token.clone(), allowed)),
        (None, Some(allowed)) => Ok(Way::Out(allowed)),
        (None, None) => {
            // The try is the sandbox's to judge, so it has reached it even if it is excused.
            let sandbox = app.registry.by_token(&sandbox.token).ok_or_else(no_credentials)?;
            Err(app.refuse_host(&sandbox, &wanted.host, Some(wanted.port)).await)
        }
    }
}

pub(super) fn no_credentials() -> Refusal {
    Refusal::new(407, "the proxy needs a live sandbox's token as its password; GET /v1/sandboxes/{id}/env has the URL")
}

/// A request to a proxy gives its whole URL. So may one to the server itself, and that has no credentials for a proxy.
pub(super) fn is_for_proxy(request: &Parts, caller: &Caller, app: &App, local: IpAddr) -> bool {
    let is_elsewhere = |host: &str| {
        request.headers.contains_key(header::PROXY_AUTHORIZATION)
            || !app.hosts.is_ours(host.trim_matches(['[', ']']), local)
    };
    caller.is_for_proxy || request.uri.host().is_some_and(is_elsewhere)
}

pub(super) async fn answer(dispatcher: &Dispatcher, caller: &Caller, request: Parts, body: Body) -> Response {
    let header = request.headers.get(header::PROXY_AUTHORIZATION);
    let credentials = header.and_then(|header| Credentials::read(header.as_bytes()));
    let wanted = Destination::of_url(&request.uri).filter(|_| request.method != Method::CONNECT);
    let Some(wanted) = wanted else {
        let message = "a request to the proxy must give a whole URL, and a CONNECT must be a connection's first";
        return Refusal::new(400, message).into_response();
    };
    let mut response = match way(&dispatcher.app, caller, credentials.as_ref(), &wanted).await {
        Ok(Way::Door(it, _)) => dispatcher.answer_intercepted(Head::intercepted(request, it), body).await,
        Ok(Way::Model(token, _)) => {
            let is_secure = request.uri.scheme_str() == Some("https");
            ToModel { token, destination: wanted, is_secure }.answer(&dispatcher.app, Head::new(request), body).await
        }
        Ok(Way::Out(allowed)) => allowed.forward(Request::from_parts(request, body)).await.into_response(),
        Err(refusal) => refusal.into_response(),
    };
    if credentials.is_some_and(|given| given.is_one_shot) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
