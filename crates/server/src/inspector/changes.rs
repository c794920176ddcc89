//! The agent's net effect, as a diff of each record.

use maud::{Markup, html};
use serde_json::Value;
use stuntbox_engine::sandbox::{Change, SandboxState};
use stuntbox_kit::Op;
use stuntbox_kit::json::shorten;
use stuntbox_kit::words::counted;
use stuntbox_ledger::fields::field_changes;
use stuntbox_wire::html::paging::Pager;
use stuntbox_wire::html::{frame, values};

use super::timeline::Timeline;

const MAX_FIELDS: usize = 100;
const MAX_VALUE_LEN: usize = 2_000;

pub fn section(run: &SandboxState, timeline: &Timeline<'_>, pager: Pager) -> Markup {
    let changes = Vec::from_iter(
        timeline.ledger.landed().iter().filter(|change| timeline.ledger.stub_of(change.table).is_none()),
    );
    let pager = pager.over(changes.len());
    html! {
        section #changes {
            h2 { "Changes " span.muted { (counted(changes.len(), "record")) } }
            @if changes.is_empty() { (frame::empty("The agent has changed nothing.")) }
            @for change in pager.shown(&changes) { (diff(change, run, timeline)) }
            (pager.links())
        }
    }
}

fn diff(change: &Change, run: &SandboxState, timeline: &Timeline<'_>) -> Markup {
    let collection = &run.config.catalog.collections()[change.table];
    // What follows from other fields is folded away, unless it is all there is.
    let (mut derived, mut own): (Vec<_>, Vec<_>) = field_changes(change)
        .into_iter()
        .partition(|field| field.path.first().is_some_and(|top| collection.derived.contains(top)));
    if own.is_empty() {
        std::mem::swap(&mut own, &mut derived);
    }
    let [own_lines, derived_lines] = [&own, &derived].map(|fields| {
        html! {
            @for field in fields.iter().take(MAX_FIELDS) {
                @if !field.from.is_null() { del { (line(&field.path, field.from)) } }
                @if !field.to.is_null() { ins { (line(&field.path, field.to)) } }
            }
            @if fields.len() > MAX_FIELDS { p.muted { "and " (counted(fields.len() - MAX_FIELDS, "more field")) } }
        }
    });
    let tone = match change.op() {
        Op::Created => "good",
        Op::Updated => "info",
        Op::Deleted => "bad",
    };
    html! {
        article.card.change {
            header {
                span.pill.(tone) { (change.op().name()) }
                h3 { span.muted { (collection.name) " / " } (shorten(&change.id, 200)) }
                span { (timeline.links_to(&change.calls)) }
            }
            div.diff { (own_lines) }
            @if !derived.is_empty() {
                details { summary { (counted(derived.len(), "derived field")) } div.diff { (derived_lines) } }
            }
        }
    }
}

fn line(path: &[String], value: &Value) -> Markup {
    html! { span.field { (shorten(&path.join("."), 200)) ":" } " " (values::json(value, MAX_VALUE_LEN)) }
}
