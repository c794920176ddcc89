//! A connection that was meant for another host: by `CONNECT`, or from inside a namespace.

use std::sync::Arc;
use std::time::Duration;

use stuntbox_proxy::{Allowed, ClientHello, ConnectRequest, Destination, HandshakeError, Opening, Refusal};
use stuntbox_wire::{Intercepted, Sandboxes, Socket, Stream, StreamContext, StreamEnd, Tls};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::connection::{IDLE, converse};
use super::dispatcher::{Dispatcher, Origin};
use super::model::ToModel;
use super::proxy::{Caller, Way, way};
use crate::app::{App, Served};

/// How long a client may take over its `CONNECT`, to begin a handshake, and to end it.
const PATIENCE: Duration = Duration::from_secs(10);

/// Serves a connection that starts with `CONNECT`.
pub(super) async fn open(stream: &mut TcpStream, dispatcher: &Dispatcher, caller: &Caller) -> StreamEnd {
    let mut stream = BufReader::new(stream);
    let served = match ConnectRequest::read(&mut stream, PATIENCE).await {
        Some(request) => serve(&mut stream, dispatcher, caller, request, true).await,
        None => Ok(StreamEnd::Close),
    };
    match served {
        Ok(end) => end,
        Err(refusal) => {
            let _ = refusal.send(&mut stream).await;
            StreamEnd::Close
        }
    }
}

/// Serves a connection whose client takes us for `destination` itself.
pub(super) async fn impersonate(
    stream: &mut TcpStream,
    dispatcher: &Dispatcher,
    caller: &Caller,
    destination: Destination,
) -> StreamEnd {
    let request = Ok(ConnectRequest { destination, credentials: None });
    serve(&mut BufReader::new(stream), dispatcher, caller, request, false).await.unwrap_or_else(|refusal| {
        // The client expects no proxy, and could not read this.
        tracing::warn!("{}", refusal.message);
        StreamEnd::Reset
    })
}

