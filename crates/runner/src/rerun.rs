//! `rerun`: a kept run's agent is run again, and gets the replies that its model and its user gave then.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use stuntbox_checks::Outcome;
use stuntbox_engine::config::{Speaker, UserReply};
use stuntbox_engine::player::Player;
use stuntbox_engine::sandbox::{Control, LogItem, ModelCalls, ModelLine, Sandbox, SandboxState};
use stuntbox_formats::bundle::{AgentEnd, Replayed};
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::{quote, show};
use stuntbox_model::Said;
use stuntbox_model::drawn::candidates;
use stuntbox_model::tape::{MISS, Source, Tape, first_difference};

use super::runner::{Start, TrialNotRun};
use super::{Keep, Runner};

pub struct Rerun {
    pub outcome: Outcome,
    /// A sentence, unless the agent did and said all that it did then.
    pub difference: Option<String>,
    pub model_calls: ModelCalls,
    /// Where the new run was kept.
    pub bundle: Option<String>,
}

/// Plays a persona by what it said in the kept run.
#[derive(Debug, Default)]
pub struct KeptUser(OnceLock<Vec<(Speaker, String)>>);

/// A step of the agent's, as it is compared.
struct Done {
    name: String,
    what: Value,
}

/// `trial` is the number of the kept one, and `keep` has the new bundle's name.
pub async fn rerun(
    runner: &Runner,
    kept: &Replayed,
    trial: u64,
    user: &KeptUser,
    keep: Option<(&Keep, &str)>,
) -> Result<Rerun, String> {
    user.0.get_or_init(|| kept.run.conversation(kept.compiled.prompt.as_deref()));
    let (controls, later) = controls_of(&kept.run);
    let scenario = parse_json(kept.compiled.source.get().as_bytes()).unwrap_or_default();
    let (line, began) = (ModelLine::new(Some(tape_of(&kept.run, Source::Bundle)), false), Timestamp::now());
    let start = Start { scenario, trial, line: line.clone(), controls };
    let mut trial = runner.play_from(start).await.map_err(|TrialNotRun { message, .. }| message)?;
    // A judge that the command names is asked anew.
    trial.run.line = None;
    let mut checks: Map<String, Value> = kept.request.as_object().cloned().unwrap_or_default();
    checks.retain(|key, _| ["expect", "allow", "beside"].contains(&key.as_str()));
    (trial.checks, trial.judgments) = (checks, kept.judgments.clone());
    let mut outcome = trial.verdict(&runner.app).await.map_err(|error| error.0.message)?;
    outcome.warnings.extend(
        later.then(|| "What the test did to the sandbox after the agent had begun was not done again.".to_owned()),
    );
    let then = steps_of(&kept.run, &kept.request, kept.agent.as_ref());
    let now = steps_of(&trial.run, &json!(trial.said), kept.agent.as_ref().and(Some(&trial.agent)));
    let is_drawn = |values: &[String]| trial.run.drawn_among(values.to_vec(), trial.compiled.source.get()) == values;
    let difference = difference(&then, now, kept.agent.is_some(), began, is_drawn);
    let mut bundle = None;
    if let Some((keep, name)) = keep {
        bundle = keep.write(runner, name, trial.bundle(&outcome), &mut outcome.warnings).await;
    }
    Ok(Rerun { outcome, difference, model_calls: line.model_calls(), bundle })
}

/// With each reply that a model, or a recording, gave in the run.
pub(crate) fn tape_of(run: &SandboxState, source: Source) -> Arc<Tape> {
    let tape = Tape::new(source);
    for (request, exchange) in run.whole_exchanges().filter(|(_, exchange)| exchange.source.is_some()) {
        tape.load(request, exchange.reply.clone());
    }
    tape.into()
}

/// What the test did before the agent's first step, and whether it did more later.
fn controls_of(run: &SandboxState) -> (Vec<Control>, bool) {
    let of_the_test = |control: &&Control| {
        matches!(control, Control::Clock { .. } | Control::Patch { .. } | Control::Arm { .. } | Control::Disarm)
    };
    let before = run.log().take_while(|item| matches!(item, LogItem::Control(_) | LogItem::Event(_)));
    let before = before.filter_map(|item| if let LogItem::Control(control) = item { Some(control) } else { None });
    let before: Vec<Control> = before.filter(of_the_test).cloned().collect();
    let has_more = run.controls().filter(of_the_test).count() > before.len();
    (before, has_more)
}

