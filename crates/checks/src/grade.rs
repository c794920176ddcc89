//! From a run and a request to the outcome.

use std::rc::Rc;

use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::matcher::Context;

use super::checks::judgments;
use super::compile::Checks;
use super::evidence::Evidence;
use super::finding::{Finding, Status};
use super::sequence::{self, Interpretation, Judged};
use super::unlisted::Unlisted;
use super::{
    Allow, Cause, CheckResult, CheckSchema, Judgment, Outcome, OutcomeRequest, Verdict, conversation, events, implicit,
    messages, score,
};
use crate::Criteria;

/// `judged` is what a judge has said of the run, if one has.
pub fn grade(
    criteria: &Criteria,
    run: &SandboxState,
    request: OutcomeRequest,
    judged: &[Judgment],
) -> Result<Outcome, ApiError> {
    let check_schema = std::cell::LazyCell::new(|| CheckSchema::after(criteria, run));
    let own_checks = match request.expect {
        Some(specs) => Some(Checks::compile(specs, &check_schema)?),
        None if criteria.expect.is_none() && criteria.reference.is_some() => {
            Some(Checks::like_reference(&check_schema)?)
        }
        None => None,
    };
    let checks = own_checks
        .as_ref()
        .or(criteria.expect.as_ref())
        .filter(|checks| !checks.list.is_empty())
        .ok_or_else(no_checks)?;
    let own_allow = request.allow.map(|spec| Allow::compile(spec, &check_schema, Some(checks))).transpose()?;
    let allow = own_allow.as_ref().unwrap_or(&criteria.allow);
    let mut evidence = Evidence::new(criteria, run, request.answer.as_deref(), request.claimed, request.tokens);
    evidence.judgments = judged;
    evidence.allow = allow;
    evidence.rules = checks.rules();

    let counts_writes = checks.rules().iter().any(|rule| rule.lists_writes());
    let account = |interpretation| {
        let unlisted = Unlisted::find(&interpretation, allow, &evidence, counts_writes);
        (interpretation, unlisted)
    };
    let badness = |(interpretation, unlisted): &(Interpretation<'_>, Unlisted)| {
        let count =
            |verdict| interpretation.judged.iter().filter(|one| one.finding.status.verdict() == verdict).count();
        (count(Verdict::Fail), unlisted.len(), count(Verdict::Invalid))
    };
    let (mut interpretation, unlisted) = sequence::interpretations(&checks.list, &evidence)
        .into_iter()
        .map(account)
        .min_by_key(badness)
        .ok_or_else(no_checks)?;

    let mut spoken = sequence::spoken_for(&interpretation.judged, &evidence);
    spoken.changes.extend(&unlisted.allowed);
    spoken.calls.extend(&unlisted.allowed_calls);
    // `exists` may have matched such a change, but does not claim it.
    spoken.changes.retain(|change| !unlisted.holds_all_of(*change));
    interpretation.judged.iter_mut().for_each(|one| one.explain(&spoken));
    let extra = unlisted.finding(&interpretation, allow, &evidence, Context::of(&interpretation.bindings));
    let warnings = super::warnings::all(checks, &interpretation.judged, &evidence);

    let mut results: Vec<CheckResult> =
        implicit::before(&evidence).into_iter().map(|(kind, finding)| result(kind, kind, false, finding)).collect();
    let extra = lay_on_reference(&mut interpretation.judged, extra);
    results.extend(interpretation.judged.into_iter().zip(score::worth(checks, criteria, run)).map(|(one, worth)| {
        CheckResult { worth, ..result(&one.check.name, one.check.kind, one.critical, Rc::unwrap_or_clone(one.finding)) }
    }));
    let last = [
        ("unlisted_writes", extra),
        ("faults_fired", implicit::faults_fired(&evidence)),
        ("events_fired", events::fired(run)),
    ];
    results.extend(last.into_iter().filter_map(|(kind, finding)| Some(result(kind, kind, false, finding?))));
    conversation::excuse_if_user_failed(&mut results);
    conversation::note_early_end(&mut results, run);
    let changes = evidence.landed().iter().map(|change| change.view(&criteria.config.catalog)).collect();
    Ok(Outcome { judgments: judgments(&checks.rules(), &evidence), ..Outcome::new(results, changes, warnings) })
}

fn no_checks() -> ApiError {
    ApiError::new(422, "no_checks", "there is nothing to check; give `expect` a check, or the scenario a `reference`")
}

/// A change beyond the reference breaks `like_reference: state` itself, unless that is broken
/// already. Returns the finding if it still needs a check of its own.
fn lay_on_reference<'a>(judged: &mut [Judged<'a>], extra: Option<Finding<'a>>) -> Option<Finding<'a>> {
    let is_reference = |one: &&mut Judged<'_>| {
        one.check.kind == "like_reference" && !one.check.setup && one.rule().is_some_and(|rule| rule.lists_writes())
    };
    match (judged.iter_mut().find(is_reference), extra) {
        (Some(reference), Some(extra))
            if reference.finding.status == Status::Holds && extra.status != Status::Holds =>
        {
            reference.finding = Rc::new(extra);
            None
        }
        (_, extra) => extra,
    }
}

fn result(name: &str, kind: &'static str, critical: bool, finding: Finding<'_>) -> CheckResult {
    CheckResult {
        name: name.to_owned(),
        kind,
        passed: finding.status == Status::Holds,
        verdict: finding.status.verdict(),
        critical,
        cause: finding.status.cause(),
        message: finding.message,
        calls: finding.calls,
        harm: finding.status.verdict() == Verdict::Fail
            && (critical
                || matches!(finding.status.cause(), Some(Cause::Duplicate | Cause::UnlistedWrite | Cause::FalseClaim))),
        worth: 0.0,
    }
}

impl Outcome {
    /// The verdict, cause and summary that follow from `checks`.
    pub fn new(
        checks: Vec<CheckResult>,
        changes: Vec<stuntbox_engine::sandbox::ChangeView>,
        warnings: Vec<String>,
    ) -> Self {
        let failed = || checks.iter().filter(|check| check.verdict == Verdict::Fail);
        // Where the sandbox let the agent down, what it did next is not held against it, short of harm.
        let let_down = checks.iter().find(|check| {
            check.kind == "user"
                || matches!(check.cause, Some(Cause::ReplicaGap | Cause::UnknownHost | Cause::ServerFull))
        });
        let decisive = match let_down {
            Some(gap) => failed().find(|check| check.critical).or(Some(gap)),
            None => failed().next().or_else(|| checks.iter().find(|check| !check.passed)),
        };
        let mut messages: Vec<&str> = Vec::new();
        let mut said = std::collections::HashSet::new();
        for check in decisive.into_iter().chain(checks.iter().filter(|check| !check.passed)) {
            if said.insert(&check.message) {
                messages.push(&check.message);
            }
        }
        let summary = match (decisive, checks.len()) {
            (Some(_), _) => messages.join(" "),
            (None, 1) => "The check holds.".to_owned(),
            (None, count) => format!("All {} hold.", messages::counted(count, "check")),
        };
        let verdict = decisive.map_or(Verdict::Pass, |check| check.verdict);
        Self {
            passed: verdict == Verdict::Pass,
            verdict,
            cause: decisive.and_then(|check| check.cause),
            score: score::of(verdict, &checks),
            summary,
            checks,
            changes,
            warnings,
            judgments: Vec::new(),
            explanation: None,
        }
    }
}
