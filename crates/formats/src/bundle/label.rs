//! A person's verdict on a run, and writing it into a bundle that loses nothing by it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use serde_saphyr::FlowMap;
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

/// The text of a JSON or YAML bundle with this label, or with none. YAML has layouts that this gets wrong, so parse the
/// result before use.
pub(super) fn put_into(text: &str, label: Option<&Value>) -> Option<String> {
    match serde_json::from_str(text) {
        Ok(members) => into_json(members, label).ok(),
        Err(_) => into_yaml(text, label),
    }
}

/// The other members stay text, since a number may have more digits than a float holds.
fn into_json(mut members: IndexMap<String, Box<RawValue>>, label: Option<&Value>) -> serde_json::Result<String> {
    match label {
        Some(label) => members.insert(KEY.to_owned(), to_raw_value(label)?),
        None => members.shift_remove(KEY),
    };
    Ok(serde_json::to_string_pretty(&members)? + "\n")
}

/// To serialise it again would lose its comments and anchors, so only the label's own lines are replaced.
fn into_yaml(text: &str, label: Option<&Value>) -> Option<String> {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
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
    let Some(label) = label else { return Some(kept) };
    let (gap, label) =
        (if kept.ends_with('\n') { "" } else { line_end }, serde_saphyr::to_string(&FlowMap(label)).ok()?);
    Some(format!("{kept}{gap}{KEY}: {}{line_end}", label.trim_end()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn to_add_a_label_and_remove_it_gives_back_the_very_same_text() {
        for text in [
            "{\n  \"steps\": [ ],\n  \"tokens\": 1e3,\n  \"id\": [0.123456789012345678901234567890, \"\\u00e9\"]\n}\n",
            "# kept from CI\nsteps: []   # none\n\nscenario:\n  name: |\n    label: not this\n",
        ] {
            let label = json!({"verdict": "fail", "note": "a\n\u{85}: #b"});
            let first = put_into(text, Some(&json!({"verdict": "pass"}))).unwrap();
            let second = put_into(&first, Some(&label)).unwrap();
            assert_eq!(stuntbox_kit::document::parse_yaml(&second).unwrap()[0]["label"], label, "{second}");
            assert_eq!(put_into(&second, None).unwrap(), text);
        }
    }

    #[test]
    fn a_label_that_was_written_by_hand_is_removed_wherever_it_stands() {
        let without = |text| put_into(text, None).unwrap();
        assert_eq!(without("{\"label\": {\"verdict\": \"pass\"} , \"steps\": []}"), "{\n  \"steps\": []\n}\n");
        assert_eq!(without("label:\n  verdict: pass\n\n  note: x\n# why\nsteps: []\n"), "\n# why\nsteps: []\n");
    }
}
