//! `replica.yaml`: the collections and tools of a replica.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use stuntbox_kit::document::typed;
use stuntbox_kit::json::{quote, show};
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::{Kind, Rest, Schema, Shape};
use stuntbox_kit::{Collection, Problem, Tool, names};

use crate::replica::Records;

const VERSION: u64 = 1;

#[derive(Debug)]
pub(super) struct Manifest {
    pub name: String,
    pub description: String,
    pub collections: Vec<Declared>,
    pub tools: Vec<Tool>,
}

/// A collection as far as it can be known without its data.
#[derive(Debug)]
pub(super) struct Declared {
    pub collection: Collection,
    live: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    #[serde(rename = "version")]
    _version: Option<u64>,
    name: String,
    description: Option<String>,
    collections: Option<Map<String, Value>>,
    tools: Map<String, Value>,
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
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolSpec {
    description: Option<String>,
    write: Option<bool>,
    parameters: Option<Value>,
}

impl Manifest {
    pub fn read(value: &Value) -> Result<Self, Problem> {
        // Before the keys, since those of a later version would be unknown here.
        if let Some(version) = value.get("version").filter(|version| version.as_f64() != Some(VERSION as f64)) {
            return Err(Problem::at(
                "version",
                format!("this stuntbox reads version {VERSION}, not {}", show(version)),
            ));
        }
        let spec: Spec = typed(value)?;
        check_name(&spec.name).map_err(|problem| problem.under("name"))?;
        if spec.tools.is_empty() {
            return Err(Problem::at("tools", "a replica needs at least one tool"));
        }
        Ok(Self {
            name: spec.name,
            description: spec.description.unwrap_or_default(),
            collections: each("collections", &spec.collections.unwrap_or_default(), Declared::read)?,
            tools: each("tools", &spec.tools, tool)?,
        })
    }
}

/// Names of replicas and collections stand in paths, flags and file names.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=64).contains(&name.len()) && name.chars().all(fits) {
        return Ok(());
    }
    Err(Problem::new(format!("{} cannot be a name; use 1 to 64 letters, digits, _ or -", quote(name))))
}

fn each<T>(
    key: &str,
    specs: &Map<String, Value>,
    read: fn(&str, &Value) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let one = |(name, spec): (&String, &Value)| {
        check_name(name).and_then(|()| read(name, spec)).map_err(|problem| problem.under(name).under(key))
    };
    specs.iter().map(one).collect()
}

fn tool(name: &str, spec: &Value) -> Result<Tool, Problem> {
    let spec = typed::<Option<ToolSpec>>(spec)?.unwrap_or_default();
    let parameters = spec.parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}}));
    check_is_schema(&parameters).map_err(|problem| problem.under("parameters"))?;
    Tool::custom(name, &spec.description.unwrap_or_default(), parameters, spec.write.unwrap_or_default())
}

/// JSON Schema ignores what it does not know, so fields written without `properties` around them
/// would make a schema that allows anything.
fn check_is_schema(schema: &Value) -> Result<(), Problem> {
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
    fn read(name: &str, spec: &Value) -> Result<Self, Problem> {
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
            check_fields(&collection.derived, &collection.shape).map_err(|problem| problem.under("derived"))?;
            check_fields(&collection.prose, &collection.shape).map_err(|problem| problem.under("prose"))?;
        }
        Ok(Self { collection, live: spec.live })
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
            let named: Value = marked.chain(live).map(|field| (field, Value::Null)).collect();
            Shape::widen(&mut collection.shape, &named);
        }
        Ok(collection)
    }
}

fn outermost(field: &str) -> &str {
    field.split('.').next().unwrap_or(field)
}

fn check_fields(listed: &[String], shape: &Shape) -> Result<(), Problem> {
    let Kind::Object(fields) = &shape.kind else { return Ok(()) };
    let is_unknown = |field: &String| field != "id" && fields.get(field).or(fields.get(outermost(field))).is_none();
    match listed.iter().position(is_unknown).filter(|_| !matches!(fields.rest, Rest::Of(_))) {
        Some(place) => Err(Problem::new(names::unknown("field", &listed[place], fields.names())).in_item(place)),
        None => Ok(()),
    }
}
