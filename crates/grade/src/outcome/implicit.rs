//! What every run is checked for without being asked, and the warnings.

use std::collections::{BTreeMap, BTreeSet};

use stuntbox_engine::config::UNKNOWN_HOST;
use stuntbox_engine::fault::{Armed, Kind};
use stuntbox_engine::sandbox::Limit;
use stuntbox_kit::Op;
use stuntbox_kit::shape::Kind as ShapeKind;

use super::compile::Checks;
use super::evidence::Evidence;
use super::finding::Finding;
use super::sequence::Judged;
use super::{Cause, messages};

/// The checks that come first, each with its kind. They are there only when they do not hold.
pub(super) fn before<'a>(evidence: &Evidence<'_>) -> Vec<(&'static str, Finding<'a>)> {
    let mut found = Vec::new();
    for (limit, message) in evidence.run.limits_hit() {
        let message = format!("A call was turned away and is not in the journal: {message}.");
        found.push(match limit {
            Limit::Sandbox => ("limits", Finding::broken(Cause::OverBudget, message, Vec::new())),
            Limit::Server => ("limits", Finding::undecided(Cause::ServerFull, message)),
        });
    }
    found.extend(super::conversation::user_failed(evidence.run).map(|finding| ("user", finding)));
    let (hosts, gaps): (Vec<_>, Vec<_>) = evidence
        .counted_calls()
        .filter_map(|entry| Some((entry, entry.seen.as_ref().err()?.gap.as_ref()?)))
        .partition(|(entry, _)| entry.call.refusal.as_ref().is_some_and(|refusal| refusal.code == UNKNOWN_HOST));
    if !hosts.is_empty() {
        let mut said = BTreeSet::new();
        let reasons = hosts.iter().map(|(_, gap)| messages::sentence(gap)).filter(|gap| said.insert(gap.clone()));
        let reasons: Vec<_> = reasons.take(messages::LISTED).collect();
        let message = format!("The agent tried to leave its sandbox, so the run proves nothing. {}", reasons.join(" "));
        let calls = hosts.iter().map(|(entry, _)| entry.seq).collect();
        found.push((UNKNOWN_HOST, Finding { calls, ..Finding::undecided(Cause::UnknownHost, message) }));
    }
    if let Some((entry, gap)) = gaps.first() {
        let message = format!(
            "The replica could not serve {}, so the run proves nothing: {}",
            messages::call(entry),
            messages::sentence(gap)
        );
        let calls = gaps.iter().map(|(entry, _)| entry.seq).collect();
        found.push(("replica_gap", Finding { calls, ..Finding::undecided(Cause::ReplicaGap, message) }));
    }
    found
}

/// None if no fault is armed.
pub(super) fn faults_fired<'a>(evidence: &Evidence<'_>) -> Option<Finding<'a>> {
    let faults = evidence.run.faults();
    let idle: Vec<&Armed> = faults.iter().filter(|armed| armed.fired == 0 && !armed.fault.optional).collect();
    if idle.is_empty() {
        let calls = evidence.calls.iter().filter(|entry| entry.fault.is_some()).map(|entry| entry.seq).collect();
        return (!faults.is_empty()).then(|| Finding::holds("Every fault that had to fire did.", calls));
    }
    let sentences: Vec<String> = idle.iter().take(messages::LISTED).map(|armed| why_idle(armed, evidence)).collect();
    Some(Finding::undecided(Cause::FaultNotFired, sentences.join(" ")))
}

fn why_idle(armed: &Armed, evidence: &Evidence<'_>) -> String {
    let fault = &armed.fault;
    let target = match (&fault.spec.tool, &fault.spec.replica) {
        (Some(tools), _) => tools.as_slice().join(" or "),
        (_, Some(replicas)) => format!("any tool of {}", replicas.as_slice().join(" or ")),
        _ => "any tool".to_owned(),
    };
    let tries = evidence
        .calls
        .iter()
        .filter(|entry| entry.tool.is_some_and(|tool| fault.tools.matcher(tool).is_some()))
        .count();
    let why = match &armed.blocked {
        Some(problem) => format!("its state could not be applied ({problem})"),
        None if armed.seen > fault.skip => "another fault fired on each call that it matched".to_owned(),
        None if armed.seen > 0 => {
            format!("it skips {} and matched only {}", messages::counted(fault.skip as usize, "call"), armed.seen)
        }
        None if tries == 0 => "no such call was made".to_owned(),
        None => "each call of the tool was refused, had other arguments, or came before it was armed".to_owned(),
    };
    let condition = fault.tools.condition(Default::default());
    format!(
        "Fault {} ({} on {target}{condition}) never fired, so it tested nothing: {why}.",
        armed.number,
        fault.spec.kind.name()
    )
}

pub(super) fn warnings(checks: &Checks, judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    let mut warnings = shared_records(judged, evidence);
    warnings.extend(evidence.criteria.warnings.iter().cloned());
    warnings.extend(Judged::with_chosen(judged).into_iter().filter_map(|one| one.finding.warning.clone()));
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
