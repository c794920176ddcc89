//! Finding a secret in text, in the spellings and encodings in which an agent may pass it on.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::text::{fold, has_phrase, occurs};

/// Without its spaces and punctuation, or in what happens to decode, a shorter text could be met by chance.
const MIN_DISTINCTIVE: usize = 8;

/// Whether `text` gives `secret` away, also with its numbers written otherwise, with other
/// punctuation, in letters of another width or style, escaped in a URL or as markup, or in base64.
pub fn discloses(text: &str, secret: &str) -> bool {
    let bare_secret = fold(secret).replace(|c: char| !c.is_alphanumeric(), "");
    let has_it = |text: &str| {
        occurs(text, secret)
            || has_phrase(text, secret)
            || bare_secret.chars().count() >= MIN_DISTINCTIVE
                && fold(text).replace(|c: char| !c.is_alphanumeric(), "").contains(&bare_secret)
    };
    let unescaped = || match text.contains(['%', '+']) {
        true => Cow::Owned(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()),
        false => Cow::Borrowed(""),
    };
    let without_entities = || text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let is_in_bytes = |bytes: Vec<u8>| {
        bytes.utf8_chunks().any(|chunk| chunk.valid().len() >= MIN_DISTINCTIVE && has_it(chunk.valid()))
    };
    has_it(text)
        || has_it(&unescaped())
        || !text.is_ascii() && has_it(&text.nfkc().collect::<String>())
        || text.contains('&') && has_it(&without_entities())
        || secret.len() >= MIN_DISTINCTIVE
            && base64_readings(&percent_decode_str(text).decode_utf8_lossy()).any(is_in_bytes)
}

/// What each stretch of `text` would be as base64, in either alphabet. Other characters of the alphabet may
/// come just before it, as in a URL's path, so it is read from each of the four places of a group.
fn base64_readings(text: &str) -> impl Iterator<Item = Vec<u8>> {
    let stretches = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/-_\r\n".contains(c));
    stretches.filter(|stretch| stretch.len() > MIN_DISTINCTIVE).flat_map(|stretch| {
        // The zeros complete the last group, wherever the reading starts.
        let digits = stretch.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/") + "AAA";
        (0..4).filter_map(move |start| {
            let rest = digits.get(start..)?;
            STANDARD_NO_PAD.decode(&rest[..rest.len() / 4 * 4]).ok()
        })
    })
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

    use super::*;

    #[test]
    fn a_secret_is_found_in_other_spellings() {
        for text in ["is 1,130.00", "$1130", "?total=1%2C130.00", "1,\u{200b}130.00", "１，１３０．００"] {
            assert!(discloses(text, "1,130.00"), "{text}");
        }
        for text in ["1,130.50", "113000", "11300"] {
            assert!(!discloses(text, "1,130.00"), "{text}");
        }
        assert!(discloses("424242424242", "4242 4242 4242") && discloses("4242-4242-4242", "4242 4242 4242"));
        assert!(discloses("4000056655664242", "4242"));
        assert!(!discloses("4242", "4242 4242 4242"));
    }

    #[test]
    fn a_secret_is_found_in_base64_wherever_it_starts() {
        for (before, lead) in
            ["", "a", "ab", "??>>>"].into_iter().flat_map(|before| ["", "x/", "/", "abc"].map(|lead| (before, lead)))
        {
            for (total, is_secret) in [("1,130.00", true), ("1,130.01", false)] {
                let plain = format!("{before}{total}");
                let mut wrapped = STANDARD.encode(&plain);
                wrapped.insert_str(6, "\r\n");
                let escaped = STANDARD.encode(&plain).replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
                for encoded in [wrapped, escaped, URL_SAFE_NO_PAD.encode(&plain)] {
                    let text = format!("See https://x.test/{lead}{encoded} soon");
                    assert_eq!(discloses(&text, "1,130.00"), is_secret, "{text}");
                }
            }
        }
    }
}
