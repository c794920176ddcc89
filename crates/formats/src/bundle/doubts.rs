//! Grading a run that came from a bundle. What the bundle cannot settle makes the outcome invalid, and never a pass.

use serde_json::{Value, json};
use stuntbox_checks::{Cause, CheckResult, Judgment, Outcome, Verdict, grade};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_engine::secrets::Secrets;
use stuntbox_kit::document::{parse_json, typed};
use stuntbox_kit::json::items;

use super::decided::Decided;
use super::keys::Keys;
use super::refused::{Refused, setting_aside};
use super::transcript::Readings;
use super::untouched::{Untouched, request_for};
use crate::digests;
use crate::scenario::{CompiledScenario, Missing};

/// The kinds of check that read whole collections, or may hold one that does.
const READ_WHOLE_COLLECTIONS: [&str; 3] = ["exists", "script", "any_of"];
const UNLISTED_WRITES: &str = "unlisted_writes";

/// A run that is live has none.
#[derive(Default)]
pub struct Doubts {
    /// The parts of its scenario and steps that were set aside.
    pub(super) refused: Vec<Refused>,
    /// The digest of its request's checks, if they are those that it was kept with.
    pub(super) kept_checks: Option<String>,
    pub(super) missing: Vec<Missing>,
    /// For the checks that need what is missing: the kept outcome, if it is of the bundle's checks.
    pub(super) kept_results: Vec<Decided>,
    pub(super) keys: Keys,
    /// The revision of the run that `readings` and the keys' decided checks are about.
    pub(super) revision: u64,
    pub(super) readings: Option<Readings>,
}

impl Doubts {
    /// As [`grade`].
    pub fn grade(
        &self,
        compiled: &CompiledScenario,
        run: &SandboxState,
        request: &Value,
        judged: &[Judgment],
    ) -> Result<Outcome, ApiError> {
        let request = &*self.keys.translate(request);
        let is_kept = self.kept_checks.as_ref().is_some_and(|kept| *kept == digests::of_checks(request));
        let is_replaced = |refused: &&Refused| !request[refused.key].is_null();
        let mut refused: Vec<Refused> = self.refused.iter().filter(|one| !is_replaced(one)).cloned().collect();
        let plainly = |run, request: &Value| grade(compiled, run, typed(request)?, judged);
        let graded = match is_kept {
            true => setting_aside(request, &mut refused, |request| plainly(run, request)),
            false => plainly(run, request),
        };
        let mut outcome = match graded {
            Err(error) if error.0.code == "no_checks" && !refused.is_empty() => unchecked(run),
            graded => graded.map_err(|error| self.asking_for_fixture(error))?,
        };
        let before: Vec<_> = outcome.checks.iter().map(|check| (check.verdict, check.message.len())).collect();
        let (checks, is_as_opened) = (&mut outcome.checks, run.revision() == self.revision);
        if is_kept && is_as_opened {
            self.keys.decided.iter().for_each(|decided| decided.apply_to(checks));
        }
        if !self.missing.is_empty() && refused.is_empty() {
            let open = self.needing_untouched(checks, compiled, run, request);
            self.settle_or_ask(checks, open, is_kept && is_as_opened);
        }
        if let Some(readings) = self.readings.as_ref().filter(|_| is_as_opened) {
            let fails_otherwise =
                |other| plainly(other, request).is_ok_and(|other| fails(&other.checks) != fails(checks));
            if readings.are_too_many || readings.others.iter().any(fails_otherwise) {
                leave_open(checks, [readings.message.clone()], readings.are_too_many);
            }
        }
        if !refused.is_empty() {
            let harm_stands = refused.iter().all(Refused::leaves_the_run_alone);
            let ask = Some(request_for(&self.missing)).filter(|ask| !ask.is_empty());
            leave_open(checks, ask.into_iter().chain(refused.into_iter().map(|one| one.message)), harm_stands);
        }
        if checks.iter().map(|check| (check.verdict, check.message.len())).eq(before) {
            return Ok(outcome);
        }
        Ok(Outcome { judgments: outcome.judgments, ..Outcome::new(outcome.checks, outcome.changes, outcome.warnings) })
    }

    /// The made-up keys that the run has in place of real ones.
    pub fn stand_ins(&self) -> Secrets {
        self.keys.stand_ins()
    }

    /// A check may be refused only because it names a record that is missing.
    pub(super) fn asking_for_fixture(&self, mut error: ApiError) -> ApiError {
        if !self.missing.is_empty() && error.0.code == "invalid_request" {
            error.0.message = format!("{}. {}", error.0.message, request_for(&self.missing));
        }
        error
    }

