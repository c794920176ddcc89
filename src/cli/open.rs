//! `serve --open`: kept bundles as sandboxes, for the inspector.

use std::path::PathBuf;
use std::sync::Arc;

use stuntbox_formats::bundle::{self, OpenedBundle, Replayed, Review};
use stuntbox_server::app::App;

use super::{UsageError, files, replay};

pub async fn open_all(app: &App, paths: &[PathBuf]) -> Result<(), UsageError> {
    for path in replay::bundles_in(paths)? {
        let (file, Replayed { compiled, run, request, agent, label, judgments, doubts, .. }) =
            replay::read(app, &path, bundle::open)?;
        let blame = |error| file.blame(0, &files::problem_of(error));
        let ended = agent.map(|agent| Arc::new((run.revision(), agent)));
        let stand_ins = doubts.stand_ins();
        let review = Review { asked: None, labelled: app.labelled(&run, label), ended, doubts: Some(Arc::new(doubts)) };
        let link = app.link_for(&path, &file.documents[0]);
        let opened = OpenedBundle::new(path, link, run.revision(), &file.documents[0]);
        let sandbox = app.registry.add(compiled, run, review).map_err(|error| blame(error.into()))?;
        sandbox.keep();
        sandbox.secrets.note_all(&stand_ins);
        app.links.insert(opened.link.clone(), sandbox.id.clone());
        app.opened.insert(sandbox.id.clone(), Arc::new(opened));
        if let Some(error) =
            app.outcome(&sandbox, request, &judgments).await.err().filter(|error| error.0.code != "no_checks")
        {
            return Err(blame(error));
        }
    }
    Ok(())
}
