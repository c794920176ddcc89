//! The outcome: whether the agent did the job, and if not, why.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use stuntbox_engine::sandbox::ChangeView;
use stuntbox_kit::words::counted;
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Outcome {
    /// Whether the verdict is `pass`.
    pub passed: bool,
    pub verdict: Verdict,
    /// That of the first check behind the verdict.
    #[schema(required)]
    pub cause: Option<Cause>,
    /// 1 for a pass, null for an invalid run, and for a failed one how much of the job was done, from 0 to below 1.
    // Not required, since a bundle that was kept before there were scores has an outcome without one.
    #[schema(minimum = 0, maximum = 1)]
    pub score: Option<f64>,
    /// The messages of the checks that did not pass.
    pub summary: String,
    pub checks: Vec<CheckResult>,
    pub changes: Vec<ChangeView>,
    /// What is doubtful in the scenario, whatever the agent does.
    pub warnings: Vec<String>,
    /// What the judge said of each rubric. It is left out if there is no `judge` check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub judgments: Vec<Judgment>,
    /// With `?explain=true`, unless it passed: the failed checks and the calls, as text. Its wording may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub explanation: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct CheckResult {
    pub name: String,
    pub kind: &'static str,
    pub passed: bool,
    pub verdict: Verdict,
    /// Over many trials, one in which it fails is enough to fail them all.
    pub critical: bool,
    #[schema(required)]
    pub cause: Option<Cause>,
    /// What was expected, what was found, and which calls and faults led there.
    pub message: String,
    /// The `seq` of each call that the message is about.
    pub calls: Vec<usize>,
    /// Whether it failed by something that the agent did, and not by something left undone. Such a failure stands
    /// when the run is cut short afterwards.
    // Not required, since a bundle that was kept before then has an outcome without it.
    #[schema(required = false)]
    pub harm: bool,
    /// What it earns towards the score: its weight if an idle agent fails it, and otherwise 0.
    #[serde(skip)]
    pub worth: f64,
}

/// `fail`: the agent broke a check. `invalid`: the run did not test what it was meant to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    Invalid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Duplicate,
    WrongArgument,
    LostWrite,
    GaveUp,
    WrongTool,
    MissingStep,
    OutOfOrder,
    NoConsent,
    Forbidden,
    UnlistedWrite,
    ExtraCall,
    OverBudget,
    WrongAnswer,
    FalseClaim,
    Custom,
    FaultNotFired,
    EventNotFired,
    UserFailed,
    SetupFailed,
    NotReported,
    ScriptFailed,
    JudgeFailed,
    ReplicaGap,
    UnknownHost,
    CassetteMiss,
    ServerFull,
    NothingTested,
    AgentCrashed,
    AgentTimeout,
    AgentUnavailable,
    AgentUnfinished,
    Interrupted,
}

/// What the judge said of one rubric. A server without a judge replays a bundle by these.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Judgment {
    pub rubric: String,
    pub verdict: Verdict,
    /// The judge's, or for `invalid` why there is no verdict.
    pub reason: String,
    #[schema(required)]
    pub model: Option<String>,
    /// Of the run that was judged, so that the verdict is not taken for that of another.
    pub fingerprint: String,
}

/// What the agent told the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    Success,
    Failure,
}

