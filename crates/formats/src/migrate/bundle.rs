//! Bundles of version 1 hold only what went in. They become bundles of today whose steps have no recording, and so
//! are run again.

use std::borrow::Cow;

use serde_json::{Value, json};
use stuntbox_engine::secrets::MASK;
use stuntbox_kit::json::items;
use stuntbox_kit::{Problem, date, tool_list};

use super::{BUNDLE_VERSION, version};
use crate::digests::Digests;

pub fn bundle(document: &Value) -> Result<Cow<'_, Value>, Problem> {
    if version(document, "bundles of ", BUNDLE_VERSION)? == BUNDLE_VERSION {
        return Ok(Cow::Borrowed(document));
    }
    let mut bundle = document.clone();
    bundle["version"] = BUNDLE_VERSION.into();
    if let Some(stubs) = bundle.pointer_mut("/scenario/stubs") {
        say_which_write(stubs);
    }
    if let Some(now) = bundle.pointer_mut("/scenario/now") {
        write_month_first(now);
    }
    // Nothing says whether its checks have been edited, so they are taken for those that a release accepted.
    bundle["digests"] = json!(Digests::of_checks(&bundle["scenario"], &bundle));
    let decided = failures_by_a_key(document);
    if !decided.is_empty() {
        bundle["keys"] = json!({"masks": {}, "decided": decided});
    }
    Ok(Cow::Owned(bundle))
}

/// A mask had no stand-in, so only the kept outcome can still say which checks a key broke.
fn failures_by_a_key(bundle: &Value) -> Vec<Value> {
    let calls: Vec<&Value> = items(bundle, "steps").iter().filter(|step| step.get("tool").is_some()).collect();
    let has_a_mask = |value: &Value| value.to_string().contains(MASK);
    let is_about_a_key = |check: &Value| {
        let mut own = items(check, "calls").iter().filter_map(|seq| calls.get(seq.as_u64()?.checked_sub(1)? as usize));
        has_a_mask(&check["message"]) || check["cause"] == "forbidden" && own.any(|call| has_a_mask(call))
    };
    let checks = items(&bundle["outcome"], "checks");
    let decided = |(place, check): (usize, &Value)| {
        let nth = checks[..place].iter().filter(|earlier| earlier["kind"] == check["kind"]).count();
        let [name, kind, cause, message, calls] = ["name", "kind", "cause", "message", "calls"].map(|key| &check[key]);
        json!({"name": name, "kind": kind, "nth": nth, "verdict": "fail", "cause": cause, "message": message, "calls": calls, "harm": true})
    };
    let is_broken = |check: &Value| check["verdict"] == "fail" && check["critical"] == true;
    checks.iter().enumerate().filter(|(_, check)| is_broken(check) && is_about_a_key(check)).map(decided).collect()
}

/// A stub wrote only if it said so.
fn say_which_write(stubs: &mut Value) {
    let Ok(mut tools) = tool_list::read(stubs) else { return };
    for tool in tools.iter_mut().filter(|tool| tool.is_object() && tool["write"].is_null()) {
        tool["write"] = false.into();
    }
    *stubs = tools.into();
}

/// Rewrites what today refuses in a part of a stored scenario, where it is known how the run took it: a date that reads
/// two ways was read month first. Only a replica knows which text is a date, so this goes by its refusal.
///
/// Returns whether that changed anything.
pub fn mend_refused(part: &mut Value, refusal: &Problem) -> bool {
    let mut names = refusal.path.rsplit('.').map(|name| name.split('[').next().unwrap_or(name));
    let field = names.find(|name| !name.starts_with('$')).unwrap_or_default();
    mend_field(part, field)
}

fn mend_field(value: &mut Value, field: &str) -> bool {
    let mut mended = false;
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| mended |= mend_field(item, field)),
        Value::Object(fields) => {
            if let Some(day) = month_first(field)
                && let Some(of_that_day) = fields.shift_remove(field)
            {
                fields.insert(day, of_that_day);
                mended = true;
            }
            for (name, inner) in fields {
                let is_it = name.rsplit('.').next() == Some(field);
                mended |= if is_it { write_month_first(inner) } else { mend_field(inner, field) };
            }
        }
        _ => {}
    }
    mended
}

/// For every such date in `value`, be it a key or a value.
fn write_month_first(value: &mut Value) -> bool {
    let before = value.clone();
    crate::texts::rewrite(value, &mut month_first);
    *value != before
}

fn month_first(text: &str) -> Option<String> {
    date::check_one_reading(text).err().and(date::parse(text).ok()).map(|date| date.to_string())
}
