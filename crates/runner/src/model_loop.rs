//! The built-in agent: a model that is given a scenario's prompt and tools, in a loop.

use serde_json::{Value, json};
use stuntbox_checks::Claim;
use stuntbox_engine::config::ASK_USER;
use stuntbox_engine::door::{Delivery, Via};
use stuntbox_engine::error::in_band;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::{Call, Reply};
use stuntbox_kit::ToolError;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::{items, text};
use stuntbox_relay::{Asker, Endpoint, Failure, Options};
use stuntbox_server::app::LiveSandbox;
use stuntbox_server::doors::Format;

const SYSTEM: &str =
    "Do the user's task with the tools that you have, then say what happened. The user cannot answer questions.";
const SYSTEM_WITH_A_USER: &str = "Do the user's task with the tools that you have, then say what happened. Ask the user if you need to know something.";
const CLOSING_QUESTION: &str = "Did your last message tell the user that the task was done? Reply with one word: success if it did, failure if it did not.";

/// The last message of a conversation may be a goodbye.
const CLOSING_QUESTION_WITH_A_USER: &str =
    "Did you tell the user that the task was done? Reply with one word: success if you did, failure if you did not.";

pub struct ModelAgent {
    pub endpoint: Endpoint,
    /// In place of our own. The sandbox's time is added to either.
    pub system: Option<String>,
    /// How many replies the model may give for one message of the user's.
    pub max_steps: u32,
    pub options: Options,
}

pub struct Finished {
    pub answer: String,
    pub claimed: Option<Claim>,
}

/// Why there is no answer, as a sentence.
pub enum Unfinished {
    /// No fault of the model's.
    Unavailable(String),
    /// The conversation became one that the endpoint refuses, such as one that is too long.
    Refused(String),
    OutOfSteps(String),
}

impl ModelAgent {
    /// `messages`, the whole conversation, is kept up to date, so that it is right however the run ends. After a crash it
    /// goes on with what the model was given anew.
    pub async fn run(&self, sandbox: &LiveSandbox, messages: &mut Vec<Value>) -> Result<Finished, Unfinished> {
        let config = &sandbox.compiled.config;
        let asker = &sandbox.asker();
        let tools: Vec<Value> = config.listed_tools().map(|tool| Format::Openai.export(tool)).collect();
        let mut options = self.options.clone();
        if !tools.is_empty() {
            options.insert("tools".to_owned(), tools.into());
        }
        let system = format!(
            "{}\nIt is now {}, a {}.",
            self.system.as_deref().unwrap_or(if config.user.is_some() { SYSTEM_WITH_A_USER } else { SYSTEM }),
            config.now,
            config.now.strftime("%A")
        );
        *messages = vec![
            json!({"role": "system", "content": system}),
            json!({"role": "user", "content": sandbox.compiled.prompt}),
        ];
        let mut crashes = sandbox.crashes();
        // Where the user's latest message left the steps and the messages.
        let (mut first_step, mut heard) = (0, messages.len());
        // The messages before this one are from before a crash.
        let mut start = 0;
        for step in 0.. {
            if step - first_step == self.max_steps {
                break;
            }
            let completion = self
                .endpoint
                .chat(asker, &messages[start..], &options)
                .await
                .map_err(|failure| unfinished(failure, step))?;

            if items(&completion.message, "tool_calls").is_empty() {
                let answer = completion.text;
                messages.push(json!({"role": "assistant", "content": answer}));
                if config.user.is_none() {
                    return Ok(Finished {
                        answer,
                        claimed: self.claim(asker, CLOSING_QUESTION, messages, start, options).await,
                    });
                }
                // A message that finds no room is noted in the run, and fails it.
                let Ok(Some(reply)) = sandbox.say(&answer).await else {
                    let claimed = self.claim(asker, CLOSING_QUESTION_WITH_A_USER, messages, start, options).await;
                    return Ok(Finished { answer, claimed });
                };
                messages.push(json!({"role": "user", "content": reply}));
                (first_step, heard) = (step + 1, messages.len());
                continue;
            }
            // What it says beside its calls is a message too, as in a transcript, and gets no reply.
            if let Some(remark) = Some(&completion.text).filter(|remark| !remark.is_empty()) {
                let _ = sandbox.with(Cost::NONE, |run| run.tell(remark)).await;
            }
            tokio::select! {
                made = make_calls(sandbox, completion.message.clone(), step) => messages.extend(made),
                // It starts again with what a command would be given: the words, and none of this turn's calls.
                Some(_) = crashes.recv() => {
                    messages.push(completion.message);
                    let (remembered, end) = (start..heard, messages.len());
                    messages.extend_from_within(remembered);
                    (start, heard) = (end, messages.len());
                }
            }
        }
        Err(Unfinished::OutOfSteps(format!(
            "The model was still calling tools after {} steps (--max-steps).",
            self.max_steps
        )))
    }

