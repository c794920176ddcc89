//! What a replica is built from: the world, transactions on it, tools, typed records and matchers.
//! It passes on all of `stuntbox-value`.
//!
//! Nothing here knows of HTTP, tokio or faults. The crate is published only so that `stuntbox`
//! can be, and is not a stable API.

pub mod boolean;
mod catalog;
mod clash;
mod deferred;
mod harness;
mod index;
pub mod matcher;
mod meaning;
mod packed;
pub mod pager;
mod patch;
pub mod place;
mod record;
mod replica;
mod reply_head;
mod tool;
mod tx;
pub mod typed;
mod window;
mod world;

pub use catalog::{Catalog, OwnedTool};
pub use deferred::Deferred;
pub use harness::Harness;
pub use index::Index;
pub use meaning::{Exposed, Meaning, PastCall, Reach, Spelling};
pub use packed::Packed;
pub use pager::Pager;
pub use patch::apply_patch;
pub use record::Record;
pub use replica::{Collection, Definition, Extent, Patched, Replica, Request};
pub use reply_head::ReplyHead;
pub use stuntbox_value::*;
pub use tool::{IDEMPOTENCY_KEY, Tool};
pub use tx::{Mark, Op, Tx, Write, random_fraction};
pub use window::{DoorPage, Window, time_key};
pub use world::{Id, Table, World};
