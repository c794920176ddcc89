//! An Event resource in a request, as a tool's arguments and `extra`.
//!
//! As Google does, it passes over fields that are unknown or read-only: an event sent with `title` has no title.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};
use stuntbox_kit::json::{is_blank, items, merge_patch, quote, show, text};
use stuntbox_kit::schema::{self, boolean, integer, list, object, one_of};
use stuntbox_kit::shape::{Reading, Schema};
use stuntbox_kit::{ToolError, address, date, random_fraction};

use super::colors;
use super::error::{bad_request, required};
use super::render::Viewer;
use crate::event::recurrence_text;
use crate::strings;
use crate::when::{When, zone_name, zone_named};

/// An object of which nothing is required, and whose unknown fields do no harm.
fn open<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    schema::with(schema::with(object(fields), "required", json!([])), "additionalProperties", true)
}

/// The fields that a record keeps under `details`, just as they are.
fn detail_fields() -> [(&'static str, Value); 16] {
    let (any, word) = (|| open([]), || schema::text(""));
    let minutes = schema::with(schema::with(integer(""), "minimum", 0), "maximum", 40_320);
    let reminder = object([("method", one_of("", &["email", "popup"])), ("minutes", minutes)]);
    let by_name = || json!({"type": "object", "additionalProperties": word()});
    let kinds = ["default", "outOfOffice", "focusTime", "workingLocation", "birthday"];
    let color_ids: Vec<String> = (1..=colors::OF_EVENTS.len()).map(|id| id.to_string()).collect();
    [
        ("colorId", schema::with(word(), "enum", color_ids)),
        ("visibility", one_of("", &["default", "public", "private", "confidential"])),
        ("eventType", one_of("", &kinds)),
        ("reminders", open([("useDefault", boolean("")), ("overrides", list("", reminder))])),
        ("extendedProperties", open([("private", by_name()), ("shared", by_name())])),
        ("conferenceData", any()),
        ("attachments", list("", any())),
        ("source", any()),
        ("outOfOfficeProperties", any()),
        ("focusTimeProperties", any()),
        ("workingLocationProperties", any()),
        ("birthdayProperties", any()),
        ("anyoneCanAddSelf", boolean("")),
        ("guestsCanModify", boolean("")),
        ("guestsCanInviteOthers", boolean("")),
        ("guestsCanSeeOtherGuests", boolean("")),
    ]
}

static DETAILS: LazyLock<[&str; 16]> = LazyLock::new(|| detail_fields().map(|(name, _)| name));

/// What a detail is where an event does not have it.
static USUAL: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "visibility": "default", "eventType": "default", "reminders": {"useDefault": true}, "anyoneCanAddSelf": false,
        "guestsCanModify": false, "guestsCanInviteOthers": true, "guestsCanSeeOtherGuests": true,
    })
});

static EVENT: LazyLock<Schema> = LazyLock::new(|| {
    let word = || schema::text("");
    let time = || open([("date", word()), ("dateTime", word()), ("timeZone", word())]);
    let attendee = open([
        ("email", word()),
        ("displayName", word()),
        ("comment", word()),
        ("optional", boolean("")),
        ("responseStatus", one_of("", &["needsAction", "declined", "tentative", "accepted"])),
    ]);
    let own = [
        ("id", word()),
        ("summary", word()),
        ("location", word()),
        ("description", word()),
        ("start", time()),
        ("end", time()),
        ("recurrence", list("", word())),
        ("attendees", list("", attendee)),
        ("status", one_of("", &["confirmed", "tentative", "cancelled"])),
        ("transparency", one_of("", &["opaque", "transparent"])),
    ];
    Schema::built_in(open(own.into_iter().chain(detail_fields())))
});

/// RFC 3339 as Google takes it: with the `T` and the seconds.
pub fn is_date_time(text: &str) -> bool {
    text.get(..10).and_then(date::parse_exact).is_some()
        && matches!(text.as_bytes()[10..], [b'T' | b't', _, _, b':', _, _, b':', _, _, ..])
}

pub struct EventRequest<'a> {
    pub sent: &'a Value,
    /// The event as the replica has it. None for an insert, or if there is no such event.
    pub current: Option<&'a Value>,
    /// Fields that are not sent stay. Otherwise they go.
    pub is_patch: bool,
    pub viewer: &'a Viewer,
    /// The details that Google passes over unless the client says that it knows of them.
    pub ignored: Vec<&'static str>,
}

