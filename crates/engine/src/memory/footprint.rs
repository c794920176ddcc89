//! About how much memory a document takes once it is compiled, beyond its own [`Weight`].
//!
//! It is reckoned first, because `"a": {}` becomes a whole mail, and a body full of those would
//! take more than any server has. The sizes are growth in resident memory, for a mail, a `called`
//! check and a stub with one argument.
//!
//! [`Weight`]: super::Weight

use serde_json::Value;
use stuntbox_kit::json::{field, items};

const RECORD: usize = 3584;
const CHECK_OR_FAULT: usize = 1280;
const STUB: usize = 6656;

/// Of a scenario, a fault or a request for an outcome.
pub fn of(document: &Value) -> usize {
    let faults = items(document, "faults");
    let patches =
        faults.iter().chain(items(document, "events")).chain([document]).map(|holder| of_patch(field(holder, "state")));
    patches.sum::<usize>()
        + (checks(items(document, "expect")) + faults.len() + items(field(document, "user"), "turns").len())
            * CHECK_OR_FAULT
        + document.get("stubs").and_then(|list| stuntbox_kit::tool_list::read(list).ok()).map_or(0, |all| all.len())
            * STUB
}

pub fn of_patch(patch: &Value) -> usize {
    let collections = patch.as_object().into_iter().flat_map(|collections| collections.values());
    collections.filter_map(Value::as_object).map(|records| records.len() * RECORD).sum()
}

fn checks(list: &[Value]) -> usize {
    let inner = list.iter().flat_map(|check| items(check, "any_of")).filter_map(Value::as_array);
    list.len() + inner.map(|list| checks(list)).sum::<usize>()
}
