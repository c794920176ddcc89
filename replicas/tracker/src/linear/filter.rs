//! Linear's filters, such as `{state: {type: {neq: "completed"}}, labels: {some: {name: {eq: "Bug"}}}}`.

use std::cmp::Ordering;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::{Map, Value};
use stuntbox_kit::json::{quote, show};
use stuntbox_kit::typed::Object;
use stuntbox_kit::{ToolError, Tx, date};

use super::{Attribute, Subject};
use crate::directory::is_uuid;

type Verdict = Result<bool, ToolError>;

pub fn all_hold(filters: &[Object], subject: Subject<'_>, tx: &Tx) -> Verdict {
    all(filters, |filter| holds(filter, &Attribute::One(subject), tx))
}

fn all<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Verdict) -> Verdict {
    items.into_iter().try_fold(true, |so_far, item| Ok(so_far && test(item)?))
}

fn any<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Verdict) -> Verdict {
    all(items, |item| test(item).map(|holds| !holds)).map(|none| !none)
}

fn lacking(name: &str) -> ToolError {
    ToolError::unsupported(format!("the filter {} is not in this replica", quote(name)))
}

/// One item may stand for a list.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn holds(filter: &Map<String, Value>, own: &Attribute<'_>, tx: &Tx) -> Verdict {
    all(filter.iter().filter(|(_, wanted)| !wanted.is_null()), |(name, wanted)| term_holds(name, wanted, own, tx))
}

fn term_holds(name: &str, wanted: &Value, own: &Attribute<'_>, tx: &Tx) -> Verdict {
    let inner =
        |filter: &Value, own: &Attribute<'_>| filter.as_object().map_or(Ok(true), |filter| holds(filter, own, tx));
    match (name, own) {
        ("and", _) => all(items(wanted), |filter| inner(filter, own)),
        ("or", _) => any(items(wanted), |filter| inner(filter, own)),
        ("null", Attribute::Many(all)) => Ok(*wanted == all.is_empty()),
        ("null", _) => Ok(*wanted == matches!(own, Attribute::Nothing)),
        ("length", Attribute::Many(all)) => inner(wanted, &Attribute::Number(all.len() as f64)),
        ("every", Attribute::Many(each)) => all(each, |one| inner(wanted, &Attribute::One(*one))),
        ("some", Attribute::Many(each)) => any(each, |one| inner(wanted, &Attribute::One(*one))),
        (_, Attribute::Many(each)) => any(each, |one| term_holds(name, wanted, &Attribute::One(*one), tx)),
        // A ticket also goes by its identifier.
        ("id", Attribute::One(Subject::Ticket(ticket, _))) => {
            let names = [&ticket.uuid, &ticket.identifier].map(|name| Attribute::Text(name.into()));
            let is_negated = wanted.as_object().is_some_and(|terms| terms.keys().any(|term| term.starts_with('n')));
            if is_negated { all(&names, |name| inner(wanted, name)) } else { any(&names, |name| inner(wanted, name)) }
        }
        ("id", Attribute::One(subject)) => match names_no_uuid(wanted) {
            Some(term) => Err(ToolError::invalid("filter", format!("{term} must be a UUID"))),
            None => inner(wanted, &Attribute::Text(subject.uuid().into())),
        },
        ("searchableContent", Attribute::One(Subject::Ticket(ticket, _))) => {
            let text = Attribute::Text(format!("{}\n{}", ticket.title, ticket.description).into());
            let terms = wanted.as_object().into_iter().flatten().filter(|(_, words)| !words.is_null());
            all(terms, |(term, words)| term_holds(&format!("{term}IgnoreCase"), words, &text, tx))
        }
        (_, Attribute::One(subject)) => inner(wanted, &subject.attribute(name, tx).ok_or_else(|| lacking(name))?),
        ("every", Attribute::Nothing) => Ok(true),
        ("length", Attribute::Nothing) => inner(wanted, &Attribute::Number(0.0)),
        ("eq", Attribute::Nothing) => Ok(*wanted == false),
        (_, Attribute::Nothing) => Ok(wanted.as_object().is_none() && *wanted != false && positive(name).is_some()),
        _ => match positive(name) {
            Some(positive) => compares(&positive, wanted, own, tx).map(|holds| !holds),
            None => compares(name, wanted, own, tx),
        },
    }
}

