//! Mail that Resend is to send later.
//!
//! It is in `emails` from the start, so that `never` sees it. It is not live, so that it passes for no mail that was
//! to go at once.

use jiff::{Span, Timestamp};
use serde_json::{Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Request, ToolError, Tx, date};

use crate::{EMAILS, mail};

/// The stored form of a time that is given in ISO 8601, or like `in 2 hours`.
pub(crate) fn read(given: &str, now: Timestamp) -> Result<String, ToolError> {
    const PATH: &str = "scheduled_at";
    let refuse = |why| ToolError::invalid(PATH, format!("{PATH}: {} {why}", quote(given)));
    let from_now = || {
        let span: Span = given.trim().to_ascii_lowercase().strip_prefix("in ")?.parse().ok()?;
        Some(now.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_add(span).ok()?.timestamp())
    };
    match date::parse_instant_or_date(given).ok().or_else(from_now) {
        Some(time) if time > now => Ok(mail::stamp(time)),
        Some(_) => Err(refuse(format!("is not in the future; it is now {}", mail::stamp(now)))),
        None if given.contains(char::is_alphabetic) && !given.starts_with(|first: char| first.is_ascii_digit()) => {
            let forms = "ISO 8601, or words like \"in 2 hours\"";
            Err(ToolError::unsupported(format!("the replica cannot read the time {}; it takes {forms}", quote(given))))
        }
        None => Err(refuse("is not a time".to_owned())),
    }
}

/// A mail whose time has yet to come.
fn waiting(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let id = text(request.args, "email_id");
    let mail = mail::get(tx, id).ok_or_else(|| mail::no_such_mail(tx, "email_id", id))?;
    if !is_waiting(mail, tx.now()) {
        return Err(ToolError::invalid(
            "email_id",
            format!("email_id: {id} is not scheduled, or has already gone out"),
        ));
    }
    Ok(Value::clone(mail))
}

pub(crate) fn is_waiting(mail: &Value, now: Timestamp) -> bool {
    date::parse_instant(text(mail, "scheduled_at")).is_ok_and(|due| due > now)
}

fn store(mail: Value, tx: &mut Tx) -> Value {
    let id = text(&mail, "id").to_owned();
    tx.put(EMAILS, &id, mail);
    json!({"email_id": id})
}

pub(crate) fn move_to(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut mail = waiting(request, tx)?;
    mail["scheduled_at"] = read(text(request.args, "scheduled_at"), tx.now())?.into();
    Ok(store(mail, tx))
}

pub(crate) fn cancel(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut mail = waiting(request, tx)?;
    mail.as_object_mut().map(|fields| fields.shift_remove("scheduled_at"));
    (mail["canceled"], mail["recipients"]) = (true.into(), json!([]));
    Ok(store(mail, tx))
}
