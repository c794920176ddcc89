//! The replica's results as Google's resources. A `reply` fault can make a result anything, so no form is assumed.

use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Map, Value, json};
use stuntbox_kit::date;
use stuntbox_kit::json::{is_blank, items, text};

use super::colors;
use crate::calendars::PRIMARY;
use crate::event::{ANSWERS, is_cancelled};
use crate::strings;

/// The roles in a calendar, from the least to the greatest, by the replica's name and by Google's.
pub const ROLES: [(&str, &str); 4] =
    [("free_busy", "freeBusyReader"), ("reader", "reader"), ("writer", "writer"), ("owner", "owner")];

pub enum ReplyKind {
    Nothing,
    Event(Viewer),
    Events { viewer: Viewer, with_deleted: bool, can_sync: bool },
    Calendar,
    ListEntry,
    CalendarList { least_role: usize, part: Range<usize> },
    FreeBusy { from: String, to: String, ids: Vec<String> },
    Colors,
}

impl ReplyKind {
    pub fn render(&self, result: &Value) -> Option<Value> {
        Some(match self {
            Self::Nothing => return None,
            Self::Event(viewer) => viewer.event(result),
            Self::Events { viewer, with_deleted, can_sync } => viewer.events(result, *with_deleted, *can_sync),
            Self::Calendar => calendar(result.get(0).unwrap_or(result), "calendar#calendar"),
            Self::ListEntry => list_entry(&result[0]),
            Self::CalendarList { least_role, part } => calendar_list(result, *least_role, part),
            Self::FreeBusy { from, to, ids } => free_busy(result, from, to, ids),
            Self::Colors => colors::resource(),
        })
    }
}

/// The calendar that events are seen in.
#[derive(Default)]
pub struct Viewer {
    pub calendar: Value,
    pub user: String,
    pub max_attendees: Option<usize>,
}

impl Viewer {
    pub fn organizes(&self, event: &Value) -> bool {
        [&self.user, text(&self.calendar, "address")].contains(&text(event, "organizer"))
    }

    pub fn event(&self, event: &Value) -> Value {
        let (id, organizer, details) = (text(event, "id"), text(event, "organizer"), &event["details"]);
        let zone = text(event, "time_zone");
        let link = token(&format!("{id} {}", text(&self.calendar, "address")));
        let mut resource = filled(json!({
            "kind": "calendar#event",
            "etag": format!("\"{}\"", event["version"]),
            "id": id,
            "status": event["status"],
            "htmlLink": format!("https://www.google.com/calendar/event?eid={link}"),
            "created": with_millis(text(event, "created_at")),
            "updated": with_millis(text(event, "updated_at")),
            "summary": event["title"],
            "description": event["description"],
            "location": event["location"],
            "creator": self.person(event, if self.organizes(event) { &self.user } else { organizer }),
            "organizer": self.person(event, organizer),
            "start": time(text(event, "start"), zone),
            "end": time(text(event, "end"), event["end_time_zone"].as_str().unwrap_or(zone)),
            "recurrence": text(event, "recurrence").lines().collect::<Value>(),
            "recurringEventId": event.get("original_start").map(|_| &event["series"]),
            "originalStartTime": event["original_start"].as_str().map(|start| time(start, zone)),
            "transparency": (event["busy"] == false).then_some("transparent"),
            "iCalUID": format!("{}@google.com", event["series"].as_str().unwrap_or(id)),
            "sequence": event["version"].as_i64().map(|version| version.saturating_sub(1)),
            "attendees": self.attendees(event),
            "hangoutLink": details["conferenceData"]["entryPoints"][0]["uri"],
            "reminders": {"useDefault": true},
            "eventType": "default",
        }));
        resource.extend(details.as_object().cloned().unwrap_or_default());
        if let (Some(Value::Array(all)), Some(most)) = (resource.get_mut("attendees"), self.max_attendees)
            && all.len() > most
        {
            all.retain(|attendee| attendee["self"] == true);
            resource.insert("attendeesOmitted".to_owned(), true.into());
        }
        resource.into()
    }

    fn person(&self, event: &Value, address: &str) -> Option<Map<String, Value>> {
        let is_self = address == self.user || address == text(&self.calendar, "address");
        let person = json!({"email": address, "displayName": event["names"][address], "self": is_self.then_some(true)});
        (!address.is_empty()).then(|| filled(person))
    }

