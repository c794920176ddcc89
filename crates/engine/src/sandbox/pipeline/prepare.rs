//! Reading a call: which tool it means, and the normal form of its arguments.

use std::borrow::Cow;

use serde_json::Value;
use stuntbox_kit::json::{field, quote, shorten, show, text};
use stuntbox_kit::{Exposed, IDEMPOTENCY_KEY, Request, ToolError, names};

use crate::door::Via;
use crate::sandbox::{Call, SandboxState};

pub(super) struct Prepared {
    pub call: Call,
    pub tool: Option<usize>,
    pub normal_args: Option<Value>,
    pub stands_for: Option<Box<(usize, Value)>>,
    pub exposed: Box<[Exposed]>,
    /// The idempotency key, from the argument or the header, if the tool writes.
    pub key: Option<String>,
    /// Why it cannot be run.
    pub invalid: Option<ToolError>,
}

impl Prepared {
    pub fn args(&self) -> &Value {
        self.normal_args.as_ref().unwrap_or(&self.call.args)
    }

    pub fn request(&self) -> Request<'_> {
        Request { args: self.args(), ..self.call.request() }
    }
}

/// What a key belongs to, in place of a tool, at a door with strict keys.
const ANY_TOOL: usize = usize::MAX;

/// A group has one key, which belongs to its first tool.
pub(super) fn key_of(group: &[Prepared]) -> Option<(usize, String)> {
    let first = group.first()?;
    let owner = if first.call.via.has_strict_keys() { ANY_TOOL } else { first.tool? };
    Some((owner, group.iter().find_map(|call| call.key.clone())?))
}

impl SandboxState {
    pub(super) fn prepare(&self, mut call: Call) -> Prepared {
        let config = &self.config;
        if let Err(error) = config.limits.check_depth(&call.args, 0) {
            // Kept whole, the value would make the sandbox's bundle too deep to replay.
            call.args = shorten(&show(&call.args), 200).into();
            call.refusal.get_or_insert(error);
        }
        let tool =
            config.catalog.tool_number(&call.tool).filter(|_| !config.catalog.is_shut(call.via.name(), &call.tool));
        let unknown = tool.is_none_or(|tool| !config.is_offered(tool));
        let invalid = match &call.refusal {
            Some(refusal) if tool.is_none() || !unknown => Some(refusal.clone()),
            _ => unknown.then(|| self.unknown_tool(&call.tool)),
        };
        let (normal_args, stands_for, exposed, key) = Default::default();
        let mut prepared = Prepared { call, tool, normal_args, stands_for, exposed, key, invalid };
        let Some(number) = tool else { return prepared };
        let tool = config.tool(number);
        if prepared.call.tool != tool.name {
            // It came with `_` for a dot.
            prepared.call.tool.clone_from(&tool.name);
        }

        // Vendors' SDKs write what their wire format asks for, not what our schema does.
        let strict = config.strict_args && prepared.call.via.vendor().is_none();
        let mut args = tool.read_args(&prepared.call.args, strict).unwrap_or_else(|problem| {
            prepared.invalid.get_or_insert(problem.into());
            Cow::Owned(tool.parameters.shape.read_what_it_can(&prepared.call.args))
        });
        if self.gives_whole_lists(prepared.call.via)
            && let Err(problem) = tool.check_asks_for_no_page(&args)
        {
            prepared.invalid.get_or_insert(problem.into());
        }
        config.spell_properly(number, &mut args, &self.world);
        if tool.write {
            // Models fill an optional that they do not use with "".
            let argument = Some(text(&args, IDEMPOTENCY_KEY)).filter(|key| tool.keyed && !key.trim().is_empty());
            let header = prepared.call.idempotency_key.as_deref().filter(|key| !key.trim().is_empty());
            if let (Some(argument), Some(header)) = (argument, header)
                && argument != header
            {
                let message = format!(
                    "{IDEMPOTENCY_KEY} is {} and the Idempotency-Key header is {}; give one key",
                    quote(argument),
                    quote(header)
                );
                prepared.invalid.get_or_insert(ToolError::invalid(IDEMPOTENCY_KEY, message));
            }
            prepared.key = argument.or(header).map(str::to_owned);
            let has_key = prepared.key.is_some() || !field(&args, IDEMPOTENCY_KEY).is_null();
            if tool.keyed
                && has_key
                && let Value::Object(args) = args.to_mut()
            {
                match &prepared.key {
                    Some(key) => drop(args.insert(IDEMPOTENCY_KEY.to_owned(), key.as_str().into())),
                    None => drop(args.shift_remove(IDEMPOTENCY_KEY)),
                }
            }
        }
        prepared.normal_args = match args {
            Cow::Owned(normal) if normal != prepared.call.args => Some(normal),
            _ => None,
        };
        let world = self.eventual.as_ref().unwrap_or(&self.world);
        if tool.write {
            prepared.exposed = config.meaning_of(number).exposed(&prepared.request(), world).into();
        }
        if let Some(other) = tool.job.as_deref().and_then(|name| config.catalog.tool_number(name)) {
            let args = config.meaning_of(number).job(&prepared.request(), world, self.now);
            prepared.stands_for = args.map(|args| Box::new((other, args)));
        }
        prepared
    }

    pub(super) fn gives_whole_lists(&self, via: Via) -> bool {
        self.whole_lists || via.vendor().is_some()
    }

    pub(super) fn unknown_tool(&self, name: &str) -> ToolError {
        ToolError::new(
            404,
            "unknown_tool",
            names::unknown("tool", name, self.config.listed_tools().map(|tool| tool.name.as_str())),
        )
    }
}
