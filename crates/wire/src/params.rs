//! The parameters of a query string or a form, in which a name may come more than once.

use std::ops::RangeInclusive;
use std::str::FromStr;

use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;

#[derive(Debug, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(encoded: impl AsRef<[u8]>) -> Self {
        Self(form_urlencoded::parse(encoded.as_ref()).into_owned().collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Every value of `name` or `name[]` that is not empty.
    pub fn all<'a>(&'a self, name: &str) -> Vec<&'a str> {
        let named = self.0.iter().filter(|(key, _)| key.strip_suffix("[]").unwrap_or(key) == name);
        named.map(|(_, value)| value.as_str()).filter(|value| !value.trim().is_empty()).collect()
    }

    /// As [`Params::all`], where commas also part values.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.all(name)
            .into_iter()
            .flat_map(|value| value.split(','))
            .map(str::trim)
            .filter(|value| !value.is_empty())
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).pop()
    }

    pub fn number<T: FromStr + PartialOrd + std::fmt::Display>(
        &self,
        name: &str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>, ToolError> {
        self.get(name).map(|value| number(name, value, range)).transpose()
    }

    /// What goes with the value among `choices`, which may come in any case.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, ToolError> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(value));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let choices: Vec<&str> = choices.iter().map(|(choice, _)| *choice).collect();
            ToolError::invalid(name, format!("{name} must be one of {}, not {}", choices.join(", "), quote(value)))
        })
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, ToolError> {
        self.choice(name, &[("true", true), ("false", false), ("1", true), ("0", false)])
    }

    /// Refuses a parameter that the real service heeds and we cannot, unless its value is one of `usual`.
    pub fn lack(&self, name: &str, usual: &[&str]) -> Result<(), ToolError> {
        match self.list(name).into_iter().find(|value| !usual.iter().any(|usual| usual.eq_ignore_ascii_case(value))) {
            Some(value) => Err(ToolError::unsupported(format!("the replica does not support {name}={}", quote(value)))),
            None => Ok(()),
        }
    }
}

pub fn number<T: FromStr + PartialOrd + std::fmt::Display>(
    name: &str,
    value: &str,
    range: RangeInclusive<T>,
) -> Result<T, ToolError> {
    value.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        let (least, most) = (range.start(), range.end());
        ToolError::invalid(name, format!("{name} must be a number from {least} to {most}, not {}", quote(value)))
    })
}
