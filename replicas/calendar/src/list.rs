//! Reading events. A page costs the calendar's records and its own length, however long a series goes on.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use stuntbox_kit::json::text;
use stuntbox_kit::{Pager, Request, ToolError, Tx, World};

use crate::EVENTS;
use crate::calendars::Calendar;
use crate::definition::extra;
use crate::event::{self, is_cancelled};
use crate::schedule::{Schedule, is_series, occurrence_id};
use crate::when::{When, zone_name, zone_or};

pub const USUAL_LIMIT: usize = 50;

/// It holds the events that end after `after` and start before `before`.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub after: Timestamp,
    pub before: Timestamp,
}

impl Window {
    /// From the arguments `start` and `end`. A day as the end is included.
    pub fn of(args: &Value, zone: &TimeZone, usual_start: Timestamp) -> Result<Self, ToolError> {
        let given = |field| args.get(field).map(|_| When::of(args, field, zone)).transpose();
        let (start, end) = (given("start")?, given("end")?);
        let before = match end {
            Some(When::Day(day)) => When::Day(day.tomorrow().unwrap_or(day)).instant(zone),
            end => end.map_or(Timestamp::MAX, |end| end.instant(zone)),
        };
        let after = start.map_or(usual_start, |start| start.instant(zone));
        match end {
            Some(end) if before <= after => Err(event::reversed(start.unwrap_or(When::At(after)), end, zone)),
            _ => Ok(Self { after, before }),
        }
    }
}

/// A record, read once.
pub struct Entry<'a> {
    pub event: &'a Value,
    pub schedule: Schedule,
}

impl<'a> Entry<'a> {
    pub fn all_in(world: &'a World, calendar: &Calendar) -> Vec<Self> {
        let read = |event: &'a Value| Some(Self { event, schedule: Schedule::of(event, calendar).ok()? });
        world.find(EVENTS, "calendar", calendar.id()).filter_map(|(_, event)| read(event)).collect()
    }

    /// Its starts in a window. An occurrence with a record of its own is that record's to give.
    pub fn starts(&self, window: Window, world: &World) -> impl Iterator<Item = When> {
        let inside = move |start: &When| self.schedule.span(*start).0 < window.before;
        let is_own = |start: &When| !is_series(self.event) || world.get(EVENTS, &self.id_at(*start)).is_none();
        self.schedule.ending_after(window.after).take_while(inside).filter(is_own)
    }

    pub fn id_at(&self, start: When) -> String {
        let id = text(self.event, "id");
        if is_series(self.event) { occurrence_id(id, start) } else { id.to_owned() }
    }

    pub fn record_at(&self, start: When, calendar: &Calendar) -> Value {
        if is_series(self.event) { self.schedule.occurrence(self.event, start, calendar) } else { self.event.clone() }
    }
}

/// Where a row stands in a list. A page starts after the last one of the page before, so no write in between makes
/// it skip or repeat another event.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// 0 unless the list is by the latest change.
    updated: i64,
    start: i64,
    id: String,
}

impl Place {
    fn read(token: &str) -> Option<Self> {
        let mut parts = token.splitn(3, ':');
        let (updated, start) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { updated, start, id: parts.next()?.to_owned() })
    }

    fn token(&self) -> String {
        format!("{}:{}:{}", self.updated, self.start, self.id)
    }
}

pub fn get(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    let extra = extra::read(&extra::READ, request)?;
    let (event, calendar) = event::find(world, text(request.args, "event_id"), extra["calendar"].as_str())?;
    Ok(event::shown(event::in_zone(event, &zone_or(request.args, &calendar.zone)?), &calendar, !extra.is_null()))
}

