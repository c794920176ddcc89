//! What checks and faults need to know of the calendar beyond its schemas.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::json::{field, items, quote, text};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::calendars::Calendar;
use crate::event::recurrence_text;
use crate::schedule::{Schedule, is_series, occurrence_id, planned_occurrence};
use crate::when::{When, zone_name, zone_named, zone_or};
use crate::{Calendars, EVENTS, doors, strings};

/// Two zones are one if their clocks have agreed since 1970, which is also how the database of zones tells them apart.
const COMPARED_CLOCK_CHANGES: usize = 140;
/// Two rules with no end in sight are one if they agree on this many dates.
const COMPARED_DATES: usize = 400;
/// How many occurrences are looked at from the start of a series, and from each time that a check names.
const SAMPLED_OCCURRENCES: usize = 16;

/// The tools whose `time_zone` is the user's by default.
const IN_THE_USERS_ZONE: [&str; 4] = ["list_events", "get_event", "find_free_time", "create_event"];

impl Meaning for Calendars {
    fn job_args(&self, request: &Request<'_>, _: &World) -> Option<Value> {
        Some(json!({"event_id": request.args["event_id"], "notify": request.args["notify"] != false}))
    }

    /// Arguments in the form that a record has them: times with the offset of the user's zone, and attendees without the
    /// user. That needs no result, so it also serves for a try that failed.
    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let (args, own) = (call.request.args, Calendar::primary(world));
        let zone = zone_or(args, &own.zone).unwrap_or_else(|_| own.zone.clone());
        let time = |field| Some((field, Value::from(When::of(args, field, &zone).ok()?.write(&own.zone))));
        let mut resolved: Vec<_> = ["start", "end"].into_iter().filter_map(time).collect();
        if args.get("attendees").is_some() {
            resolved
                .push(("attendees", strings(args, "attendees").into_iter().filter(|one| *one != own.user).collect()));
        }
        resolved.extend(args.get("recurrence").map(|given| ("recurrence", recurrence_text(given).into())));
        resolved.extend(args["event_id"].as_str().map(|id| ("event_id", id.trim().into())));
        if args.get("time_zone").is_none() && IN_THE_USERS_ZONE.contains(&call.request.tool) {
            let zone = call.record()["time_zone"].as_str().unwrap_or(zone_name(&own.zone));
            resolved.push(("time_zone", zone.into()));
        }
        if let Some(end) = call.record().get("end").filter(|_| args.get("start").is_some() && args.get("end").is_none())
        {
            resolved.push(("end", end.clone()));
        }
        if call.request.extra["external_only"] == true && call.record()["notified"] == json!([]) {
            resolved.push(("notify", false.into()));
        }
        resolved
    }

    /// With nobody to tell, `notify` changes nothing. Nor does a zone, once the times of a single event have been read in it.
    fn moot_args(&self, call: &PastCall<'_>, world: &World) -> Vec<&'static str> {
        let versions = || call.writes.iter().flat_map(|write| write.before.iter().chain(&write.after));
        let user = Calendar::primary(world).user;
        let is_alone = versions().all(|event| items(event, "attendees").is_empty() && text(event, "organizer") == user);
        let is_single = !versions().any(|event| is_series(event)) && call.request.args.get("start").is_some();
        let moot = [("notify", is_alone), ("time_zone", is_single)];
        moot.into_iter().filter(|(_, is_moot)| *is_moot && !call.writes.is_empty()).map(|(name, _)| name).collect()
    }

    fn cannot_hold(&self, collection: &str, field: &str, value: &str, world: &World) -> Option<String> {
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

    fn followers(&self, call: &PastCall<'_>) -> &'static [&'static str] {
        let keeps_its_length = |write: &Write| match (&write.before, &write.after) {
            (Some(before), Some(after)) => length(before) == length(after),
            _ => true,
        };
        // A series gets a zone by itself, but only the agent gives it another.
        let keeps_its_zone = |write: &Write| {
            let [before, after] = [&write.before, &write.after].map(|event| event.as_deref()?.get("series_zone"));
            before.zip(after).is_none_or(|(before, after)| before == after)
        };
        let own = || call.writes.iter().filter(|write| write.by_agent);
        // Some clients must send the end along, and then they send it where the service would put it.
        match (call.request.tool, own().all(keeps_its_length), own().all(keeps_its_zone)) {
            ("gcal_move_event", ..) => &["organizer"],
            (_, true, true) => &["end", "series", "series_zone"],
            (_, true, false) => &["end", "series"],
            (_, false, true) => &["series", "series_zone"],
            (_, false, false) => &["series"],
        }
    }

    /// Whoever is put on an event or taken off it sees that in their calendar, even with no mail about it.
    fn reached(&self, _: &str, write: &Write, call: &PastCall<'_>) -> Vec<String> {
        let [before, after] = [&write.before, &write.after].map(|event| event.as_deref().unwrap_or(&Value::Null));
        let (old, new) = (strings(before, "attendees"), strings(after, "attendees"));
        match call.request.tool {
            "respond_to_event" => vec![text(after, "organizer").to_owned()],
            _ if call.request.args["notify"] == false => (&old ^ &new).into_iter().collect(),
            _ => (&old | &new).into_iter().collect(),
        }
    }

    fn reach(&self, _: &str, event: &Value, world: &World) -> Vec<Reach> {
        let details = field(event, "details");
        let all = [
            Reach::when(is_series(event) && !has_one_date(event, world), "recurrence", "repeats"),
            Reach::when(details["visibility"] == "public", "details.visibility", "is public"),
            Reach::when(details["guestsCanModify"] == true, "details.guestsCanModify", "can be changed by its guests"),
        ];
        all.into_iter().flatten().collect()
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["recurrence", "time_zone", "end_time_zone", "series_zone"]
    }

    fn spelling(&self, name: &str, value: &str, event: &Value, world: &World) -> Option<Spelling> {
        if name == "recurrence" { dates(value, event, world) } else { clocks(value) }.map(Spelling::Key)
    }

    fn occurrences(&self, series: &Value, near: &[&str], world: &World) -> Vec<Value> {
        let calendar = Calendar::of_event(world, series);
        let Some(schedule) = is_series(series).then(|| Schedule::of(series, &calendar).ok()).flatten() else {
            return Vec::new();
        };
        let instant = |name: &&str| {
            let stamp = name.rsplit_once('_').and_then(|(_, stamp)| When::from_stamp(stamp, &calendar.zone));
            let instant = stamp.or_else(|| When::read(name, &calendar.zone).ok())?.instant(&calendar.zone);
            instant.checked_sub(jiff::SignedDuration::from_hours(48)).ok()
        };
        let named: Vec<Timestamp> = near.iter().filter_map(instant).collect();
        if named.is_empty() {
            return Vec::new();
        }
        let places = named.into_iter().chain([schedule.span(schedule.start).0 - jiff::SignedDuration::from_secs(1)]);
        let starts: BTreeSet<When> =
            places.flat_map(|from| schedule.ending_after(from).take(SAMPLED_OCCURRENCES)).collect();
        let starts =
            starts.into_iter().filter(|start| world.get(EVENTS, &occurrence_id(text(series, "id"), *start)).is_none());
        starts.map(|start| schedule.occurrence(series, start, &calendar)).collect()
    }

    fn record_named(&self, _: &str, name: &str, world: &World) -> Option<Value> {
        planned_occurrence(world, name)
    }

    fn is_vendors_write(&self, door: &str, method: &str, _: &str) -> bool {
        door == doors::google::GOOGLE_CALENDAR.name() && method == "POST"
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        doors::google::shown(call)
    }
}

fn length(event: &Value) -> Option<jiff::SignedDuration> {
    let utc = jiff::tz::TimeZone::UTC;
    let [start, end] = ["start", "end"].map(|name| When::of(event, name, &utc).ok().map(|when| when.instant(&utc)));
    Some(start?.duration_until(end?))
}

fn has_one_date(series: &Value, world: &World) -> bool {
    let Ok(schedule) = Schedule::of(series, &Calendar::of_event(world, series)) else { return false };
    schedule.ending_after(schedule.span(schedule.start).0 - jiff::SignedDuration::from_secs(1)).nth(1).is_none()
}

/// The days and times on which `event` would take place with this rule.
fn dates(rule: &str, event: &Value, world: &World) -> Option<String> {
    let mut series = event.clone();
    series["recurrence"] = recurrence_text(&rule.into()).into();
    let schedule = Schedule::of(&series, &Calendar::of_event(world, event)).ok()?;
    let from = schedule.span(schedule.start).0 - jiff::SignedDuration::from_secs(1);
    let mut dates: Vec<String> = schedule.ending_after(from).take(COMPARED_DATES).map(When::stamp).collect();
    if dates.len() == COMPARED_DATES {
        let parts = rule.split([';', '\n']).map(str::to_ascii_uppercase);
        dates.extend(parts.filter(|part| ["COUNT", "UNTIL", "DATE"].iter().any(|name| part.contains(name))));
    }
    Some(dates.join(" "))
}

fn clocks(zone: &str) -> Option<String> {
    let zone = zone_named(zone.trim()).ok()?;
    let changes = zone.following(Timestamp::UNIX_EPOCH).take(COMPARED_CLOCK_CHANGES);
    let sum = changes.fold(0_i64, |sum, change| {
        sum.wrapping_mul(31).wrapping_add(change.timestamp().as_second() + i64::from(change.offset().seconds()))
    });
    Some(format!("{} {sum}", zone.to_offset(Timestamp::UNIX_EPOCH)))
}
