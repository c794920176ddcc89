//! Loading a replica's folder. Whatever can be found wrong without a call is found here.

mod collection;
mod data;
mod described;
mod manifest;
mod source;
mod tool;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use described::from_description;
use manifest::Manifest;
pub use manifest::check_name;
use serde_json::{Map, Value};
pub use source::LoadError;
pub(crate) use source::Source;
use stuntbox_kit::json::quote;
use stuntbox_kit::{Definition, Problem, document, names};
use stuntbox_scripted::{SCRIPT_FILE, Script, ScriptLimits};
use tool::DeclaredTool;

use crate::Custom;
use crate::does::Does;
use crate::replica::Records;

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
    pub fn load(mut self, data: Option<&Path>, limits: ScriptLimits) -> Result<Custom, LoadError> {
        let script = self.compile(limits)?;
        let folder = data.map_or_else(|| self.path.join("data"), Path::to_owned);
        let data = data::read(&folder, data.is_some(), &mut self.manifest.collections)?;
        assemble(self.manifest, data, script).map_err(|problem| self.source.blame(&problem))
    }

    /// None if no tool is a function.
    fn compile(&self, limits: ScriptLimits) -> Result<Option<Script>, LoadError> {
        let (tools, path) = (&self.manifest.tools, self.path.join(SCRIPT_FILE));
        let is_function = |declared: &&DeclaredTool| matches!(declared.does, Does::Function);
        let blame =
            |declared: &DeclaredTool, message| self.blame(&Problem::at(&declared.tool.name, message).under("tools"));
        if !path.exists() {
            let missing =
                |declared| blame(declared, format!("has no `does`, and there is no {SCRIPT_FILE} for its function"));
            return tools.iter().find(is_function).map_or(Ok(None), |declared| Err(missing(declared)));
        }
        let Source { path, text } = Source::read(path)?;
        let script =
            Script::compile(&text, limits).map_err(|error| LoadError::new(&path, error.line, error.message))?;
        let functions = || script.functions.iter().map(String::as_str);
        let spare = || functions().filter(|name| tools.iter().all(|declared| declared.tool.plain_name() != *name));
        for declared in tools {
            let name = declared.tool.plain_name();
            match (is_function(&declared), functions().any(|function| function == name)) {
                (true, false) => {
                    let near = names::nearest(&name, spare());
                    let near = near.map(|name| format!("; it exports {}, which is no tool", quote(name)));
                    let message =
                        format!("{SCRIPT_FILE} exports no function named {}{}", quote(&name), near.unwrap_or_default());
                    return Err(blame(declared, message));
                }
                (false, true) => {
                    return Err(blame(declared, format!("has both `does` and a function in {SCRIPT_FILE}; keep one")));
                }
                _ => {}
            }
        }
        for name in spare() {
            tracing::warn!("{} exports {name}, which is not among the tools in {MANIFEST}", path.display());
        }
        Ok(Some(script).filter(|_| tools.iter().any(|declared| is_function(&declared))))
    }
}

/// A replica that has no functions, from what its files would hold. `data` is `{collection: {id: record}}`.
pub(crate) fn without_files(manifest: &Value, data: &Map<String, Value>) -> Result<Custom, Problem> {
    let mut manifest = Manifest::read(manifest)?;
    let records = manifest.collections.iter_mut().map(|declared| {
        let name = declared.store.name.clone();
        let read = data.get(&name).map(|records| data::records(&mut declared.store, records.clone()));
        read.unwrap_or(Ok(Records::new())).map_err(|problem| problem.under(&name).under("collections"))
    });
    let data = records.collect::<Result<_, _>>()?;
    assemble(manifest, data, None)
}

fn assemble(manifest: Manifest, data: Vec<Records>, script: Option<Script>) -> Result<Custom, Problem> {
    let Manifest { source, name, description, http, collections: declared, tools: all } = manifest;
    let collections = declared.iter().zip(&data).map(|(declared, records)| {
        declared.complete(records).map_err(|problem| problem.under(&declared.collection.name).under("collections"))
    });
    let collections = collections.collect::<Result<_, _>>()?;
    let (mut tools, mut does, mut endpoints) = (Vec::new(), HashMap::new(), Vec::new());
    for one in all {
        does.insert(one.tool.name.clone(), one.does);
        tools.push(one.tool);
        endpoints.extend(one.endpoint);
    }
    let definition = Arc::new(Definition::new(&name, &description, collections, tools));
    let script = script.map(|script| script.into_replica(definition.clone()));
    let stores = declared.into_iter().map(|declared| declared.store).collect();
    let description = described::describe(source, &definition);
    Ok(Custom { definition, description, data, stores, does, script, http, endpoints })
}
