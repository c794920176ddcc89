//! A spec's schemas as short JSON Schemas that stand alone: with no `$ref`, `allOf` or `nullable`.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::schema::target;
use stuntbox_kit::shape::Schema;

use super::spec::{NOTHING, Spec};

/// The most schemas that are merged into one, which references could otherwise make endless.
const MAX_LAYERS: usize = 400;
const MAX_NESTING: usize = 16;
/// A field is written out as deep as this many schemas allow.
const FIELD_NODES: usize = 30;
/// What a field may take when only its required parts are left.
const MAX_NODES: usize = 400;
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];
const FORMATS: [&str; 5] = ["date", "date-time", "uuid", "uri", "email"];

/// One level of a schema, with all that it refers to or is made of merged in.
#[derive(Clone, Default)]
pub struct Flat<'a> {
    /// That of the first schema that it refers to.
    pub name: Option<&'a str>,
    /// The earlier ones have the say.
    layers: Vec<&'a Value>,
    /// A property has several schemas where the options of a union differ on it.
    pub properties: Vec<(&'a str, Vec<&'a Value>)>,
    /// By every option of a union.
    pub required: Vec<&'a str>,
    /// By its first option.
    required_by_first: Vec<&'a str>,
    pub is_nullable: bool,
    /// Those of a union that is not all of objects.
    options: Vec<&'a Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Request,
    Record,
}

impl<'a> Flat<'a> {
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.layers.iter().find_map(|layer| layer.get(keyword)).unwrap_or(&NOTHING)
    }

    pub fn kinds(&self) -> Vec<&'a str> {
        let given = self.get("type");
        let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let mut kinds = Vec::new();
        for kind in listed.iter().filter_map(Value::as_str).filter(|kind| TYPES.contains(kind)) {
            kinds.extend(Some(kind).filter(|kind| !kinds.contains(kind)));
        }
        match kinds.is_empty() {
            true if !self.properties.is_empty() => vec!["object"],
            true if self.get("items").is_object() => vec!["array"],
            _ => kinds,
        }
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kinds().contains(&kind)
    }

    pub fn is_scalar(&self) -> bool {
        !self.is("object") && !self.is("array") && (!self.kinds().is_empty() || !self.choices().is_empty())
    }

    pub fn property(&self, name: &str) -> Option<&'a Value> {
        self.properties.iter().find(|(known, _)| *known == name).map(|(_, schemas)| schemas[0])
    }

    pub fn requires(&self, name: &str, purpose: Use) -> bool {
        self.required.contains(&name) || purpose == Use::Record && self.required_by_first.contains(&name)
    }

    /// Whether an object takes keys that it does not name.
    pub fn is_open(&self) -> bool {
        match self.get("additionalProperties") {
            Value::Null => self.properties.is_empty() && self.get("properties").is_null(),
            other => *other != false,
        }
    }

    pub fn example(&self) -> Option<&'a Value> {
        let listed = self.get("examples").as_array().into_iter().flatten();
        std::iter::once(self.get("example")).chain(listed).find(|example| !example.is_null())
    }

    pub fn choices(&self) -> Vec<&'a Value> {
        let listed = self.get("enum").as_array().into_iter().flatten().chain([self.get("const")]);
        let of_options = self.options.iter().map(|option| option.get("const")).collect::<Option<Vec<_>>>();
        let own: Vec<_> = listed.filter(|choice| !choice.is_null()).collect();
        if own.is_empty() { of_options.unwrap_or_default() } else { own }
    }
}

impl<'a> Spec<'a> {
    pub fn flat(self, schema: &'a Value) -> Flat<'a> {
        let mut flat = Flat::default();
        self.merge(schema, &mut flat, 0, &mut { MAX_LAYERS });
        // A name that is required and not described may hold anything.
        for name in flat.required.clone() {
            if flat.property(name).is_none() {
                flat.properties.push((name, vec![&NOTHING]));
            }
        }
        flat
    }

    fn merge(self, schema: &'a Value, flat: &mut Flat<'a>, depth: usize, room: &mut usize) {
        if !schema.is_object()
            || depth > MAX_NESTING
            || *room == 0
            || flat.layers.iter().any(|seen| std::ptr::eq(*seen, schema))
        {
            return;
        }
        *room -= 1;
        flat.layers.push(schema);
        flat.is_nullable |= schema["nullable"] == true || items(schema, "type").iter().any(|kind| kind == "null");
        if let Some(to) = target(self.root, text(schema, "$ref")) {
            flat.name = flat.name.or(text(schema, "$ref").rsplit('/').next());
            self.merge(to, flat, depth + 1, room);
        }
        items(schema, "allOf").iter().for_each(|part| self.merge(part, flat, depth + 1, room));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let says_what =
                ["type", "$ref", "allOf", "oneOf", "anyOf", "properties"].iter().any(|key| property.get(key).is_some());
            match flat.properties.iter_mut().find(|(known, _)| known == name) {
                Some((_, schemas)) if says_what => *schemas = vec![property],
                Some(_) => {}
                None => flat.properties.push((name, vec![property])),
            }
        }
        flat.required.extend(items(schema, "required").iter().filter_map(Value::as_str));

        let union = items(schema, "oneOf").iter().chain(items(schema, "anyOf"));
        let (nulls, options): (Vec<_>, Vec<_>) = union.partition(|option| option["type"] == "null");
        flat.is_nullable |= !nulls.is_empty();
        match options[..] {
            [] => {}
            [only] => self.merge(only, flat, depth + 1, room),
            _ if options.iter().all(|option| option.get("const").is_some()) => flat.options = options,
            _ => self.merge_union(options, flat, depth, room),
        }
    }

