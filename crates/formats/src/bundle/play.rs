//! Taking a bundle's steps, one after another.

use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::{Call, Control, RecordedCall, SandboxState};
use stuntbox_kit::Problem;

use super::Doubts;
use super::refused::Refused;
use super::step::ReplayAction;
use crate::migrate::{self, StepRules};
use crate::scenario::{CompiledScenario, without_conditions};

pub(super) struct Player<'a> {
    pub run: SandboxState,
    pub doubts: &'a mut Doubts,
    pub rules: StepRules,
    /// Whether a release wrote the steps, so that one which is now refused is set aside.
    is_kept: bool,
    is_recalled: bool,
    /// Whether any call has been taken as it was recorded.
    pub is_recorded: bool,
    /// The calls that were made as one, and their recordings.
    group: (Vec<Call>, Vec<RecordedCall>),
}

impl<'a> Player<'a> {
    pub fn new(compiled: &CompiledScenario, doubts: &'a mut Doubts, is_kept: bool) -> Self {
        let (run, is_recalled) = (compiled.start(), compiled.is_recalled);
        Self {
            run,
            doubts,
            rules: StepRules::Today,
            is_kept,
            is_recalled,
            is_recorded: false,
            group: Default::default(),
        }
    }

    pub fn play(&mut self, actions: Vec<ReplayAction>) -> Result<(), ApiError> {
        let mut actions = actions.into_iter().enumerate().peekable();
        while let Some((index, action)) = actions.next() {
            let is_followed = matches!(actions.peek(), Some((_, ReplayAction::Call { with_previous: true, .. })));
            self.take(index, action, is_followed).map_err(|error| error.under(&format!("steps[{index}]")))?;
        }
        Ok(())
    }

    fn take(&mut self, index: usize, action: ReplayAction, is_followed: bool) -> Result<(), ApiError> {
        match action {
            ReplayAction::Call { call, recorded, .. } => {
                self.group.0.push(*call);
                self.group.1.extend(recorded.map(|recorded| *recorded));
                if !is_followed {
                    return self.make_calls();
                }
            }
            // A message that finds no room is noted in the run, as a call is.
            ReplayAction::Tell(text) => drop(self.run.tell(&text)),
            ReplayAction::Hear(reply) => drop(self.run.hear(reply)),
            ReplayAction::Exchange(exchange) => self.run.restore_exchange(*exchange),
            ReplayAction::Patched { state, writes } => return self.run.restore_patch(state, &writes),
            ReplayAction::Control(control) => return self.control(index, control),
        }
        Ok(())
    }

    fn make_calls(&mut self) -> Result<(), ApiError> {
        let (calls, recorded) = std::mem::take(&mut self.group);
        if recorded.len() == calls.len() {
            self.is_recorded = true;
            return self.run.restore_all(calls, &recorded).map_err(|error| error.under("recorded"));
        }
        if !self.doubts.missing.is_empty() {
            return Err(self.doubts.asking_for_fixture(Problem::new("has no `recorded`, so it has to be run").into()));
        }
        self.rules.call_all(&mut self.run, calls);
        Ok(())
    }

    fn control(&mut self, index: usize, mut control: Control) -> Result<(), ApiError> {
        loop {
            let Err(error) = self.run.control(control.clone()) else { return Ok(()) };
            let (key, part) = match &mut control {
                Control::Patch { state } => ("state", state),
                Control::Arm { fault } => ("fault", fault),
                _ => return Err(error),
            };
            if !self.is_kept || error.0.code != "invalid_request" {
                return Err(error.under(key));
            }
            let problem = error.problem();
            let is_loosened = self.is_recalled && key == "fault" && without_conditions(part);
            if !is_loosened && !migrate::mend_refused(part, &problem) {
                self.doubts.refused.push(Refused::new("steps", &format!("steps[{index}].{key}"), part, &problem));
                return Ok(());
            }
        }
    }
}
