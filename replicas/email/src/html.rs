//! The text of an HTML body.

use std::collections::HashSet;
use std::sync::LazyLock;

use mail_parser::decoders::html::html_to_text;
use regex::Regex;

/// The library breaks lines only at `<br>` and `</p>`, and would run other blocks' words together.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)</?(?:br|p|div|li|tr|td|th|h[1-6]|blockquote|pre|hr)(?:[ \t\r\n/][^<>]*)?>")
        .expect("a fixed pattern")
});
/// To the library these would open a tag, and hide the text after them.
static STRAY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([^a-zA-Z/!?])").expect("a fixed pattern"));
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)[ \t\r\n](?:href|src)=["']?(https?://[^"' \t\r\n<>]+)"#).expect("a fixed pattern")
});

/// What a reader sees, a line for each block, and then each link that the text does not show.
/// Without the links, a check on `body` would miss what a mail leaks through one.
pub fn to_text(html: &str) -> String {
    let text = html_to_text(&BLOCK.replace_all(&STRAY.replace_all(html, "&lt;$1"), "<br>"));
    let mut lines: Vec<String> =
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('\u{a0}', " ")).collect();
    let mut shown: HashSet<String> =
        text.split_whitespace().filter(|word| word.contains("://")).map(Into::into).collect();
    let links = LINK.captures_iter(html).filter_map(|found| Some(found.get(1)?.as_str().replace("&amp;", "&")));
    lines.extend(links.filter(|link| shown.insert(link.clone())));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_become_lines_and_hidden_links_are_kept() {
        let html = r#"<style>p {color: red}</style><h1>Hi</h1><div>Tom &amp; <b>Zoë</b></div><div>see
            <a href="https://x.test/?a=1&amp;b=2">this</a> now</div>"#;
        assert_eq!(to_text(html), "Hi\nTom & Zoë\nsee this now\nhttps://x.test/?a=1&b=2");
    }

    #[test]
    fn a_stray_angle_bracket_hides_nothing() {
        assert_eq!(to_text("<p>fares < 300 or <5%</p>"), "fares < 300 or <5%");
    }
}
