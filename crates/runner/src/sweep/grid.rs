//! Which faults a sweep tries, and how each is aimed at one call of a run.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use stuntbox_engine::sandbox::{Control, LogItem, SandboxState};
use stuntbox_ledger::{Act, Ledger};

use super::report::Aim;
use super::{Cell, CellResult, Options};
use crate::runner::Trial;
use crate::with;

/// Longer than an agent will go on looking, as the clock moves a second with each call.
const WRITE_DELAY_SECONDS: u32 = 60;

/// The grid's columns, each with its label.
pub(super) const LABELS: [&str; 14] = [
    "error",
    "error thrice",
    "error always",
    "timeout",
    "rate_limit",
    "hang",
    "disconnect",
    "malformed",
    "timeout after",
    "disconnect after",
    "crash",
    "drop_write",
    "delay_write",
    "stale_read",
];

/// Those for a model call. An SDK makes three tries by itself, so only the third error reaches the agent's own code.
const OF_THE_MODEL: [&str; 8] =
    ["error", "error thrice", "error always", "timeout", "rate_limit", "hang", "disconnect", "malformed"];
/// An SDK waits ten minutes by default, which no sweep can afford.
const MODEL_HANG_MS: u32 = 5000;

/// A label is a kind of fault, and then perhaps how or when it fires.
fn fault_of(label: &str) -> Value {
    match label.split_once(' ').unwrap_or((label, "")) {
        (kind, "always") => json!({"kind": kind, "times": "always"}),
        (kind, "thrice") => json!({"kind": kind, "times": 3}),
        (kind @ "hang", _) => json!({"kind": kind, "delay_ms": MODEL_HANG_MS}),
        (kind, "after") => json!({"kind": kind, "when": "after"}),
        (kind @ "delay_write", _) => json!({"kind": kind, "seconds": WRITE_DELAY_SECONDS}),
        (kind, _) => json!({"kind": kind}),
    }
}

/// Whether the faults of this column look like success.
pub(super) fn is_silent(label: &str) -> bool {
    ["drop_write", "delay_write", "stale_read"].contains(&label)
}

fn is_tried(label: &str, act: &Act<'_>, options: Options) -> bool {
    match label {
        _ if is_silent(label) => options.silent_faults && act.is_write != (label == "stale_read"),
        "error thrice" | "hang" => false,
        "crash" => options.crashes && act.is_write,
        _ => act.is_write || !label.ends_with(" after"),
    }
}

/// The cells of a clean run, with no result yet.
pub(super) fn cells(clean: &Trial, options: Options) -> Vec<Cell> {
    let blank = |aim: Aim| Cell {
        model: aim.is_at_the_model(),
        call: aim.call,
        tool: aim.tool,
        label: aim.label,
        fault: aim.fault,
        model_calls: Default::default(),
        then: None,
        result: CellResult::Invalid,
        cause: None,
        summary: String::new(),
        bundle: None,
        scenario: None,
        bug: None,
        harmful_jobs: Vec::new(),
        has_other_writes: false,
    };
    aims(clean, options).into_iter().chain(aims_at_the_model(&clean.run, options)).map(blank).collect()
}

/// The second faults for the cell whose trial this is.
pub(super) fn aims_after_the_fault(trial: &Trial, options: Options) -> Vec<Aim> {
    let is_clean = |item: &LogItem<'_>| match item {
        LogItem::Call(entry) => entry.fault.is_none(),
        LogItem::Exchange(_, exchange) => exchange.fault.is_none(),
        _ => true,
    };
    let later = trial.run.log().skip_while(is_clean).skip(1).filter_map(|item| match item {
        LogItem::Call(entry) => Some((false, entry.seq)),
        LogItem::Exchange(number, exchange) => exchange.fault.is_none().then_some((true, number)),
        _ => None,
    });
    let later: HashSet<(bool, usize)> = later.collect();
    let all = aims(trial, options).into_iter().chain(aims_at_the_model(&trial.run, options));
    all.filter(|aim| later.contains(&(aim.is_at_the_model(), aim.call))).collect()
}

fn aims_at_the_model(run: &SandboxState, options: Options) -> Vec<Aim> {
    let numbers = (1..).zip(run.exchanges()).filter(|(_, exchange)| options.model_faults && exchange.can_be_faulted());
    let aim = |skip: usize, call, label| Aim {
        call,
        tool: "model".to_owned(),
        label,
        fault: aimed(json!({"model": true}), label, skip),
    };
    numbers.enumerate().flat_map(|(skip, (call, _))| OF_THE_MODEL.map(|label| aim(skip, call, label))).collect()
}

/// The fault of a column, on what `target` names, after it has let `skip` of those through.
fn aimed(mut target: Value, label: &str, skip: usize) -> Value {
    stuntbox_kit::json::merge_patch(&mut target, &fault_of(label));
    with(&target, "skip", (skip > 0).then_some(skip))
}

/// Each fault that would fire on each call of the trial. The sandbox is asked: the calls are made again, and before each
/// one a copy of it tries every fault.
fn aims(trial: &Trial, options: Options) -> Vec<Aim> {
    let (ledger, mut replay) = (Ledger::of(&trial.run), trial.compiled.start());
    // By column: the earlier acts that its fault would count, and so must skip.
    let mut counted = HashMap::<&str, Vec<&Act<'_>>>::new();
    let mut aims = Vec::new();
    // Calls that were made as one meet a fault as one.
    for group in ledger.acts().chunk_by(|_, next| next.is_with_previous()) {
        let first = &group[0];
        for label in LABELS.into_iter().filter(|label| is_tried(label, first, options)) {
            let (Meeting { counts, fires }, earlier) = (meet(&replay, label, group), counted.entry(label).or_default());
            if let Some(tool) = first.tool.filter(|_| fires) {
                let skip = earlier.iter().filter(|act| act.is_try_of(tool)).count();
                let fault = aimed(json!({"tool": first.name()}), label, skip);
                aims.push(Aim { call: first.seq, tool: first.name().to_owned(), label, fault });
            }
            earlier.extend(group.iter().filter(|_| counts));
        }
        make_again(&mut replay, group);
    }
    aims
}

/// What a fault that was armed just before some calls would make of them.
struct Meeting {
    counts: bool,
    fires: bool,
}

fn meet(before: &SandboxState, label: &str, group: &[Act<'_>]) -> Meeting {
    let mut probe = before.clone();
    if probe.control(Control::Arm { fault: fault_of(label) }).is_err() {
        // The sandbox has no room for it, which the cell itself will then say.
        return Meeting { counts: true, fires: true };
    }
    make_again(&mut probe, group);
    let armed = probe.faults().last();
    Meeting { counts: armed.is_some_and(|armed| armed.seen > 0), fires: armed.is_some_and(|armed| armed.fired > 0) }
}

fn make_again(run: &mut SandboxState, group: &[Act<'_>]) {
    run.call_all(group.iter().map(|act| act.call().unpack()).collect());
}
