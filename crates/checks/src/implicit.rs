//! What every run is checked for without being asked.

use std::collections::BTreeSet;

use stuntbox_engine::config::UNKNOWN_HOST;
use stuntbox_engine::fault::Armed;
use stuntbox_engine::sandbox::Limit;

use super::evidence::Evidence;
use super::finding::Finding;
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
