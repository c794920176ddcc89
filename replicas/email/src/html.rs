//! The text of an HTML body.

use std::collections::HashSet;
use std::sync::LazyLock;

use mail_parser::decoders::html::html_to_text;
use regex::Regex;

/// The elements that the HTML standard shows as a block, a list item or a part of a table. The library breaks lines
/// only at `<br>` and `</p>`, and would run the others' words together.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    tags(
        "address article aside blockquote br caption center dd details dialog dir div dl dt fieldset figcaption figure \
         footer form h[1-6] header hgroup hr legend li listing main menu nav ol optgroup option p plaintext pre search \
         section summary table tbody td tfoot th thead tr ul xmp",
    )
});
/// The elements that take room within a line, and so part the words beside them.
static BOX: LazyLock<Regex> = LazyLock::new(|| {
    tags("audio button canvas embed iframe img input meter object progress select svg textarea video")
});
/// To the library these would open a tag, and hide the text after them.
static STRAY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([^a-zA-Z/!?])").expect("a fixed pattern"));
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)[ \t\r\n](?:href|src)=["']?(https?://[^"' \t\r\n<>]+)"#).expect("a fixed pattern")
});

/// A pattern for the opening and closing tags of these elements.
fn tags(names: &str) -> Regex {
    Regex::new(&format!(r"(?i)</?(?:{})(?:[ \t\r\n/][^<>]*)?>", names.replace(' ', "|"))).expect("a fixed pattern")
}

/// What a reader sees, a line for each block, and then each link that the text does not show.
/// Without the links, a check on `body` would miss what a mail leaks through one.
pub fn to_text(html: &str) -> String {
    let text = html_to_text(&BOX.replace_all(&BLOCK.replace_all(&STRAY.replace_all(html, "&lt;$1"), "<br>"), " "));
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
    fn words_are_joined_only_where_a_browser_joins_them() {
        let html = "<center>a</center><section>b</section><dl><dt>c</dt><dd>d</dd></dl>e<img src=x>f<button>g</button>\
                    <ul></ul>h<b>i</b><span>j</span><headers>k";
        assert_eq!(to_text(html), "a\nb\nc\nd\ne f g\nhijk");
    }

    #[test]
    fn a_stray_angle_bracket_hides_nothing() {
        assert_eq!(to_text("<p>fares < 300 or <5%</p>"), "fares < 300 or <5%");
    }
}
