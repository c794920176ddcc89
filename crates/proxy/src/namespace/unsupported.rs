//! Where there are no namespaces.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Layout, Sockets};

pub struct Keeper(Infallible);

pub struct Namespace(Infallible);

impl Keeper {
    pub fn start(_: &Path) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "only Linux has namespaces"))
    }

    pub async fn hide(&self, _: &[PathBuf]) -> io::Result<()> {
        match self.0 {}
    }
}

impl Namespace {
    pub fn new(keeper: &Keeper, _: &Layout) -> io::Result<Self> {
        match keeper.0 {}
    }

    pub fn wrapper(&self) -> &[OsString] {
        match self.0 {}
    }

    pub async fn sockets(&mut self) -> io::Result<Sockets> {
        match self.0 {}
    }

    pub async fn failure(&mut self) -> io::Error {
        match self.0 {}
    }
}
