//! The tools that change events. No record is ever removed: a deleted event stays, as cancelled.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stuntbox_kit::json::{carry_over, field, items, quote, set, size, text};
use stuntbox_kit::{Request, ToolError, Tx};

use crate::calendars::Calendar;
use crate::definition::extra;
use crate::event::{self, ANSWERS, is_cancelled};
use crate::schedule::{is_series, planned_occurrence};
use crate::when::{When, zone_or};
use crate::{EVENTS, remove, strings};

/// What attendees must be told of anew when it changes.
const TIMING: [&str; 5] = ["start", "end", "recurrence", "series_zone", "status"];
/// What only the organizer may change.
const SHARED: [&str; 8] =
    ["title", "start", "end", "recurrence", "series_zone", "attendees", "location", "description"];
/// A change of a series is copied into each occurrence that has a record.
const MAX_SERIES_MIB: usize = 64;

pub fn create(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let extra = extra::read(&extra::WRITE, request)?;
    let calendar = Calendar::named(tx, text(&extra, "calendar"))?;
    calendar.check_writable()?;
    let id = match extra["id"].as_str() {
        Some(id) if tx.get(EVENTS, id).is_some() => {
            return Err(ToolError::new(409, "duplicate_id", format!("the id {} is taken", quote(id))));
        }
        Some(id) => id.to_owned(),
        None => tx.next_id(EVENTS),
    };
    let mut event = event::blank(&calendar, tx);
    set(&mut event, "id", id.as_str());
    apply(&mut event, request.args, &extra, &calendar)?;
    let notified = told(strings(&event, "attendees"), request.args, &extra, tx);
    set(&mut event, "notified", Value::from_iter(notified));
    Ok(event::shown(tx.put_and_keep(EVENTS, &id, event), &calendar, !request.extra.is_null()))
}

pub fn update(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let Target { before, calendar, extra } = Target::of(request, tx)?;
    // Google's clients can bring a deleted event back. A plain agent would only think that it had.
    if request.extra.is_null() {
        check_not_deleted(&before)?;
    }
    let mut event = before.clone();
    apply(&mut event, request.args, &extra, &calendar)?;
    let may_edit = is_organizer(&before, &calendar) || before["details"]["guestsCanModify"] == true;
    if let Some(field) = SHARED.into_iter().find(|field| !may_edit && event[field] != before[field]) {
        return Err(not_organizer(&before, &format!("change its {field}")));
    }
    let is_shared_change = SHARED.iter().chain(&TIMING).any(|field| event[field] != before[field]);
    if is_shared_change {
        notify(&mut event, &before, &calendar, request.args, &extra, tx);
    }
    Ok(reply(save(event, &before, tx)?, &calendar, request))
}

pub fn delete(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let Target { before, calendar, extra } = Target::of(request, tx)?;
    check_not_deleted(&before)?;
    let mut event = before.clone();
    event["status"] = "cancelled".into();
    notify(&mut event, &before, &calendar, request.args, &extra, tx);
    Ok(reply(save(event, &before, tx)?, &calendar, request))
}

pub fn respond(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let Target { before, calendar, .. } = Target::of(request, tx)?;
    check_not_deleted(&before)?;
    if before["lists_user"] != true {
        let message = format!("{} is the user's own event, and no invitation", quote(text(&before, "id")));
        return Err(ToolError::invalid("event_id", message));
    }
    let mut event = before.clone();
    event["response"] = request.args["response"].clone();
    if let Some(comment) = request.args["comment"].as_str() {
        event["comment"] = comment.into();
    }
    Ok(reply(save(event, &before, tx)?, &calendar, request))
}

/// To another calendar.
pub fn relocate(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let Target { before, calendar, extra } = Target::of(request, tx)?;
    let destination = Calendar::named(tx, text(request.args, "destination"))?;
    destination.check_writable()?;
    check_not_deleted(&before)?;
    if !is_organizer(&before, &calendar) {
        return Err(not_organizer(&before, "move it"));
    }
    if before.get("original_start").is_some() {
        return Err(ToolError::new(400, "is_occurrence", "one occurrence cannot be moved to another calendar"));
    }
    let mut event = before.clone();
    event["calendar"] = destination.id().into();
    event["organizer"] = destination.address().into();
    notify(&mut event, &before, &calendar, request.args, &extra, tx);
    Ok(reply(save(event, &before, tx)?, &destination, request))
}

/// The event that a call is to change.
struct Target {
    before: Value,
    calendar: Calendar,
    extra: Value,
}

impl Target {
    fn of(request: &Request<'_>, tx: &Tx) -> Result<Self, ToolError> {
        let extra = extra::read(&extra::WRITE, request)?;
        let (before, calendar) = event::find(tx, text(request.args, "event_id"), extra["calendar"].as_str())?;
        calendar.check_writable()?;
        if extra.get("if_version").is_some_and(|version| *version != before["version"]) {
            return Err(ToolError::new(412, "changed_since", "the event has changed since it was read"));
        }
        Ok(Self { before, calendar, extra })
    }
}

fn check_not_deleted(event: &Value) -> Result<(), ToolError> {
    if is_cancelled(event) {
        return Err(ToolError::new(410, "deleted", format!("the event {} was deleted", quote(text(event, "id")))));
    }
    Ok(())
}

fn is_organizer(event: &Value, calendar: &Calendar) -> bool {
    [calendar.address(), &calendar.user].contains(&text(event, "organizer"))
}

