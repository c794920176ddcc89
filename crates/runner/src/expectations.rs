//! From a run's changes to checks that pin what the agent chose, and leave free what another
//! good run would have otherwise: new ids, timestamps, derived fields and the words of prose.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use stuntbox_checks::remove_field;
use stuntbox_engine::sandbox::{Change, Effect, Entry, SandboxState};
use stuntbox_kit::json::{equal, is_blank, reach};
use stuntbox_kit::shape::{Kind, Text};
use stuntbox_kit::{Collection, IDEMPOTENCY_KEY, Op, Tool};

use crate::with;

pub fn of(run: &SandboxState) -> Vec<Value> {
    let written = of_writes(run);
    if !run.changes().is_empty() {
        return written;
    }
    let tried_to_write = run.calls().iter().any(|entry| entry.is_write);
    let nothing_else = if tried_to_write { json!({"like_reference": "state"}) } else { json!({"read_only": true}) };
    let required = if written.is_empty() { of_reads(run) } else { written };
    [vec![nothing_else], required].concat()
}

/// One for each change, and for each write to a stub.
pub fn of_writes(run: &SandboxState) -> Vec<Value> {
    of_some_writes(run, |_| true)
}

/// For what the call with this `seq` wrote.
pub fn of_call(run: &SandboxState, seq: usize) -> Vec<Value> {
    of_some_writes(run, |call| call == seq)
}

/// Without these an idle agent would pass a question. Only arguments that another good agent would repeat are pinned.
fn of_reads(run: &SandboxState) -> Vec<Value> {
    let mut checks = Vec::new();
    // Another good agent may ask in other words, or by `/user`, and wait in other steps.
    let is_free = |tool| run.config.asks_the_user(tool) || run.config.replica_of(tool).definition().name == "clock";
    for entry in run.calls().iter().filter(|entry| entry.ok() && !entry.is_write && !entry.tool.is_some_and(is_free)) {
        let Some(tool) = entry.tool.map(|tool| run.config.tool(tool)).filter(|tool| tool.listed) else { continue };
        let Kind::Object(fields) = &tool.parameters.shape.kind else { continue };
        let is_free_text = |name: &str, value: &Value| {
            value.as_str().is_some_and(|text| text.contains(char::is_whitespace)) && tool.loose_name != Some(name)
        };
        let is_pinned = |(name, value): &(&String, &Value)| {
            let is_typed = !matches!(fields.get(name).map(|shape| &shape.kind), Some(Kind::Text(Text::Plain)) | None);
            (fields.required.contains(name) || is_typed && value.is_string()) && !is_free_text(name, value)
        };
        let args = entry.args().as_object().into_iter().flatten().filter(is_pinned);
        let mut args: Map<_, _> = args.map(|(name, value)| (name.clone(), value.clone())).collect();
        // As checks see them: a time that was sent with no offset has one there.
        let resolved = entry.tool.map(|tool| run.config.meaning_of(tool).resolved_args(&entry.as_past(), run.world()));
        for (name, value) in resolved.into_iter().flatten() {
            args.get_mut(name).into_iter().for_each(|pinned| pinned.clone_from(&value));
        }
        let check = with(&json!({"called": tool.name}), "args", (!args.is_empty()).then_some(Value::Object(args)));
        if !checks.contains(&check) {
            checks.push(check);
        }
    }
    checks
}

