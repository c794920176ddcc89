//! The parts of interception that know no sandbox: reading a proxy's requests, the certificate authority,
//! tunnels to allowed hosts, what an agent's process is started with, and the seals of Linux.
//!
//! The server decides where each connection leads. The crate is published only so that `stuntbox` can
//! be, and is not a stable API.

mod authority;
mod confined;
mod destination;
mod environment;
pub mod loopback;
pub mod namespace;
#[cfg(target_os = "linux")]
mod netlink;
mod opening;
mod peer;
mod providers;
mod request;
mod trust;
mod upstream;

pub use authority::{Authority, ClientHello, HandshakeError};
pub use confined::Confined;
pub use destination::Destination;
pub use environment::{Hooks, ProxyAddress, StartupFiles};
pub use opening::Opening;
pub use peer::peer_has_variable;
pub use providers::Providers;
pub use request::{ConnectRequest, Credentials, Refusal, is_connect, parse_connect};
pub use trust::client_config;
pub use upstream::{Allowed, Upstream, users_proxies};
