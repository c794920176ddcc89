//! Labelling a run, for both the control API and the inspector.

use std::sync::Arc;

use super::App;
use crate::bundle::{Label, Labelled};
use crate::error::ApiError;
use crate::sandbox::{Run, Sandbox, off_the_workers};

impl App {
    /// Sets or removes the label, and for an opened bundle saves it in the file. `seen` is the
    /// revision that the person was looking at, where that is known.
    pub async fn label(&self, sandbox: &Sandbox, label: Option<Label>, seen: Option<u64>) -> Result<(), ApiError> {
        label.iter().try_for_each(Label::check)?;
        let opened = self.opened.get(&sandbox.id).map(|opened| opened.clone());
        let conflict =
            |why: &str| Err(ApiError::new(409, "conflict", format!("the label was not saved, because {why}")));
        // The file is written under the sandbox's lock, so the two always end with the same label.
        let set = |run: &mut Run| {
            if seen.is_some_and(|seen| seen != run.revision()) {
                return conflict("the run has gone on since the page was loaded; look at it again");
            }
            match opened {
                Some(opened) if opened.revision != run.revision() => {
                    return conflict("this is no longer the run that is in the file; open the file again");
                }
                Some(opened) => off_the_workers(true, || opened.save(label.as_ref()))?,
                None => {}
            }
            self.put_label(run, label);
            Ok(())
        };
        sandbox.with(set).await
    }

    pub fn put_label(&self, run: &mut Run, label: Option<Label>) {
        let revision = run.revision();
        let keep = |label: Label| Labelled { revision, _charge: self.library.meter.charge(label.note.len()), label };
        run.labelled = label.map(keep).map(Arc::new);
    }
}
