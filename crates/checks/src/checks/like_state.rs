//! `like_reference: state`.
//!
//! Each change is boiled down to its *essence*, and the two runs must have the same essences.
//! Changes beyond the reference's are left to the rule on unlisted writes, which knows what else
//! may cover them.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Map, Value};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::sandbox::{Change, Entry};
use stuntbox_kit::json::{equal, is_blank, reach, shorten};
use stuntbox_kit::matcher::{Context, Difference, Scope, assign, canonical, same};
use stuntbox_kit::shape::{Kind, Reading, Shape, Text};
use stuntbox_kit::{Collection, Op, Problem};

use super::fields::FieldChange;
use super::missed_steps::Steps;
use super::missing_change::Wanted;
use super::{LikeCalls, Rule, fields, like_calls};
use crate::evidence::Evidence;
use crate::finding::{Accounted, Cover, Finding, Reason, Status};
use crate::{Cause, CheckSchema, CheckSpec, messages};

pub struct LikeState {
    /// Collections by their place, each with the path of a field that may differ.
    ignore: Vec<(usize, Vec<String>)>,
    stubs: LikeCalls,
}

/// What must be equal for two changes to be the same change.
type ChangeKey = (usize, Op, String);

/// For the [full id](Collection::full_id) of each counted record that a run made: what stands for it where another names it.
type Aliases = HashMap<String, String>;

/// How far names are followed, as from a refund to its payment and on to that one's customer. They may go in a circle.
const ALIAS_DEPTH: usize = 6;

impl LikeState {
    pub fn compile(spec: &CheckSpec, check_schema: &CheckSchema<'_>) -> Result<Self, Problem> {
        if spec.mode.is_some() {
            return Err(Problem::at("mode", "is for like_reference: calls; changes are always compared in any order"));
        }
        let field = |name: &String| {
            // A collection's own name may have a dot: `replica.collection`.
            let in_full = name.match_indices('.').nth(1).map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
            let (collection, field) = in_full
                .filter(|(collection, _)| check_schema.config.catalog.collection_number(collection).is_ok())
                .or_else(|| name.split_once('.'))
                .ok_or_else(|| Problem::new(format!("must be like collection.field, not {name:?}")))?;
            let table = check_schema.changeable(collection)?;
            let probe = Value::from_iter([(field, Value::Null)]);
            check_schema
                .matcher(table, "", Some(&probe), &Scope::default())
                .map_err(|problem| Problem::new(problem.message))?;
            Ok((table, field.split('.').map(str::to_owned).collect()))
        };
        let (config, mut ignore, mut arguments) = (check_schema.config, Vec::new(), Vec::new());
        for (index, name) in spec.ignore.iter().flatten().enumerate() {
            let here = |problem: Problem| problem.in_item(index).under("ignore");
            match name.rmatch_indices('.').find_map(|(dot, _)| config.catalog.tool_number(&name[..dot])) {
                Some(tool) if config.is_write_stub(tool) => {
                    arguments.push(like_calls::argument(name, config).map_err(here)?)
                }
                _ => ignore.push(field(name).map_err(here)?),
            }
        }
        Ok(Self { ignore, stubs: LikeCalls::of_write_stubs(arguments) })
    }

    /// An id that is ignored says as little as one that is counted.
    fn id_is_counted(&self, table: usize, collection: &Collection) -> bool {
        collection.has_counted_ids() || self.ignore.iter().any(|(own, path)| *own == table && *path == ["id"])
    }

    /// A record without the fields that may differ.
    fn pared(&self, change: &Change, record: Option<&Value>, evidence: &Evidence<'_>, with_prose: bool) -> Value {
        let collection = evidence.collection(change.table);
        let mut record = record.cloned().unwrap_or_default();
        let derived = collection.derived.iter().filter(|field| !collection.door_fields.contains(field));
        for field in derived.chain(collection.prose.iter().filter(|_| !with_prose)) {
            remove(&mut record, &field.split('.').collect::<Vec<_>>());
        }
        for (_, path) in self.ignore.iter().filter(|(table, _)| *table == change.table) {
            remove(&mut record, &path.iter().map(String::as_str).collect::<Vec<_>>());
        }
        record
    }

