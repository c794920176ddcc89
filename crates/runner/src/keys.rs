//! The keys that must be in nothing that a command prints or writes.

use std::borrow::Cow;

use stuntbox_engine::secrets::Secrets;

/// Those of every trial.
pub(super) static SEEN: Secrets = Secrets::new();

/// `text` without the keys that agents have shown at a door.
pub fn masked(text: &str) -> Cow<'_, str> {
    SEEN.mask(text)
}
