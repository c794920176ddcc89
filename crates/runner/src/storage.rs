//! What is put on disk as each trial ends: its bundle, and its result for `--resume`.

use std::sync::Arc;

use serde::Serialize;
use stuntbox_checks::{Outcome, Verdict};
use stuntbox_engine::digest;

use super::runner::Trial;
use super::saved::Saved;
use super::{Case, Keep, Runner};

#[derive(Clone)]
pub struct Storage {
    pub keep: Option<Keep>,
    pub saved: Arc<Saved>,
}

/// The key of a result. `which` tells it from the scenario's others.
pub(crate) fn key_of(case: &Case, which: impl std::fmt::Display) -> String {
    format!("{:.16}/{which}", digest::of(&case.name))
}

impl Storage {
    /// For a trial that is about to run, and whose bundle will have this name.
    pub(crate) fn make_way_for(&self, name: &str) {
        if let Some(keep) = self.keep.as_ref().filter(|_| self.saved.is_resumed()) {
            keep.discard_unfinished(name);
        }
    }

    /// For a trial whose result was saved, and names this bundle.
    pub(crate) fn note_bundle(&self, path: Option<&str>) {
        if let Some((keep, path)) = self.keep.as_ref().zip(path) {
            keep.claim(path.as_ref());
        }
    }

    /// The path of the bundle, if one is wanted of a trial with this `verdict`.
    pub(crate) async fn keep_bundle(
        &self,
        runner: &Runner,
        name: &str,
        verdict: Verdict,
        trial: &Trial,
        outcome: &Outcome,
        warnings: &mut Vec<String>,
    ) -> Option<String> {
        let keep = self.keep.as_ref().filter(|keep| keep.takes_all || verdict != Verdict::Pass)?;
        keep.write(runner, name, trial.bundle(outcome), warnings).await
    }

    /// Saves nothing of a trial that an interrupt may have made invalid, so that one runs again. One that had already
    /// failed must not get a second chance.
    pub(crate) async fn save(&self, runner: &Runner, key: String, verdict: Verdict, result: &impl Serialize) {
        if verdict != Verdict::Invalid || !runner.stop.is_cancelled() {
            self.saved.put(key, result).await;
        }
    }
}
