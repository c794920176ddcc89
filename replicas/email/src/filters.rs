//! Gmail's filters. They are kept and listed, and act on no mail: what arrives in a sandbox is as its test wrote it.

use serde_json::{Value, json};
use stuntbox_kit::json::{equal, is_blank, quote, text};
use stuntbox_kit::{Request, ToolError, Tx, World};

use crate::labels;

pub(crate) const FILTERS: &str = "gmail_filters";

const MAX_FILTERS: usize = 1000;

pub(crate) fn create(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let args = request.args;
    let resolved = |field| labels::named_in(args, field)?.map(|name| labels::resolve(tx, field, name)).collect();
    let (add, remove): (Result<Value, ToolError>, Result<Value, ToolError>) = (resolved("add"), resolved("remove"));
    let (add, remove, criteria) = (add?, remove?, &args["criteria"]);
    if criteria.as_object().is_none_or(|criteria| criteria.values().all(is_blank)) {
        return Err(ToolError::invalid("criteria", "Filter doesn't have any criteria"));
    }
    // Gmail forwards only to an address whose holder has agreed, and the mailbox has none.
    if !text(args, "forward").is_empty() {
        let message = format!("Unrecognized forwarding address {}", quote(text(args, "forward")));
        return Err(ToolError::invalid("forward", message));
    }
    if is_blank(&add) && is_blank(&remove) {
        return Err(ToolError::invalid("add", "Filter doesn't have any actions"));
    }
    let is_same =
        |other: &Value| equal(&other["criteria"], criteria) && other["add"] == add && other["remove"] == remove;
    if tx.list(FILTERS).any(|(_, other)| is_same(other)) {
        return Err(ToolError::invalid("", "Filter already exists"));
    }
    if tx.list(FILTERS).count() >= MAX_FILTERS {
        return Err(ToolError::invalid("", format!("A mailbox may have {MAX_FILTERS} filters")));
    }
    let id = tx.next_id(FILTERS);
    let filter = json!({"id": id, "criteria": criteria, "add": add, "remove": remove});
    tx.put(FILTERS, &id, filter.clone());
    Ok(filter)
}

/// All of them, or only the one that `filter_id` names.
pub(crate) fn list(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    let Some(id) = request.args["filter_id"].as_str() else {
        return Ok(world.list(FILTERS).map(|(_, filter)| Value::clone(filter)).collect());
    };
    let missing = || ToolError::not_found("filter_id", format!("filter_id: there is no filter {}", quote(id)));
    Ok(json!([world.get(FILTERS, id).ok_or_else(missing)?]))
}

pub(crate) fn delete(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    list(request, tx)?;
    let id = text(request.args, "filter_id");
    tx.delete(FILTERS, id);
    Ok(json!({"filter_id": id}))
}
