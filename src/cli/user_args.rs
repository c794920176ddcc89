//! The options that name the model which plays a `persona`.

use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use reqwest::Url;
use stuntbox_engine::player::Player;
use stuntbox_relay::outbound::parse_url;
use stuntbox_relay::{Endpoint, Key, ModelDoor, UserModel};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Simulated user")]
pub struct UserArgs {
    /// An OpenAI-compatible base URL for a user's `persona`. Its key is STUNTBOX_USER_KEY. OPENAI_API_KEY serves only at OpenAI or at --base-url
    #[arg(long, env = "STUNTBOX_USER_URL", hide_env_values = true, value_name = "URL", requires = "user_model", value_parser = parse_url)]
    user_url: Option<Url>,
    /// The model that plays the user
    #[arg(long, env = "STUNTBOX_USER_MODEL", value_name = "MODEL", requires = "user_url", value_parser = NonEmptyStringValueParser::new())]
    user_model: Option<String>,
}

impl UserArgs {
    pub fn player(&self, door: &Arc<ModelDoor>, agents_url: Option<&Url>) -> Option<Arc<dyn Player>> {
        let (url, model) = self.user_url.as_ref().zip(self.user_model.as_ref())?;
        let key = Key::of_helper("STUNTBOX_USER_KEY", url, agents_url);
        Some(Arc::new(UserModel(Endpoint::new(door, url, model, key))))
    }
}
