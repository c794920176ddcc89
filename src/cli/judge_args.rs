//! The options that name the model behind `judge` checks.

use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use reqwest::Url;
use stuntbox_relay::outbound::parse_url;
use stuntbox_relay::{Endpoint, Key, ModelDoor};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Judge")]
pub struct JudgeArgs {
    /// An OpenAI-compatible base URL for `judge` checks. Its key is STUNTBOX_JUDGE_KEY. OPENAI_API_KEY serves only at OpenAI or at --base-url
    #[arg(long, env = "STUNTBOX_JUDGE_URL", hide_env_values = true, value_name = "URL", requires = "judge_model", value_parser = parse_url)]
    judge_url: Option<Url>,
    /// The model that judges
    #[arg(long, env = "STUNTBOX_JUDGE_MODEL", value_name = "MODEL", requires = "judge_url", value_parser = NonEmptyStringValueParser::new())]
    judge_model: Option<String>,
}

impl JudgeArgs {
    pub fn endpoint(&self, door: &Arc<ModelDoor>, agents_url: Option<&Url>) -> Option<Endpoint> {
        let given = self.judge_url.as_ref().zip(self.judge_model.as_ref());
        given.map(|(url, model)| Endpoint::new(door, url, model, Key::of_helper("STUNTBOX_JUDGE_KEY", url, agents_url)))
    }
}
