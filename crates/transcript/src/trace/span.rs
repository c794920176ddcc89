//! Spans, from OTLP/JSON.

use std::collections::BTreeMap;

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::{items, quote, show, text};

use stuntbox_model::conversation::first;

pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub name: String,
    /// Nanoseconds since 1970, or 0.
    pub start: u64,
    pub end: u64,
    pub attributes: BTreeMap<String, Value>,
    pub lost_attributes: bool,
    /// What it says of its failure, if it failed.
    pub error: Option<String>,
    path: String,
}

impl Span {
    /// The first of these attributes that it has.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().find_map(|key| self.attributes.get(*key))
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str().filter(|text| !text.is_empty())
    }

    /// The attributes whose keys start so, each with the rest of its key.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let from = self.attributes.range(prefix.to_owned()..);
        from.map_while(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
    }

    pub fn blame(&self, message: &str) -> Problem {
        Problem::at(&self.path, format!("in the span {}, {message}", quote(&self.name)))
    }
}

/// All the spans of one export request.
pub fn read(request: &Value) -> Result<Vec<Span>, Problem> {
    let mut spans = Vec::new();
    let resources = list(request, "", &["resourceSpans", "resource_spans", "batches"])?;
    if resources.is_empty() {
        return Err(Problem::at("resourceSpans", "is required: a trace is OTLP/JSON, and has at least one span"));
    }
    for (path, resource) in resources {
        for (path, scope) in list(resource, &path, &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"])? {
            for (path, span) in list(scope, &path, &["spans"])? {
                spans.push(one(span, path)?);
            }
        }
    }
    Ok(spans)
}

/// The objects under the first of `keys` that is there, each with its path.
fn list<'a>(object: &'a Value, path: &str, keys: &[&str]) -> Result<Vec<(String, &'a Value)>, Problem> {
    let Some(key) = keys.iter().find(|key| !object[key].is_null()) else { return Ok(Vec::new()) };
    let path = Problem::at(*key, "").under(path).path;
    match object[key].as_array() {
        Some(list) if list.iter().all(Value::is_object) => {
            Ok(list.iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item)).collect())
        }
        _ => Err(Problem::at(path, format!("must be a list of objects, not {}", show(&object[key])))),
    }
}

fn one(span: &Value, path: String) -> Result<Span, Problem> {
    // Hex may be in either case. Protobuf's own JSON has base64, whose case counts.
    let id = |keys| {
        let id = first(span, keys).as_str().unwrap_or_default();
        if id.bytes().all(|byte| byte.is_ascii_hexdigit()) { id.to_lowercase() } else { id.to_owned() }
    };
    let time = |keys: [&str; 2]| match first(span, &keys) {
        Value::Null => Ok(0),
        time => (time.as_u64().or(time.as_f64().map(|time| time as u64)).or_else(|| time.as_str()?.parse().ok()))
            .ok_or_else(|| Problem::at(keys[0], format!("must be nanoseconds, not {}", show(time))).under(&path)),
    };
    let start = time(["startTimeUnixNano", "start_time_unix_nano"])?;
    let attributes = attributes(span, &path)?;
    Ok(Span {
        trace: id(&["traceId", "trace_id"]),
        id: id(&["spanId", "span_id"]),
        parent: id(&["parentSpanId", "parent_span_id"]),
        name: text(span, "name").to_owned(),
        start,
        end: time(["endTimeUnixNano", "end_time_unix_nano"])?.max(start),
        lost_attributes: first(span, &["droppedAttributesCount", "dropped_attributes_count"]).as_u64() > Some(0),
        error: error(span, &attributes),
        attributes,
        path,
    })
}

fn attributes(owner: &Value, path: &str) -> Result<BTreeMap<String, Value>, Problem> {
    let pairs = list(owner, path, &["attributes"])?;
    Ok(pairs.iter().map(|(_, pair)| (text(pair, "key").to_owned(), any_value(&pair["value"]))).collect())
}

fn any_value(tagged: &Value) -> Value {
    let Some((tag, value)) = tagged.as_object().and_then(|tags| tags.iter().find(|(_, value)| !value.is_null())) else {
        return if tagged.is_object() { Value::Null } else { tagged.clone() };
    };
    match tag.as_str() {
        "intValue" | "int_value" => {
            value.as_str().and_then(|digits| digits.parse::<i64>().ok()).map_or_else(|| value.clone(), Value::from)
        }
        "arrayValue" | "array_value" => items(value, "values").iter().map(any_value).collect(),
        "kvlistValue" | "kvlist_value" => {
            let pairs = items(value, "values").iter();
            Value::Object(pairs.map(|pair| (text(pair, "key").to_owned(), any_value(&pair["value"]))).collect())
        }
        _ => value.clone(),
    }
}

fn error(span: &Value, own: &BTreeMap<String, Value>) -> Option<String> {
    let code = &span["status"]["code"];
    let kind = own.get("error.type").and_then(Value::as_str).filter(|kind| !kind.is_empty());
    if *code != 2 && *code != "STATUS_CODE_ERROR" && kind.is_none() {
        return None;
    }
    let event = items(span, "events").iter().rfind(|event| event["name"] == "exception");
    let thrown = event.and_then(|event| attributes(event, "").ok()).unwrap_or_default();
    let of_thrown = |key| thrown.get(key).and_then(Value::as_str);
    let message = span["status"]["message"].as_str().filter(|message| !message.is_empty());
    let message = message.or(of_thrown("exception.message")).unwrap_or_default();
    let kind = kind.or(of_thrown("exception.type")).map(|kind| kind.rsplit('.').next().unwrap_or(kind));
    Some(match kind.filter(|kind| !message.contains(kind)) {
        Some(kind) if message.is_empty() => kind.to_owned(),
        Some(kind) => format!("{kind}: {message}"),
        None => message.to_owned(),
    })
}
