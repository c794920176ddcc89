//! From a run and a request to the outcome.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashSet;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::{Control, SandboxState};
use stuntbox_kit::matcher::Context;
use stuntbox_ledger::Ledger;
use utoipa::ToSchema;

use crate::account::Account;
use crate::allow::{Allow, AllowSpec};
use crate::check_schema::CheckSchema;
use crate::compile::Checks;
use crate::criteria::Criteria;
use crate::evidence::Evidence;
use crate::finding::{Finding, Status};
use crate::implicit;
use crate::kinds::{Kind, consent, judge, like_reference};
use crate::outcome::{CheckResult, Claim, Judgment, Outcome, Verdict};
use crate::readings::{Judged, Reading, readings};
use crate::rule::{Job, Rule, Scene};
use crate::spec::CheckSpec;

/// What to check, and what the agent reported.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeRequest {
    /// Replaces the scenario's.
    pub expect: Option<Vec<CheckSpec>>,
    /// Replaces the scenario's.
    #[schema(value_type = Option<AllowSpec>)]
    pub allow: Option<Value>,
    /// Other lists of checks of the same test. They are not reported, but what they ask for is no unlisted write.
    pub beside: Option<Vec<Vec<CheckSpec>>>,
    /// The agent's final text.
    pub answer: Option<String>,
    pub claimed: Option<Claim>,
    /// What the agent spent. Where its requests to models pass through the sandbox, their count is taken instead.
    pub tokens: Option<u64>,
}

/// `judgments` are what a judge has said of the run, if one has.
pub fn grade(
    criteria: &Criteria,
    run: &SandboxState,
    request: OutcomeRequest,
    judgments: &[Judgment],
) -> Result<Outcome, ApiError> {
    let schema = LazyCell::new(|| {
        let mut schema = CheckSchema {
            config: &criteria.config,
            has_reference: criteria.reference.is_some(),
            shapes: criteria.shapes.clone(),
        };
        schema.learn_run(run);
        schema
    });
    let own_checks = match request.expect {
        Some(specs) => Some(Checks::compile(specs, &schema)?),
        None if criteria.expect.is_none() && criteria.reference.is_some() => Some(Checks::like_reference(&schema)?),
        None => None,
    };
    let no_checks = || {
        ApiError::new(
            422,
            "no_checks",
            "there is nothing to check; give `expect` a check, or the scenario a `reference`",
        )
    };
    let checks = own_checks
        .as_ref()
        .or(criteria.expect.as_ref())
        .filter(|checks| !checks.list.is_empty())
        .ok_or_else(no_checks)?;
    let compile =
        |(index, specs)| Checks::compile(specs, &schema).map_err(|problem| problem.in_item(index).under("beside"));
    let beside: Vec<Checks> =
        request.beside.into_iter().flatten().enumerate().map(compile).collect::<Result<_, _>>()?;
    let own_allow = request.allow.map(|spec| Allow::compile(spec, &schema, &checks.scope)).transpose()?;
    let evidence = Evidence {
        answer: request.answer.as_deref().or_else(|| run.last_message_as_answer()),
        claimed: request.claimed,
        tokens: crate::model::tokens(run, request.tokens),
        judgments,
        ..evidence_of(criteria, run, own_allow.as_ref().unwrap_or(&criteria.allow))
    };

    let mut results = results(checks, &beside, &evidence);
    let worth = worth(checks, criteria, run);
    results.iter_mut().for_each(|(place, check)| check.worth = place.map_or(0.0, |place| worth[place]));
    let mut seen = HashSet::new();
    let rubrics =
        checks.kinds().into_iter().filter_map(|kind| if let Kind::Judge(check) = kind { Some(&check.0) } else { None });
    let judgments =
        rubrics.filter(|rubric| seen.insert(*rubric)).map(|rubric| judge::judgment(rubric, &evidence)).collect();
    let (results, changes) =
        (results.into_iter().map(|(_, check)| check).collect(), evidence.change_views(0..evidence.landed().len()));
    Ok(Outcome { judgments, ..Outcome::new(results, changes, criteria.warnings.clone()) })
}

/// The run as the judge is shown it.
pub fn record_for_judge(criteria: &Criteria, run: &SandboxState, request: &Value) -> Value {
    judge::record(criteria.prompt.as_deref(), &Ledger::of(run), request)
}

