//! From a matcher as written to its tree, refusing what could never match.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::path::steps;
use super::{Comparison, Node, Operand, Pattern, Scope, TextTest, text};
use crate::json::{number_text, quote, show};
use crate::shape::{Kind, Reading, Shape, Text};
use crate::{Problem, date, names};

pub(super) const OPERATORS: [&str; 20] = [
    "$eq",
    "$ne",
    "$in",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$exists",
    "$not",
    "$ref",
    "$regex",
    "$and",
    "$contains",
    "$phrase",
    "$loose",
    "$near",
    "$any",
    "$every",
    "$unordered",
    "$only",
];

type Compiled = Result<Node, Problem>;

pub(super) fn fields(spec: &Value, shape: &Arc<Shape>, scope: &Scope, of_record: bool) -> Compiled {
    if !spec.is_object() {
        return Err(Problem::new(format!("must be an object like {{field: value}}, not {}", show(spec))));
    }
    Compiler { scope, key: if of_record { "field" } else { "argument" }, keyed: of_record, top: true }.node(spec, shape)
}

pub(super) fn value(spec: &Value, shape: &Arc<Shape>, scope: &Scope) -> Compiled {
    Compiler { scope, key: "field", keyed: false, top: false }.node(spec, shape)
}

#[derive(Clone, Copy)]
struct Compiler<'a> {
    scope: &'a Scope,
    /// What a key is called in a message.
    key: &'static str,
    /// Whether `id` here means the record's key.
    keyed: bool,
    top: bool,
}

