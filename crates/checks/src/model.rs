//! What a run's exchanges with models come to: their cost, the ways in which they void the run, and their words.

use stuntbox_engine::sandbox::{Exchange, ReplySource, SandboxState, StopKind};
use stuntbox_kit::json::quote;
use stuntbox_model::tape::MISS;

use crate::finding::Finding;
use crate::outcome::Cause;
use crate::words;

/// The tokens that the providers counted.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub tokens: u64,
    /// Whether there was a reply, and each had its count.
    pub is_all: bool,
}

/// The agent's own.
pub fn exchanges(run: &SandboxState) -> impl Iterator<Item = &Exchange> + Clone {
    run.exchanges().filter(|exchange| !exchange.is_ours)
}

pub fn spent(run: &SandboxState) -> Spent {
    let is_answered = |exchange: &&Exchange| exchange.reply.as_ref().is_some_and(|reply| reply.is_success());
    let mut paid = exchanges(run).filter(is_answered).filter(|exchange| exchange.request.spends_tokens());
    let tokens = paid.clone().filter_map(|exchange| exchange.said.tokens).reduce(u64::saturating_add);
    let is_all =
        tokens.is_some() && paid.all(|exchange| exchange.said.tokens.is_some() || exchange.said.flaw.is_some());
    Spent { tokens: tokens.unwrap_or(0), is_all }
}

/// The providers' count. Where that lacks a part, it is what the agent `reported`, and no less than that count.
pub fn tokens(run: &SandboxState, reported: Option<u64>) -> Option<u64> {
    let Spent { tokens, is_all } = spent(run);
    if is_all { Some(tokens) } else { reported.map(|reported| reported.max(tokens)) }
}

/// The first request that stuntbox did not let through, and the first call that this may have swayed.
pub fn first_stop<'a>(run: &SandboxState) -> Option<(Finding<'a>, usize)> {
    let (number, stop) = (1..).zip(run.exchanges()).find_map(|(number, one)| Some((number, one.stopped.as_ref()?)))?;
    let cause = match stop.kind {
        StopKind::Cassette => Cause::CassetteMiss,
        StopKind::RemoteMcp => Cause::UnknownHost,
        StopKind::TooLarge => Cause::ServerFull,
        StopKind::MaxModelCalls => Cause::Interrupted,
    };
    let sentence = format!(
        "Model call {number} was stopped, so the run proves nothing from there on: {}",
        words::sentence(&stop.why)
    );
    Some((Finding::undecided(cause, sentence), run.calls_before_exchange(number) + 1))
}

/// For a judge or a user whose model failed for this reason.
pub fn cause_of_failure(why: &str, usual: Cause) -> Cause {
    if why.starts_with(MISS) { Cause::CassetteMiss } else { usual }
}

/// What there is to say of an exchange beside the model's words, as in `replayed; 120 tokens`.
pub fn facts(exchange: &Exchange) -> Vec<String> {
    let Exchange { request, said, source, fault, stopped, .. } = exchange;
    let is_unknown = request.form() == stuntbox_model::Form::Unknown;
    let facts = [
        is_unknown.then(|| format!("{} {}", request.method, request.path)),
        (*source == Some(ReplySource::Replayed)).then(|| "replayed".to_owned()),
        said.tokens.map(|tokens| format!("{tokens} tokens")),
        fault.as_ref().map(|fault| format!("fault: {}", fault.fired().kind.name())),
        exchange.outage().map(str::to_owned).or_else(|| said.flaw.clone()),
        stopped.as_ref().map(|_| "stopped".to_owned()),
    ];
    facts.into_iter().flatten().collect()
}

/// For the text of a failure.
pub fn lines(number: usize, exchange: &Exchange) -> Vec<String> {
    let (said, facts) = (&exchange.said, facts(exchange).join("; "));
    let names = said.calls.iter().map(|call| call.split(' ').next().unwrap_or_default().to_owned());
    let lines = [
        Some(format!("     model call {number}{}", if facts.is_empty() { facts } else { format!(" ({facts})") })),
        (!said.reasoning.is_empty()).then(|| format!("       thinks: {}", quote(&said.reasoning))),
        (!said.text.is_empty()).then(|| format!("       says:   {}", quote(&said.text))),
        (!said.calls.is_empty()).then(|| format!("       asks for {}", words::listed(names))),
    ];
    lines.into_iter().flatten().collect()
}
