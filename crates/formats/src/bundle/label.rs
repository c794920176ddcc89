//! A person's verdict on a run, and putting it into a bundle's text without touching the rest.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stuntbox_engine::memory::Charge;
use stuntbox_kit::Problem;
use utoipa::ToSchema;

use stuntbox_checks::Verdict;

pub(super) const KEY: &str = "label";

/// What a person made of a run. It has no effect on the outcome.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub verdict: LabelVerdict,
    /// Why, in the person's words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schema(max_length = 10_000)]
    pub note: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LabelVerdict {
    Pass,
    Fail,
}

/// A label as a run keeps it.
pub struct Labelled {
    /// Of the run that the person saw.
    pub revision: u64,
    pub label: Label,
    pub _charge: Charge,
}

impl From<LabelVerdict> for Verdict {
    fn from(verdict: LabelVerdict) -> Self {
        match verdict {
            LabelVerdict::Pass => Self::Pass,
            LabelVerdict::Fail => Self::Fail,
        }
    }
}

impl Label {
    pub const MAX_NOTE_LEN: usize = 10_000;

    pub fn check(&self) -> Result<(), Problem> {
        match self.note.chars().count() {
            ..=Self::MAX_NOTE_LEN => Ok(()),
            length => Err(Problem::at("note", format!("has {length} characters; the most is {}", Self::MAX_NOTE_LEN))),
        }
    }
}

/// The text of a JSON or YAML bundle with this label, or with none. Comments, layout and the
/// spelling of numbers stay. YAML has layouts that this gets wrong, so parse the result before use.
pub(super) fn put_into(text: &str, label: Option<&Value>) -> String {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    // JSON is YAML, but for some characters that YAML takes for line breaks or does not allow.
    let escape = |character| match character {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", character as u32)
        }
        _ => character.to_string(),
    };
    let label = label.map(|label| label.to_string().chars().map(escape).collect::<String>());
    into_json(text, label.as_deref(), line_end).unwrap_or_else(|| into_yaml(text, label.as_deref(), line_end))
}

fn into_json(text: &str, label: Option<&str>, line_end: &str) -> Option<String> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let span = |value: &&RawValue| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + value.get().len()
    };
    let ends = || members.values().map(|value| span(value).end);
    let inside = text.find('{')? + 1;
    let (place, new) = match (members.get(KEY).map(span), label) {
        (Some(old), Some(label)) => (old, label.to_owned()),
        (Some(old), None) => match ends().filter(|end| *end < old.start).max() {
            Some(previous) => (previous..old.end, String::new()),
            None => (inside..old.end + text[old.end..].find(',')? + 1, String::new()),
        },
        (None, Some(label)) => {
            let (end, indent) = (ends().max()?, text.get(inside..text.find('"')?)?.rsplit_once('\n'));
            let gap = indent.map(|(_, indent)| format!("{line_end}{indent}")).unwrap_or_default();
            (end..end, format!(",{gap}\"{KEY}\": {label}"))
        }
        (None, None) => return Some(text.to_owned()),
    };
    Some([&text[..place.start], &new, &text[place.end..]].concat())
}

fn into_yaml(text: &str, label: Option<&str>, line_end: &str) -> String {
    let (mut kept, mut is_old_label) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let is_aside = line.trim().is_empty() || line.starts_with('#');
        if !is_aside && !line.starts_with(' ') {
            is_old_label = line.split_once(':').is_some_and(|(key, _)| key.trim_matches(['"', '\'', ' ']) == KEY);
        }
        if is_aside || !is_old_label {
            kept.push_str(line);
        }
    }
    match label {
        Some(label) => format!("{kept}{}{KEY}: {label}{line_end}", if kept.ends_with('\n') { "" } else { line_end }),
        None => kept,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn to_add_a_label_and_remove_it_gives_back_the_very_same_text() {
        for text in [
            "{\"steps\":[],\"tokens\":1e3}",
            "{\r\n\t\"steps\": [ ],\r\n\t\"answer\": \"\\u00e9 } \\\"label\\\": 1\"\r\n}\r\n",
            "# kept from CI\nsteps: []   # none\n\nscenario:\n  name: |\n    label: not this\n",
        ] {
            let first = put_into(text, Some(&json!({"verdict": "pass"})));
            let second = put_into(&first, Some(&json!({"verdict": "fail", "note": "a\n\u{85}: #b"})));
            let read = stuntbox_kit::document::parse_yaml(&second).unwrap();
            assert_eq!(read[0]["label"], json!({"verdict": "fail", "note": "a\n\u{85}: #b"}), "{second}");
            assert_eq!(put_into(&second, None), text);
        }
    }

    #[test]
    fn a_label_that_was_written_by_hand_is_removed_wherever_it_stands() {
        assert_eq!(put_into("{\"label\": {\"verdict\": \"pass\"} , \"steps\": []}", None), "{ \"steps\": []}");
        assert_eq!(put_into("label:\n  verdict: pass\n\n  note: x\n# why\nsteps: []\n", None), "\n# why\nsteps: []\n");
    }
}
