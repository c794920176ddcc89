//! The folder in which the bundles of trials are kept.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Keep {
    folder: PathBuf,
    /// Whether runs that went well are kept too.
    pub(super) takes_all: bool,
    /// All the bundles of one command have the same time, so that they are listed together.
    began: jiff::Timestamp,
}

impl Keep {
    /// Makes the folder, and sees that it takes a file.
    pub fn open(folder: &Path, takes_all: bool) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let probe = folder.join(format!(".{}", uuid::Uuid::new_v4().simple()));
        std::fs::write(&probe, "")?;
        std::fs::remove_file(probe)?;
        Ok(Self { folder: folder.to_owned(), takes_all, began: jiff::Timestamp::now() })
    }

    /// The path of the new file. A failure is a warning, since the verdict stands without the bundle.
    pub(super) fn write(&self, name: &str, mut bundle: Value, warnings: &mut Vec<String>) -> Option<String> {
        bundle["kept_at"] = format!("{:.3}", self.began).into();
        let path = self.folder.join(format!("{name}.json"));
        let written = std::fs::write(&path, &*crate::masked(&format!("{bundle:#}\n")));
        let warn = |error| warnings.push(format!("The bundle could not be kept as {}: {error}.", path.display()));
        written.map_err(warn).ok().map(|()| path.display().to_string())
    }
}
