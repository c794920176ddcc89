//! Slack's markup in a message's text. Only `<@U…>` mentions someone: `@jane` is plain text, and tells nobody.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use stuntbox_kit::World;
use stuntbox_kit::json::{set, text};

use crate::{channels, people};

/// A mention, a call to everyone or a channel's link: its sign, its id, and a label that changes nothing.
static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([@!#])([^<>|\s]+)(?:\|[^<>]*)?>").expect("the pattern is valid"));

const EVERYONE: [&str; 3] = ["channel", "here", "everyone"];

/// Sets `text`, and the fields that follow from it.
pub fn set_text(message: &mut Value, written: &str, world: &World) {
    let (mut mentions, mut is_broadcast) = (BTreeSet::new(), false);
    for (_, [sign, id]) in TAG.captures_iter(written).map(|tag| tag.extract()) {
        match sign {
            "@" => mentions.extend(people::with(world, "slack_id", id).map(|person| text(person, "email"))),
            "!" => is_broadcast |= EVERYONE.contains(&id),
            _ => {}
        }
    }
    set(message, "text", written);
    message["mentions"] = mentions.into_iter().collect();
    message["broadcast"] = is_broadcast.into();
}

/// The text in pieces, as a reader sees it. Each says whether it is a tag.
pub fn pieces(written: &str, world: &World) -> Vec<(String, bool)> {
    let label = |tag: &Captures<'_>| match (&tag[1], &tag[2]) {
        ("@", id) => people::with(world, "slack_id", id).map(|person| format!("@{}", text(person, "name"))),
        ("#", id) => channels::visible(world, id).map(|channel| channels::title(&channel)),
        (_, id) => EVERYONE.contains(&id).then(|| format!("@{id}")),
    };
    let (mut pieces, mut end) = (Vec::new(), 0);
    for (tag, label) in TAG.captures_iter(written).filter_map(|tag| Some((tag.get(0)?, label(&tag)?))) {
        pieces.extend([(written[end..tag.start()].to_owned(), false), (label, true)]);
        end = tag.end();
    }
    pieces.push((written[end..].to_owned(), false));
    pieces
}
