//! `serve --open`: kept bundles as sandboxes, for the inspector.

use std::path::PathBuf;
use std::sync::Arc;

use super::{UsageError, files, replay};
use crate::bundle::{Opened, Replayed};
use crate::server::App;

pub async fn open_all(app: &App, paths: &[PathBuf]) -> Result<(), UsageError> {
    for path in files::expand(paths, "bundle")? {
        let (file, Replayed { plan, mut run, request, agent, label }) = replay::read(app, &path)?;
        let blame = |error| file.blame(0, &files::problem_of(error));
        app.put_label(&mut run, label);
        run.ended = agent.map(|agent| Arc::new((run.revision(), agent)));
        let opened = Opened::new(path, run.revision(), &file.documents[0]);
        let sandbox = app.registry.add(plan, run).map_err(|error| blame(error.into()))?;
        sandbox.keep();
        app.opened.insert(sandbox.id.clone(), Arc::new(opened));
        match app.outcome(&sandbox, request).await {
            Err(error) if error.0.code != "no_checks" => return Err(blame(error)),
            // The kept verdicts of a judge must not answer for calls that are made from here on.
            _ => sandbox.with(|run| run.judgments = None).await,
        }
    }
    Ok(())
}
