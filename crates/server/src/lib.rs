//! The server: its sockets, the control API, the plain and MCP doors, and the inspector.
//!
//! It is given its services, and knows none by name. The crate is published only so that `stuntbox`
//! can be, and is not a stable API.

mod api;
pub mod app;
pub mod doors;
pub mod inspector;
pub mod socket;
pub mod telemetry;
