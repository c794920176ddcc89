//! When people are busy, and when all of them are free.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::pager::NEXT_PAGE;
use stuntbox_kit::{Pager, Request, ToolError, Tx, World};

use crate::calendars::{Calendar, PRIMARY};
use crate::definition::extra;
use crate::event::is_cancelled;
use crate::list::{Entry, Window};
use crate::when::{When, zone_name, zone_or};

const MAX_DAYS: i64 = 93;
const MAX_CALENDARS: usize = 50;

type Interval = (Timestamp, Timestamp);

/// A page is a stretch of time: it ends where any one list would grow past the limit.
pub fn find(request: &Request<'_>, world: &Tx) -> Result<Value, ToolError> {
    let (args, extra, own) = (request.args, extra::read(&extra::READ, request)?, Calendar::primary(world));
    let zone = zone_or(args, &own.zone)?;
    let mut window = Window::of(args, &zone, Timestamp::MIN)?;
    if window.after.duration_until(window.before) > SignedDuration::from_hours(24 * MAX_DAYS) {
        let message = format!("start and end may be at most {MAX_DAYS} days apart");
        return Err(ToolError::new(400, "time_range_too_long", message).at("end"));
    }
    let names: Vec<&str> = match extra["calendars"].as_array() {
        Some(names) => names.iter().filter_map(Value::as_str).collect(),
        None => [&*own.user].into_iter().chain(items(args, "attendees").iter().filter_map(Value::as_str)).collect(),
    };
    if names.len() > MAX_CALENDARS {
        return Err(ToolError::invalid("attendees", format!("at most {MAX_CALENDARS} calendars can be asked at once")));
    }
    let pager = Pager::for_list(request, world);
    window.after = pager.after::<Timestamp>()?.map_or(window.after, |start| start.clamp(window.after, window.before));
    let own_entries = Entry::all_in(world, &own);
    let (mut busy, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        match Calendar::named(world, name) {
            Ok(calendar) => busy.push((name, busy_in(world, &calendar, &own_entries, window))),
            Err(_) => unknown.push(name),
        }
    }
    let least = SignedDuration::from_mins(args["duration_minutes"].as_i64().unwrap_or(1));
    let mut free = gaps(&joined(busy.iter().flat_map(|(_, intervals)| intervals).copied().collect()), window);
    free.retain(|(start, end)| start.duration_until(*end) >= least);

    let lists = busy.iter().map(|(_, intervals)| intervals).chain([&free]);
    let next = lists.filter_map(|intervals| intervals.get(pager.limit())).map(|(start, _)| *start).min();
    let write = |intervals: &[Interval]| -> Value {
        let (at, until) = (|instant| When::At(instant).write(&zone), next.unwrap_or(Timestamp::MAX));
        let on_page = intervals.iter().take_while(|(start, _)| *start < until);
        on_page.map(|(start, end)| json!({"start": at(*start), "end": at(until.min(*end))})).collect()
    };
    let busy: Map<_, _> = busy.iter().map(|(name, intervals)| ((*name).to_owned(), write(intervals))).collect();
    let mut page = json!({"free": write(&free), "busy": busy, "unknown": unknown, "time_zone": zone_name(&zone)});
    if let Some(next) = next {
        page[NEXT_PAGE] = pager.cursor(next).into();
    }
    Ok(page)
}

/// A calendar's own events, and those of the user's that its owner attends.
fn busy_in(world: &World, calendar: &Calendar, users: &[Entry<'_>], window: Window) -> Vec<Interval> {
    let has = |entry: &Entry<'_>, list| items(entry.event, list).iter().any(|address| address == calendar.address());
    let entries = Entry::all_in(world, calendar);
    let own = entries.iter().filter(|entry| entry.event["busy"] == true && text(entry.event, "response") != "declined");
    let attended = users.iter().filter(|entry| {
        calendar.id() != PRIMARY && entry.event["busy"] == true && has(entry, "attendees") && !has(entry, "declined")
    });
    let mut spans = Vec::new();
    for entry in own.chain(attended).filter(|entry| !is_cancelled(entry.event)) {
        for (start, end) in entry.starts(window, world).map(|start| entry.schedule.span(start)) {
            spans.extend((start < end).then_some((start.max(window.after), end.min(window.before))));
            if end >= window.before {
                break;
            }
        }
    }
    joined(spans)
}

/// In order, with those that touch made one.
fn joined(mut intervals: Vec<Interval>) -> Vec<Interval> {
    intervals.sort_unstable();
    intervals.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1;
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    intervals
}

fn gaps(busy: &[Interval], window: Window) -> Vec<Interval> {
    let starts = [window.after].into_iter().chain(busy.iter().map(|(_, end)| *end));
    starts.zip(busy.iter().map(|(start, _)| *start).chain([window.before])).collect()
}
