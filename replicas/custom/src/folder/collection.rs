//! One of the `collections` in `replica.yaml`.

use serde::Deserialize;
use serde_json::{Map, Value};
use stuntbox_kit::document::typed;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::{Kind, Rest, Schema, Shape};
use stuntbox_kit::{Collection, Problem, names};

use crate::does::{Action, FIELD_VARIABLES, Settings, Store, outermost, settings};
use crate::replica::Records;

/// A version 4 UUID whose last group counts, so that a replay makes the same ids.
const UUID_FORMAT: &str = "00000000-0000-4000-8000-############";

/// A collection as far as it can be known without its data.
#[derive(Debug)]
pub(super) struct Declared {
    pub collection: Collection,
    pub store: Store,
    live: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CollectionSpec {
    schema: Option<Value>,
    derived: Option<Vec<String>>,
    prose: Option<Vec<String>>,
    live: Option<Value>,
    bookkeeping: Option<bool>,
    id_prefix: Option<String>,
    id_format: Option<String>,
    id_field: Option<String>,
    indexes: Option<Vec<String>>,
    defaults: Option<Map<String, Value>>,
    on_update: Option<Map<String, Value>>,
    hidden: Option<Vec<String>>,
    parents: Option<std::collections::BTreeMap<String, String>>,
}

/// JSON Schema ignores what it does not know, so fields written without `properties` around them
/// would make a schema that allows anything.
pub(super) fn check_is_schema(schema: &Value) -> Result<(), Problem> {
    let Some(keywords) = schema.as_object() else { return Ok(()) };
    let is_field = |(key, value): &(&String, &Value)| {
        value.get("type").is_some_and(Value::is_string)
            && !["additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else"]
                .contains(&key.as_str())
    };
    match keywords.iter().filter(|_| !keywords.contains_key("properties")).find(is_field) {
        Some((key, _)) => Err(Problem::at(key, "is no keyword of JSON Schema; put the fields under `properties`")),
        None => Ok(()),
    }
}

impl Declared {
    pub fn read(name: &str, spec: &Value) -> Result<Self, Problem> {
        let spec = typed::<Option<CollectionSpec>>(spec)?.unwrap_or_default();
        let mut collection = Collection {
            derived: spec.derived.unwrap_or_default(),
            prose: spec.prose.unwrap_or_default(),
            bookkeeping: spec.bookkeeping.unwrap_or_default(),
            id_prefix: spec.id_prefix,
            ..Collection::without_schema(name)
        };
        if let Some(schema) = spec.schema {
            if schema.get("type").is_some_and(|kind| kind != "object") {
                return Err(Problem::at("schema.type", "must be \"object\": the schema is that of one record"));
            }
            let schema = check_is_schema(&schema).and_then(|()| Schema::compile(schema));
            collection = collection.with_schema(schema.map_err(|problem| problem.under("schema"))?);
        }
        let id_field = spec.id_field.unwrap_or_else(|| "id".to_owned());
        let is_number = matches!(collection.shape.field(&id_field).kind, Kind::Integer | Kind::Number);
        let store = Store {
            name: name.to_owned(),
            schema: collection.schema.clone(),
            has_number_ids: is_number || spec.id_format.as_deref() == Some("number"),
            id_field,
            defaults: settings(spec.defaults),
            on_update: settings(spec.on_update),
            hidden: spec.hidden.unwrap_or_default(),
            parents: spec.parents.into_iter().flatten().collect(),
            ..Store::default()
        };
        let indexes = spec.indexes.unwrap_or_default();
        let lists = [
            ("derived", &collection.derived),
            ("prose", &collection.prose),
            ("indexes", &indexes),
            ("hidden", &store.hidden),
        ];
        for (key, listed) in lists {
            check_fields(listed, &collection.shape).map_err(|problem| problem.under(key))?;
        }
        if let Some(place) = indexes.iter().position(|field| field.contains('.') || field == "id") {
            let message = "an index is on one of the record's own fields, other than `id`, and takes no dots";
            return Err(Problem::new(message).in_item(place).under("indexes"));
        }
        if let Some(format) = &spec.id_format {
            set_id_format(&mut collection, format).map_err(|problem| problem.under("id_format"))?;
        }
        let collection = indexes.iter().fold(collection, |collection, field| collection.index_field(field));
        Ok(Self { collection, store, live: spec.live })
    }

    /// The fields that no agent chooses.
    pub fn server_set(&self) -> Vec<String> {
        let set = self.store.defaults.iter().filter(|(_, value)| !value.variables().is_empty());
        let set = set.chain(&self.store.on_update).map(|(name, _)| name);
        set.chain(&self.collection.derived).chain([&self.store.id_field]).cloned().collect()
    }

    /// Takes note of a tool that works on it.
    pub fn serve(&mut self, action: &Action) {
        self.store.is_served = true;
        self.store.written.extend(action.asked.iter().cloned());
        self.store.is_open |= action.verb.stores() && action.is_open;
    }

