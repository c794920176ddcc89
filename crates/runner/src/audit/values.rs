//! Other values that an argument could have, from its schema and from the sandbox's data.
//!
//! They are guesses. One that the replica refuses makes no wrong version, and costs a single call.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan};
use serde_json::{Map, Value, json};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::json::{equal, is_blank, whole};
use stuntbox_kit::shape::{Kind, Shape, Text};
use stuntbox_kit::{IDEMPOTENCY_KEY, Id, Record, Table, Tool, address, date};

pub(super) const UNRELATED: &str = "Lorem ipsum dolor sit amet";
const STRANGER: &str = "someone.else@example.org";
/// How many of a collection's first records, and of its last, are looked at.
const SAMPLE: usize = 200;
/// How many values are taken from each source.
const MAX_VALUES: usize = 8;
/// How many items of a list are changed.
const MAX_ITEMS: usize = 3;
const MAX_DEPTH: usize = 6;

/// One value changed, or given where `from` is blank.
pub(super) struct ArgumentChange {
    /// Like `passengers[0].name`.
    pub path: String,
    pub from: Value,
    pub to: Value,
    /// All the arguments, with the change.
    pub args: Value,
}

pub(super) struct Alternatives<'a> {
    run: &'a SandboxState,
}

/// Where a value is among the arguments.
struct Place<'a> {
    path: String,
    pointer: String,
    name: &'a str,
    shape: &'a Shape,
}

impl<'a> Alternatives<'a> {
    pub fn new(run: &'a SandboxState) -> Self {
        Self { run }
    }

    /// For each value in `args` the ways to change it, and for each optional one that they leave out the ways to give
    /// it. The arguments in `skip` stay.
    pub fn changes(&self, args: &Value, tool: &Tool, skip: &[String]) -> Vec<Vec<ArgumentChange>> {
        let top = Place { path: String::new(), pointer: String::new(), name: "", shape: &tool.parameters.shape };
        let (mut open, mut all) = (top.fields(args), Vec::new());
        open.retain(|(place, _)| !skip.contains(&place.path) && place.path != IDEMPOTENCY_KEY);
        while let Some((place, value)) = open.pop() {
            let others = match value {
                _ if is_blank(value) => self.additions(place.name, place.shape, tool),
                Value::Object(_) => {
                    open.extend(place.fields(value));
                    continue;
                }
                Value::Array(list) => {
                    let nested =
                        list.iter().enumerate().take(MAX_ITEMS).filter(|(_, item)| item.is_object() || item.is_array());
                    open.extend(nested.rev().map(|(index, item)| (place.item(index), item)));
                    self.other_lists(list, &place)
                }
                scalar => self.others(scalar, place.name, place.shape),
            };
            let change = |to: Value| {
                let mut args = args.clone();
                match args.pointer_mut(&place.pointer) {
                    Some(old) => *old = to.clone(),
                    None => args.pointer_mut(place.pointer.rsplit_once('/')?.0)?[place.name] = to.clone(),
                }
                Some(ArgumentChange { path: place.path.clone(), from: value.clone(), to, args })
            };
            all.push(others.into_iter().filter_map(change).collect());
        }
        all
    }

    /// Values for an optional argument. Beyond the usual guesses, it may name a record of a kind that the tool writes.
    fn additions(&self, name: &str, shape: &Shape, tool: &Tool) -> Vec<Value> {
        let mut found = self.guesses(name, shape, tool, 1);
        match &shape.kind {
            Kind::Text(Text::Plain | Text::NonBlank) if shape.choices.is_empty() => {
                let is_written = |table: &&Table| tool.effects.iter().any(|(own, _)| *own == table.collection().name);
                let ids = self.tables().filter(is_written).flat_map(|table| table.iter().take(SAMPLE));
                found.extend(ids.map(|(id, _)| Value::from(&**id)).take(4 * MAX_VALUES));
            }
            Kind::Object(fields) => {
                let with_field = |(name, shape): &(String, Arc<Shape>)| {
                    let guess = self.guesses(name, shape, tool, 2).into_iter().next();
                    crate::with(found.first().unwrap_or(&Value::Null), name, guess)
                };
                let filled: Vec<Value> = fields.named.iter().take(MAX_VALUES).map(with_field).collect();
                found.extend(filled.into_iter().chain([json!({"note": UNRELATED})]));
            }
            _ => {}
        }
        found.retain(|value| !is_blank(value) && *value != json!({}));
        distinct(found)
    }