    fn merge_union(self, options: Vec<&'a Value>, flat: &mut Flat<'a>, depth: usize, room: &mut usize) {
        let flatten = |option: &&'a Value| {
            let mut own = Flat::default();
            self.merge(option, &mut own, depth + 1, room);
            own
        };
        let all: Vec<Flat<'a>> = options.iter().map(flatten).collect();
        flat.is_nullable |= all.iter().any(|one| one.is_nullable);
        let is_part = |one: &Flat<'_>| one.kinds() == ["object"] || one.kinds().is_empty() && one.choices().is_empty();
        if !all.iter().all(is_part) {
            flat.options = options;
            return;
        }
        let own = flat.properties.len();
        for (name, schemas) in all.iter().flat_map(|one| &one.properties) {
            match flat.properties.iter().position(|(known, _)| known == name) {
                Some(place) if place >= own => flat.properties[place].1.extend(schemas),
                Some(_) => {}
                None => flat.properties.push((name, schemas.clone())),
            }
        }
        flat.required.extend(all[0].required.iter().filter(|name| all.iter().all(|one| one.required.contains(name))));
        flat.required_by_first.extend(&all[0].required);
    }

    /// One field or argument, as deep as it can go and stay short.
    pub fn simple(self, schemas: &[&'a Value], purpose: Use) -> Value {
        let at_depth = |depth, room| {
            let mut writer = Writer { spec: self, purpose, room, open: Vec::new() };
            let written = writer.any_of(schemas, depth);
            (writer.room > 0).then_some(written)
        };
        let whole = (1..=3).rev().find_map(|depth| at_depth(depth, FIELD_NODES));
        whole.or_else(|| at_depth(0, MAX_NODES)).unwrap_or_else(|| json!({}))
    }
}

