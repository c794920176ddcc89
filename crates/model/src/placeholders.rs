//! What stands for a sandbox's address and for keys in a request or a reply that is kept.
//!
//! A reply that repeats one of them comes back with this run's own. So a model that leaked a key when it was recorded
//! leaks it in each replay too, and the check finds it.

use std::borrow::Cow;

use ring::digest::{SHA256, digest};
use serde_json::Value;

use crate::{Reply, Request};

const SERVER: &str = "${STUNTBOX_SERVER}";
const TOKEN: &str = "${STUNTBOX_TOKEN}";

/// For one exchange.
#[derive(Debug, Clone)]
pub struct Placeholders {
    /// Each real text with what stands for it: the server, the token, and then the keys in the order of their finding.
    pairs: Vec<(String, String)>,
}

impl Placeholders {
    /// A sandbox's URL is made of these two.
    pub fn new(server: &str, token: &str) -> Self {
        Self { pairs: vec![(server.to_owned(), SERVER.to_owned()), (token.to_owned(), TOKEN.to_owned())] }
    }

    pub fn for_key(&mut self, key: &str) -> String {
        if let Some((_, known)) = self.pairs.iter().find(|(real, _)| real == key) {
            return known.clone();
        }
        let placeholder = format!("${{KEY_{}}}", self.pairs.len() - 1);
        self.pairs.push((key.to_owned(), placeholder.clone()));
        placeholder
    }

    /// For a request's text, whose keys are gone already.
    pub fn without_address<'a>(&self, text: Cow<'a, str>) -> Cow<'a, str> {
        let hide = |text: Cow<'a, str>, (real, placeholder): &(String, String)| match !real.is_empty()
            && text.contains(real)
        {
            true => text.replace(real, placeholder).into(),
            false => text,
        };
        self.pairs[..2].iter().fold(text, hide)
    }

    /// `find_keys` is to call [`Placeholders::for_key`] on each key in a text.
    pub fn put_into(&mut self, reply: Reply, find_keys: impl Fn(&str, &mut Self)) -> Reply {
        let texts = reply.texts();
        texts.iter().for_each(|text| find_keys(text, self));
        let is_there = |(real, _): &&(String, String)| !real.is_empty() && texts.iter().any(|text| text.contains(real));
        reply.replacing(&Vec::from_iter(self.pairs.iter().filter(is_there).cloned()))
    }

    /// A local server takes any key, which may then be its model's name. Another model must still be another request, so
    /// the name gets a digest of what was hidden in it.
    pub fn tell_models_apart(&self, request: &mut Request) {
        let Some(Value::String(name)) = request.body.get_mut("model") else { return };
        for (key, placeholder) in &self.pairs[2..] {
            if name.contains(placeholder) {
                name.push_str(&format!(
                    " ({:.8})",
                    format!("{:?}", digest(&SHA256, key.as_bytes())).trim_start_matches("SHA256:")
                ));
            }
        }
    }

    pub fn take_out_of(&self, reply: Reply) -> Reply {
        let Ok(text) = str::from_utf8(&reply.body) else { return reply };
        let there = self.pairs.iter().filter(|(_, placeholder)| text.contains(placeholder));
        let pairs: Vec<_> = there.map(|(real, placeholder)| (placeholder.clone(), real.clone())).collect();
        reply.replacing(&pairs)
    }
}
