//! `vary`: one scenario as written becomes one for each combination of values.

use std::sync::Arc;

use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::document::{keep_spellings, spelling};
use stuntbox_kit::json::{number_text, quote, reach, shorten, show};
use stuntbox_kit::{Problem, names};

use super::CompiledScenario;

const KEY: &str = "vary";
const MAX_COMBINATIONS: usize = 10_000;
const MAX_EXPANDED_BYTES: usize = 64 << 20;
/// A value takes this many characters of a name.
const MAX_LABEL_LEN: usize = 60;

type Values = Map<String, Value>;

/// A scenario that has no `vary`, or no longer.
pub struct Variant {
    pub name: String,
    /// What was filled in.
    pub values: Values,
    pub source: Value,
    pub compiled: Arc<CompiledScenario>,
}

/// Has the values of `vary` in `documents` filled in as `text` has them, so that version 1.10 is not 1.1.
pub fn keep_as_written(text: &str, documents: &mut [Value]) {
    keep_spellings(text, documents, KEY);
}

/// A sandbox takes one scenario.
pub(super) fn refuse(source: &Value) -> Result<(), Problem> {
    let message = "makes several scenarios, and a sandbox takes one; give the file to `stuntbox run`, or expand it \
                   with POST /v1/scenarios";
    if source[KEY].is_null() { Ok(()) } else { Err(Problem::at(KEY, message)) }
}

/// Every scenario that `source` stands for, compiled. The last name of `vary` changes fastest.
pub fn expand(services: &ServiceRegistry, source: &Value, default_name: &str) -> Result<Vec<Variant>, ApiError> {
    let Some(keys) = source.as_object() else {
        let message = format!("a scenario has keys such as prompt and expect, and this is {}", show(source));
        return Err(Problem::new(message).into());
    };
    let name_of = |compiled: &CompiledScenario| {
        compiled.name.clone().filter(|name| !name.trim().is_empty()).unwrap_or_else(|| default_name.to_owned())
    };
    if source[KEY].is_null() {
        let compiled = CompiledScenario::compile(services, source)?;
        return Ok(vec![Variant { name: name_of(&compiled), values: Values::new(), source: source.clone(), compiled }]);
    }
    let template: Value = keys.iter().filter(|(key, _)| *key != KEY).map(|(key, value)| (key, value.clone())).collect();
    let variant = |values: Values| {
        let label = values.iter().map(|(name, value)| label(name, value)).collect::<Vec<_>>().join(", ");
        let mut filler = Filler::new(&values);
        let mut source = filler.fill(&template, "")?;
        let given = text_of(&source["name"]).filter(|name| !source["name"].is_null() && !name.trim().is_empty());
        let name = format!("{} [{label}]", given.as_deref().unwrap_or(default_name));
        filler.name = Some(&name);
        let compiled = filler.compile(services, &template, &mut source).map_err(|mut error| {
            error.0.message = format!("{} (with {label})", error.0.message);
            error
        })?;
        let values = values.iter().map(|(name, value)| (name.clone(), as_written(value))).collect();
        Ok(Variant { name, values, source, compiled })
    };
    combinations(&source[KEY], &template).map_err(|problem| problem.under(KEY))?.into_iter().map(variant).collect()
}

