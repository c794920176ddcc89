//! The user's own calendar, and the others that they can see.

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{Pager, Record, Request, ToolError, Tx, World};

use crate::CALENDARS;
use crate::when::{zone_name, zone_or};

/// The key of the user's own calendar. Its `address` says who the user is.
pub const PRIMARY: &str = "primary";
pub const USUAL_OWNER: &str = "me@example.com";

pub struct Calendar {
    pub record: Record,
    pub zone: TimeZone,
    /// The user's address.
    pub user: String,
}

/// A calendar's record where nothing more is said of it.
pub fn defaults(id: &str) -> [(&'static str, Value); 6] {
    let address = if id == PRIMARY { USUAL_OWNER } else { id };
    [
        ("address", address.into()),
        ("name", address.into()),
        ("description", "".into()),
        ("time_zone", "UTC".into()),
        ("access", if id == PRIMARY { "owner" } else { "free_busy" }.into()),
        ("listed", (id == PRIMARY).into()),
    ]
}

impl Calendar {
    /// A world with no record of that calendar still has one, so that no event is left without.
    fn with_key(world: &World, id: &str) -> Self {
        let record = world
            .get(CALENDARS, id)
            .cloned()
            .unwrap_or_else(|| Value::from_iter([("id", id.into())].into_iter().chain(defaults(id))).into());
        let user = world.get(CALENDARS, PRIMARY).map_or(USUAL_OWNER, |own| text(own, "address")).to_owned();
        Self { zone: zone_or(&record, &TimeZone::UTC).unwrap_or(TimeZone::UTC), record, user }
    }

    pub fn primary(world: &World) -> Self {
        Self::with_key(world, PRIMARY)
    }

    pub fn of_event(world: &World, event: &Value) -> Self {
        Self::with_key(world, text(event, "calendar"))
    }

    /// By its key or its address. No name at all is the user's own.
    pub fn named(world: &World, name: &str) -> Result<Self, ToolError> {
        let primary = Self::primary(world);
        if name.is_empty() || name == PRIMARY || name.eq_ignore_ascii_case(&primary.user) {
            return Ok(primary);
        }
        let by_address = || world.find(CALENDARS, "address", &name.to_lowercase()).next().map(|(_, record)| record);
        let found = world.get(CALENDARS, name).or_else(by_address);
        found
            .map(|record| Self::with_key(world, text(record, "id")))
            .ok_or_else(|| ToolError::not_found("calendar", format!("the user has no calendar {}", quote(name))))
    }

    pub fn id(&self) -> &str {
        text(&self.record, "id")
    }

    pub fn address(&self) -> &str {
        text(&self.record, "address")
    }

    /// Otherwise the user sees only when it is busy.
    pub fn shows_details(&self) -> bool {
        text(&self.record, "access") != "free_busy"
    }

    pub fn check_writable(&self) -> Result<(), ToolError> {
        if matches!(text(&self.record, "access"), "owner" | "writer") {
            return Ok(());
        }
        let message = format!("the user may not change the calendar {}", quote(text(&self.record, "name")));
        Err(ToolError::new(403, "read_only_calendar", message))
    }

    fn shown(&self) -> Value {
        let mut shown = Value::clone(&self.record);
        shown["user"] = self.user.as_str().into();
        shown
    }
}

/// The user's own comes first. A door may ask for a page: the `limit` calendars after `skip`, of those with any of `access`.
pub fn list(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    if let Some(name) = request.args["calendar"].as_str() {
        return Ok(vec![Calendar::named(world, name)?.shown()].into());
    }
    let others = world.list(CALENDARS).filter(|(id, record)| &***id != PRIMARY && record["listed"] == true);
    let all = [PRIMARY].into_iter().chain(others.map(|(id, _)| &**id)).map(|id| Calendar::with_key(world, id));
    let [skip, limit] = ["skip", "limit"].map(|name| request.extra[name].as_u64().map(|number| number as usize));
    let access = items(request.extra, "access");
    let wanted = all.filter(|calendar| access.is_empty() || access.contains(&calendar.record["access"]));
    let rest = wanted.enumerate().skip(skip.unwrap_or(0));
    let pager = limit.map_or(Pager::WHOLE, Pager::of_size);
    Ok(pager.take(rest, |(_, calendar)| calendar.shown(), |_, (next, _)| next.to_string()).into_list(CALENDARS))
}

pub fn create(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let zone = zone_or(request.args, &TimeZone::UTC)?;
    let id = tx.next_id(CALENDARS);
    let record = json!({
        "id": id,
        "address": format!("{}@group.calendar.google.com", id.to_lowercase()),
        "name": request.args["name"],
        "description": text(request.args, "description"),
        "time_zone": zone_name(&zone),
        "access": "owner",
        "listed": true,
    });
    tx.put(CALENDARS, &id, record);
    Ok(Calendar::with_key(tx, &id).shown())
}
