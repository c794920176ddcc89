//! What the trials of one command share on this machine: its cores, a place for their folders, and the guard.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::{NamedTempFile, TempDir};

use super::cores::Cores;
use stuntbox_process::Guard;

/// A container whose files are read-only mostly has one of these.
const OTHER_TEMPORARY_FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];

pub struct Machine {
    pub(super) cores: Cores,
    pub(super) guard: Arc<Guard>,
    temporary: PathBuf,
    /// What the names of this command's folders start with.
    prefix: String,
}

/// The folder of one trial. It has `STUNTBOX_TMPDIR`, and beside that our own files.
pub struct TrialFolder(TempDir);

impl Machine {
    pub(super) fn new(jobs: usize) -> Self {
        let usual = std::env::temp_dir();
        let others = OTHER_TEMPORARY_FOLDERS.iter().filter(|_| cfg!(unix)).map(PathBuf::from);
        let writable = std::iter::once(usual.clone()).chain(others).find(|folder| TempDir::new_in(folder).is_ok());
        let temporary = writable.and_then(|folder| std::path::absolute(folder).ok()).unwrap_or(usual);
        // It is short, since the path of a socket in the folder can have only about 100 bytes.
        let prefix = format!("stuntbox-{:.12}-", uuid::Uuid::new_v4().simple().to_string());
        Self { cores: Cores::new(jobs), guard: Arc::new(Guard::start(&temporary.join(&prefix))), temporary, prefix }
    }

    pub(super) fn new_folder(&self) -> io::Result<TrialFolder> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let made = builder.prefix(&self.prefix).tempdir_in(&self.temporary).map(TrialFolder);
        made.and_then(|folder| fs::create_dir(folder.for_the_agent()).map(|()| folder)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot make a folder for STUNTBOX_TMPDIR: {error}; set TMPDIR"))
        })
    }
}

impl TrialFolder {
    pub(super) fn for_the_agent(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    /// It lasts as long as the result.
    pub(super) fn new_file(&self, suffix: &str) -> io::Result<NamedTempFile> {
        NamedTempFile::with_suffix_in(suffix, self.0.path())
    }

    pub(super) async fn remove(self) {
        let path = self.0.keep();
        let _ = tokio::task::spawn_blocking(move || remove(&path)).await;
    }
}

fn remove(folder: &Path) {
    // Some tools, such as Go's, leave folders that are read-only.
    let removed =
        fs::remove_dir_all(folder).or_else(|_| make_writable(folder).and_then(|()| fs::remove_dir_all(folder)));
    if let Err(error) = removed
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::warn!("{} cannot be removed: {error}", folder.display());
    }
}

/// It follows no link. Each folder is opened to us before it is listed, which a library's walk does not wait for.
fn make_writable(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return Ok(());
    }
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    fs::read_dir(path)?.try_for_each(|entry| make_writable(&entry?.path()))
}
