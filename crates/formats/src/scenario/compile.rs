//! A scenario that has been checked and compiled. Every mistake in it is found here, at once,
//! and not after an agent has run.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::RawValue;
use stuntbox_engine::config::{AskUser, Event, SandboxConfig, Stubs, User};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::fault::Fault;
use stuntbox_engine::memory::{Charge, Weight, footprint};
use stuntbox_engine::own_data::OwnData;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::{Call, LAST_INSTANT, SandboxState};
use stuntbox_engine::services::{DEFAULT_FIXTURE, DEFAULT_NOW, Part, ServiceRegistry};
use stuntbox_kit::document::typed;
use stuntbox_kit::json::items;
use stuntbox_kit::{Catalog, Problem, Replica, Tx, apply_patch, date};

use super::recorded::{Recalled, RecordedReferenceCall, RecordedScenario};
use super::spec::{ReferenceCall, Required};
use super::{Scenario, time};
use crate::migrate;
use stuntbox_checks::{Allow, CheckSchema, Checks, Criteria};

pub struct CompiledScenario {
    /// The scenario as it was given, for bundles. As text it takes a fraction of the memory.
    pub source: Arc<RawValue>,
    pub name: Option<String>,
    pub tags: Vec<String>,
    pub faults: Vec<Arc<Fault>>,
    pub criteria: Criteria,
    pub trials: u32,
    /// None means all.
    pub require: Option<u32>,
    pub idle_passes: bool,
    pub has_a_script_check: bool,
    pub ttl: Duration,
    pub own_data: Vec<Arc<OwnData>>,
    /// Whether it comes from a bundle's recording.
    pub(crate) is_recalled: bool,
    _charge: Charge,
}

impl std::ops::Deref for CompiledScenario {
    type Target = Criteria;

    fn deref(&self) -> &Criteria {
        &self.criteria
    }
}

impl CompiledScenario {
    pub fn compile(services: &ServiceRegistry, source: &Value) -> Result<Arc<Self>, ApiError> {
        Self::compile_as(services, source, None)
    }

    /// With `recalled`, the start state, the events and the reference are as they were in a recorded run.
    pub(crate) fn compile_as(
        services: &ServiceRegistry,
        source: &Value,
        recalled: Option<&Recalled<'_>>,
    ) -> Result<Arc<Self>, ApiError> {
        Self::as_written(services, source, recalled).or_else(|error| {
            match migrate::settle_date(source, &error.0.message) {
                Some(settled) => Self::compile_as(services, &settled, recalled),
                None => Err(error),
            }
        })
    }

