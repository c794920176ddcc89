//! One HTTP connection. We keep hold of its socket, so that a fault can cut it.

use std::future::Future;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use axum::http::{HeaderValue, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use stuntbox_wire::{Cut, Head};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use super::dispatcher::Dispatcher;
use super::drain::{BodyDrain, discard};
use crate::app::App;
use crate::telemetry::RequestTimer;

/// How long a connection may wait for its next request. An agent may think for minutes between calls.
const IDLE: Duration = Duration::from_secs(600);
/// How long we go on reading what a client sends after our last reply.
const LINGER: Duration = Duration::from_secs(5);

/// Serves each connection in a task of its own, until shutdown.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(
    app: App,
    listener: TcpListener,
    serve: impl Fn(TcpStream) -> F,
) {
    while let Some(accepted) = app.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                app.tasks.spawn(serve(stream));
            }
            Err(error) => {
                // Most likely there are too many open files, and that needs a moment to pass.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

pub(super) async fn serve(mut stream: TcpStream, dispatcher: Dispatcher) {
    let local = stream.local_addr().map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip());
    let (cut, drain) = (OnceLock::new(), BodyDrain::default());
    {
        let (dispatcher, cut, drain) = (&dispatcher, &cut, &drain);
        let service = hyper::service::service_fn(move |request: hyper::Request<hyper::body::Incoming>| async move {
            let (parts, body) = request.into_parts();
            let head = Head::new(parts);
            let target = dispatcher.target(&head);
            let (telemetry, admin_key) = (&dispatcher.app.telemetry, dispatcher.app.admin_key.as_deref());
            let timer = RequestTimer::begin(telemetry, target.api(&head), &head.method, head.uri().path(), admin_key);
            // To read such a body would ask the client to send it.
            let is_held_back = head.headers.contains_key(header::EXPECT);
            let mut response = dispatcher.answer(target, head, drain.watch(body), local).await;
            if let Some(rest) = drain.take()
                && (is_held_back || !Box::pin(discard(rest)).await)
            {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            match response.extensions().get::<Cut>() {
                Some(how) => {
                    cut.get_or_init(|| *how);
                    Err("a fault cut the connection")
                }
                None => {
                    timer.answer(response.status());
                    Ok(response)
                }
            }
        });
        let mut builder = http1::Builder::new();
        let mut connection = pin!(
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        // Each poll locks the token, so connections do not share one.
        if dispatcher.app.stopping.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    if cut.get().is_some_and(|cut| !cut.clean) {
        let _ = stream.set_zero_linger();
        return;
    }
    // To close with bytes unread would reset the connection, and a client that is still sending
    // a body that is too large would never see our 413.
    let _ = stream.shutdown().await;
    let _ = dispatcher
        .app
        .stopping
        .run_until_cancelled(tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())))
        .await;
}
