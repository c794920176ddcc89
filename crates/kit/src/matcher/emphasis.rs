//! Markdown's emphasis, which a reader sees as a style and not as characters.

use std::borrow::Cow;

const MARKS: [char; 3] = ['*', '_', '`'];

/// `text` as it is, and then without its emphasis if it has any.
pub(super) fn readings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let plain = std::iter::once_with(|| without_emphasis(text)).flatten();
    std::iter::once(Cow::Borrowed(text)).chain(plain.map(Cow::Owned))
}

/// Only marks that open and close a stretch of text go, so `snake_case`, `2*3*4` and `**** 4242` stay whole.
fn without_emphasis(text: &str) -> Option<String> {
    let (mut open, mut paired, mut start) = ([const { Vec::new() }; MARKS.len()], Vec::new(), 0);
    while let Some(skipped) = text[start..].find(MARKS) {
        start += skipped;
        let kind = MARKS.iter().position(|mark| text[start..].starts_with(*mark))?;
        let end = text.len() - text[start..].trim_start_matches(MARKS[kind]).len();
        let (before, after) = (text[..start].chars().next_back(), text[end..].chars().next());
        while let Some(opening) = open[kind].pop_if(|_| start < end && borders(MARKS[kind], before, after)) {
            paired.extend([opening, start]);
            start += 1;
        }
        if borders(MARKS[kind], after, before) {
            open[kind].extend(start..end);
        }
        start = end;
    }
    paired.sort_unstable();
    let kept = text.char_indices().filter(|(place, _)| paired.binary_search(place).is_err());
    (!paired.is_empty()).then(|| kept.map(|(_, c)| c).collect())
}

/// Whether a mark between these two characters can be the edge of an emphasis on the `inner` one.
fn borders(mark: char, inner: Option<char>, outer: Option<char>) -> bool {
    let joins = |inner: char, outer: char| {
        if mark == '_' { outer.is_alphanumeric() } else { inner.is_ascii_digit() && outer.is_ascii_digit() }
    };
    inner.is_some_and(|inner| !inner.is_whitespace() && !outer.is_some_and(|outer| joins(inner, outer)))
}
