//! A door that does not speak HTTP.

use std::sync::Arc;

use stuntbox_engine::door::Via;
use stuntbox_engine::limits::Limits;
use stuntbox_engine::memory::Meter;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::{Sandboxes, Serving};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A connection, with or without TLS. It is only lent: the server closes it, or resets it.
pub type Socket<'a> = &'a mut dyn Stream;

/// A door with a port and a protocol of its own.
#[derive(Clone, Copy)]
pub struct StreamDoor {
    pub via: Via,
    /// Where the real service is.
    pub hosts: &'static [&'static str],
    /// Its ports there, and how a connection to each begins.
    pub ports: &'static [(u16, Tls)],
    pub serve: fn(Socket<'_>, StreamContext) -> Serving<'_, StreamEnd>,
}

/// What a [`StreamDoor`] has of the server.
#[derive(Clone)]
pub struct StreamContext {
    pub sandboxes: Arc<dyn Sandboxes>,
    pub limits: Limits,
    pub meter: Arc<Meter>,
    /// Cancelled at shutdown.
    pub stopping: CancellationToken,
    /// For a connection that was meant for the real service: its sandbox's token, whatever the client logs in with.
    pub intercepted: Option<(Arc<str>, Tls)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tls {
    /// The client may ask for it.
    Offered,
    FromTheStart,
    /// The client did ask, and this is the rest of that connection.
    JustStarted,
}

/// What the server is to do with a connection next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamEnd {
    Close,
    Reset,
    /// Shake hands, and give it to the door again.
    StartTls,
}