fn combinations(vary: &Value, template: &Value) -> Result<Vec<Values>, Problem> {
    let wrong = || Problem::new(format!("must be like {{city: [Denver, Tokyo]}}, not {}", show(vary)));
    let mut lists = Vec::new();
    for (name, values) in vary.as_object().filter(|names| !names.is_empty()).ok_or_else(wrong)? {
        if name.is_empty() || name.contains(['.', '{', '}']) || name.trim() != name {
            return Err(Problem::new(format!("{} must be a name without a dot, a brace or outer spaces", quote(name))));
        }
        let wrong = || Problem::at(name, format!("must be a list of one value or more, not {}", show(values)));
        lists.push((name, values.as_array().filter(|values| !values.is_empty()).ok_or_else(wrong)?));
    }
    let count = lists.iter().fold(1_usize, |count, (_, values)| count.saturating_mul(values.len()));
    if count > MAX_COMBINATIONS {
        let sizes = lists.iter().map(|(_, values)| values.len().to_string()).collect::<Vec<_>>().join(" × ");
        let sizes = shorten(&sizes, 100);
        return Err(Problem::new(format!(
            "makes {sizes} scenarios, which is more than the limit of {MAX_COMBINATIONS}"
        )));
    }
    let longest = |(name, values): &(&String, &Vec<Value>)| {
        name.len() + values.iter().map(|value| value.to_string().len()).max().unwrap_or(0)
    };
    let (text, combination) = (template.to_string(), lists.iter().map(longest).sum::<usize>());
    let each = text.len().saturating_add(combination.saturating_mul(text.matches("${").count() + 1));
    if each.saturating_mul(count) > MAX_EXPANDED_BYTES {
        let most = MAX_EXPANDED_BYTES >> 20;
        return Err(Problem::new(format!("its {count} scenarios could take more than the limit of {most} MiB")));
    }
    let combination = |number: usize| {
        let mut stride = count;
        let pick = |(name, values): &(&String, &Vec<Value>)| {
            stride /= values.len();
            ((*name).clone(), values[number / stride % values.len()].clone())
        };
        lists.iter().map(pick).collect()
    };
    Ok((0..count).map(combination).collect())
}

/// `city=Denver`, or `trip.from=SFO, trip.to=JFK`.
fn label(name: &str, value: &Value) -> String {
    match value.as_object().filter(|fields| !fields.is_empty() && spelling(value).is_none()) {
        Some(fields) => {
            fields.iter().map(|(field, value)| label(&format!("{name}.{field}"), value)).collect::<Vec<_>>().join(", ")
        }
        None => format!("{name}={}", shorten(&text_of(value).unwrap_or_else(|| value.to_string()), MAX_LABEL_LEN)),
    }
}

/// A value as part of a text. An object has none.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number_text(number)),
        Value::Array(list) => Some(list.iter().map(text_of).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Object(_) => spelling(value).map(|(text, _)| text.to_owned()),
        other => Some(other.to_string()),
    }
}

/// The value, with text for each number that only text can show as it was written.
fn as_written(value: &Value) -> Value {
    match value {
        _ if let Some((text, _)) = spelling(value) => text.into(),
        Value::Array(list) => list.iter().map(as_written).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key, as_written(field))).collect(),
        other => other.clone(),
    }
}

/// Fills in one combination.
struct Filler<'a> {
    values: &'a Values,
    /// The paths at which a lone `${…}` became a number or a boolean.
    typed: Vec<String>,
    /// Those of them that take only text.
    as_text: Vec<String>,
    /// Those of them whose number has a spelling of its own.
    spelt: Vec<String>,
    /// One of those, which gets `true` to learn whether it takes any value.
    probed: Option<String>,
    name: Option<&'a str>,
}

impl<'a> Filler<'a> {
    fn new(values: &'a Values) -> Self {
        Self { values, typed: Vec::new(), as_text: Vec::new(), spelt: Vec::new(), probed: None, name: None }
    }

    /// Which places take only text is known to the checks, the faults and each replica, so they are
    /// asked: a value that is refused is tried again as text. `source` ends as what was compiled.
    fn compile(
        &mut self,
        services: &ServiceRegistry,
        template: &Value,
        source: &mut Value,
    ) -> Result<Arc<CompiledScenario>, ApiError> {
        let mut attempt = |filler: &mut Self| {
            filler.typed.clear();
            filler.spelt.clear();
            *source = filler.fill(template, "")?;
            source["name"] = filler.name.into();
            CompiledScenario::compile(services, source)
        };
        let mut result = attempt(self);
        while let Err(error) = &result {
            let place = error.0.path.clone().unwrap_or_default();
            let is_near = |path: &&String| lies_under(path, &place) || lies_under(&place, path);
            let near: Vec<String> = self.typed.iter().filter(is_near).cloned().collect();
            let known = self.as_text.clone();
            let alone = near.chunks(1).filter(|_| near.len() > 1);
            let mut retries = alone.chain((!near.is_empty()).then_some(&near[..])).map(|paths| {
                self.as_text = [&known[..], paths].concat();
                attempt(self)
            });
            match retries.find(|retry| retry.as_ref().err().is_none_or(|next| next.0.path != error.0.path)) {
                Some(further) => result = further,
                None => break,
            }
        }
        if result.is_err() || self.spelt.is_empty() {
            return result;
        }
        // A field of text also takes a number, but would lose its spelling.
        for path in self.spelt.clone() {
            self.probed = Some(path.clone());
            let takes_any = attempt(self).is_ok();
            self.probed = None;
            self.as_text.push(path);
            if takes_any || attempt(self).is_err() {
                self.as_text.pop();
            }
        }
        attempt(self)
    }

