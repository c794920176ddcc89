//! Reading a channel or a thread, and searching.

use std::cmp::Reverse;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Pager, Request, ToolError, Tx, date};

use crate::messages::{self, BY_TIME, is_posted, time_key, time_of};
use crate::{MESSAGES, bad_cursor, channels, people, refusal};

pub const USUAL_LIMIT: usize = 50;
pub const MAX_LIMIT: usize = 1000;

/// The message with that id, if it is in `channel`.
pub fn thread_in<'a>(channel: &Value, id: &str, tx: &'a Tx) -> Result<&'a Value, ToolError> {
    let found = tx.get(MESSAGES, id).filter(|found| found["channel"] == channel["name"] && is_posted(found, tx.now()));
    found.map(|found| &**found).ok_or_else(|| {
        refusal("thread_not_found", "thread", format!("{} has no message {}", channels::title(channel), quote(id)))
    })
}

/// A door may ask for the one message with a `ts`, or for those from `oldest` to `latest`, in microseconds.
pub fn channel(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let (args, extra) = (request.args, request.extra);
    let channel = channels::asked_for(request, text(args, "channel"), tx)?;
    let name = text(&channel, "name");
    channels::check_joined(&channel)?;
    if let Some(ts) = extra["ts"].as_str() {
        return Ok(page(messages::with_ts(tx, name, ts).into_iter(), request, tx));
    }
    let (oldest, latest) = (extra["oldest"].as_u64().unwrap_or(0), extra["latest"].as_u64().unwrap_or(u64::MAX));
    let cursor = cursor(request)?;
    let thread = text(args, "thread").trim();
    if thread.is_empty() {
        let latest = latest.min(cursor.unwrap_or(u64::MAX));
        let keys = (oldest <= latest).then(|| time_key(name, oldest)..=time_key(name, latest));
        let all = keys.into_iter().flat_map(|keys| tx.scan(MESSAGES, BY_TIME, keys).rev()).map(|(_, one)| &**one);
        return Ok(page(all.filter(|one| one.get("thread").is_none() || one["also_in_channel"] == true), request, tx));
    }
    let asked = thread_in(&channel, thread, tx)?;
    let parent = tx.get(MESSAGES, text(asked, "thread")).map_or(asked, |parent| parent);
    let wanted = oldest.max(cursor.unwrap_or(0))..=latest;
    let replies = messages::replies(tx, parent).into_iter().filter(|reply| wanted.contains(&time_of(reply)));
    Ok(page(cursor.is_none().then_some(parent).into_iter().chain(replies), request, tx))
}

/// A page starts at a time, not at a number, so no message that arrives meanwhile makes it skip or repeat another.
fn cursor(request: &Request<'_>) -> Result<Option<u64>, ToolError> {
    Pager::new(request, USUAL_LIMIT).read_cursor(|page| page.strip_prefix("ts")?.parse().ok()).map_err(bad_cursor)
}

fn page<'a>(all: impl Iterator<Item = &'a Value>, request: &Request<'_>, tx: &Tx) -> Value {
    let page = Pager::new(request, USUAL_LIMIT).take(
        all.filter(|message| is_posted(message, tx.now())),
        |message| messages::shown(Value::clone(message), tx, !request.extra.is_null()),
        |_, next| format!("ts{}", time_of(next)),
    );
    page.into_object(MESSAGES)
}

enum Term {
    Text(String),
    /// A field and its value. None stands for a channel or a person that there is not.
    Is(&'static str, Option<Value>),
    Day(std::cmp::Ordering, Date),
}

impl Term {
    fn read(word: &str, tx: &Tx) -> Result<Self, ToolError> {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let day = |order, value| {
            date::parse(value).map(|day| Self::Day(order, day)).map_err(|why| ToolError::invalid("query", why))
        };
        Ok(match word.split_once(':').filter(|(_, value)| !value.is_empty()) {
            Some(("in", name)) => {
                let name = name.strip_prefix("<#").and_then(|link| link.split(['|', '>']).next()).unwrap_or(name);
                Self::Is("channel", channels::named(tx, name).map(|channel| channel["name"].clone()))
            }
            Some(("from", "me")) => Self::Is("author", Some(people::AGENT.into())),
            Some(("from", name)) => Self::Is("author", people::named(tx, name).map(|person| person["email"].clone())),
            Some(("before", value)) => day(Less, value)?,
            Some(("after", value)) => day(Greater, value)?,
            Some(("on", value)) => day(Equal, value)?,
            Some((name @ ("has" | "hasmy" | "is" | "to" | "with" | "during" | "creator"), _)) => {
                return Err(ToolError::unsupported(format!("the search operator {name}: is not in this replica")));
            }
            _ => Self::Text(word.trim_end_matches('*').to_lowercase()),
        })
    }

    fn holds(&self, message: &Value, lower: &str) -> bool {
        match self {
            Self::Text(part) => lower.contains(part),
            Self::Is(field, value) => value.as_ref() == Some(&message[field]),
            Self::Day(order, day) => date::parse_instant(text(message, "date"))
                .is_ok_and(|time| TimeZone::UTC.to_datetime(time).date().cmp(day) == *order),
        }
    }
}

/// Newest first, in the channels that the agent is in. A door may `skip` some.
pub fn search(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let mut terms = Vec::new();
    for (index, part) in text(request.args, "query").split('"').enumerate() {
        if index % 2 == 1 {
            terms.push((true, Term::Text(part.to_lowercase())));
            continue;
        }
        for word in part.split_whitespace() {
            let excluded = word.strip_prefix('-').filter(|rest| !rest.is_empty());
            terms.push((excluded.is_none(), Term::read(excluded.unwrap_or(word), tx)?));
        }
    }
    let fits = |message: &&Value| {
        let lower = text(message, "text").to_lowercase();
        is_posted(message, tx.now()) && terms.iter().all(|(wanted, term)| term.holds(message, &lower) == *wanted)
    };
    // Two channels may each have a message of one time.
    let mut found = Vec::new();
    for (place, channel) in channels::all(tx).filter(|(_, channel)| channel["joined"] == true) {
        let own = tx.find(MESSAGES, "channel", text(&channel, "name")).map(|(_, message)| &**message).filter(fits);
        found.extend(own.map(|message| ((Reverse(time_of(message)), place), message)));
    }
    found.sort_by_key(|(place, _)| *place);
    if request.extra["oldest_first"] == true {
        found.reverse();
    }
    let (total, skip) = (found.len(), request.extra["skip"].as_u64().unwrap_or(0) as usize);
    let show = |message: &&Value| messages::shown(Value::clone(message), tx, !request.extra.is_null());
    let page = Pager::new(request, USUAL_LIMIT).take_rising(found.into_iter().skip(skip), show).map_err(bad_cursor)?;
    Ok(stuntbox_kit::schema::with(page.into_object(MESSAGES), "total", total))
}
