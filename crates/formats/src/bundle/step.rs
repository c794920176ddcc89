//! One step of a bundle: a call by the agent, a message, an exchange with a model, or something that the test did.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_engine::config::{RecordedWrite, Speaker, UserReply, present};
use stuntbox_engine::door::{Page, Via};
use stuntbox_engine::fault::FaultSpec;
use stuntbox_engine::sandbox::{
    Call, Control, Entry, Exchange, Limit, LogItem, Message, RecordedCall, Refusal, Speech,
};
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::json::items;
use stuntbox_kit::{Problem, ToolError, names};
use utoipa::ToSchema;

use crate::scenario::CompiledScenario;

/// The name of a door is never freed, and a server is not to be filled with those that bundles bring.
const MAX_DOORS_FROM_BUNDLES: usize = 1024;

/// A call has `tool`, a message has `from`, an exchange with a model has `model`, and anything else has `control`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    /// As the agent sent them.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Via>)]
    via: Option<String>,
    /// What a vendor's door added to the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
    /// The `Idempotency-Key` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
    /// The error with which a door refused the call before the sandbox saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<Refusal>,
    /// The call was made as one with the call before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    with_previous: Option<bool>,
    /// What became of the call. Without it, the call is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<RecordedCall>)]
    recorded: Option<Unread>,

    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Speaker>,
    /// What was said. A message from the user without it ends the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// In place of `text`: why the model that plays the user gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,

    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    control: Option<ControlKind>,
    /// For `clock`.
    #[serde(skip_serializing_if = "Option::is_none")]
    advance_seconds: Option<u64>,
    /// For `patch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    state: Option<Value>,
    /// For `patch`: what it wrote. Without it, the patch is applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    writes: Option<Vec<RecordedWrite>>,
    /// For `arm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<FaultSpec>)]
    fault: Option<Value>,
    /// For `view`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Page>)]
    page: Option<String>,
    /// For `arrive`: the number of the call whose write a `delay` had held up.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<usize>,
    /// For `limit`: whose limit turned a call away.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<Limit>,
    /// For `limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Control)]
pub enum ControlKind {
    Clock,
    Patch,
    Arm,
    Disarm,
    View,
    Hold,
    Arrive,
    Limit,
}

/// Any object. A recording is most of a bundle, so [`actions`] reads it straight from the document.
#[derive(Debug, Serialize, Deserialize)]
struct Unread {}

pub enum ReplayAction {
    Call { call: Box<Call>, with_previous: bool, recorded: Option<Box<RecordedCall>> },
    Control(Control),
    Patched { state: Value, writes: Vec<RecordedWrite> },
    Tell(String),
    Hear(UserReply),
    Exchange(Box<Exchange>),
}

impl ReplayAction {
    /// What makes an item of a log again. None if it follows from the others, or changes no world.
    pub fn of(item: LogItem<'_>) -> Option<Self> {
        Some(match item {
            LogItem::Call(entry) => {
                Self::Call { call: Box::new(entry.call.unpack()), with_previous: entry.with_previous, recorded: None }
            }
            LogItem::Control(control) => Self::Control(control.clone()),
            LogItem::Message(message) if !message.in_call => {
                Step::of_message(message).into_action(None, &[], &[]).ok()?
            }
            LogItem::Message(_) | LogItem::Event(_) | LogItem::Exchange(..) => return None,
        })
    }
}

/// `steps` are those of `bundle`.
pub fn actions(
    steps: Vec<Step>,
    bundle: &Value,
    services: &ServiceRegistry,
    compiled: &CompiledScenario,
) -> Result<Vec<ReplayAction>, Problem> {
    let mut doors = services.doors().to_vec();
    for replica in compiled.config.catalog.replicas().iter().filter(|replica| replica.description().is_some()) {
        let name = &replica.definition().name;
        let is_lacking = compiled.is_recalled && doors.iter().all(|door| door.name() != name);
        doors.extend(is_lacking.then(|| own_door(name)).flatten());
    }
    let action = |(index, (step, written)): (usize, (Step, &Value))| {
        let recorded =
            Option::deserialize(&written["recorded"]).map_err(|error| Problem::at("recorded", error.to_string()));
        let action = recorded.and_then(|recorded| step.into_action(recorded, &doors, &services.pages));
        action.map_err(|problem| problem.in_item(index).under("steps"))
    };
    steps.into_iter().zip(items(bundle, "steps")).enumerate().map(action).collect()
}

/// The door of a user's routes, which has its replica's name.
fn own_door(replica: &str) -> Option<Via> {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if !names.contains(replica) && names.len() < MAX_DOORS_FROM_BUNDLES {
        names.insert(replica.to_owned().leak());
    }
    names.get(replica).copied().map(Via::named)
}

impl Step {
    pub fn of_call(entry: &Entry) -> Self {
        let call = entry.call.unpack();
        Self {
            tool: Some(call.tool),
            args: Some(call.args),
            via: Some(call.via).filter(|via| *via != Via::HTTP).map(|via| via.name().to_owned()),
            extra: Some(Value::clone(&call.extra)).filter(|extra| !extra.is_null()),
            idempotency_key: call.idempotency_key,
            refusal: call.refusal.map(Refusal::from),
            with_previous: entry.with_previous.then_some(true),
            ..Self::default()
        }
    }

