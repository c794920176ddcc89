//! The kit for a vendor's GraphQL door, on apollo-compiler's validator and executor.
//!
//! A field that stands for a call of a tool is a row in the door's table, as a REST method is. What the call gives is
//! shown by [nodes](node), and a field of the vendor's schema that no node has is a gap. The crate is published only so
//! that `stuntbox` can be, and is not a stable API.

mod caller;
mod connection;
mod cost;
mod document;
mod graph;
mod node;
mod run;
mod selection;

pub use self::connection::{Connection, Paging, cursor};
pub use self::graph::{Dialect, FieldRow, Found, Graph, Reply, Request, found};
pub use self::node::{Field, Resolution, Resolved, node, object};
pub use self::selection::Selection;
