//! Stripe's pages. A cursor is the id of an item, so a page is right even if items came since.

use serde_json::{Value, json};
use stuntbox_kit::json::{field, text};
use stuntbox_kit::{ToolError, World};

use super::operation::at_most_one;
use crate::records::{Kind, given, no_such, seconds};

const DEFAULT_LIMIT: usize = 10;

/// What a reply is made from: a record, with what it shows of others.
pub type View = fn(&Value, &World) -> Value;

pub fn as_it_is(record: &Value, _: &World) -> Value {
    record.clone()
}

/// `{data, has_more}`. A cursor is looked for among `all`, since its item may no longer be `wanted`.
pub fn page<T>(
    params: &Value,
    mut all: impl Iterator<Item = T>,
    has_id: impl Fn(&T, &str) -> bool,
    wanted: impl Fn(&T) -> bool,
    view: impl Fn(&T) -> Value,
) -> Result<Value, ToolError> {
    at_most_one(params, &["starting_after", "ending_before"])?;
    let limit = params["limit"].as_u64().map_or(DEFAULT_LIMIT, |limit| limit as usize);
    if let Some(cursor) = given(params, "ending_before") {
        let mut before: Vec<T> = all.collect();
        let place = before.iter().position(|item| has_id(item, cursor));
        before.truncate(place.ok_or_else(|| no_such("object", cursor, "ending_before"))?);
        before.retain(wanted);
        let start = before.len().saturating_sub(limit);
        return Ok(json!({"data": before[start..].iter().map(view).collect::<Value>(), "has_more": start > 0}));
    }
    for (name, cursor) in ["starting_after", "page"].into_iter().filter_map(|name| Some((name, given(params, name)?))) {
        all.find(|item| has_id(item, cursor)).ok_or_else(|| no_such("object", cursor, name))?;
    }
    let mut rest = all.filter(wanted);
    let data: Value = rest.by_ref().take(limit).map(|item| view(&item)).collect();
    Ok(json!({"data": data, "has_more": rest.next().is_some()}))
}

pub fn has_id(record: &&Value, id: &str) -> bool {
    text(record, "id") == id
}

/// A page of the records of one kind, newest first.
pub fn of_kind(
    kind: Kind,
    params: &Value,
    world: &World,
    wanted: impl Fn(&Value) -> bool,
    view: View,
) -> Result<Value, ToolError> {
    let wanted = |record: &&Value| is_in_time(record, params) && wanted(record);
    page(params, kind.newest(world), has_id, wanted, |record| view(record, world))
}

/// Whether the record equals each of the filters that `params` has. A pair is a parameter and its field.
pub fn agrees(record: &Value, params: &Value, filters: &[(&str, &str)]) -> bool {
    filters.iter().all(|(param, name)| params.get(param).is_none_or(|wanted| wanted == field(record, name)))
}

pub fn is_in_time(record: &Value, params: &Value) -> bool {
    let Some(bounds) = params["created"].as_object() else { return true };
    let time = seconds(&record["created_at"]).unwrap_or(0);
    bounds.iter().all(|(bound, limit)| match (bound.as_str(), limit.as_i64().unwrap_or(i64::MAX)) {
        ("gt", limit) => time > limit,
        ("gte", limit) => time >= limit,
        ("lt", limit) => time < limit,
        (_, limit) => time <= limit,
    })
}
