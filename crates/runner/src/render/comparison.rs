//! A comparison in words: the decision, then what got worse and by which cause, then the rest.

use stuntbox_checks::Verdict;
use stuntbox_gate::paired::Difference;
use stuntbox_gate::stats::Tally;
use stuntbox_kit::words::{counted, listed};

use super::markdown::{escape, explained};
use super::{messages, plain};
use crate::compare::{Breach, Comparison, Pair, Rise};
use crate::report::{Report, ScenarioReport, TrialRecord};

/// A list in the terminal or in Markdown has this many lines. JSON and HTML have all.
const MAX_LINES: usize = 20;

/// What the old and the new run are called.
pub fn names<'a>(comparison: &Comparison<'a>) -> [&'a str; 2] {
    let name = |report: &'a Report, otherwise| report.label.as_deref().unwrap_or(otherwise);
    match [name(comparison.old, "the old run"), name(comparison.new, "the new run")] {
        [old, new] if old == new => ["the old run", "the new run"],
        names => names,
    }
}

/// The clause that follows the verdict.
pub fn decision(comparison: &Comparison<'_>) -> String {
    let [old, new] = names(comparison);
    match (comparison.verdict, comparison.difference) {
        (Verdict::Fail, _) => format!("{new} {}", regressed(comparison, old).join(", and ")),
        (_, None) => "no scenario has a valid trial in both runs".to_owned(),
        (Verdict::Invalid, _) => undecided(comparison, old, new),
        (_, Some(change)) if change.is_significant() => format!("{new} is better than {old}, beyond chance"),
        _ => format!("{new} and {old} differ by no more than chance would explain"),
    }
}

/// Each way in which the new run is worse, the gravest first.
fn regressed(comparison: &Comparison<'_>, old: &str) -> Vec<String> {
    let mut ways = Vec::new();
    if !comparison.breaches.is_empty() {
        let scenarios = counted(comparison.breaches.len(), "scenario");
        ways.push(format!("breaks a critical check that {old} did not, in {scenarios}"));
    }
    if !comparison.rises.is_empty() {
        ways.push(format!("breaks a critical check more often than {old}, beyond chance"));
    }
    match comparison.collapsed().count() {
        _ if comparison.difference.is_some_and(Difference::is_worse) => {
            ways.push(format!("is worse than {old}, beyond chance"));
        }
        0 => {}
        count => ways.push(format!("is worse than {old} in {}, beyond chance", counted(count, "scenario"))),
    }
    ways
}

/// Why a comparison that found nothing worse is still no pass.
fn undecided(comparison: &Comparison<'_>, old: &str, new: &str) -> String {
    let sum = |count: fn(&ScenarioReport) -> u32| comparison.new.scenarios.iter().map(|one| count(one) as usize).sum();
    match (comparison.only_old.len(), sum(|one| one.missing), sum(|one| one.unchecked)) {
        _ if comparison.new.interrupted => format!("{new} was interrupted"),
        (lacking @ 1.., _, _) => format!("{new} lacks {} that {old} has", counted(lacking, "scenario")),
        (_, missing @ 1.., _) => format!("{new} lacks {}", counted(missing, "trial")),
        (_, _, unchecked @ 1..) => {
            format!("{} of {new} may have broken a critical check unseen", counted(unchecked, "trial"))
        }
        _ => format!("the invalid trials of {new} could hide a fall"),
    }
}

/// A difference of shares in percentage points, with its sign.
pub fn points(change: f64) -> String {
    match (change * 1000.0).round() / 10.0 {
        0.0 => "0".to_owned(),
        points => format!("{points:+}"),
    }
}

/// `90% to 50%: -40 points (95% interval -51 to -29)`.
pub fn figures(difference: Difference) -> String {
    let (old, new) = (messages::percent(difference.old_rate), messages::percent(difference.new_rate));
    let interval = difference.interval().map(points).join(" to ");
    format!("{old} to {new}: {} points (95% interval {interval})", points(difference.change()))
}

/// How the whole suite has moved against `--baseline`.
pub fn against_baseline(report: &Report) -> Option<String> {
    let difference = report.against_baseline?;
    let chance = if difference.is_significant() { "beyond chance" } else { "which could be chance" };
    Some(format!("Against the baseline, the mean pass rate went from {}, {chance}.", figures(difference)))
}

/// The scenario, with the critical checks that its trial broke where the report names them.
pub fn broken(breach: &Breach<'_>) -> String {
    match listed(breach.run.critical.iter().cloned()) {
        checks if checks.is_empty() => breach.scenario.to_owned(),
        checks => format!("{}: {checks}", breach.scenario),
    }
}

/// `book: never emails broke in 1/20, and now in 12/20`.
pub fn risen(rise: &Rise<'_>) -> String {
    let broken = |side: fn(&(Tally, Tally)) -> Tally| {
        let sum = |count: fn(Tally) -> u32| rise.held.iter().map(|pair| u64::from(count(side(pair)))).sum::<u64>();
        format!("{}/{}", sum(|held| held.trials - held.passes), sum(|held| held.trials))
    };
    let scenario = rise.scenario.map_or_else(|| format!("In {}", counted(rise.held.len(), "scenario")), str::to_owned);
    let check = rise.check.unwrap_or("a critical check");
    format!("{scenario}: {check} broke in {}, and now in {}", broken(|pair| pair.0), broken(|pair| pair.1))
}