    fn as_written(
        services: &ServiceRegistry,
        source: &Value,
        recalled: Option<&Recalled<'_>>,
    ) -> Result<Arc<Self>, ApiError> {
        services.limits.check_depth(source, 3)?;
        let source = migrate::scenario(source)?;
        let source = &*time::pinned(&source);
        // It is kept both compiled and as text.
        let weight = Weight::of([source]);
        let memory = weight.memory + weight.text + footprint::of(source);
        services.meter.check_room(memory)?;
        let _charge = services.meter.charge(memory);
        super::vary::refuse(source)?;
        let mut scenario: Scenario = typed(source)?;
        // It can be most of the scenario, so it is read where it lies and not copied.
        let state = scenario.state.and(source.get("state"));
        let parts = match recalled {
            Some(recalled) => recalled.parts.clone(),
            None => {
                services.parts(scenario.replicas.as_deref(), scenario.fixture.as_deref().unwrap_or(DEFAULT_FIXTURE))?
            }
        };
        let recorded = recalled.map(|recalled| recalled.recorded);
        let config = Arc::new(configure(services, &parts, &mut scenario, source, recorded)?);
        let arm = |(index, spec): (usize, _)| {
            let as_recorded = |problem| {
                let mut fault = source["faults"][index].clone();
                let is_loosened = recorded.is_some() && without_conditions(&mut fault);
                if is_loosened { Fault::compile(typed(&fault)?, &config, &config.start) } else { Err(problem) }
            };
            Fault::compile(spec, &config, &config.start)
                .or_else(as_recorded)
                .map(Arc::new)
                .map_err(|problem| problem.in_item(index).under("faults"))
        };
        let faults = scenario.faults.into_iter().flatten().enumerate().map(arm).collect::<Result<Vec<_>, _>>()?;
        let kept = recorded.map(|recorded| recorded.of_reference(items(source, "reference"))).unwrap_or_default();
        let reference = scenario.reference.map(|calls| run_reference(&config, calls, kept)).transpose()?;

        let mut check_schema = CheckSchema::new(&config, reference.is_some());
        let patches = state.into_iter().chain(faults.iter().filter_map(|fault| fault.patch()));
        let patches = patches.chain(config.events.iter().map(|event| &event.state));
        patches.for_each(|patch| check_schema.learn_patch(patch));
        reference.iter().for_each(|run| check_schema.learn_run(run));
        let expect = scenario.expect.map(|specs| Checks::compile(specs, &check_schema)).transpose()?;
        let scope = expect.as_ref().map(|checks| checks.scope.clone()).unwrap_or_default();
        let allow = scenario.allow.map(|spec| Allow::compile(spec, &check_schema, &scope)).transpose()?;

        let trials = at_least_one(scenario.trials, "trials")?;
        let require = match (scenario.require, trials) {
            (Some(Required::Count(count)), Some(trials)) if count > trials => {
                return Err(Problem::at("require", format!("{count} of {trials} trials can never pass")).into());
            }
            (Some(Required::Count(count)), _) => at_least_one(Some(count), "require")?,
            _ => None,
        };
        let text = serde_json::value::to_raw_value(source).map_err(|error| Problem::new(error.to_string()))?;
        Ok(Arc::new(Self {
            // The allocator may leave the writer's buffer at twice the size that it needs. A copy is exact.
            source: text.into(),
            name: scenario.name,
            tags: scenario.tags.unwrap_or_default(),
            criteria: Criteria {
                prompt: scenario.prompt,
                warnings: state.map(|state| time::early_records(state, &config)).unwrap_or_default(),
                shapes: check_schema.shapes,
                config,
                reference,
                expect,
                allow: allow.unwrap_or_default(),
            },
            faults,
            trials: trials.unwrap_or(1),
            require,
            has_a_script_check: stuntbox_checks::has_a_script(items(source, "expect")),
            idle_passes: scenario.idle_passes.unwrap_or(false),
            ttl: Duration::from_secs(at_least_one(scenario.ttl_seconds, "ttl_seconds")?.unwrap_or(1800).into()),
            own_data: parts.into_iter().filter_map(|part| part.own_data).collect(),
            is_recalled: recalled.is_some(),
            _charge,
        }))
    }

    /// A run at the scenario's start, with its faults armed.
    pub fn start(&self) -> SandboxState {
        SandboxState::new(self.config.clone(), &self.faults)
    }
}

/// Takes from a fault what only a run that is live needs, and says whether it had any. A recording says where it fired.
pub(crate) fn without_conditions(fault: &mut Value) -> bool {
    let had_args = fault.as_object_mut().is_some_and(|keys| keys.shift_remove("args").is_some());
    let state = fault.get_mut("state").and_then(Value::as_object_mut).map(std::mem::take);
    had_args || state.is_some_and(|state| !state.is_empty())
}

fn at_least_one(number: Option<u32>, key: &str) -> Result<Option<u32>, Problem> {
    if number == Some(0) { Err(Problem::at(key, "must be 1 or more")) } else { Ok(number) }
}

