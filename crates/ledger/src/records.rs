//! Records and arguments as checks read them: in one spelling and, for a ban, in every way that they can be read.

use serde_json::{Map, Value};
use stuntbox_engine::config::ToolFilter;
use stuntbox_engine::sandbox::Change;
use stuntbox_kit::json::text;
use stuntbox_kit::matcher::{Context, Difference, Matcher, same};
use stuntbox_kit::shape::Reading;
use stuntbox_kit::{Meaning, Op, Reach, Record, Request, Table};

use crate::act::{Act, Fate};
use crate::effect::Effect;
use crate::fields::{has_field, versions};
use crate::ledger::Ledger;

impl<'a> Ledger<'a> {
    /// That of the replica whose collection, or whose stub, a table holds.
    pub fn meaning(&self, table: usize) -> &'a dyn Meaning {
        let catalog = &self.config.catalog;
        match self.stub_of(table) {
            Some(tool) => self.config.meaning_of(tool),
            None => catalog.replicas()[catalog.owner_of(table)].meaning(),
        }
    }

    /// Where `context` or `matcher` forbids, the record's sister fields count too.
    pub fn matches(&self, matcher: &Matcher, table: usize, id: &str, record: &Value, context: Context<'_>) -> bool {
        if matcher.is_everything() {
            return true;
        }
        let test = |record: &Value| matcher.matches_record(id, record, context);
        self.meaning(table).matches(matcher, record, self.run.world(), (context.lenient, context), test)
    }

    pub fn differences(
        &self,
        matcher: &Matcher,
        change: &Change,
        record: &Value,
        context: Context<'_>,
    ) -> Vec<Difference> {
        let meaning = self.meaning(change.table);
        let of = |record: &Value| {
            matcher.differences(&change.id, &meaning.spelt_like(matcher, record, self.run.world()), context)
        };
        let own = of(record);
        if own.is_empty() && meaning.has_ruled_out_sister(matcher, record, context) {
            let mut reading = record.clone();
            meaning.sisters(record).into_iter().for_each(|(name, value)| reading[name] = value);
            return of(&reading);
        }
        own
    }

    /// The occurrences of a series that matter to `matcher`.
    pub fn occurrences(&self, matcher: &Matcher, table: usize, record: &Value) -> Vec<Value> {
        let fields: Vec<String> = matcher.paths().into_iter().filter_map(|path| path.into_iter().next()).collect();
        let near: Vec<&str> = fields.iter().filter_map(|field| matcher.texts_for(field)).flatten().collect();
        if near.is_empty() { Vec::new() } else { self.meaning(table).occurrences(record, &near, self.run.world()) }
    }

    /// What a write to a series does to each occurrence that matters to `matcher`, where that is anything.
    pub fn by_occurrence(&self, matcher: &Matcher, change: &Change) -> Vec<Change> {
        let [mut before, mut after] = versions(change).map(|record| self.occurrences(matcher, change.table, record));
        let mut ids: Vec<String> = before.iter().chain(&after).map(|one| text(one, "id").to_owned()).collect();
        ids.sort_unstable();
        ids.dedup();
        let take = |list: &mut Vec<Value>, id: &str| {
            Some(Record::new(list.swap_remove(list.iter().position(|one| text(one, "id") == id)?)))
        };
        let one = |id: String| Change {
            before: take(&mut before, &id),
            after: take(&mut after, &id),
            id: id.into(),
            ..change.clone()
        };
        ids.into_iter().map(one).filter(|one| !self.edits(one).is_empty()).collect()
    }

    /// The ways in which a change leaves its record doing more or less than a plain one, and than before.
    pub fn reach(&self, change: &Change) -> Vec<Reach> {
        let (meaning, collection) = (self.meaning(change.table), self.collection(change.table));
        let of = |record: &Option<Record>| Some(meaning.reach(&collection.name, record.as_ref()?, self.run.world()));
        let mut reach = of(&change.after).unwrap_or_default();
        if !reach.is_empty() {
            let before = of(&change.before).unwrap_or_default();
            reach.retain(|one| !before.contains(one));
        }
        reach
    }

    /// Whether a ban on calls catches an act: by its arguments, or by what any reading of its writes says of them.
    pub fn is_caught(&self, act: &Act<'_>, filter: &ToolFilter, context: Context<'_>) -> bool {
        let context = context.forbidding();
        if act.matches(filter, context) || act.effects.iter().any(|effect| self.is_work_of(effect, filter, context)) {
            return true;
        }
        let Some((tool, args, _)) = act.role(filter) else { return false };
        let Some(matcher) = filter.matcher(tool) else { return false };
        let shape = &self.config.tool(tool).parameters.shape;
        let is_caught_as = |id: &str, reading: &Value| {
            let mut args = args.clone();
            for (name, value) in args.as_object_mut().into_iter().flatten() {
                match (&reading["id"], &reading[name]) {
                    (other, _) if *value == id && !other.is_null() => value.clone_from(other),
                    (_, Value::Null) => {}
                    (_, other) => value.clone_from(other),
                }
            }
            let more = reading.as_object().into_iter().flatten().filter(|(name, _)| has_field(shape, name));
            for (name, value) in more {
                args.as_object_mut().map(|args| args.entry(name).or_insert(value.clone()));
            }
            filter.takes(tool, &args, self.config, self.run.world(), context)
        };
        // What the service does by itself for one tool may be all that another, whose job it does, is for.
        let is_its_job = |table| self.aim_of(tool).is_some_and(|(own, _)| own == table);
        let (effects, intention) = (act.effects.iter(), self.intention(act));
        let effects = effects.filter(|effect| !effect.by_service || is_its_job(effect.table));
        effects.map(|effect| &**effect).chain(&intention).any(|effect| {
            let sisters =
                |one: &Change| Value::from_iter(self.meaning(effect.table).sisters_for(matcher, one.record()));
            let occurrences = self.by_occurrence(matcher, effect);
            let placed = |one: &Change| {
                let kept = one.record().as_object().into_iter().flatten();
                let kept = kept.filter(|(name, _)| *name == "id" || args.get(name).is_some());
                kept.map(|(name, value)| (name, value.clone())).collect::<Value>()
            };
            let readings = occurrences.iter().flat_map(|one| [placed(one), sisters(one)]);
            [sisters(effect)].into_iter().chain(readings).any(|reading| is_caught_as(&effect.id, &reading))
        })
    }

    /// Whether the service did by itself what a call that `filter` takes would have done.
    fn is_work_of(&self, effect: &Effect, filter: &ToolFilter, context: Context<'_>) -> bool {
        let work = || {
            let versions = [effect.before.as_deref(), effect.after.as_deref()];
            self.meaning(effect.table).work_of(&self.collection(effect.table).name, versions)
        };
        let is_taken = |(name, args): (&str, Value)| {
            let tool = self.config.catalog.tool_number(name);
            tool.is_some_and(|tool| filter.takes(tool, &args, self.config, self.run.world(), context))
        };
        effect.by_service && work().is_some_and(is_taken)
    }

    /// What an act that was stopped before it had effects would have written, as far as its arguments say: for its job,
    /// and for its own tool if that writes something else.
    pub fn intention(&self, act: &Act<'_>) -> Vec<Change> {
        let is_stopped =
            act.fate == Fate::Refused || act.effects.is_empty() && matches!(act.fate, Fate::Blocked | Fate::Mocked);
        if !is_stopped || !act.is_write {
            return Vec::new();
        }
        let roles = [act.job.map(|job| (job, act.job_args())), act.tool.map(|tool| (tool, act.args()))];
        let roles = roles.into_iter().flatten();
        let mut aims: Vec<_> = roles.filter_map(|(tool, args)| Some((self.aim_of(tool)?, tool, args))).collect();
        aims.dedup_by_key(|(aim, ..)| *aim);
        aims.retain(|((table, _), ..)| act.effects.iter().all(|effect| effect.table != *table));
        // A tool may change a record of one of several kinds, such as an issue or a pull request.
        let others = |tool: usize| {
            let changed = self.config.tool(tool).effects.iter().skip(1).filter(|(_, op)| *op == Op::Updated);
            changed.filter_map(|(name, op)| Some((self.config.catalog.collection_number(name).ok()?, Some(*op))))
        };
        let intended = |(aim, tool, args)| {
            [aim].into_iter().chain(others(tool)).find_map(|aim| self.intended(act, aim, tool, args))
        };
        aims.into_iter().filter_map(intended).collect()
    }

    /// The table that a tool writes, and how. One that does not say so, such as `create_refund`, goes by its name.
    fn aim_of(&self, tool: usize) -> Option<(usize, Option<Op>)> {
        let (catalog, own) = (&self.config.catalog, self.config.tool(tool));
        if let Some((collection, op)) = own.effects.first() {
            return Some((catalog.collection_number(collection).ok()?, Some(*op)));
        }
        let is_named = |table: &usize| {
            let noun = catalog.collections()[*table].name.rsplit('.').next().unwrap_or_default().trim_end_matches('s');
            catalog.owner_of(*table) == self.config.replica_number(tool) && own.name.to_lowercase().ends_with(noun)
        };
        (0..catalog.collections().len()).find(is_named).map(|table| (table, None))
    }

    /// The record that the arguments name with them laid over it, or a new one with only those fields.
    fn intended(&self, act: &Act<'_>, (table, op): (usize, Option<Op>), tool: usize, args: &Value) -> Option<Change> {
        let (world, meaning, collection) = (self.run.world(), self.meaning(table), self.collection(table));
        let named = |value: &Value| {
            let id = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let by_other_name = || meaning.record_named(&collection.name, &id, world).map(Record::new);
            match world.tables()[table].get(&id) {
                Some(record) => Some((record.clone(), id)),
                None => by_other_name().map(|record| (record.clone(), text(&record, "id").to_owned())),
            }
        };
        // Where a tool does not say that it changes a record, an amount that happens to be an id names none.
        let ids = args.as_object()?.iter().filter(|(name, _)| op.is_some() || name.to_lowercase().ends_with("id"));
        let ids = ids.filter(|(name, _)| op.is_some() || *name == "id" || !has_field(&collection.shape, name));
        // The replica knows the record where no one argument names it, as with a repository and a number.
        let fields = self.intended_fields(act, tool, args);
        let known = fields.iter().filter(|(name, _)| *name == "id").map(|(_, id)| id);
        let ids = known.chain(ids.map(|(_, value)| value));
        let (before, id) = match (op, ids.filter(|_| op != Some(Op::Created)).find_map(named)) {
            (_, Some((record, id))) => (Some(record), id),
            (Some(Op::Created) | None, None) => (None, String::new()),
            _ => return None,
        };
        let given = args.as_object()?.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let mut after = before.as_deref().and_then(Value::as_object).cloned().unwrap_or_default();
        for (name, value) in given.chain(fields) {
            let (shape, is_list) = (collection.shape.field(name), value.is_array());
            let readable = shape.read(&value, Reading::PART).ok().or(is_list.then_some(value));
            after.extend(readable.map(|value| (name.to_owned(), value)));
        }
        Some(Change { table, id: id.into(), before, after: Some(Value::from(after).into()), calls: vec![act.seq] })
    }

    /// As [`Meaning::intended`], for the act as a call of `tool`, which is its own or its job.
    fn intended_fields(&self, act: &Act<'_>, tool: usize, args: &Value) -> Vec<(&'static str, Value)> {
        let request = Request { tool: &self.config.tool(tool).name, args, ..act.past().request };
        self.config.meaning_of(tool).intended(&request, self.run.world())
    }

    /// Whether the state is already as a refused act would have made it. A booking that is cancelled agrees with its
    /// cancellation. A flight that is sold out does not agree with its booking, since no record has those arguments.
    pub fn state_agrees_with(&self, act: &Act<'_>) -> bool {
        let (Some(tool), Some(args), catalog) = (act.tool, act.args().as_object(), &self.config.catalog) else {
            return false;
        };
        let effects = &self.config.tool(tool).effects;
        let is_affected = |table: &usize| match effects.is_empty() {
            true => catalog.owner_of(*table) == self.config.replica_number(tool),
            false => effects.iter().any(|(name, _)| *name == catalog.collections()[*table].name),
        };
        let mut tables =
            (0..catalog.collections().len()).filter(is_affected).map(|table| &*self.run.world().tables()[table]);
        // A default such as "all that is left" says nothing once nothing is.
        let agrees = |table: &Table, record: &Value, args: &Map<String, Value>| {
            let mut sent = args.iter().filter(|(name, _)| act.sent().get(name).is_some());
            sent.all(|(name, value)| {
                record.get(name).is_none_or(|held| same(held, value, table.collection().shape.field(name)))
            })
        };
        if !effects.is_empty() && effects.iter().all(|(_, op)| *op == Op::Created) {
            let is_it = |table: &Table, id: &str, record: &Value| {
                args.keys().any(|name| record.get(name).is_some())
                    && agrees(table, record, args)
                    && table.collection().is_live(id, record)
            };
            return tables.any(|table| table.iter().any(|(id, record)| is_it(table, id, record)));
        }
        // An argument may be only what is to be added to a field.
        let mut meant = args.clone();
        meant.extend(
            self.intended_fields(act, tool, act.args()).into_iter().map(|(name, value)| (name.to_owned(), value)),
        );
        let meant = &meant;
        let named = tables
            .flat_map(|table| args.values().filter_map(move |id| Some(agrees(table, table.get(id.as_str()?)?, meant))));
        let may_be_gone = effects.is_empty() || effects.iter().any(|(_, op)| *op == Op::Deleted);
        named.reduce(|all, one| all && one).unwrap_or(may_be_gone)
    }
}
