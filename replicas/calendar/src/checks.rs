//! What checks need to know of the calendar beyond its schemas.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{PastCall, World};

use crate::calendars::Calendar;
use crate::event::recurrence_text;
use crate::schedule::is_series;
use crate::when::{When, zone_name, zone_or};
use crate::{EVENTS, strings};

/// The tools whose `time_zone` is the user's by default.
const IN_THE_USERS_ZONE: [&str; 4] = ["list_events", "get_event", "find_free_time", "create_event"];

/// Arguments in the form that a record has them: times with the offset of the user's zone, and attendees without the
/// user. That needs no result, so it also serves for a try that failed.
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
    if args.get("time_zone").is_none() && IN_THE_USERS_ZONE.contains(&call.request.tool) {
        let zone = call.record()["time_zone"].as_str().unwrap_or(zone_name(&own.zone));
        resolved.push(("time_zone", zone.into()));
    }
    if let Some(end) = call.record().get("end").filter(|_| args.get("start").is_some() && args.get("end").is_none()) {
        resolved.push(("end", end.clone()));
    }
    if call.request.extra["external_only"] == true && call.record()["notified"] == json!([]) {
        resolved.push(("notify", false.into()));
    }
    resolved
}

/// With nobody to tell, `notify` changes nothing. Nor does a zone, once the times of a single event have been read in it.
pub fn moot_args(call: &PastCall<'_>, world: &World) -> Vec<&'static str> {
    let versions = || call.writes.iter().flat_map(|write| write.before.iter().chain(&write.after));
    let user = Calendar::primary(world).user;
    let is_alone = versions().all(|event| items(event, "attendees").is_empty() && text(event, "organizer") == user);
    let is_single = !versions().any(|event| is_series(event)) && call.request.args.get("start").is_some();
    let moot = [("notify", is_alone), ("time_zone", is_single)];
    moot.into_iter().filter(|(_, is_moot)| *is_moot && !call.writes.is_empty()).map(|(name, _)| name).collect()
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
