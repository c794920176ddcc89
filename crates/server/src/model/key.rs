//! Which key of the environment's an endpoint is sent.

use reqwest::Url;

const OPENAI_KEY: &str = "OPENAI_API_KEY";
const OPENAI_HOST: &str = "api.openai.com";

pub enum Key {
    Found(String),
    /// A local server needs none. For one that does, this says how to give it one.
    Missing {
        remedy: String,
    },
}

impl Key {
    /// The user names the agent's endpoint in order to have `OPENAI_API_KEY` sent there.
    pub fn of_agent() -> Self {
        variable(OPENAI_KEY).map_or_else(|| Self::Missing { remedy: format!("set {OPENAI_KEY}") }, Self::Found)
    }

    /// For another model at `url`: its `own` variable, or else `OPENAI_API_KEY` where that belongs.
    pub fn of_helper(own: &str, url: &Url, agents_url: Option<&Url>) -> Self {
        let belongs = is_openai(url) || agents_url.is_some_and(|agents| agents.origin() == url.origin());
        match variable(own).or_else(|| variable(OPENAI_KEY).filter(|_| belongs)) {
            Some(key) => Self::Found(key),
            None if belongs => Self::Missing { remedy: format!("set {own} or {OPENAI_KEY}") },
            None => Self::Missing {
                remedy: format!("set {own}, as {OPENAI_KEY} goes only to OpenAI and to the agent's --base-url"),
            },
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Found(key) = self { Some(key) } else { None }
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