    /// With an item replaced, one more, or one fewer.
    fn other_lists(&self, list: &[Value], place: &Place<'_>) -> Vec<Value> {
        let Some((last, rest)) = list.split_last() else { return Vec::new() };
        let mut lists: Vec<Value> = (!rest.is_empty()).then(|| rest.into()).into_iter().collect();
        for other in
            self.others(last, place.name, place.item(0).shape).into_iter().filter(|other| !list.contains(other))
        {
            lists.extend([rest, list].map(|kept| kept.iter().chain([&other]).cloned().collect::<Value>()));
        }
        lists
    }

    fn others(&self, value: &Value, name: &str, shape: &Shape) -> Vec<Value> {
        let mut found = match value {
            _ if !shape.choices.is_empty() => shape.choices.clone(),
            Value::Bool(flag) => vec![json!(!flag)],
            Value::Number(number) => {
                let near: Vec<Value> = match whole(number).and_then(|n| i64::try_from(n).ok()) {
                    Some(n) => {
                        [n.saturating_sub(1), n.saturating_add(1), n / 2, n.saturating_mul(2)].map(Value::from).into()
                    }
                    None => number
                        .as_f64()
                        .into_iter()
                        .flat_map(|n| [n - 1.0, n + 1.0, n / 2.0, n * 2.0])
                        .map(cents)
                        .collect(),
                };
                let ids =
                    self.other_ids(&number.to_string()).into_iter().filter(|_| name.to_lowercase().ends_with("id"));
                ids.filter_map(|id| id.as_str()?.parse::<i64>().ok()).map(Value::from).chain(near).collect()
            }
            Value::String(text) => self.other_texts(text, name),
            _ => Vec::new(),
        };
        found.retain(|other| !equal(other, value));
        distinct(found)
    }

    fn other_texts(&self, text: &str, name: &str) -> Vec<Value> {
        if let Some(day) = date::parse_exact(text) {
            return [1, -1, 7]
                .iter()
                .filter_map(|days| day.checked_add(days.days()).ok())
                .map(|day| day.to_string().into())
                .collect();
        }
        // The seconds and the offset stay as they were written.
        if let Some((minute, rest)) = text.split_at_checked(16)
            && let Ok(time) = minute.parse::<DateTime>()
        {
            let moved = [-15, 15, 24 * 60].into_iter().filter_map(|minutes| time.checked_add(minutes.minutes()).ok());
            return moved.map(|time| format!("{}{rest}", time.strftime("%Y-%m-%dT%H:%M")).into()).collect();
        }
        let last_resort = if address::parse(text).is_ok() { STRANGER } else { UNRELATED };
        let beside_it = self.values_of(|_, value| value == text);
        let of_that_name = self.values_of(|field, value| field == name && value.is_string());
        [self.other_ids(text), beside_it, vec![last_resort.into()], of_that_name].concat()
    }

