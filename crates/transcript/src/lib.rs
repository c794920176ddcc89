//! What an agent did and said, read from a file of messages or from an OpenTelemetry trace.
//!
//! Input is read whole or refused. To skip a part that may be a call could pass a check that forbids that call.

pub mod failure;
pub mod file;
pub mod trace;

pub use stuntbox_model::conversation::{Call, Item, Reply, Transcript};
pub use stuntbox_model::messages;
