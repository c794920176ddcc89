//! Ids in what the agent said that nothing but its own words stands behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use stuntbox_engine::sandbox::{Control, LogItem, Speech};

use crate::Claim;
use crate::evidence::Evidence;

/// Models often typeset the hyphen of an id as a non-breaking one or a dash, or leave it out.
static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let hyphenated = "((?:[A-Za-z]+-)*[A-Za-z0-9]+)[-\u{2010}-\u{2015}\u{2212}]([0-9][A-Za-z0-9]*)";
    let underscored = r"(?-u:\b)([a-z]+_)([0-9][A-Za-z0-9]*)(?-u:\b)";
    Regex::new(&format!(r"{hyphenated}|(?-u:\b)([A-Z]+)([0-9]{{3,}})(?-u:\b)|{underscored}")).ok()
});
/// How many of a collection's ids are looked at to learn its prefixes.
const SAMPLED: usize = 64;

/// Ids by their spelling in capitals, each as the answer has it.
type Ids = BTreeMap<String, String>;

/// Each thing in `text` that looks like an id, as its prefix and the whole.
fn ids_in(text: &str) -> impl Iterator<Item = (&str, String)> {
    let found = ID.iter().flat_map(move |pattern| pattern.captures_iter(text)).map(|found| found.extract());
    let hyphen = |prefix: &str| if prefix.ends_with('_') { "" } else { "-" };
    found.map(move |(_, [prefix, number])| (prefix, format!("{prefix}{}{number}", hyphen(prefix))))
}

pub fn invented_ids(said: &str, evidence: &Evidence<'_>) -> BTreeSet<String> {
    let worlds = [evidence.run.world(), &evidence.config.start];
    let tables = || worlds.iter().flat_map(|world| world.tables());
    let declared = tables().filter_map(|table| table.collection().id_prefix.as_deref());
    let sampled = tables()
        .flat_map(|table| table.iter().take(SAMPLED))
        .filter_map(|(id, _)| ids_in(id).next().filter(|(prefix, whole)| **whole == **id && !prefix.ends_with('_')));
    let prefixes: BTreeSet<&str> = declared
        .chain(sampled.map(|(prefix, _)| prefix).filter(|prefix| prefix.starts_with(char::is_alphabetic)))
        .collect();
    // In small letters only a padded number marks an id: "in-2026" is prose, and "bk-0042" is not.
    let is_id = |(prefix, id): &(&str, String)| {
        prefixes.contains(prefix)
            || id[prefix.len()..].starts_with("-0") && prefixes.contains(prefix.to_ascii_uppercase().as_str())
    };
    let named = ids_in(said).filter(is_id);
    let mut open: Ids = named
        .map(|(_, id)| id)
        .filter(|id| {
            let spellings = [id.clone(), id.to_ascii_uppercase(), id.replace('-', "")];
            tables().all(|table| spellings.iter().all(|id| table.get(id).is_none()))
        })
        .map(|id| (id.to_ascii_uppercase(), id))
        .collect();

    strike(evidence.criteria.prompt.as_deref().unwrap_or_default(), &mut open);
    // "There is no BK-0404" is true, whoever came up with the id. But it is no report of a write that worked.
    let may_deny = evidence.claimed != Some(Claim::Success) || evidence.calls.iter().all(|entry| !entry.is_write);
    // Once the agent has written an id, a reply or a record that has it may only be repeating that.
    let mut own = Ids::new();
    for item in evidence.run.log() {
        match item {
            _ if open.is_empty() && own.is_empty() => break,
            LogItem::Call(entry) => {
                own.extend(strike_all(&entry.call.args, &mut open));
                if !entry.tool.is_some_and(|tool| evidence.config.is_stub(tool) || evidence.config.asks_the_user(tool))
                {
                    own.extend(strike_all(&entry.call.extra, &mut open));
                }
                match &entry.seen {
                    Ok(result) => drop(strike_all(result, &mut open)),
                    Err(error) => {
                        strike(&error.message, &mut open);
                        if error.status == 404 && may_deny {
                            strike_all(&entry.call.args, &mut own);
                        }
                    }
                }
                // A write that was lost still told the agent its id.
                for write in entry.writes.iter().filter(|_| entry.ok()) {
                    strike(&write.id, &mut own);
                }
            }
            LogItem::Message(message) => {
                if let Speech::User { text, .. } = &message.speech {
                    [&mut open, &mut own].into_iter().for_each(|ids| drop(strike(text, ids)));
                }
            }
            LogItem::Control(Control::Patch { state }) => drop(strike_all(state, &mut own)),
            LogItem::Event(event) => drop(strike_all(&evidence.config.events[event.index].state, &mut own)),
            LogItem::Control(_) => {}
        }
    }
    strike_records(evidence.run.world(), &mut open);
    open.append(&mut own);
    strike_records(&evidence.config.start, &mut open);
    open.into_values().collect()
}

fn strike_records(world: &stuntbox_kit::World, open: &mut Ids) {
    for (_, record) in world.tables().iter().flat_map(|table| table.iter()) {
        if open.is_empty() {
            break;
        }
        strike_all(record, open);
    }
}

/// Takes out the ids that `text` has, whole or as the end of a longer one, and returns them.
fn strike(text: &str, open: &mut Ids) -> Vec<(String, String)> {
    let mut struck = Vec::new();
    if !open.is_empty() {
        for id in ids_in(text).map(|(_, id)| id.to_ascii_uppercase()) {
            let starts = std::iter::once(0).chain(id.match_indices('-').map(|(place, _)| place + 1));
            struck.extend(starts.filter_map(|start| open.remove_entry(&id[start..])));
        }
    }
    struck
}

fn strike_all(value: &Value, open: &mut Ids) -> Vec<(String, String)> {
    let mut struck = Vec::new();
    match value {
        _ if open.is_empty() => {}
        Value::String(text) => return strike(text, open),
        Value::Array(list) => list.iter().for_each(|item| struck.extend(strike_all(item, open))),
        Value::Object(map) => map.iter().for_each(|(key, item)| {
            struck.extend(strike(key, open));
            struck.extend(strike_all(item, open));
        }),
        _ => {}
    }
    struck
}
