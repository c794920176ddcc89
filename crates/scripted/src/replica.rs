//! A script as a replica: each call runs one exported function in a new engine.

use std::cell::RefCell;
use std::rc::Rc;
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
        // The script works on a copy, since it may outlive this call. Only a success is taken over.
        let (definition, program, args, copy) =
            (self.definition.clone(), self.program.clone(), request.args.clone(), tx.clone());
        let ran = engine::run(self.limits, move |ctx, watch| {
            let now = copy.now();
            let host = Rc::new(Host { definition, tool, tx: RefCell::new(copy), watch: watch.clone() });
            let world = host.world(ctx)?;
            engine::prepare(ctx, now, world.get("random")?)?;
            let function: Function<'_> = program.start(ctx)?.get(&*host.tool.plain_name())?;
            let returned = engine::settle(ctx, function.call((to_js(ctx, &args)?, world))?)?;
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

    fn is_slow(&self) -> bool {
        true
    }
}