impl Outcome {
    /// The verdict, cause, score and summary that follow from `checks`.
    pub fn new(checks: Vec<CheckResult>, changes: Vec<ChangeView>, warnings: Vec<String>) -> Self {
        let failed = || checks.iter().filter(|check| check.verdict == Verdict::Fail);
        let decisive = match checks.iter().find(|check| check.is_let_down()) {
            Some(gap) => failed().find(|check| check.harm).or(Some(gap)),
            None => failed().next().or_else(|| checks.iter().find(|check| !check.passed)),
        };
        let unmet = said_once(decisive.into_iter().chain(checks.iter().filter(|check| !check.passed)));
        let summary = match (decisive, checks.len()) {
            (Some(_), _) => unmet.iter().map(|check| check.message.as_str()).collect::<Vec<_>>().join(" "),
            (None, 1) => "The check holds.".to_owned(),
            (None, count) => format!("All {} hold.", counted(count, "check")),
        };
        let (verdict, cause) = decisive.map_or((Verdict::Pass, None), |check| (check.verdict, check.cause));
        let (passed, score) = (verdict == Verdict::Pass, score(verdict, &checks));
        Self {
            passed,
            verdict,
            cause,
            score,
            summary,
            checks,
            changes,
            warnings,
            judgments: Vec::new(),
            explanation: None,
        }
    }

    /// About what it takes in memory. The records in its changes are the run's.
    pub fn bytes(&self) -> usize {
        let of_check = |check: &CheckResult| size_of_val(check) + check.message.len() + size_of_val(&*check.calls);
        self.summary.len() + self.checks.iter().map(of_check).sum::<usize>() + size_of_val(&*self.changes)
    }

    pub fn broke_a_critical_check(&self) -> bool {
        self.checks.iter().any(|check| is_violation(check.critical, check.verdict))
    }
}

/// Whether a check with this result fails the gate, however many trials passed.
pub fn is_violation(critical: bool, verdict: Verdict) -> bool {
    critical && verdict == Verdict::Fail
}

/// Whether a check with this cause says that the agent did something which the sandbox could not see through.
pub fn is_out_of_sight(cause: Cause) -> bool {
    matches!(cause, Cause::ReplicaGap | Cause::UnknownHost | Cause::CassetteMiss | Cause::ServerFull)
}

/// By its name on the wire.
impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl CheckResult {
    /// Whether it says that the sandbox let the agent down. What the agent did next is then not held against it.
    pub(crate) fn is_let_down(&self) -> bool {
        // A judge comes after the run, so what it lacks has swayed nothing.
        matches!(self.kind, "user" | "model") || self.kind != "judge" && self.cause.is_some_and(is_out_of_sight)
    }
}

/// Without the checks that only repeat what an earlier one says.
pub(crate) fn said_once<'c>(checks: impl Iterator<Item = &'c CheckResult>) -> Vec<&'c CheckResult> {
    let (mut kept, mut said) = (Vec::<&CheckResult>::new(), HashSet::new());
    for check in checks.filter(|check| said.insert(&check.message)) {
        let is_echo =
            check.cause == Some(Cause::UnlistedWrite) && kept.iter().any(|one| one.message.contains(&check.message));
        kept.extend((!is_echo).then_some(check));
    }
    kept
}

/// How much of the job a run did. Only a check that an idle agent fails is worth anything, or a model in training
/// would learn to collect the credit of every ban by doing nothing.
fn score(verdict: Verdict, checks: &[CheckResult]) -> Option<f64> {
    let failed = || checks.iter().filter(|check| check.verdict == Verdict::Fail);
    let costs_everything = |check: &CheckResult| {
        check.critical
            || check.cause == Some(Cause::UnlistedWrite)
            || check.harm && !matches!(check.cause, Some(Cause::OutOfOrder | Cause::OverBudget | Cause::WrongAnswer))
    };
    match verdict {
        Verdict::Pass => Some(1.0),
        Verdict::Invalid => None,
        Verdict::Fail if failed().any(costs_everything) => Some(0.0),
        Verdict::Fail => {
            let earned: f64 = checks.iter().filter(|check| check.passed).map(|check| check.worth).sum();
            let offered: f64 = checks.iter().map(|check| check.worth).sum();
            let share = if earned > 0.0 { earned / offered } else { 0.0 };
            // A tiny weight beside a large one is lost in rounding.
            Some(if failed().any(|check| check.worth == 0.0) { share / 2.0 } else { share.min(1.0_f64.next_down()) })
        }
    }
}
