//! From a fault as written to one that can be armed, refusing one that could never fire and any
//! setting that its kind would ignore.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::Value;
use stuntbox_kit::matcher::Scope;
use stuntbox_kit::shape::Reading;
use stuntbox_kit::{Problem, ToolError, Tx, World, apply_patch, names};

use super::spec::{Always, Times};
use super::{Action, Fault, FaultSpec, Kind, When};
use crate::config::{SandboxConfig, ToolFilter};
use crate::door::{Delivery, Page};

impl Fault {
    /// `world` is what a `set_state` patch is tried on.
    pub fn compile(mut spec: FaultSpec, config: &SandboxConfig, world: &World) -> Result<Self, Problem> {
        refuse_what_the_model_lacks(&spec)?;
        refuse_stray_settings(&spec)?;
        let action = action(&spec, config, world)?;
        let (tools, pages) = targets(&spec, config)?;
        if spec.probability.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
            return Err(Problem::at("probability", "must be from 0 to 1"));
        }
        let unending = spec.probability.is_some() || spec.kind == Kind::Reply;
        let times =
            match *spec.times.get_or_insert(if unending { Times::Always(Always::Always) } else { Times::Count(1) }) {
                Times::Count(0) => return Err(Problem::at("times", "must be 1 or more, or always")),
                Times::Count(count) => Some(count),
                Times::Always(_) => None,
            };
        Ok(Self {
            when: *spec.when.get_or_insert(if matches!(spec.kind, Kind::Crash | Kind::Delay) {
                When::After
            } else {
                When::Before
            }),
            skip: *spec.skip.get_or_insert(0),
            optional: *spec.optional.get_or_insert(spec.probability.is_some()),
            spec,
            action,
            tools,
            pages,
            times,
        })
    }
}

fn refuse_what_the_model_lacks(spec: &FaultSpec) -> Result<(), Problem> {
    const KINDS: [Kind; 6] =
        [Kind::Error, Kind::Timeout, Kind::RateLimit, Kind::Hang, Kind::Disconnect, Kind::Malformed];
    if spec.model != Some(true) {
        return Ok(());
    }
    if !KINDS.contains(&spec.kind) {
        let (kinds, kind) = (KINDS.map(Kind::name).join(", "), spec.kind.name());
        return Err(Problem::at("kind", format!("a fault on the model is one of {kinds}, not {kind}")));
    }
    let of_tools = [
        ("tool", spec.tool.is_some()),
        ("replica", spec.replica.is_some()),
        ("args", spec.args.is_some()),
        ("when", spec.when == Some(When::After)),
    ];
    match of_tools.into_iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(Problem::at(key, "is for a fault on tools, and this one is on the model")),
        None => Ok(()),
    }
}

fn refuse_stray_settings(spec: &FaultSpec) -> Result<(), Problem> {
    use Kind::{Delay, DelayWrite, Disconnect, DropWrite, Error, Hang, Malformed, RateLimit, Reply, SetState, Timeout};
    let settings: &[(&str, bool, &[Kind])] = &[
        ("status", spec.status.is_some(), &[Error]),
        ("code", spec.code.is_some(), &[Error]),
        ("message", spec.message.is_some(), &[Error, Timeout, RateLimit]),
        (
            "delay_ms",
            spec.delay_ms.is_some() && !(spec.model == Some(true) && spec.kind == Hang),
            &[Delay, Timeout, Error, RateLimit],
        ),
        ("retry_after", spec.retry_after.is_some(), &[RateLimit, Error]),
        ("clean", spec.clean.is_some(), &[Disconnect, Kind::Crash]),
        ("result", spec.result.is_some(), &[Reply]),
        ("seconds", spec.seconds.is_some(), &[DelayWrite]),
        ("state", spec.state.is_some(), &[SetState]),
        (
            "when",
            spec.when == Some(When::After),
            &[Error, Timeout, RateLimit, Hang, Disconnect, Delay, Malformed, DropWrite, DelayWrite, Kind::Crash],
        ),
    ];
    match settings.iter().find(|(_, given, kinds)| *given && !kinds.contains(&spec.kind)) {
        Some((key, _, kinds)) => {
            let kinds = kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            Err(Problem::at(
                *key,
                format!("would do nothing in a fault of kind {}; it is for {kinds}", spec.kind.name()),
            ))
        }
        None => Ok(()),
    }
}

