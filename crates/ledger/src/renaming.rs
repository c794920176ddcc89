//! Which new id is which, when the calls of one run are made again in another that counts its ids differently.

use std::collections::HashMap;

use serde_json::Value;
use stuntbox_kit::Op;

use crate::act::Act;

/// Each id that the first run gave a new record, with the one that the second gave.
#[derive(Debug, Default)]
pub struct Renaming(HashMap<String, String>);

impl Renaming {
    /// `again` does in the second run what `first` did in the first.
    pub fn learn(&mut self, first: &Act<'_>, again: &Act<'_>) {
        new_ids(first).zip(new_ids(again)).for_each(|(old, new)| self.insert(old, new));
    }

    /// For a first run of which only the reply is known. Its ids stand where the reply to `again` has its own.
    pub fn learn_from_reply(&mut self, recorded: &Value, again: &Act<'_>) {
        for (key, own) in again.reply().ok().and_then(Value::as_object).into_iter().flatten() {
            let own = as_id(own).filter(|own| new_ids(again).any(|id| id == own));
            if let Some((old, new)) = as_id(&recorded[key]).zip(own) {
                self.insert(&old, &new);
            }
        }
    }

    /// Gives a call's arguments the second run's ids, also where their prose names a record.
    pub fn apply(&self, args: &mut Value) {
        if !self.0.is_empty() {
            self.rename("", args);
        }
    }

    fn insert(&mut self, old: &str, new: &str) {
        if old != new {
            self.0.insert(old.to_owned(), new.to_owned());
        }
    }

    fn rename(&self, name: &str, value: &mut Value) {
        // A bare count, such as 1, is an id only where the argument says so.
        let takes_counts = ["id", "ids", "number"].iter().any(|end| name.to_lowercase().ends_with(end));
        let whole = as_id(value).filter(|id| takes_counts || !is_count(id)).and_then(|id| self.0.get(&id));
        match (whole, value) {
            (Some(id), value @ Value::Number(_)) if let Ok(count) = id.parse::<u64>() => *value = count.into(),
            (Some(id), value) => *value = id.as_str().into(),
            (None, Value::String(text)) => {
                *text = text.split_inclusive(is_gap).map(|word| self.in_prose(word)).collect()
            }
            (None, Value::Array(list)) => list.iter_mut().for_each(|item| self.rename(name, item)),
            (None, Value::Object(fields)) => fields.iter_mut().for_each(|(name, field)| self.rename(name, field)),
            _ => {}
        }
    }

    /// `piece` is a word and the gap after it.
    fn in_prose(&self, piece: &str) -> String {
        let word = piece.trim_end_matches(is_gap);
        let id = self.0.get(word).filter(|_| !is_count(word) && word.contains(|c: char| c.is_ascii_digit()));
        format!("{}{}", id.map_or(word, String::as_str), &piece[word.len()..])
    }
}

fn new_ids<'a>(act: &'a Act<'_>) -> impl Iterator<Item = &'a str> {
    let keeps_records = act.tool.is_some_and(|tool| !act.run.config.is_stub(tool));
    act.effects.iter().filter(move |effect| keeps_records && effect.op() == Op::Created).map(|effect| &*effect.id)
}

fn as_id(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_u64().map(|count| count.to_string()))
}

fn is_count(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_gap(c: char) -> bool {
    !c.is_alphanumeric() && c != '-' && c != '_'
}
