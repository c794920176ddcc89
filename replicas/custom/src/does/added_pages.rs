//! The pages of built-in tools, for a list that has no way of its own to say that there is more.
//!
//! Only the plain doors have them. A route stands for the user's own API, and so gives what that would.

use serde_json::{Value, json};
use stuntbox_kit::json::is_blank;
use stuntbox_kit::pager::{LIMIT, NEXT_PAGE, PAGE, Pages};
use stuntbox_kit::{Pager, Problem, Request, Tool, Tx};

use super::{Action, Store};

/// The field of a page that has the reply, where that is no object.
const RECORDS: &str = "records";

impl Action {
    /// `is_usual` if the tool has no `parameters`, `reply` or `paging`, and so gives a bare list with nothing beside it.
    pub fn add_pages(&mut self, tool: &mut Tool, store: &Store, is_usual: bool) -> Result<(), Problem> {
        let schema = &self.parameters.json;
        let is_plain = ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|keyword| schema.get(keyword).is_none());
        // An open tool takes any field's name for a filter.
        let is_filter = |name: &str| self.is_open && store.fields().any(|field| field == name);
        let is_free = |name: &str| schema["properties"].get(name).is_none() && !is_filter(name);
        if !(self.paging.size.is_none() || is_usual) || !is_plain || !is_free(PAGE) {
            return Ok(());
        }
        self.added = if self.paging.limit.is_none() && is_free(LIMIT) { &[LIMIT, PAGE] } else { &[PAGE] };
        let list = (!self.reply.fill(&|_| json!([])).is_object()).then_some(RECORDS);
        tool.add_pages(self.added, Pages { list, optional: if self.is_open { &[] } else { self.added } })
    }

    /// None where the tool's own arguments choose the records. The other arguments come with it.
    pub(super) fn pager<'a>(&self, request: &Request<'a>, tx: &Tx) -> Option<(Pager<'a>, Value)> {
        let is_own = self.paging.is_used_in(request.args) && is_blank(&request.args[PAGE]);
        if self.added.is_empty() || tx.whole_lists || is_own {
            return None;
        }
        let mut others = request.args.as_object().cloned().unwrap_or_default();
        others.retain(|name, _| !self.added.contains(&name.as_str()));
        Some((Pager::for_list(request, tx), others.into()))
    }
}

/// The reply for a page that is not the whole list, or was asked for.
pub(super) fn as_page(reply: Value, next: Option<String>) -> Value {
    let mut page = if reply.is_object() { reply } else { Value::from_iter([(RECORDS, reply)]) };
    if let Some(next) = next {
        page[NEXT_PAGE] = next.into();
    }
    page
}
