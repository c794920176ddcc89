//! From a run's changes to checks that pin what the agent chose, and leave free what another
//! good run would have otherwise: new ids, timestamps, derived fields and prose.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use stuntbox_engine::sandbox::{Change, Effect, Entry, SandboxState};
use stuntbox_grade::outcome::remove_field;
use stuntbox_kit::json::equal;
use stuntbox_kit::matcher::Context;
use stuntbox_kit::shape::Kind;
use stuntbox_kit::{Collection, Op, Tool};

use crate::with;

pub fn of(run: &SandboxState) -> Vec<Value> {
    let changes = run.changes();
    let mut writer = CheckWriter { run, made: HashMap::new(), named: HashMap::new(), used: HashSet::new() };
    for change in changes.iter().filter(|change| change.op() == Op::Created) {
        let collection = writer.collection(change);
        // A bare count, such as "1", could be any other value too.
        if collection.id_prefix.is_some() {
            writer.made.insert(&change.id, collection);
        }
    }
    let mut checks = Vec::<Value>::new();
    for change in &changes {
        let check = writer.check(change);
        if let Some(collection) = writer.made.get(&*change.id).filter(|_| change.op() == Op::Created) {
            let noun = collection.noun.trim_end_matches(" record").replace([' ', '.'], "_");
            let taken = writer.named.values().filter(|(name, _)| name.starts_with(&noun)).count();
            let name = if taken == 0 { noun } else { format!("{noun}_{}", taken + 1) };
            writer.named.insert(&change.id, (name, checks.len()));
        }
        checks.push(check);
    }
    checks.extend(stub_writes(run).map(|entry| json!({"called": entry.call.tool, "args": entry.args()})));
    let names: HashMap<usize, String> = writer
        .named
        .into_values()
        .filter(|(name, _)| writer.used.contains(name))
        .map(|(name, place)| (place, name))
        .collect();

    let mut written = Vec::new();
    if changes.is_empty() {
        let tried_to_write = run.calls().iter().any(|entry| entry.is_write);
        written.push(if tried_to_write { json!({"like_reference": "state"}) } else { json!({"read_only": true}) });
    }
    for (place, check) in checks.iter().enumerate().filter(|(place, check)| !checks[..*place].contains(check)) {
        let count = checks.iter().filter(|other| is_part_of(check, other)).count();
        let check = with(check, "count", (count > 1 || check.get("called").is_some()).then_some(count));
        written.push(with(&check, "as", names.get(&place).cloned()));
    }
    written
}

/// Whether all that `check` asks for, `other` asks for too, so that its record matches both.
fn is_part_of(check: &Value, other: &Value) -> bool {
    match (check, other) {
        (Value::Object(fields), Value::Object(more)) => {
            fields.iter().all(|(key, value)| more.get(key).is_some_and(|theirs| is_part_of(value, theirs)))
        }
        _ => equal(check, other),
    }
}

struct CheckWriter<'a> {
    run: &'a SandboxState,
    /// The counted ids that the run made.
    made: HashMap<&'a str, &'a Collection>,
    /// Those whose check has been written, each with its name and the place of that check.
    named: HashMap<&'a str, (String, usize)>,
    /// The names that some check reads.
    used: HashSet<String>,
}

