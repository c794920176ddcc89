//! Comparing two values by the type of their field.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::Write as _;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Number, Value};

use super::text::amount;
use crate::date;
use crate::json::{compare_numbers, nfc, number_text};
use crate::shape::{Kind, Shape, Text};

/// Whether two values of a field mean the same. A missing value is null, and a missing list is empty.
pub fn same(a: &Value, b: &Value, shape: &Shape) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) if shape.or_day => {
            a == b || a.parse::<Timestamp>().is_ok_and(|a| b.parse().ok() == Some(a))
        }
        (Value::String(a), Value::String(b)) => {
            a == b
                || nfc(a) == nfc(b)
                || matches!(shape.kind, Kind::Text(Text::Instant))
                    && date::parse_instant(a).is_ok_and(|a| date::parse_instant(b) == Ok(a))
                || matches!(shape.kind, Kind::Text(Text::Caseless)) && a.to_lowercase() == b.to_lowercase()
                || matches!(shape.kind, Kind::Text(Text::Recurrence)) && sorted_recurrence(a) == sorted_recurrence(b)
        }
        (Value::Number(a), Value::Number(b)) => compare_numbers(a, b) == Some(Ordering::Equal),
        // Only a field of no known type gets here. YAML reads `order_id: 1234` as a number.
        (Value::Number(number), Value::String(text)) | (Value::String(text), Value::Number(number)) => {
            number_text(number) == *text
        }
        (Value::Array(_), Value::Array(_)) if shape.is_unordered() => canonical(a, shape) == canonical(b, shape),
        (Value::Array(a), Value::Array(b)) => {
            let item = shape.item().unwrap_or(Shape::any());
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, item))
        }
        (Value::Array(list), Value::Null) | (Value::Null, Value::Array(list)) => list.is_empty(),
        (Value::Object(left), Value::Object(right)) => {
            let only_right = right.keys().filter(|key| !left.contains_key(*key));
            left.keys().chain(only_right).all(|key| same(&a[key], &b[key], shape.field(key)))
        }
        _ => a == b,
    }
}

/// Text that is equal for two values just when they mean the same, so that they can be hashed.
/// Unlike [`same`], it tells 1234 from `"1234"`.
pub fn canonical(value: &Value, shape: &Shape) -> String {
    fn write(value: &Value, shape: &Shape, out: &mut String) {
        let _ = match value {
            Value::Number(number) => write!(out, "{}", number_text(number)),
            Value::String(text) if matches!(shape.kind, Kind::Text(Text::Recurrence)) => {
                write!(out, "{:?}", sorted_recurrence(text))
            }
            Value::String(text) if matches!(shape.kind, Kind::Text(Text::Caseless)) => {
                write!(out, "{:?}", nfc(text).to_lowercase())
            }
            Value::String(text) => {
                match matches!(shape.kind, Kind::Text(Text::Instant)).then(|| date::parse_instant(text)) {
                    Some(Ok(instant)) => write!(out, "{instant}"),
                    _ => write!(out, "{:?}", nfc(text)),
                }
            }
            Value::Array(list) if list.is_empty() => write!(out, "null"),
            Value::Array(list) => {
                let item = shape.item().unwrap_or(Shape::any());
                let mut items: Vec<String> = list.iter().map(|value| canonical(value, item)).collect();
                if shape.is_unordered() {
                    items.sort_unstable();
                }
                if matches!(shape.kind, Kind::Addresses) {
                    items.dedup();
                }
                write!(out, "[{}]", items.join(","))
            }
            Value::Object(map) => {
                let is_given = |value: &Value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty());
                let mut fields: Vec<_> = map.iter().filter(|(_, value)| is_given(value)).collect();
                fields.sort_unstable_by_key(|(key, _)| *key);
                out.push('{');
                for (key, value) in fields {
                    let _ = write!(out, ",{key:?}:");
                    write(value, shape.field(key), out);
                }
                write!(out, "}}")
            }
            other => write!(out, "{other}"),
        };
    }
    let mut out = String::new();
    write(value, shape, &mut out);
    out
}

/// Each value that the lines give, with its line's name and its part's, less those that are so anyway.
fn sorted_recurrence(lines: &str) -> BTreeSet<String> {
    let (lines, mut values) = (lines.to_uppercase(), BTreeSet::new());
    for (line, parts) in lines.lines().map(|line| line.trim().split_once(':').unwrap_or(("", line))) {
        for part in parts.split(';').filter(|part| !["", "INTERVAL=1", "WKST=MO"].contains(part)) {
            let (name, list) = part.split_once('=').unwrap_or(("", part));
            values.extend(list.split(',').map(|value| format!("{line}:{name}={value}")));
        }
    }
    values
}

/// Which of two values is greater, if they are of a kind that has an order.
pub(super) fn order(a: &Value, b: &Value, shape: &Shape) -> Option<Ordering> {
    // An amount is often kept as text, such as "220.00".
    let number = |value: &Value| match value {
        Value::String(text) => amount(text),
        _ => value.as_number().cloned(),
    };
    let with_exponent = |value: &Value| number(value).or_else(|| value.as_str()?.trim().parse::<Number>().ok());
    let (Value::String(left), Value::String(right)) = (a, b) else {
        return compare_numbers(&with_exponent(a)?, &with_exponent(b)?);
    };
    if shape.or_day {
        return order_of_days_or_instants(left, right);
    }
    if let Some((a, b)) = number(a).zip(number(b)) {
        return compare_numbers(&a, &b);
    }
    let starts_with_a_year = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let is_day = |text: &str| date::parse_instant(text).is_err();
    match (date::parse_instant_or_date(left), date::parse_instant_or_date(right)) {
        // A day covers every time in it.
        (Ok(a), Ok(b)) if is_day(left) || is_day(right) => {
            Some(TimeZone::UTC.to_datetime(a).date().cmp(&TimeZone::UTC.to_datetime(b).date()))
        }
        (Ok(a), Ok(b)) => Some(a.cmp(&b)),
        _ if matches!(shape.kind, Kind::Text(Text::Date | Text::Instant)) => None,
        // Text such as "next week" is neither before nor after a date, but "2026-08" is.
        (Ok(_), Err(_)) if !starts_with_a_year(right) => None,
        (Err(_), Ok(_)) if !starts_with_a_year(left) => None,
        _ => Some(nfc(left).cmp(&nfc(right))),
    }
}

/// A time falls on the day that it is written with. Against a time, a whole day is its midnight.
fn order_of_days_or_instants(value: &str, bound: &str) -> Option<Ordering> {
    let on_the_clock = |text: &str| text.replace(['Z', 'z'], "").parse::<DateTime>().ok();
    match (date::parse_exact(value), date::parse_exact(bound)) {
        (_, Some(day)) => Some(on_the_clock(value)?.date().cmp(&day)),
        (Some(day), None) => Some(DateTime::from(day).cmp(&on_the_clock(bound)?)),
        (None, None) => Some(value.parse::<Timestamp>().ok()?.cmp(&bound.parse().ok()?)),
    }
}
