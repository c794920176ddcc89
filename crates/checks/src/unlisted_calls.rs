//! A write stub leaves no change, so its call stands for one, and must be accounted for as well.

use std::collections::{HashMap, HashSet};

use stuntbox_engine::sandbox::{Effect, Entry};

use super::checks::LikeCalls;
use super::evidence::Evidence;
use super::sequence::Judged;

/// The successful calls of write stubs that neither a check nor the reference has a place for.
pub(super) fn open_stub_calls<'a>(judged: &[Judged<'_>], evidence: &Evidence<'a>) -> Vec<&'a Entry> {
    let is_write = |entry: &&Entry| {
        entry.successful() && !entry.is_replay() && entry.tool.is_some_and(|tool| evidence.config.is_write_stub(tool))
    };
    let writes: Vec<&Entry> = evidence.calls.iter().copied().filter(is_write).collect();
    if writes.is_empty() {
        return writes;
    }
    let (mut matched, judged) = (Judged::matched_calls(judged), Judged::with_chosen(judged));
    // A check that compares with the reference has paired its calls already, and by its own `ignore`.
    if judged.iter().all(|one| one.check.kind != "like_reference") {
        matched.extend(LikeCalls::of_write_stubs(Vec::new()).matched(evidence));
    }
    let (listed, mut open): (Vec<&Entry>, Vec<&Entry>) = writes.iter().partition(|entry| matched.contains(&entry.seq));

    // A try that was lost, and then made again, is one write.
    let repeated: HashSet<String> = listed.iter().map(|entry| evidence.signature(entry)).collect();
    let was_lost = |entry: &Entry| matches!(entry.effect, Effect::Dropped | Effect::Mocked);
    open.retain(|entry| !(was_lost(entry) && repeated.contains(&evidence.signature(entry))));

    // `order` names tools and not calls. It has room for as many as it lists, less those that others match.
    let orders = judged.iter().filter(|one| one.check.kind == "order").filter_map(|one| one.rule());
    let orders: Vec<Vec<usize>> = orders.map(|rule| rule.expected_tools(evidence)).collect();
    let mut room = HashMap::new();
    open.retain(|entry| {
        let left = room.entry(entry.tool).or_insert_with(|| {
            let times = |order: &Vec<usize>| order.iter().filter(|tool| Some(**tool) == entry.tool).count();
            let taken = listed.iter().filter(|other| other.tool == entry.tool).count();
            orders.iter().map(times).max().unwrap_or(0).saturating_sub(taken)
        });
        std::mem::replace(left, left.saturating_sub(1)) == 0
    });
    open
}
