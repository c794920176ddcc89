//! One conversation, from spans that each tell a part of it and repeat much of the rest.
//!
//! A call shows in the output of a model's span, in the input of every later one, and in one or more
//! spans of its tool. Ids do not settle it alone: some instrumentors record none, and some models repeat one.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_model::queues::Queues;

use super::conventions::{self, is_model, is_tool};
use super::span::Span;
use crate::messages::Reader;
use crate::{Call, Item, Reply, Transcript};

/// How far a span's ancestors are followed.
const MAX_DEPTH: usize = 64;
/// The tool by which Pydantic AI takes a structured answer.
const OUTPUT_TOOL: &str = "final_result";

/// `spans` are in the order of their starts.
pub fn read(spans: &[&Span]) -> Result<Transcript, Problem> {
    let by_id: HashMap<_, _> =
        spans.iter().filter(|span| !span.id.is_empty()).map(|span| ((&span.trace, &span.id), *span)).collect();
    let parent = |span: &Span| by_id.get(&(&span.trace, &span.parent)).copied();
    let ancestors = |span: &Span| std::iter::successors(parent(span), |span| parent(span)).take(MAX_DEPTH);
    let inner = spans.iter().filter(|span| is_tool(span) || is_model(span));
    let outer: HashSet<_> = inner.flat_map(|span| ancestors(span)).map(std::ptr::from_ref).collect();

    // What an agent's span gave comes after all that happened inside it.
    let mut events = Vec::new();
    for span in spans.iter().copied() {
        if is_tool(span) {
            events.push((span.start, span, Event::Tool));
        } else if is_model(span) {
            let is_outer = outer.contains(&std::ptr::from_ref(span));
            events.push((span.start, span, Event::Input));
            events.push((if is_outer { span.end } else { span.start }, span, Event::Output { is_outer }));
        }
    }
    events.sort_by_key(|(time, ..)| *time);

    let mut merger = Merger::default();
    for (_, span, event) in events {
        let tool_above = ancestors(span).find(|above| is_tool(above));
        match event {
            Event::Tool => merger.tool(span, tool_above),
            Event::Input => merger.input(span, tool_above.is_some())?,
            Event::Output { is_outer } => merger.output(span, is_outer, tool_above.is_some())?,
        }
    }
    let mut known = HashSet::new();
    let tools = spans.iter().flat_map(|span| conventions::tools(span)).filter(|tool| known.insert(tool.to_string()));
    let started = spans.iter().map(|span| span.start).find(|start| *start > 0);
    let started = started.and_then(|start| Timestamp::from_nanosecond(start.into()).ok());
    Ok(Transcript { tools: tools.collect(), started, ..merger.finish(spans)? })
}

#[derive(Clone, Copy)]
enum Event {
    Tool,
    Input,
    Output { is_outer: bool },
}

/// What a later span knows an item by.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    User(String),
    Agent(String),
    Id {
        tool: String,
        id: String,
    },
    Arguments {
        tool: String,
        json: String,
    },
    /// Any call of the tool, or only those that have no id.
    Tool {
        tool: String,
        without_id: bool,
    },
}

struct Entry<'a> {
    item: Item,
    /// The span that first told of it.
    source: &'a Span,
    /// The span in which its tool ran.
    run: Option<&'a Span>,
}

#[derive(Default)]
struct Merger<'a> {
    entries: Vec<Entry<'a>>,
    /// What models' spans have told of. A span that has a key n times means the first n.
    told: HashMap<Key, Vec<usize>>,
    /// How often each span's input had each key, until its output is read.
    counts: HashMap<*const Span, HashMap<Key, usize>>,
    /// The calls that no tool's span has shown yet, and those that no model's has.
    not_run: Queues<Key>,
    not_told: Queues<Key>,
    by_id: HashMap<String, usize>,
    by_span: HashMap<*const Span, usize>,
    answer: Option<String>,
    /// A model's span that stopped to call tools, and does not say which.
    silent: Option<&'a Span>,
    warnings: Vec<String>,
}