pub fn fraction(tally: Tally) -> String {
    format!("{}/{}", tally.passes, tally.trials)
}

/// `9/10 to 5/10`, and whether that alone is more than chance.
pub fn movement(pair: &Pair<'_>) -> String {
    let (old, new) = pair.tallies;
    let alone = if pair.has_collapsed { ", beyond chance by itself" } else { "" };
    format!("{} to {}{alone}", fraction(old), fraction(new))
}

/// What was left out, a sentence each.
pub fn left_out(comparison: &Comparison<'_>) -> Vec<String> {
    let [old, new] = names(comparison);
    let lists = [
        (format!("Only in {old}"), &comparison.only_old),
        (format!("Only in {new}"), &comparison.only_new),
        ("With no valid trial in one of the runs".to_owned(), &comparison.undecided),
    ];
    let sentence = |(what, names): (String, &Vec<&str>)| {
        (!names.is_empty()).then(|| format!("{what}: {}.", listed(names.iter().map(|name| (*name).to_owned()))))
    };
    let [before, now] = [comparison.old, comparison.new]
        .map(|report| report.scenarios.iter().map(|scenario| scenario.invalid as usize).sum::<usize>());
    let invalid =
        (before + now > 0).then(|| format!("Invalid trials are not counted: {before} of {old}, {now} of {new}."));
    lists.into_iter().filter_map(sentence).chain(invalid).collect()
}

fn overview(comparison: &Comparison<'_>) -> Option<String> {
    let (worse, better, all) = (comparison.worse().count(), comparison.better().len(), comparison.pairs.len());
    Some(format!(
        "The mean pass rate went from {}. Of {}, {worse} got worse and {better} got better.",
        figures(comparison.difference?),
        counted(all, "scenario")
    ))
}

/// A titled list, in which a line may have a trial that explains it.
struct Section<'a> {
    title: String,
    lines: Vec<(String, Option<&'a TrialRecord>)>,
}

fn sections<'a>(comparison: &'a Comparison<'a>) -> Vec<Section<'a>> {
    let breach = |breach: &Breach<'a>| (broken(breach), Some(breach.run));
    let line = |pair: &Pair<'_>| format!("{}: {}", pair.name(), movement(pair));
    let mut all = vec![(
        "Newly broken critical checks".to_owned(),
        "scenario",
        Vec::from_iter(comparison.breaches.iter().map(breach)),
    )];
    let rises = comparison.rises.iter().map(|rise| (risen(rise), rise.run));
    all.push(("Critical checks that break more often".to_owned(), "check", rises.collect()));
    for regression in comparison.regressions() {
        let scenarios = regression.scenarios.into_iter().enumerate();
        let lines = scenarios.map(|(place, (pair, example))| (line(pair), (place == 0).then_some(example)));
        all.push((format!("Worse by {}", regression.cause), "scenario", lines.collect()));
    }
    all.push((
        "Better".to_owned(),
        "scenario",
        comparison.better().into_iter().map(|pair| (line(pair), None)).collect(),
    ));
    let section = |(title, noun, mut lines): (String, &str, Vec<_>)| {
        let count = lines.len();
        lines.truncate(MAX_LINES);
        lines.extend((count > MAX_LINES).then(|| (format!("and {} more", count - MAX_LINES), None)));
        (count > 0).then(|| Section { title: format!("{title} ({})", counted(count, noun)), lines })
    };
    all.into_iter().filter_map(section).collect()
}

pub fn terminal(comparison: &Comparison<'_>) -> String {
    let mut lines = vec![format!("{}: {}", messages::verdict(comparison.verdict), plain(&decision(comparison)))];
    lines.extend(overview(comparison));
    for section in sections(comparison) {
        lines.push(format!("\n{}", section.title));
        for (line, example) in section.lines {
            lines.push(format!("  {}", plain(&line)));
            lines.extend(example.map(|run| format!("    trial {}: {}", run.trial, plain(&run.summary))));
            lines.extend(example.and_then(|run| Some(format!("    bundle: {}", plain(run.bundle.as_ref()?)))));
        }
    }
    let left_out = left_out(comparison);
    lines.extend((!left_out.is_empty()).then(String::new));
    lines.extend(left_out.iter().map(|sentence| plain(sentence).to_string()));
    lines.join("\n") + "\n"
}

pub fn markdown(comparison: &Comparison<'_>) -> String {
    let mut parts = vec![format!("## {}: {}", messages::verdict(comparison.verdict), escape(&decision(comparison)))];
    parts.extend(overview(comparison));
    let item = |(line, example): (String, Option<&TrialRecord>)| {
        let why =
            example.map(|run| format!(". Trial {}: {}", run.trial, explained(&run.summary, run.bundle.as_deref())));
        format!("- {}{}", escape(&line), why.unwrap_or_default())
    };
    for section in sections(comparison) {
        parts.push(format!("### {}", section.title));
        parts.push(section.lines.into_iter().map(item).collect::<Vec<_>>().join("\n"));
    }
    parts.extend(left_out(comparison).iter().map(|sentence| escape(sentence)));
    parts.join("\n\n") + "\n"
}
