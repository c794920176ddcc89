//! When an event takes place: once, or again and again.
//!
//! A series is one record. An occurrence is worked out when it is asked for, and gets a record of its own, with the id
//! `SERIES_20260804T180000Z`, only once it differs from its series.

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{ToolError, World};

use crate::calendars::Calendar;
use crate::rule::{self, Rule};
use crate::when::{When, zone_named, zone_or};
use crate::{EVENTS, remove};

pub struct Schedule {
    pub start: When,
    pub end: When,
    /// The clocks that a series keeps to. Whole days are those of the calendar.
    zone: TimeZone,
    rule: Option<Rule>,
    /// The first start and each RDATE, in order.
    fixed: Vec<When>,
    left_out: HashSet<When>,
}

impl Schedule {
    pub fn of(event: &Value, calendar: &Calendar) -> Result<Self, ToolError> {
        let zone = zone_or(event, &calendar.zone)?;
        let (start, end) = (When::of(event, "start", &zone)?, When::of(event, "end", &zone)?);
        let zone = if start.is_day() { calendar.zone.clone() } else { zone };
        let mut schedule = Self { start, end, zone, rule: None, fixed: vec![start], left_out: HashSet::new() };
        text(event, "recurrence").lines().try_for_each(|line| schedule.add_line(line))?;
        schedule.fixed.sort_unstable();
        schedule.fixed.dedup();
        Ok(schedule)
    }

    fn add_line(&mut self, line: &str) -> Result<(), ToolError> {
        let unreadable = || rule::invalid(&format!("{} is no RRULE, EXDATE or RDATE", quote(line)));
        let (head, value) = line.split_once(':').ok_or_else(unreadable)?;
        let (mut parameters, value) = (head.split(';'), value.trim().to_ascii_uppercase());
        let name = parameters.next().unwrap_or_default().to_ascii_uppercase();
        match &*name {
            "RRULE" if self.rule.is_some() => return Err(rule::unsupported("more than one RRULE")),
            "RRULE" => self.rule = Some(Rule::parse(&value, self.start, &self.zone)?),
            "EXRULE" => return Err(rule::unsupported("EXRULE")),
            "RDATE" if value.contains('/') => return Err(rule::unsupported("a period in RDATE")),
            "EXDATE" | "RDATE" => {
                let named = parameters.find_map(|parameter| parameter.strip_prefix("TZID="));
                let zone = named.map_or_else(|| Ok(self.zone.clone()), zone_named)?;
                for stamp in value.split(',') {
                    let when = When::from_stamp(stamp, &zone).filter(|when| when.is_in_range());
                    let when = when.ok_or_else(|| {
                        rule::invalid(&format!("{} is not like 20260804 or 20260804T180000Z", quote(stamp)))
                    })?;
                    if name == "EXDATE" {
                        self.left_out.insert(when);
                    } else if when.is_day() == self.start.is_day() {
                        self.fixed.push(when);
                    } else {
                        return Err(rule::invalid("an RDATE is a day or a time, as the event's start is"));
                    }
                }
            }
            _ => return Err(unreadable()),
        }
        Ok(())
    }

    /// The first and last instant of the occurrence at `start`. A whole day that ends as it starts still lasts a day.
    pub fn span(&self, start: When) -> (Timestamp, Timestamp) {
        let end = match start.plus_length(self.start, self.end) {
            When::Day(day) if self.end == self.start => When::Day(day.tomorrow().unwrap_or(day)),
            end => end,
        };
        (start.instant(&self.zone), end.instant(&self.zone))
    }

    /// The starts of the occurrences that end after `after`, in order.
    pub fn ending_after(&self, after: Timestamp) -> impl Iterator<Item = When> {
        let (start, end) = self.span(self.start);
        let earliest = after.checked_sub(start.duration_until(end)).unwrap_or(Timestamp::MIN);
        self.starts_around(earliest).filter(move |start| self.span(*start).1 > after)
    }

    pub fn has_start(&self, start: When) -> bool {
        let instant = start.instant(&self.zone);
        self.starts_around(instant).take_while(|one| one.instant(&self.zone) <= instant).any(|one| one == start)
    }

    /// Every start from `from` on, and some before it, in order.
    fn starts_around(&self, from: Timestamp) -> impl Iterator<Item = When> {
        // A day early, since a change of clocks makes days differ in length.
        let day = When::At(from).day(&self.zone);
        let day = day.yesterday().unwrap_or(day);
        let time = self.zone.to_datetime(self.start.instant(&self.zone)).time();
        let by_rule = self.rule.iter().flat_map(move |rule| {
            let start_on = move |day| match self.start {
                When::Day(_) => Some(When::Day(day)),
                When::At(_) => self.zone.to_timestamp(day.to_datetime(time)).ok().map(When::At),
            };
            rule.days(day).map_while(start_on).take_while(|start| start.is_in_range() && self.is_by(*start, rule.until))
        });
        let (mut by_rule, mut fixed) = (by_rule.peekable(), self.fixed.iter().copied().peekable());
        let merged = std::iter::from_fn(move || {
            let next = *by_rule.peek().into_iter().chain(fixed.peek()).min()?;
            by_rule.next_if_eq(&next);
            fixed.next_if_eq(&next);
            Some(next)
        });
        merged.filter(|start| !self.left_out.contains(start))
    }

    fn is_by(&self, start: When, until: Option<When>) -> bool {
        until.is_none_or(|until| match (start, until) {
            (When::At(start), When::At(until)) => start <= until,
            _ => start.day(&self.zone) <= until.day(&TimeZone::UTC),
        })
    }

    /// The record that the occurrence at `start` has while it does not differ from `series`.
    pub fn occurrence(&self, series: &Value, start: When, calendar: &Calendar) -> Value {
        let mut event = series.clone();
        event["id"] = occurrence_id(text(series, "id"), start).into();
        event["start"] = start.write(&calendar.zone).into();
        event["end"] = start.plus_length(self.start, self.end).write(&calendar.zone).into();
        event["original_start"] = event["start"].clone();
        remove(&mut event, &["recurrence", "series_zone"]);
        event
    }
}

pub fn is_series(event: &Value) -> bool {
    !text(event, "recurrence").is_empty()
}

pub fn occurrence_id(series: &str, start: When) -> String {
    format!("{series}_{}", start.stamp())
}

/// The occurrence with that id as its series gives it, whether or not it has a record of its own.
pub fn planned_occurrence(world: &World, id: &str) -> Option<Value> {
    let (series_id, stamp) = id.rsplit_once('_')?;
    let series = world.get(EVENTS, series_id).filter(|series| is_series(series))?;
    let start = When::from_stamp(stamp, &TimeZone::UTC).filter(|start| start.stamp() == stamp)?;
    let calendar = Calendar::of_event(world, series);
    let schedule = Schedule::of(series, &calendar).ok()?;
    schedule.has_start(start).then(|| schedule.occurrence(series, start, &calendar))
}