fn not_organizer(event: &Value, deed: &str) -> ToolError {
    let (id, organizer) = (quote(text(event, "id")), text(event, "organizer"));
    ToolError::new(403, "not_organizer", format!("{organizer} organizes {id}, so the user cannot {deed}"))
}

/// Lays a call's arguments over an event.
fn apply(event: &mut Value, args: &Value, extra: &Value, calendar: &Calendar) -> Result<(), ToolError> {
    let is_given = |name: &&str| !field(args, name).is_null();
    let before = (is_given(&"start") && !is_given(&"end")).then(|| event.clone());
    for name in ["title", "attendees", "location", "description", "recurrence"].into_iter().filter(is_given) {
        set(event, name, field(args, name).clone());
    }
    // A time with no offset is in the zone that the call names, or else in the user's, as tools show times.
    let zone = zone_or(args, &calendar.zone)?;
    for name in ["start", "end"].into_iter().filter(is_given) {
        set(event, name, When::of(args, name, &zone)?.write(&zone));
    }
    if !text(args, "time_zone").trim().is_empty() {
        event["time_zone"] = args["time_zone"].clone();
        remove(event, &["end_time_zone"]);
    }
    if before.is_some() {
        event["end"] = event::usual_end(event, before.as_ref(), calendar)?.into();
    }
    for (field, value) in extra["fields"].as_object().into_iter().flatten() {
        set(event, field, value.clone());
    }
    apply_guests(event, items(extra, "guests"));
    event::settle(event, calendar)
}

fn apply_guests(event: &mut Value, guests: &[Value]) {
    for list in ANSWERS.into_iter().chain(["optional"]).filter(|_| !guests.is_empty()) {
        let mut people = strings(event, list);
        for guest in guests {
            let is_in = match list {
                "optional" => Some(guest["optional"] == true),
                answer => guest["response"].as_str().map(|response| response == answer),
            };
            match is_in {
                Some(true) => people.insert(text(guest, "address").to_owned()),
                Some(false) => people.remove(text(guest, "address")),
                None => continue,
            };
        }
        set(event, list, Value::from_iter(people));
    }
    for (guest, name) in guests.iter().filter_map(|guest| Some((guest, guest.get("name")?))) {
        event["names"][text(guest, "address")] = name.clone();
    }
}

/// Those of `people` whom the call sends word to.
fn told(mut people: BTreeSet<String>, args: &Value, extra: &Value, tx: &Tx) -> BTreeSet<String> {
    people.retain(|address| {
        args["notify"] != false && (extra["external_only"] != true || Calendar::named(tx, address).is_err())
    });
    people
}

/// Whoever is not told of a new time no longer counts as notified.
fn notify(event: &mut Value, before: &Value, calendar: &Calendar, args: &Value, extra: &Value, tx: &Tx) {
    let concerned = if is_organizer(before, calendar) || !is_cancelled(event) {
        &strings(before, "attendees") | &strings(event, "attendees")
    } else {
        BTreeSet::from([text(before, "organizer").to_owned()])
    };
    let mut notified = told(concerned, args, extra, tx);
    if TIMING.iter().all(|field| event[field] == before[field]) {
        notified.extend(strings(before, "notified"));
    }
    event["notified"] = notified.into_iter().collect();
}

/// Stores a changed event, and returns it as stored.
fn save(mut event: Value, before: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    if event == *before {
        return Ok(event);
    }
    let id = text(before, "id");
    if is_series(before) && tx.count(EVENTS, "series", id).saturating_mul(size(&event)) > MAX_SERIES_MIB << 20 {
        let message =
            format!("a series and its changed occurrences may take up to {MAX_SERIES_MIB} MiB in this replica");
        return Err(ToolError::unsupported(message));
    }
    if tx.get(EVENTS, id).is_none() {
        // To checks, the occurrence was there all along, and the agent has updated it.
        tx.aside(|tx| tx.put(EVENTS, id, before.clone()));
    }
    event["version"] = event::next_version(before);
    event["updated_at"] = tx.now().to_string().into();
    tx.put(EVENTS, id, event.clone());
    if is_series(before) {
        tx.aside(|tx| pass_on(before, &event, tx));
    }
    Ok(event)
}

/// Makes the occurrences that have records of their own follow a change of their series.
fn pass_on(before: &Value, after: &Value, tx: &mut Tx) {
    let own = tx.find(EVENTS, "series", text(before, "id")).filter(|(_, event)| event.get("original_start").is_some());
    let own: Vec<Value> = own.map(|(_, event)| Value::clone(event)).collect();
    for mut event in own {
        let id = text(&event, "id").to_owned();
        let [from, to] = [before, after].map(|series| {
            let mut series = series.clone();
            remove(&mut series, &["id", "start", "end", "all_day", "recurrence", "series", "series_zone", "status"]);
            // What the occurrence has its own value for stays.
            series.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| event[name] == before[name]));
            series
        });
        carry_over(&mut event, &from, &to);
        if is_cancelled(after) || planned_occurrence(tx, &id).is_none() {
            event["status"] = "cancelled".into();
        }
        event["version"] = event::next_version(&event);
        event["updated_at"] = json!(tx.now().to_string());
        tx.put(EVENTS, &id, event);
    }
}

fn reply(event: Value, calendar: &Calendar, request: &Request<'_>) -> Value {
    event::shown(event::in_zone(event, &calendar.zone), calendar, !request.extra.is_null())
}
