//! A request's query parameters. Each must be taken by someone, or the request is refused.

use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;

use super::fields::Mask;
use super::ids;
use super::render::{Detail, MessageFormat};
use crate::labels;

/// Parameters of every Google API that do not change a result.
const HARMLESS: [&str; 6] = ["prettyPrint", "quotaUser", "key", "access_token", "oauth_token", "$.xgafv"];
const USUAL_PAGE: u64 = 100;
const MAX_PAGE_SIZE: u64 = 500;

pub struct GoogleParams(Vec<(String, String)>);

pub fn invalid(name: &str, value: &str) -> ToolError {
    ToolError::invalid(name, format!("Invalid value for {name}: {}", quote(value)))
}

pub fn label_names<'a>(name: &str, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>, ToolError> {
    let unknown =
        |id| ToolError::invalid(name, format!("Invalid label: {id}; give the id that labels.list has for it"));
    // One more than may be given is enough for the replica to refuse them.
    ids.into_iter()
        .take(labels::MAX_AT_ONCE + 1)
        .map(|id| ids::label_name(id).ok_or_else(|| unknown(quote(id))))
        .collect()
}

impl GoogleParams {
    pub fn read(sources: &[&[u8]]) -> Self {
        let pairs = sources.iter().flat_map(|source| form_urlencoded::parse(source));
        Self(
            pairs
                .filter(|(name, _)| !HARMLESS.contains(&&**name))
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    pub fn all(&mut self, name: &str) -> Vec<String> {
        self.0
            .extract_if(.., |(key, _)| key == name)
            .map(|(_, value)| value)
            .filter(|value| !value.is_empty())
            .collect()
    }

    pub fn one(&mut self, name: &str) -> Result<Option<String>, ToolError> {
        let mut values = self.all(name);
        values.dedup();
        match values.len() {
            0 | 1 => Ok(values.pop()),
            _ => Err(ToolError::invalid(name, format!("{name} is given more than once"))),
        }
    }

    fn parsed<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, ToolError> {
        self.one(name)?.map(|value| parse(&value).ok_or_else(|| invalid(name, &value))).transpose()
    }

    pub fn detail(&mut self, allows_raw: bool) -> Result<Detail, ToolError> {
        let format = self.parsed("format", |format| match format.to_ascii_lowercase().as_str() {
            "full" => Some(MessageFormat::Full),
            "metadata" => Some(MessageFormat::Metadata),
            "minimal" => Some(MessageFormat::Minimal),
            "raw" if allows_raw => Some(MessageFormat::Raw),
            _ => None,
        })?;
        Ok(Detail { format: format.unwrap_or(MessageFormat::Full), headers: self.all("metadataHeaders") })
    }

    /// The `extra` of `search_emails`, for the mails that have `labels` and those of the request.
    pub fn page(&mut self, rows: &str, mut labels: Vec<String>) -> Result<Value, ToolError> {
        let limit = self.parsed("maxResults", |number| number.parse::<u32>().ok().filter(|number| *number > 0))?;
        let mut page =
            vec![("rows", json!(rows)), ("limit", limit.map_or(USUAL_PAGE, u64::from).min(MAX_PAGE_SIZE).into())];
        labels.extend(label_names("labelIds", self.all("labelIds").iter().map(String::as_str))?);
        if !labels.is_empty() {
            page.push(("labels", labels.into()));
        }
        if self.parsed("includeSpamTrash", |flag| flag.to_ascii_lowercase().parse().ok())? == Some(true) {
            page.push(("hidden", true.into()));
        }
        if let Some((date, id)) = self.parsed("pageToken", ids::page_start)? {
            page.extend([("after", id.into()), ("after_date", date.into())]);
        }
        Ok(page.into_iter().collect())
    }

    /// Takes the parameters that every call has, and refuses any that are left.
    pub fn finish(mut self) -> Result<Mask, ToolError> {
        if let Some(other) = self.one("alt")?.filter(|alt| alt != "json") {
            return Err(ToolError::unsupported(format!("Gmail's alt={} is not in this replica", quote(&other))));
        }
        let mask = self.parsed("fields", Mask::parse)?.unwrap_or_default();
        match self.0.first().map(|(name, _)| name.as_str()) {
            None => Ok(mask),
            Some(name @ ("callback" | "upload_protocol")) => {
                Err(ToolError::unsupported(format!("Gmail's parameter {name} is not in this replica")))
            }
            Some(name) => Err(ToolError::invalid("", format!("This method has no parameter {}", quote(name)))),
        }
    }
}
