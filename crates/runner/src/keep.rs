//! The folder in which the bundles of trials are kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use stuntbox_engine::queue::{self, Cost};
use stuntbox_formats::bundle::Draft;
use stuntbox_kit::document::{decode, parse_json};
use stuntbox_kit::file::PassingFile;
use stuntbox_kit::words::{counted, listed};

use super::Runner;

/// The last key of a bundle.
const KEPT_AT: &str = "kept_at";

#[derive(Debug, Clone)]
pub struct Keep {
    folder: PathBuf,
    /// Whether runs that went well are kept too.
    pub(super) takes_all: bool,
    /// All the bundles of one run have the same time, so that they are listed together.
    pub began: jiff::Timestamp,
    notes: Arc<Mutex<Notes>>,
}

#[derive(Debug)]
struct Notes {
    /// The names of the JSON files that were there before, and hold no run of this command's.
    earlier: BTreeSet<String>,
    failure: Option<String>,
}

impl Keep {
    /// Makes the folder, and sees that it takes a file.
    pub fn open(folder: &Path, takes_all: bool) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        PassingFile::beside(&folder.join("bundle"))?;
        let names = fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let earlier = names.filter(|name| name.ends_with(".json")).collect();
        let notes = Arc::new(Notes { earlier, failure: None }.into());
        Ok(Self { folder: folder.to_owned(), takes_all, began: jiff::Timestamp::now(), notes })
    }

    /// The path of the file: `NAME.json`, or `NAME.2.json` and so on where that holds another run or a label. No file
    /// is ever replaced, since an earlier report may name it. After a failure the other trials go on, since the
    /// verdict stands without the bundle.
    pub(super) async fn write(
        &self,
        runner: &Runner,
        name: &str,
        mut bundle: Draft<'_>,
        warnings: &mut Vec<String>,
    ) -> Option<String> {
        bundle.about.insert(KEPT_AT.to_owned(), self.kept_at().into());
        let text = queue::run("bundle", Cost::UNBOUNDED, || bundle.into_text()).await;
        for name in file_names(name) {
            let path = self.folder.join(&name);
            match place(&path, &text, runner).await {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Ok(()) => {
                    self.notes().earlier.remove(&name);
                    return Some(path.display().to_string());
                }
                Err(error) => {
                    warnings.push(format!("The bundle could not be kept as {}: {error}.", path.display()));
                    self.notes().failure.get_or_insert(format!("{}: cannot write there: {error}", path.display()));
                    break;
                }
            }
        }
        None
    }

    /// Removes what this very run kept under that name before it was stopped, unless someone has labelled it since.
    pub(super) fn discard_unfinished(&self, name: &str) {
        for name in file_names(name).take_while(|name| self.folder.join(name).exists()) {
            let path = self.folder.join(&name);
            let bundle = read(&path).and_then(|text| parse_json(text.as_bytes()).ok()).unwrap_or_default();
            if bundle[KEPT_AT] == self.kept_at() && bundle["label"].is_null() && fs::remove_file(path).is_ok() {
                self.notes().earlier.remove(&name);
            }
        }
    }

    /// Notes that this run kept that bundle before it was resumed.
    pub(super) fn claim(&self, bundle: &Path) {
        if let Some(name) = bundle.file_name().and_then(|name| name.to_str()) {
            self.notes().earlier.remove(name);
        }
    }

    fn kept_at(&self) -> String {
        format!("{:.3}", self.began)
    }

    /// A warning of the bundles that `replay` would take for this run's.
    pub fn leftovers(&self) -> Option<String> {
        let earlier = std::mem::take(&mut self.notes().earlier);
        let is_bundle = |name: &String| read(&self.folder.join(name)).is_some_and(|text| text.contains("\"steps\""));
        let left: Vec<String> = earlier.into_iter().filter(is_bundle).collect();
        let (folder, count) = (self.folder.display(), counted(left.len(), "bundle"));
        (!left.is_empty()).then(|| format!("{folder} also holds {count} from an earlier run: {}", listed(left)))
    }

    /// Why the first bundle that could not be written was not.
    pub fn failure(&self) -> Option<String> {
        self.notes().failure.clone()
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn file_names(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(format!("{name}.json")).chain((2..u32::MAX).map(move |number| format!("{name}.{number}.json")))
}

fn read(path: &Path) -> Option<String> {
    decode(&fs::read(path).ok()?).ok().map(|text| text.to_string())
}

/// Leaves a file that has this very run as it is.
async fn place(path: &Path, text: &str, runner: &Runner) -> io::Result<()> {
    let without_time = |text: &'_ str| text.rfind(&format!("\"{KEPT_AT}\"")).unwrap_or(text.len());
    let has_the_length = path.metadata().is_ok_and(|known| known.is_file() && known.len() == text.len() as u64);
    match has_the_length.then(|| read(path)).flatten() {
        Some(known) if known.get(..without_time(&known)) == text.get(..without_time(text)) => Ok(()),
        _ if path.is_file() => Err(io::ErrorKind::AlreadyExists.into()),
        _ => write_hidden(path, text, runner).await,
    }
}

/// Whole or not at all, and never over another file. Other trials are running, so it is hidden while it is still empty.
async fn write_hidden(path: &Path, text: &str, runner: &Runner) -> io::Result<()> {
    let next = PassingFile::beside(path)?;
    runner.hide([next.path().to_owned()]).await?;
    next.become_new(path, text.as_bytes())?;
    // The cover moves with a file that is renamed, but some file systems can only link it.
    runner.hide([path.to_owned()]).await
}
