//! The outcomes that one test asks of one sandbox, and how they account for its writes together.
//!
//! A test may ask many times, each time with other checks, and its scenario has checks too. A write that any of those
//! lists asks for is no unlisted write. A later list may yet ask for it, so unlisted writes are settled when the test ends.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stuntbox_checks::{Cause, CheckResult, Outcome, OutcomeRequest, Verdict};
use stuntbox_formats::scenario::CompiledScenario;
use utoipa::ToSchema;

type Request = Map<String, Value>;

/// What the agent said and spent. The latest that the test gave also serves the scenario's checks.
const REPORT_KEYS: [&str; 3] = ["answer", "claimed", "tokens"];

/// An outcome that a test asked for. The server makes it, and the test sends it back with its later requests.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    #[schema(value_type = OutcomeRequest)]
    pub request: Request,
    /// Whether the test required it to pass, and did not only look at it.
    pub enforced: bool,
    /// How many calls and messages the agent had made.
    pub steps: usize,
    /// Those of the checks that did not pass.
    pub causes: Vec<Cause>,
}

impl Asked {
    fn held(&self) -> bool {
        self.causes.is_empty()
    }

    /// Whether it holds the whole test to listing its writes. `allow: all` frees only the checks that it is given with.
    fn binds(&self) -> bool {
        self.enforced && self.held() && given(&self.request, "allow").is_none_or(Value::is_array)
    }
}

/// Which lists of checks stand beside a request's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Beside {
    /// Those that must hold. If they ask for a write, every write must be listed.
    Binding,
    /// Also those that the test only looked at. They may account for a write, but do not demand that of the others.
    All,
}

pub struct TestLog<'a> {
    /// The scenario's checks, or the comparison that its `reference` stands for.
    own_checks: Option<Value>,
    own_allow: Option<Value>,
    /// Whether the scenario's checks are applied when the run ends, even if the test never asks for them.
    applies_own: bool,
    asked: &'a [Asked],
}

impl<'a> TestLog<'a> {
    /// A run that is not the test's last, such as a fork's, need not do the scenario's job.
    pub fn new(compiled: &CompiledScenario, asked: &'a [Asked], is_last_run: bool) -> Self {
        #[derive(Default, Deserialize)]
        struct Written {
            expect: Option<Value>,
            allow: Option<Value>,
        }
        let Written { expect, allow } = serde_json::from_str(compiled.source.get()).unwrap_or_default();
        let enforced = asked.iter().filter(|one| one.enforced);
        let is_compared = enforced.filter_map(|one| given(&one.request, "expect")).any(compares_with_reference);
        let implied = (compiled.reference.is_some() && !is_compared).then(|| json!([{"like_reference": "state"}]));
        Self { own_checks: expect.or(implied), own_allow: allow, applies_own: is_last_run, asked }
    }

    /// The different lists of checks that have held, with the scenario's.
    pub fn lists(&self, beside: Beside) -> Vec<&Value> {
        let counts = |one: &&Asked| if beside == Beside::All { one.held() } else { one.binds() };
        let own = self.own_checks.iter().filter(|_| beside == Beside::All || self.own_checks_bind());
        let mut lists = Vec::new();
        for list in own.chain(self.asked.iter().filter(counts).filter_map(|one| self.checks_of(&one.request))) {
            if !lists.contains(&list) && *list != json!([]) {
                lists.push(list);
            }
        }
        lists
    }

    /// `request` with the test's other lists beside its own, and with all that the test has allowed.
    pub fn together(&self, request: &Request, beside: Beside) -> Value {
        let mut joined = request.clone();
        let mut others: Vec<&Value> =
            given(request, "beside").and_then(Value::as_array).into_iter().flatten().collect();
        others.extend(self.lists(beside).into_iter().filter(|list| Some(*list) != self.checks_of(request)));
        if !others.is_empty() {
            joined.insert("beside".to_owned(), json!(others));
        }
        let own = given(request, "allow");
        let mut allowed = self.asked.iter().filter(|one| one.binds()).filter_map(allow_list).peekable();
        if own.is_none_or(Value::is_array) && allowed.peek().is_some() {
            let mut entries = own.and_then(Value::as_array).cloned().unwrap_or_default();
            for entry in allowed.flatten().filter(|entry| !names_a_record(entry)) {
                if !entries.contains(entry) {
                    entries.push(entry.clone());
                }
            }
            joined.insert("allow".to_owned(), entries.into());
        }
        joined.into()
    }

    /// The request for the scenario's checks, unless the test has itself applied them to the run as it now is.
    pub fn left_out(&self, steps: usize) -> Option<Request> {
        let latest = self.latest_own();
        let is_due = latest.map_or(self.own_checks.is_some(), |one| one.steps != steps);
        (self.applies_own && is_due)
            .then(|| self.with_report(latest.map(|one| one.request.clone()).unwrap_or_default()))
    }

