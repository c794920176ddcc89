//! What every run is checked for without being asked.

use std::collections::{BTreeSet, HashMap};

use stuntbox_engine::config::{Event, Trigger, UNKNOWN_HOST};
use stuntbox_engine::fault::{Armed, Kind};
use stuntbox_engine::sandbox::{Control, Limit, LogItem, SandboxState, Speech};
use stuntbox_kit::json::quote;
use stuntbox_ledger::Ledger;

use crate::finding::Finding;
use crate::outcome::Cause;
use crate::{model, words};

/// The ways in which a run was cut short, each with its kind, and with the first call that it may have swayed.
pub fn cut_short<'a>(ledger: &Ledger<'_>) -> Vec<(&'static str, Finding<'a>, usize)> {
    let (mut found, end) = (Vec::new(), ledger.acts().len() + 1);
    for (limit, message) in ledger.run.limits_hit() {
        let sentence = format!("A call was turned away and is not in the journal: {message}.");
        found.push(match limit {
            Limit::Sandbox => ("limits", Finding::broken(Cause::OverBudget, [sentence], Vec::new()), usize::MAX),
            Limit::Server => {
                ("limits", Finding::undecided(Cause::ServerFull, sentence), calls_before_a_limit(ledger.run) + 1)
            }
        });
    }
    if let Some((why, calls)) = ledger.run.routine_stopped() {
        let sentence = format!("The services stopped following the clock: {why}.");
        found.push(("limits", Finding::undecided(Cause::ReplicaGap, sentence), calls + 1));
    }
    for message in ledger.run.messages() {
        let Speech::End { failure: Some(why) } = &message.speech else { continue };
        let sentence =
            format!("The model that plays the user failed, so the run proves nothing: {}", words::sentence(why));
        found.push((
            "user",
            Finding::undecided(model::cause_of_failure(why, Cause::UserFailed), sentence),
            end.min(message.after_calls + 1),
        ));
        break;
    }
    found.extend(model::first_stop(ledger.run).map(|(finding, seq)| ("model", finding, seq)));
    let (hosts, gaps): (Vec<_>, Vec<_>) =
        ledger.tried().filter_map(|act| Some((act, act.gap()?))).partition(|(act, _)| act.left_the_sandbox());
    if let Some((first, _)) = hosts.first() {
        let mut said = BTreeSet::new();
        let reasons = hosts.iter().map(|(_, gap)| words::sentence(gap)).filter(|gap| said.insert(gap.clone()));
        let mut finding =
            Finding::undecided(Cause::UnknownHost, "The agent tried to leave its sandbox, so the run proves nothing.");
        finding.sentences.extend(reasons.take(words::LISTED));
        found.push((
            UNKNOWN_HOST,
            Finding { calls: hosts.iter().map(|(act, _)| act.seq).collect(), ..finding },
            first.seq,
        ));
    }
    if let Some((first, gap)) = gaps.first() {
        let sentence = format!(
            "The replica could not serve {}, so the run proves nothing from there on: {}",
            words::call(first),
            words::sentence(gap)
        );
        let calls = gaps.iter().map(|(act, _)| act.seq).collect();
        found.push(("replica_gap", Finding { calls, ..Finding::undecided(Cause::ReplicaGap, sentence) }, first.seq));
    }
    found
}

/// None if no fault is armed.
pub fn faults_fired<'a>(ledger: &Ledger<'_>) -> Option<Finding<'a>> {
    let faults = ledger.run.faults();
    let idle = faults.iter().filter(|armed| armed.fired == 0 && !armed.fault.optional).take(words::LISTED);
    let idle: Vec<String> = idle.map(|armed| why_idle(armed, ledger)).collect();
    if idle.is_empty() {
        let calls = ledger.tried().filter(|act| act.fault.is_some()).map(|act| act.seq).collect();
        return (!faults.is_empty()).then(|| Finding::holds("Every fault that had to fire did.", calls));
    }
    Some(Finding::undecided(Cause::FaultNotFired, idle.join(" ")))
}