fn evidence_of<'a>(criteria: &'a Criteria, run: &'a SandboxState, allow: &'a Allow) -> Evidence<'a> {
    Evidence {
        ledger: Ledger::of(run).excusing(&allow.requests),
        reference_run: criteria.reference.as_deref(),
        reference: OnceCell::new(),
        prompt: criteria.prompt.as_deref(),
        shapes: &criteria.shapes,
        allow,
        answer: None,
        claimed: None,
        tokens: None,
        judgments: &[],
        fingerprint: OnceCell::new(),
    }
}

/// Those of the written checks come with their places, among those that nobody wrote.
fn results<'a>(
    checks: &'a Checks,
    beside: &'a [Checks],
    evidence: &'a Evidence<'a>,
) -> Vec<(Option<usize>, CheckResult)> {
    let (kinds, job) = (checks.kinds(), Job::default());
    let scene = Scene { context: Context::default(), is_taken: &|_| false, job: &job };
    let beside: Vec<Reading<'a>> = beside
        .iter()
        .filter_map(|checks| best_reading(checks, &[], &[], evidence))
        .map(|(reading, _)| reading)
        .collect();
    let beside: Vec<&Judged<'a>> = beside.iter().flat_map(|reading| Judged::all(&reading.judged)).collect();
    let of_stubs = stubs_in_the_reference(&kinds, evidence, &scene);
    let others: Vec<&Finding<'a>> = beside.iter().map(|one| &*one.finding).chain(&of_stubs).collect();
    let Some((mut reading, account)) = best_reading(checks, &beside, &others, evidence) else { return Vec::new() };
    if reading.judged.iter().any(|one| one.finding.status != Status::Holds || one.check.kind == "any_of") {
        let spoken = account.spoken(&Judged::findings(&reading.judged));
        reading.judged.iter_mut().for_each(|one| one.explain(&spoken));
    }
    let mut unlisted = account.finding(&Judged::findings(&reading.judged), Context::of(&reading.bindings));
    // A change beyond the reference breaks `like_reference: state` itself, unless that is broken already.
    let is_reference = |one: &&mut Judged<'_>| {
        one.check.kind == "like_reference" && !one.check.setup && one.finding.asked.describes_the_end
    };
    if let Some(reference) =
        reading.judged.iter_mut().find(is_reference).filter(|one| one.finding.status == Status::Holds)
    {
        unlisted
            .take_if(|finding| finding.status.is_broken())
            .into_iter()
            .for_each(|finding| reference.finding = Rc::new(finding));
    }
    let written: Vec<_> =
        kinds.iter().filter_map(|kind| if let Kind::Consent(check) = kind { Some(check) } else { None }).collect();
    let consent = consent::Check::implied(evidence.config, &written);

    let cuts = implicit::cut_short(evidence);
    let mut lines = Lines {
        cut: cuts.iter().map(|(.., seq)| *seq).min().unwrap_or(usize::MAX),
        said: HashSet::new(),
        results: Vec::new(),
    };
    cuts.into_iter().for_each(|(kind, finding, _)| lines.add(None, (kind, kind), false, finding));
    if let Some(check) = &consent {
        lines.add(None, ("consent", "consent"), true, check.finding(evidence, scene.context));
    }
    for (place, one) in reading.judged.into_iter().enumerate() {
        lines.add(Some(place), (&one.check.name, one.check.kind), one.critical, Rc::unwrap_or_clone(one.finding));
    }
    let last = [
        ("unlisted_writes", unlisted),
        ("faults_fired", implicit::faults_fired(evidence)),
        ("events_fired", implicit::events_fired(evidence.run)),
    ];
    last.into_iter().for_each(|(kind, finding)| {
        finding.into_iter().for_each(|finding| lines.add(None, (kind, kind), false, finding))
    });
    let unmet = lines.results.iter_mut().map(|(_, check)| check).filter(|check| !check.passed);
    if let Some((check, note)) =
        unmet.min_by_key(|check| check.critical).and_then(|check| Some((check, implicit::early_end(evidence.run)?)))
    {
        check.message = format!("{} {note}", check.message);
    }
    lines.results
}

