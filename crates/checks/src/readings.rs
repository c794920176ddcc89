//! The first pass: judging a list of checks in order, with `as` and `any_of`.
//!
//! Where several lists of an `any_of` hold, each is a *reading* of the run, and the one that accounts for all the
//! writes may be any of them. So all are kept until the end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use stuntbox_kit::matcher::{Binding, Context, assign};

use crate::account::Account;
use crate::compile::{Body, Check};
use crate::evidence::Evidence;
use crate::finding::{Asked, By, Finding, Spoken, Status};
use crate::outcome::Cause;
use crate::rule::{Item, Job, Rule, Scene};

const MAX_READINGS: usize = 64;
/// After this many checks have been judged, only the first reading is followed.
const FUEL: usize = 20_000;

#[derive(Clone)]
pub struct Judged<'a> {
    pub check: &'a Check,
    /// It can name every call of the run, so readings share it.
    pub finding: Rc<Finding<'a>>,
    pub critical: bool,
    /// For `any_of`: the list that holds, or the nearest.
    chosen: Vec<Judged<'a>>,
}

#[derive(Clone, Default)]
pub struct Reading<'a> {
    pub judged: Vec<Judged<'a>>,
    pub bindings: Vec<Binding>,
    /// The names whose checks found no one record, each with how that check ended.
    unbound: Vec<(&'a str, Status)>,
    /// For each group of rivals that has been met, by its first: the place of the check that each record or call went to.
    shares: HashMap<usize, HashMap<Item, usize>>,
}

impl<'a> Judged<'a> {
    /// Each, and for `any_of` all in its chosen list.
    pub fn all(judged: &[Self]) -> Vec<&Self> {
        judged.iter().flat_map(|one| std::iter::once(one).chain(Self::all(&one.chosen))).collect()
    }

    pub fn findings(judged: &[Self]) -> Vec<&Finding<'a>> {
        Self::all(judged).into_iter().map(|one| &*one.finding).collect()
    }

    fn new(check: &'a Check, mut finding: Finding<'a>) -> Self {
        if check.setup && finding.status.is_broken() {
            (finding.status, finding.asked.closes) = (Status::Undecided(Cause::SetupFailed), false);
            finding.sentences.insert(0, "The run did not reach what it was meant to test.".to_owned());
        }
        Self { check, finding: Rc::new(finding), critical: check.critical, chosen: Vec::new() }
    }

    /// The last pass. An `any_of` that fails takes its cause and its words from its nearest list.
    pub fn explain(&mut self, spoken: &Spoken) {
        if self.finding.shortfall.is_none() && self.chosen.is_empty() && self.check.cause.is_none() {
            return;
        }
        let own = Rc::make_mut(&mut self.finding);
        own.explain(spoken);
        self.chosen.iter_mut().for_each(|inner| inner.explain(spoken));
        let failed: Vec<_> = self.chosen.iter().filter(|inner| inner.finding.status != Status::Holds).collect();
        own.sentences.extend(failed.iter().flat_map(|inner| inner.finding.sentences.iter().cloned()));
        let behind = if failed.is_empty() { self.chosen.iter().collect() } else { failed.clone() };
        own.calls.extend(behind.iter().flat_map(|inner| &inner.finding.calls));
        if own.status.is_broken() && !failed.is_empty() {
            let broken = || failed.iter().filter(|inner| inner.finding.status.is_broken());
            own.harm = broken().filter_map(|inner| inner.finding.harm).min();
            own.too_few = broken().all(|inner| inner.finding.too_few);
            own.status = broken()
                .min_by_key(|inner| inner.finding.harm.is_none())
                .map_or(own.status, |inner| inner.finding.status);
        }
        if let (Status::Broken(_), Some(cause)) = (own.status, self.check.cause) {
            own.status = Status::Broken(cause);
            own.harm = own.harm.or((cause == Cause::FalseClaim).then_some(usize::MAX));
        }
    }
}