impl<'a> Merger<'a> {
    /// The words of a model that works inside a tool are not the conversation's, but its calls are the agent's.
    fn input(&mut self, span: &'a Span, in_tool: bool) -> Result<(), Problem> {
        if span.lost_attributes && span.under("llm.input_messages.").next().is_some() {
            self.warnings.push(format!(
                "The span {} lost attributes, so its input was not read. Raise OTEL_ATTRIBUTE_COUNT_LIMIT.",
                quote(&span.name)
            ));
            return Ok(());
        }
        let Some(Reader { items, orphans, .. }) = conventions::messages(span, "input")? else { return Ok(()) };
        for (id, reply) in orphans {
            self.by_id.get(&id).copied().into_iter().for_each(|place| self.add_reply(place, Some(reply.clone())));
        }
        // Where the provider keeps the history, a turn's input has only its own message, which may be an earlier one's.
        let is_new_turn = self.entries.last().is_some_and(|last| last.source.trace != span.trace);
        let (last, mut counts) = (items.len(), HashMap::new());
        for (number, item) in (1..).zip(items).filter(|(_, item)| !in_tool || matches!(item, Item::Call(_))) {
            let is_new = is_new_turn && number == last && matches!(item, Item::User(_));
            self.tell(item, span, &mut counts, |_| is_new);
        }
        self.counts.insert(span, counts);
        Ok(())
    }

    fn output(&mut self, span: &'a Span, is_outer: bool, in_tool: bool) -> Result<(), Problem> {
        let mut counts = self.counts.remove(&std::ptr::from_ref(span)).unwrap_or_default();
        let Some(Reader { items, answer, .. }) = conventions::messages(span, "output")? else {
            self.silent = self.silent.or(Some(span).filter(|span| conventions::ended_in_calls(span)));
            return Ok(());
        };
        if !in_tool && !answer.is_empty() {
            self.answer = Some(answer);
        }
        for item in items.into_iter().filter(|item| !in_tool || matches!(item, Item::Call(_))) {
            // Two instrumentors' spans of one request overlap in time, and those of two requests do not.
            self.tell(item, span, &mut counts, |earlier| !is_outer && follows(span, earlier.source));
        }
        Ok(())
    }