    /// What the change did, as one object. None for an update of nothing that matters.
    fn substance(&self, change: &Change, evidence: &Evidence<'_>) -> Option<Value> {
        let pared = |record: &Option<stuntbox_kit::Record>, with_prose| {
            self.pared(change, record.as_deref(), evidence, with_prose)
        };
        let mut substance = match change.op() {
            Op::Created => pared(&change.after, false),
            Op::Deleted => Value::Object(Map::new()),
            Op::Updated if fields::between(&pared(&change.before, true), &pared(&change.after, true)).is_empty() => {
                return None;
            }
            Op::Updated => changed_part(&pared(&change.before, false), &pared(&change.after, false)),
        };
        if !substance.is_object() {
            substance = Value::from_iter([("value", substance)]);
        }
        let counted = change.op() == Op::Created && self.id_is_counted(change.table, evidence.collection(change.table));
        if let Value::Object(fields) = &mut substance {
            match fields.get("id") {
                Some(id) if counted && *id == *change.id => drop(fields.shift_remove("id")),
                _ if counted => {}
                Some(id) if *id != *change.id => drop(fields.insert("(key)".to_owned(), Value::from(&*change.id))),
                _ => drop(fields.insert("id".to_owned(), Value::from(&*change.id))),
            }
        }
        Some(substance)
    }

    /// Two runs may give the same record different ids, and then a reply to it, or a refund of
    /// it, names different ids. So such a name is compared by what the record is.
    fn aliases(&self, changes: &[Change], evidence: &Evidence<'_>) -> Aliases {
        let is_counted = |change: &&Change| {
            change.op() == Op::Created && self.id_is_counted(change.table, evidence.collection(change.table))
        };
        let blank = |change: &Change| (full_id(change, evidence), String::new());
        let mut aliases: Aliases = changes.iter().filter(is_counted).map(blank).collect();
        for _ in 0..ALIAS_DEPTH {
            let alias = |change: &Change| {
                let digest =
                    BuildHasherDefault::<DefaultHasher>::new().hash_one(self.essence(change, &aliases, evidence));
                (full_id(change, evidence), format!("\0{digest}"))
            };
            let deeper: Aliases = changes.iter().filter(is_counted).map(alias).collect();
            if deeper == aliases {
                break;
            }
            aliases = deeper;
        }
        aliases
    }

    fn essence(&self, change: &Change, aliases: &Aliases, evidence: &Evidence<'_>) -> Option<ChangeKey> {
        let collection = evidence.collection(change.table);
        let substance = with_aliases(self.substance(change, evidence)?, collection, aliases);
        Some((change.table, change.op(), canonical(&substance, &collection.shape)))
    }