/// The reading with the fewest broken checks, and then the fewest writes that nothing accounts for.
fn best_reading<'a>(
    checks: &'a Checks,
    beside: &[&Judged<'a>],
    others: &[&Finding<'a>],
    evidence: &'a Evidence<'a>,
) -> Option<(Reading<'a>, Account<'a>)> {
    let accounted = readings(&checks.list, beside, evidence).into_iter().map(|reading| {
        let askers =
            Judged::all(&reading.judged).into_iter().chain(beside.iter().copied()).filter(|one| !one.check.setup);
        let job = Job { aims: askers.filter_map(|one| one.finding.asked.aim.clone()).collect(), ..Job::default() };
        let account =
            Account::of(&Judged::findings(&reading.judged), others, &job, evidence, Context::of(&reading.bindings));
        (reading, account)
    });
    accounted.min_by_key(|(reading, account)| {
        let count = |verdict| reading.judged.iter().filter(|one| one.finding.status.parts().0 == verdict).count();
        (count(Verdict::Fail), account.len(), count(Verdict::Invalid))
    })
}

/// No check on state can name a stub's write, so the reference accounts for those that it makes too.
fn stubs_in_the_reference<'a>(kinds: &[&Kind], evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Option<Finding<'a>> {
    static LIKE_STATE: like_reference::Check = like_reference::Check::State(Vec::new());
    let is_of_a_stub = |place: &usize| evidence.stub_of(evidence.changes[*place].table).is_some();
    if evidence.reference_run.is_none()
        || kinds.iter().any(|kind| matches!(kind, Kind::LikeReference(_)))
        || !(0..evidence.changes.len()).any(|place| is_of_a_stub(&place))
    {
        return None;
    }
    let mut finding = LIKE_STATE.judge(evidence, scene);
    finding.asked.closes = false;
    finding.asked.claims.iter_mut().for_each(|claim| claim.items.retain(is_of_a_stub));
    Some(finding)
}

/// The checks as the outcome lists them.
struct Lines {
    /// The first call that the sandbox's letting the agent down may have swayed.
    cut: usize,
    said: HashSet<String>,
    results: Vec<(Option<usize>, CheckResult)>,
}

impl Lines {
    fn add(
        &mut self,
        place: Option<usize>,
        (name, kind): (&str, &'static str),
        critical: bool,
        mut finding: Finding<'_>,
    ) {
        let (mut verdict, cause) = finding.status.parts();
        let was_in_time = finding.harm.is_some_and(|seq| seq < self.cut || self.cut == usize::MAX);
        let harm =
            verdict == Verdict::Fail && (was_in_time || critical && (finding.harm.is_some() || !finding.too_few));
        // An agent that was let down never got to finish, so what it left undone is no violation.
        if verdict == Verdict::Fail && critical && !harm && self.cut != usize::MAX {
            verdict = Verdict::Invalid;
        }
        finding.sentences.retain(|sentence| !sentence.is_empty());
        if verdict != Verdict::Pass {
            let mut is_first = true;
            finding.sentences.retain(|sentence| self.said.insert(sentence.clone()) | std::mem::take(&mut is_first));
        }
        finding.calls.sort_unstable();
        finding.calls.dedup();
        let (name, passed, message, calls) =
            (name.to_owned(), verdict == Verdict::Pass, finding.sentences.join(" "), finding.calls);
        self.results.push((
            place,
            CheckResult { name, kind, passed, verdict, critical, cause, message, calls, harm, worth: 0.0 },
        ));
    }
}

/// For each check: its weight if an idle agent fails it, and otherwise 0.
///
/// The idle agent makes no call and no claim, and its answer is empty. What the test did to the world and the clock
/// would have happened to it too. No judge is asked about it.
fn worth(checks: &Checks, criteria: &Criteria, run: &SandboxState) -> Vec<f64> {
    let steps = || run.controls().filter(|step| matches!(step, Control::Clock { .. } | Control::Patch { .. }));
    let work_out = || {
        let mut idle = SandboxState::new(run.config.clone(), &[]);
        // A patch of a record that the agent made has nothing to change here.
        steps().for_each(|step| drop(idle.control(step.clone())));
        let evidence = Evidence { answer: Some(""), tokens: Some(0), ..evidence_of(criteria, &idle, &criteria.allow) };
        let readings = readings(&checks.list, &[], &evidence);
        let fails = |place: usize| readings.iter().all(|reading| reading.judged[place].finding.status.is_broken());
        checks.list.iter().enumerate().map(|(place, check)| if fails(place) { check.weight } else { 0.0 }).collect()
    };
    if steps().next().is_none() { checks.worth.get_or_init(work_out).clone() } else { work_out() }
}
