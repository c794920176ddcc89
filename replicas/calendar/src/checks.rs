//! What checks need to know of the calendar beyond its schemas.

use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{PastCall, World};

use crate::calendars::Calendar;
use crate::event::recurrence_text;
use crate::when::{When, zone_or};
use crate::{EVENTS, strings};

/// Arguments in the form that a record has them: times with the offset of the user's zone, and attendees without the
/// user. It needs no result, so it also serves for a try that failed.
pub fn resolved_args(call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
    let (args, own) = (call.request.args, Calendar::primary(world));
    let zone = zone_or(args, &own.zone).unwrap_or_else(|_| own.zone.clone());
    let time = |field| Some((field, Value::from(When::of(args, field, &zone).ok()?.write(&own.zone))));
    let mut resolved: Vec<_> = ["start", "end"].into_iter().filter_map(time).collect();
    if args.get("attendees").is_some() {
        resolved.push(("attendees", strings(args, "attendees").into_iter().filter(|one| *one != own.user).collect()));
    }
    resolved.extend(args.get("recurrence").map(|given| ("recurrence", recurrence_text(given).into())));
    resolved.extend(args["event_id"].as_str().map(|id| ("event_id", id.trim().into())));
    resolved
}

pub fn cannot_hold(collection: &str, field: &str, value: &str, world: &World) -> Option<String> {
    if collection != EVENTS {
        return None;
    }
    match field {
        "attendees" | "notified" | "optional" | "accepted" | "declined" | "tentative" => {
            let why = "the user is not among the attendees; their own answer is in `response`";
            (value == Calendar::primary(world).user).then(|| why.to_owned())
        }
        "calendar" => {
            let calendar = Calendar::named(world, value).ok().filter(|calendar| calendar.id() != value)?;
            Some(format!("an event has its calendar's key, {}", quote(calendar.id())))
        }
        "recurrence" if !value.is_empty() && !value.contains(':') => Some("a rule starts with RRULE:".to_owned()),
        "series" => {
            let series = text(world.get(EVENTS, value)?, "series");
            (!series.is_empty() && series != value).then(|| format!("that is one occurrence of {}", quote(series)))
        }
        _ => None,
    }
}