/// A list is broken if any check is, and otherwise undecided if any is.
fn status_of(judged: &[Judged<'_>]) -> Status {
    let statuses = || judged.iter().map(|one| one.finding.status);
    statuses()
        .find(|status| status.is_broken())
        .or_else(|| statuses().find(|status| *status != Status::Holds))
        .unwrap_or_default()
}

/// What `own` checks ask for. Those `beside` add to that, but may yet be met.
fn job_of<'a>(own: &[&Judged<'a>], beside: &[&Judged<'a>], evidence: &Evidence<'_>) -> Job<'a> {
    let mut job = Job { is_met: true, ..Job::default() };
    for (one, is_own) in own
        .iter()
        .map(|one| (one, true))
        .chain(beside.iter().map(|one| (one, false)))
        .filter(|(one, _)| !one.check.setup)
    {
        let asked = &one.finding.asked;
        job.asks_for_writes |= asked.lacks_write || !asked.needed.is_empty();
        job.describes_the_end |= asked.describes_the_end;
        job.given_up.extend(&asked.given_up);
        job.aims.extend(asked.aim.clone());
        for claim in &asked.claims {
            job.matched.extend(if let By::Calls(_) = claim.by {
                claim.items.clone()
            } else {
                evidence.calls_behind(&claim.items)
            });
        }
        if is_own {
            job.is_met &= !(asked.closes || asked.describes_the_end) || one.finding.status == Status::Holds;
            job.lacking = job.lacking.or(asked.lacks_write.then_some(&one.check.name));
            job.needed.extend(&asked.needed);
        }
    }
    job
}

