//! The vendors' APIs over the chat replica.

pub mod slack;