    fn tables(&self) -> impl Iterator<Item = &'a Table> {
        self.run.world().tables().iter().map(|table| &**table).filter(|table| !table.collection().bookkeeping)
    }

    /// The other ids of each collection that has this one, those of the most similar records first.
    fn other_ids(&self, id: &str) -> Vec<Value> {
        let others = |(table, own): (&'a Table, &'a Record)| {
            let mut others: Vec<_> = sample(table).filter(|(other, _)| ***other != *id).collect();
            let shared = |other: &Value| {
                own.as_object().into_iter().flatten().filter(|(field, value)| other[field] == **value).count()
            };
            others.sort_by_cached_key(|(_, other)| Reverse(shared(other)));
            others.into_iter().take(MAX_VALUES).map(|(id, _)| Value::from(&**id))
        };
        self.tables().filter_map(|table| Some((table, table.get(id)?))).flat_map(others).collect()
    }

    /// The values of each field of which some value `fits`, given the field's name.
    fn values_of(&self, fits: impl Fn(&str, &Value) -> bool) -> Vec<Value> {
        let mut found = Vec::new();
        for table in self.tables() {
            let fields = sample(table).flat_map(|(_, record)| record.as_object()).flatten();
            let names = distinct(fields.filter(|(field, value)| fits(field, value)).map(|(field, _)| field).collect());
            for name in names {
                let values = sample(table).filter_map(|(_, record)| record.get(name)).filter(|value| !value.is_null());
                found.extend(distinct(values.collect()).into_iter().take(MAX_VALUES).cloned());
            }
        }
        found
    }

    /// Arguments with which a tool might run: the required ones, and then those with one optional as well.
    pub fn calls_of(&self, tool: &Tool) -> Vec<Value> {
        let Kind::Object(fields) = &tool.parameters.shape.kind else { return vec![json!({})] };
        let required = self.objects(&tool.parameters.shape, tool, 0);
        let optional =
            fields.named.iter().filter(|(name, _)| !fields.required.contains(name) && name != IDEMPOTENCY_KEY);
        let with_one_more = optional.take(MAX_VALUES).flat_map(|(name, shape)| {
            let guesses = self.guesses(name, shape, tool, 1);
            required
                .iter()
                .zip(guesses.into_iter().cycle())
                .take(MAX_ITEMS)
                .map(move |(args, guess)| crate::with(args, name, guess))
        });
        required.iter().cloned().chain(with_one_more).collect()
    }

    fn objects(&self, shape: &Shape, tool: &Tool, depth: usize) -> Vec<Value> {
        let Kind::Object(fields) = &shape.kind else { return Vec::new() };
        let guesses: Vec<_> =
            fields.required.iter().map(|name| (name, self.guesses(name, shape.field(name), tool, depth + 1))).collect();
        let object = |pick: &dyn Fn(usize) -> usize| {
            let field = |(place, (name, values)): (usize, &(&String, Vec<Value>))| {
                Some(((*name).clone(), values.get(pick(place) % values.len().max(1))?.clone()))
            };
            Value::Object(guesses.iter().enumerate().filter_map(field).collect::<Map<_, _>>())
        };
        // All guesses move on together, and then one at a time.
        let together = (0..2 * MAX_VALUES).map(|turn| object(&|_| turn));
        let singly = (0..guesses.len().min(MAX_VALUES)).flat_map(|moved| (1..MAX_ITEMS).map(move |turn| (moved, turn)));
        distinct(
            together
                .chain(singly.map(|(moved, turn)| object(&|place| if place == moved { turn } else { 0 })))
                .collect(),
        )
    }

    fn guesses(&self, name: &str, shape: &Shape, tool: &Tool, depth: usize) -> Vec<Value> {
        // An end must come after its start.
        let is_an_end = ["end", "until", "out"].iter().any(|word| name.to_lowercase().contains(word));
        let later = |days: i64| {
            self.run.now().checked_add((24 * (days + i64::from(is_an_end))).hours()).unwrap_or(Timestamp::MAX)
        };
        let (days, instants) =
            ([7, 8, 14].map(|days| later(days).strftime("%F").to_string()), [7, 8].map(|days| later(days).to_string()));
        let items = |value: Value| if let Value::Array(list) = value { list } else { vec![value] };
        let of_that_name = || self.values_of(|field, _| field == name).into_iter().flat_map(items).collect();
        let in_data = || [self.ids_named(name, tool), of_that_name()].concat();
        match &shape.kind {
            _ if !shape.choices.is_empty() => shape.choices.clone(),
            _ if depth > MAX_DEPTH => Vec::new(),
            Kind::Boolean => vec![true.into(), false.into()],
            Kind::Integer | Kind::Number => {
                let ids = self.ids_named(name, tool).into_iter().filter_map(|id| id.as_str()?.parse::<i64>().ok());
                let least = shape.min.map_or(1, |min| min.ceil() as i64).max(1);
                ids.chain([least, least.max(100)]).map(Value::from).collect()
            }
            Kind::Text(Text::Date) => days.map(Value::from).into(),
            Kind::Text(Text::Instant) => instants.map(Value::from).into(),
            Kind::Text(Text::Recurrence) => vec!["RRULE:FREQ=DAILY".into()],
            Kind::Text(Text::Address) | Kind::Addresses => vec![STRANGER.into()],
            Kind::List(item) => {
                self.guesses(name, item, tool, depth + 1).into_iter().map(|item| json!([item])).collect()
            }
            Kind::Object(_) => self.objects(shape, tool, depth).into_iter().take(MAX_ITEMS).collect(),
            Kind::Either(options) => {
                options.iter().take(MAX_ITEMS).flat_map(|option| self.guesses(name, option, tool, depth + 1)).collect()
            }
            _ => {
                let made_up = [UNRELATED, &instants[0], &days[0], STRANGER].map(Value::from);
                let mut known = distinct(in_data());
                known.truncate(MAX_VALUES);
                [known, made_up.into()].concat()
            }
        }
    }

    /// The ids of the collection that `order_id`, `order`, or the `id` of `cancel_order` stands for.
    fn ids_named(&self, argument: &str, tool: &Tool) -> Vec<Value> {
        let (argument, tool) = (argument.to_lowercase(), tool.name.to_lowercase());
        let stem =
            argument.trim_end_matches("ids").trim_end_matches("id").trim_end_matches("number").trim_end_matches('_');
        let is_meant = |table: &&Table| {
            let name = table.collection().name.to_lowercase();
            let singular = name.trim_end_matches("ies").trim_end_matches('s');
            if stem.is_empty() {
                tool.contains(singular)
            } else {
                stem.starts_with(singular) && stem.len() <= name.len()
            }
        };
        let ids = |table: &'a Table| table.iter().take(MAX_VALUES / 2).chain(table.iter().rev().take(MAX_VALUES / 2));
        distinct(self.tables().filter(is_meant).flat_map(ids).map(|(id, _)| Value::from(&**id)).collect())
    }
}

