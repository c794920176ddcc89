//! Talking to a language model at an OpenAI-compatible endpoint that the user names.

mod endpoint;
mod judge;
mod key;
mod user;

pub use endpoint::{Completion, Endpoint, Failure, Options};
pub use judge::Judge;
pub use key::Key;
pub use user::UserModel;
