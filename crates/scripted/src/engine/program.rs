//! A module that is compiled once and started in many calls.

use std::sync::OnceLock;

use rquickjs::{Ctx, Function, Module, Object};

use super::raw::Bytecode;

/// The file name of our own modules. Their frames are left out of a script's stack.
pub const OURS: &str = "<stuntbox>";

#[derive(Debug, Clone)]
pub struct Program {
    bytecode: Bytecode,
}

impl Program {
    pub fn compile(ctx: &Ctx<'_>, file: &str, source: &str) -> rquickjs::Result<Self> {
        Ok(Self { bytecode: Bytecode::of(&Module::declare(ctx.clone(), file, source)?)? })
    }

    /// Runs the module's top level, and returns its exports.
    pub fn start<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
        let (module, done) = self.bytecode.load(ctx)?.eval()?;
        super::jobs::finish(ctx, &done)?;
        module.namespace()
    }
}

/// A module of our own whose default export is a function.
pub struct Bundled {
    source: &'static str,
    program: OnceLock<Program>,
}

impl Bundled {
    pub const fn new(source: &'static str) -> Self {
        Self { source, program: OnceLock::new() }
    }

    pub fn function<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Function<'js>> {
        let program = match self.program.get() {
            Some(program) => program,
            None => {
                let compiled = Program::compile(ctx, OURS, self.source)?;
                self.program.get_or_init(|| compiled)
            }
        };
        program.start(ctx)?.get("default")
    }
}
