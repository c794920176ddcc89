//! Duffel's pages. A cursor is the id of an item, so a page is right even if items came since.

use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;
use stuntbox_wire::params::Params;

pub struct Paging<'a> {
    pub limit: usize,
    pub after: Option<&'a str>,
    pub before: Option<&'a str>,
}

impl<'a> Paging<'a> {
    /// Any parameter but those of paging and `filters` may be a filter that we lack.
    pub fn read(query: &'a Params, filters: &[&str]) -> Result<Self, ToolError> {
        for name in query.names().map(|name| name.strip_suffix("[]").unwrap_or(name)) {
            if !filters.contains(&name) && !["limit", "after", "before"].contains(&name) {
                query.lack(name, &[])?;
            }
        }
        Ok(Self {
            limit: query.number("limit", 1..=200)?.unwrap_or(50),
            after: query.get("after"),
            before: query.get("before"),
        })
    }

    /// The cursor is looked for among all items, since the one that it names may no longer be `wanted`.
    pub fn page(&self, all: &[&Value], wanted: impl Fn(&Value) -> bool, render: impl Fn(&Value) -> Value) -> Value {
        let place = |cursor: &str| all.iter().position(|item| item["id"] == cursor);
        let start = self.after.map_or(0, |cursor| place(cursor).map_or(all.len(), |place| place + 1));
        let end = self.before.map_or(all.len(), |cursor| place(cursor).unwrap_or(0));
        let matching: Vec<usize> = (0..all.len()).filter(|place| wanted(all[*place])).collect();
        let between: Vec<usize> = matching.iter().copied().filter(|place| (start..end).contains(place)).collect();
        let backwards = self.before.is_some() && self.after.is_none();
        let page = if backwards { between.rchunks(self.limit).next() } else { between.chunks(self.limit).next() };
        let page = page.unwrap_or_default();
        let cursor = |edge: Option<&usize>, limit| edge.filter(|_| edge != limit).map(|place| &all[*place]["id"]);
        json!({
            "data": page.iter().map(|place| render(all[*place])).collect::<Value>(),
            "meta": {"limit": self.limit, "after": cursor(page.last(), matching.last()), "before": cursor(page.first(), matching.first())},
        })
    }

    /// Refuses a cursor that no page of ids with this prefix gave.
    pub fn of_ids(self, prefix: &str) -> Result<Self, ToolError> {
        for (name, cursor) in [("after", self.after), ("before", self.before)] {
            if let Some(cursor) = cursor.filter(|cursor| !cursor.starts_with(prefix)) {
                return Err(ToolError::invalid(
                    name,
                    format!("{} is not a cursor; use meta.{name} of a page", quote(cursor)),
                ));
            }
        }
        Ok(self)
    }
}