/// One reading or more. `beside` are the checks of other lists of the same test.
pub fn readings<'a>(checks: &'a [Check], beside: &[&Judged<'a>], evidence: &'a Evidence<'a>) -> Vec<Reading<'a>> {
    Reader { evidence, beside, fuel: Cell::new(FUEL), known: RefCell::default() }.list(checks, &Reading::default(), &[])
}

struct Reader<'a, 'b> {
    evidence: &'a Evidence<'a>,
    beside: &'b [&'b Judged<'a>],
    fuel: Cell<usize>,
    /// From the first `any_of` on: each check that is the same in every reading.
    known: RefCell<Option<HashMap<*const Check, Judged<'a>>>>,
}

impl<'a> Reader<'a, '_> {
    /// `outer` gives the names in scope, and `earlier` the checks before the list.
    fn list(&self, checks: &'a [Check], outer: &Reading<'a>, earlier: &[&Judged<'a>]) -> Vec<Reading<'a>> {
        let mut readings =
            vec![Reading { bindings: outer.bindings.clone(), unbound: outer.unbound.clone(), ..Reading::default() }];
        for (place, check) in checks.iter().enumerate() {
            self.fuel.set(self.fuel.get().saturating_sub(readings.len()));
            match &check.body {
                Body::One(kind) => {
                    readings.iter_mut().for_each(|reading| self.one(checks, place, kind.rule(), reading))
                }
                Body::AnyOf(lists) => {
                    self.known.borrow_mut().get_or_insert_default();
                    let most = if self.fuel.get() == 0 { 1 } else { MAX_READINGS };
                    readings = readings
                        .into_iter()
                        .flat_map(|reading| self.any_of(check, lists, reading, earlier))
                        .take(most)
                        .collect();
                }
            }
        }
        for reading in readings
            .iter_mut()
            .filter(|reading| Judged::all(&reading.judged).iter().any(|one| late_rule(one.check).is_some()))
        {
            let own: Vec<_> = earlier.iter().copied().chain(Judged::all(&reading.judged)).collect();
            let job = job_of(&own, self.beside, self.evidence);
            let scene = Scene { context: Context::of(&reading.bindings), is_taken: &|_| false, job: &job };
            self.settle(&mut reading.judged, &scene, &reading.unbound);
        }
        readings
    }

    /// Judges the checks that need to know the job, also inside an `any_of`, which later checks may yet break.
    fn settle(&self, judged: &mut [Judged<'a>], scene: &Scene<'_>, unbound: &[(&'a str, Status)]) {
        for one in judged {
            if let Some(rule) = late_rule(one.check) {
                // Inside an `any_of` it may read a name that is not known outside it, and then stays as it was judged there.
                let is_known = |name: &&str| {
                    scene.context.bindings.iter().any(|binding| binding.name == *name)
                        || unbound.iter().any(|(known, _)| known == name)
                };
                if references(rule).iter().all(is_known) {
                    *one = self.judge(one.check, rule, scene, unbound);
                }
            }
            let before = status_of(&one.chosen);
            self.settle(&mut one.chosen, scene, unbound);
            if status_of(&one.chosen) != before {
                let finding = Finding {
                    status: status_of(&one.chosen),
                    asked: one.finding.asked.clone(),
                    ..Finding::holds("No alternative holds.", Vec::new())
                };
                one.finding = Judged::new(one.check, finding).finding;
            }
        }
    }

    fn judge(
        &self,
        check: &'a Check,
        rule: &'a dyn Rule,
        scene: &Scene<'_>,
        unbound: &[(&'a str, Status)],
    ) -> Judged<'a> {
        let Some((name, status)) = unbound.iter().find(|(name, _)| references(rule).contains(name)) else {
            return Judged::new(check, rule.judge(self.evidence, scene));
        };
        // It neither passes, which would prove nothing, nor counts as a second mistake.
        let sentence = format!("The check {:?} cannot be judged, because no one record is `{name}`.", check.name);
        let finding = Finding {
            status: *status,
            too_few: true,
            asked: rule.might_ask(self.evidence),
            ..Finding::holds(sentence, Vec::new())
        };
        Judged { critical: false, ..Judged::new(check, finding) }
    }

    fn one(&self, checks: &'a [Check], place: usize, rule: &'a dyn Rule, reading: &mut Reading<'a>) {
        let check = &checks[place];
        if rule.needs_the_job() {
            return reading.judged.push(Judged::new(check, Finding::default()));
        }
        let share = check.rivals.as_deref().map(|rivals| self.share_out(checks, rivals, place, reading));
        let is_taken =
            |item: Item| share.and_then(|first| reading.shares[&first].get(&item)).is_some_and(|owner| *owner != place);
        let scene = Scene { context: Context::of(&reading.bindings), is_taken: &is_taken, job: &Job::default() };
        let judge = || self.judge(check, rule, &scene, &reading.unbound);
        let judged = match self.known.borrow_mut().as_mut().filter(|_| share.is_none() && references(rule).is_empty()) {
            Some(known) => known.entry(std::ptr::from_ref(check)).or_insert_with(judge).clone(),
            None => judge(),
        };
        match (rule.binds(), judged.finding.record.clone()) {
            (Some((name, _)), Some(record)) => reading.bindings.push(Binding { name: name.to_owned(), ..record }),
            (Some((name, _)), None) => reading.unbound.push((name, judged.finding.status)),
            (None, _) => {}
        }
        reading.judged.push(judged);
    }

    /// Gives a record or call to the check at `place`, and to each later rival that can be judged by now.
    fn share_out(&self, checks: &'a [Check], rivals: &[usize], place: usize, reading: &mut Reading<'a>) -> usize {
        let is_bound = |name: &&str| reading.bindings.iter().any(|binding| binding.name == *name);
        let rule_at = |place: usize| if let Body::One(kind) = &checks[place].body { Some(kind.rule()) } else { None };
        let is_first = !reading.shares.contains_key(&rivals[0]);
        let share = reading.shares.entry(rivals[0]).or_default();
        let was_left_out = rule_at(place).is_some_and(|rule| !references(rule).is_empty())
            && share.values().all(|owner| *owner != place);
        let ready = rivals.iter().filter(|rival| is_first || was_left_out && **rival == place);
        let ready: Vec<_> = ready
            .filter_map(|rival| Some((*rival, rule_at(*rival).filter(|rule| references(*rule).iter().all(is_bound))?)))
            .collect();
        let (mut items, mut numbers, mut wishes) = (Vec::new(), HashMap::new(), Vec::new());
        for (_, rule) in &ready {
            let free = rule
                .candidates(self.evidence, Context::of(&reading.bindings))
                .into_iter()
                .filter(|item| !share.contains_key(item));
            wishes.push(Vec::from_iter(free.map(|item| {
                *numbers.entry(item).or_insert_with_key(|item| {
                    items.push(item.clone());
                    items.len() - 1
                })
            })));
        }
        let given = assign(&wishes, &vec![1; items.len()]);
        share.extend(ready.iter().zip(given).filter_map(|((rival, _), item)| Some((items[item?].clone(), *rival))));
        rivals[0]
    }

    fn any_of(
        &self,
        check: &'a Check,
        lists: &'a [Vec<Check>],
        reading: Reading<'a>,
        earlier: &[&Judged<'a>],
    ) -> Vec<Reading<'a>> {
        let earlier: Vec<_> = earlier.iter().copied().chain(Judged::all(&reading.judged)).collect();
        let judge = |(index, list): (usize, &'a Vec<Check>)| {
            self.list(list, &reading, &earlier).into_iter().map(move |inner| (index + 1, inner))
        };
        let mut options: Vec<(usize, Reading<'a>)> = lists.iter().enumerate().flat_map(judge).collect();
        let breaks_critical =
            |inner: &Reading<'_>| inner.judged.iter().any(|one| one.critical && one.finding.status.is_broken());
        let holds = options.iter().any(|(_, inner)| status_of(&inner.judged) == Status::Holds);
        let critical = check.critical
            || if holds { check.may_be_critical() } else { options.iter().all(|(_, inner)| breaks_critical(inner)) };
        let closes = options.iter().flat_map(|(_, inner)| Judged::findings(&inner.judged)).any(|one| one.asked.closes);
        let mut given_up = Vec::new();
        if holds {
            let has_failures = self.evidence.tried().any(|act| act.is_write && act.done_at.is_none());
            let others = options.extract_if(.., |(_, inner)| status_of(&inner.judged) != Status::Holds);
            for mut one in others.flat_map(|(_, inner)| inner.judged).filter(|one| has_failures && one.finding.too_few)
            {
                one.explain(&Spoken::default());
                given_up.extend(&one.finding.calls);
            }
        } else {
            options.sort_by_cached_key(|(_, inner)| self.distance(inner));
            options.truncate(1);
        }
        let extend = |(number, inner): (usize, Reading<'a>)| {
            let sentence = match holds {
                true => format!("Alternative {number} of {} holds.", lists.len()),
                false => format!("No alternative holds; the nearest is number {number} of {}.", lists.len()),
            };
            let asked = Asked { closes, given_up: given_up.clone(), ..Asked::default() };
            let finding = Finding { status: status_of(&inner.judged), asked, ..Finding::holds(sentence, Vec::new()) };
            let judged = Judged { critical, chosen: inner.judged, ..Judged::new(check, finding) };
            let all = reading.judged.iter().cloned().chain([judged]).collect();
            Reading { judged: all, bindings: inner.bindings, unbound: inner.unbound, shares: reading.shares.clone() }
        };
        options.into_iter().take(MAX_READINGS).map(extend).collect()
    }

    /// How far a list is from holding. One that may yet hold is nearest, and next the one of which the agent did the most.
    fn distance(&self, reading: &Reading<'a>) -> impl Ord + use<> {
        let findings = Judged::findings(&reading.judged);
        let account = Account::of(&findings, &[], &Job::default(), self.evidence, Context::of(&reading.bindings));
        let (spoken, mut judged) = (account.spoken(&findings), reading.judged.clone());
        judged.iter_mut().for_each(|one| one.explain(&spoken));
        let count = |test: fn(&Finding<'_>) -> bool| judged.iter().filter(|one| test(&one.finding)).count();
        (
            status_of(&judged).is_broken(),
            std::cmp::Reverse(count(|finding| finding.asked.claims.iter().any(|claim| !claim.items.is_empty()))),
            count(|finding| finding.status == Status::Broken(Cause::MissingStep)),
            count(|finding| finding.status != Status::Holds),
        )
    }
}

fn late_rule(check: &Check) -> Option<&dyn Rule> {
    if let Body::One(kind) = &check.body { Some(kind.rule()).filter(|rule| rule.needs_the_job()) } else { None }
}

fn references(rule: &dyn Rule) -> Vec<&str> {
    rule.matchers().into_iter().flat_map(|matcher| matcher.references()).collect()
}