/// As much as could be read, so that checks also see a try that was refused.
#[derive(Default)]
pub struct EventChange {
    pub args: Map<String, Value>,
    /// For `extra`: the record's other fields, and more about its attendees.
    pub fields: Map<String, Value>,
    pub guests: Vec<Value>,
    /// The user's own `response` and `comment`, where they differ from the current ones.
    pub answer: Option<Value>,
    pub refusal: Option<ToolError>,
}

impl EventRequest<'_> {
    pub fn read(&self) -> EventChange {
        let mut change = EventChange::default();
        let mut event = self.current.filter(|_| self.is_patch).map_or(json!({}), |own| self.viewer.event(own));
        merge_patch(&mut event, self.sent);
        let event = EVENT.read(&event, Reading::RECORD).unwrap_or_else(|problem| {
            change.refusal = Some(problem.into());
            EVENT.shape.read_what_it_can(&event)
        });
        for (field, argument) in [("summary", "title"), ("location", "location"), ("description", "description")] {
            if self.sets(field) || field == "summary" && self.current.is_none() && !self.is_patch {
                change.args.insert(argument.to_owned(), text(&event, field).into());
            }
        }
        if self.sets("recurrence") {
            change.args.insert("recurrence".to_owned(), recurrence_text(&event["recurrence"]).into());
        }
        if self.sets("status") {
            change.fields.insert("status".to_owned(), event["status"].as_str().unwrap_or("confirmed").into());
        }
        if self.sets("transparency") {
            change.fields.insert("busy".to_owned(), (event["transparency"] != "transparent").into());
        }
        let steps = [Self::read_attendees, Self::read_times, Self::read_details];
        for step in steps {
            if let Err(error) = step(self, &event, &mut change) {
                change.refusal.get_or_insert(error);
            }
        }
        change
    }

    /// Whether the request says what becomes of a field.
    fn sets(&self, field: &str) -> bool {
        self.sent.get(field).is_some() || !self.is_patch && self.current.is_some()
    }

    fn read_times(&self, event: &Value, change: &mut EventChange) -> Result<(), ToolError> {
        let lines = items(event, "recurrence").iter().filter_map(Value::as_str);
        if let Some(bare) = lines.clone().find(|line| !line.contains(':')) {
            return Err(crate::rule::invalid(&format!("{} does not start with RRULE:", quote(bare))));
        }
        if self.is_patch && !self.sets("start") && !self.sets("end") {
            return Ok(());
        }
        let is_series = lines.count() > 0;
        let (end, end_zone) = read_time(&event["end"], "end", is_series)?;
        change.args.insert("end".to_owned(), end.into());
        let (start, zone) = read_time(&event["start"], "start", is_series)?;
        change.args.insert("start".to_owned(), start.into());
        if let Some(zone) = zone.as_ref().filter(|_| self.sent["start"].get("timeZone").is_some()) {
            change.args.insert("time_zone".to_owned(), zone_name(zone).into());
        }
        if let Some(other) = end_zone.as_ref().map(zone_name).filter(|own| Some(*own) != zone.as_ref().map(zone_name)) {
            change.fields.insert("end_time_zone".to_owned(), other.into());
        }
        Ok(())
    }

    fn read_attendees(&self, event: &Value, change: &mut EventChange) -> Result<(), ToolError> {
        if !self.sets("attendees") {
            return Ok(());
        }
        let (mut others, mut guests, mut lists_user, mut outcome) = (Vec::new(), Vec::new(), false, Ok(()));
        for attendee in items(event, "attendees") {
            let email = attendee.as_str().unwrap_or(text(attendee, "email"));
            let Ok(address) = address::parse(email) else {
                outcome = Err(match email {
                    "" => required("attendees", "Missing attendee email."),
                    _ => ToolError::invalid("attendees", "Invalid attendee email."),
                });
                continue;
            };
            let response = attendee["responseStatus"].as_str().map(|own| own.replace("needsAction", "needs_action"));
            if address == self.viewer.user {
                lists_user = true;
                change.answer = self.answer(response, attendee["comment"].as_str());
                continue;
            }
            let (name, optional) = (&attendee["displayName"], &attendee["optional"]);
            guests.push(json!({"address": address, "name": name, "optional": optional, "response": response}));
            others.push(Value::from(address));
        }
        // A guest answers by sending the list back, whole or with only themselves. That removes nobody.
        let is_only_answer = self.current.is_some_and(|current| {
            let known = strings(current, "attendees");
            let is_known = |address: &Value| address.as_str().is_some_and(|address| known.contains(address));
            self.sent["attendeesOmitted"] == true || !self.viewer.organizes(current) && others.iter().all(is_known)
        });
        if !is_only_answer {
            change.args.insert("attendees".to_owned(), others.into());
            change.fields.insert("lists_user".to_owned(), lists_user.into());
            change.guests = guests;
        }
        outcome
    }

    fn answer(&self, response: Option<String>, comment: Option<&str>) -> Option<Value> {
        let current = self.current.filter(|current| current["lists_user"] == true)?;
        let response = response.as_deref().unwrap_or(text(current, "response"));
        match comment.filter(|comment| *comment != text(current, "comment")) {
            Some(comment) => Some(json!({"response": response, "comment": comment})),
            None => (response != text(current, "response")).then(|| json!({"response": response})),
        }
    }

    fn read_details(&self, event: &Value, change: &mut EventChange) -> Result<(), ToolError> {
        let before = self.current.map_or(&Value::Null, |current| &current["details"]);
        let value_of = |name| if self.ignored.contains(&name) { &before[name] } else { &event[name] };
        let given = DETAILS.iter().map(|name| (*name, value_of(name).clone()));
        let mut details: Value = given.filter(|(name, value)| !is_blank(value) && *value != USUAL[name]).collect();
        if details["reminders"]["useDefault"] == true && !items(&details["reminders"], "overrides").is_empty() {
            let message = "Cannot specify both default reminders and overrides at the same time.";
            return Err(ToolError::new(400, "conflicting_reminders", message).at("reminders"));
        }
        if let Some(conference) = details.get_mut("conferenceData") {
            create_conference(conference);
        }
        if details != *before && !(before.is_null() && details == json!({})) {
            change.fields.insert("details".to_owned(), details);
        }
        Ok(())
    }
}

