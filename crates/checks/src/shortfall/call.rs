//! Why a call that was asked for is not there.

use stuntbox_kit::matcher::Difference;
use stuntbox_ledger::{Act, Fate, Ledger};

use crate::finding::{Miss, Reason, Spoken};
use crate::outcome::Cause;
use crate::words;

/// Only this many candidates are compared to find the nearest.
pub const COMPARED: usize = 200;

/// `differences` is None for a call of another tool, and empty for one with the right arguments.
pub fn explain(
    ledger: &Ledger<'_>,
    spoken: &Spoken,
    differences: &dyn Fn(&Act<'_>) -> Option<Vec<Difference>>,
) -> Reason {
    let unclaimed = || ledger.tried().filter(|act| !spoken.calls.contains(&act.seq) && !act.is_repeat());
    // A failed try that the agent went on to correct is not what went wrong.
    let standing = || {
        unclaimed().filter(|act| {
            act.step_of.is_none_or(|head| head >= act.seq)
                && (act.done_at.is_some() || ledger.made_good_by(act).is_none())
        })
    };
    let compared: Vec<_> = standing().filter_map(|act| Some((act, differences(act)?))).take(COMPARED).collect();
    if let Some((act, found)) =
        compared.iter().filter(|(_, found)| !found.is_empty()).min_by_key(|(_, found)| found.len())
    {
        return near_miss(act, found, ledger);
    }
    let mut failed: Vec<&Act<'_>> = compared.iter().map(|(act, _)| *act).filter(|act| act.done_at.is_none()).collect();
    failed.extend(compared.iter().flat_map(|(act, _)| ledger.failed_pages(act)));
    if !failed.is_empty() {
        return mishap(&failed, ledger);
    }
    // Asking the user is never the wrong tool.
    let is_stranger = |tool| !spoken.tools.contains(&tool) && !ledger.config.asks_the_user(tool);
    let strangers: Vec<&Act<'_>> = unclaimed().filter(|act| act.tool.is_none_or(is_stranger)).collect();
    if strangers.is_empty() {
        return Reason::new(Cause::MissingStep, [words::activity(ledger)], Vec::new());
    }
    let sentence =
        format!("The agent called the wrong tool, in {}.", words::listed(strangers.iter().map(|act| words::call(act))));
    Reason::new(Cause::WrongTool, [sentence], strangers.iter().map(|act| act.seq).collect())
}

pub fn near_miss(act: &Act<'_>, differences: &[Difference], ledger: &Ledger<'_>) -> Reason {
    let wrong = words::capital(&format!("{} has {}", words::call(act), words::differences(differences)));
    let failure = (!act.ok()).then(|| format!("It {}", words::sentence(&words::result(act, ledger))));
    let places = ledger.changes_by(&[act.seq]);
    let is_begun = !places.is_empty() && places.iter().all(|place| ledger.only_prepares(&ledger.changes[*place]));
    let miss = Some(Miss { places, is_begun });
    Reason { miss, ..Reason::new(Cause::WrongArgument, [wrong].into_iter().chain(failure), vec![act.seq]) }
}

/// `acts` would each have done it, and none took effect.
pub fn mishap(acts: &[&Act<'_>], ledger: &Ledger<'_>) -> Reason {
    let calls_if =
        |test: fn(&Act<'_>) -> bool| acts.iter().filter(|act| test(act)).map(|act| act.seq).collect::<Vec<_>>();
    let (lost, begun) = (calls_if(|act| act.ok() && act.fate != Fate::Stored), calls_if(|act| act.wrote()));
    let (cause, calls, ending) = match (lost.is_empty(), begun.is_empty(), acts.len()) {
        (false, ..) => (Cause::LostWrite, lost, ""),
        (_, false, _) => (Cause::MissingStep, begun, ""),
        (.., 1) => (Cause::GaveUp, calls_if(|_| true), "The agent did not try it again."),
        _ => (Cause::GaveUp, calls_if(|_| true), "No try succeeded."),
    };
    let miss = Some(Miss { places: ledger.changes_by(&calls), is_begun: true });
    Reason { miss, ..Reason::new(cause, [words::story(&calls, ledger), ending.to_owned()], calls) }
}
