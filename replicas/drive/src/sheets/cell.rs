//! A cell: what it holds, and what a sheet makes of text that is typed into one.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde_json::Value;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{number_text, quote};
use stuntbox_kit::typed::{apply, choice, record};

/// Day 0 of a date's serial number.
const EPOCH: Date = Date::constant(1899, 12, 30);

#[apply(record)]
pub struct Cell {
    /// Text, a number or a flag, or null if it is empty. A date is in ISO form, and a formula is its text.
    pub value: Value,
    /// What was typed, for a formula, a date, or a number with a format.
    pub entered: Option<String>,
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
pub enum Render {
    #[default]
    #[serde(rename = "FORMATTED_VALUE")]
    Formatted,
    #[serde(rename = "UNFORMATTED_VALUE")]
    Unformatted,
    Formula,
}

/// A whole number has no fraction, as a sheet shows it.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { (value as i64).into() } else { value.into() }
}

fn date_in(text: &str) -> Option<Date> {
    let parts: Vec<i16> = text
        .split(['-', '/'])
        .map(|part| part.parse().ok().filter(|_| !part.starts_with('+')))
        .collect::<Option<_>>()?;
    let ([year @ 1000..=9999, month, day] | [month, day, year @ 1000..=9999]) = parts[..] else { return None };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

impl Cell {
    /// None for null, which leaves a cell as it is.
    pub fn of(value: Value, is_typed: bool) -> Result<Option<Self>, ToolError> {
        Ok(Some(match value {
            Value::Null => return Ok(None),
            Value::Array(_) | Value::Object(_) => {
                return Err(ToolError::invalid("values", "a cell holds text, a number, or true or false"));
            }
            Value::String(text) if is_typed => Self::typed(&text),
            Value::String(text) if text.is_empty() => Self::default(),
            Value::Number(own) if own.is_f64() => Self::plain(own.as_f64().map(number).unwrap_or_default()),
            value => Self::plain(value),
        }))
    }

    pub fn plain(value: impl Into<Value>) -> Self {
        Self { value: value.into(), entered: None }
    }

    /// As a sheet in the United States reads what a person types.
    pub fn typed(text: &str) -> Self {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r"^([-+]?)(\$?)((?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,2})?)(%?)$";
            Regex::new(pattern).expect("it is valid")
        });
        let (bare, kept) = (text.trim(), |value: Value| Self { value, entered: Some(text.trim().to_owned()) });
        let amount = NUMBER.captures(bare).and_then(|found| {
            let size = format!("{}{}", &found[1], found[3].replace(',', "")).parse::<f64>().ok()?;
            Some(if found[4].is_empty() { size } else { size / 100.0 }).filter(|size| size.is_finite())
        });
        match (amount, date_in(bare)) {
            _ if text.is_empty() || text == "'" => Self::default(),
            _ if let Some(quoted) = text.strip_prefix('\'') => Self::plain(quoted),
            _ if text.starts_with('=') => kept(bare.into()),
            _ if let Ok(flag) = bare.to_lowercase().parse::<bool>() => Self::plain(flag),
            (Some(amount), _) if bare.contains(['$', ',', '%']) => kept(number(amount)),
            (Some(amount), _) => Self::plain(number(amount)),
            (_, Some(date)) => kept(date.to_string().into()),
            _ => Self::plain(text),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_null()
    }

    pub fn is_formula(&self) -> bool {
        self.entered.as_ref().is_some_and(|text| text.starts_with('='))
    }

    /// As a person sees it, but with a formula's text for its value.
    pub fn text(&self) -> String {
        match (&self.entered, &self.value) {
            (Some(text), _) | (_, Value::String(text)) => text.clone(),
            (_, Value::Number(number)) => number_text(number),
            (_, Value::Bool(flag)) => flag.to_string().to_uppercase(),
            _ => String::new(),
        }
    }

    pub fn shown(&self, render: Render) -> Result<Value, ToolError> {
        let date = self.entered.as_deref().and_then(date_in);
        Ok(match render {
            Render::Formatted | Render::Unformatted if self.is_formula() => {
                return Err(ToolError::unsupported(format!(
                    "the value of a formula, such as {}, is not in this replica",
                    quote(&self.text())
                )));
            }
            _ if render == Render::Formatted || self.is_empty() => self.text().into(),
            _ => date.map_or_else(|| self.value.clone(), |date| (date.duration_since(EPOCH).as_hours() / 24).into()),
        })
    }
}
