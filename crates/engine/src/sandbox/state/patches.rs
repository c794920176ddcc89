//! Writes that are nobody's call: a test's patch, an event, and a `set_state` fault. Their writes are kept, so that a
//! bundle can make them again without the replica that completed the records.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::{Catalog, Mark, Problem, Tx, Write, apply_patch};

use super::control::Aside;
use super::{Control, LogItem, SandboxState};
use crate::config::RecordedWrite;
use crate::error::ApiError;
use crate::fault::Kind;
use crate::memory::footprint;

impl SandboxState {
    /// The log, each item with the writes of the patch that it made, if it made one.
    pub fn log_with_patches(&self) -> impl Iterator<Item = (LogItem<'_>, Vec<RecordedWrite>)> {
        let mut patches = self.patches.iter();
        self.log().map(move |item| {
            let writes = made_a_patch(item).then(|| patches.next()).flatten();
            (item, writes.map(|writes| RecordedWrite::all(writes, &self.config.catalog)).unwrap_or_default())
        })
    }

    /// As a [`Control::Patch`] of `state`, which came to these writes.
    pub fn restore_patch(&mut self, state: Value, writes: &[RecordedWrite]) -> Result<(), ApiError> {
        let mut weight = Aside::WEIGHT;
        weight.add(&state);
        weight.memory += footprint::of_patch(&state);
        self.check_room(weight).map_err(|(_, error)| *error)?;
        self.patch_as_recorded(writes)?;
        self.keep(Aside::Control(Control::Patch { state }), weight);
        Ok(())
    }

    /// Notes why a `set_state` fault, known by its number, could not be applied.
    pub fn restore_blocked_fault(&mut self, number: u32, why: &str) {
        if let Some(armed) = self.faults.iter_mut().find(|armed| armed.number == number) {
            armed.blocked = Some(why.into());
        }
    }

    pub(in crate::sandbox) fn patch(&mut self, patch: &Value) -> Result<(), Problem> {
        self.write_aside(|catalog, tx| {
            apply_patch(catalog, tx, patch)?;
            Ok(tx.writes_since(Mark::default()).into())
        })
    }

    pub(in crate::sandbox) fn patch_as_recorded(&mut self, writes: &[RecordedWrite]) -> Result<(), Problem> {
        self.write_aside(|catalog, tx| RecordedWrite::make_all(writes, catalog, tx).map(Arc::from))
    }

    fn write_aside(
        &mut self,
        write: impl FnOnce(&Catalog, &mut Tx) -> Result<Arc<[Write]>, Problem>,
    ) -> Result<(), Problem> {
        let mut tx = Tx::new(std::mem::take(&mut self.world), self.now, 0);
        let written = write(&self.config.catalog, &mut tx);
        self.world = tx.commit();
        let writes = written?;
        self.foresee(&writes);
        self.patches.push_back(writes);
        Ok(())
    }
}

fn made_a_patch(item: LogItem<'_>) -> bool {
    match item {
        LogItem::Call(entry) => !entry.with_previous && entry.fault.is_some_and(|fault| fault.kind == Kind::SetState),
        LogItem::Control(control) => matches!(control, Control::Patch { .. }),
        LogItem::Event(event) => event.blocked.is_none(),
        LogItem::Message(_) | LogItem::Exchange(..) => false,
    }
}
