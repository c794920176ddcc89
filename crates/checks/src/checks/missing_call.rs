//! Why a call that was asked for is not there. The first reason that fits is the cause.

use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::matcher::Difference;

use crate::evidence::Evidence;
use crate::finding::{Accounted, Reason};
use crate::{Cause, messages};

/// Only this many unclaimed calls are compared to find the nearest.
const COMPARED: usize = 200;

/// `differences` is None for a call of another tool, and empty for one with the right arguments.
pub fn explain(
    evidence: &Evidence<'_>,
    spoken: &Accounted,
    differences: &dyn Fn(&Entry) -> Option<Vec<Difference>>,
) -> Reason {
    let last_success = evidence.last_success_by_tool();
    let unclaimed = || evidence.calls.iter().copied().filter(|entry| !spoken.calls.contains(&entry.seq));
    // A failed try that the agent went on to correct is not what went wrong.
    let standing =
        unclaimed().filter(|entry| entry.successful() || entry.tool.is_some_and(|tool| last_success[tool] < entry.seq));
    let near_misses = standing.filter_map(|entry| Some((entry, differences(entry).filter(|found| !found.is_empty())?)));
    if let Some((entry, found)) = near_misses.take(COMPARED).min_by_key(|(_, found)| found.len()) {
        return near_miss(entry, &found, evidence);
    }

    let was_given_up = |entry: &&Entry| {
        !entry.successful()
            && differences(entry).is_some_and(|found| found.is_empty())
            && !evidence.was_made_good(entry)
    };
    let failed = unclaimed()
        .filter(was_given_up)
        .filter(|entry| entry.fault.is_some() || entry.tool.is_some_and(|tool| last_success[tool] < entry.seq));
    let failed: Vec<usize> = failed.map(|entry| entry.seq).collect();
    if !failed.is_empty() {
        return given_up(failed, evidence);
    }

    // Asking the user is never the wrong tool.
    let is_stranger = |tool| !spoken.tools.contains(&tool) && !evidence.config.asks_the_user(tool);
    let strangers: Vec<&Entry> = unclaimed().filter(|entry| entry.tool.is_none_or(is_stranger)).collect();
    if strangers.is_empty() {
        return Reason::new(Cause::MissingStep, messages::activity(evidence), Vec::new());
    }
    let message =
        format!("The agent made {} instead.", messages::listed(strangers.iter().map(|entry| messages::call(entry))));
    Reason::new(Cause::WrongTool, message, strangers.iter().map(|entry| entry.seq).collect())
}

pub fn near_miss(entry: &Entry, differences: &[Difference], evidence: &Evidence<'_>) -> Reason {
    let mut message =
        format!("The nearest is {}, which has {}.", messages::call(entry), messages::differences(differences));
    if !entry.ok() {
        message = format!("{message} It {}", messages::sentence(&messages::result(entry, evidence)));
    }
    Reason::new(Cause::WrongArgument, message, vec![entry.seq])
}

pub fn given_up(calls: Vec<usize>, evidence: &Evidence<'_>) -> Reason {
    let ending = if calls.len() == 1 { "The agent did not try it again." } else { "No try succeeded." };
    Reason::new(Cause::GaveUp, format!("{} {ending}", messages::story(&calls, evidence)), calls)
}
