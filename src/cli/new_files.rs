//! The files that `init` and `new` write. They replace nothing, and a try that fails leaves nothing in the way of the next.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use stuntbox_kit::file::write_new;

use super::UsageError;

pub struct NewFile {
    pub path: PathBuf,
    pub text: String,
}

impl NewFile {
    /// An earlier try that was killed may have got this far.
    pub fn is_written(&self) -> bool {
        self.path.is_file() && fs::read(&self.path).is_ok_and(|there| there == self.text.as_bytes())
    }
}

/// Writes all those that are not there yet, or none. Gives their paths.
pub fn write_all(files: &[NewFile]) -> Result<Vec<&Path>, UsageError> {
    let missing: Vec<&NewFile> = files.iter().filter(|file| !file.is_written()).collect();
    if let Some(taken) = missing.iter().find(|file| file.path.symlink_metadata().is_ok()) {
        let path = taken.path.display();
        return Err(UsageError(format!("{path} already exists, so nothing was written; name another folder")));
    }
    let mut made = Vec::new();
    for file in &missing {
        if let Err(error) = write(file, &mut made) {
            for path in made.into_iter().rev() {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
            }
            return Err(UsageError(format!("{} cannot be written: {error}", file.path.display())));
        }
    }
    Ok(missing.into_iter().map(|file| file.path.as_path()).collect())
}

/// Adds the folders and the file that it makes to `made`.
fn write<'a>(file: &'a NewFile, made: &mut Vec<&'a Path>) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && folder.symlink_metadata().is_err();
    let missing: Vec<&Path> = file.path.ancestors().skip(1).take_while(is_missing).collect();
    made.extend(missing.into_iter().rev());
    file.path.parent().map(fs::create_dir_all).transpose()?;
    write_new(&file.path, file.text.as_bytes())?;
    made.push(&file.path);
    Ok(())
}
