//! Links to kept runs. A sandbox's id is new at each start, so a link is made from the file instead.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use stuntbox_engine::digest;

use super::{App, LiveSandbox};

impl App {
    /// From the file's name and its run, so that it survives a label and a move of the folder. Copies are numbered.
    pub fn link_for(&self, path: &Path, bundle: &Value) -> String {
        let run: Vec<_> = bundle.as_object().into_iter().flatten().filter(|(key, _)| *key != "label").collect();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let link = format!("{}{}", self.registry.prefix(), digest::of(&(name, run)));
        let copies = (2..).map(|number| format!("{link}_{number}"));
        std::iter::once(link.clone()).chain(copies).find(|link| !self.links.contains_key(link)).unwrap_or_default()
    }

    /// What follows `/inspect/` in links to the sandbox.
    pub(crate) fn link_to(&self, sandbox: &LiveSandbox) -> String {
        self.opened.get(&sandbox.id).map_or_else(|| sandbox.id.to_string(), |opened| opened.link.clone())
    }

    /// By its id, or by its link.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<LiveSandbox>> {
        self.registry.by_id(name).or_else(|| self.registry.by_id(&self.links.get(name)?))
    }
}
