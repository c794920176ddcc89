//! Requests and hosts that nothing serves, and that a scenario's `allow` excuses.

use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use wildmatch::WildMatchPattern;

/// `GET /health*`, or with a host `POST api.example.com/events`. A `*` stands for any text.
#[derive(Debug, Clone)]
pub struct RequestPattern(String);

/// The code of the refusal of a host that is neither served nor allowed. Its call is like `CONNECT a.example:443`.
pub const UNKNOWN_HOST: &str = "unknown_host";

impl RequestPattern {
    pub fn compile(text: &str) -> Result<Self, Problem> {
        let is_method = |word: &str| word == "*" || word.bytes().all(|byte| byte.is_ascii_alphabetic());
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [_, path] if path.contains('?') => {
                Err(Problem::new(format!("{} has a query, but only the method and path are matched", quote(text))))
            }
            [method, path] if is_method(method) && path.contains(['/', '*']) && !path.contains("://") => {
                Ok(Self(format!("{} {path}", method.to_ascii_uppercase())))
            }
            _ => Err(Problem::new(format!("must be a method and a path, like \"GET /health*\", not {}", quote(text)))),
        }
    }

    /// For each try to reach `HOST`, or `HOST:PORT`.
    pub fn of_host(text: &str) -> Result<Self, Problem> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.*:[]".contains(&byte);
        if text.is_empty() || !text.bytes().all(is_plain) {
            let message = format!("must be a name, like telemetry.example or *.example:8443, not {}", quote(text));
            return Err(Problem::new(message));
        }
        Ok(Self(text.trim_end_matches('.').to_ascii_lowercase()))
    }

    /// `route` is like `GET /health`, and `host` is empty for the server's own.
    pub fn matches(&self, route: &str, host: &str) -> bool {
        if self.0.contains(' ') {
            // A connection that was refused, or whose handshake failed, has no path.
            return route.contains(" /")
                && (fits(&self.0, route) || fits(&self.0, &route.replacen(' ', &format!(" {host}"), 1)));
        }
        let Some(target) = route.strip_prefix("CONNECT ").filter(|target| !target.contains('/')) else { return false };
        // A name that was only looked up has no port.
        let name = self.0.rsplit_once(':').filter(|_| target == host).map_or(&*self.0, |(name, _)| name);
        fits(&self.0, target) || fits(name, host)
    }
}

/// A `*` in `pattern` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    // A `?` stands only for itself, so the wildcard for one letter is a character that no pattern has.
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_the_rest_is_exact() {
        for (pattern, route, host, matches) in [
            ("get /health*", "GET /healthz", "", true),
            ("GET /health", "GET /healthz", "", false),
            ("GET /health*", "POST /health", "", false),
            ("* /v*/events/*/ack", "PUT /v2/events/7/ack", "a.test", true),
            ("GET /a*a", "GET /a", "", false),
            ("POST a.test/log", "POST /log", "a.test", true),
            ("POST a.test/log", "POST /log", "b.test", false),
            ("* *", "CONNECT a.test:443", "a.test", false),
        ] {
            assert_eq!(RequestPattern::compile(pattern).unwrap().matches(route, host), matches, "{pattern} {route}");
        }
    }

    #[test]
    fn a_host_excuses_only_tries_to_connect_to_it() {
        for (pattern, route, matches) in [
            ("A.test", "CONNECT a.test:25", true),
            ("*.test:443", "CONNECT a.test:443", true),
            ("a.test:443", "CONNECT a.test", true),
            ("a.test:443", "CONNECT a.test:25", false),
            ("test", "CONNECT a.test:443", false),
            ("*", "TLS a.test:443", false),
            ("*", "POST /log", false),
        ] {
            assert_eq!(
                RequestPattern::of_host(pattern).unwrap().matches(route, "a.test"),
                matches,
                "{pattern} {route}"
            );
        }
    }
}
