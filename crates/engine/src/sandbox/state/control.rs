//! What a test does to a run between the agent's calls. Each step is kept, for the bundle.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_kit::document::typed;
use stuntbox_kit::{Problem, World};
use utoipa::ToSchema;

use super::{DueEvent, LAST_INSTANT, Message, SandboxState};
use crate::door::Page;
use crate::error::ApiError;
use crate::fault::{Armed, Fault};
use crate::memory::{Charge, Weight, footprint};
use crate::sandbox::{Entry, Exchange};

/// A step that is no call of the agent's. A replay needs these as well.
#[derive(Debug, Clone)]
pub enum Control {
    Clock {
        advance_seconds: u64,
    },
    Patch {
        state: Value,
    },
    Arm {
        fault: Value,
    },
    Disarm,
    /// A page was shown, for the first time or while a fault was counting.
    View {
        page: Page,
    },
    /// A `delay` fault holds up the write of the next call.
    Hold,
    /// The write of that call, by its `seq`, reached the service.
    Arrive {
        call: usize,
    },
    /// A call was turned away, and not journalled.
    Limit {
        limit: Limit,
        message: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The sandbox's own calls or journal, which the agent used up.
    Sandbox,
    /// The server's memory, which is not the agent's fault.
    Server,
}

#[derive(Clone, Copy)]
pub enum LogItem<'a> {
    Call(&'a Entry),
    Control(&'a Control),
    Message(&'a Message),
    Event(&'a DueEvent),
    /// With its number.
    Exchange(usize, &'a Exchange),
}

pub(super) struct Kept {
    after_calls: usize,
    pub aside: Aside,
    _charge: Charge,
}

/// An item of the log that is no call.
pub(super) enum Aside {
    Control(Control),
    Message(Message),
    Event(DueEvent),
    /// By its place among the exchanges.
    Exchange(usize),
}

impl Aside {
    /// Without what it points to.
    pub const WEIGHT: Weight = Weight { text: 32, memory: size_of::<Kept>() };

    fn as_item<'a>(&'a self, run: &'a SandboxState) -> LogItem<'a> {
        match self {
            Self::Control(control) => LogItem::Control(control),
            Self::Message(message) => LogItem::Message(message),
            Self::Event(event) => LogItem::Event(event),
            Self::Exchange(place) => LogItem::Exchange(place + 1, run.exchange_at(*place)),
        }
    }
}

impl SandboxState {
    pub fn controls(&self) -> impl Iterator<Item = &Control> {
        self.asides
            .iter()
            .filter_map(|kept| if let Aside::Control(control) = &kept.aside { Some(control) } else { None })
    }

    /// All that has happened, in order.
    pub fn log(&self) -> impl Iterator<Item = LogItem<'_>> {
        let (mut calls, mut asides) = (self.calls.iter().peekable(), self.asides.iter().peekable());
        std::iter::from_fn(move || {
            let next_seq = calls.peek().map_or(usize::MAX, |entry| entry.seq);
            match asides.next_if(|kept| kept.after_calls < next_seq) {
                Some(kept) => Some(kept.aside.as_item(self)),
                None => calls.next().map(|entry| LogItem::Call(entry)),
            }
        })
    }

    /// Takes a step on the test's behalf. On an error the run is as it was.
    pub fn control(&mut self, control: Control) -> Result<(), ApiError> {
        let mut weight = Aside::WEIGHT;
        if let Control::Patch { state: value } | Control::Arm { fault: value } = &control {
            weight.add(value);
            let is_patch = matches!(control, Control::Patch { .. });
            weight.memory += if is_patch { footprint::of_patch(value) } else { footprint::of(value) };
        }
        if !matches!(control, Control::Limit { .. } | Control::Arrive { .. }) {
            self.check_room(weight).map_err(|(_, error)| *error)?;
        }
        let mut passing = 0;
        match &control {
            Control::Clock { advance_seconds } => {
                let left = LAST_INSTANT.as_second() - self.now.as_second();
                let seconds = i64::try_from(*advance_seconds).ok().filter(|seconds| *seconds <= left);
                passing = seconds
                    .ok_or_else(|| Problem::at("advance_seconds", format!("the clock cannot pass {LAST_INSTANT}")))?;
            }
            Control::Patch { state } => {
                self.config.limits.check_depth(state, 2)?;
                self.patch(state)?;
            }
            Control::Arm { fault } => {
                self.config.limits.check_depth(fault, 1)?;
                let fault = Fault::compile(typed(fault)?, &self.config, &self.world)?;
                self.faults_armed += 1;
                self.faults.push(Armed::new(Arc::new(fault), self.faults_armed));
            }
            Control::Disarm => self.disarmed.extend(self.faults.drain(..)),
            // It is logged again with the call that it holds.
            Control::Hold => {
                self.may_hold = true;
                return Ok(());
            }
            Control::Arrive { call } => self.arrive(*call),
            Control::View { page } => self.count_view(*page),
            Control::Limit { limit, .. } if self.limits_hit.iter().any(|(known, _)| known == limit) => return Ok(()),
            Control::Limit { limit, message } => self.limits_hit.push((*limit, message.as_str().into())),
        }
        self.keep(Aside::Control(control), weight);
        // It comes after the step, so that the log has an event after the move of the clock that brought it.
        self.advance(passing);
        Ok(())
    }

    pub(super) fn keep(&mut self, aside: Aside, weight: Weight) {
        self.journal_bytes += weight.text;
        self.revision += 1;
        let _charge = self.config.meter.charge(weight.memory);
        self.asides.push_back(Arc::new(Kept { after_calls: self.calls.len(), aside, _charge }));
    }

    /// The world that a page shows, which a `stale_read` fault may make an old one.
    pub fn view(&mut self, page: Page) -> World {
        let fired = |run: &Self| run.faults.iter().map(|armed| armed.fired).sum::<u64>();
        let before = fired(self);
        let is_counting = |armed: &Armed| armed.fault.pages.contains(&page) && armed.fault.times != Some(armed.fired);
        let stale =
            self.faults.iter().any(is_counting) && self.control(Control::View { page }).is_ok() && fired(self) > before;
        if !self.controls().any(|control| matches!(control, Control::View { page: seen } if *seen == page)) {
            // It explains how the agent knows an id. A person may look too, and that must not outdate an outcome.
            let revision = self.revision;
            self.keep(Aside::Control(Control::View { page }), Aside::WEIGHT);
            self.revision = revision;
        }
        self.replica_behind(page)
            .filter(|_| stale)
            .map_or_else(|| self.world.clone(), |replica| self.stale_world(self.world.clone(), replica))
    }

    fn replica_behind(&self, page: Page) -> Option<usize> {
        self.config.catalog.replicas().iter().position(|replica| replica.definition().name == page.replica())
    }

    fn count_view(&mut self, page: Page) {
        let mut may_fire = self.replica_behind(page).is_some_and(|replica| self.has_write_to_hide(replica));
        for armed in self.faults.iter_mut().filter(|armed| armed.fault.pages.contains(&page)) {
            if may_fire && armed.is_due(1, self.config.seed) {
                armed.fire();
                may_fire = false;
            }
            armed.seen += 1;
        }
    }
}
