//! An agent's connection to its model's host, on its way to the model's door.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use reqwest::Url;
use stuntbox_engine::sandbox::{Stop, StopKind};
use stuntbox_model::tape::MISS;
use stuntbox_model::{Form, Request};
use stuntbox_proxy::{Allowed, Destination, Refusal};
use stuntbox_wire::{Head, Stream, StreamEnd, read_body};
use tokio::io::copy_bidirectional;

use super::proxy::no_credentials;
use crate::app::App;
use stuntbox_relay::Outgoing;

/// Whose connection it is, and where it was meant to lead.
pub(super) struct ToModel {
    pub token: Arc<str>,
    pub destination: Destination,
    pub is_secure: bool,
}

impl ToModel {
    pub async fn answer(&self, app: &App, head: Head, body: Body) -> Response {
        let Some(sandbox) = app.registry.behind_proxy(&self.token) else { return no_credentials().into_response() };
        let (scheme, target) =
            (if self.is_secure { "https" } else { "http" }, head.uri().path_and_query().map_or("/", |it| it.as_str()));
        let url =
            Url::parse(&format!("{scheme}://{}{target}", self.destination)).ok().filter(|_| target.starts_with('/'));
        let Some(url) = url else { return Refusal::new(400, "the request's path cannot be read").into_response() };
        let body = match read_body(body, app.services.limits.body(), &app.services.meter).await {
            // The client has left, or stalls.
            Err(error) if error.code != "limit_exceeded" => {
                return Refusal::new(error.status, error.message).into_response();
            }
            body => body,
        };
        let is_aside = body.is_ok()
            && Form::of(url.path()) == Form::Unknown
            && app.interception.exits.providers.asks_no_model(url.path());
        let outgoing = Outgoing { method: head.method, url, headers: head.headers, body };
        if is_aside {
            return app.models.pass(outgoing).await;
        }
        app.models.exchange(&sandbox.asker(), outgoing).await
    }

    /// For a client that speaks no HTTP/1 there, so that nothing of it can be read or recorded.
    pub async fn pass_unread(&self, app: &App, near: &mut impl Stream, allowed: &Allowed<'_>) -> StreamEnd {
        let Some(sandbox) = app.registry.behind_proxy(&self.token) else { return StreamEnd::Close };
        if app.models.has_recordings() {
            let why =
                format!("{MISS}, because it is no request of HTTP/1.1. HTTP/2, gRPC and WebSockets cannot be recorded");
            let request =
                Request { method: "CONNECT".to_owned(), host: self.destination.as_option(), ..Request::default() };
            app.models.note(&sandbox, request, Err(Stop { kind: StopKind::Cassette, why })).await;
            return StreamEnd::Close;
        }
        drop(sandbox);
        let joined = async { copy_bidirectional(near, &mut allowed.connect_as(self.is_secure).await?).await };
        match app.stopping.child_token().run_until_cancelled_owned(joined).await {
            Some(Ok(_)) => StreamEnd::Close,
            _ => StreamEnd::Reset,
        }
    }
}
