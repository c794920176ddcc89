//! A module that is compiled once and started in many engines.

use std::sync::{Arc, OnceLock};

use rquickjs::module::WriteOptions;
use rquickjs::{Ctx, Function, Module, Object};

/// The file name of our own modules. Their frames are left out of a script's stack.
pub const OURS: &str = "<stuntbox>";

#[derive(Debug, Clone)]
pub struct Program {
    bytecode: Arc<[u8]>,
}

impl Program {
    pub fn compile(ctx: &Ctx<'_>, file: &str, source: &str) -> rquickjs::Result<Self> {
        let bytecode = Module::declare(ctx.clone(), file, source)?.write(WriteOptions::default())?;
        Ok(Self { bytecode: bytecode.into() })
    }

    /// Runs the module's top level, and returns its exports.
    pub fn start<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
        // To parse a few pages of source for every call would cost three times the rest of starting.
        // SAFETY: the engine trusts bytecode. These bytes are private, and come only from `compile`,
        // so the same build of the engine wrote them. It copies what it reads.
        #[allow(unsafe_code)]
        let module = unsafe { Module::load(ctx.clone(), &self.bytecode) }?;
        let (module, done) = module.eval()?;
        done.finish::<()>()?;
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