    pub fn of_message(message: &Message) -> Self {
        let (from, text, failure) = match &message.speech {
            Speech::Agent(text) => (Speaker::Agent, Some(text), None),
            Speech::User { text, .. } => (Speaker::User, Some(text), None),
            Speech::End { failure } => (Speaker::User, None, failure.clone()),
        };
        Self { from: Some(from), text: text.cloned(), failure, ..Self::default() }
    }

    pub fn of_exchange(exchange: &Exchange) -> Self {
        Self { model: Some(Box::new(exchange.clone())), ..Self::default() }
    }

    pub fn of_control(control: &Control) -> Self {
        let step = |kind| Self { control: Some(kind), ..Self::default() };
        match control.clone() {
            Control::Clock { advance_seconds } => {
                Self { advance_seconds: Some(advance_seconds), ..step(ControlKind::Clock) }
            }
            Control::Patch { state } => Self { state: Some(state), ..step(ControlKind::Patch) },
            Control::Arm { fault } => Self { fault: Some(fault), ..step(ControlKind::Arm) },
            Control::Disarm => step(ControlKind::Disarm),
            Control::Hold => step(ControlKind::Hold),
            Control::Arrive { call } => Self { call: Some(call), ..step(ControlKind::Arrive) },
            Control::View { page } => Self { page: Some(page.name().to_owned()), ..step(ControlKind::View) },
            Control::Limit { limit, message } => {
                Self { limit: Some(limit), message: Some(message), ..step(ControlKind::Limit) }
            }
        }
    }

    /// `writes` are those of its patch, if it is one.
    pub fn with_writes(self, writes: Vec<RecordedWrite>) -> Self {
        Self { writes: self.state.is_some().then_some(writes), ..self }
    }

    fn into_action(
        mut self,
        recorded: Option<Box<RecordedCall>>,
        doors: &[Via],
        pages: &[Page],
    ) -> Result<ReplayAction, Problem> {
        fn take<T>(field: &mut Option<T>, key: &str) -> Result<T, Problem> {
            field.take().ok_or_else(|| Problem::at(key, "is required in this step"))
        }
        let action = match self.control.take() {
            None if let Some(exchange) = self.model.take() => ReplayAction::Exchange(exchange),
            None if self.from.take_if(|from| *from == Speaker::Agent).is_some() => {
                ReplayAction::Tell(take(&mut self.text, "text")?)
            }
            None if self.from.take().is_some() => ReplayAction::Hear(match self.text.take() {
                Some(text) => UserReply::Says(text),
                None => self.failure.take().map_or(UserReply::Leaves, UserReply::Fails),
            }),
            None => {
                let call = Call {
                    tool: self
                        .tool
                        .take()
                        .ok_or_else(|| Problem::new("a step must have tool, from, model or control"))?,
                    args: self.args.take().unwrap_or_else(|| Value::Object(Default::default())),
                    via: self.via.take().map_or(Ok(Via::HTTP), |name| named("via", &name, doors, Via::name))?,
                    extra: self.extra.take().unwrap_or_default().into(),
                    idempotency_key: self.idempotency_key.take(),
                    refusal: self.refusal.take().map(ToolError::from),
                };
                let with_previous = self.with_previous.take().unwrap_or(false);
                ReplayAction::Call { call: Box::new(call), with_previous, recorded: self.recorded.take().and(recorded) }
            }
            Some(ControlKind::Patch) if let Some(writes) = self.writes.take() => {
                ReplayAction::Patched { state: take(&mut self.state, "state")?, writes }
            }
            Some(kind) => ReplayAction::Control(match kind {
                ControlKind::Clock => {
                    Control::Clock { advance_seconds: take(&mut self.advance_seconds, "advance_seconds")? }
                }
                ControlKind::Patch => Control::Patch { state: take(&mut self.state, "state")? },
                ControlKind::Arm => Control::Arm { fault: take(&mut self.fault, "fault")? },
                ControlKind::Disarm => Control::Disarm,
                ControlKind::Hold => Control::Hold,
                ControlKind::Arrive => Control::Arrive { call: take(&mut self.call, "call")? },
                ControlKind::View => {
                    Control::View { page: named("page", &take(&mut self.page, "page")?, pages, Page::name)? }
                }
                ControlKind::Limit => Control::Limit {
                    limit: take(&mut self.limit, "limit")?,
                    message: take(&mut self.message, "message")?,
                },
            }),
        };
        let left = serde_json::to_value(&self).unwrap_or_default();
        match left.as_object().and_then(|keys| keys.keys().next()) {
            Some(key) => Err(Problem::at(key, "does not belong in this kind of step")),
            None => Ok(action),
        }
    }
}

/// The one of `known` that the value of `key` names.
fn named<T: Copy>(key: &str, name: &str, known: &[T], name_of: fn(T) -> &'static str) -> Result<T, Problem> {
    let unknown = || Problem::at(key, names::unknown("value", name, known.iter().copied().map(name_of)));
    known.iter().copied().find(|one| name_of(*one) == name).ok_or_else(unknown)
}
