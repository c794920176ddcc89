//! The wire forms of models' providers: what a request asks, what a reply says, and when two requests are the same.
//!
//! It knows no sandbox and opens no socket. The crate is published only so that `stuntbox` can be, and is not a
//! stable API.

pub mod completion;
pub mod conversation;
pub mod drawn;
pub mod encoding;
mod form;
pub mod messages;
mod placeholders;
pub mod queues;
mod reply;
mod request;
mod rewrite;
mod said;
pub mod tape;

pub use form::Form;
pub use placeholders::Placeholders;
pub use reply::Reply;
pub use request::Request;
pub use said::Said;
