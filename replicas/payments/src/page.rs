//! `/receipts`: every payment, with its refunds.

use maud::{Markup, html};
use serde_json::Value;
use stuntbox_engine::door::Page;
use stuntbox_kit::json::{items, shorten, text};
use stuntbox_kit::words::counted;
use stuntbox_kit::{World, date};
use stuntbox_wire::UserPage;
use stuntbox_wire::html::frame;
use stuntbox_wire::html::paging::{Pager, Query};

use crate::definition::{CUSTOMERS, PAYMENTS};
use crate::money::written;
use crate::records::{given, whole};
use crate::{cards, refunds};

/// A receipt lists no more of its refunds than this. Its total counts them all.
const MAX_REFUNDS: usize = 50;

pub const RECEIPTS: UserPage = UserPage {
    page: Page::new("receipts_page", "payments"),
    title: "Receipts",
    style: include_str!("page.css"),
    parameters: &[],
    check: |_| Ok(()),
    content,
    file: None,
};

fn content(world: &World, _: &Query, pager: Pager) -> Markup {
    let count = world.table(PAYMENTS.collection).map_or(0, |table| table.len());
    let pager = pager.over(count);
    html! {
        div.heading #page {
            h1 { "Receipts" }
            @if count > 0 { p.muted { (counted(count, "payment")) } }
        }
        @if count == 0 { (frame::empty("There are no payments.")) }
        @for payment in pager.shown(PAYMENTS.newest(world)) { (receipt(payment, world)) }
        (pager.links())
    }
}

/// Its state in words, and the class for its tone.
fn standing(payment: &Value, refunded: i64) -> (&'static str, &'static str) {
    match text(payment, "status") {
        "succeeded" if refunded == 0 => ("paid", "good"),
        "succeeded" if refunded < whole(payment, "amount_received") => ("partly refunded", "info"),
        "succeeded" => ("refunded", "info"),
        "requires_capture" => ("authorised", "warn"),
        "canceled" => ("canceled", ""),
        "requires_payment_method" if !items(payment, "declines").is_empty() => ("declined", "bad"),
        _ => ("not paid", "warn"),
    }
}

fn day(record: &Value) -> Markup {
    let time = date::parse_instant(text(record, "created_at")).ok();
    html! { @if let Some(time) = time { time datetime=(time) { (time.strftime("%b %-d, %Y")) } } }
}

fn receipt(payment: &Value, world: &World) -> Markup {
    let (id, is_paid) = (text(payment, "id"), payment["status"] == "succeeded");
    let money = |amount| written(amount, text(payment, "currency"));
    let (received, refunded) = (whole(payment, "amount_received"), refunds::total(id, world));
    let (state, tone) = standing(payment, refunded);
    let customer = world.get(CUSTOMERS.collection, text(payment, "customer_id"));
    html! {
        article.card.receipt.unpaid[!is_paid] data-id=(id) {
            header {
                h2 { (shorten(given(payment, "description").unwrap_or("Payment"), 1000)) }
                span.pill.(tone) { (state) }
                strong.number { (money(if is_paid { received } else { whole(payment, "amount") })) }
            }
            dl {
                div { dt { "Customer" } dd {
                    @match customer {
                        Some(customer) => {
                            (shorten(text(customer, "name"), 1000)) " "
                            span.muted { (shorten(text(customer, "email"), 1000)) }
                        }
                        None => (given(payment, "customer_id").unwrap_or("Guest")),
                    }
                } }
                div { dt { "Date" } dd { (day(payment)) } }
                div { dt { "Card" } dd {
                    @if let Some(card) = cards::find(text(payment, "payment_method")) { (card.brand) " " (card.last4) }
                } }
                div { dt { "Payment" } dd { (id) } }
            }
            @if refunds::of(id, world).next().is_some() {
                table.refunds { tbody {
                    @for refund in refunds::of(id, world).take(MAX_REFUNDS) {
                        tr data-refund=(text(refund, "id")) {
                            td {
                                "Refund " (text(refund, "id"))
                                @if refund["status"] != "succeeded" { " " span.pill { (text(refund, "status")) } }
                            }
                            td.muted { (day(refund)) }
                            td.number { (money(-whole(refund, "amount"))) }
                        }
                    }
                    tr { th colspan="2" { "Paid after refunds" } td.number { strong { (money(received - refunded)) } } }
                } }
            }
        }
    }
}
