//! The JavaScript of a `script` check: true or false of a finished run.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Module};
use serde_json::Value;
use stuntbox_kit::json::show;
use stuntbox_kit::{Problem, World, random_fraction};

use crate::engine::convert::{from_js, to_js};
use crate::engine::{self, Bundled, ScriptLimits};

/// What a stack calls the check's source.
const FILE: &str = "script";

static VARIABLES: Bundled = Bundled::new(include_str!("expression.js"));

/// One expression, or statements that end in one.
#[derive(Debug, Clone)]
pub struct Expression {
    source: Arc<str>,
    limits: ScriptLimits,
}

/// What an expression can see.
#[derive(Debug, Clone)]
pub struct RunView {
    pub state: World,
    pub before: World,
    pub changes: Value,
    pub calls: Value,
    pub answer: Option<String>,
    pub now: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoVerdict {
    /// It read `answer`, and the run has none.
    NoAnswer,
    /// It threw, ran past a limit, or came to something other than true or false.
    Failed(String),
}

impl Expression {
    /// Finds syntax errors, and runs nothing.
    pub fn compile(source: &str, limits: ScriptLimits) -> Result<Self, Problem> {
        if source.trim().is_empty() {
            return Err(Problem::new("is empty; write an expression such as changes.length === 1"));
        }
        let expression = Self { source: source.into(), limits };
        let source = expression.source.clone();
        engine::run(limits, move |ctx, _| Module::declare(ctx.clone(), FILE, &*source).map(drop)).map_err(|stop| {
            let crash = stop.into_crash();
            let line = crash.line_in(FILE).map(|line| format!(" on its line {line}")).unwrap_or_default();
            Problem::new(format!("is not a JavaScript expression: {}{line}", crash.message))
        })?;
        Ok(expression)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn holds(&self, run: RunView) -> Result<bool, NoVerdict> {
        let lacked_answer = Arc::new(AtomicBool::new(false));
        let (source, lacks, run) = (self.source.clone(), lacked_answer.clone(), Arc::new(run));
        let ran = engine::run(self.limits, move |ctx, watch| {
            let draws = Cell::new(0);
            let random = move || random_fraction(&[draws.replace(draws.get() + 1)]);
            engine::prepare(ctx, run.now, engine::function(ctx, random)?)?;
            expose(ctx, engine::keep(ctx, run.clone())?, lacks.clone())?;
            let mut options = EvalOptions::default();
            options.filename = Some(FILE.to_owned());
            let value = engine::settle(ctx, ctx.eval_with_options(&*source, options)?)?;
            value.as_bool().ok_or_else(|| {
                // To take a list or a text for true would pass a check that forgot its comparison.
                let found = match value.type_of() {
                    rquickjs::Type::Undefined => Ok("undefined".to_owned()),
                    _ => from_js(watch, "the value", &value).map(|value| show(&value)),
                };
                found.map_or_else(
                    |error| error,
                    |found| watch.crash(ctx, format!("it came to {found}, not to true or false")),
                )
            })
        });
        if lacked_answer.load(Ordering::Relaxed) {
            return Err(NoVerdict::NoAnswer);
        }
        ran.map_err(|stop| NoVerdict::Failed(stop.into_crash().to_string()))
    }
}

impl RunView {
    fn world(&self, version: &str) -> &World {
        if version == "before" { &self.before } else { &self.state }
    }
}

fn expose<'js>(ctx: &Ctx<'js>, run: &'js Arc<RunView>, lacked_answer: Arc<AtomicBool>) -> rquickjs::Result<()> {
    let collections: Vec<String> = run.state.tables().iter().map(|table| table.collection().name.clone()).collect();
    let ids = move |version: String, collection: String| -> Vec<String> {
        run.world(&version).list(&collection).map(|(id, _)| id.to_string()).collect()
    };
    let record = move |ctx: Ctx<'js>, version: String, collection: String, id: String| {
        run.world(&version).get(&collection, &id).map(|record| to_js(&ctx, record)).transpose()
    };
    let part = move |ctx: Ctx<'js>, name: String| match name.as_str() {
        "changes" => to_js(&ctx, &run.changes),
        "calls" => to_js(&ctx, &run.calls),
        _ => {
            lacked_answer.store(run.answer.is_none(), Ordering::Relaxed);
            to_js(&ctx, &run.answer.clone().into())
        }
    };
    VARIABLES.function(ctx)?.call((
        collections,
        engine::function(ctx, ids)?,
        engine::function(ctx, record)?,
        engine::function(ctx, part)?,
    ))
}
