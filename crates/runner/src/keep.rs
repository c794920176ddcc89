//! The folder in which the bundles of trials that did not pass are kept.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Keep(PathBuf);

impl Keep {
    /// Makes the folder, and sees that it takes a file.
    pub fn open(folder: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let probe = folder.join(format!(".{}", uuid::Uuid::new_v4().simple()));
        std::fs::write(&probe, "")?;
        std::fs::remove_file(probe)?;
        Ok(Self(folder.to_owned()))
    }

    /// The path of the new file. A failure is a warning, since the verdict stands without the bundle.
    pub(super) fn write(&self, name: &str, bundle: &Value, warnings: &mut Vec<String>) -> Option<String> {
        let path = self.0.join(format!("{name}.json"));
        let written = std::fs::write(&path, &*crate::masked(&format!("{bundle:#}\n")));
        let warn = |error| warnings.push(format!("The bundle could not be kept as {}: {error}.", path.display()));
        written.map_err(warn).ok().map(|()| path.display().to_string())
    }
}