    /// The value of a lone `${…}`, for the place at `path`.
    fn place(&mut self, value: &Value, path: &str) -> Value {
        if self.probed.as_deref() == Some(path) {
            return true.into();
        }
        if let Some(text) = text_of(value).filter(|_| self.as_text.iter().any(|known| known == path)) {
            return text.into();
        }
        match value {
            _ if let Some((_, number)) = spelling(value) => {
                self.typed.push(path.to_owned());
                // These look for a number by its value, however the text spells it.
                if !path.ends_with("$contains") && !path.ends_with("$phrase") {
                    self.spelt.push(path.to_owned());
                }
                number.clone().into()
            }
            Value::Array(list) => {
                list.iter().enumerate().map(|(index, item)| self.place(item, &format!("{path}[{index}]"))).collect()
            }
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key, self.place(field, &format!("{path}.{key}")))).collect()
            }
            _ => {
                self.typed.extend((value.is_number() || value.is_boolean()).then(|| path.to_owned()));
                value.clone()
            }
        }
    }

    fn fill(&mut self, template: &Value, path: &str) -> Result<Value, Problem> {
        let here = |problem: Problem| problem.under(path);
        match template {
            Value::String(text) => {
                let lone = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
                match lone.filter(|name| !name.contains('}')) {
                    Some(name) => Ok(self.place(self.value(name).map_err(here)?, path)),
                    None => self.text(text).map(Value::String).map_err(here),
                }
            }
            Value::Array(list) => {
                list.iter().enumerate().map(|(index, item)| self.fill(item, &format!("{path}[{index}]"))).collect()
            }
            Value::Object(fields) => {
                let mut filled = Map::new();
                for (key, value) in fields {
                    let key = self.text(key).map_err(here)?;
                    let value =
                        self.fill(value, &if path.is_empty() { key.clone() } else { format!("{path}.{key}") })?;
                    if filled.insert(key.clone(), value).is_some() {
                        return Err(here(Problem::new(format!("vary makes two keys {}", quote(&key)))));
                    }
                }
                Ok(filled.into())
            }
            other => Ok(other.clone()),
        }
    }

    fn text(&self, mut rest: &str) -> Result<String, Problem> {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('\\') {
                filled.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (name, after) =
                after.split_once('}').ok_or_else(|| Problem::new(format!("a ${{ has no }}; {ESCAPE}")))?;
            let no_text =
                || Problem::new(format!("${{{name}}} is an object, and this is text; name one of its fields"));
            filled.extend([before, &text_of(self.value(name)?).ok_or_else(no_text)?]);
            rest = after;
        }
        Ok(filled + rest)
    }

    /// A misspelt name is refused, since a `never` that looked for its letters would always hold.
    fn value(&self, reference: &str) -> Result<&'a Value, Problem> {
        let path: Vec<&str> = reference.trim().split('.').collect();
        let unknown = || names::unknown("name in vary", path[0], self.values.keys().map(String::as_str));
        let value = self.values.get(path[0]).ok_or_else(|| Problem::new(format!("{} ({ESCAPE})", unknown())))?;
        reach(value, &path[1..])
            .ok_or_else(|| Problem::new(format!("there is no {} in {}", quote(reference), show(value))))
    }
}

const ESCAPE: &str = r"write \${ for those characters themselves";

fn lies_under(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