    /// The prose that a change of the reference's fills. The agent may word it as it likes, but not leave it empty.
    fn filled_prose<'e>(&self, change: &Change, evidence: &Evidence<'e>) -> Vec<&'e str> {
        let collection = evidence.collection(change.table);
        let is_filled = |field: &&String| {
            let path: Vec<&str> = field.split('.').collect();
            let is_ignored = |(table, ignored): &(usize, Vec<String>)| {
                *table == change.table && ignored.iter().zip(&path).all(|(a, b)| a == b)
            };
            let [before, after] = [&change.before, &change.after]
                .map(|record| record.as_deref().and_then(|record| reach(record, &path)).unwrap_or(&Value::Null));
            has_text(change, field)
                && !equal(before, after)
                && !collection.renderings.contains(field)
                && !self.ignore.iter().any(is_ignored)
        };
        collection.prose.iter().filter(is_filled).map(String::as_str).collect()
    }

    /// Each change comes with the aliases of its own run.
    fn differences(
        &self,
        wanted: (&Change, &Aliases),
        found: (&Change, &Aliases),
        evidence: &Evidence<'_>,
    ) -> Vec<Difference> {
        let collection = evidence.collection(wanted.0.table);
        let plain = [wanted, found].map(|(change, _)| self.substance(change, evidence).unwrap_or_default());
        let theirs = with_aliases(plain[0].clone(), collection, wanted.1);
        let ours = with_aliases(plain[1].clone(), collection, found.1);
        let really = |field: &FieldChange<'_>| {
            field.path.first().is_none_or(|top| !same(&theirs[top], &ours[top], collection.shape.field(top)))
        };
        let describe = |field: FieldChange<'_>| {
            let [from, to] = [&plain[0], &plain[1]].map(|record| reach(record, &field.path).unwrap_or(&Value::Null));
            let names = [from.as_str().map(str::to_owned), collection.linked_id(&field.path.join("."), from)];
            let named = names.into_iter().flatten().find(|id| wanted.1.contains_key(id));
            let mut difference = FieldChange { from, to, path: field.path }.as_difference();
            if wanted.0.op() == Op::Updated && from.is_null() {
                difference.wanted = "no change".to_owned();
            }
            let mut reference = evidence.criteria.reference.iter().flat_map(|reference| &reference.changes);
            match named.and_then(|id| reference.find(|change| full_id(change, evidence) == id)) {
                Some(named) => Difference { wanted: format!("the id of {}", in_words(named, evidence)), ..difference },
                None => difference,
            }
        };
        let empty = self.filled_prose(wanted.0, evidence).into_iter().filter(|field| !has_text(found.0, field));
        let empty =
            empty.map(|field| Difference { field: field.into(), found: "missing".into(), wanted: "some text".into() });
        fields::between(&theirs, &ours).into_iter().filter(really).map(describe).chain(empty).collect()
    }

    /// Which of the reference's calls behind the `missing` changes the agent has not made.
    fn steps<'a>(&'a self, missing: &[&Change], evidence: &'a Evidence<'a>) -> Steps<'a> {
        let effect = |entry: &Entry| {
            let essence = |write| self.essence(&Change::of(entry.seq, write), &Aliases::new(), evidence);
            format!("{:?}", entry.own_writes(evidence.config).filter_map(essence).collect::<Vec<_>>())
        };
        let ignored = self.ignore.iter().filter_map(|(_, path)| path.last()).map(String::as_str).collect();
        Steps::find(missing, ignored, &effect, evidence)
    }

    /// The sentence that says what to fix comes first. `aliases` are the reference's and the agent's.
    fn explain(
        &self,
        missing: &[&Change],
        steps: &Steps<'_>,
        aliases: [&Aliases; 2],
        evidence: &Evidence<'_>,
        spoken: &Accounted,
    ) -> Reason {
        let more = match missing.len() - 1 {
            0 => String::new(),
            more => format!(", nor {}", messages::counted(more, "more change")),
        };
        if let Some(reason) = steps.wrong_argument(spoken) {
            return reason;
        }
        let step = steps.missed.first().copied();
        // A record that only this call writes says more than one that several do, such as a balance.
        let of_step = missing.iter().filter(|change| step.is_some_and(|step| change.calls.contains(&step.seq)));
        let first = of_step.min_by_key(|change| change.calls.len()).unwrap_or(&missing[0]);
        let differences = |change: &Change| {
            let found = (change.table == first.table && change.op() == first.op())
                .then(|| self.differences((first, aliases[0]), (change, aliases[1]), evidence))?;
            let is_related = change.op() != Op::Updated || change.id == first.id || found.len() <= 1;
            is_related.then_some(found)
        };
        let wanted = Wanted { table: first.table, op: Some(first.op()), step, differences: &differences };
        let mut what = shorten(&in_words(first, evidence), 300).into_owned();
        let essence = |change| self.essence(change, aliases[0], evidence);
        let (own, all) = (essence(first), evidence.criteria.reference.iter().flat_map(|reference| &reference.changes));
        let times = all.filter(|change| essence(change) == own).count();
        let found = if times > 1 { "found fewer" } else { "did not find it" };
        what.extend((times > 1).then(|| format!(" {times} times")));
        // Where a call is missing, only a new record can be a miss of it: another tool may make the same kind.
        let nearest = wanted.nearest(evidence, spoken).filter(|_| step.is_none() || first.op() == Op::Created);
        let mut reason = match (nearest, step) {
            (Some((place, differences)), _) => {
                let change = &evidence.changes[place];
                let message = format!(
                    "{} has {}. {}",
                    change.id,
                    messages::differences(&differences),
                    messages::story(&change.calls, evidence)
                );
                let message = steps.spoiler(change).map_or(message.clone(), |lead| format!("{lead} {message}"));
                Reason { blamed: vec![place], ..Reason::new(Cause::WrongArgument, message, change.calls.clone()) }
            }
            (None, Some(step)) => wanted.mishap(evidence).unwrap_or_else(|| steps.never_made(step)),
            (None, None) => wanted.explain(evidence, spoken),
        };
        reason.message = format!("{} Expected {what}, as in the reference, but {found}{more}.", reason.message);
        reason
    }
}

