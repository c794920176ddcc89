//! The calls of a run, with the messages, the events and what the test did between them.

use std::collections::HashSet;

use maud::{Markup, html};
use stuntbox_checks::{Verdict, model};
use stuntbox_engine::door::Via;
use stuntbox_engine::fault::{Kind, When};
use stuntbox_engine::sandbox::{Control, DueEvent, Exchange, LogItem, Message, SandboxState, Speech};
use stuntbox_formats::bundle::Review;
use stuntbox_kit::json::{shorten, show};
use stuntbox_kit::words::counted;
use stuntbox_ledger::{Act, Fate, Ledger};
use stuntbox_wire::html::paging::Pager;
use stuntbox_wire::html::{frame, values};

/// A value is cut after this many bytes. The bundle has all that the agent sent.
const MAX_VALUE_LEN: usize = 10_000;
const MAX_LINKS: usize = 30;
const MAX_WRITES: usize = 10;

pub struct Timeline<'a> {
    pub ledger: Ledger<'a>,
    steps: Vec<LogItem<'a>>,
    /// For each call, its place in `steps`.
    places: Vec<usize>,
    /// The calls that a failed check names.
    blamed: HashSet<usize>,
    pager: Pager,
}

impl<'a> Timeline<'a> {
    pub fn new(run: &'a SandboxState, review: &Review, pager: Pager) -> Self {
        let steps: Vec<LogItem<'a>> = run.log().collect();
        let places = (0..steps.len()).filter(|place| matches!(steps[*place], LogItem::Call(_))).collect();
        let checks = review.asked.iter().flat_map(|asked| &asked.outcome.checks);
        let blamed = checks.filter(|check| check.verdict == Verdict::Fail).flat_map(|check| &check.calls).copied();
        Self { ledger: Ledger::of(run), pager: pager.over(steps.len()), steps, places, blamed: blamed.collect() }
    }

    /// A link to each call, on whichever page of the timeline it is.
    pub fn links_to(&self, calls: &[usize]) -> Markup {
        let place = |seq: &usize| Some((*seq, *self.places.get(seq.checked_sub(1)?)?));
        html! {
            @for (seq, place) in calls.iter().take(MAX_LINKS).filter_map(place) {
                a.chip href=(self.pager.link_to(place, &format!("call-{seq}"))) { "call " (seq) } " "
            }
            @if calls.len() > MAX_LINKS { span.muted { "and " (calls.len() - MAX_LINKS) " more" } }
        }
    }

    pub fn section(&self) -> Markup {
        html! {
            section #timeline {
                h2 { "Timeline " span.muted { (counted(self.places.len(), "call")) } }
                @if self.steps.is_empty() {
                    (frame::empty("The agent has made no calls."))
                } @else {
                    ol.card.rows {
                        @for step in self.pager.shown(&self.steps) {
                            @match step {
                                LogItem::Call(entry) => (self.call(self.ledger.act(entry.seq))),
                                LogItem::Control(step) => (control(step)),
                                LogItem::Message(said) => (message(said)),
                                LogItem::Exchange(number, one) => (exchange(*number, one)),
                                LogItem::Event(due) => (event(due, self.ledger.run)),
                            }
                        }
                    }
                }
                (self.pager.links())
            }
        }
    }

    fn call(&self, act: &Act<'_>) -> Markup {
        let (call, at) = (act.call(), act.at());
        html! {
            li.call.blamed[self.blamed.contains(&act.seq)] id={ "call-" (act.seq) } tabindex="-1" {
                details {
                    summary {
                        span.seq { (act.seq) }
                        span.grows {
                            span.line {
                                code.tool { (shorten(&call.tool, 100)) }
                                @if call.via != Via::HTTP { span.pill { "via " (call.via) } }
                                @match act.reply() {
                                    Ok(_) => span.pill.good { "ok" },
                                    Err(error) => span.pill.bad { @if reaches_the_agent(act) { (error.status) " " } (shorten(&error.code, 100)) },
                                }
                                time.muted datetime=(at) { (at.strftime("%H:%M:%S")) }
                            }
                            code.args { (show(act.sent())) }
                            @if let (Err(error), None) = (act.reply(), act.fault) { span.refusal { (shorten(&error.message, 500)) } }
                            span.line { (self.effects(act)) }
                        }
                    }
                    div.more {
                        (block("Arguments", act.sent()))
                        @if *act.sent() != *call.args { (block("Arguments as they were sent", &*call.args)) }
                        @if let Some(key) = &call.idempotency_key { (block("Idempotency-Key", key)) }
                        @if !call.extra.is_null() { (block("From the door", &*call.extra)) }
                        @match act.reply() {
                            Ok(result) => (block("Result", result)),
                            Err(error) => {
                                (block("Error", &stuntbox_engine::error::ErrorDetail::from(error)))
                                @if let Some(gap) = &error.gap { h3 { "What the replica lacked" } pre { (shorten(gap, MAX_VALUE_LEN)) } }
                            }
                        }
                    }
                }
            }
        }
    }

    /// Its fault, and what became of its writes.
    fn effects(&self, act: &Act<'_>) -> Markup {
        let writes: Vec<_> = act.effects.iter().filter(|effect| self.ledger.stub_of(effect.table).is_none()).collect();
        let (tone, result) = match act.fate {
            Fate::Stored => ("info", String::new()),
            Fate::Pending(due) => ("warn", format!("not stored until {due}: ")),
            _ => ("lost", "never stored: ".to_owned()),
        };
        html! {
            @if let Some(fired) = act.fault {
                span.pill.warn { "fault " (fired.number) ": " (fired.kind.name()) @if fired.when == When::After { " after the write" } }
            }
            @match act.fate {
                Fate::Repeated(of) => span.pill { "the result of call " (of) " again, by its idempotency key" },
                Fate::Blocked | Fate::Mocked if act.is_write => span.pill.lost { "nothing stored" },
                Fate::Stored | Fate::Lost | Fate::Pending(_) => {
                    @for write in writes.iter().take(MAX_WRITES) {
                        span.pill.(tone) { (result) (write.op().name()) " " (self.ledger.collection(write.table).noun) " " (shorten(&write.id, 100)) }
                    }
                    @if writes.len() > MAX_WRITES { span.muted { "and " (writes.len() - MAX_WRITES) " more" } }
                    @if let Some(head) = act.step_of { span.pill { "one job with call " (head) } }
                    @else if act.fate == Fate::Stored && act.is_write && act.done_at.is_none() { span.pill.warn { "never took effect" } }
                }
                _ => {},
            }
        }
    }
}