struct Writer<'a> {
    spec: Spec<'a>,
    purpose: Use,
    room: usize,
    /// The names of the schemas that are being written, to stop at a circle.
    open: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    fn any_of(&mut self, schemas: &[&'a Value], depth: usize) -> Value {
        let mut options: Vec<Value> = Vec::new();
        for schema in schemas {
            let option = self.one(schema, depth);
            let can_join = |known: &&mut Value| known["enum"].is_array() && known["type"] == option["type"];
            let known = options.contains(&option);
            match options.iter_mut().find(can_join).and_then(|known| known["enum"].as_array_mut()) {
                _ if known => {}
                Some(choices) if option["enum"].is_array() => {
                    let more: Vec<_> =
                        items(&option, "enum").iter().filter(|one| !choices.contains(one)).cloned().collect();
                    choices.extend(more);
                }
                _ => options.push(option),
            }
        }
        if options.len() == 1 { options.remove(0) } else { json!({"anyOf": options}) }
    }

    /// Below `depth` levels of objects, a record keeps only what is required, and a request takes anything.
    fn one(&mut self, schema: &'a Value, depth: usize) -> Value {
        self.room = self.room.saturating_sub(1);
        if self.room == 0 || self.open.len() > MAX_NESTING {
            return json!({});
        }
        let flat = self.spec.flat(schema);
        let is_circle = flat.name.is_some_and(|name| self.open.contains(&name));
        self.open.push(flat.name.unwrap_or_default());
        let (mut kinds, mut choices) = (flat.kinds(), flat.choices());
        let mut simple = Map::new();
        if kinds.is_empty() && choices.is_empty() && !flat.options.is_empty() && !is_circle {
            let union = self.any_of(&flat.options, depth);
            let mut options = union["anyOf"].as_array().cloned().unwrap_or_else(|| vec![union]);
            options.extend(flat.is_nullable.then(|| json!({"type": "null"})));
            simple.insert("anyOf".into(), options.into());
        }
        if flat.is_nullable {
            kinds.extend(kinds.first().map(|_| "null"));
            choices.extend(choices.first().map(|_| &NOTHING));
        }
        match kinds[..] {
            [] => {}
            [only] => drop(simple.insert("type".into(), only.into())),
            _ => drop(simple.insert("type".into(), kinds.clone().into())),
        }
        if !choices.is_empty() {
            simple.insert("enum".into(), choices.into_iter().cloned().collect());
        }
        self.limits(&flat, &mut simple);
        if flat.is("array") && flat.get("items").is_object() && !is_circle {
            simple.insert("items".into(), self.one(flat.get("items"), depth));
        }
        let is_needed = depth > 0 || self.purpose == Use::Record;
        if flat.is("object") && !flat.properties.is_empty() && !is_circle && is_needed {
            self.object(&flat, depth, &mut simple);
        }
        self.open.pop();
        simple.into()
    }

    fn object(&mut self, flat: &Flat<'a>, depth: usize, simple: &mut Map<String, Value>) {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        let one_way = if self.purpose == Use::Request { "readOnly" } else { "writeOnly" };
        for (name, schemas) in &flat.properties {
            let is_required = flat.requires(name, self.purpose) && *self.spec.flat(schemas[0]).get(one_way) != true;
            if depth > 0 || is_required {
                properties.insert((*name).to_owned(), self.any_of(schemas, depth.saturating_sub(1)));
                required.extend(is_required.then_some(*name));
            }
        }
        let is_cut = properties.len() < flat.properties.len();
        if !properties.is_empty() {
            simple.insert("properties".into(), properties.into());
            simple.extend((is_cut || flat.is_open()).then(|| ("additionalProperties".into(), true.into())));
        }
        simple.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    }

    fn limits(&self, flat: &Flat<'a>, simple: &mut Map<String, Value>) {
        if flat.is("string") && FORMATS.iter().any(|format| flat.get("format") == format) {
            simple.insert("format".into(), flat.get("format").clone());
        }
        let is_request = self.purpose == Use::Request;
        for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            // OpenAPI 3.0 has a flag where JSON Schema has the number.
            let pair = match flat.get(exclusive) {
                Value::Bool(true) => (exclusive, flat.get(bound)),
                number @ Value::Number(_) => (exclusive, number),
                _ => (bound, flat.get(bound)),
            };
            if pair.1.is_number() && (is_request || bound == "minimum") {
                simple.insert(pair.0.into(), pair.1.clone());
            }
        }
        for keyword in
            ["minLength", "minItems", "maxLength", "maxItems"].into_iter().take(if is_request { 4 } else { 2 })
        {
            simple
                .extend(flat.get(keyword).as_u64().filter(|size| *size > 0).map(|size| (keyword.into(), size.into())));
        }
        // A pattern in another dialect is left out, and the replica then takes a little more than the service.
        let pattern = Some(flat.get("pattern")).filter(|pattern| is_request && pattern.is_string());
        let pattern = pattern.filter(|pattern| Schema::compile(json!({"pattern": pattern})).is_ok());
        simple.extend(pattern.map(|pattern| ("pattern".into(), pattern.clone())));
        let default = flat.get("default");
        let is_valid = || {
            Schema::built_in(simple.clone().into())
                .read(default, stuntbox_kit::shape::Reading { strict: true, ..stuntbox_kit::shape::Reading::RECORD })
                .is_ok()
        };
        if !default.is_null() && is_valid() {
            simple.insert("default".into(), default.clone());
        }
    }
}

/// The main type of a simplified schema, or `""` if it has none.
pub fn kind(schema: &Value) -> &str {
    let of_choice = || match items(schema, "enum").first() {
        Some(Value::String(_)) => "string",
        Some(Value::Number(_)) => "number",
        _ => "",
    };
    match items(schema, "anyOf").first() {
        Some(first) => kind(first),
        None => items(schema, "type").first().unwrap_or(&schema["type"]).as_str().unwrap_or_else(of_choice),
    }
}

/// Whether a field of one simplified schema can hold the usual values of another.
pub fn holds(field: &Value, value: &Value) -> bool {
    if let Some(options) = field["anyOf"].as_array() {
        return options.iter().any(|option| holds(option, value));
    }
    let value = items(value, "anyOf").first().unwrap_or(value);
    match (kind(field), kind(value)) {
        ("array", "array") => holds(&field["items"], &value["items"]),
        ("", _) | (_, "") | ("string" | "number" | "integer", "integer") | ("string" | "integer", "number") => true,
        (own, given) => own == given || items(field, "type").iter().any(|other| other == given),
    }
}