impl Rule for LikeState {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let reference = evidence.criteria.reference.as_ref().map_or(&[][..], |reference| &reference.changes);
        let (their_aliases, our_aliases) =
            (self.aliases(reference, evidence), self.aliases(&evidence.changes, evidence));
        // Equal changes form one pile, with the prose that each of them fills.
        let (mut piles, mut by_essence) =
            (Vec::<(Vec<&str>, Vec<&Change>)>::new(), HashMap::<ChangeKey, Vec<usize>>::new());
        for change in reference {
            let Some(essence) = self.essence(change, &their_aliases, evidence) else { continue };
            let (prose, alike) = (self.filled_prose(change, evidence), by_essence.entry(essence).or_default());
            match alike.iter().find(|pile| piles[**pile].0 == prose) {
                Some(pile) => piles[*pile].1.push(change),
                None => {
                    alike.push(piles.len());
                    piles.push((prose, vec![change]));
                }
            }
        }
        let fitting = |change: &Change| -> Option<Vec<usize>> {
            let alike = by_essence.get(&self.essence(change, &our_aliases, evidence)?).into_iter().flatten().copied();
            Some(alike.filter(|pile| piles[*pile].0.iter().all(|field| has_text(change, field))).collect())
        };
        let fits: Vec<_> = evidence.changes.iter().map(fitting).collect();
        let room: Vec<usize> = piles.iter().map(|(_, changes)| changes.len()).collect();

        let (mut covers, mut copies, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (index, view) in evidence.views.iter().enumerate() {
            let wishes: Vec<Vec<usize>> = view.iter().map(|place| fits[*place].clone().unwrap_or_default()).collect();
            let (mut taken, assigned) = (vec![Vec::new(); piles.len()], assign(&wishes, &room));
            view.iter().zip(&assigned).for_each(|(place, pile)| pile.iter().for_each(|pile| taken[*pile].push(*place)));
            for (&place, pile) in view.iter().zip(assigned) {
                match (&fits[place], pile) {
                    (None, _) | (_, Some(_)) => covers.push(place),
                    (Some(full), None) => {
                        copies.extend(full.iter().find_map(|pile| Some((place, *taken[*pile].first()?))))
                    }
                }
            }
            if index == 0 {
                let unmet = piles.iter().zip(&taken).flat_map(|((_, changes), taken)| changes.iter().skip(taken.len()));
                missing = unmet.copied().collect();
            }
        }
        missing.sort_by_key(|change| (change.calls.first().copied(), change.table, change.id.clone()));
        let steps = (!missing.is_empty()).then(|| self.steps(&missing, evidence));
        covers.extend(steps.iter().flat_map(|steps| &steps.unfinished));
        covers.sort_unstable();
        covers.dedup();

        let stubs = self.stubs.judge(evidence, context);
        let matched_calls = stubs.matched_calls.clone();
        let finding = match steps {
            None if stubs.status != Status::Holds => stubs,
            None => {
                let message = format!("Found the reference's {}.", messages::counted(reference.len(), "change"));
                Finding {
                    needed_write: !piles.is_empty() || !stubs.matched_calls.is_empty(),
                    ..Finding::holds(message, evidence.calls_behind(&covers))
                }
            }
            Some(steps) => Finding::too_few(String::new(), Vec::new(), move |spoken| {
                self.explain(&missing, &steps, [&their_aliases, &our_aliases], evidence, spoken)
            }),
        };
        Finding {
            covers: covers.into_iter().map(|place| (place, Cover::Whole)).collect(),
            copies,
            matched_calls,
            ..finding
        }
    }

