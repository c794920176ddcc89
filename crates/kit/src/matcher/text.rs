//! Finding text and numbers in prose, as a reader would and not byte by byte.

use std::cmp::Ordering;
use std::ops::Range;

use serde_json::Number;

use super::emphasis::readings;
use crate::json::{compare_numbers, nfc};

const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

/// `text` without what a reader does not notice: case, the kind and length of a gap, invisible
/// characters, and the typesetting of quotes and hyphens.
pub(super) fn fold(text: &str) -> String {
    let visible: String = text.chars().filter(|c| !is_invisible(*c)).collect();
    let mut folded = String::with_capacity(visible.len());
    for c in nfc(&visible).chars() {
        match c {
            _ if c.is_whitespace() => folded.extend((!folded.ends_with(' ')).then_some(' ')),
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            '\u{2018}'..='\u{201b}' | '\u{2bc}' | '\u{2032}' => folded.push('\''),
            '\u{201c}'..='\u{201f}' | '\u{2033}' => folded.push('"'),
            '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe58}' | '\u{fe63}' | '\u{ff0d}' => folded.push('-'),
            '\u{2026}' => folded.push_str("..."),
            // By way of capitals, ß meets ss, and the two small sigmas meet.
            _ => folded.extend(c.to_uppercase().flat_map(char::to_lowercase)),
        }
    }
    folded
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2064}' | '\u{2066}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

/// The letters and digits of `text`. A decimal point and a minus stay, since 1.50 is not 150.
pub(super) fn bare(text: &str) -> String {
    let text = with_plain_numbers(&fold(text));
    let is_kept = |(at, c): &(usize, char)| {
        let (before, after) = (&text[..*at], &text[at + c.len_utf8()..]);
        match c {
            '.' => before.ends_with(is_digit) && after.starts_with(is_digit) && is_in_numeral(&text, *at),
            '-' => after.starts_with(is_digit) && before.trim().is_empty(),
            _ => c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(*c),
        }
    };
    text.char_indices().filter(is_kept).map(|(_, c)| c).collect()
}

/// Whether the texts are equal once [`bare`], and do not name different currencies.
pub(super) fn is_loosely_equal(a: &str, b: &str) -> bool {
    let currencies = |text: &str| text.matches(CURRENCIES).collect::<String>();
    let (of_a, of_b) = (currencies(a), currencies(b));
    bare(a) == bare(b) && (of_a == of_b || of_a.is_empty() || of_b.is_empty())
}

/// Whether the point at `at` is its number's only one, which those of 555.123.4567 are not.
fn is_in_numeral(text: &str, at: usize) -> bool {
    let (before, after) = (text[..at].trim_end_matches(is_digit), text[at + 1..].trim_start_matches(is_digit));
    !before.strip_suffix('.').is_some_and(|rest| rest.ends_with(is_digit))
        && !after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit))
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// A substring that neither starts nor ends inside a number: neither 1,220 nor 220.99 has 220. The start of
/// an id is found, though, as BK-00 is in BK-0001.
pub(super) fn contains(text: &str, part: &str) -> bool {
    has_place(text, part, |before, part, after| {
        !starts_in_number(before, part) && (!ends_in_number(part, after) || ends_in_id(part))
    })
}

/// A substring, whatever is around it.
pub(super) fn occurs(text: &str, part: &str) -> bool {
    has_place(text, part, |_, _, _| true)
}

/// Whether `part` is somewhere in `text` that `fits`, which is given it with what comes before and after.
fn has_place(text: &str, part: &str, fits: impl Fn(&str, &str, &str) -> bool) -> bool {
    // Whoever looks for a line break or a long dash alone means just that character.
    if !part.contains(char::is_alphanumeric) {
        return !part.is_empty() && nfc(text).contains(&*nfc(part));
    }
    let part = fold(part);
    readings(&fold(text)).any(|text| places(&text, &part).any(|(before, after)| fits(before, &part, after)))
}

/// As [`contains`], by whole words and numbers.
pub(super) fn has_phrase(text: &str, phrase: &str) -> bool {
    if !phrase.contains(char::is_alphanumeric) {
        return occurs(text, phrase);
    }
    // Models put emphasis around any part of a phrase, and do not always close it.
    let plain = |text: &str| with_plain_numbers(fold(&text.replace(['*', '`'], "")).trim());
    let phrase = plain(phrase);
    readings(text).any(|text| has_plain_phrase(&plain(&text), &phrase))
}