/// Under these faults the agent gets no status.
fn reaches_the_agent(act: &Act<'_>) -> bool {
    act.fault.is_none_or(|fired| !matches!(fired.kind, Kind::Hang | Kind::Disconnect | Kind::Crash | Kind::Malformed))
}

fn block(title: &str, value: &impl serde::Serialize) -> Markup {
    html! { h3 { (title) } pre { (values::json(value, MAX_VALUE_LEN)) } }
}

fn message(message: &Message) -> Markup {
    let said = |who: &str, text: &str| html! { span.pill { (who) } p.written { (shorten(text, MAX_VALUE_LEN)) } };
    html! {
        @match &message.speech {
            Speech::Agent(text) => li.message { (said("agent", text)) },
            Speech::User { text, .. } => li.message.user { (said("user", text)) },
            Speech::End { failure: None } => li.control { "The conversation is over." },
            Speech::End { failure: Some(why) } => li.control { "The model that plays the user failed: " (shorten(why, 500)) },
        }
    }
}

fn exchange(number: usize, exchange: &Exchange) -> Markup {
    let said = &exchange.said;
    html! {
        li.message.model id={ "model-" (number) } {
            span.pill { "model " (number) }
            div {
                @if !said.reasoning.is_empty() { p.written.muted { "Reasoning: " (shorten(&said.reasoning, MAX_VALUE_LEN)) } }
                @if !said.text.is_empty() { p.written { (shorten(&said.text, MAX_VALUE_LEN)) } }
                @for call in said.calls.iter().take(MAX_WRITES) { p { "Asks for " code { (shorten(call, 200)) } } }
                @if let Some(stop) = &exchange.stopped { p.refusal { (shorten(&stop.why, 1000)) } }
                p.muted { (shorten(&model::facts(exchange).join(" · "), 1000)) }
            }
        }
    }
}

fn event(due: &DueEvent, run: &SandboxState) -> Markup {
    html! {
        li.control {
            "Event " (due.index + 1)
            @match &due.blocked {
                None => { " fired at " (due.at.strftime("%H:%M:%S")) ": " code { (show(&run.config.events[due.index].state)) } }
                Some(why) => { " could not be applied: " (shorten(why, 500)) }
            }
        }
    }
}

fn control(control: &Control) -> Markup {
    html! {
        li.control {
            @match control {
                Control::Clock { advance_seconds } => { "The test moved the clock by " (advance_seconds) " s." }
                Control::Patch { state } => { "The test patched the state: " code { (show(state)) } }
                Control::Arm { fault } => { "The test armed a fault: " code { (show(fault)) } }
                Control::Disarm => { "The test disarmed every fault." }
                Control::Hold => { "A delay held up the next call on its way." }
                Control::Arrive { call } => { "Call " (call) " arrived, and was stored." }
                Control::View { page } => { "The " (page.path()) " page was viewed." }
                Control::Limit { message, .. } => { "A call was turned away: " (shorten(message, 500)) }
            }
        }
    }
}
