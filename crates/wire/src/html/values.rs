//! Values as pages show them. A page stays small however large a value is.

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Serialize;
use stuntbox_kit::cut;

/// Indented JSON, cut after `most` bytes. The rest is never even written.
pub fn json(value: &impl Serialize, most: usize) -> String {
    let mut buffer = vec![0; most + cut::overrun()];
    let size = buffer.len();
    let mut room = buffer.as_mut_slice();
    let is_whole = serde_json::to_writer_pretty(&mut room, value).is_ok();
    let written = size - room.len();
    let text = buffer[..written].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let end = cut::at_or_after(text, text.floor_char_boundary(most));
    if is_whole && end == text.len() { text.to_owned() } else { format!("{}…", &text[..end]) }
}

/// A value by its name on the wire, such as `wrong_tool`.
pub fn name(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        serde_json::Value::String(name) => name,
        other => other.to_string(),
    }
}

pub fn instant(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (time.strftime("%b %-d, %Y, %H:%M UTC")) } }
}

/// `640 bytes`, `1.2 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => stuntbox_kit::words::counted(bytes as usize, "byte"),
        1_000..999_950 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_is_cut_between_characters() {
        assert_eq!(super::json(&"ééé", 8), "\"ééé\"");
        assert_eq!(super::json(&"ééé", 4), "\"é…");
    }
}
