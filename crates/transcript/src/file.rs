//! The conversations in a file's documents, whichever way they were saved.

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::items;

use crate::trace::Spans;
use crate::{Transcript, messages};

/// Where a request to a model has its messages.
const MESSAGES: [&str; 4] = ["messages", "contents", "input", "history"];
const SPANS: [&str; 3] = ["resourceSpans", "resource_spans", "batches"];

pub struct Conversation<'a> {
    pub transcript: Transcript,
    /// A bundle's own.
    pub scenario: Option<&'a Value>,
}

/// One or more. A mistake comes with the index of its document, where that is known.
pub fn read(documents: &[Value]) -> Result<Vec<Conversation<'_>>, (Option<usize>, Problem)> {
    let alone = |transcript| Conversation { transcript, scenario: None };
    if documents.first().is_some_and(is_message) {
        return Ok(vec![alone(messages::read(documents).map_err(|problem| (None, problem))?)]);
    }
    let (mut found, mut spans) = (Vec::new(), None::<Spans>);
    for (index, document) in documents.iter().enumerate() {
        let here = |problem| (Some(index), problem);
        let list = document.as_array().filter(|list| !list.is_empty() && !list.iter().any(is_message));
        for (place, one) in list.map_or(std::slice::from_ref(document), Vec::as_slice).iter().enumerate() {
            let here = |problem: Problem| here(if list.is_some() { problem.in_item(place) } else { problem });
            match SPANS.iter().any(|key| one.get(key).is_some()) {
                true => spans.get_or_insert_default().add(one).map_err(here)?,
                false => found.extend(conversations(one).map_err(here)?),
            }
        }
    }
    if let Some(spans) = spans {
        let only = (documents.len() == 1 && documents[0].is_object()).then_some(0);
        found.extend(spans.conversations().map_err(|problem| (only, problem))?.into_iter().map(alone));
    }
    if found.is_empty() {
        return Err((None, Problem::new("the file holds no trace and no messages")));
    }
    Ok(found)
}

fn is_message(value: &Value) -> bool {
    ["role", "type", "parts"].iter().any(|key| value.get(key).is_some())
}

fn conversations(document: &Value) -> Result<Vec<Conversation<'_>>, Problem> {
    let transcripts = match (document, MESSAGES.iter().find(|key| document[key].is_array())) {
        (Value::Array(list), _) => vec![messages::read(list)?],
        (_, Some(key)) => {
            let transcript = messages::read(items(document, key)).map_err(|problem| problem.under(key))?;
            vec![Transcript { tools: items(document, "tools").to_vec(), ..transcript }]
        }
        _ if document["trace"].is_object() => {
            let mut spans = Spans::default();
            let read = spans.add(&document["trace"]).and_then(|()| spans.conversations());
            read.map_err(|problem| problem.under("trace"))?
        }
        _ => {
            return Err(Problem::new(
                "must be a trace in OTLP/JSON, a list of messages, or an object with `trace` or `messages`",
            ));
        }
    };
    Ok(transcripts
        .into_iter()
        .map(|transcript| Conversation { transcript, scenario: document.get("scenario") })
        .collect())
}