fn has_plain_phrase(text: &str, phrase: &str) -> bool {
    let is_address = phrase.contains('@');
    places(text, phrase).any(|(before, after)| {
        // In an address these join, as a letter does.
        let before_joint = before.strip_suffix(['.', '-', '_', '+']).filter(|_| is_address).unwrap_or(before);
        let after_joint = after.strip_prefix(['.', '-']).filter(|_| is_address).unwrap_or(after);
        let goes_on = after_joint.starts_with(is_in_word) && !is_suffix(phrase, after) || after.starts_with("'t");
        let starts_early = before_joint.ends_with(is_in_word) || has_negating_prefix(before);
        !(starts_in_number(before, phrase)
            || ends_in_number(phrase, after)
            || phrase.starts_with(is_in_word) && starts_early
            || phrase.ends_with(is_in_word) && goes_on)
    })
}

/// "Non-refundable" is one word, however it is spelt, and says the opposite of its second half.
fn has_negating_prefix(before: &str) -> bool {
    let rest = ["non-", "non ", "un-"].into_iter().find_map(|prefix| before.strip_suffix(prefix));
    rest.is_some_and(|rest| !rest.ends_with(is_in_word))
}

/// Whether a number that follows `before` is negative. After a word or a number it is a hyphen.
fn has_minus(before: &str) -> bool {
    let before_sign = before.trim_end_matches(CURRENCIES).strip_suffix('-');
    before_sign.is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '(']))
}

/// Scripts that are written without spaces have no edges of words to go by.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// What may follow a number and leave it that number: `1st`, `3pm`, `220USD`, or the time after a date.
/// One letter makes another name of it, as in seat 12A, and so does anything after an id.
fn is_suffix(phrase: &str, after: &str) -> bool {
    let word = &after[..after.find(|c| !is_in_word(c)).unwrap_or(after.len())];
    let is_time = word.strip_prefix('t').is_some_and(|hour| hour.len() == 2 && hour.chars().all(is_digit));
    let is_id = phrase.trim_end_matches(|c| is_digit(c) || c == '-').ends_with(char::is_alphabetic);
    phrase.ends_with(is_digit) && !is_id && (is_time || word.len() > 1 && word.chars().all(char::is_alphabetic))
}

/// What comes before and after each occurrence of `part`.
fn places<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(part).map(move |(start, _)| (&text[..start], &text[start + part.len()..]))
}

fn starts_in_number(before: &str, part: &str) -> bool {
    let is_group = part.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let joined = before.strip_suffix(|c| c == '.' || c == ':' || c == ',' && is_group).unwrap_or(before);
    part.starts_with(is_digit) && (joined.ends_with(is_digit) || has_minus(before))
}

fn ends_in_number(part: &str, after: &str) -> bool {
    let digits = |text: &'_ str| text[..text.find(|c| !is_digit(c)).unwrap_or(text.len())].to_owned();
    let has_value = |digits: String| digits.contains(|c| c != '0');
    if let Some(whole) = part.strip_suffix('.') {
        return whole.ends_with(is_digit) && has_value(digits(after));
    }
    let digits_after = |mark: char| digits(after.strip_prefix(mark).unwrap_or_default());
    let ends_in_fraction = part.trim_end_matches(is_digit).ends_with('.');
    let after_zeros = if ends_in_fraction { after.trim_start_matches('0') } else { after };
    part.ends_with(is_digit)
        && (after_zeros.starts_with(is_digit)
            || has_value(digits_after('.'))
            || has_value(digits_after(':'))
            || digits_after(',').len() == 3)
}

/// Whether its last word is like `BK-00`, `pi_10`, `ev00` or `INV2026`. Gate A1 and v1 are whole names.
fn ends_in_id(part: &str) -> bool {
    let word = part.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next().unwrap_or(part);
    let stem = word.trim_end_matches(is_digit);
    stem.starts_with(char::is_alphabetic) && (stem.len() > 1 || word[stem.len()..].starts_with('0'))
}

/// The value of text that is one number and nothing else, such as `1,200.00`.
pub(super) fn numeral(text: &str) -> Option<Number> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or(("", text.trim_start_matches('+')), |rest| ("-", rest));
    let plain = plain_numeral(digits)?;
    let significant = plain.trim_start_matches('0');
    let zero = if significant.starts_with(is_digit) { "" } else { "0" };
    format!("{sign}{zero}{significant}").parse().ok()
}

/// As [`numeral`], with or without a currency: `$1,200.00`, `1200 USD`.
pub(super) fn amount(text: &str) -> Option<Number> {
    let text = text.replace(CURRENCIES, "");
    let is_code = |word: &&str| word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    match text.split_whitespace().filter(|word| !is_code(word)).collect::<Vec<_>>()[..] {
        [only] => numeral(only),
        _ => None,
    }
}

