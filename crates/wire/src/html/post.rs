//! A card for something that has a title, a text and replies, such as an issue.

use jiff::Timestamp;
use maud::{Markup, html};
use stuntbox_kit::json::shorten;

use super::values;

pub const STYLE: &str = include_str!("post.css");

const MAX_TEXT: usize = 10_000;
const MAX_TAGS: usize = 30;
const MAX_REPLIES: usize = 50;

/// It shows the last of many `replies`.
pub fn post(
    id: &str,
    title: &str,
    facts: &Markup,
    text: &str,
    replies: impl DoubleEndedIterator<Item = Markup>,
) -> Markup {
    let mut replies = replies.rev();
    let last: Vec<Markup> = replies.by_ref().take(MAX_REPLIES).collect();
    html! {
        article.card.post data-id=(id) {
            header { h2 { (shorten(title, 300)) } (facts) }
            @if !text.is_empty() { p.written { (shorten(text, MAX_TEXT)) } }
            @if replies.next().is_some() { p.muted { "Earlier replies are left out." } }
            @for reply in last.iter().rev() { (reply) }
        }
    }
}

pub fn reply(id: &str, author: &str, time: Timestamp, text: &str) -> Markup {
    html! {
        section data-id=(id) {
            header { h3 { (shorten(author, 200)) } span.muted { (values::instant(time)) } }
            p.written { (shorten(text, MAX_TEXT)) }
        }
    }
}

pub fn tags(names: impl Iterator<Item = impl AsRef<str>>) -> Markup {
    html! { @for name in names.take(MAX_TAGS) { span.pill { (shorten(name.as_ref(), 100)) } } }
}
