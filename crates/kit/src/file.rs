//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// A reader, a crash or a full disk meets either the old content or the new. A symbolic link stays one.
///
/// What cannot be replaced is written in place: a pipe, `/dev/stdout`, a file that is mounted by
/// itself, or one in a folder that takes no new file.
pub fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let known = fs::metadata(path).ok();
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    match known {
        None if !path.is_symlink() => replace(path, content, None),
        Some(known) if known.is_file() && known.permissions().readonly() => {
            Err(io::Error::other("the file is read-only"))
        }
        Some(known) if known.is_file() && !is_descriptor => {
            match replace(&fs::canonicalize(path)?, content, Some(known.permissions())) {
                Err(error) if matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::PermissionDenied) => {
                    fs::write(path, content)
                }
                result => result,
            }
        }
        _ => fs::write(path, content),
    }
}

/// As [`write_whole`], but an error of the kind `AlreadyExists` if anything has that name, however lately.
pub fn write_new(path: &Path, content: &[u8]) -> io::Result<()> {
    beside(path, content, None)?.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

fn replace(path: &Path, content: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    beside(path, content, permissions)?.persist(path).map(drop).map_err(|failed| failed.error)
}

/// A passing file with this content, in the folder of `path`.
fn beside(path: &Path, content: &[u8], permissions: Option<fs::Permissions>) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    // Opened by us, so that it gets a new file's usual permissions.
    let mut next = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    permissions.map_or(Ok(()), |permissions| next.as_file().set_permissions(permissions))?;
    next.as_file_mut().write_all(content)?;
    next.as_file().sync_all()?;
    Ok(next)
}