fn why_idle(armed: &Armed, ledger: &Ledger<'_>) -> String {
    let fault = &armed.fault;
    let target = match (&fault.spec.tool, &fault.spec.replica) {
        _ if fault.is_for_the_model() => "the model".to_owned(),
        (Some(tools), _) => tools.as_slice().join(" or "),
        (_, Some(replicas)) => format!("any tool of {}", replicas.as_slice().join(" or ")),
        _ => "any tool".to_owned(),
    };
    let was_tried = ledger.tried().any(|act| act.role(&fault.tools).is_some());
    let why = match &armed.blocked {
        Some(problem) => format!("its state could not be applied ({problem})"),
        None if armed.seen > fault.skip && fault.spec.kind == Kind::StaleRead => {
            "no read that it matched had a write to hide".to_owned()
        }
        None if armed.seen > fault.skip => "another fault fired on each call that it matched".to_owned(),
        None if armed.seen > 0 => {
            format!("it skips {} and matched only {}", words::counted(fault.skip as usize, "call"), armed.seen)
        }
        None if fault.is_for_the_model() => {
            "no request to a model passed through the sandbox while it was armed".to_owned()
        }
        None if !was_tried => "no such call was made".to_owned(),
        None => "each call of the tool was refused, had other arguments, or came before it was armed".to_owned(),
    };
    let condition = fault.tools.condition(Default::default());
    format!(
        "Fault {} ({} on {target}{condition}) never fired, so it tested nothing: {why}.",
        armed.number,
        fault.spec.kind.name()
    )
}

/// None if the scenario has no events.
pub fn events_fired<'a>(run: &SandboxState) -> Option<Finding<'a>> {
    let config = &run.config;
    if config.events.is_empty() {
        return None;
    }
    let due: HashMap<usize, Option<&str>> = run.due_events().map(|due| (due.index, due.blocked.as_deref())).collect();
    let why_idle = |(index, event): (usize, &Event)| {
        let why = match (due.get(&index), &event.trigger) {
            (Some(None), _) => return None,
            (Some(Some(problem)), _) => format!("its state could not be applied ({problem})"),
            (None, Trigger::At(at)) => format!("it is due at {at}, and the clock got only to {}", run.now()),
            (None, Trigger::AfterCall(tools)) => {
                let names: Vec<&str> = tools.iter().map(|tool| config.tool(*tool).name.as_str()).collect();
                format!("no call of {} succeeded", names.join(" or "))
            }
        };
        Some(format!("Event {} never fired, so it tested nothing: {why}.", index + 1))
    };
    // Where the agent cannot wait, it is the test that moves the clock, and a reference has no such step.
    let is_up_to_the_test = |event: &Event| {
        run.is_mute() && matches!(event.trigger, Trigger::At(_)) && config.offered_tool_named("wait").is_err()
    };
    let required = config.events.iter().enumerate().filter(|(_, event)| !event.optional && !is_up_to_the_test(event));
    let idle: Vec<String> = required.filter_map(why_idle).take(words::LISTED).collect();
    Some(match idle.as_slice() {
        [] => Finding::holds("Every event that had to fire did.", Vec::new()),
        _ => Finding::undecided(Cause::EventNotFired, idle.join(" ")),
    })
}

/// Says that the user stopped early, since the fault of a failure may then be the test's.
pub fn early_end(run: &SandboxState) -> Option<String> {
    let user = run.config.user.as_ref().filter(|_| !run.is_mute())?;
    let unused = words::listed(run.unused_turns().map(|(place, _)| format!("user.turns[{place}]")));
    let mut last_said = None;
    for message in run.messages() {
        match &message.speech {
            Speech::Agent(text) => last_said = Some(text),
            Speech::User { .. } => {}
            Speech::End { failure: None } if user.persona.is_some() || !unused.is_empty() => {
                return if run.is_out_of_turns() {
                    Some(format!(
                        "The conversation was cut off after {} (user.max_turns).",
                        words::counted(user.max_turns, "turn")
                    ))
                } else {
                    last_said.filter(|_| user.persona.is_none()).map(|text| {
                        format!(
                            "The conversation ended because no turn matched the agent's message {}, with {unused} \
                             unused. If a user would have answered that, the fault is the test's.",
                            quote(text)
                        )
                    })
                };
            }
            Speech::End { .. } => return None,
        }
    }
    (last_said.is_none() && !unused.is_empty()).then(|| "No message of the agent's reached the user.".to_owned())
}

fn calls_before_a_limit(run: &SandboxState) -> usize {
    let before = run.log().take_while(|item| !matches!(item, LogItem::Control(Control::Limit { .. })));
    before.filter(|item| matches!(item, LogItem::Call(_))).count()
}
