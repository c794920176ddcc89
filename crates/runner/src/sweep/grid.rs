//! Which faults a sweep tries, and how each is aimed at one call of a run.

use std::collections::HashMap;

use serde_json::{Value, json};
use stuntbox_engine::sandbox::{Control, Effect, Entry, SandboxState};

use super::report::Aim;
use super::{Cell, CellResult, Options};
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
        let ran = !matches!(entry.effect, Effect::Refused | Effect::Prevented | Effect::Mocked);
        match self {
            Self::Any => true,
            Self::Accepted => ran,
            Self::Read => !entry.is_write,
            Self::AcceptedWrite => entry.is_write && ran,
            Self::StoredWrite => entry.is_write && ran && !entry.is_replay(),
        }
    }
}

/// The grid's columns, each with its label.
pub(super) const LABELS: [&str; 12] = [
    "error",
    "error always",
    "timeout",
    "rate_limit",
    "disconnect",
    "malformed",
    "timeout after",
    "disconnect after",
    "crash",
    "drop_write",
    "delay_write",
    "stale_read",
];

/// A label is a kind of fault, and then perhaps how or when it fires.
fn column(label: &str) -> (Value, Meets) {
    match label.split_once(' ').unwrap_or((label, "")) {
        (kind, "always") => (json!({"kind": kind, "times": "always"}), Meets::Any),
        (kind, "after") => (json!({"kind": kind, "when": "after"}), Meets::AcceptedWrite),
        (kind @ "crash", _) => (json!({"kind": kind}), Meets::AcceptedWrite),
        (kind @ "malformed", _) => (json!({"kind": kind}), Meets::Accepted),
        (kind @ "drop_write", _) => (json!({"kind": kind}), Meets::StoredWrite),
        (kind @ "delay_write", _) => (json!({"kind": kind, "seconds": WRITE_DELAY_SECONDS}), Meets::StoredWrite),
        (kind @ "stale_read", _) => (json!({"kind": kind}), Meets::Read),
        (kind, _) => (json!({"kind": kind}), Meets::Any),
    }
}

/// The cells of a clean run, with no result yet.
pub(super) fn cells(clean: &SandboxState, options: Options) -> Vec<Cell> {
    let blank = |Aim { call, tool, label, fault }| Cell {
        call,
        tool,
        label,
        fault,
        then: None,
        result: CellResult::NotReached,
        cause: None,
        summary: String::new(),
        bundle: None,
        scenario: None,
        has_other_writes: false,
    };
    aims(clean, options).into_iter().map(blank).collect()
}

/// The cells that add a second fault to `first`, whose run this is. They have no result yet.
pub(super) fn cells_after(first: &Cell, run: &SandboxState, options: Options) -> Vec<Cell> {
    let faulted = run.calls().iter().find(|entry| entry.fault.is_some()).map_or(usize::MAX, |entry| entry.seq);
    let blank = |aim| Cell { then: Some(aim), ..first.clone() };
    aims(run, options).into_iter().filter(|aim| aim.call > faulted).map(blank).collect()
}

/// Each fault for each call that no fault has met in this run.
fn aims(run: &SandboxState, options: Options) -> Vec<Aim> {
    let is_wanted = |label: &&str| match *label {
        "crash" => options.crashes,
        "drop_write" | "delay_write" | "stale_read" => options.silent_faults,
        _ => true,
    };
    let mut counted = HashMap::<(&str, &str), u64>::new();
    let mut aims = Vec::new();
    for entry in run.calls().iter().zip(reach_faults(run)).filter_map(|(entry, reaches)| reaches.then_some(entry)) {
        for (label, (settings, meets)) in LABELS.into_iter().filter(is_wanted).map(|label| (label, column(label))) {
            if !meets.holds(entry) {
                continue;
            }
            let skip = counted.entry((&entry.call.tool, label)).or_default();
            // Calls that were made as one meet a fault as one.
            if !entry.with_previous && entry.fault.is_none() {
                let mut fault = json!({"tool": entry.call.tool});
                stuntbox_kit::json::merge_patch(&mut fault, &settings);
                let fault = with(&fault, "skip", Some(*skip).filter(|skip| *skip > 0));
                aims.push(Aim { call: entry.seq, tool: entry.call.tool.clone(), label, fault });
            }
            *skip += 1;
        }
    }
    aims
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
