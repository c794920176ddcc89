//! From a run's ledger to checks that pin the substance of each change, also where it is null or false. They leave
//! free what another good run would have otherwise: new ids, timestamps, derived fields and the words of prose.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::json::is_blank;
use stuntbox_kit::shape::{Kind, Shape};
use stuntbox_kit::{Collection, Id, Op};
use stuntbox_ledger::fields::{self, at};
use stuntbox_ledger::{Change, Key, Ledger, Sameness};

use crate::free_args::{self, Told};
use crate::with;

/// One for each change, and for each write to a stub.
pub fn of_writes(run: &SandboxState) -> Vec<Value> {
    let mut checks = of_changes(&Ledger::of(run), &Value::Null, |_| true);
    checks.retain(|check| check.get("like_reference").is_none());
    checks
}

/// For what the call with this `seq` wrote.
pub fn of_call(ledger: &Ledger<'_>, seq: usize) -> Vec<Value> {
    of_changes(ledger, &Value::Null, |change| change.calls.contains(&seq))
}

/// `given` is what the agent was told besides its calls' replies.
pub fn of_changes(ledger: &Ledger<'_>, given: &Value, is_wanted: impl Fn(&Change) -> bool) -> Vec<Value> {
    let mut writer = CheckWriter::new(ledger);
    writer.told.add(given);
    // A stub has no more to do than answer, so its call counts also where a `reply` fault gave the answer.
    let is_stubs = |change: &&Change| ledger.stub_of(change.table).is_some();
    let of_stubs: Vec<&Change> =
        ledger.stored().flat_map(|act| &act.effects).map(Deref::deref).filter(is_stubs).collect();
    for call in &of_stubs {
        let names = call.record().as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        writer.arguments.entry(call.table).or_default().extend(names);
    }
    ledger.shown().filter(|act| !act.is_write && !of_stubs.is_empty()).for_each(|act| writer.told.add(&act.shown()));
    let mut changes: Vec<_> = ledger.landed().iter().filter(|change| !is_stubs(change)).chain(of_stubs).collect();
    changes.retain(|change| is_wanted(change));
    changes.sort_by_key(|change| change.calls[0]);
    let keyed: Vec<_> = changes.into_iter().filter_map(|change| Some((writer.sameness.key(change)?, change))).collect();
    let mut twins = HashMap::<&Key, usize>::new();
    keyed.iter().for_each(|(key, _)| *twins.entry(key).or_default() += 1);

    let mut by_check = HashMap::new();
    for (key, change) in &keyed {
        let draft = writer.draft(change);
        let place = *by_check.entry(draft.check.to_string()).or_insert(writer.drafts.len());
        match writer.drafts.get_mut(place) {
            Some(known) => known.add(&draft),
            None => writer.drafts.push(draft),
        }
        // A name is for one record, so one of several alike has none.
        writer.places.extend((twins[key] == 1).then(|| ((change.table, change.id.clone()), place)));
    }
    let comparison = writer.lacks_a_name.then(|| json!({"like_reference": "state"}));
    writer.drafts.into_iter().map(Draft::finish).chain(comparison).collect()
}

/// A check, for all the changes that differ only in their wording.
struct Draft {
    check: Value,
    /// The key under which its fields are.
    key: &'static str,
    /// The fields of prose that all of them fill.
    prose: Vec<String>,
    count: usize,
    name: Option<String>,
}

impl Draft {
    fn add(&mut self, other: &Self) {
        self.prose.retain(|field| other.prose.contains(field));
        self.count += 1;
    }

    fn finish(mut self) -> Value {
        for field in &self.prose {
            self.check[self.key][field] = some_text();
        }
        let count = (self.count > 1 || self.key == "args").then_some(self.count);
        with(&with(&self.check, "count", count), "as", self.name)
    }
}

struct CheckWriter<'l> {
    ledger: &'l Ledger<'l>,
    sameness: Sameness<'l>,
    told: Told,
    drafts: Vec<Draft>,
    /// By table and id: the place of the draft that is for just that record.
    places: HashMap<(usize, Id), usize>,
    /// By a stub's table: the arguments that any call of it gives.
    arguments: HashMap<usize, BTreeSet<&'l str>>,
    /// A field holds the id of a new record that no check can name, so only the reference can say which it must be.
    lacks_a_name: bool,
}