    /// A request that settles the writes and the checks that every run gets, where the scenario's checks do not.
    pub fn settlement(&self, steps: usize) -> Option<Request> {
        // An `allow` that names a record makes sense only beside the check that gave the name.
        let mut binding = self.asked.iter().filter(|one| one.binds());
        let naming = binding.rfind(|one| match given(&one.request, "allow") {
            Some(allow) => names_a_record(allow),
            None => given(&one.request, "expect").is_none() && self.own_allow.as_ref().is_some_and(names_a_record),
        });
        match (naming, self.left_out(steps)) {
            (Some(one), None) => Some(self.with_report(one.request.clone())),
            (Some(one), Some(_)) => given(&one.request, "expect").map(|_| self.with_report(one.request.clone())),
            (None, None) => Some(self.with_report(any_run())),
            (None, Some(_)) => None,
        }
    }

    /// Whether the test got an outcome with this cause for the run as it now is. It may have expected that failure.
    pub fn was_shown(&self, cause: Cause, steps: usize) -> bool {
        // Checks that it only looked at may call a write unlisted in passing, and that settles nothing.
        let counts = |one: &&Asked| one.steps == steps && (one.enforced || cause != Cause::UnlistedWrite);
        self.asked.iter().filter(counts).any(|one| one.causes.contains(&cause))
    }

    /// Whether some outcome did not pass. A test that goes on after that has expected the failure, and so tested something.
    pub fn has_a_failure(&self) -> bool {
        !self.asked.iter().all(Asked::held)
    }

    /// Whether any check had to hold, beyond those that every run gets.
    pub fn requires_anything(&self) -> bool {
        self.applies_own && self.own_checks.is_some() || self.asked.iter().any(|one| one.enforced)
    }

    fn own_checks_bind(&self) -> bool {
        self.applies_own && self.latest_own().is_none_or(Asked::binds)
    }

    fn latest_own(&self) -> Option<&Asked> {
        self.asked.iter().rfind(|one| one.enforced && given(&one.request, "expect").is_none())
    }

    fn checks_of<'r>(&'r self, request: &'r Request) -> Option<&'r Value> {
        given(request, "expect").or(self.own_checks.as_ref())
    }

    fn with_report(&self, mut request: Request) -> Request {
        for key in REPORT_KEYS {
            let latest = self.asked.iter().rev().find_map(|one| given(&one.request, key));
            request.extend(latest.map(|value| (key.to_owned(), value.clone())));
        }
        request
    }
}

/// `outcome` as it would be if the checks that did not pass, and of which `is_waived` holds, had passed.
pub fn waive(mut outcome: Outcome, is_waived: impl Fn(&CheckResult) -> bool, why: &str) -> Outcome {
    for check in outcome.checks.iter_mut().filter(|check| !check.passed && is_waived(check)) {
        (check.passed, check.verdict, check.cause, check.harm) = (true, Verdict::Pass, None, false);
        why.clone_into(&mut check.message);
    }
    Outcome { judgments: outcome.judgments, ..Outcome::new(outcome.checks, outcome.changes, outcome.warnings) }
}

/// Whether all that keeps it from passing is a write which a later list of checks may ask for.
pub fn has_only_unlisted_writes(outcome: &Outcome) -> bool {
    let mut unmet = outcome.checks.iter().filter(|check| !check.passed);
    !outcome.passed && unmet.all(|check| check.cause == Some(Cause::UnlistedWrite) && !check.critical)
}

/// Its one check always holds, which leaves the verdict to the checks that every run gets.
fn any_run() -> Request {
    Request::from_iter([("expect".to_owned(), json!([{"name": "any run", "budget": {"calls": u32::MAX}}]))])
}

fn given<'r>(request: &'r Request, key: &str) -> Option<&'r Value> {
    request.get(key).filter(|value| !value.is_null())
}

fn allow_list(asked: &Asked) -> Option<&Vec<Value>> {
    given(&asked.request, "allow")?.as_array()
}

/// Whether a check or an `allow` reads a record that another check has named with `as`.
pub fn names_a_record(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.contains_key("$ref") || map.values().any(names_a_record),
        Value::Array(items) => items.iter().any(names_a_record),
        _ => false,
    }
}

fn compares_with_reference(checks: &Value) -> bool {
    checks.as_array().into_iter().flatten().any(|check| {
        let mut options = check["any_of"].as_array().into_iter().flatten();
        check.get("like_reference").is_some() || options.any(compares_with_reference)
    })
}
