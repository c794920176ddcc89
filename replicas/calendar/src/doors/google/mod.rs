//! The Google Calendar door: API v3, over the calendar replica.

mod acl;
mod body;
mod calendar_list;
mod calendars;
mod channels;
mod colors;
mod error;
mod events;
mod listing;
mod paging;
mod quick_add;
pub mod render;
mod settings;

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::Value;
use stuntbox_engine::door::Via;
use stuntbox_google::{Google, GoogleDoor, Mask};
use stuntbox_kit::PastCall;
use stuntbox_kit::typed::to_json;
use stuntbox_wire::api::{Api, Exchange, Row};
use stuntbox_wire::{Answer, Door};

pub use self::body::check_lines;
pub use self::events::current_event;
use self::render::Viewer;
use crate::calendars::tools::{self, Masked};
use crate::calendars::{shares, watches};
use crate::shown::Shown;
use crate::{free_time, list, write};

pub const GOOGLE_CALENDAR: Via = Via::named("google_calendar");

type Request<'a> = Exchange<'a, Google>;

pub static API: LazyLock<Api<Google>> = LazyLock::new(|| {
    let rows = event_rows().into_iter().chain(calendar_rows()).chain(sharing_rows()).chain(watch_rows());
    Api::new("Google Calendar", include_str!("../../../spec/google_calendar.json"), rows)
});

macro_rules! row {
    ($verb:literal $path:literal, $operation:expr, $function:expr) => {
        Row::new(concat!($verb, " /calendar/v3/", $path), $operation.name, $function)
    };
}

fn event_rows() -> Vec<Row<Google>> {
    use self::body::PASSED_OVER;
    vec![
        row!("GET" "calendars/{calendarId}/events", list::LIST, listing::list)
            .ignoring(&["alwaysIncludeEmail", "showHiddenInvitations"]),
        row!("GET" "calendars/{calendarId}/events/{eventId}/instances", list::LIST, listing::instances)
            .ignoring(&["alwaysIncludeEmail"]),
        row!("GET" "calendars/{calendarId}/events/{eventId}", list::GET, events::get).ignoring(&["alwaysIncludeEmail"]),
        row!("POST" "calendars/{calendarId}/events", write::CREATE, events::insert).ignoring(PASSED_OVER),
        row!("POST" "calendars/{calendarId}/events/import", write::CREATE, events::import).ignoring(PASSED_OVER),
        row!("POST" "calendars/{calendarId}/events/quickAdd", write::CREATE, events::quick_add),
        row!("PATCH" "calendars/{calendarId}/events/{eventId}", write::UPDATE, events::patch).ignoring(PASSED_OVER),
        row!("PUT" "calendars/{calendarId}/events/{eventId}", write::UPDATE, events::update).ignoring(PASSED_OVER),
        row!("DELETE" "calendars/{calendarId}/events/{eventId}", write::DELETE, events::delete),
        row!("POST" "calendars/{calendarId}/events/{eventId}/move", write::MOVE, events::relocate),
        row!("POST" "freeBusy", free_time::FIND, listing::free_busy)
            .ignoring(&["body.calendarExpansionMax", "body.groupExpansionMax"]),
    ]
}

fn calendar_rows() -> Vec<Row<Google>> {
    let (read_only, entrys_read_only) = (calendars::READ_ONLY, calendar_list::READ_ONLY);
    vec![
        row!("GET" "calendars/{calendarId}", tools::LIST, calendars::get),
        row!("POST" "calendars", tools::CREATE, calendars::insert).ignoring(read_only),
        row!("PATCH" "calendars/{calendarId}", tools::UPDATE, calendars::patch).ignoring(read_only),
        row!("PUT" "calendars/{calendarId}", tools::UPDATE, calendars::update).ignoring(read_only),
        row!("DELETE" "calendars/{calendarId}", tools::DELETE, calendars::delete),
        row!("POST" "calendars/{calendarId}/clear", tools::CLEAR, calendars::clear),
        row!("GET" "users/me/calendarList", tools::LIST, calendar_list::list)
            .ignoring(&["showDeleted", "showOwnOrganizationOnly"]),
        row!("GET" "users/me/calendarList/{calendarId}", tools::LIST, calendar_list::get),
        row!("POST" "users/me/calendarList", tools::UPDATE_LIST, calendar_list::insert).ignoring(entrys_read_only),
        row!("PATCH" "users/me/calendarList/{calendarId}", tools::UPDATE_LIST, calendar_list::patch)
            .ignoring(entrys_read_only),
        row!("PUT" "users/me/calendarList/{calendarId}", tools::UPDATE_LIST, calendar_list::update)
            .ignoring(entrys_read_only),
        row!("DELETE" "users/me/calendarList/{calendarId}", tools::UPDATE_LIST, calendar_list::delete),
        row!("GET" "users/me/settings", crate::calendars::settings::LIST, settings::list),
        row!("GET" "users/me/settings/{setting}", crate::calendars::settings::LIST, settings::get),
        row!("GET" "colors", tools::GET_COLORS, colors::get),
    ]
}