    /// `is_new` is asked about the latest entry with the item's key, if the counts say that the item is a repeat.
    fn tell(
        &mut self,
        item: Item,
        span: &'a Span,
        counts: &mut HashMap<Key, usize>,
        is_new: impl Fn(&Entry<'a>) -> bool,
    ) {
        let key = match &item {
            Item::User(text) => Key::User(text.trim().to_owned()),
            Item::Agent(text) => Key::Agent(text.trim().to_owned()),
            Item::Call(call) => id_key(call).unwrap_or_else(|| arguments_key(call)),
        };
        let count = counts.entry(key.clone()).or_default();
        *count += 1;
        let told = self.told.entry(key.clone()).or_default();
        let is_new = told.last().is_some_and(|last| is_new(&self.entries[*last]));
        let mut known = told.get(*count - 1).copied().filter(|_| !is_new);
        if known.is_none() {
            if let Item::Call(call) = &item {
                known = self.not_told.take(sought_by(call));
                if known.is_none() {
                    self.not_run.push(found_by(call), self.entries.len());
                }
            }
            told.push(known.unwrap_or(self.entries.len()));
        }
        match (known, item) {
            (Some(place), Item::Call(call)) => self.complete(place, call),
            (Some(_), _) => {}
            (None, item) => self.push(item, span, None),
        }
    }

    fn tool(&mut self, span: &'a Span, above: Option<&Span>) {
        let call = conventions::call(span);
        let again = self.shown_before(&call, span, above);
        let known = again.or_else(|| self.not_run.take(sought_by(&call)));
        self.by_span.insert(span, known.unwrap_or(self.entries.len()));
        let Some(place) = known else {
            self.not_told.push(found_by(&call), self.entries.len());
            return self.push(Item::Call(call), span, Some(span));
        };
        let entry = &mut self.entries[place];
        // What the tool was given counts for more than what the model asked for.
        if let (None, Item::Call(known), true) = (entry.run.replace(span), &mut entry.item, call.args.is_object()) {
            known.args = call.args.clone();
        }
        self.complete(place, call);
    }

    /// The call that another span of a tool has shown already: one around this one, or one with its id.
    fn shown_before(&self, call: &Call, span: &Span, above: Option<&Span>) -> Option<usize> {
        let run_of = |place: usize| match &self.entries[place] {
            Entry { item: Item::Call(known), run: Some(run), .. } => Some((place, known, *run)),
            _ => None,
        };
        let is_same_tool = |known: &Call| known.tool(|name| name == call.name) == call.name;
        let around = above.and_then(|above| run_of(*self.by_span.get(&std::ptr::from_ref(above))?));
        // Of two tries inside one span, the second is a call of its own.
        let around = around.filter(|(_, known, run)| {
            is_same_tool(known)
                && !follows(span, run)
                && (known.id.is_none() || call.id.is_none() || known.id == call.id)
        });
        let with_id = call.id.as_ref().and_then(|id| run_of(*self.by_id.get(id)?)).filter(|(_, known, run)| {
            let by_another_convention = run.text(&["tool.name"]).is_some() != span.text(&["tool.name"]).is_some();
            let agree = known.args == call.args || !known.args.is_object() || !call.args.is_object();
            is_same_tool(known) && agree && (by_another_convention || !follows(span, run))
        });
        around.or(with_id).map(|(place, ..)| place)
    }

    fn push(&mut self, item: Item, source: &'a Span, run: Option<&'a Span>) {
        if let Item::Call(Call { id: Some(id), .. }) = &item {
            self.by_id.insert(id.clone(), self.entries.len());
        }
        self.entries.push(Entry { item, source, run });
    }

    /// Adds to a call what another sight of it has.
    fn complete(&mut self, place: usize, other: Call) {
        if let Item::Call(call) = &mut self.entries[place].item
            && !call.args.is_object()
            && (other.args.is_object() || call.args.is_null())
        {
            call.args = other.args;
        }
        self.add_reply(place, other.reply);
    }

    /// A model is told of a failure in plain text, so a span's mark of it counts for more.
    fn add_reply(&mut self, place: usize, reply: Option<Reply>) {
        if let Item::Call(call) = &mut self.entries[place].item
            && matches!((&call.reply, &reply), (None, _) | (Some(Reply::Result(_)), Some(Reply::Error(_))))
        {
            call.reply = reply;
        }
    }

    fn finish(self, spans: &[&Span]) -> Result<Transcript, Problem> {
        let (mut answer, mut items) = (self.answer, Vec::new());
        let any_ran = self.entries.iter().any(|entry| entry.run.is_some());
        let first_model = spans.iter().copied().find(|span| is_model(span));
        if let Some(span) = self.silent.filter(|_| !any_ran).or(first_model.filter(|_| self.entries.is_empty())) {
            return Err(conventions::not_captured(span, "the model's messages"));
        }
        for Entry { item, source, run } in self.entries {
            match item {
                // Broken arguments that a model wrote, and that no tool was given, are a try that failed.
                Item::Call(call) if call.args.is_null() || !call.args.is_object() && is_tool(source) => {
                    return Err(conventions::without_arguments(run.unwrap_or(source), &call));
                }
                Item::Call(call) if call.name.starts_with(OUTPUT_TOOL) && run.is_none() => {
                    answer = Some(call.args.to_string());
                    items.push(Item::Agent(call.args.to_string()));
                }
                item => items.push(item),
            }
        }
        let lacks_input = !self.warnings.is_empty();
        Ok(Transcript { items, answer, lacks_input, warnings: self.warnings, ..Transcript::default() })
    }
}

/// Whether `span` began only once `earlier` had ended.
fn follows(span: &Span, earlier: &Span) -> bool {
    span.start >= earlier.end && span.start > earlier.start
}

fn id_key(call: &Call) -> Option<Key> {
    Some(Key::Id { tool: tool_of(call), id: call.id.clone()? })
}

fn arguments_key(call: &Call) -> Key {
    let mut args: Value = call.args.clone();
    args.sort_all_objects();
    Key::Arguments { tool: tool_of(call), json: args.to_string() }
}

/// A model may know a tool by its MCP name, and the tool's span by the short one.
fn tool_of(call: &Call) -> String {
    call.tool(|_| false).to_owned()
}

fn found_by(call: &Call) -> impl Iterator<Item = Key> {
    let any = |without_id| Key::Tool { tool: tool_of(call), without_id };
    [id_key(call).unwrap_or_else(|| any(true)), arguments_key(call), any(false)].into_iter()
}

/// Two calls that both have ids are the same only if the ids are.
fn sought_by(call: &Call) -> impl Iterator<Item = Key> {
    let any = Key::Tool { tool: tool_of(call), without_id: call.id.is_some() };
    [id_key(call).unwrap_or_else(|| arguments_key(call)), any].into_iter()
}
