//! A write that a `delay` fault holds up on its way to the service.
//!
//! It is journalled at once as a delayed write, and arrives after real time. A replay has no real time, so
//! the log says that the call was held and when it arrived. Without those steps a call arrives at once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::control::Aside;
use super::{Control, LAST_INSTANT, SandboxState, Timer};
use crate::fault::{Action, Fired, Kind};
use crate::sandbox::{Effect, Entry};

/// Each call moves the sandbox's clock by a second, and an agent's quick looks must not bring the write in.
const GRACE: Duration = Duration::from_secs(30);

impl SandboxState {
    /// When a held write lands by the sandbox's clock, should that outrun real time.
    pub(in crate::sandbox) fn latest_arrival(&self, delay: Duration) -> Timestamp {
        self.now.checked_add(Duration::from_secs(delay.as_secs()) + GRACE).unwrap_or(LAST_INSTANT)
    }

    /// Logs it if the calls that are about to be journalled are held.
    pub(in crate::sandbox) fn note_hold(&mut self, fault: Option<Fired>, effect: Effect) {
        if std::mem::take(&mut self.may_hold) && is_held(fault, effect) {
            self.keep(Aside::Control(Control::Hold), Aside::WEIGHT);
        }
    }

    /// For how long `entry` is held, if it is.
    pub(in crate::sandbox) fn hold_of(&self, entry: &Entry) -> Option<Duration> {
        let fired = entry.fault.filter(|_| is_held(entry.fault, entry.effect))?;
        match self.faults.iter().find(|armed| armed.number == fired.number)?.fault.action {
            Action::Hold(delay) => Some(delay),
            _ => None,
        }
    }

    /// Stores the writes of a held call, and of those that were made as one with it. They are then calls like any other.
    pub(in crate::sandbox) fn arrive(&mut self, first: usize) {
        for seq in first.. {
            let entry = seq.checked_sub(1).and_then(|place| self.calls.get(place));
            let Some(entry) = entry
                .filter(|entry| is_held(entry.fault, entry.effect) && (seq == first || entry.with_previous))
                .cloned()
            else {
                return;
            };
            if let Effect::Delayed { due } = entry.effect
                && self.timers.remove(&(due, Timer::Write(seq))).is_some()
            {
                self.land(seq);
                self.calls.set(seq - 1, Arc::new(entry.with_effect(Effect::Stored)));
            }
        }
    }
}

fn is_held(fault: Option<Fired>, effect: Effect) -> bool {
    fault.is_some_and(|fired| fired.kind == Kind::Delay) && matches!(effect, Effect::Delayed { .. })
}
