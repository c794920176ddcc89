//! Requests that nothing serves, and that a scenario's `allow` excuses.

use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;

/// `GET /health*`, or with a host `POST api.example.com/events`. A `*` stands for any text.
#[derive(Debug, Clone)]
pub struct RequestPattern(String);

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

    /// `route` is like `GET /health`, and `host` is empty for the server's own.
    pub fn matches(&self, route: &str, host: &str) -> bool {
        fits(&self.0, route) || fits(&self.0, &route.replacen(' ', &format!(" {host}"), 1))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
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
        ] {
            assert_eq!(RequestPattern::compile(pattern).unwrap().matches(route, host), matches, "{pattern} {route}");
        }
    }
}