fn sharing_rows() -> Vec<Row<Google>> {
    vec![
        row!("GET" "calendars/{calendarId}/acl", shares::LIST, acl::list).ignoring(&["showDeleted"]),
        row!("GET" "calendars/{calendarId}/acl/{ruleId}", shares::LIST, acl::get),
        row!("POST" "calendars/{calendarId}/acl", shares::SHARE, acl::insert).ignoring(acl::READ_ONLY),
        row!("PATCH" "calendars/{calendarId}/acl/{ruleId}", shares::SHARE, acl::patch).ignoring(acl::READ_ONLY),
        row!("PUT" "calendars/{calendarId}/acl/{ruleId}", shares::SHARE, acl::update).ignoring(acl::READ_ONLY),
        row!("DELETE" "calendars/{calendarId}/acl/{ruleId}", shares::UNSHARE, acl::delete),
    ]
}

fn watch_rows() -> [Row<Google>; 5] {
    let rows = [
        row!("POST" "calendars/{calendarId}/events/watch", watches::START, channels::events),
        row!("POST" "calendars/{calendarId}/acl/watch", watches::START, channels::acl),
        row!("POST" "users/me/calendarList/watch", watches::START, channels::calendar_list),
        row!("POST" "users/me/settings/watch", watches::START, channels::settings),
        row!("POST" "channels/stop", watches::STOP, channels::stop),
    ];
    rows.map(|row| row.ignoring(channels::PASSED_OVER))
}

pub fn door() -> Door {
    let handler = GoogleDoor {
        api: &API,
        root: "/calendar/v3/",
        error: error::response,
        takes_files: false,
        gives_files: false,
        refuses_unknown_fields: false,
        largest_batch: 1000,
    };
    Door::new(GOOGLE_CALENDAR, handler)
        .with_table(&API)
        .hosts([stuntbox_google::HOST, "calendar.googleapis.com"])
        .paths(["/calendar/v3/{*rest}", "/batch/calendar/v3"])
        .keys(stuntbox_google::KEYS)
}

fn masked(door: &Request<'_>) -> Masked {
    Masked { mask: door.vendor.fields.clone() }
}

fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// What the door sent of a call's result.
pub fn shown(call: &PastCall<'_>) -> Option<Value> {
    const WITH_NO_CONTENT: [&str; 5] =
        [write::DELETE.name, tools::DELETE.name, tools::CLEAR.name, shares::UNSHARE.name, watches::STOP.name];
    const OF_ONE_EVENT: [&str; 5] =
        [list::GET.name, write::CREATE.name, write::UPDATE.name, write::RESPOND.name, write::MOVE.name];
    const OF_CALENDARS: [&str; 4] = [tools::LIST.name, tools::CREATE.name, tools::UPDATE.name, tools::UPDATE_LIST.name];
    let (viewer, options) = (Viewer::default(), call.request.options::<list::Options>());
    let mut resource = match call.request.tool {
        tool if tool == list::LIST.name => to_json(&viewer.events(&*call.returned()?, options.cancelled, false)),
        tool if OF_ONE_EVENT.contains(&tool) => to_json(&viewer.event(&call.returned::<Shown>()?.event)),
        tool if OF_CALENDARS.contains(&tool) => calendar_list::shown(call)?,
        tool if tool == shares::LIST.name || tool == shares::SHARE.name => acl::shown(call)?,
        tool if tool == crate::calendars::settings::LIST.name => settings::shown(call)?,
        tool => return WITH_NO_CONTENT.contains(&tool).then_some(Value::Null),
    };
    Mask::parse(options.mask.as_deref().unwrap_or_default())?.apply(&mut resource);
    Some(resource)
}