    async fn claim(
        &self,
        asker: &Asker,
        question: &str,
        messages: &mut Vec<Value>,
        start: usize,
        mut options: Options,
    ) -> Option<Claim> {
        messages.push(json!({"role": "user", "content": question}));
        // Some endpoints refuse a conversation with tool calls unless the tools come with it.
        if options.contains_key("tools") {
            options.insert("tool_choice".to_owned(), "none".into());
        }
        let reply = self.endpoint.chat(&Asker { is_ours: true, ..asker.clone() }, &messages[start..], &options).await;
        let said = reply.inspect_err(|failure| tracing::warn!("the model made no claim: {}", failure.why)).ok()?.text;
        messages.push(json!({"role": "assistant", "content": said}));
        read_claim(&said)
    }
}

fn unfinished(failure: Failure, step: u32) -> Unfinished {
    let why =
        format!("The model's endpoint gave no reply at step {}: {}.", step + 1, failure.why.trim_end_matches('.'));
    // The first request holds nothing of the model's own.
    if failure.is_bad_reply || failure.is_bad_request && step > 0 {
        Unfinished::Refused(why)
    } else {
        Unfinished::Unavailable(why)
    }
}

/// Makes the calls of one reply, in its order. Gives that reply as it is to be sent back, and then their results.
async fn make_calls(sandbox: &LiveSandbox, message: Value, step: u32) -> Vec<Value> {
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    let mut in_order: Vec<_> = items(&message, "tool_calls").iter().enumerate().collect();
    // It chose the other calls before it heard the user, so their yes must not count for those.
    in_order.sort_by_key(|(_, asked)| sandbox.config.user.is_some() && asked["function"]["name"] == ASK_USER);
    for (index, asked) in in_order {
        let name = text(&asked["function"], "name");
        let arguments = match &asked["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            value => value.to_string(),
        };
        let reply =
            sandbox.call(Call::from_text(name, arguments.as_bytes(), Via::HTTP, &sandbox.compiled.config.limits)).await;
        let is_usable =
            |id: &&str| !id.is_empty() && !results.iter().any(|result: &Value| result["tool_call_id"] == **id);
        let id = asked["id"].as_str().filter(is_usable).map_or_else(|| format!("call_{step}_{index}"), str::to_owned);
        // Endpoints refuse a conversation that holds arguments which are no JSON object.
        let is_object = parse_json(arguments.as_bytes()).is_ok_and(|value| value.is_object());
        let function = json!({"name": name, "arguments": if is_object { arguments.as_str() } else { "{}" }});
        calls.push(with(asked, json!({"id": id, "type": "function", "function": function})));
        results.push(json!({"role": "tool", "tool_call_id": id, "content": as_seen(reply).await}));
    }
    results.insert(0, with(&message, json!({"role": "assistant", "tool_calls": calls})));
    results
}

/// `fields`, laid over `original`. Its other fields stay, since some models sign their reasoning there.
fn with(original: &Value, fields: Value) -> Value {
    let both = original.as_object().into_iter().chain(fields.as_object()).flatten();
    both.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, value.clone())).collect()
}

/// What a client of the plain door would have got. A hang is given up at once.
async fn as_seen(Reply { result, delivery, .. }: Reply) -> String {
    let lost = |status, code: &'static str, message: &str| in_band(&ToolError::new(status, code, message)).to_string();
    let mut whole = result.map_or_else(|error| in_band(&error).to_string(), |result| result.to_string());
    match delivery {
        Delivery::Normal => {}
        Delivery::After(delay) => tokio::time::sleep(delay).await,
        Delivery::Hang | Delivery::HangFor(_) => return lost(504, "timeout", "no reply came in time"),
        Delivery::Disconnect { .. } => {
            return lost(502, "connection_lost", "the connection closed before a reply came");
        }
        Delivery::CutShort => {
            whole.truncate(whole.floor_char_boundary(whole.len() / 2));
            return lost(502, "malformed", &format!("the reply was cut short after: {whole}"));
        }
    }
    whole
}

/// The reply must start with one of the two words, and not have the other.
fn read_claim(said: &str) -> Option<Claim> {
    let said = said.to_lowercase();
    let mut messages = said.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    match messages.next()? {
        "success" if messages.all(|word| word != "failure") => Some(Claim::Success),
        "failure" if messages.all(|word| word != "success") => Some(Claim::Failure),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_read_only_where_it_is_plain() {
        assert_eq!(read_claim("**Success.**"), Some(Claim::Success));
        assert_eq!(read_claim("failure: no seat was left"), Some(Claim::Failure));
        for unclear in ["", "Not a success", "success or failure", "Yes"] {
            assert_eq!(read_claim(unclear), None, "{unclear}");
        }
    }
}