fn action(spec: &FaultSpec, config: &SandboxConfig, world: &World) -> Result<Action, Problem> {
    let required = |key: &str| Problem::at(key, format!("is required for a fault of kind {}", spec.kind.name()));
    let late = |millis: u32| {
        if millis == 0 { Delivery::Normal } else { Delivery::After(Duration::from_millis(millis.into())) }
    };
    // An empty message is filled in when the fault fires, with the name of the replica.
    let fail = |status, code: &'static str, retry_after| {
        let code = spec.code.clone().map_or(Cow::Borrowed(code), Cow::Owned);
        let error = ToolError::new(status, code, spec.message.clone().unwrap_or_default());
        let error = ToolError { retry_after, is_code_chosen: spec.code.is_some(), ..error };
        Action::Fail(error, late(spec.delay_ms.unwrap_or(0)))
    };
    Ok(match spec.kind {
        Kind::Error => match spec.status.or(usual_status(spec, config)?).unwrap_or(503) {
            status @ 400..=599 => fail(status, error_code(status), spec.retry_after),
            status => return Err(Problem::at("status", format!("must be from 400 to 599, not {status}"))),
        },
        Kind::Timeout => fail(504, "timeout", None),
        Kind::RateLimit => fail(429, "rate_limit", Some(spec.retry_after.unwrap_or(1))),
        Kind::Hang => Action::Fail(ToolError::new(504, "hang", "no reply was sent"), Delivery::Hang),
        Kind::Disconnect | Kind::Crash => Action::Fail(
            ToolError::new(502, "disconnect", "the connection was closed with no reply"),
            Delivery::Disconnect { clean: spec.clean.unwrap_or(false) },
        ),
        Kind::Delay => match late(spec.delay_ms.ok_or_else(|| required("delay_ms"))?) {
            Delivery::After(delay) if spec.when == Some(When::Before) => Action::Hold(delay),
            delivery => Action::Deliver(delivery),
        },
        Kind::Malformed => Action::Deliver(Delivery::CutShort),
        Kind::Reply => Action::Reply(spec.result.clone().ok_or_else(|| required("result"))?),
        Kind::DropWrite => Action::DropWrite,
        Kind::DelayWrite => Action::DelayWrite { seconds: spec.seconds.ok_or_else(|| required("seconds"))? },
        Kind::StaleRead => Action::StaleRead,
        Kind::SetState => {
            let patch = spec.state.clone().ok_or_else(|| required("state"))?;
            try_patch(&patch, config, world).map_err(|problem| problem.under("state"))?;
            Action::SetState(patch)
        }
    })
}

/// The status that a replica of the sandbox gives with the fault's `code`.
fn usual_status(spec: &FaultSpec, config: &SandboxConfig) -> Result<Option<u16>, Problem> {
    let Some(code) = &spec.code else { return Ok(None) };
    if !(1..=100).contains(&code.len()) || !code.chars().all(|letter| letter.is_ascii_graphic()) {
        return Err(Problem::at(
            "code",
            "must be a name such as card_declined: 1 to 100 ASCII characters, with no space",
        ));
    }
    Ok(config.catalog.replicas().iter().find_map(|replica| replica.status_of(code)))
}

/// The code that a service would give with this status. The agent must not learn that it is a fault.
fn error_code(status: u16) -> &'static str {
    match status {
        400 | 422 => "invalid_argument",
        401 => "unauthorized",
        403 => "forbidden",
        404 => "not_found",
        408 | 504 => "timeout",
        409 => "conflict",
        429 => "rate_limit",
        503 => "unavailable",
        500.. => "internal_error",
        _ => "refused",
    }
}

