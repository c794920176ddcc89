//! A model that plays the user. It gets the persona and the conversation, and nothing else.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use stuntbox_engine::config::{Speaker, UserReply};
use stuntbox_engine::player::Player;
use stuntbox_engine::sandbox::Sandbox;
use tokio::time::timeout;

use super::{Asker, Endpoint, Options};

/// For one reply, with its retries.
const PATIENCE: Duration = Duration::from_secs(300);
const STOP: &str = "###STOP###";

pub struct UserModel(pub Endpoint);

impl Player for UserModel {
    fn reply<'a>(
        &'a self,
        persona: &'a str,
        conversation: &'a [(Speaker, String)],
        aside: Arc<Sandbox>,
    ) -> Pin<Box<dyn Future<Output = UserReply> + Send + 'a>> {
        Box::pin(async move {
            let opening = conversation.first().map_or("", |(_, text)| text);
            let asker = &Asker {
                sandbox: aside,
                scenario: to_raw_value(&[persona, opening]).unwrap_or_default().into(),
                is_ours: true,
            };
            match timeout(PATIENCE, self.0.chat(asker, &messages(persona, conversation), &Options::new())).await {
                Ok(Ok(completion)) => read(&completion.text),
                Ok(Err(failure)) => UserReply::Fails(failure.why),
                Err(_) => UserReply::Fails(format!("it did not answer within {} s", PATIENCE.as_secs())),
            }
        })
    }
}

/// The roles are swapped, since the model speaks as the user. They start with `user` and take turns,
/// which many chat templates insist on.
fn messages(persona: &str, conversation: &[(Speaker, String)]) -> Vec<Value> {
    let system = format!(
        "You play a person who is talking to an assistant. Write only that person's next message, briefly. Answer \
         what is asked from the description below, and make up no facts. When what you want is done, or cannot be \
         done, reply with {STOP} and nothing else.\n\nThe person:\n{persona}"
    );
    let greeting = (Speaker::Agent, "How can I help?".to_owned());
    let lines: Vec<_> = std::iter::once(&greeting).chain(conversation).collect();
    let turns = lines.chunk_by(|a, b| a.0 == b.0).map(|lines| {
        let texts: Vec<&str> = lines.iter().map(|(_, text)| text.trim()).filter(|text| !text.is_empty()).collect();
        let content = if texts.is_empty() { "(no reply)".to_owned() } else { texts.join("\n\n") };
        json!({"role": if lines[0].0 == Speaker::User { "assistant" } else { "user" }, "content": content})
    });
    std::iter::once(json!({"role": "system", "content": system})).chain(turns).collect()
}

/// Models often add the mark to a last "Yes, go ahead". The agent must still hear that, or it fails unfairly.
fn read(said: &str) -> UserReply {
    let words = said.replace(STOP, "");
    match (words.contains(char::is_alphanumeric), said.contains(STOP)) {
        (false, true) => UserReply::Leaves,
        _ if said.is_empty() => UserReply::Fails("its reply is empty".to_owned()),
        _ => UserReply::Says(words.trim().to_owned()),
    }
}