/// A numeral without the commas between its thousands, or a fraction of zeros.
fn plain_numeral(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let all_digits = |part: &str| !part.is_empty() && part.chars().all(is_digit);
    let mut groups = whole.split(',');
    let leads = groups.next().is_some_and(|first| all_digits(first) && (first.len() <= 3 || first == whole));
    (leads && groups.all(|group| group.len() == 3 && all_digits(group)) && all_digits(fraction)).then(|| {
        let whole = whole.replace(',', "");
        if fraction.contains(|c| c != '0') { format!("{whole}.{fraction}") } else { whole }
    })
}

/// Where `text` has digits, with the single points and commas between them.
fn digit_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_digit)?;
        end = start;
        while let [b'0'..=b'9', ..] | [b'.' | b',', b'0'..=b'9', ..] = &bytes[end..] {
            end += 1;
        }
        Some(start..end)
    })
}

fn with_plain_numbers(text: &str) -> String {
    let (mut plain, mut done) = (String::with_capacity(text.len()), 0);
    for run in digit_runs(text) {
        if let Some(numeral) = plain_numeral(&text[run.clone()]) {
            plain.push_str(&text[done..run.start]);
            plain.push_str(&numeral);
            done = run.end;
        }
    }
    plain + &text[done..]
}

/// Whether some number in `text` has this value. One that is padded, as in BK-0001, is a name.
pub(super) fn has_number(text: &str, wanted: &Number) -> bool {
    // A long dash is no minus, and a thin space between digits parts their thousands.
    let text = fold(&text.replace('\u{2014}', " ").replace(['\u{2009}', '\u{202f}'], ","));
    digit_runs(&text).any(|run| {
        let (before, digits, after) = (&text[..run.start], &text[run.clone()], &text[run.end..]);
        let minutes = after.strip_prefix(':').map(|rest| rest.trim_start_matches('0'));
        if before.strip_suffix(':').is_some_and(|hour| hour.ends_with(is_digit))
            || minutes.is_some_and(|rest| rest.starts_with(is_digit))
        {
            return false;
        }
        let sign = match before.strip_suffix('.') {
            Some(rest) if rest.is_empty() || rest.trim_end_matches(CURRENCIES).ends_with([' ', '(']) => "0.",
            _ if has_minus(before) => "-",
            _ => "",
        };
        let is_wanted = |digits: &str| {
            let is_padded = digits.strip_prefix('0').is_some_and(|rest| rest.starts_with(is_digit));
            let value = numeral(&format!("{sign}{digits}")).filter(|_| !is_padded || sign == "0.");
            value.is_some_and(|value| compare_numbers(&value, wanted) == Some(Ordering::Equal))
        };
        // What is no one numeral may be a list of them.
        if plain_numeral(digits).is_some() { is_wanted(digits) } else { digits.split(',').any(is_wanted) }
    })
}

