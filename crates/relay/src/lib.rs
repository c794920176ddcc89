//! Talking to language models: the door through which all requests to them go, and those that we ask ourselves.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

mod door;
mod endpoint;
mod judge;
mod key;
pub mod outbound;
mod user;

pub use door::{Asker, ModelDoor, Outgoing};
pub use endpoint::{Endpoint, Failure, Options};
pub use judge::Judge;
pub use key::Key;
pub use user::UserModel;
