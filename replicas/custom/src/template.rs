//! JSON with variables in it: the form of a reply, of an error, or of a field that the server sets.
//!
//! A lone `$name` keeps its value's type, and `$name?` leaves its key out when it is null. Within text,
//! `$name` and `${name}` are written out. An object with `$if` is null unless that variable is set.

use serde_json::{Map, Value};
use stuntbox_kit::json::reach;
use stuntbox_kit::{Problem, names};

#[derive(Debug, Clone)]
pub enum Template {
    Literal(Value),
    /// `within` leads into the variable's value, as in `$record.id`.
    Variable {
        name: String,
        within: Vec<String>,
        is_optional: bool,
    },
    Text(Vec<Template>),
    List(Vec<Template>),
    Object {
        condition: Option<Box<Template>>,
        fields: Vec<(String, Template)>,
    },
}

impl Template {
    pub fn read(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::of_text(text),
            Value::Array(list) => Self::List(list.iter().map(Self::read).collect()),
            Value::Object(map) => {
                let fields = map.iter().filter(|(key, _)| *key != "$if");
                Self::Object {
                    condition: map.get("$if").map(|condition| Self::read(condition).into()),
                    fields: fields.map(|(key, field)| (key.clone(), Self::read(field))).collect(),
                }
            }
            other => Self::Literal(other.clone()),
        }
    }

    /// Refuses a variable that is not `known`.
    pub fn checked(value: &Value, known: &[&str]) -> Result<Self, Problem> {
        let template = Self::read(value);
        template.check(known)?;
        Ok(template)
    }

    pub fn check(&self, known: &[&str]) -> Result<(), Problem> {
        match self.variables().into_iter().find(|name| !known.contains(name)) {
            Some(name) => Err(Problem::new(names::unknown("variable", name, known.iter().copied()))),
            None => Ok(()),
        }
    }

    fn of_text(text: &str) -> Self {
        let variable = |path: &str, is_optional| {
            let mut steps = path.split('.').map(str::to_owned);
            Self::Variable { name: steps.next().unwrap_or_default(), within: steps.collect(), is_optional }
        };
        let lone = text.strip_prefix('$').map(|rest| rest.strip_suffix('?').unwrap_or(rest));
        if let Some(path) = lone.filter(|path| path.split('.').all(|step| !step.is_empty() && name_in(step) == step)) {
            return variable(path, text.ends_with('?'));
        }
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            pieces.push(Self::Literal(before.into()));
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (path, later) = braced.unwrap_or_else(|| after.split_at(name_in(after).len()));
            if path.is_empty() {
                pieces.push(Self::Literal("$".into()));
                rest = after.strip_prefix('$').unwrap_or(after);
            } else {
                pieces.push(variable(path, false));
                rest = later;
            }
        }
        if pieces.is_empty() {
            return Self::Literal(text.into());
        }
        pieces.push(Self::Literal(rest.into()));
        Self::Text(pieces)
    }

    pub fn variables(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Variable { name, .. } => vec![name],
            Self::Text(parts) | Self::List(parts) => parts.iter().flat_map(Self::variables).collect(),
            Self::Object { condition, fields } => {
                let parts = condition.as_deref().into_iter().chain(fields.iter().map(|(_, field)| field));
                parts.flat_map(Self::variables).collect()
            }
        }
    }

    pub fn fill(&self, value_of: &dyn Fn(&str) -> Value) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Variable { name, within, .. } if within.is_empty() => value_of(name),
            Self::Variable { name, within, .. } => reach(&value_of(name), within).cloned().unwrap_or_default(),
            Self::Text(pieces) => pieces.iter().map(|piece| as_text(&piece.fill(value_of))).collect::<String>().into(),
            Self::List(items) => items.iter().map(|item| item.fill(value_of)).collect(),
            Self::Object { condition: Some(condition), .. }
                if matches!(condition.fill(value_of), Value::Null | Value::Bool(false)) =>
            {
                Value::Null
            }
            Self::Object { fields, .. } => {
                let filled = fields.iter().filter_map(|(key, field)| {
                    let value = field.fill(value_of);
                    (!(value.is_null() && field.is_optional())).then(|| (key.clone(), value))
                });
                filled.collect::<Map<_, _>>().into()
            }
        }
    }

    fn is_optional(&self) -> bool {
        match self {
            Self::Variable { is_optional, .. } => *is_optional,
            Self::Object { condition, .. } => condition.as_deref().is_some_and(Self::is_optional),
            _ => false,
        }
    }

    /// Calls `change` on each place of `filled` that starts with one of the variables `wanted`.
    pub fn revise(&self, filled: &mut Value, wanted: &[&str], change: &dyn Fn(&mut Value)) {
        match (self, filled) {
            (Self::List(items), Value::Array(values)) => {
                items.iter().zip(values).for_each(|(item, value)| item.revise(value, wanted, change));
            }
            (Self::Object { fields, .. }, Value::Object(values)) => {
                for (key, field) in fields {
                    values.get_mut(key).into_iter().for_each(|value| field.revise(value, wanted, change));
                }
            }
            (Self::Variable { name, .. }, value) if wanted.contains(&name.as_str()) => change(value),
            (Self::Text(pieces), value) => {
                if let [Self::Literal(before), first, ..] = &pieces[..]
                    && before == ""
                {
                    first.revise(value, wanted, change);
                }
            }
            _ => {}
        }
    }
}

/// The name that `text` starts with.
fn name_in(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..end] }
}

/// A value as it stands in text, a URL or a record's key. Null is nothing.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => stuntbox_kit::json::number_text(number),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_keep_their_type_alone_and_are_written_out_in_text() {
        let values = json!({"n": 5, "record": {"id": "$n"}, "none": null});
        let fill = |template: Value| Template::read(&template).fill(&|name| values[name].clone());
        assert_eq!(fill(json!(["$n", "${n}", "no. $n.", "$record.id", "$5, $$n $"])), {
            json!([5, "5", "no. 5.", "$n", "$5, $n $"])
        });
        assert_eq!(
            fill(
                json!({"a": "$none", "b": "$none?", "c": {"$if": "$none"}, "d": {"$if": "$none?"}, "e": {"$if": "$n"}})
            ),
            json!({"a": null, "c": null, "e": {}})
        );
        let problem = Template::checked(&json!({"a": ["$mesage"]}), &["message"]).unwrap_err();
        assert_eq!(problem.message, "unknown variable \"mesage\"; did you mean \"message\"?");
    }
}
