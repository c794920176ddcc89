//! Markdown of no more than a given size, which says what it leaves out.

use stuntbox_checks::Verdict;
use stuntbox_kit::words::counted;

const WHERE_THE_REST_IS: &str = "The JSON and HTML reports have everything.";

/// `render` of as many scenarios as fit in `room` bytes. Those that failed are the last to be left out.
pub(super) fn scenarios<T>(
    all: &[T],
    verdict: impl Fn(&T) -> Verdict,
    room: usize,
    render: impl Fn(&[&T]) -> String,
) -> String {
    let mut ranked: Vec<&T> = all.iter().collect();
    let whole = render(&ranked);
    if whole.len() <= room {
        return whole;
    }
    ranked.sort_by_key(|one| (verdict(one) != Verdict::Fail, verdict(one) != Verdict::Invalid));
    let first = |count: usize| {
        let (shown, rest) = ranked.split_at(count);
        let bad = rest.iter().filter(|one| verdict(one) != Verdict::Pass).count();
        (render(shown), (!rest.is_empty()).then(|| format!("{} ({bad} did not pass)", counted(rest.len(), "scenario"))))
    };
    let fits = |count: &usize| {
        let (text, left_out) = first(*count);
        text.len() + note(left_out).len() <= room
    };
    let counts: Vec<usize> = (1..all.len()).collect();
    let (text, left_out) = first(counts.partition_point(fits).max(1).min(all.len()));
    cut(text, room, left_out)
}

/// As many of the lines of `text` as fit in `room` bytes. It is empty if not even the first does.
pub fn lines(text: String, room: usize) -> String {
    cut(text, room, None)
}

fn cut(text: String, room: usize, scenarios: Option<String>) -> String {
    let plain_note = note(scenarios.clone());
    if text.len() + plain_note.len() <= room {
        return text + &plain_note;
    }
    let with_lines = |count: usize| note(std::iter::once(counted(count, "more line")).chain(scenarios.clone()));
    let most = room.saturating_sub(with_lines(text.len()).len());
    match text.as_bytes()[..most.min(text.len())].iter().rposition(|byte| *byte == b'\n') {
        Some(end) => format!("{}{}", &text[..=end], with_lines(text[end + 1..].lines().count())),
        None => String::new(),
    }
}

fn note(left_out: impl IntoIterator<Item = String>) -> String {
    match left_out.into_iter().collect::<Vec<_>>().join(" and ") {
        nothing if nothing.is_empty() => nothing,
        what => format!("\n**Left out to keep within GitHub's limit of 1 MiB: {what}.** {WHERE_THE_REST_IS}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn it_fits_and_says_so_if_anything_is_missing(sizes in proptest::collection::vec(0..40_usize, 1..30), room in 0..1500_usize) {
            let render = |shown: &[&usize]| shown.iter().fold("## FAIL\n".to_owned(), |text, size| text + &"é\n".repeat(**size));
            let text = scenarios(&sizes, |_| Verdict::Fail, room, render);
            assert!(text.len() <= room);
            let is_whole = text == render(&Vec::from_iter(&sizes));
            assert!(is_whole || text.starts_with("## FAIL\n") && text.contains("Left out") || text.is_empty() && room < 200);
        }
    }
}
