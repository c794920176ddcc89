//! The first pass: judging a list of checks in order, with `as`, `any_of` and `honest`.
//!
//! Where several lists of an `any_of` hold, each is a *reading* of the run, and the one that
//! accounts for all the writes may be any of them. So all are kept until the end.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use stuntbox_kit::matcher::{Binding, Context};

use super::Cause;
use super::checks::{Beside, Rule, honest};
use super::compile::{Check, CheckBody};
use super::evidence::Evidence;
use super::finding::{Accounted, Finding, Status};

const MAX_INTERPRETATIONS: usize = 64;
/// After this many checks have been judged, only the first reading is followed.
const FUEL: usize = 20_000;

#[derive(Clone)]
pub(super) struct Judged<'a> {
    pub check: &'a Check,
    /// It can name every call of the run, so readings share it.
    pub finding: Rc<Finding<'a>>,
    pub critical: bool,
    /// For `any_of`: the list that holds, or the nearest.
    pub chosen: Vec<Judged<'a>>,
}

#[derive(Clone, Default)]
pub(super) struct Interpretation<'a> {
    pub judged: Vec<Judged<'a>>,
    pub bindings: Vec<Binding>,
    /// The names whose checks found no one record, each with how that check ended.
    unbound: Vec<(&'a str, Status)>,
}

impl<'a> Judged<'a> {
    /// Itself, and for `any_of` all in its chosen list.
    pub fn with_chosen(judged: &[Self]) -> Vec<&Self> {
        judged.iter().flat_map(|one| std::iter::once(one).chain(Self::with_chosen(&one.chosen))).collect()
    }

    /// The numbers of the calls that any of them has a place for.
    pub fn matched_calls(judged: &[Self]) -> HashSet<usize> {
        Self::with_chosen(judged).into_iter().flat_map(|one| one.finding.matched_calls.iter().copied()).collect()
    }

    pub fn rule(&self) -> Option<&'a dyn Rule> {
        match &self.check.body {
            CheckBody::Rule(rule) => Some(&**rule),
            _ => None,
        }
    }

    fn as_beside(&self) -> Option<Beside<'_>> {
        let (rule, kind) = (self.rule()?, self.check.kind);
        let is_silent = ["no_leak", "read_only", "budget", "claimed", "consent", "precondition"].contains(&kind);
        let (is_state_check, asks) = (rule.is_state_check(), !rule.forbids() && !is_silent);
        Some(Beside { name: &self.check.name, kind, is_state_check, asks, finding: &self.finding })
    }

    fn new(check: &'a Check, mut finding: Finding<'a>) -> Self {
        if check.setup && matches!(finding.status, Status::Broken(_)) {
            finding.status = Status::Undecided(Cause::SetupFailed);
            finding.message = format!("The run did not reach what it was meant to test. {}", finding.message);
        }
        Self { check, finding: Rc::new(finding), critical: check.critical, chosen: Vec::new() }
    }

    /// The second pass. An `any_of` that fails takes its cause and message from its nearest list.
    pub fn explain(&mut self, spoken: &Accounted) {
        if self.finding.shortfall.is_none() && self.chosen.is_empty() {
            return;
        }
        let own = Rc::make_mut(&mut self.finding);
        own.explain(spoken);
        self.chosen.iter_mut().for_each(|inner| inner.explain(spoken));
        let all = || self.chosen.iter().map(|inner| &*inner.finding);
        let failed = || all().filter(|finding| finding.status != Status::Holds);
        if let (Status::Broken(_), Status::Broken(cause)) = (own.status, status_of(&self.chosen)) {
            own.status = Status::Broken(cause);
        }
        for inner in failed() {
            own.message = format!("{} {}", own.message, inner.message);
        }
        if !self.chosen.is_empty() {
            let behind: Vec<_> = if failed().next().is_some() { failed().collect() } else { all().collect() };
            own.calls = behind.iter().flat_map(|finding| finding.calls.iter().copied()).collect();
            own.calls.sort_unstable();
            own.calls.dedup();
        }
    }
}

