//! Labelling a run, for both the control API and the inspector.

use std::sync::Arc;

use stuntbox_engine::digest;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::{Label, Labelled};

use super::{App, LiveSandbox};

/// What the person who sends a label was looking at, as far as that is known.
#[derive(Default)]
pub struct Seen {
    pub revision: Option<u64>,
    /// As [`label_tag`] gives it.
    pub label: Option<String>,
}

/// It differs for every other label, and for none.
pub fn label_tag(labelled: Option<&Labelled>) -> String {
    digest::of(&labelled.map(|labelled| &labelled.label))
}

impl App {
    /// Sets or removes the label, and for an opened bundle saves it in the file.
    pub(crate) async fn label(&self, sandbox: &LiveSandbox, label: Option<Label>, seen: Seen) -> Result<(), ApiError> {
        label.iter().try_for_each(Label::check)?;
        let opened = self.opened.get(&sandbox.id).map(|opened| opened.clone());
        let cost = Cost::unbounded_if(opened.is_some());
        let conflict =
            |why: &str| Err(ApiError::new(409, "conflict", format!("the label was not saved, because {why}")));
        // The file is written under the sandbox's lock, so the two always end with the same label.
        let set = |run: &mut SandboxState| {
            if seen.revision.is_some_and(|seen| seen != run.revision()) {
                return conflict("the run has gone on since the page was loaded; look at it again");
            }
            let unchanged = opened.as_ref().filter(|opened| opened.revision == run.revision());
            if let Some(stored) = unchanged.and_then(|opened| opened.stored_label()) {
                sandbox.review().labelled = self.labelled(run, stored);
            }
            // To send the label that is there, as a double click does, erases nothing.
            let standing = label_tag(sandbox.review().labelled.as_deref());
            if seen.label.is_some_and(|seen| seen != standing) && digest::of(&label) != standing {
                return conflict("the run's label has changed since the page was loaded");
            }
            match opened {
                Some(opened) if opened.revision != run.revision() => {
                    return conflict("this is no longer the run that is in the file; open the file again");
                }
                Some(opened) => opened.save(label.as_ref())?,
                None => {}
            }
            sandbox.review().labelled = self.labelled(run, label);
            Ok(())
        };
        sandbox.with(cost, set).await
    }

    /// `label`, as given to the run as it is now.
    pub fn labelled(&self, run: &SandboxState, label: Option<Label>) -> Option<Arc<Labelled>> {
        let revision = run.revision();
        let keep = |label: Label| Labelled { revision, _charge: self.services.meter.charge(label.note.len()), label };
        label.map(keep).map(Arc::new)
    }
}