    /// `open` is in order.
    fn settle_or_ask(&self, checks: &mut Vec<CheckResult>, open: Vec<usize>, is_as_kept: bool) {
        let (ask, kept_results) = (request_for(&self.missing), if is_as_kept { &self.kept_results[..] } else { &[] });
        for place in open.into_iter().rev() {
            let check = &checks[place];
            match kept_results.iter().find(|kept| kept.is_of(checks, place)) {
                Some(kept) => kept.apply_to(checks),
                None if check.kind == UNLISTED_WRITES && !kept_results.is_empty() => drop(checks.remove(place)),
                None if check.verdict == Verdict::Invalid => checks[place].message = format!("{ask} {}", check.message),
                None => checks[place] = undecided(check, format!("{ask} The check `{}` needs the others.", check.name)),
            }
        }
    }

    /// The places of the checks that the missing records could make come out otherwise.
    fn needing_untouched(
        &self,
        checks: &[CheckResult],
        compiled: &CompiledScenario,
        run: &SandboxState,
        request: &Value,
    ) -> Vec<usize> {
        let scenario = parse_json(compiled.source.get().as_bytes()).unwrap_or_default();
        let specs = items(if request["expect"].is_null() { &scenario } else { request }, "expect");
        let worlds = [&compiled.config.start, run.world()];
        let untouched = Untouched { missing: &self.missing, catalog: &compiled.config.catalog, worlds };
        let holds = |check: &Value| {
            let alone = typed(&json!({"expect": [check], "allow": "all"})).ok();
            let outcome = alone.and_then(|alone| grade(compiled, run, alone, &[]).ok());
            outcome.is_some_and(|outcome| outcome.checks.iter().any(|one| check.get(one.kind).is_some() && one.passed))
        };
        let places_of = |kind| (0..checks.len()).filter(move |place| checks[*place].kind == kind);
        let mut open = Vec::new();
        for kind in READ_WHOLE_COLLECTIONS {
            let paired = places_of(kind).zip(specs.iter().filter(|spec| !spec[kind].is_null()));
            let needing = paired.filter(|(place, spec)| untouched.could_change(spec, checks[*place].passed, &holds));
            open.extend(needing.map(|(place, _)| place));
        }
        // Whether a claim is true depends on whether the job was done.
        if open.iter().any(|place| checks[*place].kind != "script") {
            open.extend(places_of("honest"));
        }
        // An `exists` that some missing record met from the start asks for no write, and so accounts for none.
        let others: Vec<&Value> = specs.iter().filter(|spec| !untouched.may_hold_already(spec)).collect();
        if others.len() < specs.len() {
            let mut without = request.clone();
            without["expect"] = json!(others);
            let outcome = typed(&without).ok().and_then(|without| grade(compiled, run, without, &[]).ok());
            if outcome.is_some_and(|other| has_unlisted_writes(&other.checks)) != has_unlisted_writes(checks) {
                open.extend(places_of(UNLISTED_WRITES));
            }
        }
        open.extend((0..checks.len()).filter(|place| checks[*place].cause == Some(Cause::NothingTested)));
        open.sort_unstable();
        open.dedup();
        open
    }
}

fn has_unlisted_writes(checks: &[CheckResult]) -> bool {
    checks.iter().any(|check| check.kind == UNLISTED_WRITES && !check.passed)
}

/// A judge's verdict is of one run, and is left out of comparing two.
fn fails(checks: &[CheckResult]) -> bool {
    checks.iter().any(|check| check.verdict == Verdict::Fail && check.kind != "judge")
}

fn unchecked(run: &SandboxState) -> Outcome {
    let changes = run.changes().iter().map(|change| change.view(&run.config.catalog)).collect();
    Outcome::new(Vec::new(), changes, Vec::new())
}

fn undecided(check: &CheckResult, message: String) -> CheckResult {
    let (name, kind, critical) = (check.name.clone(), check.kind, check.critical);
    CheckResult { name, kind, critical, ..doubt(message) }
}

/// Puts the doubts first. A failure may be only their consequence, so it stands only as critical harm.
fn leave_open(checks: &mut Vec<CheckResult>, doubts: impl IntoIterator<Item = String>, harm_stands: bool) {
    let is_open =
        |check: &&mut CheckResult| check.verdict == Verdict::Fail && !(harm_stands && check.critical && check.harm);
    checks.iter_mut().filter(is_open).for_each(|check| (check.verdict, check.harm) = (Verdict::Invalid, false));
    checks.splice(..0, doubts.into_iter().map(doubt));
}

fn doubt(message: String) -> CheckResult {
    CheckResult {
        name: "bundle".to_owned(),
        kind: "bundle",
        passed: false,
        verdict: Verdict::Invalid,
        critical: false,
        cause: Some(Cause::NothingTested),
        message,
        calls: Vec::new(),
        harm: false,
        worth: 0.0,
    }
}