impl<'a> Place<'a> {
    /// The fields of the object that is here, and then as null those that it leaves out. The first comes last.
    fn fields(&self, object: &'a Value) -> Vec<(Self, &'a Value)> {
        let given = object.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let known = if let Kind::Object(fields) = &self.shape.kind { fields.names().collect() } else { Vec::new() };
        distinct(given.chain(known).collect()).into_iter().rev().map(|name| (self.field(name), &object[name])).collect()
    }

    fn field(&self, name: &'a str) -> Self {
        let path = if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) };
        let pointer = format!("{}/{}", self.pointer, name.replace('~', "~0").replace('/', "~1"));
        Self { path, pointer, name, shape: self.shape.field(name) }
    }

    fn item(&self, index: usize) -> Self {
        let shape = self.shape.item().unwrap_or(Shape::any());
        Self {
            path: format!("{}[{index}]", self.path),
            pointer: format!("{}/{index}", self.pointer),
            name: self.name,
            shape,
        }
    }
}

fn sample(table: &Table) -> impl Iterator<Item = (&Id, &Record)> {
    table.iter().take(SAMPLE).chain(table.iter().rev().take(table.len().saturating_sub(SAMPLE).min(SAMPLE)))
}

fn cents(amount: f64) -> Value {
    Value::from((amount * 100.0).round() / 100.0)
}

fn distinct<T: Eq + std::hash::Hash + Clone>(mut values: Vec<T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    values
}
