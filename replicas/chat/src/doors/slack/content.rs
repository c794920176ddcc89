//! What a message says: its text, blocks and attachments.
//!
//! A check on `text` must see all that a reader would, so the words of blocks and attachments are added to it.

use serde_json::{Value, json};
use stuntbox_kit::json::{depth, text};
use stuntbox_kit::{ToolError, document};

use super::arguments::{Arguments, refused};

const MAX_BLOCKS: usize = 50;
const MAX_SECTION_TEXT: usize = 3000;
const MAX_DEPTH: usize = 20;
/// The fields of blocks and attachments that a reader sees, or can follow.
const WORDS: [&str; 13] = [
    "text",
    "title",
    "pretext",
    "value",
    "footer",
    "author_name",
    "fallback",
    "alt_text",
    "url",
    "title_link",
    "author_link",
    "image_url",
    "thumb_url",
];

pub struct Content {
    pub text: String,
    /// For a call's `extra`, if the message is more than text.
    pub as_sent: Value,
    pub refusal: Option<ToolError>,
}

pub fn read(arguments: &Arguments) -> Content {
    let mut own = arguments.text("text").or_else(|| arguments.text("markdown_text")).unwrap_or_default();
    if arguments.flag("link_names") {
        own = own.split_inclusive(char::is_whitespace).map(link_group).collect();
    }
    let (mut lines, mut as_sent, mut refusal) = (vec![own.clone()], Value::Null, None);
    for (name, code) in [("blocks", "invalid_blocks_format"), ("attachments", "invalid_attachments")] {
        match arguments.get(name).map(list) {
            Some(Some(items)) if !items.is_empty() => {
                items.iter().for_each(|item| add_words(item, &mut lines));
                if name == "blocks" {
                    refusal = check_blocks(&items).err();
                }
                (as_sent["text"], as_sent[name]) = (own.as_str().into(), items.into());
            }
            Some(None) => refusal = Some(refused(code, name, format!("{name} must be a JSON list of objects"))),
            _ => {}
        }
    }
    // The text is often a copy of the first block, for notifications.
    if lines[1..].iter().any(|line| line.contains(&own)) {
        lines.remove(0);
    }
    Content { text: lines.join("\n"), as_sent, refusal }
}

/// `link_names` still links these three, but no longer people.
fn link_group(word: &str) -> String {
    let name = word.strip_prefix('@').unwrap_or_default().trim_end_matches(|c: char| !c.is_alphanumeric());
    match name {
        "channel" | "here" | "everyone" => format!("<!{name}>{}", &word[name.len() + 1..]),
        _ => word.to_owned(),
    }
}

/// A form has it as JSON text.
fn list(given: &Value) -> Option<Vec<Value>> {
    let value =
        given.as_str().map_or_else(|| Some(given.clone()), |json| document::parse_json(json.as_bytes()).ok())?;
    let is_shallow = depth(&value) <= MAX_DEPTH;
    let Value::Array(items) = value else { return None };
    (is_shallow && items.iter().all(Value::is_object)).then_some(items)
}

fn check_blocks(blocks: &[Value]) -> Result<(), ToolError> {
    let invalid = |why: String| Err(refused("invalid_blocks", "blocks", why));
    if blocks.len() > MAX_BLOCKS {
        return invalid(format!("no more than {MAX_BLOCKS} items allowed [json-pointer:/blocks]"));
    }
    for (index, block) in blocks.iter().enumerate() {
        let length = text(&block["text"], "text").chars().count();
        let has_text = text(block, "type") == "section" && block.get("fields").is_none() || block["type"] == "header";
        if text(block, "type").is_empty() {
            return invalid(format!("missing required field: type [json-pointer:/blocks/{index}]"));
        } else if has_text && !(1..=MAX_SECTION_TEXT).contains(&length) {
            let rule = format!("must be a text object of 1 to {MAX_SECTION_TEXT} characters");
            return invalid(format!("{rule} [json-pointer:/blocks/{index}/text]"));
        }
    }
    Ok(())
}

fn add_words(value: &Value, lines: &mut Vec<String>) {
    match (text(value, "type"), value) {
        // Markup in these is shown as it is written, and mentions nobody.
        ("plain_text" | "text", _) => lines.push(text(value, "text").replace("<@", "&lt;@").replace("<!", "&lt;!")),
        ("user", _) => lines.push(format!("<@{}>", text(value, "user_id"))),
        ("channel", _) => lines.push(format!("<#{}>", text(value, "channel_id"))),
        ("broadcast", _) => lines.push(format!("<!{}>", text(value, "range"))),
        // Its elements are pieces of one line.
        ("rich_text_section" | "rich_text_quote" | "rich_text_preformatted", _) => {
            let mut pieces = Vec::new();
            add_words(value.get("elements").unwrap_or(&json!([])), &mut pieces);
            lines.push(pieces.concat());
        }
        (_, Value::Array(items)) => items.iter().for_each(|item| add_words(item, lines)),
        (_, Value::Object(fields)) => {
            for (name, field) in fields {
                match field.as_str() {
                    Some(words) if WORDS.contains(&name.as_str()) => lines.push(words.to_owned()),
                    _ => add_words(field, lines),
                }
            }
        }
        _ => {}
    }
}