fn of_some_writes(run: &SandboxState, is_wanted: impl Fn(usize) -> bool) -> Vec<Value> {
    let changes = run.changes();
    let mut writer = CheckWriter { run, made: HashSet::new(), named: HashMap::new(), used: HashSet::new() };
    for change in changes.iter().filter(|change| change.op() == Op::Created) {
        let collection = writer.collection(change);
        if collection.has_counted_ids() {
            writer.made.insert(collection.full_id(&change.id));
        }
    }
    let mut checks = Vec::<Value>::new();
    for change in changes.iter().filter(|change| change.calls.iter().any(|seq| is_wanted(*seq))) {
        let check = writer.check(change);
        let collection = writer.collection(change);
        if change.op() == Op::Created && writer.made.contains(&collection.full_id(&change.id)) {
            let noun = collection.noun.trim_end_matches(" record").replace([' ', '.'], "_");
            let taken = writer.named.values().filter(|(name, _)| name.starts_with(&noun)).count();
            let name = if taken == 0 { noun } else { format!("{noun}_{}", taken + 1) };
            writer.named.insert(collection.full_id(&change.id), (name, checks.len()));
        }
        checks.push(check);
    }
    checks.extend(
        stub_writes(run)
            .filter(|entry| is_wanted(entry.seq))
            .map(|entry| json!({"called": entry.call.tool, "args": with(entry.args(), IDEMPOTENCY_KEY, ())})),
    );
    let names: HashMap<usize, String> = writer
        .named
        .into_values()
        .filter(|(name, _)| writer.used.contains(name))
        .map(|(name, place)| (place, name))
        .collect();

    let mut written = Vec::new();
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
    /// The [full ids](Collection::full_id) of the counted records that the run made.
    made: HashSet<String>,
    /// Those whose check has been written, each with its name and the place of that check.
    named: HashMap<String, (String, usize)>,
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
                || collection.door_fields.iter().any(|own| own == field)
                || calls.iter().any(|entry| entry.call.extra.get(field).is_some_and(|given| given != &json!([])))
        };
        // A check counts only live records, unless it names what makes them so.
        let ended = collection.live.as_ref().filter(|_| !collection.is_live(&change.id, change.record()));
        let ends_it =
            |field: &String| ended.is_some_and(|live| live.paths().iter().any(|path| path.first() == Some(field)));

        // Such as attachments, which only a vendor's door can add, and which another run must not.
        let holds_files =
            |field: &str| collection.shape.field(field).item().is_some_and(|item| matches!(item.kind, Kind::Object(_)));

        let mut fields = pared(change.record(), collection.derived.iter().chain(&collection.prose));
        fields.retain(|field, value| {
            // Such as whom a message mentions, which its prose would otherwise hide.
            let came_along = collection.incidental.contains(field) && !is_blank(value) && *value != false;
            let matters = is_argument(field) || ends_it(field) || holds_files(field) || came_along;
            !value.is_null() && (!is_built_in || matters && *value != json!({}))
        });
        for field in collection.door_fields.iter().filter(|field| field.contains('.')) {
            let value = reach(change.record(), &field.split('.').collect::<Vec<_>>());
            fields.extend(value.map(|value| (field.clone(), value.clone())));
        }
        if fields.get("id").is_none_or(|id| *id == *change.id) {
            fields.shift_remove("id");
            let is_own_choice = calls
                .iter()
                .filter_map(|entry| entry.args().as_object())
                .flat_map(Map::values)
                .any(|arg| *arg == *change.id);
            if is_own_choice && !self.made.contains(&collection.full_id(&change.id)) {
                fields.shift_insert(0, "id".to_owned(), Value::from(&*change.id));
            }
        }
        for (field, value) in &mut fields {
            if let Some(id) = collection.linked_id(field, value).filter(|id| self.named.contains_key(id)) {
                *value = id.into();
            }
        }
        let loosened = fields.into_iter().map(|(field, value)| (field, self.loosened(value)));
        let mut matchers: Map<_, _> = loosened.filter(|(_, matcher)| *matcher != anything()).collect();
        matchers.extend(pinned_door_fields(change, collection));
        let is_filled = |field: &&String| {
            let text = change.record().get(field).filter(|text| text.is_string() && !is_blank(text));
            // Not what the service filled in, such as the subject of a reply.
            let is_given = |entry: &Arc<Entry>| entry.args().get(field) == text;
            text.is_some() && (!is_built_in || self.run.calls().iter().any(|entry| entry.is_write && is_given(entry)))
        };
        matchers.extend(collection.prose.iter().filter(is_filled).map(|field| (field.clone(), some_text())));
        matchers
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
                _ if collection.prose.contains(field) && new.is_string() && !is_blank(new) => some_text(),
                _ if collection.prose.contains(field) => anything(),
                _ => self.loosened(new.clone()),
            };
            edited.insert(field.clone(), matcher);
        }
        edited.extend(pinned_door_fields(change, collection));
        edited
    }

    /// A matcher for `value` that takes any time of the run's, and any id for the same new record.
    fn loosened(&mut self, value: Value) -> Value {
        match value {
            Value::String(id) if self.made.contains(&id) => match self.named.get(id.as_str()) {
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

/// A check need not name a derived field, but these change what the write does. A new record has the lists
/// among them, such as where replies go, and a later write sets the flags, such as deleted for good.
fn pinned_door_fields(change: &Change, collection: &Collection) -> Vec<(String, Value)> {
    let is_its = |field: &&String| {
        let is_flag = matches!(collection.shape.field(field).kind, Kind::Boolean);
        collection.derived.contains(field) && is_flag == (change.op() == Op::Updated)
    };
    collection.door_fields.iter().filter(is_its).map(|field| (field.clone(), change.record()[field].clone())).collect()
}

fn takes(tool: &Tool, argument: &str) -> bool {
    matches!(&tool.parameters.shape.kind, Kind::Object(fields) if fields.get(argument).is_some())
}

fn anything() -> Value {
    json!({"$exists": true})
}

fn some_text() -> Value {
    json!({"$regex": r"\S"})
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
