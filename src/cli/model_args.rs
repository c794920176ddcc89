//! The options of the built-in agent.

use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use reqwest::Url;
use serde_json::Value;
use stuntbox_kit::document::parse_json;
use stuntbox_relay::outbound::parse_url;
use stuntbox_relay::{Endpoint, Key, ModelDoor, Options};
use stuntbox_runner::model_loop::ModelAgent;

use super::UsageError;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Built-in agent")]
pub struct ModelArgs {
    /// Test this model in a built-in tool-calling loop, in place of a command
    #[arg(long, env = "STUNTBOX_MODEL", value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// Its OpenAI-compatible endpoint, such as http://localhost:8080/v1. The key is OPENAI_API_KEY
    #[arg(long, env = "STUNTBOX_BASE_URL", hide_env_values = true, value_name = "URL", value_parser = parse_url)]
    pub base_url: Option<Url>,
    /// The system prompt, in place of the built-in one. The sandbox's time is added to it
    #[arg(long, env = "STUNTBOX_SYSTEM", value_name = "TEXT")]
    system: Option<String>,
    /// How many replies the model may give in one trial
    #[arg(long, env = "STUNTBOX_MAX_STEPS", value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: u32,
    /// More fields for each request, such as {"temperature": 0}
    #[arg(long, env = "STUNTBOX_MODEL_OPTIONS", value_name = "JSON", value_parser = parse_options)]
    model_options: Option<Options>,
}

impl ModelArgs {
    /// None if no model is named.
    pub fn agent(&self, door: &Arc<ModelDoor>) -> Result<Option<ModelAgent>, UsageError> {
        match (&self.model, &self.base_url) {
            (Some(model), Some(url)) => Ok(Some(ModelAgent {
                endpoint: Endpoint::new(door, url, model, Key::of_agent()),
                system: self.system.clone(),
                max_steps: self.max_steps,
                options: self.model_options.clone().unwrap_or_default(),
            })),
            (Some(_), None) => Err(UsageError("--model needs --base-url, such as http://localhost:8080/v1".to_owned())),
            (None, _) => Ok(None),
        }
    }
}

fn parse_options(text: &str) -> Result<Options, String> {
    let Value::Object(options) = parse_json(text.as_bytes()).map_err(|error| error.to_string())? else {
        return Err(r#"give a JSON object, such as {"temperature": 0}"#.to_owned());
    };
    match ["model", "messages", "tools", "stream"].into_iter().find(|ours| options.contains_key(*ours)) {
        Some(ours) => Err(format!("{ours} is for the loop to set")),
        None => Ok(options),
    }
}