/// The comparator that has a key or a name in place of an id, if any.
fn names_no_uuid(comparators: &Value) -> Option<&String> {
    let is_wrong = |wanted: &Value| items(wanted).iter().filter_map(Value::as_str).any(|id| !is_uuid(id));
    comparators.as_object()?.iter().find(|(_, wanted)| is_wrong(wanted)).map(|(term, _)| term)
}

/// The comparator that this one denies, if it does.
fn positive(name: &str) -> Option<String> {
    match name.strip_prefix("not") {
        Some(rest) => Some(heck::AsLowerCamelCase(rest).to_string()),
        None => name.strip_prefix('n').filter(|rest| rest.starts_with("eq") || *rest == "in").map(str::to_owned),
    }
}

fn compares(name: &str, wanted: &Value, own: &Attribute<'_>, tx: &Tx) -> Verdict {
    let ordering = |wanted: &Value| -> Result<Option<Ordering>, ToolError> {
        Ok(match own {
            Attribute::Text(text) => wanted.as_str().map(|wanted| text.as_ref().cmp(wanted)),
            Attribute::Flag(flag) => wanted.as_bool().map(|wanted| flag.cmp(&wanted)),
            Attribute::Number(number) => wanted.as_f64().and_then(|wanted| number.partial_cmp(&wanted)),
            Attribute::Time(time) => Some(time.cmp(&moment(wanted, tx)?)),
            Attribute::Day(day) => Some(day.0.cmp(&moment(wanted, tx)?.to_zoned_datetime(TimeZone::UTC).date())),
            _ => return Err(lacking(name)),
        })
    };
    let is = |test: fn(Ordering) -> bool| Ok(ordering(wanted)?.is_some_and(test));
    match (name, own, wanted) {
        ("eq", ..) => is(Ordering::is_eq),
        ("lt", ..) => is(Ordering::is_lt),
        ("lte", ..) => is(Ordering::is_le),
        ("gt", ..) => is(Ordering::is_gt),
        ("gte", ..) => is(Ordering::is_ge),
        ("in", ..) => any(items(wanted), |one| Ok(ordering(one)? == Some(Ordering::Equal))),
        (_, Attribute::Text(text), Value::String(wanted)) => {
            let (name, text, wanted) = match name.strip_suffix("IgnoreCase") {
                Some(name) => (name, text.to_lowercase(), wanted.to_lowercase()),
                None => (name, text.to_string(), wanted.clone()),
            };
            match name {
                "eq" => Ok(text == wanted),
                "contains" => Ok(text.contains(&wanted)),
                "startsWith" => Ok(text.starts_with(&wanted)),
                "endsWith" => Ok(text.ends_with(&wanted)),
                _ => Err(lacking(name)),
            }
        }
        _ => Err(lacking(name)),
    }
}

/// A time, a day, a year, or a duration from now, like `-P2W`.
fn moment(wanted: &Value, tx: &Tx) -> Result<Timestamp, ToolError> {
    let text = wanted.as_str().unwrap_or_default();
    let text = &if text.len() == 4 && text.parse::<u16>().is_ok() { format!("{text}-01-01") } else { text.to_owned() };
    let from_now = text.parse::<Span>().and_then(|span| tx.now().to_zoned_datetime(TimeZone::UTC).checked_add(span));
    let time = from_now.map(|time| time.timestamp()).or_else(|_| date::parse_instant_or_date(text));
    time.map_err(|_| ToolError::invalid("filter", format!("{} is no date, time or duration of ISO 8601", show(wanted))))
}