impl Compiler<'_> {
    fn inside(self) -> Self {
        Self { key: "field", keyed: false, top: false, ..self }
    }

    fn node(self, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        match spec {
            Value::Object(map) if map.is_empty() && !self.top => {
                Ok(Node::Equal(self.operand(spec, shape)?, shape.clone()))
            }
            Value::Object(map) => self.object(map, shape),
            _ if self.top => Err(Problem::new(format!("must be an object like {{field: value}}, not {}", show(spec)))),
            Value::Array(list) if shape.is_set => self.items(list, shape).map(Node::Unordered),
            Value::Array(list) if !matches!(shape.kind, Kind::Addresses) => self.items(list, shape).map(Node::InOrder),
            Value::Array(list) if list.iter().any(Value::is_object) => self.items(list, shape).map(Node::Unordered),
            _ => Ok(Node::Equal(self.operand(spec, shape)?, shape.clone())),
        }
    }

    fn object(self, map: &Map<String, Value>, shape: &Arc<Shape>) -> Compiled {
        let (mut tests, mut on_one_item) = (Vec::new(), Vec::new());
        for (key, spec) in map {
            let is_operator =
                key.starts_with('$') && !matches!(&shape.kind, Kind::Object(fields) if fields.get(key).is_some());
            let node = if is_operator { self.operator(key, spec, shape) } else { self.field(key, spec, shape) };
            match node.map_err(|problem| problem.under(key))? {
                // Fields named together are those of one and the same item.
                Node::Single(node) if !is_operator => on_one_item.push(*node),
                node => tests.push(node),
            }
        }
        if !on_one_item.is_empty() {
            tests.insert(0, Node::Single(Box::new(Node::All(on_one_item))));
        }
        Ok(if tests.len() == 1 { tests.remove(0) } else { Node::All(tests) })
    }

    fn field(self, key: &str, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        if self.keyed && key == "id" {
            return Ok(Node::Key(Box::new(self.inside().node(spec, Shape::text())?)));
        }
        let steps = steps(key, shape, self.key)?;
        let mut node = self.inside().node(spec, steps.last().map_or(shape, |step| &step.shape))?;
        for (index, step) in steps.into_iter().enumerate().rev() {
            node = Node::Field(step.name, Box::new(node));
            if step.of_item && !(self.top && index == 0) {
                node = Node::Single(Box::new(node));
            }
        }
        Ok(node)
    }

    fn operator(self, name: &str, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        let list = |most_useful: &str| match spec.as_array() {
            Some(list) if !list.is_empty() || name == "$unordered" => Ok(list),
            _ => Err(Problem::new(format!("must be a list of {most_useful}, not {}", show(spec)))),
        };
        let each = |list: &[Value]| -> Result<Vec<Node>, Problem> {
            list.iter()
                .enumerate()
                .map(|(index, spec)| self.node(spec, shape).map_err(|problem| problem.in_item(index)))
                .collect()
        };
        let equal = |spec| Ok(Node::Equal(self.operand(spec, shape)?, shape.clone()));
        let item = || self.inside().node(spec, item_shape(shape)?).map(Box::new);
        match name {
            "$eq" => Ok(Node::Exactly(Box::new(equal(spec)?))),
            "$ne" => Ok(Node::Not(Box::new(equal(spec)?))),
            "$ref" => Ok(Node::Equal(self.reference(spec)?, shape.clone())),
            "$not" => Ok(Node::Not(Box::new(self.node(spec, shape)?))),
            "$in" => each(list("one value or more")?).map(Node::OneOf),
            "$and" => each(list("one matcher or more")?).map(Node::All),
            "$gt" => self.comparison(Comparison::Above, spec, shape),
            "$gte" => self.comparison(Comparison::AtLeast, spec, shape),
            "$lt" => self.comparison(Comparison::Below, spec, shape),
            "$lte" => self.comparison(Comparison::AtMost, spec, shape),
            "$exists" => spec
                .as_bool()
                .map(Node::Exists)
                .ok_or_else(|| Problem::new(format!("must be true or false, not {}", show(spec)))),
            "$regex" => regex(spec, shape),
            "$contains" => self.contains(spec, shape),
            "$phrase" => text_test(TextTest::Phrase(self.needle(spec)?), shape),
            "$loose" => text_test(TextTest::Loose(self.needle(spec)?), shape),
            "$near" => self.near(spec, shape),
            "$any" => item().map(Node::AnyItem),
            "$every" => item().map(Node::EveryItem),
            "$unordered" => self.items(list("items")?, shape).map(Node::Unordered),
            "$only" => self.only(spec, shape),
            _ => Err(Problem::new(names::unknown("operator", name, OPERATORS))),
        }
    }

    fn only(self, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        if !matches!(shape.kind, Kind::Any | Kind::Either(_) | Kind::Object(_)) {
            return Err(Problem::new(format!("is for an object, and this is {}", shape.noun())));
        }
        let wrong = || Problem::new(format!("must be an object like {{field: matcher}}, not {}", show(spec)));
        let map = spec
            .as_object()
            .filter(|map| !map.keys().any(|key| OPERATORS.contains(&key.as_str())))
            .ok_or_else(wrong)?;
        let keys = map.keys().flat_map(|key| [key.as_str(), key.split('.').next().unwrap_or(key)]);
        Ok(Node::All(vec![self.object(map, shape)?, Node::NoOtherKeys(keys.map(str::to_owned).collect())]))
    }

    fn items(self, list: &[Value], shape: &Arc<Shape>) -> Result<Vec<Node>, Problem> {
        let item = item_shape(shape)
            .map_err(|problem| Problem::new(format!("{}; for one of several values use $in", problem.message)))?;
        let compile = |(index, spec)| self.inside().node(spec, item).map_err(|problem: Problem| problem.in_item(index));
        list.iter().enumerate().map(compile).collect()
    }

    fn comparison(self, comparison: Comparison, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        let one = shape.item().unwrap_or(shape);
        spec.as_str().map_or(Ok(()), date::check_one_reading).map_err(Problem::new)?;
        let bound = match (&one.kind, spec) {
            (Kind::Boolean | Kind::Object(_) | Kind::List(_) | Kind::Addresses, _) => {
                return Err(Problem::new(format!("compares numbers, dates or text, and this is {}", one.noun())));
            }
            (_, Value::Object(map)) if map.contains_key("$ref") => self.operand(spec, one)?,
            (Kind::Integer | Kind::Number, _) => {
                Operand::Literal(Shape::of(Kind::Number).read(spec, Reading::PART.authored())?)
            }
            (Kind::Text(Text::Date), _) => {
                Operand::Literal(Shape::of(one.kind.clone()).read(spec, Reading::PART.authored())?)
            }
            (Kind::Text(_), _) if one.or_day => Operand::Literal(one.read(spec, Reading::PART.authored())?),
            (Kind::Text(Text::Instant), _) => {
                let given = spec.as_str().map_or_else(|| show(spec), str::to_owned);
                let instant = date::parse_instant(&given).map(|instant| instant.to_string());
                let bound = instant.or_else(|why| date::parse(&given).map(|day| day.to_string()).map_err(|_| why));
                Operand::Literal(bound.map_err(Problem::new)?.into())
            }
            (_, Value::Number(_) | Value::String(_)) => Operand::Literal(spec.clone()),
            _ => return Err(Problem::new(format!("must be a number, a date or text, not {}", show(spec)))),
        };
        Ok(Node::Compare(comparison, bound, one.clone()))
    }

    fn near(self, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        let one = shape.item().unwrap_or(shape);
        if !matches!(one.kind, Kind::Any | Kind::Either(_) | Kind::Integer | Kind::Number | Kind::Text(Text::Plain)) {
            return Err(Problem::new(format!("is for numbers, and this is {}", one.noun())));
        }
        let malformed =
            || Problem::new(format!("must be a number and a distance, like [0.3, 0.01], not {}", show(spec)));
        let Some([middle, distance]) = spec.as_array().map(Vec::as_slice) else { return Err(malformed()) };
        let distance = distance.as_f64().filter(|distance| *distance >= 0.0).ok_or_else(malformed)?;
        let middle = self.operand(middle, &Arc::new(Shape::of(Kind::Number))).map_err(|problem| problem.in_item(0))?;
        if matches!(middle, Operand::Literal(Value::Null)) {
            Err(malformed())
        } else {
            Ok(Node::Near(middle, distance))
        }
    }

    /// What to look for in text.
    fn needle(self, spec: &Value) -> Result<Operand, Problem> {
        match spec {
            Value::String(text) if text.is_empty() => Err(Problem::new("is empty, and all text contains that")),
            Value::String(_) | Value::Number(_) => Ok(Operand::Literal(spec.clone())),
            Value::Object(map) if map.contains_key("$ref") => self.operand(spec, Shape::text()),
            _ => Err(Problem::new(format!("must be text, not {}; for several texts use $and", show(spec)))),
        }
    }

    fn contains(self, spec: &Value, shape: &Arc<Shape>) -> Compiled {
        let in_text = || self.needle(spec);
        let in_list = |item: &Arc<Shape>| {
            self.inside().node(spec, item).map(Box::new).map_err(|problem| match item.kind {
                Kind::Text(_) => Problem::new(format!(
                    "on a list it takes one whole item, and {}; for a part of one use {{$any: {{$contains: …}}}}",
                    problem.message
                )),
                _ => problem,
            })
        };
        match (&shape.kind, shape.item()) {
            (_, Some(item)) => Ok(Node::Contains(None, Some(in_list(item)?))),
            (Kind::Text(_), _) => {
                let needle = in_text()?;
                if let Operand::Literal(literal) = &needle {
                    let text =
                        &literal.as_number().map_or_else(|| literal.as_str().unwrap_or_default().into(), number_text);
                    let holds = |choice: &Value| choice.as_str().is_some_and(|choice| text::contains(choice, text));
                    if !shape.choices.is_empty() && !shape.choices.iter().any(holds) {
                        return Err(Problem::new(format!(
                            "none of its values contains {}: {}",
                            quote(text),
                            show(&shape.choices.clone().into())
                        )));
                    }
                }
                Ok(Node::Contains(Some(needle), None))
            }
            (Kind::Any | Kind::Either(_), _) if spec.is_string() => {
                Ok(Node::Contains(Some(in_text()?), Some(in_list(Shape::any())?)))
            }
            (Kind::Any | Kind::Either(_), _) => Ok(Node::Contains(in_text().ok(), Some(in_list(Shape::any())?))),
            _ => Err(Problem::new(format!("looks into text or a list, and this is {}", shape.noun()))),
        }
    }

    /// A value to compare with, in the field's normal form. For a list it may be one item.
    fn operand(self, spec: &Value, shape: &Arc<Shape>) -> Result<Operand, Problem> {
        let literal = match (spec, shape.item()) {
            (Value::Object(map), _) if map.len() == 1 && map.contains_key("$ref") => {
                return self.reference(&spec["$ref"]).map_err(|problem| problem.under("$ref"));
            }
            _ if let Some(operator) = operator_in(spec) => {
                return Err(Problem::new(format!(
                    "takes a plain value, so {operator} cannot stand in it; use $not, or name the fields"
                )));
            }
            (Value::Null, _) => Value::Null,
            (Value::String(_), Some(_)) if matches!(shape.kind, Kind::Addresses) => {
                match shape.read(spec, Reading::PART.authored())? {
                    Value::Array(mut list) if list.len() == 1 => list.remove(0),
                    list => list,
                }
            }
            (Value::Array(_), _) | (_, None) => shape.read(spec, Reading::PART.authored())?,
            (_, Some(item)) => item.read(spec, Reading::PART.authored())?,
        };
        Ok(Operand::Literal(literal))
    }

    fn reference(self, spec: &Value) -> Result<Operand, Problem> {
        let Some((name, field)) = spec.as_str().and_then(|text| text.split_once('.')) else {
            return Err(Problem::new(format!("must be like NAME.field, not {}", show(spec))));
        };
        let Some((_, shape)) = self.scope.names.iter().find(|(known, _)| known == name) else {
            let known = self.scope.names.iter().map(|(known, _)| known.as_str());
            return Err(Problem::new(if self.scope.names.is_empty() {
                format!("unknown name {}; give an earlier state check `as: {name}`", quote(name))
            } else {
                names::unknown("name", name, known)
            }));
        };
        if field == "id" {
            return Ok(Operand::Reference { name: name.to_owned(), path: vec![field.to_owned()] });
        }
        let steps = steps(field, shape, "field")?;
        let mut outer = shape;
        for step in &steps {
            if step.of_item && outer.item().is_some() {
                return Err(Problem::new(format!(
                    "{} is in a list; say which item, as in 0.{}",
                    quote(&step.name),
                    step.name
                )));
            }
            outer = &step.shape;
        }
        Ok(Operand::Reference { name: name.to_owned(), path: steps.into_iter().map(|step| step.name).collect() })
    }
}

