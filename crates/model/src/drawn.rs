//! The ids and times that an agent may have drawn itself, and that are therefore new in each run.
//!
//! A time counts only if it is the present. Any other was chosen, and to change it is to change the request.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

/// An agent may have read the clock before its sandbox was made, or have cut the time to the minute.
const BEFORE: SignedDuration = SignedDuration::from_mins(5);
const AFTER: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A UUID of a version that is random or has the time in it. One that is a name's hash says what it was made of.
    Uuid,
    Day,
    /// In ISO 8601, with its offset.
    Instant,
    /// The same without one.
    Time,
    /// Seconds or milliseconds since 1970.
    Count,
}

/// A piece of text that has the form of an id or a time.
pub struct Candidate<'a> {
    pub text: &'a str,
    pub(crate) kind: Kind,
    pub(crate) place: Range<usize>,
}

pub fn candidates(text: &str) -> impl Iterator<Item = Candidate<'_>> {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x-u)
            [[:xdigit:]]{8} (?: -[[:xdigit:]]{4} ){3} -[[:xdigit:]]{12}
          | [[:xdigit:]]{32,}
          | \d{4}-\d\d-\d\d (?: [T\x20] \d\d:\d\d (?: :\d\d (?: \.\d+ )? )? (?: Z | [+-]\d\d:?\d\d )? )?
          | \d{10,} (?: \.\d+ )?";
        Regex::new(pattern).expect("a fixed pattern")
    });
    FORMS.find_iter(text).filter_map(|found| {
        Some(Candidate { kind: kind_of(found.as_str())?, text: found.as_str(), place: found.range() })
    })
}

fn kind_of(text: &str) -> Option<Kind> {
    let bytes = text.as_bytes();
    let uuid = |version: usize, variant: usize| {
        (b"1467".contains(&bytes[version]) && b"89abAB".contains(&bytes[variant])).then_some(Kind::Uuid)
    };
    match (text.len(), text.find(['-', '.'])) {
        (10, Some(4)) => Some(Kind::Day),
        (_, Some(4)) if text[10..].contains(['Z', '+', '-']) => Some(Kind::Instant),
        (_, Some(4)) => Some(Kind::Time),
        (36, Some(8)) => uuid(14, 19),
        // A digest has this length too, so only the usual version counts.
        (32, None) if bytes[12] == b'4' => uuid(12, 16),
        (10 | 13, None) | (_, Some(10 | 13)) => Some(Kind::Count),
        _ => None,
    }
}

/// The other ways in which a model writes an id or a time again, each in the same place for any value of that form.
pub(crate) fn respellings(text: &str, kind: Kind) -> Vec<String> {
    match kind {
        Kind::Uuid => [text.to_owned(), text.replace('-', "")]
            .iter()
            .flat_map(|id| [id.to_lowercase(), id.to_uppercase()])
            .collect(),
        // To the second, and to the minute.
        Kind::Instant | Kind::Time => {
            [19, 16].iter().map(|length| text.get(..*length).unwrap_or(text).to_owned()).collect()
        }
        Kind::Day | Kind::Count => Vec::new(),
    }
}

/// The same for each spelling of a UUID.
pub fn identity(text: &str) -> String {
    text.replace('-', "").to_ascii_lowercase()
}

impl Candidate<'_> {
    /// Whether an agent that has been running since `began` could have drawn it by now.
    pub fn is_fresh(&self, began: Timestamp) -> bool {
        let present = began - BEFORE..=Timestamp::now() + AFTER;
        // An agent writes a time with no offset in one of these.
        let zones = || [TimeZone::UTC, TimeZone::system()].into_iter();
        match self.kind {
            Kind::Uuid => true,
            Kind::Day => self.text.parse().is_ok_and(|day| zones().any(|zone| days_of(&present, &zone).contains(&day))),
            Kind::Instant => self.text.parse().is_ok_and(|instant| present.contains(&instant)),
            Kind::Time => self.text.parse::<DateTime>().is_ok_and(|time| {
                zones().any(|zone| zone.to_timestamp(time).is_ok_and(|instant| present.contains(&instant)))
            }),
            Kind::Count => self.text[..10]
                .parse()
                .ok()
                .and_then(|seconds| Timestamp::from_second(seconds).ok())
                .is_some_and(|instant| present.contains(&instant)),
        }
    }
}

fn days_of(span: &RangeInclusive<Timestamp>, zone: &TimeZone) -> RangeInclusive<Date> {
    zone.to_datetime(*span.start()).date()..=zone.to_datetime(*span.end()).date()
}