impl<'a> CheckWriter<'a> {
    fn collection(&self, change: &Change) -> &'a Collection {
        &self.run.config.catalog.collections()[change.table]
    }

    fn check(&mut self, change: &Change) -> Value {
        let check = json!({change.op().name(): self.collection(change).name});
        let unless_empty = |fields: Map<String, Value>| (!fields.is_empty()).then_some(fields);
        let by_id = || with(&check, "where", json!({"id": &*change.id}));
        match change.op() {
            Op::Created => with(&check, "where", self.chosen(change)),
            Op::Updated => with(&by_id(), "after", unless_empty(self.edited(change)).map(Value::Object)),
            Op::Deleted => by_id(),
        }
    }

    /// The fields of a new record that the agent had a say in.
    fn chosen(&mut self, change: &Change) -> Map<String, Value> {
        let (collection, config) = (self.collection(change), &self.run.config);
        let calls: Vec<&Entry> =
            change.calls.iter().filter_map(|seq| self.run.calls().get(seq - 1)).map(|entry| &**entry).collect();
        // A built-in replica's arguments have the names of the fields that they fill. Of a
        // user's own we cannot know, so every field counts.
        let is_built_in = calls.iter().all(|entry| entry.tool.is_some_and(|tool| config.tool(tool).keyed));
        let tools = &config.catalog.replicas()[config.catalog.owner_of(change.table)].definition().tools;
        let is_argument = |field: &str| {
            tools.iter().any(|tool| tool.write && takes(tool, field))
                || calls.iter().any(|entry| entry.call.extra.get(field).is_some_and(|given| given != &json!([])))
        };
        // A check counts only live records, unless it names what makes them so.
        let ended = collection
            .live
            .as_ref()
            .filter(|live| !live.matches_record(&change.id, change.record(), Context::default()));
        let ends_it =
            |field: &String| ended.is_some_and(|live| live.paths().iter().any(|path| path.first() == Some(field)));

        let mut fields = pared(change.record(), collection.derived.iter().chain(&collection.prose));
        fields.retain(|field, value| !value.is_null() && (!is_built_in || is_argument(field) || ends_it(field)));
        if fields.get("id").is_none_or(|id| *id == *change.id) {
            fields.shift_remove("id");
            let is_own_choice = calls
                .iter()
                .filter_map(|entry| entry.args().as_object())
                .flat_map(Map::values)
                .any(|arg| *arg == *change.id);
            if is_own_choice
                && !self.made.contains_key(&*change.id)
                && !collection.derived.iter().any(|field| field == "id")
            {
                fields.shift_insert(0, "id".to_owned(), Value::from(&*change.id));
            }
        }
        let loosened = fields.into_iter().map(|(field, value)| (field, self.loosened(value)));
        loosened.filter(|(_, matcher)| *matcher != anything()).collect()
    }

    /// `after` must name every field that changed, even one whose value is free.
    fn edited(&mut self, change: &Change) -> Map<String, Value> {
        let collection = self.collection(change);
        let [before, after] = [&change.before, &change.after]
            .map(|record| pared(record.as_deref().unwrap_or(&Value::Null), collection.derived.iter()));
        let mut edited = Map::new();
        for field in after.keys().chain(before.keys()) {
            let [old, new] = [&before, &after].map(|fields| fields.get(field).unwrap_or(&Value::Null));
            let matcher = match new {
                _ if equal(old, new) => continue,
                Value::Null => json!({"$exists": false}),
                _ if collection.prose.contains(field) => anything(),
                _ => self.loosened(new.clone()),
            };
            edited.insert(field.clone(), matcher);
        }
        edited
    }

    /// A matcher for `value` that takes any time of the run's, and any id for the same new record.
    fn loosened(&mut self, value: Value) -> Value {
        match value {
            Value::String(id) if self.made.contains_key(id.as_str()) => match self.named.get(id.as_str()) {
                Some((name, _)) => {
                    self.used.insert(name.clone());
                    json!({"$ref": format!("{name}.id")})
                }
                None => anything(),
            },
            Value::String(text)
                if text.parse().is_ok_and(|at: Timestamp| (self.run.config.now..=self.run.now()).contains(&at)) =>
            {
                anything()
            }
            Value::Array(list) => list.into_iter().map(|item| self.loosened(item)).collect(),
            Value::Object(map) if map.keys().any(|key| key.starts_with('$') || key.contains('.')) => {
                json!({"$eq": map})
            }
            Value::Object(map) => map.into_iter().map(|(key, item)| (key, self.loosened(item))).collect(),
            other => other,
        }
    }
}

fn takes(tool: &Tool, argument: &str) -> bool {
    matches!(&tool.parameters.shape.kind, Kind::Object(fields) if fields.get(argument).is_some())
}

fn anything() -> Value {
    json!({"$exists": true})
}

fn pared<'f>(record: &Value, left_out: impl Iterator<Item = &'f String>) -> Map<String, Value> {
    let mut record = record.clone();
    left_out.for_each(|field| remove_field(&mut record, &field.split('.').collect::<Vec<_>>()));
    record.as_object().cloned().unwrap_or_default()
}

pub fn did_write(entry: &Entry) -> bool {
    entry.is_write && matches!(entry.effect, Effect::Stored | Effect::Delayed { .. })
}

/// The calls of the user's write stubs that went through. They leave no change to check.
pub fn stub_writes(run: &SandboxState) -> impl Iterator<Item = &Entry> {
    let is_stub = |tool| run.config.is_stub(tool);
    run.calls().iter().map(|entry| &**entry).filter(move |entry| did_write(entry) && entry.tool.is_some_and(is_stub))
}
