//! What an act did, or would have done, to one record.

use std::collections::HashMap;
use std::ops::Deref;

use stuntbox_engine::sandbox::{Change, Effect as Ending, Entry, SandboxState};
use stuntbox_kit::json::is_blank;
use stuntbox_kit::{Collection, Op, Record, Write};

use crate::fields::FieldChange;

/// It dereferences to the change that it is on its own.
#[derive(Debug, Clone)]
pub struct Effect {
    change: Change,
    /// Whether the service made it by itself, as it makes a payment for an invoice that is paid.
    pub by_service: bool,
}

impl Deref for Effect {
    type Target = Change;

    fn deref(&self) -> &Change {
        &self.change
    }
}

impl Effect {
    /// The effects of one call. A stub keeps no records, so its call is a new record of its own, which holds the
    /// arguments.
    pub(crate) fn all_of(entry: &Entry, run: &SandboxState) -> Vec<Self> {
        let (config, collections) = (&run.config, run.config.catalog.collections());
        let Some(tool) = entry.tool.filter(|_| entry.is_write) else { return Vec::new() };
        if config.is_stub(tool) && !entry.is_replay() {
            let (table, id) = (collections.len() + tool, format!("call {}", entry.seq).into());
            let mut args = config.resolved_args(tool, &entry.as_past(), run.world()).unwrap_or(entry.args().clone());
            args.as_object_mut().into_iter().for_each(|args| args.retain(|_, value| !is_blank(value)));
            let after = Some(Record::new(args));
            let change = Change { table, id, before: None, after, calls: vec![entry.seq] };
            return vec![Self { change, by_service: false }];
        }
        // A refusal may stay on file, as a declined payment does, and then shows what was tried.
        let is_own = |write: &&Write| {
            (write.by_agent || entry.effect == Ending::Refused) && !collections[write.table].bookkeeping
        };
        let own = || entry.writes.iter().filter(is_own);
        let purpose = config.tool(tool).effects.first().map(|(collection, _)| collection);
        let purpose = own().map(|write| write.table).find(|table| Some(&collections[*table].name) == purpose);
        // A tool may say that it also changes other records, and the agent then answers for those too.
        let is_meant =
            |table: usize| config.tool(tool).effects.contains(&(collections[table].name.clone(), Op::Updated));
        let (mut effects, mut places) = (Vec::<Self>::new(), HashMap::new());
        for write in own() {
            // A call that writes one record several times has one effect on it.
            let place = *places.entry((write.table, &write.id)).or_insert(effects.len());
            let by_service = purpose.is_some_and(|table| table != write.table && !is_meant(write.table));
            match effects.get_mut(place) {
                Some(effect) => effect.change.after.clone_from(&write.after),
                None => effects.push(Self { change: Change::of(entry.seq, write), by_service }),
            }
        }
        effects.retain(|effect| effect.before.is_some() || effect.after.is_some());
        effects
    }

    /// The `seq` of its act.
    pub fn seq(&self) -> usize {
        self.change.calls[0]
    }
}

/// False for a field that follows from others, or from when the change was made.
pub(crate) fn is_chosen(edit: &FieldChange<'_>, collection: &Collection) -> bool {
    !edit.is_among(&collection.incidental)
        && (edit.is_among(&collection.door_fields) || !edit.is_among(&collection.derived))
}
