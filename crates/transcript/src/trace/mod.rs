//! Traces in OTLP/JSON, with spans by OpenTelemetry's conventions for generative AI or by OpenInference's.

mod conventions;
mod merge;
mod span;

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use stuntbox_kit::Problem;

use self::span::Span;
use crate::Transcript;

/// The spans of any number of export requests.
#[derive(Default)]
pub struct Spans(Vec<Span>);

impl Spans {
    pub fn add(&mut self, request: &Value) -> Result<(), Problem> {
        self.0.extend(span::read(request)?);
        Ok(())
    }

    /// One or more, the earliest first. Traces that share a conversation's id are its turns, and so are one.
    pub fn conversations(mut self) -> Result<Vec<Transcript>, Problem> {
        if let Some(problem) = self.0.iter().find_map(conventions::foreign_call) {
            return Err(problem);
        }
        // An exporter that was not answered sends a span again.
        let mut seen = HashSet::new();
        self.0.retain(|span| span.id.is_empty() || seen.insert((span.trace.clone(), span.id.clone(), span.start)));
        self.0.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));

        let mut shared = HashMap::new();
        for span in &self.0 {
            if let Some(conversation) = conventions::conversation_of(span) {
                shared.entry(&span.trace).or_insert(conversation);
            }
        }
        let (mut groups, mut places) = (Vec::<(&str, Vec<&Span>)>::new(), HashMap::new());
        for span in &self.0 {
            let id = shared.get(&span.trace).copied().unwrap_or(&span.trace);
            let place = *places.entry(id).or_insert(groups.len());
            match groups.get_mut(place) {
                Some((_, spans)) => spans.push(span),
                None => groups.push((id, vec![span])),
            }
        }
        groups.retain(|(_, spans)| spans.iter().any(|span| conventions::is_tool(span) || conventions::is_model(span)));
        if groups.is_empty() {
            return Err(Problem::new(
                "no span is of a model or a tool; they are marked by gen_ai.operation.name or openinference.span.kind",
            ));
        }
        let read =
            |(id, spans): &(&str, Vec<&Span>)| Ok(Transcript { id: Some((*id).to_owned()), ..merge::read(spans)? });
        groups.iter().map(read).collect()
    }
}

/// The one conversation in an export request.
pub fn read(request: &Value) -> Result<Transcript, Problem> {
    let mut spans = Spans::default();
    spans.add(request)?;
    <[Transcript; 1]>::try_from(spans.conversations()?).map(|[one]| one).map_err(|all| {
        Problem::new(format!(
            "holds {} traces, and a run is one; give the spans of one traceId, or of one conversation",
            all.len()
        ))
    })
}
