//! The rule that a scenario's events must fire.

use std::collections::HashMap;

use stuntbox_engine::config::{Event, Trigger};
use stuntbox_engine::sandbox::SandboxState;

use super::finding::Finding;
use super::{Cause, messages};

/// None if the scenario has no events.
pub(super) fn fired<'a>(run: &SandboxState) -> Option<Finding<'a>> {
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
    let idle: Vec<String> = required.filter_map(why_idle).take(messages::LISTED).collect();
    Some(match idle.as_slice() {
        [] => Finding::holds("Every event that had to fire did.", Vec::new()),
        _ => Finding::undecided(Cause::EventNotFired, idle.join(" ")),
    })
}