impl<'l> CheckWriter<'l> {
    fn new(ledger: &'l Ledger<'l>) -> Self {
        let (told, drafts, places, arguments) = Default::default();
        Self { ledger, sameness: Sameness::new(ledger, &[]), told, drafts, places, arguments, lacks_a_name: false }
    }

    fn draft(&mut self, change: &Change) -> Draft {
        let (collection, record) = (self.ledger.collection(change.table), change.record());
        let mut check = json!({change.op().name(): collection.name, "where": {"id": &*change.id}});
        let mut prose: Vec<String> = collection.prose.clone();
        prose.retain(|field| {
            !collection.renderings.contains(field) && record[field].is_string() && !is_blank(&record[field])
        });
        let (key, fields) = match change.op() {
            Op::Created if self.ledger.stub_of(change.table).is_some() => {
                check = json!({"called": collection.name});
                let args = record.as_object().into_iter().flatten();
                prose =
                    args.filter(|(name, text)| free_args::is_prose(name, text)).map(|(name, _)| name.clone()).collect();
                ("args", self.called(change, &collection))
            }
            Op::Created => ("where", self.created(change, &collection)),
            Op::Updated => {
                prose.clear();
                ("after", self.updated(change, &collection))
            }
            Op::Deleted => return Draft { check, key: "where", prose: Vec::new(), count: 1, name: None },
        };
        check[key] = fields.into();
        Draft { check, key, prose, count: 1, name: None }
    }

    fn called(&mut self, change: &Change, stub: &Collection) -> Map<String, Value> {
        let args = self.ledger.act(change.calls[0]).args();
        let fixed = self.told.fixed_part(&stub.name, args).as_object().cloned().unwrap_or_default();
        let mut pins = self.pins(change, fixed, |_| false);
        let known = field_names(&stub.shape).chain(self.arguments[&change.table].iter().copied());
        for name in known.filter(|name| args[name].is_null() && !name.starts_with('$') && !name.contains('.')) {
            // A model may send "" or false for an argument that it does not use.
            let is_flag = matches!(stub.shape.field(name).kind, Kind::Boolean);
            let unused = if is_flag { json!({"$ne": true}) } else { json!({"$exists": false}) };
            let is_free = free_args::is_named_as_prose(name) || free_args::is_named_as_key(name);
            pins.extend((!is_free).then(|| (name.to_owned(), unused)));
        }
        pins
    }

    fn created(&mut self, change: &Change, collection: &Collection) -> Map<String, Value> {
        let is_among = |lists: &[&Vec<String>], name: &str| lists.iter().any(|list| list.iter().any(|own| own == name));
        let mut fields = self.sameness.substance(change).and_then(|all| all.as_object().cloned()).unwrap_or_default();
        let left_out = field_names(&collection.shape);
        let left_out = left_out.filter(|name| !is_among(&[&collection.derived, &collection.prose], name));
        for name in left_out.chain(collection.door_fields.iter().map(String::as_str)) {
            fields.entry(name).or_insert_with(|| at(change.record(), name).clone());
        }
        let is_the_id = |arg: &Value| *arg == *change.id;
        let is_id_chosen = change
            .calls
            .iter()
            .filter_map(|seq| self.ledger.act(*seq).sent().as_object())
            .any(|args| args.values().any(is_the_id));
        let pins_id = is_id_chosen && !self.sameness.has_counted_id(change) && fields.get("id").is_some_and(is_the_id);
        let has_free_parts = |name: &str| {
            collection
                .derived
                .iter()
                .chain(&collection.prose)
                .any(|own| own.split_once('.').is_some_and(|(top, _)| top == name))
        };
        fields.retain(|name, value| match name.as_str() {
            "id" | "(key)" => pins_id && name == "id",
            _ if has_free_parts(name) => !value.is_null() && *value != json!({}),
            _ => !goes_without_saying(name, change, collection),
        });
        self.pins(change, fields, |name| !has_free_parts(name))
    }

