//! The providers of models: their well-known hosts, the variables in which a user names another, and signing in.

use std::env;

use wildmatch::WildMatch;

use crate::Destination;

const ENDINGS: [&str; 5] = ["BASE_URL", "API_BASE", "API_URL", "ENDPOINT", "HOST"];

#[derive(Debug, Clone, Default)]
pub struct Providers {
    hosts: Vec<WildMatch>,
    /// Those that a model's SDK needs, and that serve no model.
    helpers: Vec<WildMatch>,
    other_paths: Vec<WildMatch>,
    variables: Vec<String>,
    token_endpoints: Vec<WildMatch>,
    scopes: Vec<WildMatch>,
    clients: Vec<WildMatch>,
}

impl Providers {
    /// From a text with lists of words, each under a name such as `[hosts]`, and with comments after `#`.
    pub fn parse(text: &str) -> Self {
        let (mut providers, mut list) = (Self::default(), "");
        for word in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
            match list {
                _ if word.starts_with('[') => list = word,
                "[hosts]" => providers.hosts.push(WildMatch::new(word)),
                "[helpers]" => providers.helpers.push(WildMatch::new(word)),
                "[other-paths]" => providers.other_paths.push(WildMatch::new(word)),
                "[sign-in]" => providers.token_endpoints.push(WildMatch::new(word)),
                "[scopes]" => providers.scopes.push(WildMatch::new(word)),
                "[clients]" => providers.clients.push(WildMatch::new(word)),
                "[prefixes]" => providers.variables.extend(ENDINGS.map(|ending| format!("{word}_{ending}"))),
                _ => providers.variables.push(word.to_owned()),
            }
        }
        providers
    }

    pub fn is_well_known(&self, host: &str) -> bool {
        self.serves_models(host) || is_among(host, &self.helpers)
    }

    pub fn serves_models(&self, host: &str) -> bool {
        is_among(host, &self.hosts)
    }

    /// Whether a request for this path, at a model's host, only reports something or signs in.
    pub fn asks_no_model(&self, path: &str) -> bool {
        is_among(path, &self.other_paths)
    }

    /// `place` is a host and a path.
    pub fn signs_in_at(&self, place: &str) -> bool {
        is_among(place, &self.token_endpoints)
    }

    /// Whether an OAuth request is one that a model's SDK makes.
    pub fn is_grant_for_models(&self, scopes: &[String], client: &str) -> bool {
        match scopes {
            [] => is_among(client, &self.clients),
            _ => scopes.iter().all(|scope| is_among(scope, &self.scopes)),
        }
    }

    /// In each, `*` stands for any text.
    pub fn hosts(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().chain(&self.helpers).map(WildMatch::to_string)
    }

    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The servers that this process's variables name.
    pub fn in_variables(&self) -> Vec<Destination> {
        let pairs = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        pairs.filter(|(name, _)| self.is_variable(name)).filter_map(|(name, value)| server_in(&name, &value)).collect()
    }

    fn is_variable(&self, name: &str) -> bool {
        let is_whole_word = |start: &str| start.is_empty() || start.ends_with('_');
        self.variables.iter().any(|known| name.strip_suffix(known).is_some_and(is_whole_word))
    }
}

fn is_among(text: &str, patterns: &[WildMatch]) -> bool {
    patterns.iter().any(|pattern| pattern.matches(text))
}

/// A value is a URL, or a host and perhaps a port.
fn server_in(variable: &str, value: &str) -> Option<Destination> {
    const OLLAMAS_PORT: u16 = 11434;
    let (usual_port, rest) = match value.trim().split_once("://") {
        Some(("http" | "ws", rest)) => (80, rest),
        Some((_, rest)) => (443, rest),
        None => (if variable.contains("OLLAMA") { OLLAMAS_PORT } else { 443 }, value.trim()),
    };
    Destination::parse(rest.split(['/', '?', '#']).next()?.rsplit('@').next()?, Some(usual_port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_names_one_host_and_one_port() {
        for (variable, value, meant) in [
            ("LLM_BASE_URL", "https://me:pw@LLM.test/v1?a=b@c", Some("llm.test:443")),
            ("LLM_BASE_URL", "http://[::1]/v1", Some("[::1]:80")),
            ("LLM_HOST", "llm.test:8000", Some("llm.test:8000")),
            ("OLLAMA_HOST", "10.0.0.7", Some("10.0.0.7:11434")),
            ("LLM_BASE_URL", "", None),
            ("LLM_BASE_URL", "https://*/", None),
        ] {
            assert_eq!(server_in(variable, value).map(|server| server.to_string()).as_deref(), meant);
        }
    }
}
