//! A model that plays a persona. It is told words alone, so it cannot learn of checks or calls.

use std::pin::Pin;
use std::sync::Arc;

use crate::config::{Speaker, UserReply};
use crate::sandbox::Sandbox;

pub trait Player: Send + Sync {
    /// `aside` is [where](Sandbox::aside) it asks its model.
    fn reply<'a>(
        &'a self,
        persona: &'a str,
        conversation: &'a [(Speaker, String)],
        aside: Arc<Sandbox>,
    ) -> Pin<Box<dyn Future<Output = UserReply> + Send + 'a>>;
}
