//! The query parameters that several of Gmail's methods have.

use serde_json::{Value, json};
use stuntbox_google::GoogleParams;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;

use super::ids;
use super::render::{Detail, MessageFormat};
use crate::labels;

const USUAL_PAGE: u64 = 100;
pub const MAX_PAGE_SIZE: u64 = 500;

pub fn label_names<'a>(name: &str, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>, ToolError> {
    let unknown =
        |id| ToolError::invalid(name, format!("Invalid label: {id}; give the id that labels.list has for it"));
    // One more than may be given is enough for the replica to refuse them.
    ids.into_iter()
        .take(labels::MAX_AT_ONCE + 1)
        .map(|id| ids::label_name(id).ok_or_else(|| unknown(quote(id))))
        .collect()
}

pub trait GmailParams {
    fn detail(&mut self, allows_raw: bool) -> Result<Detail, ToolError>;

    /// The `extra` of `search_emails`, for the mails that have `labels` and those of the request.
    fn page(&mut self, rows: &str, labels: Vec<String>) -> Result<Value, ToolError>;
}

impl GmailParams for GoogleParams {
    fn detail(&mut self, allows_raw: bool) -> Result<Detail, ToolError> {
        let format = self.parsed("format", |format| match format.to_ascii_lowercase().as_str() {
            "full" => Some(MessageFormat::Full),
            "metadata" => Some(MessageFormat::Metadata),
            "minimal" => Some(MessageFormat::Minimal),
            "raw" if allows_raw => Some(MessageFormat::Raw),
            _ => None,
        })?;
        Ok(Detail { format: format.unwrap_or(MessageFormat::Full), headers: self.all("metadataHeaders") })
    }

    fn page(&mut self, rows: &str, mut labels: Vec<String>) -> Result<Value, ToolError> {
        let limit = self.parsed("maxResults", |number| number.parse::<u32>().ok().filter(|number| *number > 0))?;
        let mut page =
            vec![("rows", json!(rows)), ("limit", limit.map_or(USUAL_PAGE, u64::from).min(MAX_PAGE_SIZE).into())];
        labels.extend(label_names("labelIds", self.all("labelIds").iter().map(String::as_str))?);
        if !labels.is_empty() {
            page.push(("labels", labels.into()));
        }
        if self.flag("includeSpamTrash")? == Some(true) {
            page.push(("hidden", true.into()));
        }
        if let Some((date, id)) = self.parsed("pageToken", ids::page_start)? {
            page.extend([("after", id.into()), ("after_date", date.into())]);
        }
        Ok(page.into_iter().collect())
    }
}
