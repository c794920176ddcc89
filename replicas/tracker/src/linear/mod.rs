//! The records as Linear has them. Its filters and its GraphQL types name the same attributes, so both read these.

pub mod filter;
pub mod lists;
mod subject;

pub use self::subject::{Attribute, Subject};
