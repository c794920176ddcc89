//! The latest outcome of a sandbox, and what its agent reported.

use maud::{Markup, html};
use serde_json::Value;
use stuntbox_checks::{CheckResult, Outcome};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::{AgentEnd, Ending, OpenedBundle, Review};
use stuntbox_kit::json::{shorten, text};
use stuntbox_kit::words::counted;
use stuntbox_wire::html::paging::Pager;
use stuntbox_wire::html::values;

use super::timeline::Timeline;
use super::verdicts;

const MAX_TEXT_LEN: usize = 20_000;
const MAX_WARNINGS: usize = 20;

pub fn section(
    run: &SandboxState,
    review: &Review,
    opened: Option<&OpenedBundle>,
    timeline: &Timeline<'_>,
    pager: Pager,
) -> Markup {
    let Some(asked) = &review.asked else {
        return html! {
            section.card.outcome #checks {
                header { h2 { "No outcome" } }
                p.part.muted {
                    @if opened.is_some() { "This bundle has no checks." }
                    @else { "It appears here when the test asks for it, with " code { "POST /v1/sandboxes/{id}/outcome" } "." }
                }
                @if let Some(opened) = opened { (report(&opened.rest)) }
                @if let Some(agent) = review.agent_end(run) { (ending(agent)) }
            }
        };
    };
    let outcome = &asked.outcome;
    let mut checks: Vec<&CheckResult> = outcome.checks.iter().collect();
    checks.sort_by_key(|check| (check.passed, check.verdict != outcome.verdict));
    let (pager, held) = (pager.over(checks.len()), checks.iter().filter(|check| check.passed).count());
    html! {
        section.card.outcome.(verdicts::tone(outcome.verdict)) #checks {
            header {
                h2 {
                    (verdicts::headline(outcome.verdict))
                    @if let Some(cause) = outcome.cause { ": " (cause) }
                }
                span {
                    (held) " of " (counted(checks.len(), "check")) " held"
                    @if let Some(score) = outcome.score { " · score " (verdicts::score(score)) }
                }
            }
            @if asked.revision != run.revision() { p.notice { "The run has gone on since this outcome was asked for." } }
            @if let Some(opened) = opened { (as_kept(&opened.rest["outcome"], outcome)) }
            @for warning in outcome.warnings.iter().take(MAX_WARNINGS) { p.notice { (shorten(warning, MAX_TEXT_LEN)) } }
            ul.rows { @for one in pager.shown(checks) { (check(one, timeline)) } }
            (report(&asked.request))
            @if let Some(agent) = review.agent_end(run) { (ending(agent)) }
        }
        (pager.links())
    }
}

fn check(check: &CheckResult, timeline: &Timeline<'_>) -> Markup {
    html! {
        li.check.held[check.passed] {
            (verdicts::pill(check.verdict))
            div {
                h3 {
                    bdi { (shorten(&check.name, 300)) }
                    @if let Some(cause) = check.cause { " " code.muted { (cause) } }
                    @if check.critical { " " span.pill { "critical" } }
                }
                p { (shorten(&check.message, MAX_TEXT_LEN)) " " (timeline.links_to(&check.calls)) }
            }
        }
    }
}

/// A bundle is graded again when it is opened. Another version, replica or judge may see it otherwise.
fn as_kept(kept: &Value, now: &Outcome) -> Markup {
    let (verdict, cause) = (text(kept, "verdict"), text(kept, "cause"));
    let is_same =
        verdict == now.verdict.to_string() && cause == now.cause.map(|cause| cause.to_string()).unwrap_or_default();
    html! {
        @if !verdict.is_empty() && !is_same {
            p.notice {
                "When this run was kept, its verdict was " strong { (verdict) @if !cause.is_empty() { " (" (cause) ")" } } ". "
                (shorten(text(kept, "summary"), MAX_TEXT_LEN))
            }
        }
    }
}

fn report(request: &Value) -> Markup {
    let (answer, claimed, tokens) =
        (request["answer"].as_str(), request["claimed"].as_str(), request["tokens"].as_u64());
    html! {
        @if answer.is_some() || claimed.is_some() || tokens.is_some() {
            div.part {
                h3 {
                    "The agent said"
                    @if let Some(claimed) = claimed { " " span.pill { "claimed " (claimed) } }
                    @if let Some(tokens) = tokens { " " span.pill { (counted(tokens as usize, "token")) } }
                }
                @match answer.map(str::trim) {
                    Some("") => p.muted { "Nothing." },
                    Some(answer) => blockquote.written dir="auto" { (shorten(answer, MAX_TEXT_LEN)) },
                    None => {},
                }
            }
        }
    }
}

fn ending(agent: &AgentEnd) -> Markup {
    html! {
        div.part {
            h3 { "How the agent ended " span.pill { (values::name(&agent.ending)) } }
            p { (shorten(&agent.message, MAX_TEXT_LEN)) }
            @if let Some(unfinished) = &agent.unfinished {
                p { (shorten(unfinished, MAX_TEXT_LEN)) }
            }
            @if !agent.messages.is_empty() {
                details {
                    summary { "The model's conversation, of " (counted(agent.messages.len(), "message")) }
                    pre { (values::json(&agent.messages, 5 * MAX_TEXT_LEN)) }
                }
            }
            @if !agent.stderr.trim().is_empty() {
                details open[agent.ending != Ending::Finished] {
                    summary { "The end of its standard error" }
                    pre { (shorten(agent.stderr.trim_end(), 5 * MAX_TEXT_LEN)) }
                }
            }
        }
    }
}
