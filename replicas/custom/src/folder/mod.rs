//! Loading a replica's folder. Whatever can be found wrong without a call is found here.

mod data;
mod manifest;
mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use manifest::Manifest;
pub use manifest::check_name;
pub use source::LoadError;
use source::Source;
use stuntbox_kit::json::quote;
use stuntbox_kit::{Definition, Problem, document, names};
use stuntbox_scripted::{SCRIPT_FILE, Script, ScriptLimits};

use crate::Custom;

const MANIFEST: &str = "replica.yaml";

/// A folder whose `replica.yaml` has been read, which tells its name and so where its data is.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    source: Source,
    manifest: Manifest,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, LoadError> {
        if !path.is_dir() {
            return Err(LoadError::new(path, None, format!("is not a folder; give the one that holds {MANIFEST}")));
        }
        let source = Source::read(path.join(MANIFEST))?;
        let documents = document::parse_yaml(&source.text).map_err(|error| LoadError::syntax(&source.path, error))?;
        let [only] = documents.as_slice() else {
            let message = format!("must hold one YAML document, not {}", documents.len());
            return Err(LoadError::new(&source.path, document::line_of(&source.text, 1, ""), message));
        };
        let manifest = Manifest::read(only).map_err(|problem| source.blame(&problem))?;
        Ok(Self { path: path.to_owned(), source, manifest })
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// A problem with what `replica.yaml` says, at its line.
    pub fn blame(&self, problem: &Problem) -> LoadError {
        self.source.blame(problem)
    }

    /// `data` is read in place of the folder's own `data/`.
    pub fn load(self, data: Option<&Path>, limits: ScriptLimits) -> Result<Custom, LoadError> {
        let script = self.compile(limits)?;
        let declared = &self.manifest.collections;
        let collections: Vec<_> = declared.iter().map(|declared| &declared.collection).collect();
        let data = data::read(data.unwrap_or(&self.path.join("data")), data.is_some(), &collections)?;
        let collections = declared.iter().zip(&data).map(|(declared, records)| {
            let place = |problem: Problem| problem.under(&declared.collection.name).under("collections");
            declared.complete(records).map_err(|problem| self.blame(&place(problem)))
        });
        let collections = collections.collect::<Result<_, _>>()?;
        let Manifest { name, description, tools, .. } = self.manifest;
        let definition = Arc::new(Definition::new(&name, &description, collections, tools));
        Ok(Custom { script: script.into_replica(definition.clone()), definition, data })
    }

    fn compile(&self, limits: ScriptLimits) -> Result<Script, LoadError> {
        let Source { path, text } = Source::read(self.path.join(SCRIPT_FILE))?;
        let script =
            Script::compile(&text, limits).map_err(|error| LoadError::new(&path, error.line, error.message))?;
        let functions = &script.functions;
        let tools = &self.manifest.tools;
        let spare = || functions.iter().map(String::as_str).filter(|name| tools.iter().all(|tool| tool.name != *name));
        if let Some(tool) = tools.iter().find(|tool| !functions.contains(&tool.name)) {
            let near = names::nearest(&tool.name, spare());
            let near = near.map(|name| format!("; it exports {}, which is no tool", quote(name))).unwrap_or_default();
            let message = format!("{SCRIPT_FILE} exports no function named {}{near}", quote(&tool.name));
            return Err(self.blame(&Problem::at(&tool.name, message).under("tools")));
        }
        for name in spare() {
            tracing::warn!("{} exports {name}, which is not among the tools in {MANIFEST}", path.display());
        }
        Ok(script)
    }
}
