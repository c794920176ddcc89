//! Writing a run as a bundle.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use stuntbox_checks::{Judgment, grade};
use stuntbox_engine::config::RecordedWrite;
use stuntbox_engine::sandbox::{LogItem, RecordedCall, SandboxState};
use stuntbox_engine::secrets::Secrets;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::document::{parse_json, typed};

use super::decided::Decided;
use super::keys::{Keys, Masker};
use super::step::Step;
use super::{Review, label, open, recording, request_in};
use crate::digests::{self, Digests, checks_in};
use crate::migrate::BUNDLE_VERSION;
use crate::scenario::CompiledScenario;

/// A run that is about to become a bundle.
pub struct Draft<'a> {
    pub services: &'a ServiceRegistry,
    pub compiled: &'a CompiledScenario,
    pub run: &'a SandboxState,
    /// The keys that must not be in it.
    pub secrets: &'a Secrets,
    /// The bundle's other keys: those of the request for its outcome, `outcome`, `agent`, `trial`, `label` and `kept_at`.
    pub about: Map<String, Value>,
}

/// People edit the scenario and the checks, so those are indented. Each step has one line.
#[derive(Serialize)]
struct Written {
    version: u32,
    scenario: Value,
    steps: Vec<Box<RawValue>>,
    recorded: Box<RawValue>,
    digests: Digests,
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<Keys>,
    #[serde(flatten)]
    about: Value,
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    step: Step,
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded: Option<RecordedCall>,
}

impl Review {
    /// For [`Draft::about`]: what has been said of the run as it is now.
    pub fn about(&self, run: &SandboxState) -> Map<String, Value> {
        let mut about = Map::new();
        if let Some(asked) = self.asked.as_ref().filter(|asked| asked.revision == run.revision()) {
            about.extend(asked.request.as_object().cloned().unwrap_or_default());
            about.insert("outcome".to_owned(), json!(asked.outcome));
        }
        about.extend(self.agent_end(run).map(|agent| ("agent".to_owned(), json!(agent))));
        about.extend(self.label(run).map(|label| (label::KEY.to_owned(), json!(label))));
        about
    }
}

impl Draft<'_> {
    /// As JSON. It may take long: keep it off the async workers.
    pub fn into_text(mut self) -> String {
        let mut about = Value::Object(std::mem::take(&mut self.about));
        let mut scenario = parse_json(self.compiled.source.get().as_bytes()).unwrap_or_default();
        let request = request_in(&about);
        let recorded = recording::of(self.compiled, &scenario, &request, self.run);
        let mut masker = Masker::new(self.secrets, &json!([checks_in(&scenario), checks_in(&request)]));
        let lines = self.run.log_with_patches().filter_map(|(item, patch)| self.line(item, patch));
        let steps = lines.map(|line| one_line(&line, &mut masker)).collect();
        masker.mask(&mut scenario);
        masker.mask(&mut about);
        let recorded = one_line(&recorded, &mut masker);
        let mut calls =
            self.run.calls().iter().map(|entry| json!({"tool": entry.call.tool, "args": *entry.call.args})).collect();
        masker.mask(&mut calls);
        let run = Some(digests::of_run(&scenario, calls.as_array().into_iter().flatten()));
        let (digests, keys) = (Digests { run, ..Digests::of_checks(&scenario, &about) }, masker.into_keys());
        let mut written = Written { version: BUNDLE_VERSION, scenario, steps, recorded, digests, keys, about };
        if written.keys.is_some() {
            let decided = self.decided_by_keys(&written, &request).unwrap_or_default();
            written.keys = written.keys.map(|keys| Keys { decided, ..keys });
        }
        serde_json::to_string_pretty(&written).unwrap_or_default() + "\n"
    }

    /// None for what follows from the other steps.
    fn line(&self, item: LogItem<'_>, patch: Vec<RecordedWrite>) -> Option<Line> {
        let (step, recorded) = match item {
            LogItem::Call(entry) => (Step::of_call(entry), Some(RecordedCall::of(entry, patch, &self.run.config))),
            LogItem::Control(control) => (Step::of_control(control).with_writes(patch), None),
            LogItem::Message(message) if !message.in_call => (Step::of_message(message), None),
            LogItem::Exchange(_, exchange) => (Step::of_exchange(exchange), None),
            LogItem::Message(_) | LogItem::Event(_) => return None,
        };
        Some(Line { step, recorded })
    }

    /// The checks that come out otherwise with stand-ins for the keys.
    fn decided_by_keys(&self, written: &Written, request: &Value) -> Option<Vec<Decided>> {
        let document = parse_json(&serde_json::to_vec(written).ok()?).ok()?;
        let opened = open(self.services, &document).ok()?;
        let judgments: &[Judgment] = &opened.judgments;
        let real = grade(self.compiled, self.run, typed(request).ok()?, judgments).ok()?;
        let masked = opened.doubts.grade(&opened.compiled, &opened.run, &opened.request, judgments).ok()?;
        Some(Decided::between(&real.checks, &masked.checks, self.secrets))
    }
}

fn one_line(value: &impl Serialize, masker: &mut Masker<'_>) -> Box<RawValue> {
    let text = to_raw_value(value).unwrap_or_default();
    masker.mask_json(text.get()).map_or(text, |masked| RawValue::from_string(masked).unwrap_or_default())
}
