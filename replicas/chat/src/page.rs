//! `/channels`: the workspace's channels, and the messages of one.

use maud::{Markup, html};
use serde_json::Value;
use stuntbox_engine::door::Page;
use stuntbox_kit::json::{quote, shorten, text};
use stuntbox_kit::words::counted;
use stuntbox_kit::{World, date};
use stuntbox_wire::UserPage;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::{frame, values};

use crate::messages::{self, time_of};
use crate::{MESSAGES, channels, markup, people};

pub const CHANNELS_PAGE: UserPage = UserPage {
    page: Page::new("channels_page", "chat"),
    title: "Channels",
    style: include_str!("page.css"),
    parameters: &["channel"],
    check: |_| Ok(()),
    content,
    file: None,
};

const MAX_TEXT: usize = 10_000;
const MAX_CHANNELS: usize = 200;
const MAX_REACTIONS: usize = 30;

/// The agent can load this page too, so it leaves out the private channels that the agent is not in.
fn content(world: &World, query: &Query, pager: Pager) -> Markup {
    let all: Vec<Value> =
        channels::all(world).map(|(_, one)| Value::clone(&one)).filter(channels::is_visible).collect();
    let asked = query.get("channel");
    let chosen = asked.and_then(|name| channels::visible(world, name)).map(|channel| Value::clone(&channel));
    let scope = if asked.is_some() { chosen.as_slice() } else { all.as_slice() };
    let in_scope = scope.iter().flat_map(|channel| world.find(MESSAGES, "channel", text(channel, "name")));
    let mut rows: Vec<&Value> = in_scope.map(|(_, message)| &**message).collect();
    // The thread with the latest message comes first, and is read from its start.
    let root = |message: &Value| message["thread"].as_str().unwrap_or(text(message, "id")).to_owned();
    let mut latest = std::collections::HashMap::<String, u64>::new();
    for message in &rows {
        let time = latest.entry(root(message)).or_default();
        *time = time_of(message).max(*time);
    }
    rows.sort_by_cached_key(|message| (std::cmp::Reverse(latest[&root(message)]), root(message), time_of(message)));
    let pager = pager.over(rows.len());
    let start = query.without(&["page", "channel"]);
    html! {
        div.workspace {
            nav.channels aria-label="Channels" {
                a href=(start.link("")) aria-current=[asked.is_none().then_some("page")] { "All messages" }
                @for channel in all.iter().take(MAX_CHANNELS) {
                    @let is_chosen = chosen.as_ref().is_some_and(|chosen| chosen["name"] == channel["name"]);
                    a href=(start.with("channel", text(channel, "name")).link("")) aria-current=[is_chosen.then_some("page")] {
                        (shorten(&channels::title(channel), 100))
                    }
                }
            }
            div {
                div.heading #page {
                    h1 { (chosen.as_ref().map_or("Channels".to_owned(), channels::title)) }
                    @if let Some(channel) = &chosen {
                        @for flag in ["private", "archived"] { @if channel[flag] == true { span.pill { (flag) } } }
                        p.muted { (shorten(text(channel, "purpose"), 500)) }
                    } @else { p.muted { (counted(rows.len(), "message")) } }
                }
                @if let (Some(name), None) = (asked, &chosen) { (frame::empty(&format!("There is no channel {}.", quote(name)))) }
                @else if rows.is_empty() { (frame::empty("There are no messages.")) }
                @else { div.card { @for message in pager.shown(rows) { (article(message, asked.is_none(), world)) } } }
                (pager.links())
            }
        }
    }
}

fn article(message: &Value, with_channel: bool, world: &World) -> Markup {
    let (channel, is_reply) = (text(message, "channel"), message.get("thread").is_some());
    html! {
        article.message.reply[is_reply] data-id=(text(message, "id")) {
            header {
                h2 { (shorten(people::name_of(world, text(message, "author")), 200)) }
                @if with_channel && !is_reply { span.pill { @if !channel.starts_with('@') { "#" } (shorten(channel, 100)) } }
                @if message.get("post_at").is_some() { span.pill.warn { "scheduled" } }
                span.muted {
                    @if let Ok(time) = date::parse_instant(text(message, "date")) { (values::instant(time)) }
                    @if message.get("edited_at").is_some() { " (edited)" }
                }
            }
            p.written {
                @for (piece, is_tag) in markup::pieces(&shorten(text(message, "text"), MAX_TEXT), world) {
                    @if is_tag { mark { (shorten(&piece, 200)) } } @else { (piece) }
                }
            }
            @for (emoji, people) in messages::reactions(world, message).into_iter().take(MAX_REACTIONS) {
                span.pill { ":" (shorten(emoji, 100)) ": " (people.len()) } " "
            }
        }
    }
}
