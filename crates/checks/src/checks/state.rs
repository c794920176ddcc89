//! `created`, `updated`, `deleted` and `exists`.

use stuntbox_engine::sandbox::Change;
use stuntbox_kit::matcher::{Binding, Context, Difference, Matcher, Scope};
use stuntbox_kit::{Id, Op, Problem, Record, World};

use super::count::{Count, found};
use super::missing_change::Wanted;
use super::{Rule, field_changes};
use crate::evidence::Evidence;
use crate::finding::{Cover, Finding, Status};
use crate::{CheckSchema, CheckSpec, messages};

pub struct State {
    /// None for `exists`.
    op: Option<Op>,
    table: usize,
    filter: Matcher,
    after: Matcher,
    /// The fields that `after` names.
    may_change: Vec<Vec<String>>,
    count: Count,
    /// What makes a record live, where only those count.
    live: Option<Matcher>,
}

impl State {
    pub fn compile(
        op: Option<Op>,
        name: &str,
        spec: &CheckSpec,
        check_schema: &CheckSchema<'_>,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let kind = op.map_or("exists", Op::name);
        let table = if op.is_some() {
            check_schema.changeable(name)
        } else {
            check_schema.config.catalog.collection_number(name)
        };
        let table = table.map_err(|problem| problem.under(kind))?;
        let collection = &check_schema.config.catalog.collections()[table];
        if op == Some(Op::Deleted) && collection.permanent {
            let message =
                format!("records of {name} never go away, they only change; use `updated: {name}` with `after`");
            return Err(Problem::at(kind, message));
        }
        let filter = check_schema.matcher(table, "where", spec.filter.as_ref(), scope)?;
        let after = check_schema.matcher(table, "after", spec.after.as_ref(), scope)?;
        let count = Count::compile(
            spec.count.as_ref(),
            if op.is_none() && spec.binds.is_none() { Count::SOME } else { Count::ONE },
        )?;
        if spec.binds.is_some() && count != Count::ONE {
            return Err(Problem::at("as", "names one record, so the count must be 1"));
        }
        let named = filter.paths();
        let is_named =
            |path: &Vec<String>| named.iter().any(|other| path.starts_with(other) || other.starts_with(path));
        let live = collection
            .live
            .clone()
            .filter(|live| matches!(op, None | Some(Op::Created)) && !live.paths().iter().any(is_named));
        Ok(Self { op, table, may_change: after.paths(), filter, after, count, live })
    }

    fn is_about(&self, change: &Change) -> bool {
        change.table == self.table && self.op.map_or(change.after.is_some(), |op| change.op() == op)
    }

    fn record_matches(&self, id: &str, record: &serde_json::Value, context: Context<'_>) -> bool {
        self.filter.matches_record(id, record, context)
            && self.live.as_ref().is_none_or(|live| live.matches_record(id, record, Context::default()))
    }

    /// "At the start" is the scenario's start, or just before the agent's first write if the
    /// test has patched the record since.
    fn matched_at_start(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let at_start = evidence.config.start.tables()[self.table].get(&change.id);
        change.before.iter().chain(at_start).any(|record| self.filter.matches_record(&change.id, record, context))
    }

    fn matches(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        self.is_about(change)
            && match self.op {
                None | Some(Op::Created) => self.record_matches(&change.id, change.record(), context),
                _ => {
                    self.matched_at_start(change, evidence, context)
                        && self.after.matches_record(&change.id, change.record(), context)
                }
            }
    }

    /// Whether a change that does not match could have been meant as the one wanted. An edit of another
    /// record's other fields could not.
    fn is_related(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let edits_any = |paths: &[Vec<String>]| {
            field_changes(change).iter().any(|edit| paths.iter().any(|path| edit.lies_under(path)))
        };
        self.is_about(change)
            && match (self.op, change.op()) {
                (None, Op::Updated) => {
                    self.matched_at_start(change, evidence, context)
                        || self.filter.names_id(&change.id, context)
                        || edits_any(&self.filter.paths())
                }
                (_, Op::Updated) => {
                    self.may_change.is_empty()
                        || self.matched_at_start(change, evidence, context)
                        || edits_any(&self.may_change)
                }
                _ => true,
            }
    }

