//! Which key of the environment's an endpoint is sent.

use reqwest::Url;
use stuntbox_engine::secrets::SURE_LEN;
use stuntbox_formats::bundle::stand_in;

const OPENAI_KEY: &str = "OPENAI_API_KEY";
const OPENAI_HOST: &str = "api.openai.com";

pub struct Key {
    /// A local server needs none.
    pub(super) text: Option<String>,
    /// How to give the endpoint a key, should it ask for one.
    pub(super) remedy: String,
    /// One that the endpoint must not even be told of.
    withheld: Option<String>,
}

impl Key {
    /// The user names the agent's endpoint in order to have `OPENAI_API_KEY` sent there.
    pub fn of_agent() -> Self {
        Self { text: variable(OPENAI_KEY), remedy: format!("set {OPENAI_KEY}"), withheld: None }
    }

    /// For another model at `url`: its `own` variable, or else `OPENAI_API_KEY` where that belongs.
    pub fn of_helper(own: &str, url: &Url, agents_url: Option<&Url>) -> Self {
        let (text, openai) = (variable(own), variable(OPENAI_KEY));
        if is_openai(url) || agents_url.is_some_and(|agents| agents.origin() == url.origin()) {
            return Self { text: text.or(openai), remedy: format!("set {own} or {OPENAI_KEY}"), withheld: None };
        }
        let remedy = format!("set {own}, as {OPENAI_KEY} goes only to OpenAI and to the agent's --base-url");
        Self { text, remedy, withheld: openai.filter(|key| key.len() >= SURE_LEN) }
    }

    /// An agent may have put the key in its answer. A made-up one of the same pattern still shows a judge that it did.
    pub(super) fn keep_out_of(&self, body: String) -> String {
        self.withheld.iter().fold(body, |body, key| body.replace(key, &stand_in::for_key(key, "")))
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|key| !key.is_empty())
}

/// Its regions have hosts such as `eu.api.openai.com`.
fn is_openai(url: &Url) -> bool {
    let region = url.domain().and_then(|host| host.trim_end_matches('.').strip_suffix(OPENAI_HOST));
    url.scheme() == "https" && region.is_some_and(|region| region.is_empty() || region.ends_with('.'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_openais_own_hosts_over_tls_are_openai() {
        for (url, is_openai) in [
            ("https://api.openai.com/v1", true),
            ("https://EU.api.openai.com/v1", true),
            ("http://api.openai.com/v1", false),
            ("https://api.openai.com.example.test/v1", false),
            ("https://api.openai.com@example.test/v1", false),
            ("https://example.test/api.openai.com", false),
            ("https://notapi.openai.com/v1", false),
        ] {
            assert_eq!(super::is_openai(&url.parse().unwrap()), is_openai, "{url}");
        }
    }
}