    /// `after` must name every field that changed, even one whose value is free. It also names those that can change
    /// unnamed, such as whom a message mentions.
    fn updated(&mut self, change: &Change, collection: &Collection) -> Map<String, Value> {
        let edits = self.ledger.edits(change);
        let is_flag = |name: &&String| {
            collection.derived.contains(name) && matches!(collection.shape.field(name).kind, Kind::Boolean)
        };
        let unnamed = collection.incidental.iter().chain(collection.door_fields.iter().filter(is_flag));
        let mut after = change.record().clone();
        let free =
            collection.derived.iter().filter(|name| name.contains('.') && !collection.door_fields.contains(name));
        free.for_each(|name| fields::remove(&mut after, &fields::path(name)));
        let pin = |name: &str| match at(&after, name) {
            value if !collection.prose.iter().any(|own| own == name) => self.matcher(change, name, value, false),
            value if is_blank(value) => json!({"$exists": false}),
            value if value.is_string() => some_text(),
            _ => anything(),
        };
        let names: Vec<&str> = edits.iter().map(|edit| edit.top()).chain(unnamed.map(String::as_str)).collect();
        names.iter().map(|name| (*name).to_owned()).zip(names.iter().copied().map(pin)).collect()
    }

    fn pins(
        &mut self,
        change: &Change,
        fields: Map<String, Value>,
        is_whole: impl Fn(&str) -> bool,
    ) -> Map<String, Value> {
        let pin = |(name, value): (String, Value)| (self.matcher(change, &name, &value, is_whole(&name)), name);
        fields.into_iter().map(pin).filter(|(pin, _)| *pin != anything()).map(|(pin, name)| (name, pin)).collect()
    }

    /// A matcher for `value` that takes any time of the run's, and any id for the same new record. With `is_whole`, an
    /// object may have no other keys.
    fn matcher(&mut self, change: &Change, field: &str, value: &Value, is_whole: bool) -> Value {
        if let Some(named) = self.sameness.named_record(change.table, field, value) {
            let name = self.name_of(named);
            self.lacks_a_name |= name.is_none() && (named.table, &named.id) != (change.table, &change.id);
            return name.map_or_else(anything, |name| json!({"$ref": format!("{name}.id")}));
        }
        let during_the_run = self.ledger.config.now..=self.ledger.now();
        match value {
            Value::String(text) if text.parse().is_ok_and(|at: Timestamp| during_the_run.contains(&at)) => anything(),
            Value::Array(list) => list.iter().map(|item| self.matcher(change, "", item, is_whole)).collect(),
            Value::Object(map) if map.keys().any(|key| key.starts_with('$') || key.contains('.')) => {
                json!({"$eq": map})
            }
            Value::Object(map) if map.is_empty() && !is_whole => anything(),
            Value::Object(map) if !map.is_empty() => {
                let fields = map.iter().map(|(key, item)| (key, self.matcher(change, "", item, is_whole))).collect();
                if is_whole { json!({"$only": fields}) } else { fields }
            }
            other => other.clone(),
        }
    }

    /// None unless an earlier check is for just that record.
    fn name_of(&mut self, change: &Change) -> Option<String> {
        let place = *self.places.get(&(change.table, change.id.clone()))?;
        if self.drafts[place].name.is_none() {
            let noun = self.ledger.collection(change.table).noun.trim_end_matches(" record").replace([' ', '.'], "_");
            let taken = self
                .drafts
                .iter()
                .filter_map(|draft| draft.name.as_ref())
                .filter(|name| name.starts_with(&noun))
                .count();
            self.drafts[place].name = Some(if taken == 0 { noun } else { format!("{noun}_{}", taken + 1) });
        }
        self.drafts[place].name.clone()
    }
}

/// A check counts only records that are live and finished, so it need not name the one value that makes them so.
fn goes_without_saying(field: &str, change: &Change, collection: &Collection) -> bool {
    let counts = |record: &Value| {
        let is_unfinished =
            |test: &stuntbox_kit::matcher::Matcher| test.matches_record(&change.id, record, Default::default());
        collection.is_live(&change.id, record) && !collection.unfinished.as_ref().is_some_and(is_unfinished)
    };
    let is_the_only_value = change.record()[field].is_null()
        || collection.live.as_ref().and_then(|live| live.texts_for(field)).is_some_and(|texts| texts.len() == 1);
    is_the_only_value && counts(change.record()) && !counts(&with(change.record(), field, true))
}

fn field_names(shape: &Shape) -> impl Iterator<Item = &str> {
    let fields = if let Kind::Object(fields) = &shape.kind { Some(fields.names()) } else { None };
    fields.into_iter().flatten()
}

fn anything() -> Value {
    json!({"$exists": true})
}

fn some_text() -> Value {
    json!({"$regex": r"\S"})
}