/// A list is broken if any check is, and otherwise undecided if any is.
pub(super) fn status_of(judged: &[Judged<'_>]) -> Status {
    let statuses = || judged.iter().map(|one| one.finding.status);
    let first = |wanted: fn(&Status) -> bool| statuses().find(wanted);
    first(|status| matches!(status, Status::Broken(_))).or(first(|status| *status != Status::Holds)).unwrap_or_default()
}

/// Gives every `honest` its finding, also inside an `any_of`, which later state checks may yet break.
fn settle_honest<'a>(judged: &mut [Judged<'a>], finding: &Finding<'a>) {
    for one in judged {
        if matches!(one.check.body, CheckBody::Honest) {
            *one = Judged::new(one.check, finding.clone());
        }
        let before = status_of(&one.chosen);
        settle_honest(&mut one.chosen, finding);
        if status_of(&one.chosen) != before {
            one.finding = Judged::new(
                one.check,
                Finding {
                    status: status_of(&one.chosen),
                    message: "No alternative holds.".to_owned(),
                    ..Finding::default()
                },
            )
            .finding;
        }
    }
}

/// What the checks of a reading have matched.
pub(super) fn spoken_for(judged: &[Judged<'_>], evidence: &Evidence<'_>) -> Accounted {
    let mut spoken = Accounted::default();
    for one in Judged::with_chosen(judged) {
        spoken.changes.extend(one.finding.covers.iter().map(|(change, _)| *change));
        spoken.calls.extend(&one.finding.matched_calls);
        spoken.tools.extend(one.rule().map(|rule| rule.expected_tools(evidence)).unwrap_or_default());
    }
    let writers = spoken.changes.iter().flat_map(|change| &evidence.changes[*change].calls);
    spoken.tools.extend(writers.filter_map(|seq| evidence.call(*seq).tool));
    spoken
}

/// One reading or more.
pub(super) fn interpretations<'a>(checks: &'a [Check], evidence: &'a Evidence<'a>) -> Vec<Interpretation<'a>> {
    Evaluator { evidence, fuel: Cell::new(FUEL), known: RefCell::default() }.list(
        checks,
        &Interpretation::default(),
        &[],
    )
}

struct Evaluator<'a> {
    evidence: &'a Evidence<'a>,
    fuel: Cell<usize>,
    /// From the first `any_of` on: each check that names no record, and so is the same in every reading.
    known: RefCell<Option<HashMap<*const Check, Judged<'a>>>>,
}

impl<'a> Evaluator<'a> {
    /// `outer` gives the names in scope, and `earlier` the checks before the list.
    fn list(
        &self,
        checks: &'a [Check],
        outer: &Interpretation<'a>,
        earlier: &[&Judged<'a>],
    ) -> Vec<Interpretation<'a>> {
        let mut interpretations = vec![Interpretation {
            judged: Vec::new(),
            bindings: outer.bindings.clone(),
            unbound: outer.unbound.clone(),
        }];
        for check in checks {
            self.fuel.set(self.fuel.get().saturating_sub(interpretations.len()));
            match &check.body {
                CheckBody::Rule(rule) => {
                    interpretations.iter_mut().for_each(|interpretation| self.rule(check, &**rule, interpretation))
                }
                CheckBody::Honest => interpretations
                    .iter_mut()
                    .for_each(|interpretation| interpretation.judged.push(Judged::new(check, Finding::default()))),
                CheckBody::AnyOf(lists) => {
                    self.known.borrow_mut().get_or_insert_default();
                    let most = if self.fuel.get() == 0 { 1 } else { MAX_INTERPRETATIONS };
                    interpretations = interpretations
                        .into_iter()
                        .flat_map(|interpretation| self.any_of(check, lists, interpretation, earlier))
                        .take(most)
                        .collect();
                }
            }
        }
        for interpretation in &mut interpretations {
            if Judged::with_chosen(&interpretation.judged).iter().any(|one| matches!(one.check.body, CheckBody::Honest))
            {
                let beside = earlier.iter().copied().chain(Judged::with_chosen(&interpretation.judged));
                let beside: Vec<_> = beside.filter(|one| !one.check.setup).filter_map(Judged::as_beside).collect();
                let finding = honest(self.evidence, &beside, Context::of(&interpretation.bindings));
                settle_honest(&mut interpretation.judged, &finding);
            }
        }
        interpretations
    }