async fn serve(
    stream: &mut BufReader<&mut TcpStream>,
    dispatcher: &Dispatcher,
    caller: &Caller,
    request: Result<ConnectRequest, Refusal>,
    awaits_a_grant: bool,
) -> Result<StreamEnd, Refusal> {
    let (app, ConnectRequest { destination, credentials }) = (&dispatcher.app, request?);
    let is_one_shot = credentials.as_ref().is_some_and(|given| given.is_one_shot);
    let (interception, served) = match way(app, caller, credentials.as_ref(), &destination).await? {
        Way::Door(interception, served) => (interception, served),
        Way::Model(token, allowed) => {
            grant(stream, awaits_a_grant).await;
            let to = ToModel { token, destination, is_secure: false };
            return Box::pin(serve_model(stream, dispatcher, to, &allowed, is_one_shot)).await;
        }
        Way::Out(allowed) => {
            let mut far = allowed.connect().await?;
            grant(stream, awaits_a_grant).await;
            let copied =
                app.stopping.child_token().run_until_cancelled_owned(copy_bidirectional(stream, &mut far)).await;
            return Ok(if matches!(copied, Some(Ok(_))) { StreamEnd::Close } else { StreamEnd::Reset });
        }
    };
    grant(stream, awaits_a_grant).await;
    let tunnel = Tunnel { app, interception: interception.clone(), destination };
    let origin = Origin::Tunnel { interception, is_one_shot };
    let context =
        |tls| StreamContext { intercepted: Some((tunnel.interception.token.clone(), tls)), ..stream_context(app) };
    let before_tls = match served {
        Served::Http => converse(&mut *stream as Socket<'_>, dispatcher, &origin).await,
        Served::Stream(door, Tls::Offered) => (door.serve)(&mut *stream, context(Tls::Offered)).await,
        Served::Https | Served::Stream(..) => StreamEnd::StartTls,
    };
    if before_tls != StreamEnd::StartTls {
        return Ok(before_tls);
    }
    let Some(mut secured) = tunnel.secure(stream).await? else { return Ok(StreamEnd::Close) };
    let end = match served {
        Served::Stream(door, Tls::Offered) => (door.serve)(&mut secured, context(Tls::JustStarted)).await,
        Served::Stream(door, tls) => (door.serve)(&mut secured, context(tls)).await,
        Served::Https | Served::Http => converse(&mut secured as Socket<'_>, dispatcher, &origin).await,
    };
    if end == StreamEnd::Close {
        let _ = timeout(PATIENCE, secured.shutdown()).await;
    }
    Ok(end)
}

/// Whether a model's host speaks TLS is not known, so its client's first bytes decide.
async fn serve_model(
    stream: &mut BufReader<&mut TcpStream>,
    dispatcher: &Dispatcher,
    to: ToModel,
    allowed: &Allowed<'_>,
    is_one_shot: bool,
) -> Result<StreamEnd, Refusal> {
    let app = &dispatcher.app;
    let speak = async |stream: &mut BufReader<Socket<'_>>, to: ToModel| match opening_of(stream, app).await {
        Some(Opening::Http) => converse(stream as Socket<'_>, dispatcher, &Origin::Model { to, is_one_shot }).await,
        Some(_) => to.pass_unread(app, stream, allowed).await,
        None => StreamEnd::Close,
    };
    if opening_of(stream, app).await != Some(Opening::Tls) {
        return Ok(speak(&mut BufReader::new(stream), to).await);
    }
    let interception = Arc::new(Intercepted { token: to.token.clone(), host: to.destination.host.clone() });
    let tunnel = Tunnel { app, interception, destination: to.destination.clone() };
    let Some(mut secured) = tunnel.secure(stream).await? else { return Ok(StreamEnd::Close) };
    let end = speak(&mut BufReader::new(&mut secured), ToModel { is_secure: true, ..to }).await;
    if end == StreamEnd::Close {
        let _ = timeout(PATIENCE, secured.shutdown()).await;
    }
    Ok(end)
}

/// None if the client leaves first. A pool may open a connection long before it has a use for it.
async fn opening_of(stream: &mut BufReader<impl Stream>, app: &App) -> Option<Opening> {
    let start =
        app.stopping.child_token().run_until_cancelled_owned(timeout(IDLE, stream.fill_buf())).await?.ok()?.ok()?;
    (!start.is_empty()).then(|| Opening::of(start))
}

/// If the client has left, the next read says so.
async fn grant(stream: Socket<'_>, is_awaited: bool) {
    if is_awaited {
        let _ = stream.write_all(ConnectRequest::GRANTED).await;
    }
}

pub(super) fn stream_context(app: &App) -> StreamContext {
    let (limits, stopping) = (app.services.limits, app.stopping.clone());
    StreamContext {
        sandboxes: app.registry.clone(),
        limits,
        meter: app.services.meter.clone(),
        stopping,
        intercepted: None,
    }
}

struct Tunnel<'a> {
    app: &'a App,
    interception: Arc<Intercepted>,
    destination: Destination,
}

impl Tunnel<'_> {
    /// Shakes hands as the host. A client that speaks no TLS is refused in plain text, and any other failure gives None.
    async fn secure<'s>(
        &self,
        stream: &'s mut BufReader<&mut TcpStream>,
    ) -> Result<Option<Box<dyn Stream + 's>>, Refusal> {
        const TLS_HANDSHAKE: u8 = 0x16;
        let seconds = PATIENCE.as_secs();
        let first = timeout(PATIENCE, stream.fill_buf()).await.map(|read| read.ok().and_then(|it| it.first().copied()));
        let not_begun = match first {
            // It only wanted to see that the host is up.
            Ok(None) => return Ok(None),
            Ok(Some(TLS_HANDSHAKE)) => None,
            Ok(Some(_)) => Some((400, "the TLS handshake failed: what the client sent is not TLS".to_owned())),
            Err(_) => Some((408, format!("the client connected, and began no TLS handshake within {seconds} s"))),
        };
        if let Some((status, why)) = not_begun {
            self.failed(&why).await;
            return Err(Refusal::new(status, why));
        }
        let mut _under_way = None;
        let handshake = async {
            let hello = ClientHello::read(stream).await;
            // Before its hello is whole, a client has seen no certificate to give up over.
            _under_way = self.app.registry.begin_handshake(&self.interception.token);
            self.app.interception.authority.accept(hello.map_err(HandshakeError::Broken)?, &self.destination.host).await
        };
        let why = match timeout(PATIENCE, handshake).await {
            Ok(Ok(secured)) => return Ok(Some(Box::new(secured))),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the client did not end its TLS handshake within {seconds} s"),
        };
        self.failed(&why).await;
        Ok(None)
    }

    async fn failed(&self, why: &str) {
        if let Some(sandbox) = self.app.registry.by_token(&self.interception.token) {
            self.app.note_failed_handshake(&sandbox, &self.destination, why).await;
        }
    }
}
