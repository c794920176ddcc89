//! What all doors share: how a service describes itself, the table of routes, and the one driver that
//! reads, refuses and journals a request.
//!
//! A door only translates: its wire format into calls, and their results back. So one fault or check
//! serves them all. The crate is published only so that `stuntbox` can be, and is not a stable API.

pub mod api;
mod body;
mod door;
pub mod form;
mod head;
mod hosted;
pub mod html;
mod keys;
mod reply;
mod request;
mod routes;
mod sent;
mod service;
mod stream;
mod unserved;

pub use body::{METERED, read_body};
pub use door::{Answer, Door, DoorSpec, Fit, Handler, Route, Serving};
pub use head::{Head, Intercepted};
pub use hosted::{Hosted, HostedTool, HostedTools, Support, Toolbox};
pub use keys::{KeyPlace, Sandboxes, bearer, note_keys_in_headers};
pub use reply::{json_reply, json_text_reply};
pub use request::DoorRequest;
pub use routes::{Matched, RouteTable};
pub use sent::Sent;
pub use service::{Download, Service, UserPage};
pub use stream::{Socket, Stream, StreamContext, StreamDoor, StreamEnd, Tls};

pub use self::unserved::Unserved;