/// The first key in `spec` that is an operator.
fn operator_in(spec: &Value) -> Option<&str> {
    match spec {
        Value::Object(map) => map.iter().find_map(|(key, inner)| {
            OPERATORS.contains(&key.as_str()).then_some(key.as_str()).or_else(|| operator_in(inner))
        }),
        Value::Array(list) => list.iter().find_map(operator_in),
        _ => None,
    }
}

fn item_shape(shape: &Arc<Shape>) -> Result<&Arc<Shape>, Problem> {
    match shape.kind {
        Kind::Any | Kind::Either(_) => Ok(Shape::any()),
        _ => shape.item().ok_or_else(|| Problem::new(format!("is for a list, and this is {}", shape.noun()))),
    }
}

fn regex(spec: &Value, shape: &Arc<Shape>) -> Compiled {
    let pattern = spec.as_str().ok_or_else(|| Problem::new(format!("must be text, not {}", show(spec))))?;
    text_test(TextTest::Regex(Pattern::compile(pattern)?), shape)
}

fn text_test(test: TextTest, shape: &Arc<Shape>) -> Compiled {
    let one = shape.item().unwrap_or(shape);
    let may_be_text = matches!(one.kind, Kind::Any | Kind::Either(_) | Kind::Text(_));
    if !(may_be_text || one.is_inferred && matches!(one.kind, Kind::Number)) {
        return Err(Problem::new(format!("is for text, and this is {}", one.noun())));
    }
    let written = match &test {
        TextTest::Regex(regex) => Some(quote(&regex.text)),
        TextTest::Loose(Operand::Literal(Value::String(wanted))) if text::bare(wanted).is_empty() => {
            return Err(Problem::new("has no letter or digit, and ignores all else"));
        }
        TextTest::Phrase(Operand::Literal(value)) | TextTest::Loose(Operand::Literal(value)) => Some(show(value)),
        _ => None,
    };
    let fits = |choice: &str| test.holds(choice, Default::default());
    match written {
        Some(written) if !one.choices.is_empty() && !one.choices.iter().filter_map(Value::as_str).any(fits) => {
            Err(Problem::new(format!("{written} matches none of its values: {}", show(&one.choices.clone().into()))))
        }
        _ => Ok(Node::Text { test, of_list: shape.item().is_some() }),
    }
}
