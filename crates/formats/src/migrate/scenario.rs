//! A date that reads two ways, in a scenario that says itself which way is meant.

use jiff::civil::Date;
use serde_json::Value;
use stuntbox_kit::date;

/// `source` with the date that `refusal` is about written as `YYYY-MM-DD`. That takes a file of version 1, which was
/// always read month first, and which elsewhere has that day in full and the other day nowhere.
pub(crate) fn settle_date(source: &Value, refusal: &str) -> Option<Value> {
    let written = refused_date(source.as_object().filter(|_| source["version"] == 1)?.values(), refusal)?;
    let (month_first, all) = (date::parse(written).ok()?, source.to_string());
    let day_first = Date::new(month_first.year(), month_first.day(), month_first.month()).ok()?;
    let is_clear = all.contains(&month_first.to_string()) && !all.contains(&day_first.to_string());
    is_clear.then(|| replaced(source, written, &month_first.to_string()))
}

fn refused_date<'a>(values: impl Iterator<Item = &'a Value>, refusal: &str) -> Option<&'a str> {
    let mut open: Vec<&Value> = values.collect();
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) if date::check_one_reading(text).is_err_and(|why| refusal.ends_with(&why)) => {
                return Some(text);
            }
            Value::Array(list) => open.extend(list),
            Value::Object(fields) => open.extend(fields.values()),
            _ => {}
        }
    }
    None
}

fn replaced(value: &Value, old: &str, new: &str) -> Value {
    match value {
        Value::Array(list) => list.iter().map(|item| replaced(item, old, new)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key, replaced(field, old, new))).collect(),
        _ if *value == old => new.into(),
        _ => value.clone(),
    }
}