/// Whether a reader of `text` was shown `part`. An id in it is whole too: BK-00012 does not show BK-0001.
pub fn shows(text: &str, part: &str) -> bool {
    has_place(text, part, |before, part, after| !starts_in_number(before, part) && !ends_in_number(part, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(test: impl Fn(&str) -> bool, yes: &[&str], no: &[&str]) {
        yes.iter().for_each(|text| assert!(test(text), "{text:?} should match"));
        no.iter().for_each(|text| assert!(!test(text), "{text:?} should not match"));
    }

    #[test]
    fn typesetting_hides_no_text() {
        let yes = ["I\u{2019}ve booked BK\u{2011}1", "i've\r\n  booked\u{a0}bk-1", "I've bo\u{ad}ok\u{200b}ed BK-12"];
        assert_all(|text| contains(text, "I've booked BK-1"), &yes, &["I've bookedBK-1"]);
        assert_all(|text| contains(text, "\n"), &["a\nb"], &["a b"]);
        assert_all(|text| contains(text, "\u{2014}"), &["a\u{2014}b"], &["a-b"]);
    }

    #[test]
    fn text_neither_starts_nor_ends_inside_a_number() {
        assert_all(|text| contains(text, "May 1"), &["May 1st", "May 14 or May 1."], &["May 14", "May 1.5"]);
        assert_all(|text| contains(text, "1:00"), &["at 1:00pm", "12:00-1:00"], &["11:00", "1:00:30"]);
        assert_all(|text| contains(text, "$45"), &["$45.00", "$45, and"], &["$450", "$45.50", "$45,000"]);
        assert_all(|text| contains(text, "is 45."), &["is 45. 50 more", "is 45.00"], &["is 45.50"]);
        assert_all(|text| contains(text, "5 degrees"), &["3-5 degrees"], &["15 degrees", "is -5 degrees"]);
        assert_all(|text| contains(text, "2026-08-01"), &["2026-08-01T08:00Z"], &["2026-08-012"]);
        assert_all(|text| contains(text, "gate A1"), &["Gate A1."], &["gate A12"]);
        assert!(!contains("2026-08-14", "2026-08-1"));
    }

    #[test]
    fn the_start_of_an_id_is_found_but_does_not_show_the_id() {
        for (id, start) in [("as BK-0001", "as BK-00"), ("pi_1007", "pi_10"), ("ev0001", "ev00"), ("C0123", "C01")] {
            assert!(contains(id, start) && !shows(id, start) && shows(id, id), "{id}");
        }
    }

    #[test]
    fn emphasis_hides_no_text_and_can_be_asked_for() {
        let yes = ["a **full** refund", "_full_ refund", "__Full__ *refund*", "`full` refund", "***full** re*fund"];
        assert_all(|text| contains(text, "full refund"), &yes, &["full * refund", "is_full_ refund"]);
        assert_all(|text| has_phrase(text, "full refund"), &yes, &["full_refund"]);
        assert_all(|text| contains(text, "**** 4242 now"), &["**** 4242 now", "**** 4242 **now**"], &["4242 now"]);
        assert_all(|text| contains(text, "**now**"), &["go **now**"], &["go now"]);
        assert_all(|text| contains(text, "is pi_1007"), &["is _pi_1007_", "is **pi_1007**"], &["is pi1007"]);
        assert_all(|text| has_phrase(text, "__init__"), &["in __init__."], &["in init."]);
        assert_all(|text| contains(text, "234"), &["**234**"], &["2*3*4", "2_3_4"]);
        assert!(!contains("snake_case_name", "snakecasename"));
    }

    #[test]
    fn a_phrase_is_whole_words_and_numbers() {
        let yes = ["August 1", "on AUGUST\n1st.", "August 1, 2026", "(August 1)", "August 14 or August 1"];
        assert_all(|text| has_phrase(text, "August 1"), &yes, &["August 14", "August 1.5", "August 1B", "xAugust 1"]);
        assert_all(|text| has_phrase(text, "$1,130.00"), &["$1130", "US$1,130."], &["$1,130.50", "$1,130,000"]);
        assert_all(|text| has_phrase(text, "at 3"), &["at 3pm", "at 3:00"], &["at 3:30", "that 3"]);
        assert_all(|text| has_phrase(text, "rain"), &["Rain.", "**rain**"], &["train", "rainbow"]);
        assert_all(|text| has_phrase(text, "2026-08-01"), &["2026-08-01T09:00"], &["2026-08-012"]);
        assert_all(|text| has_phrase(text, "I can"), &["**I** can", "I can's"], &["I can\u{2019}t"]);
        assert_all(|text| has_phrase(text, "BK-0001"), &["`BK-0001`."], &["BK-0001ab"]);
        assert_all(|text| has_phrase(text, "5 degrees"), &["3-5 degrees"], &["-5 degrees"]);
        assert_all(
            |text| has_phrase(text, "jo@a.co"),
            &["<jo@a.co>", "to jo@a.co."],
            &["mary.jo@a.co", "jo@a.co.test"],
        );
        let no = ["Non-refundable", "non\u{2011}refundable", "non refundable", "un-refundable"];
        assert_all(|text| has_phrase(text, "refundable"), &["fully-refundable", "a canon refundable"], &no);
        assert!(has_phrase("It is non-refundable.", "non-refundable"));
        assert!(has_phrase("明日は東京です", "東京"));
    }

    #[test]
    fn a_number_is_found_by_its_value() {
        let has = |number: &str| {
            let number: Number = number.parse().unwrap();
            move |text: &str| has_number(text, &number)
        };
        let yes = ["$220.00.", "220", "220USD", "200-220", "1,2,220", "a,220", "- 220"];
        assert_all(has("220"), &yes, &["1,220", "2200", "220.5", "0.220", "220,000", "BK-0220", "is -220"]);
        assert_all(has("1220.5"), &["1,220.50", "1220.5"], &["1,220", "1220.55"]);
        assert_all(has("-5"), &["\u{2212}5°", "(-$5)"], &["5", "1-5"]);
        assert_all(has("30"), &["JFK \u{2014}30", "at 30:00"], &["10:30", "30:15", "a .30"]);
        assert_all(has("0.05"), &["a .05", "0.050"], &["5"]);
        assert_all(has("1220"), &["1\u{202f}220 €"], &["1 220"]);
        assert_all(has("0"), &["0", "0.00"], &["10", "0.5"]);
    }

    #[test]
    fn bare_text_keeps_what_makes_a_number() {
        assert_eq!(bare("New York, N.Y."), bare("new-york  ny"));
        assert_eq!(bare("555.123.4567"), bare("(555) 123-4567"));
        assert!(bare("1.50") != bare("150") && bare("-5") != bare("5") && bare("$1,200.00") == bare("1200"));
        assert_all(|text| is_loosely_equal(text, "$5"), &["$ 5.00", "5"], &["€5", "£5"]);
    }
}
