//! Where there are no network namespaces.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;

use tokio::net::UdpSocket;

use super::{Layout, Sockets};

pub struct Namespace(Infallible);

impl Namespace {
    pub fn new(_: &Layout) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "--isolate needs Linux, for its network namespaces"))
    }

    pub fn wrapper(&self) -> Vec<OsString> {
        match self.0 {}
    }

    pub async fn sockets(self) -> io::Result<Sockets> {
        match self.0 {}
    }
}

pub fn enter_if_asked() {}

pub async fn resolve<F: Future<Output = ()>>(_: UdpSocket, _: Layout, _: impl Fn(String) -> F) {}
