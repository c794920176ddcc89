//! Which fault fires on a group, and what it does.
//!
//! Every fault counts the calls that it matches. Of those that are due, the first armed fires,
//! and the others wait for a later call.

use std::sync::Arc;

use jiff::SignedDuration;
use stuntbox_kit::matcher::Context;
use stuntbox_kit::{Mark, ToolError, Tx, World};

use super::Fate;
use super::prepare::Prepared;
use crate::fault::{Action, Fault, When};
use crate::sandbox::{Effect, Run};

impl Run {
    pub(super) fn run_with_faults(&mut self, group: &[Prepared]) -> Fate {
        let context = Context { wide: true, ..Context::default() };
        let matches = |fault: &Fault, call: &Prepared| {
            call.tool.is_some_and(|tool| fault.tools.matches(tool, call.args(), context))
        };
        let matched: Vec<u64> = self
            .faults
            .iter()
            .map(|armed| group.iter().filter(|call| matches(&armed.fault, call)).count() as u64)
            .collect();

        let mut fired = None;
        for (index, matched) in matched.iter().enumerate() {
            if self.faults[index].is_due(*matched, self.stage.seed)
                && let Some(fate) = self.try_fault(index, group)
            {
                fired = Some(Fate { fault: Some(self.faults[index].fire()), ..fate });
                break;
            }
        }
        let fate = fired.unwrap_or_else(|| self.transact(|run, tx| run.attempt(group, tx)));
        for (armed, matched) in self.faults.iter_mut().zip(matched) {
            if counts(&armed.fault, fate.effect) {
                armed.seen += matched;
            }
        }
        fate
    }

    /// None if the fault turns out not to apply. Nothing has then changed.
    fn try_fault(&mut self, index: usize, group: &[Prepared]) -> Option<Fate> {
        let fault = self.faults[index].fault.clone();
        let first_tool = group.first()?.tool?;
        if let Action::SetState(patch) = &fault.action
            && let Err(problem) = self.patch(patch)
        {
            self.faults[index].blocked = Some(problem.to_string().into());
            return None;
        }
        let fate = self.transact(|run, tx| match &fault.action {
            Action::Fail(error, delivery) => {
                let fate = if fault.when == When::After {
                    run.attempt(group, tx)
                } else {
                    run.withhold(group, tx, Effect::Prevented)
                };
                Fate {
                    failure: Some(worded(error, &run.stage.replica_of(first_tool).definition().name)),
                    delivery: *delivery,
                    ..fate
                }
            }
            Action::Reply(result) => Fate {
                results: Ok(std::iter::repeat_n(Arc::new(result.clone()), group.len()).collect()),
                ..run.withhold(group, tx, Effect::Mocked)
            },
            Action::Deliver(delivery) => Fate { delivery: *delivery, ..run.attempt(group, tx) },
            Action::SetState(_) => run.attempt(group, tx),
            Action::DropWrite => run.put_off(group, tx, Effect::Dropped),
            Action::DelayWrite { seconds } => {
                let due = run.now.checked_add(SignedDuration::from_secs((*seconds).into())).unwrap_or(run.now);
                run.put_off(group, tx, Effect::Delayed { due })
            }
            Action::StaleRead => {
                let mut stale = run.begin(run.stale_world(World::clone(tx), run.stage.replica_number(first_tool)));
                let fate = run.attempt(group, &mut stale);
                // Even a read may keep books, such as the offers that it has made.
                stale.writes_since(Mark::default()).iter().for_each(|write| tx.redo(write));
                tx.keep_up_with(&stale);
                fate
            }
        });
        counts(&fault, fate.effect).then_some(fate)
    }

    fn transact(&mut self, work: impl FnOnce(&Self, &mut Tx) -> Fate) -> Fate {
        // The world is moved, so that nothing shares it and a write copies nothing.
        let world = std::mem::take(&mut self.world);
        let mut tx = self.begin(world);
        let fate = work(self, &mut tx);
        self.world = tx.commit();
        fate
    }

    /// The group is not to run. A write is still tried and undone, unseen, so that the outcome
    /// can say what the call would have done.
    fn withhold(&self, group: &[Prepared], tx: &mut Tx, effect: Effect) -> Fate {
        let would = if self.writes(group) { self.attempt(group, tx).writes } else { Vec::new() };
        tx.roll_back(Mark::default());
        Fate::of(effect, Vec::new(), would)
    }

    /// The group runs and uses up its ids, but its writes are not stored, or not yet.
    fn put_off(&self, group: &[Prepared], tx: &mut Tx, effect: Effect) -> Fate {
        let fate = self.attempt(group, tx);
        tx.take_back(Mark::default());
        if fate.effect == Effect::Stored { Fate { effect, ..fate } } else { fate }
    }
}

/// Whether a fault counts a valid call that ended so.
fn counts(fault: &Fault, effect: Effect) -> bool {
    match effect {
        _ if !fault.needs_acceptance() => true,
        Effect::Refused | Effect::Prevented | Effect::Mocked => false,
        // A repeat has a reply to lose, but no write to drop or delay.
        Effect::Replayed { .. } => !matches!(fault.action, Action::DropWrite | Action::DelayWrite { .. }),
        Effect::Stored | Effect::Dropped | Effect::Delayed { .. } => true,
    }
}

/// The error, with a message such as `booking-service-timeout` if the fault gave none.
fn worded(error: &ToolError, replica: &str) -> ToolError {
    let mut error = error.clone();
    if error.message.is_empty() {
        error.message = format!("{replica}-service-{}", error.code.replace('_', "-"));
    }
    error
}
