//! The parts of interception that know no sandbox: reading a proxy's requests, the certificate authority,
//! tunnels to allowed hosts, what an agent's process is started with, and the namespace of `--isolate`.
//!
//! The server decides where each connection leads. The crate is published only so that `stuntbox` can
//! be, and is not a stable API.

mod authority;
mod destination;
mod environment;
pub mod namespace;
mod peer;
mod request;
mod upstream;

pub use authority::{Authority, ClientHello, HandshakeError};
pub use destination::Destination;
pub use environment::{ProxyAddress, StartupFiles};
pub use peer::peer_has_variable;
pub use request::{ConnectRequest, Credentials, Refusal, is_connect, parse_connect};
pub use upstream::{Allowed, Upstream};
