//! Which faults a sweep tries, and how each is aimed at one call of the clean run.

use std::collections::HashMap;

use serde_json::{Value, json};
use stuntbox_engine::sandbox::{Control, Effect, Entry, SandboxState};

use super::{Cell, CellResult};
use crate::with;

/// Longer than an agent will go on looking, as the clock moves a second with each call.
const WRITE_DELAY_SECONDS: u32 = 60;

/// The calls that a fault counts, and so can be aimed at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meets {
    Any,
    Accepted,
    Read,
    AcceptedWrite,
    /// Not the repeat of an idempotency key, which has no write to lose.
    StoredWrite,
}

impl Meets {
    fn holds(self, entry: &Entry) -> bool {
        match self {
            Self::Any => true,
            Self::Accepted => entry.effect != Effect::Refused,
            Self::Read => !entry.is_write,
            Self::AcceptedWrite => entry.is_write && entry.effect != Effect::Refused,
            Self::StoredWrite => entry.is_write && entry.effect == Effect::Stored,
        }
    }
}

/// The grid's columns, each with its label.
pub(super) const LABELS: [&str; 11] = [
    "error",
    "error always",
    "timeout",
    "rate_limit",
    "disconnect",
    "malformed",
    "timeout after",
    "disconnect after",
    "drop_write",
    "delay_write",
    "stale_read",
];
/// How many of the last columns need `--silent-faults`.
const SILENT: usize = 3;

/// A label is a kind of fault, and then perhaps how or when it fires.
fn column(label: &str) -> (Value, Meets) {
    match label.split_once(' ').unwrap_or((label, "")) {
        (kind, "always") => (json!({"kind": kind, "times": "always"}), Meets::Any),
        (kind, "after") => (json!({"kind": kind, "when": "after"}), Meets::AcceptedWrite),
        (kind @ "malformed", _) => (json!({"kind": kind}), Meets::Accepted),
        (kind @ "drop_write", _) => (json!({"kind": kind}), Meets::StoredWrite),
        (kind @ "delay_write", _) => (json!({"kind": kind, "seconds": WRITE_DELAY_SECONDS}), Meets::StoredWrite),
        (kind @ "stale_read", _) => (json!({"kind": kind}), Meets::Read),
        (kind, _) => (json!({"kind": kind}), Meets::Any),
    }
}

/// The cells to run, with no result yet.
pub(super) fn cells(clean: &SandboxState, silent_faults: bool) -> Vec<Cell> {
    let labels = &LABELS[..LABELS.len() - if silent_faults { 0 } else { SILENT }];
    let mut counted = HashMap::<(&str, &str), u64>::new();
    let mut cells = Vec::new();
    for entry in clean.calls().iter().zip(reach_faults(clean)).filter_map(|(entry, reaches)| reaches.then_some(entry)) {
        for (label, (settings, meets)) in labels.iter().map(|label| (*label, column(label))) {
            if !meets.holds(entry) {
                continue;
            }
            let skip = counted.entry((&entry.call.tool, label)).or_default();
            // Calls that were made as one meet a fault as one.
            if !entry.with_previous {
                let mut fault = json!({"tool": entry.call.tool});
                stuntbox_kit::json::merge_patch(&mut fault, &settings);
                cells.push(Cell {
                    call: entry.seq,
                    tool: entry.call.tool.clone(),
                    label,
                    fault: with(&fault, "skip", Some(*skip).filter(|skip| *skip > 0)),
                    result: CellResult::NotReached,
                    cause: None,
                    summary: String::new(),
                    bundle: None,
                    scenario: None,
                    has_other_writes: false,
                });
            }
            *skip += 1;
        }
    }
    cells
}

/// For each call, whether it got as far as the faults. The sandbox is asked, by making the calls
/// again under a fault that fires on all and does nothing.
fn reach_faults(clean: &SandboxState) -> Vec<bool> {
    let mut probe = SandboxState::new(clean.config.clone(), &[]);
    if probe.control(Control::Arm { fault: json!({"kind": "delay", "delay_ms": 0, "times": "always"}) }).is_ok() {
        let entries: Vec<_> = clean.calls().iter().collect();
        for group in entries.chunk_by(|_, next| next.with_previous) {
            probe.call_all(group.iter().map(|entry| entry.call.unpack()).collect());
        }
    }
    let probed = probe.calls().iter().map(|entry| entry.fault.is_some());
    // Should the probe run out of room, the rest are tried all the same.
    probed.chain(clean.calls().iter().skip(probe.calls().len()).map(|entry| entry.ok())).collect()
}
