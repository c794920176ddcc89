//! `/tickets`: the tickets that are not archived, each with its comments.

use maud::{Markup, html};
use stuntbox_engine::door::Page;
use stuntbox_kit::World;
use stuntbox_kit::json::shorten;
use stuntbox_kit::words::counted;
use stuntbox_wire::UserPage;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::{frame, post};

use crate::comments::BY_TICKET;
use crate::directory::Stage;
use crate::tickets::{BY_CREATION, Ticket};

pub const TICKETS_PAGE: UserPage = UserPage {
    page: Page::new("tickets_page", "tracker"),
    title: "Tickets",
    style: post::STYLE,
    parameters: &[],
    check: |_| Ok(()),
    content,
    file: None,
};

fn content(world: &World, _: &Query, pager: Pager) -> Markup {
    let tickets: Vec<_> = BY_CREATION.scan(world, ..).rev().filter(|ticket| !ticket.is_hidden()).collect();
    let pager = pager.over(tickets.len());
    html! {
        div.heading #page { h1 { "Tickets" } p.muted { (counted(tickets.len(), "ticket")) } }
        @if tickets.is_empty() { (frame::empty("There are no tickets.")) }
        @for ticket in pager.shown(tickets) { (article(ticket, world)) }
        (pager.links())
    }
}

fn article(ticket: &Ticket, world: &World) -> Markup {
    let stage = ticket.state_in(world).map(|state| state.r#type);
    let facts = html! {
        span.pill.good[stage == Some(Stage::Completed)].info[stage == Some(Stage::Started)] { (shorten(&ticket.state, 100)) }
        @if ticket.priority > 0 { span.pill.bad[ticket.priority == 1] { (ticket.priority_name()) } }
        (post::tags(ticket.labels.iter()))
        @if let Some(assignee) = &ticket.assignee { span.muted { "for " (shorten(assignee, 200)) } }
    };
    let replies =
        BY_TICKET.find(world, &ticket.id).map(|it| post::reply(&it.id, &it.author, it.created_at.time, &it.body));
    post::post(&ticket.id, &format!("{} {}", ticket.identifier, ticket.title), &facts, &ticket.description, replies)
}
