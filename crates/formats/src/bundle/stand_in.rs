//! A made-up key that checks take for the real one.
//!
//! It has the real key's length, its vendor's prefix, and letters, digits and punctuation in the same places, so a
//! pattern that matches one matches the other. The rest is drawn from 24 bits of the key's digest. That tells two keys
//! apart and lets a check that names the key be recognised, and is far too little to work the key out from.

use stuntbox_engine::digest;
use stuntbox_engine::secrets::SURE_LEN;
use stuntbox_kit::random_fraction;

/// As in `sk-ant-api03-`.
const MAX_PREFIX: usize = 13;
/// Of a prefix with no separator, as in `AKIA`, and of a piece that a check spells out.
const PIECE: usize = 4;
/// So many characters after the prefix are always drawn anew.
const MIN_REST: usize = 8;

/// The pieces of the key that `checks` spell out stay as they are, since the bundle has those anyway.
pub fn for_key(key: &str, checks: &str) -> String {
    let mut is_shown = vec![false; key.len()];
    for start in
        (0..key.len()).filter(|start| key.get(*start..start + PIECE).is_some_and(|piece| checks.contains(piece)))
    {
        is_shown[start..start + PIECE].fill(true);
    }
    key.char_indices().zip(drawn(key)).map(|((place, own), drawn)| if is_shown[place] { own } else { drawn }).collect()
}

/// The pieces of `text` that `stand_in` stands in for.
pub(super) fn keys_behind<'a>(stand_in: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let pieces = (0..text.len()).filter_map(move |start| text.get(start..start + stand_in.len()));
    pieces.filter(move |key| *key != stand_in && is_behind(stand_in, key))
}

fn is_behind(stand_in: &str, key: &str) -> bool {
    let pairs = || stand_in.chars().zip(key.chars());
    pairs().all(|(made_up, own)| alphabet(made_up, false) == alphabet(own, false))
        && pairs().zip(drawn(key)).all(|((made_up, own), drawn)| made_up == drawn || made_up == own)
}

fn drawn(key: &str) -> impl Iterator<Item = char> {
    let seed = digest::of(&key).get(..6).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or_default();
    let prefix = prefix_len(key);
    let is_hex = key.bytes().skip(prefix).all(|byte| byte.is_ascii_hexdigit() || !byte.is_ascii_alphanumeric());
    key.char_indices().map(move |(place, own)| {
        // In base64 the first and the last character share a digit with their neighbours, and that digit is not masked.
        let is_kept = place < prefix || key.len() >= SURE_LEN && (place == 0 || place + 1 == key.len());
        let letters = alphabet(own, is_hex);
        let draw = random_fraction(&[seed, place as u64]) * letters.chars().count() as f64;
        letters.chars().nth(draw as usize).filter(|_| !is_kept).unwrap_or(own)
    })
}

/// The characters that may take the place of one. They are as long as it is. Punctuation has none.
fn alphabet(character: char, is_hex: bool) -> &'static str {
    let letters = if is_hex { 6 } else { 26 };
    match character {
        '0'..='9' => "0123456789",
        'a'..='z' => &"abcdefghijklmnopqrstuvwxyz"[..letters],
        'A'..='Z' => &"ABCDEFGHIJKLMNOPQRSTUVWXYZ"[..letters],
        _ => ["", "àéîõü", "あいうえお", "𝐚𝐛𝐜𝐝𝐞"][character.len_utf8() - 1],
    }
}

/// Words like `sk_live_` or `xoxb-`, which say whose key it is. A password has none: it is short, or all words.
fn prefix_len(key: &str) -> usize {
    const SEPARATORS: [char; 3] = ['-', '_', '.'];
    let room = key.len().saturating_sub(MIN_REST).min(MAX_PREFIX);
    let is_word = |word: &&str| {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
        word.ends_with(SEPARATORS) && word.starts_with(|c: char| c.is_ascii_lowercase()) && word.bytes().all(is_plain)
    };
    let ends = key.split_inclusive(SEPARATORS).take_while(is_word).scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    });
    let is_all_words = key.bytes().all(|byte| !byte.is_ascii_digit() && !byte.is_ascii_uppercase());
    match ends.take_while(|end| *end <= room).last() {
        _ if is_all_words => 0,
        Some(end) => end,
        None if key.len() >= SURE_LEN + PIECE => PIECE,
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_has_the_prefix_and_the_pattern_of_its_key_and_not_its_secret() {
        let pattern = |text: &str| text.chars().map(|character| alphabet(character, false)).collect::<Vec<_>>();
        for (prefix, secret) in [
            ("xoxb-", "1111-2222-MadeUpAbCdEfGh"),
            ("sk_live_", "51MadeUp0123456789"),
            ("AKIA", "MADEUP0123456789"),
            ("", "correct-horse-battery-staple"),
            ("", "pässw0rd1"),
        ] {
            let key = format!("{prefix}{secret}");
            let stand_in = for_key(&key, "");
            assert!(stand_in.starts_with(prefix) && stand_in.len() == key.len(), "{stand_in}");
            assert_eq!(pattern(&stand_in), pattern(&key));
            let pieces = (0..secret.len()).filter_map(|start| secret.get(start..start + 5));
            assert_eq!(pieces.filter(|piece| stand_in.contains(piece)).count(), 0, "{stand_in}");
        }
    }

    #[test]
    fn only_its_own_key_is_found_behind_a_stand_in() {
        let stand_in = for_key("re_MadeUp1234567890", "$contains: Up12");
        assert!(stand_in.contains("Up12"), "{stand_in}");
        let found: Vec<_> = keys_behind(&stand_in, "re_MadeUp1234567891 or re_MadeUp1234567890?").collect();
        assert_eq!(found, ["re_MadeUp1234567890"]);
    }
}