/// A day, or a time with its offset; and the zone that was named with it.
fn read_time(time: &Value, which: &str, is_series: bool) -> Result<(String, Option<TimeZone>), ToolError> {
    let invalid_zone = |_| ToolError::invalid(which, format!("Invalid time zone definition for {which} time."));
    let zone = time["timeZone"].as_str().filter(|name| !name.is_empty()).map(zone_named).transpose();
    let zone = zone.map_err(invalid_zone)?;
    let unreadable = || bad_request(which, format!("{which} is neither a date nor a dateTime: {}", show(time)));
    let written = match (time["date"].as_str(), time["dateTime"].as_str()) {
        (None, None) => return Err(required(which, &format!("Missing {which} time."))),
        (Some(_), Some(_)) => return Err(ToolError::invalid(which, format!("Invalid {which} time."))),
        (Some(day), None) => date::parse_exact(day).ok_or_else(unreadable)?.to_string(),
        (None, Some(instant)) if !is_date_time(instant) => return Err(unreadable()),
        (None, Some(instant)) => match (&zone, instant.parse::<Timestamp>().is_ok()) {
            (Some(zone), false) => When::read(instant, zone).map_err(|_| unreadable())?.write(zone),
            (zone, true) if zone.is_some() || !is_series => instant.to_owned(),
            _ => return Err(required(which, &format!("Missing time zone definition for {which} time."))),
        },
    };
    Ok((written, zone))
}

/// Answers a `createRequest` with a Meet link, which depends on the request's id alone.
fn create_conference(conference: &mut Value) {
    if !conference["createRequest"].is_object() || conference.get("conferenceId").is_some() {
        return;
    }
    let seed: Vec<u64> = text(&conference["createRequest"], "requestId").bytes().map(u64::from).collect();
    let seed = random_fraction(&seed).to_bits();
    let letter = |place| char::from(b'a' + (random_fraction(&[seed, place]) * 26.0) as u8);
    let id: String = (0..12).map(|place| if place == 3 || place == 8 { '-' } else { letter(place) }).collect();
    let label = format!("meet.google.com/{id}");
    conference["createRequest"]["status"] = json!({"statusCode": "success"});
    conference["entryPoints"] = json!([{"entryPointType": "video", "uri": format!("https://{label}"), "label": label}]);
    conference["conferenceSolution"] = json!({"key": {"type": "hangoutsMeet"}, "name": "Google Meet"});
    conference["conferenceId"] = id.into();
}
