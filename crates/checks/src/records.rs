//! What `created`, `updated`, `deleted` and `exists` share: counting the records that match.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use stuntbox_engine::config::SandboxConfig;
use stuntbox_kit::json::text;
use stuntbox_kit::matcher::{Binding, Context, Difference, Matcher, Scope};
use stuntbox_kit::{Id, Op, Problem, Record, World};
use stuntbox_ledger::Change;
use stuntbox_ledger::fields::{field_changes, path, remove};

use crate::check_schema::CheckSchema;
use crate::count::{Count, found};
use crate::evidence::Evidence;
use crate::finding::{Asked, By, Claimed, Finding, Status};
use crate::rule::{Item, Rule, Scene};
use crate::shortfall::change::Wanted;
use crate::{unbreakable, words};

/// Declares the keys of such a kind, and compiles them.
macro_rules! spec {
    ($(#[$about:meta])* $key:ident, $op:expr $(, $(#[$on_after:meta])* $after:ident)?) => {
        #[derive(serde::Deserialize, utoipa::ToSchema)]
        pub struct Spec {
            $(#[$about])*
            $key: String,
            /// A matcher for records.
            #[schema(value_type = Option<Object>)]
            r#where: Option<serde_json::Value>,
            $($(#[$on_after])* #[schema(value_type = Option<Object>)] $after: Option<serde_json::Value>,)?
            #[schema(value_type = Option<crate::count::CountSpec>)]
            count: Option<serde_json::Value>,
            /// Names the one record that a state check matches, for `{$ref: NAME.field}` in a later check.
            r#as: Option<String>,
        }

        pub type Check = crate::records::Records;

        pub fn compile(spec: Spec, schema: &crate::CheckSchema<'_>, scope: &stuntbox_kit::matcher::Scope) -> Result<Check, stuntbox_kit::Problem> {
            let matchers = [spec.r#where.as_ref(), None $(.or(spec.$after.as_ref()))?];
            Check::compile($op, &spec.$key, matchers, spec.count.as_ref(), spec.r#as, schema, scope)
        }
    };
}
pub(crate) use spec;

pub struct Records {
    /// None for `exists`.
    op: Option<Op>,
    table: usize,
    filter: Matcher,
    after: Matcher,
    /// The fields whose change it asks for.
    may_change: Vec<Vec<String>>,
    count: Count,
    /// What makes a record live, where only those count.
    live: Option<Matcher>,
    binds: Option<String>,
}

impl Records {
    pub fn compile(
        op: Option<Op>,
        name: &str,
        [filter, after]: [Option<&Value>; 2],
        count: Option<&Value>,
        binds: Option<String>,
        schema: &CheckSchema<'_>,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let kind = op.map_or("exists", Op::name);
        let table = if op.is_some() { schema.changeable(name) } else { schema.config.catalog.collection_number(name) };
        let table = table.map_err(|problem| problem.under(kind))?;
        let collection = &schema.config.catalog.collections()[table];
        if op == Some(Op::Deleted) && collection.permanent {
            let message =
                format!("records of {name} never go away, they only change; use `updated: {name}` with `after`");
            return Err(Problem::at(kind, message));
        }
        let (filter, after) =
            (schema.matcher(table, "where", filter, scope)?, schema.matcher(table, "after", after, scope)?);
        let count = Count::compile(count, if op.is_none() && binds.is_none() { Count::SOME } else { Count::ONE })?;
        if binds.is_some() && count != Count::ONE {
            return Err(Problem::at("as", "names one record, so the count must be 1"));
        }
        let named = filter.paths();
        let is_named =
            |path: &Vec<String>| named.iter().any(|other| path.starts_with(other) || other.starts_with(path));
        let live = collection
            .live
            .clone()
            .filter(|live| matches!(op, None | Some(Op::Created)) && !live.paths().iter().any(is_named));
        let may_change = if op.is_none() {
            named.into_iter().chain(live.iter().flat_map(Matcher::paths)).collect()
        } else {
            after.paths()
        };
        Ok(Self { op, table, may_change, filter, after, count, live, binds })
    }

    fn is_about(&self, change: &Change) -> bool {
        change.table == self.table && self.op.map_or(change.after.is_some(), |op| change.op() == op)
    }

    fn takes(&self, id: &str, record: &Value, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let is_live =
            |record: &Value| self.live.as_ref().is_none_or(|live| live.matches_record(id, record, Context::default()));
        // One that is only scheduled is not there yet, but is on its way, and so counts against a maximum.
        let will_be_live = || {
            let (mut plain, name) = (record.clone(), &evidence.collection(self.table).name);
            let reach = evidence.meaning(self.table).reach(name, record, evidence.run.world());
            reach.iter().for_each(|reach| remove(&mut plain, &path(reach.field)));
            is_live(&plain)
        };
        evidence.matches(&self.filter, self.table, id, record, context)
            && (is_live(record) || context.lenient && will_be_live())
    }

    /// "At the start" is the scenario's start, or just before the agent's first write if the test has patched the
    /// record since.
    fn matched_at_start(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let at_start = evidence.config.start.tables()[self.table].get(&change.id);
        change.before.iter().chain(at_start).any(|record| self.takes(&change.id, record, evidence, context))
    }

    fn matches(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let fits = |change: &Change| match self.op {
            None | Some(Op::Created) => self.takes(&change.id, change.record(), evidence, context),
            _ => {
                self.matched_at_start(change, evidence, context)
                    && evidence.matches(&self.after, self.table, &change.id, change.record(), context)
            }
        };
        self.is_about(change)
            && (fits(change)
                || (context.lenient || self.op.is_none())
                    && evidence.by_occurrence(&self.filter, change).iter().any(fits))
    }

    /// For `exists`. A series is there once, as itself or as its first occurrence that matches.
    fn rows_of(&self, world: &World, evidence: &Evidence<'_>, context: Context<'_>) -> Vec<(Id, Record)> {
        let row = |(id, record): (&Id, &Record)| {
            if self.takes(id, record, evidence, context) {
                return Some((id.clone(), record.clone()));
            }
            let mut occurrences = evidence.occurrences(&self.filter, self.table, record).into_iter();
            occurrences
                .find(|one| self.takes(text(one, "id"), one, evidence, context))
                .map(|one| (text(&one, "id").into(), one.into()))
        };
        world.tables()[self.table].iter().filter_map(row).collect()
    }

    /// The places of the changes that match, and for each of the ledger's moments the records that do.
    fn find(
        &self,
        evidence: &Evidence<'_>,
        context: Context<'_>,
        is_taken: &dyn Fn(Item) -> bool,
    ) -> (Vec<usize>, Vec<Vec<(Id, Record)>>) {
        let is_free = |id: &Id| !is_taken(Item::Record(id.clone()));
        let matching =
            evidence.standing().filter(|(_, change)| self.matches(change, evidence, context) && is_free(&change.id));
        let places: Vec<usize> = matching.map(|(place, _)| place).collect();
        let row = |change: &Change| Some((change.id.clone(), change.after.clone().or(change.before.clone())?));
        let of_moment = |moment: &Vec<usize>| {
            let present = places.iter().filter(|place| evidence.moments.len() == 1 || moment.contains(place));
            present.filter_map(|place| row(&evidence.changes[*place])).collect()
        };
        let of_world =
            |world| self.rows_of(world, evidence, context).into_iter().filter(|(id, _)| is_free(id)).collect();
        let rows = if self.op.is_some() {
            evidence.moments.iter().map(of_moment).collect()
        } else {
            evidence.worlds().map(of_world).collect()
        };
        (places, rows)
    }

    /// None for a change that could not have been meant as the one wanted, such as an edit of another record's other fields.
    fn differences(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> Option<Vec<Difference>> {
        let was_meant = self.is_about(change).then(|| self.matched_at_start(change, evidence, context))?;
        let edits_it =
            || field_changes(change).iter().any(|edit| self.may_change.iter().any(|path| edit.lies_under(path)));
        let is_named =
            self.op.map_or_else(|| self.filter.names_id(&change.id, context), |_| self.may_change.is_empty());
        let now = |matcher: &Matcher| evidence.differences(matcher, change, change.record(), context);
        (change.op() != Op::Updated || was_meant || is_named || edits_it()).then(|| match (self.op, &change.before) {
            (Some(Op::Updated | Op::Deleted), _) if was_meant => now(&self.after),
            (Some(Op::Updated | Op::Deleted), Some(before)) => {
                [evidence.differences(&self.filter, change, before, context), now(&self.after)].concat()
            }
            _ => [&self.filter].into_iter().chain(&self.live).flat_map(now).collect(),
        })
    }

    /// `1 new booking with passenger_name "A. Rivera"`.
    fn describe(&self, count: Count, evidence: &Evidence<'_>, context: Context<'_>) -> String {
        let (adjective, joint) = match self.op {
            Some(Op::Created) => ("new ", "with"),
            Some(Op::Updated) => ("changed ", "that had"),
            Some(Op::Deleted) => ("deleted ", "with"),
            None => ("", "with"),
        };
        let filter = words::condition(joint, &self.filter.describe(context));
        let after = words::condition(
            if filter.is_empty() { "that now has" } else { "and now has" },
            &self.after.describe(context),
        );
        format!("{}{filter}{after}", count.of(&format!("{adjective}{}", evidence.collection(self.table).noun)))
    }

    fn asked<'a>(
        &'a self,
        mut places: Vec<usize>,
        (holds, found): (bool, usize),
        evidence: &'a Evidence<'a>,
        context: Context<'_>,
    ) -> Asked<'a> {
        let mut closes = true;
        if self.op.is_none() {
            // `exists` asks for a write only if it does not hold from the start.
            let [start, now] = [&evidence.config.start, evidence.run.world()].map(|world| &world.tables()[self.table]);
            let at_start = if Arc::ptr_eq(start, now) {
                found
            } else {
                self.rows_of(&evidence.config.start, evidence, context).len()
            };
            let has_left = |change: &Change| {
                change.table == self.table
                    && self.matched_at_start(change, evidence, context)
                    && !self.matches(change, evidence, context)
            };
            if at_start > self.count.max {
                places = evidence.standing().filter(|(_, change)| has_left(change)).map(|(place, _)| place).collect();
            } else if at_start >= self.count.min {
                places.clear();
            }
            closes = !(self.count.min..=self.count.max).contains(&at_start) && (!holds || !places.is_empty());
            // To ask for one occurrence by its id is not to ask for a change of its whole series.
            let is_whole_series =
                |change: &Change| change.op() == Op::Updated && !self.filter.names_id(&change.id, context);
            let by_id = self.filter.literals(false).iter().any(|(field, _)| *field == "id") && self.count.min > 0;
            places.retain(|place| !(by_id && is_whole_series(&evidence.changes[*place])));
        } else {
            places.truncate(self.count.max);
        }
        let is_needed = closes && holds && (self.op.is_none() || self.count.min > 0);
        let needed = if is_needed { evidence.calls_behind(&places) } else { Vec::new() };
        let by = match self.op {
            Some(Op::Deleted) => By::Result,
            Some(Op::Updated) => By::Record(&self.after, &self.may_change),
            _ => By::Record(&self.filter, &self.may_change),
        };
        let claim = if self.count.is_firm() {
            Claimed::all(by, places)
        } else {
            let copies = evidence.copies(places.iter().map(|place| evidence.act(evidence.changes[*place].calls[0])));
            places.retain(|place| !copies.contains_key(&evidence.changes[*place].calls[0]));
            Claimed { needs: if self.op.is_none() { 1 } else { places.len() }, ..Claimed::all(by, places) }
        };
        let bindings = context.bindings.to_vec();
        let aim = move |change: &Change| {
            let context = Context::of(&bindings);
            let by_id = change.table == self.table && self.filter.names_id(&change.id, context);
            let is_meant =
                change.table == self.table && self.op.is_some() && self.matched_at_start(change, evidence, context);
            (by_id || is_meant).then_some(by_id)
        };
        let aims = self.op != Some(Op::Created) && if self.op.is_none() { closes } else { !self.count.is_none() };
        Asked {
            closes,
            needed,
            claims: vec![claim],
            describes_the_end: self.op.is_none(),
            aim: aims.then(|| Rc::new(aim) as _),
            ..Asked::default()
        }
    }
}

impl Rule for Records {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a> {
        let is_over = |rows: &[Vec<(Id, Record)>]| rows.iter().any(|rows| rows.len() > self.count.max);
        // Doubtful matches count against a cap, but are not accounted for by it.
        let is_capped =
            self.count.is_only_a_cap() && is_over(&self.find(evidence, scene.context.forbidding(), scene.is_taken).1);
        let context = if is_capped { scene.context.forbidding() } else { self.count.context(scene.context) };
        let (places, rows) = self.find(evidence, context, scene.is_taken);
        let (now, most) = (&rows[0], rows.iter().max_by_key(|rows| rows.len()).unwrap_or(&rows[0]));
        let ids = |rows: &[(Id, Record)]| {
            let mut ids: Vec<&Id> = rows.iter().map(|(id, _)| id).collect();
            ids.sort_unstable();
            words::condition(":", &words::listed(ids.into_iter().map(|id| id.to_string()))).trim_start().to_owned()
        };
        let (calls, expected) = (evidence.calls_behind(&places), || self.describe(self.count, evidence, context));

        let mut finding = if most.len() > self.count.max {
            let only = places.first().filter(|_| self.count.is_none() && most.len() == 1);
            let gist = only.map(|place| words::gist(&evidence.changes[*place], evidence)).unwrap_or_default();
            let sentences = [
                format!("Expected {}, found {}{}{gist}.", expected(), most.len(), ids(most)),
                words::story(&calls, evidence),
            ];
            let blamed = places[places.len().saturating_sub(most.len() - self.count.max)..].to_vec();
            let harm = blamed.first().and_then(|place| evidence.changes[*place].calls.last().copied());
            Finding {
                harm,
                too_few: blamed.is_empty(),
                blamed,
                ..Finding::broken(self.count.cause_of_too_many(), sentences, calls)
            }
        } else if now.len() < self.count.min {
            let (sentence, bindings) = (
                format!("Expected {}, found {}{}.", expected(), found(now.len()), ids(now)),
                context.bindings.to_vec(),
            );
            Finding::too_few(sentence, if now.is_empty() { Vec::new() } else { calls }, move |spoken| {
                let differences = |change: &Change| self.differences(change, evidence, Context::of(&bindings));
                Wanted { table: self.table, op: self.op, step: None, differences: &differences }
                    .explain(evidence, spoken)
            })
        } else {
            let what = self.describe(Count { min: now.len(), max: now.len() }, evidence, context);
            let record = now.first().filter(|_| now.len() == 1).cloned();
            let record = record.map(|(id, record)| Binding { name: String::new(), id, record });
            Finding { record, ..Finding::holds(format!("Found {what}{}.", ids(now)), calls) }
        };
        finding.asked = Asked {
            lacks_write: finding.too_few,
            ..self.asked(places, (finding.status == Status::Holds, now.len()), evidence, context)
        };
        if self.count.min == 0 && self.count.max != usize::MAX {
            unbreakable::of_records(finding, &self.matchers(), self.table, evidence)
        } else {
            finding
        }
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        config.catalog.collections()[self.table].name.clone()
    }

    fn matchers(&self) -> Vec<&Matcher> {
        vec![&self.filter, &self.after]
    }

    fn binds(&self) -> Option<(&str, usize)> {
        Some((self.binds.as_deref()?, self.table))
    }

    fn goes_by(&self) -> Option<String> {
        let paths = [&self.filter, &self.after].map(|matcher| std::collections::BTreeSet::from_iter(matcher.paths()));
        (self.count.min == 1).then(|| format!("{:?} {} {paths:?}", self.op, self.table))
    }

    fn candidates<'a>(&self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Vec<Item> {
        self.find(evidence, context, &|_| false).1.swap_remove(0).into_iter().map(|(id, _)| Item::Record(id)).collect()
    }

    fn might_ask<'a>(&'a self, evidence: &Evidence<'_>) -> Asked<'a> {
        let places = evidence.standing().filter(|(_, change)| self.is_about(change)).map(|(place, _)| place);
        Asked {
            closes: self.op.is_some(),
            claims: vec![Claimed::all(By::Anything, places.collect())],
            ..Asked::default()
        }
    }
}
