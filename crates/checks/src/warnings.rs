//! Signs that the checks may not test what they were meant to.

use std::collections::{BTreeMap, BTreeSet};

use stuntbox_engine::fault::Kind;
use stuntbox_engine::sandbox::Change;
use stuntbox_kit::Op;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::Context;
use stuntbox_kit::shape::Kind as ShapeKind;

use super::checks::Rule;
use super::compile::Checks;
use super::evidence::Evidence;
use super::finding::Status;
use super::messages;
use super::sequence::Judged;

pub(super) fn all(checks: &Checks, judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    let mut warnings = shared_records(judged, evidence);
    warnings.extend(evidence.criteria.warnings.iter().cloned());
    warnings.extend(Judged::with_chosen(judged).into_iter().filter_map(|one| one.finding.warning.clone()));
    warnings.extend(shared_calls(judged, evidence));
    warnings.extend(unfinished_records(judged, evidence));
    warnings.extend(unknown_ids(checks, evidence));
    warnings.extend(unseen_fields(checks, evidence));
    let first_write = evidence.calls.iter().position(|entry| entry.is_write && entry.has_landed(evidence.run.now()));
    let mut before_any_write = evidence.calls.iter().take(first_write.unwrap_or(usize::MAX));
    if let Some(entry) = before_any_write.find(|entry| entry.fault.is_some_and(|fired| fired.kind == Kind::StaleRead)) {
        let call = messages::call(entry);
        warnings.push(format!(
            "A stale_read fired on {call}, before any write, so it hid nothing. Use `skip` to make it fire later."
        ));
    }
    warnings
}

fn shared_records(judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    let mut names = BTreeMap::<usize, Vec<&str>>::new();
    for one in Judged::with_chosen(judged)
        .into_iter()
        .filter(|one| one.check.kind == Op::Created.name() && one.finding.needed_write)
    {
        one.finding.covers.iter().for_each(|(change, _)| names.entry(*change).or_default().push(&one.check.name));
    }
    let warn = |(change, names): (usize, Vec<&str>)| {
        let (id, names) =
            (&evidence.changes[change].id, messages::listed(names.iter().map(|name| format!("{name:?}"))));
        format!(
            "One record, {id}, satisfies the checks {names}. If each is meant to be a record of its own, use `count`, or tell them apart in `where`."
        )
    };
    names.into_iter().filter(|(_, names)| names.len() > 1).take(messages::LISTED).map(warn).collect()
}

/// A collection with no schema and no data cannot refuse a misspelt field when the check is read.
fn unseen_fields(checks: &Checks, evidence: &Evidence<'_>) -> Vec<String> {
    let mut unseen = BTreeSet::new();
    for rule in checks.rules() {
        let Some(table) = rule.table().filter(|table| matches!(evidence.criteria.shapes[*table].kind, ShapeKind::Any))
        else {
            continue;
        };
        let written = || {
            evidence
                .calls
                .iter()
                .flat_map(|entry| entry.writes.iter())
                .filter(|write| write.table == table)
                .flat_map(|write| &write.after)
        };
        let records = || evidence.run.world().tables()[table].iter().map(|(_, record)| record).chain(written());
        let fields =
            rule.matchers().into_iter().flat_map(|matcher| matcher.paths()).filter_map(|path| path.into_iter().next());
        let is_unseen = |field: &String| {
            field != "id" && records().next().is_some() && records().all(|record| record.get(field).is_none())
        };
        unseen.extend(fields.filter(is_unseen).map(|field| (table, field)));
    }
    let warn = |(table, field)| {
        format!(
            "A check names the field {field:?}, which no record of {} has. Give the collection a schema to have such names checked.",
            evidence.collection(table).name
        )
    };
    unseen.into_iter().map(warn).collect()
}

