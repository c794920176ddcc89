//! The outcome: whether the agent did the job, and if not, why. It is a pure function of a run.
//!
//! Grading has two passes. The first finds what each check matches. Only then is it known which
//! changes and calls are spoken for, so the second explains each shortfall by those that are not.

mod allow;
mod check_schema;
mod checks;
mod compile;
mod conversation;
mod criteria;
mod events;
mod evidence;
mod explanation;
mod finding;
mod grade;
mod implicit;
mod messages;
mod plain;
mod score;
mod sequence;
mod spec;
mod unlisted;
mod unlisted_calls;
mod warnings;
mod withdrawn;

pub use allow::Allow;
pub use check_schema::CheckSchema;
pub use checks::{Judgment, field_changes, record_for_judge, remove_field};
pub use compile::Checks;
pub use criteria::{Criteria, Reference};
pub use explanation::escape;
pub use explanation::explain;
pub use grade::grade;
pub use plain::plain;
use serde::{Deserialize, Serialize};
pub use spec::{AllowSpec, CheckSpec, Claim, OutcomeRequest};
use stuntbox_engine::sandbox::ChangeView;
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
    /// Signs that the checks may not test what they were meant to.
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
    ServerFull,
    NothingTested,
    AgentCrashed,
    AgentTimeout,
    AgentUnavailable,
    Interrupted,
}

impl Outcome {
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

/// Whether a broken check counts against an agent that never got to finish: it must be critical,
/// and about something done, not something left undone. The cause of an `any_of` may hide either.
pub fn stands_when_cut_short(check: &CheckResult) -> bool {
    let undone = matches!(check.cause, Some(Cause::MissingStep | Cause::GaveUp | Cause::LostWrite | Cause::WrongTool));
    check.critical && (!undone || check.kind == "any_of")
}
