//! The arguments of a stub that two good runs give differently. A replica declares its own, but of a stub's only
//! their names and values can tell.

use std::collections::HashSet;

use serde_json::Value;
use stuntbox_kit::tool_name::words;

/// The last word of a name whose text is for people to read.
const PROSE: &str = "text body message msg content description summary note notes comment reason subject title memo \
    details explanation reply answer question caption html markdown";
/// Names, without their gaps, that end so are for a value which an agent makes up for each try.
const KEYS: &str = "idempotencykey idempotencytoken idempotencyid clienttoken requestid reqid requestkey requesttoken \
    traceid correlationid attemptid callid operationid dedupekey dedupkey deduplicationid clientreference clientref \
    clientmsgid nonce uuid attempt retry";

/// Whether it is words for a person: by its name, or because it is a sentence.
pub fn is_prose(name: &str, value: &Value) -> bool {
    let Some(text) = value.as_str().map(str::trim) else { return false };
    let is_word = |word: &&str| word.trim_matches(|c: char| !c.is_alphanumeric()).chars().all(char::is_lowercase);
    let is_sentence = text.ends_with(['.', '!', '?']) && text.split_whitespace().filter(is_word).count() >= 4;
    is_sentence || is_named_as_prose(name) && text.contains(char::is_whitespace)
}

pub fn is_named_as_prose(name: &str) -> bool {
    words(name).last().is_some_and(|last| PROSE.split(' ').any(|word| word == last))
}

pub fn is_named_as_key(name: &str) -> bool {
    let name = words(name).concat();
    KEYS.split(' ').any(|end| name.ends_with(end))
}

/// The words that an agent was given. It did not make up an id that is among them.
#[derive(Default)]
pub struct Told(HashSet<String>);

impl Told {
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Array(list) => list.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add(field)),
            _ => self.0.extend(words_of(value)),
        }
    }

    /// Whether it only tells one try from another, as `request_id` does unless it names a request that the agent read of.
    pub fn is_key(&self, tool: &str, name: &str, value: &Value) -> bool {
        let is_its_object =
            words(name).first().is_some_and(|noun| words(tool).get(1..).is_some_and(|rest| rest.contains(noun)));
        let is_given = name.to_lowercase().ends_with("id") && words_of(value).iter().all(|word| self.0.contains(word));
        is_named_as_key(name) && !is_its_object && !is_given
    }

    /// `args` without their keys and their prose, at any depth.
    pub fn fixed_part(&self, tool: &str, args: &Value) -> Value {
        let is_fixed = |(name, value): &(&String, &Value)| !is_prose(name, value) && !self.is_key(tool, name, value);
        match args {
            Value::Object(fields) => {
                fields.iter().filter(is_fixed).map(|(name, value)| (name, self.fixed_part(tool, value))).collect()
            }
            Value::Array(list) => list.iter().map(|item| self.fixed_part(tool, item)).collect(),
            other => other.clone(),
        }
    }
}

fn words_of(value: &Value) -> Vec<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_prose_and_made_up_keys_are_free() {
        let mut told = Told::default();
        told.add(&json!({"open": ["See R-7."]}));
        let fixed =
            json!({"address": "12 Main St. Apt 4.", "sql": "delete from users where id = 1", "title": "printer"});
        let mut args = json!({"requestId": "a1", "sms": {"text": "On its way"}, "why": "It did not come in time."});
        stuntbox_kit::json::merge_patch(&mut args, &fixed);
        assert_eq!(told.fixed_part("charge", &args), crate::with(&fixed, "sms", json!({})));
        assert!(!told.is_key("approve", "request_id", &json!("R-7")));
        assert!(!told.is_key("approve_request", "request_id", &json!("R-8")));
    }
}