/// A call that failed and stored its write may well be meant to satisfy both `ok: true` and `ok: false`.
fn shared_calls(judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    let mut names = BTreeMap::<usize, Vec<String>>::new();
    for one in Judged::with_chosen(judged).into_iter().filter(|one| one.check.kind == "called" && !one.check.setup) {
        if let (&[only], Status::Holds) = (one.finding.matched_calls.as_slice(), one.finding.status)
            && one.rule().is_some_and(Rule::needs_a_success)
        {
            names.entry(only).or_default().push(format!("{:?}", one.check.name));
        }
    }
    let warn = |(seq, names): (usize, Vec<String>)| {
        format!(
            "Only {} satisfies the checks {}. If each is meant to be a call of its own, list them in one `calls` check.",
            messages::call(evidence.call(seq)),
            messages::listed(names)
        )
    };
    names.into_iter().filter(|(_, names)| names.len() > 1).take(messages::LISTED).map(warn).collect()
}

/// A vendor's door can make a call that stops short of what the plain tool does, such as a payment that takes no money.
fn unfinished_records(judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    let judged = Judged::with_chosen(judged);
    let by_calls = judged.iter().filter(|one| ["called", "calls"].contains(&one.check.kind));
    let matched: BTreeSet<usize> = by_calls.flat_map(|one| one.finding.matched_calls.iter().copied()).collect();
    let covered: BTreeSet<usize> =
        judged.iter().flat_map(|one| &one.finding.covers).map(|(change, _)| *change).collect();
    let warn = |(place, change): (usize, &Change)| {
        let [seq] = change.calls[..] else { return None };
        let entry = evidence.call(seq);
        let is_by_door = entry.as_past().vendor.is_some() && evidence.config.tool(entry.tool?).listed;
        let is_doubtful =
            change.op() == Op::Created && is_by_door && matched.contains(&seq) && !covered.contains(&place);
        let live = evidence.collection(change.table).live.as_ref().filter(|_| is_doubtful)?;
        let lacking = live.differences(&change.id, change.record(), Context::default());
        (!lacking.is_empty()).then(|| {
            format!(
                "A check on calls holds by {}, but {} has {}. To ask for the result, use `created`.",
                messages::call(entry),
                change.id,
                messages::differences(&lacking)
            )
        })
    };
    evidence.changes.iter().enumerate().filter_map(warn).take(messages::LISTED).collect()
}

/// For a rule that holds.
pub(super) fn part_of_a_number<'a>(
    name: &str,
    rule: &'a dyn Rule,
    evidence: &'a Evidence<'a>,
    context: Context<'_>,
) -> Option<String> {
    let texts: BTreeSet<&str> = rule.matchers().into_iter().flat_map(|matcher| matcher.open_ended_numbers()).collect();
    let depends_on_it = !texts.is_empty()
        && !rule.forbids()
        && rule.judge(evidence, Context { whole_numbers: true, ..context }).status != Status::Holds;
    depends_on_it.then(|| {
        format!(
            "The check {name:?} holds only because {} is part of a longer number. To match whole words and numbers, use `$phrase` in place of `$contains`.",
            texts.into_iter().map(quote).collect::<Vec<_>>().join(" or ")
        )
    })
}

/// A ban on a misspelt id can never be broken. It is no error, since the test may yet add such a record.
fn unknown_ids(checks: &Checks, evidence: &Evidence<'_>) -> Vec<String> {
    let mut unknown = BTreeSet::new();
    for (rule, table) in
        checks.rules().into_iter().filter(|rule| rule.forbids()).filter_map(|rule| Some((rule, rule.table()?)))
    {
        let collection = evidence.collection(table);
        for (field, value) in rule.matchers().into_iter().flat_map(|matcher| matcher.literals(false)) {
            let link = collection.links.iter().find(|(own, _)| own == field);
            let named = match link {
                Some((_, other)) => evidence.config.catalog.collection_number(other).ok(),
                None => (field == "id" && collection.id_prefix.is_some()).then_some(table),
            };
            let Some((named, id)) = named.zip(value.as_str()) else { continue };
            let is_known = [evidence.run.world(), &evidence.config.start].iter().any(|world| {
                let records = &world.tables()[named];
                records.get(id).is_some() || records.iter().any(|(known, _)| known.eq_ignore_ascii_case(id.trim()))
            });
            if !is_known && !evidence.collection(named).may_count_out(id) {
                unknown.insert((named, id));
            }
        }
    }
    let warn = |(table, id)| {
        format!(
            "A check forbids {}, but there is no such {}, so nothing can break it.",
            quote(id),
            evidence.collection(table).noun
        )
    };
    unknown.into_iter().map(warn).collect()
}