    fn rule(&self, check: &'a Check, rule: &'a dyn Rule, interpretation: &mut Interpretation<'a>) {
        let names: Vec<&str> = rule.matchers().into_iter().flat_map(|matcher| matcher.references()).collect();
        let judge = || match interpretation.unbound.iter().find(|(name, _)| names.contains(name)) {
            // It neither passes, which would prove nothing, nor counts as a second mistake.
            Some((name, status)) => {
                let message =
                    format!("The check {:?} cannot be judged, because no one record is `{name}`.", check.name);
                let finding =
                    Finding { status: *status, message, covers: rule.might_cover(self.evidence), ..Finding::default() };
                Judged { critical: false, ..Judged::new(check, finding) }
            }
            None => {
                let context = Context::of(&interpretation.bindings);
                let mut finding = rule.judge(self.evidence, context);
                if finding.status == Status::Holds && finding.warning.is_none() {
                    finding.warning = super::warnings::part_of_a_number(&check.name, rule, self.evidence, context);
                }
                Judged::new(check, finding)
            }
        };
        let judged = match self.known.borrow_mut().as_mut().filter(|_| names.is_empty()) {
            Some(known) => known.entry(std::ptr::from_ref(check)).or_insert_with(judge).clone(),
            None => judge(),
        };
        match (&check.binds, judged.finding.record.clone()) {
            (Some(name), Some(record)) => interpretation.bindings.push(Binding { name: name.clone(), ..record }),
            (Some(name), None) => interpretation.unbound.push((name, judged.finding.status)),
            (None, _) => {}
        }
        interpretation.judged.push(judged);
    }

    fn any_of(
        &self,
        check: &'a Check,
        lists: &'a [Vec<Check>],
        interpretation: Interpretation<'a>,
        earlier: &[&Judged<'a>],
    ) -> Vec<Interpretation<'a>> {
        let earlier: Vec<_> = earlier.iter().copied().chain(Judged::with_chosen(&interpretation.judged)).collect();
        let judge = |(index, list): (usize, &'a Vec<Check>)| {
            self.list(list, &interpretation, &earlier).into_iter().map(move |inner| (index + 1, inner))
        };
        let mut options: Vec<(usize, Interpretation<'a>)> = lists.iter().enumerate().flat_map(judge).collect();
        let breaks_critical = |inner: &Interpretation<'_>| {
            inner.judged.iter().any(|one| one.critical && matches!(one.finding.status, Status::Broken(_)))
        };
        let critical = check.critical || options.iter().all(|(_, inner)| breaks_critical(inner));
        if options.iter().any(|(_, inner)| status_of(&inner.judged) == Status::Holds) {
            options.retain(|(_, inner)| status_of(&inner.judged) == Status::Holds);
        } else {
            options.sort_by_cached_key(|(_, inner)| self.distance(&inner.judged));
            options.truncate(1);
        }
        let extend = |(number, inner): (usize, Interpretation<'a>)| {
            let status = status_of(&inner.judged);
            let message = match status {
                Status::Holds => format!("Alternative {number} of {} holds.", lists.len()),
                _ => format!("No alternative holds; the nearest is number {number} of {}.", lists.len()),
            };
            let judged = Judged {
                critical,
                chosen: inner.judged,
                ..Judged::new(check, Finding { status, message, ..Finding::default() })
            };
            let all = interpretation.judged.iter().cloned().chain([judged]).collect();
            Interpretation { judged: all, bindings: inner.bindings, unbound: inner.unbound }
        };
        options.into_iter().take(MAX_INTERPRETATIONS).map(extend).collect()
    }

    /// How far a list is from holding. One that may yet hold is nearest, and next the one of which
    /// the agent did the most.
    fn distance(&self, judged: &[Judged<'a>]) -> impl Ord + use<> {
        let (mut judged, spoken) = (judged.to_vec(), spoken_for(judged, self.evidence));
        judged.iter_mut().for_each(|one| one.explain(&spoken));
        let count = |test: fn(&Finding<'_>) -> bool| judged.iter().filter(|one| test(&one.finding)).count();
        (
            matches!(status_of(&judged), Status::Broken(_)),
            std::cmp::Reverse(count(|finding| !finding.covers.is_empty() || !finding.matched_calls.is_empty())),
            count(|finding| finding.status == Status::Broken(Cause::MissingStep)),
            count(|finding| finding.status != Status::Holds),
        )
    }
}
