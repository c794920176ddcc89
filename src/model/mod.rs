//! Talking to a language model at an OpenAI-compatible endpoint that the user names.

mod agent;
mod endpoint;
mod judge;

pub use agent::{Finished, ModelAgent, Unfinished};
pub use endpoint::{Endpoint, Options};
pub use judge::Judge;
