//! A script as a replica: each call runs one exported function in a clean engine.

use std::cell::RefCell;
use std::sync::Arc;

use rquickjs::Function;
use serde_json::Value;
use stuntbox_kit::{Definition, Replica, Request, ToolError, Tx};

use crate::engine::convert::{from_js, to_js};
use crate::engine::{self, Program, ScriptLimits, Stop};
use crate::world::Host;

#[derive(Debug, Clone)]
pub struct Scripted {
    pub(crate) definition: Arc<Definition>,
    pub(crate) program: Program,
    pub(crate) limits: ScriptLimits,
}

impl Replica for Scripted {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    fn call(&self, request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
        let Some(tool) = self.definition.tools.iter().find(|tool| tool.name == request.tool).cloned() else {
            return Err(ToolError::broken(format!("{} has no tool {}", self.definition.name, request.tool)));
        };
        // The script works on a copy, which may be left in any state. Only a success is taken over.
        let ran = engine::run(self.limits, |ctx, watch| {
            let now = tx.now();
            let (definition, tool, tx) = (self.definition.clone(), tool.clone(), RefCell::new(tx.clone()));
            let host = engine::keep(ctx, Host { definition, tool, tx, watch: watch.clone() })?;
            let world = host.world(ctx)?;
            engine::prepare(ctx, now, world.get("random")?)?;
            let function: Function<'_> = self.program.start(ctx)?.get(&*host.tool.plain_name())?;
            let returned = engine::settle(ctx, function.call((to_js(ctx, request.args)?, world))?)?;
            let result = from_js(watch, "the result", &returned)?;
            Ok((result, host.tx.borrow().clone()))
        });
        match ran {
            Ok((result, written)) => {
                *tx = written;
                Ok(result)
            }
            Err(Stop::Refused(error)) => Err(error),
            Err(Stop::Crashed(crash)) => {
                let detail = format!("the script of {} broke in {}: {crash}", self.definition.name, request.tool);
                tracing::warn!("{detail}");
                Err(ToolError::broken(detail))
            }
        }
    }

    fn extent(&self, _: &Request<'_>) -> stuntbox_kit::Extent {
        stuntbox_kit::Extent::Script
    }
}
