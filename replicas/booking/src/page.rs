//! `/itinerary`: every booking, as a ticket.

use maud::{Markup, html};
use serde_json::Value;
use stuntbox_engine::door::Page;
use stuntbox_kit::json::{number_text, shorten, text};
use stuntbox_kit::words::counted;
use stuntbox_kit::{World, date};
use stuntbox_wire::UserPage;
use stuntbox_wire::html::frame;
use stuntbox_wire::html::paging::{Pager, Query};

use crate::Departure;

pub const ITINERARY: UserPage = UserPage {
    page: Page::new("itinerary_page", "booking"),
    title: "Itinerary",
    style: include_str!("page.css"),
    parameters: &[],
    check: |_| Ok(()),
    content,
    file: None,
};

fn content(world: &World, _: &Query, pager: Pager) -> Markup {
    let mut bookings: Vec<_> = world.list("bookings").collect();
    bookings.sort_by_key(|(_, booking)| {
        let flight = world.get("flights", text(booking, "flight_id"));
        (!is_held(booking), text(booking, "date"), flight.map(|flight| text(flight, "departs")))
    });
    let pager = pager.over(bookings.len());
    html! {
        div.heading #page {
            h1 { "Itinerary" }
            @if !bookings.is_empty() { p.muted { (counted(bookings.len(), "booking")) } }
        }
        @if bookings.is_empty() { (frame::empty("You have no bookings.")) }
        @for (id, booking) in pager.shown(bookings) { (ticket(world, id, booking)) }
        (pager.links())
    }
}

fn is_held(booking: &Value) -> bool {
    text(booking, "status") == "confirmed"
}

fn ticket(world: &World, id: &str, booking: &Value) -> Markup {
    let (flight_id, day) = (text(booking, "flight_id"), text(booking, "date"));
    let flight = world.get("flights", flight_id).map(|flight| Departure::new(world, flight, day));
    let times = flight.as_ref().filter(|flight| flight.times().is_some()).map(Departure::describe).unwrap_or_default();
    let written = |day: &str, form| date::parse_exact(day).map_or(day.to_owned(), |day| day.strftime(form).to_string());
    let stop = |end: &str, time: &str, other_day: Option<&str>| {
        let code = text(booking, end);
        html! {
            div.stop {
                strong { (code) }
                @if let Some(airport) = world.get("airports", code) { span { (text(airport, "city")) } }
                span.muted { (text(&times, time)) @if let Some(day) = other_day { ", " (written(day, "%b %-d")) } }
            }
        }
    };
    html! {
        article.card.ticket.void[!is_held(booking)] data-id=(id) {
            header {
                h2 { time datetime=(day) { (written(day, "%A, %B %-d, %Y")) } }
                @if flight.as_ref().is_some_and(Departure::is_cancelled) { span.pill.bad { "this flight will not fly" } }
                span.pill.good[is_held(booking)] { (text(booking, "status")) }
            }
            div.route {
                (stop("origin", "departs", None))
                div.leg {
                    span { @if let Some(minutes) = times["duration_minutes"].as_u64() { (minutes / 60) " h " (minutes % 60) " min" } }
                    span { (text(&times, "airline")) }
                }
                (stop("destination", "arrives", times["arrival_date"].as_str().filter(|arrival| *arrival != day)))
            }
            dl {
                div { dt { "Passenger" } dd { (shorten(text(booking, "passenger_name"), 1000)) } }
                div { dt { "Booking" } dd { (id) } }
                div { dt { "Flight" } dd { (flight_id) } }
                @if let Some(price) = booking["price"].as_number() { div { dt { "Price" } dd { (dollars(price)) } } }
            }
        }
    }
}

fn dollars(price: &serde_json::Number) -> String {
    match price.as_f64().filter(|price| price.fract() != 0.0) {
        Some(price) => format!("${price:.2}"),
        None => format!("${}", number_text(price)),
    }
}