    fn subject(&self, _: &SandboxConfig) -> String {
        "state".to_owned()
    }

    fn is_state_check(&self) -> bool {
        true
    }

    fn lists_writes(&self) -> bool {
        true
    }
}

fn has_text(change: &Change, field: &str) -> bool {
    let value = change.after.as_deref().and_then(|record| reach(record, &field.split('.').collect::<Vec<_>>()));
    let non_blank = Shape::of(Kind::Text(Text::NonBlank));
    value.is_some_and(|value| !is_blank(value) && (!value.is_string() || non_blank.read(value, Reading::PART).is_ok()))
}

/// A change of the reference's. Its id for a new record would only mislead.
fn in_words(change: &Change, evidence: &Evidence<'_>) -> String {
    match change.op() {
        Op::Created => format!("a new {}{}", evidence.collection(change.table).noun, messages::gist(change, evidence)),
        _ => messages::change(change, evidence),
    }
}

/// Removes a field, from every item of any list on the way.
pub fn remove(value: &mut Value, path: &[&str]) {
    match (value, path) {
        (Value::Object(fields), [last]) => drop(fields.shift_remove(*last)),
        (Value::Object(fields), [first, rest @ ..]) => {
            fields.get_mut(*first).into_iter().for_each(|inner| remove(inner, rest))
        }
        (Value::Array(list), [first, rest @ ..]) => match first.parse::<usize>() {
            Ok(index) if rest.is_empty() => list.get_mut(index).into_iter().for_each(|item| *item = Value::Null),
            Ok(index) => list.get_mut(index).into_iter().for_each(|item| remove(item, rest)),
            Err(_) => list.iter_mut().for_each(|item| remove(item, path)),
        },
        _ => {}
    }
}

/// The fields of `to` that differ from `from`. A field that was emptied or removed is marked,
/// since a null would compare as no change at all.
fn changed_part(from: &Value, to: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (from, to) else {
        return if to.is_null() || to.as_array().is_some_and(Vec::is_empty) { "(nothing)".into() } else { to.clone() };
    };
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
    keys.filter(|key| !fields::between(&from[*key], &to[*key]).is_empty())
        .map(|key| (key, changed_part(&from[key], &to[key])))
        .collect()
}

fn full_id(change: &Change, evidence: &Evidence<'_>) -> String {
    evidence.collection(change.table).full_id(&change.id)
}

/// An id with a prefix is known wherever it stands, and any other only in a link.
fn with_aliases(mut substance: Value, collection: &Collection, aliases: &Aliases) -> Value {
    for (field, value) in substance.as_object_mut().into_iter().flatten() {
        if let Some(alias) = collection.linked_id(field, value).and_then(|id| aliases.get(&id)) {
            *value = alias.as_str().into();
        }
    }
    renamed(substance, aliases)
}

fn renamed(value: Value, aliases: &Aliases) -> Value {
    match value {
        _ if aliases.is_empty() => value,
        Value::String(text) => aliases.get(text.as_str()).cloned().unwrap_or(text).into(),
        Value::Array(list) => list.into_iter().map(|item| renamed(item, aliases)).collect(),
        Value::Object(map) => map
            .into_iter()
            .map(|(key, item)| (aliases.get(key.as_str()).cloned().unwrap_or(key), renamed(item, aliases)))
            .collect(),
        other => other,
    }
}