/// The last is the agent's end.
fn steps_of(run: &SandboxState, said: &Value, end: Option<&AgentEnd>) -> Vec<Done> {
    let step = |item| match item {
        LogItem::Call(entry) => {
            let result =
                entry.seen.as_ref().map_or_else(|error| json!({"error": error.to_string()}), |seen| json!(seen));
            Some(Done {
                name: format!("call {} ({})", entry.seq, entry.call.tool),
                what: json!({"args": entry.call.args, "result": result}),
            })
        }
        LogItem::Exchange(number, exchange) => {
            let Said { text, calls, .. } = &exchange.said;
            let what =
                json!({"text": text, "calls": calls, "stopped": exchange.stopped.as_ref().map(|stop| &stop.why)});
            Some(Done { name: format!("model call {number}"), what })
        }
        LogItem::Message(message) => message.words().filter(|_| !message.in_call).map(|(speaker, text)| {
            let name = if speaker == Speaker::Agent { "a message of the agent's" } else { "a message of the user's" };
            Done { name: name.to_owned(), what: json!({"text": text}) }
        }),
        LogItem::Control(_) | LogItem::Event(_) => None,
    };
    let what = json!({"ending": end.map(|end| end.ending), "answer": said["answer"], "claimed": said["claimed"]});
    run.log().filter_map(step).chain([Done { name: "the agent's end".to_owned(), what }]).collect()
}

/// A test's bundle does not say how its agent ended, and then `has_an_end` is false.
fn difference(
    then: &[Done],
    now: Vec<Done>,
    has_an_end: bool,
    began: Timestamp,
    is_drawn: impl Fn(&[String]) -> bool,
) -> Option<String> {
    let last = then.len() - 1;
    then.iter().zip(now).enumerate().find_map(|(place, (then, now))| {
        let how = match now.what["stopped"].as_str() {
            Some(why) if then.what["stopped"].is_null() => why.to_owned(),
            _ if then.name != now.name => format!("the kept run has {} there", then.name),
            _ if place == last && !has_an_end => return None,
            _ => apart_from_drawn(&then.what, &now.what, began, &is_drawn)?,
        };
        Some(format!("It first differs from the kept run at {}: {how}.", now.name))
    })
}

/// Where two values first differ, unless that is only in ids and times that have been drawn since `began`.
fn apart_from_drawn(
    then: &Value,
    now: &Value,
    began: Timestamp,
    is_drawn: impl Fn(&[String]) -> bool,
) -> Option<String> {
    let (old, new) = (then.to_string(), now.to_string());
    let [in_old, in_new] = [&old, &new].map(|text| BTreeSet::from_iter(candidates(text).map(|found| found.text)));
    let added: Vec<_> = candidates(&new).filter(|found| !in_old.contains(found.text)).collect();
    let drawn: Vec<String> = added.iter().map(|found| found.text.to_owned()).collect();
    let are_drawn = !added.is_empty() && added.iter().all(|found| found.is_fresh(began)) && is_drawn(&drawn);
    let gone: Vec<String> = in_old.difference(&in_new).map(|text| (*text).to_owned()).collect();
    first_difference(then, now, if are_drawn { [&gone, &drawn] } else { [&[], &[]] })
}

impl Player for KeptUser {
    fn reply<'a>(
        &'a self,
        _: &'a str,
        conversation: &'a [(Speaker, String)],
        aside: Arc<Sandbox>,
    ) -> Pin<Box<dyn Future<Output = UserReply> + Send + 'a>> {
        let kept = self.0.get().map_or(&[][..], Vec::as_slice);
        let (place, said) = (
            conversation.len().saturating_sub(1),
            conversation.last().map(|(_, text)| json!(text)).unwrap_or_default(),
        );
        let is_the_same = |text: &String| apart_from_drawn(&json!(text), &said, aside.made_at, |_| true).is_none();
        let reply = match (kept.get(place), kept.get(place + 1)) {
            (Some((_, text)), Some((Speaker::User, reply))) if is_the_same(text) => UserReply::Says(reply.clone()),
            (Some((_, text)), _) if is_the_same(text) => UserReply::Leaves,
            (Some((_, text)), _) => {
                UserReply::Fails(format!("{MISS}: the agent said {}, and now says {}", quote(text), show(&said)))
            }
            (None, _) => UserReply::Fails(format!("{MISS}: the kept conversation was over by then")),
        };
        Box::pin(std::future::ready(reply))
    }
}