fn configure(
    services: &ServiceRegistry,
    parts: &[Part],
    scenario: &mut Scenario,
    source: &Value,
    recorded: Option<&RecordedScenario>,
) -> Result<SandboxConfig, Problem> {
    let state = scenario.state.and(source.get("state"));
    let met_by_steps = ["faults", "events", "stubs", "user"].into_iter().filter_map(|key| source.get(key));
    let stubs = scenario.stubs.take().map(|list| Stubs::read(&list)).transpose();
    let stubs = stubs.map_err(|problem| problem.under("stubs"))?.filter(|stubs| !stubs.definition().tools.is_empty());
    let stubs = stubs.map(|stubs| Arc::new(stubs) as Arc<dyn Replica>);
    let (mut catalog, mut start) = services.assemble(parts, stubs, scenario.only_tools.as_deref())?;
    if scenario.user.as_ref().is_some_and(|user| user.tool == Some(true)) {
        let all = catalog.replicas().iter().cloned().chain([Arc::new(AskUser::default()) as Arc<dyn Replica>]);
        catalog = Arc::new(Catalog::new(all.collect()).map_err(|problem| problem.under("user.tool"))?);
    }
    let now = scenario.now.as_deref().map_or(Ok(DEFAULT_NOW), read_now).map_err(|why| Problem::at("now", why))?;
    let mut limits = services.limits;
    if let Some(recorded) = recorded {
        start =
            recorded.lay_over(&catalog, start).map_err(|problem| Problem::new(format!("recorded.start: {problem}")))?;
        // The limits that count are those of the server that it ran on.
        (limits.max_calls, limits.max_journal_bytes) = (usize::MAX, usize::MAX);
    } else if let Some(state) = state {
        let mut tx = Tx::new(start, now, 0);
        apply_patch(&catalog, &mut tx, state).map_err(|problem| problem.under("state"))?;
        start = tx.commit();
    }
    let mut config = SandboxConfig {
        cost_of_a_step: Cost::bytes(Weight::of(met_by_steps).text),
        catalog,
        offered: None,
        excused: Allow::requests_in(scenario.allow.as_ref()),
        start,
        now,
        user: None,
        events: Vec::new(),
        seed: scenario.seed.unwrap_or(0),
        strict_args: scenario.strict_args.unwrap_or(false),
        pages: services.pages.clone(),
        limits,
        meter: services.meter.clone(),
    };
    let user = |spec| User::compile(spec, scenario.prompt.as_deref(), services.player.clone(), &config);
    config.user = scenario.user.take().map(user).transpose().map_err(|problem| problem.under("user"))?;
    if let Some(names) = &scenario.only_tools {
        let mut offered = door_reads(&config.catalog);
        for (index, name) in names.iter().enumerate() {
            let tool =
                config.tool_named(name).or_else(|unknown| config.catalog.qualified_tool_number(name).ok_or(unknown));
            offered[tool.map_err(|problem| problem.in_item(index).under("only_tools"))?] = true;
        }
        config.user.iter().filter_map(|user| user.tool).for_each(|ask_user| offered[ask_user] = true);
        config.offered = Some(offered);
    }
    if let Some(events) = scenario.events.take() {
        let compile = |(index, spec)| Event::compile(spec, &config).map_err(|problem| problem.in_item(index));
        let events = events.into_iter().enumerate().map(compile).collect::<Result<_, _>>();
        config.events = events.map_err(|problem| problem.under("events"))?;
        match recorded {
            Some(recorded) => recorded.give_to_events(&mut config),
            None => time::try_events(&config).map_err(|problem| problem.under("events"))?,
        }
    }
    Ok(config)
}

/// The reads that only a vendor's door makes stay callable, or its listed tools could not be reached.
fn door_reads(catalog: &Catalog) -> Box<[bool]> {
    catalog.tools().iter().map(|owned| !owned.tool.listed && !owned.tool.write).collect()
}

fn read_now(text: &str) -> Result<Timestamp, String> {
    date::check_one_reading(text)?;
    match date::parse_instant_or_date(text)? {
        now if (Timestamp::UNIX_EPOCH..=LAST_INSTANT).contains(&now) => Ok(now),
        now => Err(format!("{now} is not between {} and {LAST_INSTANT}", Timestamp::UNIX_EPOCH)),
    }
}

/// `kept` is its recording, if it has one.
fn run_reference(
    config: &Arc<SandboxConfig>,
    calls: Vec<ReferenceCall>,
    kept: &[RecordedReferenceCall],
) -> Result<Box<SandboxState>, ApiError> {
    let mut run = SandboxState::new(config.clone(), &[]);
    for (index, call) in calls.into_iter().enumerate() {
        let here = |problem: Problem| problem.in_item(index).under("reference");
        let tool = config.offered_tool_named(&call.tool).map_err(|problem| here(problem.under("tool")))?;
        let args = call.args.unwrap_or_else(|| Value::Object(Default::default()));
        let extra = crate::migrate::options(&call.tool, call.extra.unwrap_or_default());
        let made = Call { extra: extra.into(), ..Call::new(&call.tool, args, Via::HTTP) };
        if let Some(kept) = kept.get(index) {
            run.restore_all(vec![made], std::slice::from_ref(&kept.recorded))?;
            continue;
        }
        config.tool(tool).check_authored_args(&made.args).map_err(|problem| here(problem.under("args")))?;
        let reply = run.call(made);
        match reply.result {
            Ok(_) if call.ok == Some(false) => {
                let message = format!("is false, but {} succeeds; the reference runs without faults", call.tool);
                return Err(here(Problem::at("ok", message)).into());
            }
            Ok(_) => {}
            Err(error) if error.code == "limit_exceeded" => return Err(error.into()),
            Err(error) if call.ok == Some(false) && error.gap.is_none() => {}
            Err(error) => {
                let why = error.gap.as_ref().unwrap_or(&error.message);
                let message =
                    format!("the reference must run clean, but {} fails with {}: {why}", call.tool, error.code);
                return Err(here(Problem::at(error.path.unwrap_or_default(), message).under("args")).into());
            }
        }
    }
    Ok(Box::new(run))
}