    fn differences(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> Vec<Difference> {
        let now = |matcher: &Matcher| matcher.differences(&change.id, change.record(), context);
        match (self.op, &change.before) {
            (Some(Op::Updated | Op::Deleted), _) if self.matched_at_start(change, evidence, context) => {
                now(&self.after)
            }
            (Some(Op::Updated | Op::Deleted), Some(before)) => {
                [self.filter.differences(&change.id, before, context), now(&self.after)].concat()
            }
            _ => [Some(&self.filter), self.live.as_ref()].into_iter().flatten().flat_map(now).collect(),
        }
    }

    /// `1 new booking with passenger_name "A. Rivera"`, with `how_many` for the first words.
    fn describe(&self, evidence: &Evidence<'_>, context: Context<'_>, how_many: impl Fn(&str) -> String) -> String {
        let adjective = match self.op {
            Some(Op::Created) => "new ",
            Some(Op::Updated) => "changed ",
            Some(Op::Deleted) => "deleted ",
            None => "",
        };
        let filter = messages::condition(
            if self.op == Some(Op::Updated) { "that had" } else { "with" },
            &self.filter.describe(context),
        );
        let after = messages::condition(
            if filter.is_empty() { "that now has" } else { "and now has" },
            &self.after.describe(context),
        );
        format!("{}{filter}{after}", how_many(&format!("{adjective}{}", evidence.collection(self.table).noun)))
    }

    /// The records that match, for each of the evidence's views.
    fn records(
        &self,
        matched: &[bool],
        evidence: &Evidence<'_>,
        context: Context<'_>,
    ) -> Vec<Vec<(Id, Option<Record>)>> {
        if self.op.is_some() {
            let record = |change: &Change| (change.id.clone(), change.after.clone().or(change.before.clone()));
            let of_view = |view: &Vec<usize>| {
                view.iter().filter(|place| matched[**place]).map(|place| record(&evidence.changes[*place])).collect()
            };
            return evidence.views.iter().map(of_view).collect();
        }
        let of_world = |world: &World| {
            let rows =
                world.tables()[self.table].iter().filter(|(id, record)| self.record_matches(id, record, context));
            rows.map(|(id, record)| (id.clone(), Some(record.clone()))).collect()
        };
        [Some(evidence.run.world()), evidence.run.eventual_world()].into_iter().flatten().map(of_world).collect()
    }
}

impl Rule for State {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let is_over = |context| {
            let matched: Vec<bool> =
                evidence.changes.iter().map(|change| self.matches(change, evidence, context)).collect();
            self.records(&matched, evidence, context).iter().any(|records| records.len() > self.count.max)
        };
        let is_over = self.count.is_only_a_cap() && is_over(context.forbidding());
        let context = if is_over { context.forbidding() } else { self.count.context(context) };
        let matched: Vec<bool> =
            evidence.changes.iter().map(|change| self.matches(change, evidence, context)).collect();
        let places: Vec<usize> = (0..matched.len()).filter(|place| matched[*place]).collect();
        let views = self.records(&matched, evidence, context);
        let (now, most) = (&views[0], views.iter().max_by_key(|records| records.len()).unwrap_or(&views[0]));
        let ids = |records: &[(Id, Option<Record>)]| {
            let mut ids: Vec<&Id> = records.iter().map(|(id, _)| id).collect();
            ids.sort_unstable();
            messages::listed(ids.into_iter().map(|id| id.to_string()))
        };
        let expected = || format!("Expected {}", self.describe(evidence, context, |noun| self.count.of(noun)));
        let calls = evidence.calls_behind(&places);

        let mut finding = if most.len() > self.count.max {
            let story = messages::story(&calls, evidence);
            let forbidden = places.first().filter(|_| self.count.is_none() && most.len() == 1);
            let gist = forbidden.map(|place| messages::gist(&evidence.changes[*place], evidence)).unwrap_or_default();
            let message = format!("{}, found {}: {}{gist}. {story}", expected(), most.len(), ids(most));
            Finding::broken(self.count.cause_of_too_many(), message.trim_end(), calls)
        } else if now.len() < self.count.min {
            let message = format!(
                "{}, found {}{}.",
                expected(),
                found(now.len()),
                if now.is_empty() { String::new() } else { format!(": {}", ids(now)) }
            );
            let bindings = context.bindings.to_vec();
            let calls = if now.is_empty() { Vec::new() } else { calls };
            Finding::too_few(message, calls, move |spoken| {
                let context = Context::of(&bindings);
                let differences = |change: &Change| {
                    self.is_related(change, evidence, context).then(|| self.differences(change, evidence, context))
                };
                Wanted { table: self.table, op: self.op, step: None, differences: &differences }
                    .explain(evidence, spoken)
            })
        } else {
            let what = self.describe(evidence, context, |noun| Count { min: now.len(), max: now.len() }.of(noun));
            Finding::holds(
                if now.is_empty() { format!("Found {what}.") } else { format!("Found {what}: {}.", ids(now)) },
                calls,
            )
        };
        if finding.status == Status::Holds {
            finding.needed_write = self.count.min > 0 && places.iter().any(|place| evidence.has_landed(*place));
            if let [(id, Some(record))] = now.as_slice() {
                finding.record = Some(Binding { name: String::new(), id: id.clone(), record: record.clone() });
            }
        }
        let cover = if self.op == Some(Op::Updated) && most.len() <= self.count.max {
            Cover::Fields(&self.may_change)
        } else {
            Cover::Whole
        };
        finding.covers = places.into_iter().map(|place| (place, cover)).collect();
        finding
    }

    fn table(&self) -> Option<usize> {
        Some(self.table)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        vec![&self.filter, &self.after]
    }

    fn forbids(&self) -> bool {
        self.count.is_none()
    }

    fn names_record(&self, table: usize, id: &str, context: Context<'_>) -> bool {
        let asks_for_a_change = matches!(self.op, Some(Op::Updated | Op::Deleted)) && !self.count.is_none();
        asks_for_a_change && table == self.table && self.filter.names_id(id, context)
    }

    fn is_state_check(&self) -> bool {
        true
    }

    fn lists_writes(&self) -> bool {
        self.op.is_some()
    }

    fn might_cover(&self, evidence: &Evidence<'_>) -> Vec<(usize, Cover<'static>)> {
        (0..evidence.changes.len())
            .filter(|place| self.is_about(&evidence.changes[*place]))
            .map(|place| (place, Cover::Whole))
            .collect()
    }
}
