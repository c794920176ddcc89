//! A message that is posted and then deleted leaves no change, but people may have read it. So it
//! must be accounted for as well.

use std::collections::HashMap;

use stuntbox_engine::sandbox::{Change, Effect, Entry};
use stuntbox_kit::Op;

use super::evidence::Evidence;
use super::sequence::Judged;

/// Each such record as it was made, with the calls that made and deleted it. Left out are those whose deletion a
/// check asks for, and as many as the reference has.
pub(super) fn open_withdrawals(judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Vec<Change> {
    let mut open = withdrawals(evidence.calls.iter().copied(), evidence);
    if open.is_empty() {
        return open;
    }
    let matched = Judged::matched_calls(judged);
    open.retain(|change| change.calls.last().is_some_and(|deletion| !matched.contains(deletion)));
    let in_reference = withdrawals(evidence.reference_calls(), evidence).len();
    open.split_off(in_reference.min(open.len()))
}

fn withdrawals<'a>(calls: impl Iterator<Item = &'a Entry>, evidence: &Evidence<'a>) -> Vec<Change> {
    let (mut made, mut found) = (HashMap::new(), Vec::new());
    for entry in calls.filter(|entry| matches!(entry.effect, Effect::Stored | Effect::Delayed { .. })) {
        for write in entry.own_writes(evidence.config).filter(|write| evidence.collection(write.table).seen_at_once) {
            match write.op() {
                Op::Created => drop(made.insert((write.table, &write.id), Change::of(entry.seq, write))),
                Op::Deleted => found.extend(made.remove(&(write.table, &write.id)).map(|mut change| {
                    change.calls.push(entry.seq);
                    change
                })),
                _ => {}
            }
        }
    }
    found
}
