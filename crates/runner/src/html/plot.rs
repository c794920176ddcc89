//! The report's graphics, as inline SVG.

use maud::{Markup, html};
use stuntbox_gate::stats::ByK;
use stuntbox_server::inspector::verdicts;

use crate::render::messages;
use crate::report::{Report, ScenarioReport};

/// The edges of the plot's area, in a picture of 520 by 250.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 504.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 208.0;
/// A report has an estimate for every k up to this.
const MAX_K: u32 = 100;
/// With more scenarios than this, their own lines would hide the mean.
const MAX_LINES: usize = 30;

fn across(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A bar for the pass rate, with a whisker for its interval.
pub fn rate(scenario: &ScenarioReport) -> Markup {
    let [low, high] = scenario.interval.map(across);
    html! {
        svg.meter.(verdicts::tone(scenario.verdict)) aria-hidden="true" {
            rect.track width="100%" height="14" rx="3" {}
            rect width=(across(scenario.pass_rate)) height="14" rx="3" {}
            line x1=(low) x2=(high) y1="7" y2="7" {}
            @for end in [&low, &high] { line x1=(end) x2=(end) y1="3" y2="11" {} }
        }
    }
}

pub fn share(share: f64) -> Markup {
    html! { svg.meter.bad aria-hidden="true" { rect width=(across(share)) height="14" rx="3" {} } }
}

/// pass^k and pass@k against k.
pub fn reliability(report: &Report) -> Markup {
    let last = report.scenarios.iter().map(|scenario| scenario.trials).max().unwrap_or(1).min(MAX_K);
    let x = |k: u32| LEFT + (RIGHT - LEFT) * if last > 1 { f64::from(k - 1) / f64::from(last - 1) } else { 0.5 };
    let y = |chance: f64| BOTTOM - (BOTTOM - TOP) * chance;
    let points = |by_k: &ByK| {
        by_k.range(..=last).map(|(k, chance)| format!("{:.1},{:.1} ", x(*k), y(*chance))).collect::<String>()
    };
    let step = [1, 2, 5].into_iter().find(|step| last <= 12 * step).unwrap_or(10);
    let has_own_lines = last > 1 && (2..=MAX_LINES).contains(&report.scenarios.len());
    let means = [("any", "pass@", &report.pass_at_k), ("all", "pass^", &report.pass_hat_k)];
    html! {
        figure.card.plot {
            svg viewBox="0 0 520 250" role="img" aria-label="pass^k and pass@k for each k. A table of the numbers follows." {
                @for chance in [0.0, 0.25, 0.5, 0.75, 1.0] {
                    line.rule x1=(LEFT) x2=(RIGHT) y1=(y(chance)) y2=(y(chance)) {}
                    text x=(LEFT - 10.0) y=(y(chance) + 4.0) text-anchor="end" { (messages::percent(chance)) }
                }
                @for k in (1..=last).filter(|k| *k == 1 || k % step == 0) {
                    text x=(format!("{:.1}", x(k))) y=(BOTTOM + 18.0) text-anchor="middle" { (k) }
                }
                text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 37.0) text-anchor="middle" { "k, the number of tries" }
                @for scenario in report.scenarios.iter().filter(|_| has_own_lines) {
                    polyline.own points=(points(&scenario.pass_hat_k)) { title { (scenario.name) } }
                }
                @for (class, name, by_k) in means {
                    polyline.(class) points=(points(by_k)) {}
                    @for (k, chance) in by_k.range(..=last).filter(|(k, _)| by_k.len() <= 25 || **k == 1) {
                        circle.(class) cx=(format!("{:.1}", x(*k))) cy=(format!("{:.1}", y(*chance))) r="3" {
                            title { (name) (k) ": " (messages::percent(*chance)) }
                        }
                    }
                }
            }
            figcaption {
                span.key.all { "pass^k: all of k tries pass" }
                span.key.any { "pass@k: at least one does" }
                @if has_own_lines { span.key.own { "pass^k of one scenario" } }
            }
            @if report.pass_hat_k.len() == 1 { p.caption { "With one trial of a scenario there is only k = 1. Give " code { "--trials" } " for more." } }
            (numbers(report))
        }
    }
}

fn numbers(report: &Report) -> Markup {
    html! {
        details {
            summary { "The numbers" @if report.scenarios.len() > 1 { ", averaged over the scenarios" } }
            table {
                thead { tr { th.number { "k" } th.number { "pass^k" } th.number { "pass@k" } } }
                tbody {
                    @for ((k, all), any) in report.pass_hat_k.iter().zip(report.pass_at_k.values()) {
                        tr { td.number { (k) } td.number { (format!("{all:.3}")) } td.number { (format!("{any:.3}")) } }
                    }
                }
            }
        }
    }
}
