//! One HTTP connection. We keep hold of its socket, so that a fault can cut it.

use std::borrow::Borrow;
use std::future::{Future, poll_fn};
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use futures_util::future::{Fuse, FusedFuture, FutureExt};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use stuntbox_engine::door::Delivery;
use stuntbox_proxy::is_connect;
use stuntbox_wire::{Stream, StreamEnd};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use super::delivery::deliver;
use super::dispatcher::{Dispatcher, Origin};
use super::drain::{BodyDrain, discard};
use super::proxy::Caller;
use super::tunnel;
use crate::app::{App, lock};
use crate::telemetry::RequestTimer;

/// How long a connection may wait for its next request. An agent may think for minutes between calls.
pub(super) const IDLE: Duration = Duration::from_secs(600);
/// How long we go on reading what a client sends after our last reply.
const LINGER: Duration = Duration::from_secs(5);
/// How long a request goes on once its client has left. A call that has reached its sandbox by then is made in any case.
const UNATTENDED: Duration = Duration::from_secs(5);

/// Serves each connection in a task of its own, until shutdown.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(
    app: App,
    listener: impl Borrow<TcpListener>,
    serve: impl Fn(TcpStream) -> F,
) {
    while let Some(accepted) = app.stopping.run_until_cancelled(listener.borrow().accept()).await {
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

/// A connection to the server's port, which is also the proxy's.
pub(super) async fn serve(mut stream: TcpStream, dispatcher: Dispatcher, caller: Caller) {
    let opening = tokio::time::timeout(IDLE, is_connect(&stream));
    let end = match dispatcher.app.stopping.child_token().run_until_cancelled(opening).await {
        Some(Ok(true)) => Box::pin(tunnel::open(&mut stream, &dispatcher, &caller)).await,
        Some(Ok(false)) => {
            let local = stream.local_addr().map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip());
            converse(&mut stream, &dispatcher, &Origin::Direct { local, caller }).await
        }
        _ => return,
    };
    close(stream, end, &dispatcher.app).await;
}

/// Answers requests until the client leaves, or a fault cuts the connection.
///
/// hyper drops its side of a request as soon as it sees that the client has left, which may be before it has begun.
/// A real service would have done the work all the same. So the request is kept here, and hyper only waits for it.
pub(super) async fn converse(mut stream: impl Stream, dispatcher: &Dispatcher, origin: &Origin) -> StreamEnd {
    let (cut, drain) = (OnceLock::new(), BodyDrain::default());
    let under_way = pin!(Fuse::terminated());
    let under_way = Mutex::new(under_way);
    let answered = || poll_fn(|context| lock(&under_way).as_mut().poll(context));
    {
        let (cut, drain, under_way) = (&cut, &drain, &under_way);
        let service = hyper::service::service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
            // To read such a body would ask the client to send it.
            let is_held_back = request.headers().contains_key(header::EXPECT);
            lock(under_way).set(dispatcher.take(request.map(|body| drain.watch(body)), origin).fuse());
            async move {
                let (response, timer): (Response, RequestTimer<'_>) = answered().await;
                let mut delivered = match response.extensions().get::<Delivery>().copied() {
                    Some(delivery) => Box::pin(deliver(delivery, response)).await,
                    None => Ok(response),
                };
                if let Some(rest) = drain.take()
                    && (is_held_back || !Box::pin(discard(rest)).await)
                    && let Ok(response) = &mut delivered
                {
                    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                delivered.inspect(|response| timer.answer(response.status())).map_err(|end| {
                    cut.get_or_init(|| end);
                    "a fault cut the connection"
                })
            }
        });
        let mut builder = http1::Builder::new();
        let mut connection = pin!(
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE)
                .keep_alive(!matches!(
                    origin,
                    Origin::Tunnel { is_one_shot: true, .. } | Origin::Model { is_one_shot: true, .. }
                ))
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        // Each poll locks the token, so connections do not share one.
        if dispatcher.app.stopping.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    if !lock(&under_way).is_terminated() {
        dispatcher.app.stopping.run_until_cancelled(tokio::time::timeout(UNATTENDED, answered())).await;
    }
    cut.into_inner().unwrap_or(StreamEnd::Close)
}

pub(super) async fn close(mut stream: TcpStream, end: StreamEnd, app: &App) {
    if end == StreamEnd::Reset {
        let _ = stream.set_zero_linger();
        return;
    }
    // To close with bytes unread would reset the connection, and a client that is still sending
    // a body that is too large would never see our 413.
    let _ = stream.shutdown().await;
    let _ = app
        .stopping
        .run_until_cancelled(tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())))
        .await;
}