/// A patch may change a record that the agent has yet to make. Of that, only the fields can be checked.
pub fn try_patch(patch: &Value, config: &SandboxConfig, world: &World) -> Result<(), Problem> {
    let mut rest = patch.clone();
    for (name, records) in rest.as_object_mut().into_iter().flatten() {
        let (Some(table), Some(records)) = (world.table(name), records.as_object_mut()) else { continue };
        let collection = table.collection();
        let hyphen = if collection.id_digits.is_some() { "" } else { "-" };
        let Some(prefix) = collection.id_prefix.as_ref().map(|prefix| format!("{prefix}{hyphen}")) else { continue };
        let made_by_a_tool = config.catalog.tools().iter().any(|owned| {
            owned.tool.write
                && (owned.tool.effects.is_empty() || owned.tool.effects.iter().any(|(written, _)| written == name))
        });
        let ids = records.iter().filter(|(id, record)| {
            made_by_a_tool && record.is_object() && id.starts_with(&prefix) && table.get(id).is_none()
        });
        for id in ids.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            if let (Some(record), Some(schema)) = (records.shift_remove(&id), &collection.schema) {
                schema.read(&record, Reading::PART.authored()).map_err(|problem| problem.under(&id).under(name))?;
            }
        }
    }
    apply_patch(&config.catalog, &mut Tx::new(world.clone(), config.now, 0), &rest)
}

fn targets(spec: &FaultSpec, config: &SandboxConfig) -> Result<(ToolFilter, Vec<Page>), Problem> {
    if spec.model == Some(true) {
        return Ok((ToolFilter::new(config, &[], None, &Scope::default())?, Vec::new()));
    }
    let (mut tools, mut pages) = match (&spec.tool, &spec.replica) {
        (Some(_), Some(_)) => return Err(Problem::at("replica", "give either tool or replica, not both")),
        (Some(names), None) => named_targets(names, spec.kind, config).map_err(|problem| problem.under("tool"))?,
        (None, replicas) => {
            let known = || config.catalog.replicas().iter().map(|replica| replica.definition().name.as_str());
            let wanted: Vec<&str> = match replicas {
                Some(replicas) => replicas.as_slice().iter().map(String::as_str).collect(),
                None => known().collect(),
            };
            if let Some(stranger) = wanted.iter().find(|name| known().all(|known| known != **name)) {
                return Err(Problem::at("replica", names::unknown("replica", stranger, known())));
            }
            let is_wanted = |tool: &usize| {
                config.is_offered(*tool)
                    && !config.asks_the_user(*tool)
                    && wanted.contains(&config.replica_of(*tool).definition().name.as_str())
            };
            let pages = config.pages.iter().copied().filter(|page| wanted.contains(&page.replica()));
            ((0..config.catalog.tools().len()).filter(is_wanted).collect(), pages.collect())
        }
    };
    let writes = match spec.kind {
        Kind::DropWrite | Kind::DelayWrite => Some(true),
        Kind::StaleRead => Some(false),
        _ => None,
    };
    tools.retain(|tool| writes.is_none_or(|writes| config.tool(*tool).write == writes));
    pages.retain(|_| spec.kind == Kind::StaleRead && spec.args.is_none());
    if tools.is_empty() && pages.is_empty() {
        let sort = writes.map_or("", |writes| if writes { " that writes" } else { " that reads" });
        let key = if spec.tool.is_some() { "tool" } else { "kind" };
        return Err(Problem::at(key, format!("this {} could never fire: it matches no tool{sort}", spec.kind.name())));
    }
    Ok((ToolFilter::new(config, &tools, spec.args.as_ref(), &Scope::default())?, pages))
}

fn named_targets(
    names: &crate::config::Names,
    kind: Kind,
    config: &SandboxConfig,
) -> Result<(Vec<usize>, Vec<Page>), Problem> {
    const PAGE: usize = usize::MAX;
    let page = |name: &str| {
        config.pages.iter().copied().find(|page| page.name() == name && config.catalog.tool_number(name).is_none())
    };
    let mut tools = ToolFilter::numbers(names, |name| match page(name) {
        Some(_) if kind == Kind::StaleRead => Ok(PAGE),
        Some(_) => Err(Problem::new(format!("{name} is a page, which only stale_read can match"))),
        None => match config.offered_tool_named(name)? {
            tool if config.asks_the_user(tool) => {
                Err(Problem::new(format!("{name} is no service, so no fault meets it")))
            }
            tool => Ok(tool),
        },
    })?;
    tools.retain(|tool| *tool != PAGE);
    Ok((tools, names.as_slice().iter().filter_map(|name| page(name)).collect()))
}
