//! The files that users write and keep: scenarios, bundles and cassettes.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

pub mod bundle;
pub mod cassette;
mod digests;
pub mod migrate;
pub mod scenario;
mod texts;