pub fn list(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let (args, extra) = (request.args, extra::read(&extra::READ, request)?);
    let calendar = Calendar::named(tx, text(&extra, "calendar"))?;
    let zone = zone_or(args, &calendar.zone)?;
    let window = Window::of(args, &zone, if extra.is_null() { tx.now() } else { Timestamp::MIN })?;
    let pager = Pager::new(request, USUAL_LIMIT);
    let last = pager.read_cursor(Place::read)?;
    if let Some(series) = extra["series"].as_str() {
        event::find(tx, series, Some(calendar.id()))?;
    }
    let mut entries = Entry::all_in(tx, &calendar);
    entries.retain(|entry| is_wanted(entry.event, args, &extra, &calendar, tx));

    let mut sources: Vec<_> = entries.iter().map(|entry| rows(entry, window, last.as_ref(), &extra, tx)).collect();
    let mut next_of = |source: usize| sources[source].next().map(|(place, start)| Reverse((place, source, start)));
    let mut heap: BinaryHeap<_> = (0..entries.len()).filter_map(&mut next_of).collect();
    let merged = std::iter::from_fn(|| {
        let Reverse((place, source, start)) = heap.pop()?;
        heap.extend(next_of(source));
        Some((place, &entries[source], start))
    });
    let show = |(_, entry, start): &(Place, &Entry<'_>, Option<When>)| {
        let event = start.map_or_else(|| entry.event.clone(), |start| entry.record_at(start, &calendar));
        event::shown(event::in_zone(event, &zone), &calendar, !extra.is_null())
    };
    let mut page = pager.take(merged, show, |(last, ..), _| last.token()).into_object(EVENTS);
    page["time_zone"] = zone_name(&zone).into();
    page["now"] = When::At(tx.now()).write(&zone).into();
    Ok(page)
}

/// An entry's rows after `last`, in order. A row with no start is the record itself.
fn rows<'a>(
    entry: &'a Entry<'_>,
    mut window: Window,
    last: Option<&'a Place>,
    extra: &Value,
    world: &'a World,
) -> Box<dyn Iterator<Item = (Place, Option<When>)> + 'a> {
    let updated = updated_at(entry.event).filter(|_| extra["by_update"] == true).map_or(0, Timestamp::as_second);
    let place = move |start, id| Place { updated, start: entry.schedule.span(start).0.as_second(), id };
    let is_new = move |(place, _): &(Place, _)| last.is_none_or(|last| place > last);
    if extra["whole_series"] == true {
        let first = entry.schedule.ending_after(window.after).next();
        let first = first.filter(|start| entry.schedule.span(*start).0 < window.before);
        let row = first.map(|_| (place(entry.schedule.start, text(entry.event, "id").to_owned()), None));
        return Box::new(row.into_iter().filter(is_new));
    }
    match last {
        Some(last) if last.updated > updated => return Box::new(std::iter::empty()),
        Some(last) if last.updated == updated => {
            let usual = if last.start > 0 { Timestamp::MAX } else { Timestamp::MIN };
            window.after = window.after.max(Timestamp::from_second(last.start.saturating_sub(1)).unwrap_or(usual));
        }
        _ => {}
    }
    let starts = entry.starts(window, world);
    Box::new(starts.map(move |start| (place(start, entry.id_at(start)), Some(start))).filter(is_new))
}

fn updated_at(event: &Value) -> Option<Timestamp> {
    stuntbox_kit::date::parse_instant(text(event, "updated_at")).ok()
}

fn is_wanted(event: &Value, args: &Value, extra: &Value, calendar: &Calendar, world: &World) -> bool {
    // Whoever expands a series by themselves needs to know which occurrences are gone.
    let is_gap_in_series = || {
        extra["whole_series"] == true
            && event.get("original_start").is_some()
            && world.get(EVENTS, text(event, "series")).is_some_and(|series| !is_cancelled(series))
    };
    let query = text(args, "query").trim();
    let since = stuntbox_kit::date::parse_instant(text(extra, "updated_since")).ok();
    let kind = event["details"]["eventType"].as_str().unwrap_or("default");
    let has_properties = |scope: &str| {
        let mut wanted = extra["properties"][scope].as_object().into_iter().flatten();
        wanted.all(|(name, value)| event["details"]["extendedProperties"][scope][name] == *value)
    };
    (!is_cancelled(event) || extra["cancelled"] == true || is_gap_in_series())
        && (query.is_empty() || calendar.shows_details() && event::has_words(event, query))
        && (calendar.shows_details() || event["busy"] == true)
        && extra.get("series").or(extra.get("uid")).is_none_or(|id| event["series"] == *id || event["id"] == *id)
        && extra["kinds"].as_array().is_none_or(|kinds| kinds.iter().any(|wanted| wanted == kind))
        && since.is_none_or(|since| updated_at(event) >= Some(since))
        && has_properties("private")
        && has_properties("shared")
}