    fn attendees(&self, event: &Value) -> Vec<Value> {
        let others = items(event, "attendees").iter().filter_map(Value::as_str);
        let (answers, optional) = (ANSWERS.map(|answer| (answer, strings(event, answer))), strings(event, "optional"));
        let attendee = |address: &str| {
            let answer = answers.iter().find(|(_, people)| people.contains(address)).map(|(answer, _)| *answer);
            let (response, comment) = match address == self.user {
                true => (text(event, "response"), text(event, "comment")),
                false => (answer.unwrap_or("needs_action"), ""),
            };
            let mut attendee = self.person(event, address).unwrap_or_default();
            attendee.extend(filled(json!({
                "organizer": (address == text(event, "organizer")).then_some(true),
                "optional": optional.contains(address).then_some(true),
                "responseStatus": response.replace("needs_action", "needsAction"),
                "comment": comment,
            })));
            Value::from(attendee)
        };
        others.chain((event["lists_user"] == true).then_some(&*self.user)).map(attendee).collect()
    }

    fn events(&self, page: &Value, with_deleted: bool, can_sync: bool) -> Value {
        let item = |event: &Value| {
            let mut resource = self.event(event);
            if let (true, Value::Object(fields)) = (is_cancelled(event) && !with_deleted, &mut resource) {
                let kept = ["kind", "etag", "id", "status", "recurringEventId", "originalStartTime"];
                fields.retain(|name, _| kept.contains(&name.as_str()));
            }
            resource
        };
        let (now, next) = (text(page, "now"), page["next_page"].as_str());
        let mut resource = filled(json!({
            "kind": "calendar#events",
            "etag": format!("\"{}\"", token(now)),
            "summary": self.calendar["name"],
            "description": self.calendar["description"],
            "updated": with_millis(now),
            "timeZone": page["time_zone"],
            "accessRole": ROLES[role(&self.calendar)].1,
            "nextPageToken": next.map(token),
            "nextSyncToken": (can_sync && next.is_none()).then(|| token(now)),
        }));
        resource.insert("defaultReminders".to_owned(), json!([]));
        resource.insert("items".to_owned(), items(page, "events").iter().map(item).collect());
        resource.into()
    }
}

/// Text that a client is not meant to read.
fn token(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(text)
}

pub fn read_token(token: &str) -> Option<String> {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()
}

/// Google leaves out the fields that say nothing.
fn filled(resource: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = resource else { return Map::new() };
    fields.retain(|_, value| !is_blank(value));
    fields
}

fn with_millis(instant: &str) -> Option<String> {
    date::parse_instant(instant).ok().map(|instant| format!("{instant:.3}"))
}

fn time(when: &str, zone: &str) -> Value {
    filled(if when.contains(':') { json!({"dateTime": when, "timeZone": zone}) } else { json!({"date": when}) }).into()
}

fn role(calendar: &Value) -> usize {
    ROLES.iter().position(|(own, _)| calendar["access"] == *own).unwrap_or_default()
}

fn calendar(calendar: &Value, kind: &str) -> Value {
    Value::from(filled(json!({
        "kind": kind,
        "etag": "\"1\"",
        "id": calendar["address"],
        "summary": calendar["name"],
        "description": calendar["description"],
        "timeZone": calendar["time_zone"],
        "conferenceProperties": {"allowedConferenceSolutionTypes": ["hangoutsMeet"]},
    })))
}

fn list_entry(record: &Value) -> Value {
    let mut entry = calendar(record, "calendar#calendarListEntry");
    entry["accessRole"] = ROLES[role(record)].1.into();
    entry["selected"] = true.into();
    entry["defaultReminders"] = json!([]);
    if record["id"] == PRIMARY {
        entry["primary"] = true.into();
    }
    entry
}

/// The replica gives just the page. A mocked reply is a bare list, which is cut here.
fn calendar_list(result: &Value, least_role: usize, part: &Range<usize>) -> Value {
    let (shown, next): (Value, _) = match result {
        Value::Array(all) => {
            let mut rest = all.iter().filter(|one| role(one) >= least_role).skip(part.start);
            (rest.by_ref().take(part.len()).map(list_entry).collect(), rest.next().map(|_| part.end.to_string()))
        }
        page => (items(page, "calendars").iter().map(list_entry).collect(), page["next_page"].as_str().map(Into::into)),
    };
    let mut resource = json!({"kind": "calendar#calendarList", "etag": "\"1\"", "items": shown});
    if let Some(next) = next {
        resource["nextPageToken"] = token(&next).into();
    }
    resource
}

fn free_busy(result: &Value, from: &str, to: &str, ids: &[String]) -> Value {
    let entry = |id: &String| match result["busy"].get(id) {
        Some(busy) => (id.clone(), json!({"busy": busy})),
        None => (id.clone(), json!({"errors": [{"domain": "global", "reason": "notFound"}], "busy": []})),
    };
    let calendars: Value = ids.iter().map(entry).collect();
    json!({"kind": "calendar#freeBusy", "timeMin": with_millis(from), "timeMax": with_millis(to), "calendars": calendars})
}