    /// What can be settled only once every tool is known. `all` names every collection.
    pub fn finish(&mut self, all: &[String], actions: &[&Action]) -> Result<(), Problem> {
        let Self { store, collection, .. } = self;
        for (key, fields) in [("defaults", &store.defaults), ("on_update", &store.on_update)] {
            if !store.is_served && !fields.is_empty() {
                return Err(Problem::at(key, "is for `does`, and no tool's `does` names this collection"));
            }
            check_settings(fields, store).map_err(|problem| problem.under(key))?;
        }
        for (field, parent) in &store.parents {
            let known = check_field(field, &collection.shape).and_then(|()| match all.contains(parent) {
                true => Ok(()),
                false => Err(Problem::new(names::unknown("collection", parent, all.iter().map(String::as_str)))),
            });
            known.map_err(|problem| problem.under(field).under("parents"))?;
        }
        collection.links.clone_from(&store.parents);
        if !store.is_served {
            return Ok(());
        }
        let format = store.schema.as_ref().map(|schema| &schema.json["properties"][&store.id_field]["format"]);
        if collection.id_prefix.is_none() && format.is_some_and(|format| format == "uuid") {
            set_id_format(collection, "uuid")?;
        }
        if store.has_number_ids && collection.id_prefix.as_ref().is_some_and(|prefix| prefix.parse::<u64>().is_err()) {
            return Err(Problem::new(format!("its ids have a prefix, but {} is a number", store.id_field)));
        }
        // Two right runs differ in these. What an agent can choose stays, or a wrong choice would pass.
        let set = store.defaults.iter().chain(&store.on_update).chain(actions.iter().flat_map(|action| &action.set));
        let varying = set.filter(|(_, value)| value.variables().iter().any(|name| FIELD_VARIABLES.contains(name)));
        let is_counted = collection.id_prefix.is_some() || store.has_number_ids;
        let is_chosen = store.written.contains(&store.id_field) || store.is_open && !is_counted;
        // To checks, `id` is the key, whatever field holds it.
        let ids = [store.id_field.clone(), "id".to_owned()];
        for name in varying.map(|(name, _)| name).chain(ids.iter().filter(|_| !is_chosen)) {
            if !store.written.contains(name) && !collection.derived.contains(name) {
                collection.derived.push(name.clone());
            }
        }
        Ok(())
    }

    /// The collection, with the fields that its data shows.
    pub fn complete(&self, records: &Records) -> Result<Collection, Problem> {
        let mut collection = self.collection.clone();
        let infers = collection.schema.is_none() && !records.is_empty();
        if infers {
            records.iter().for_each(|(_, record)| Shape::widen(&mut collection.shape, record));
        }
        if let Some(live) = &self.live {
            let compile = |shape| Matcher::for_records(live, shape, &Scope::default());
            let fits_some = |matcher: &Matcher| {
                infers && records.iter().any(|(id, record)| matcher.matches_record(id, record, Context::default()))
            };
            // `{deleted: {$ne: true}}` names a field that no record has yet, and is no typo.
            let matcher = compile(&collection.shape)
                .or_else(|problem| compile(Shape::any()).ok().filter(fits_some).ok_or(problem))
                .map_err(|problem| problem.under("live"))?;
            collection.live = Some(matcher);
        }
        if infers {
            let marked = collection.derived.iter().chain(&collection.prose).map(|field| outermost(field).to_owned());
            let live = collection.live.iter().flat_map(Matcher::paths).filter_map(|path| path.into_iter().next());
            let stored = self.store.fields().filter(|_| self.store.is_served).map(str::to_owned);
            let named: Value = marked.chain(live).chain(stored).map(|field| (field, Value::Null)).collect();
            Shape::widen(&mut collection.shape, &named);
        }
        Ok(collection)
    }
}

fn set_id_format(collection: &mut Collection, format: &str) -> Result<(), Problem> {
    let pattern = if format == "uuid" { UUID_FORMAT } else { format };
    let prefix = pattern.trim_end_matches('#');
    if collection.id_prefix.is_some() {
        return Err(Problem::new("give `id_prefix` or `id_format`, and not both"));
    }
    if format != "number" {
        if !(1..=64).contains(&(pattern.len() - prefix.len())) {
            let message =
                format!("must be number, uuid, or text that ends in a # for each digit, not {}", quote(format));
            return Err(Problem::new(message));
        }
        (collection.id_prefix, collection.id_digits) = (Some(prefix.to_owned()), Some(pattern.len() - prefix.len()));
    }
    Ok(())
}

/// Each must be a field, and use no variable that is none.
pub(super) fn check_settings(fields: &Settings, store: &Store) -> Result<(), Problem> {
    let known: Vec<&str> = store.fields().chain(FIELD_VARIABLES).collect();
    fields.iter().try_for_each(|(name, value)| {
        let variables = if store.is_open && store.schema.is_none() { Ok(()) } else { value.check(&known) };
        check_field(name, store.shape()).and(variables).map_err(|problem| problem.under(name))
    })
}

fn check_fields(listed: &[String], shape: &Shape) -> Result<(), Problem> {
    let one = |(place, field): (usize, &String)| check_field(field, shape).map_err(|problem| problem.in_item(place));
    listed.iter().enumerate().try_for_each(one)
}

fn check_field(field: &str, shape: &Shape) -> Result<(), Problem> {
    let Kind::Object(fields) = &shape.kind else { return Ok(()) };
    if field == "id"
        || fields.get(field).or(fields.get(outermost(field))).is_some()
        || matches!(fields.rest, Rest::Of(_))
    {
        return Ok(());
    }
    Err(Problem::new(names::unknown("field", field, fields.names())))
}
