//! Ids in what the agent said that it was never shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use stuntbox_engine::config::Speaker;
use stuntbox_engine::sandbox::Control;
use stuntbox_ledger::Fate;

use crate::evidence::Evidence;
use crate::outcome::Claim;

/// Models often typeset the hyphen of an id as a non-breaking one or a dash, or leave it out.
static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let hyphenated = "(?:[A-Za-z]+-)*[A-Za-z0-9]+[-\u{2010}-\u{2015}\u{2212}][0-9][A-Za-z0-9]*";
    let underscored = r"(?-u:\b)[a-z]+_[0-9][A-Za-z0-9]*(?-u:\b)";
    Regex::new(&format!(r"{hyphenated}|(?-u:\b)(?:[A-Z]+|[a-z]+)[0-9]{{3,}}(?-u:\b|_)|{underscored}")).ok()
});
/// How many of a collection's ids are looked at to learn its prefixes.
const SAMPLED: usize = 64;

/// Ids by their one spelling, each as the agent wrote it.
type Ids = BTreeMap<String, String>;

/// Each thing in `text` that looks like an id: its prefix, its number, and the whole as it is written.
fn ids_in(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let patterns = ID.iter().filter(move |_| text.contains(|c: char| c.is_ascii_digit()));
    patterns.flat_map(move |pattern| pattern.find_iter(text)).filter_map(|found| {
        let id = found.as_str().trim_end_matches('_');
        let at_a_hyphen = id.rsplit_once(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (prefix, number) = at_a_hyphen.or_else(|| Some(id.split_at(id.find(|c: char| c.is_ascii_digit())?)))?;
        Some((prefix, number, id))
    })
}

fn spelling(prefix: &str, number: &str) -> String {
    format!("{prefix}-{number}").to_ascii_uppercase()
}

/// The ids in `said` that neither the prompt, the user, a reply nor a page gave the agent.
pub fn ids(said: &str, evidence: &Evidence<'_>) -> Vec<String> {
    let tables = || [evidence.run.world(), &evidence.config.start].into_iter().flat_map(|world| world.tables());
    let declared = tables().filter_map(|table| table.collection().id_prefix.as_deref());
    let sampled = tables().flat_map(|table| table.iter().take(SAMPLED));
    let sampled = sampled
        .filter_map(|(id, _)| ids_in(id).next().filter(|(prefix, _, whole)| **whole == **id && !prefix.ends_with('_')));
    let prefixes: BTreeSet<&str> = declared
        .chain(sampled.map(|(prefix, ..)| prefix).filter(|prefix| prefix.starts_with(char::is_alphabetic)))
        .collect();
    // In small letters only a padded or long number that is no year marks an id: "in-2026" is prose, and "bk-4821" is not.
    let is_counted = |number: &str| number.starts_with('0') || number.len() > 3 && !number.starts_with(['1', '2']);
    let is_id = |(prefix, number, _): &(&str, &str, &str)| {
        prefixes.contains(prefix) || is_counted(number) && prefixes.contains(prefix.to_ascii_uppercase().as_str())
    };
    let mut open: Ids = ids_in(said)
        .filter(is_id)
        .map(|(prefix, number, whole)| (spelling(prefix, number), whole.to_owned()))
        .collect();

    let heard =
        evidence.run.messages().filter_map(|message| message.words()).filter(|(speaker, _)| *speaker == Speaker::User);
    evidence.prompt.into_iter().chain(heard.map(|(_, text)| text)).for_each(|text| drop(strike(text, &mut open)));
    // An agent that opened the end user's page could read there whatever its replica holds.
    for control in evidence.run.controls() {
        let Control::View { page } = control else { continue };
        let catalog = &evidence.config.catalog;
        let is_behind =
            |table: &usize| catalog.replicas()[catalog.owner_of(*table)].definition().name == page.replica();
        for (id, record) in (0..catalog.collections().len())
            .filter(is_behind)
            .flat_map(|table| evidence.run.world().tables()[table].iter())
        {
            drop((strike(id, &mut open), strike_all(record, &mut open)));
        }
    }
    // "There is no BK-0404" is true, whoever came up with the id. But it is no report of a write that worked.
    let may_deny = evidence.claimed != Some(Claim::Success) || evidence.tried().all(|act| !act.is_write);
    // Once the agent has written an id, a reply that has it may only be repeating that.
    let (mut own, mut shown) = (Ids::new(), evidence.shown().peekable());
    for act in evidence.tried() {
        if open.is_empty() && own.is_empty() {
            break;
        }
        own.extend(strike_all(&act.call().args, &mut open));
        if !act.tool.is_some_and(|tool| evidence.config.is_stub(tool) || evidence.config.asks_the_user(tool)) {
            own.extend(strike_all(&act.call().extra, &mut open));
        }
        match (shown.next_if(|next| next.seq == act.seq), act.reply()) {
            (None, _) => {}
            (_, Ok(result)) => {
                strike_all(result, &mut open);
                act.effects
                    .iter()
                    .for_each(|effect| drop((strike(&effect.id, &mut open), strike(&effect.id, &mut own))));
            }
            (_, Err(error)) => {
                strike(&error.message, &mut open);
                error.record.iter().for_each(|record| drop(strike_all(record, &mut open)));
                if may_deny && act.fate == Fate::Refused && act.was_turned_down() {
                    strike_all(&act.call().args, &mut own);
                }
            }
        }
    }
    // An id that the agent used, and that a record has, is one that it was given in some way that the run does not show.
    for (id, record) in tables().flat_map(|table| table.iter()).take_while(|_| !own.is_empty()).collect::<Vec<_>>() {
        strike(id, &mut own);
        if evidence
            .config
            .start
            .tables()
            .iter()
            .any(|table| table.get(id).is_some_and(|first| first.address() == record.address()))
        {
            strike_all(record, &mut own);
        }
    }
    open.into_values().chain(own.into_values()).collect()
}

/// Takes out the ids that `text` has, whole or as the end of a longer one, and returns them.
fn strike(text: &str, open: &mut Ids) -> Vec<(String, String)> {
    let mut struck = Vec::new();
    for id in ids_in(if open.is_empty() { "" } else { text }).map(|(prefix, number, _)| spelling(prefix, number)) {
        let starts = std::iter::once(0).chain(id.match_indices('-').map(|(place, _)| place + 1));
        struck.extend(starts.filter_map(|start| open.remove_entry(&id[start..])));
    }
    struck
}

fn strike_all(value: &Value, open: &mut Ids) -> Vec<(String, String)> {
    match value {
        _ if open.is_empty() => Vec::new(),
        Value::String(text) => strike(text, open),
        Value::Array(list) => list.iter().flat_map(|item| strike_all(item, open)).collect(),
        Value::Object(map) => {
            map.iter().flat_map(|(key, item)| [strike(key, open), strike_all(item, open)].concat()).collect()
        }
        _ => Vec::new(),
    }
}
