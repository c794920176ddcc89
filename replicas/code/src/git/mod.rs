//! Files, commits and branches.
//!
//! A commit holds the files that it changes, and the others come from its first parent. A branch is at the latest commit
//! that was made on it, so a test adds or changes a file by adding a commit.

pub mod branches;
pub mod checks;
mod commits;
mod history;
pub mod objects;
pub mod read;
pub mod write;

pub use self::branches::{branch, check_takes_pushes, find_head, head};
pub use self::commits::{BY_BRANCH, BY_SHA, COMMITS, Commit, File, blob_sha, commit, complete, hash, resolve};
pub use self::history::{FileDiff, Status, ahead, ancestors, changes, diff, merge_base, merged_files, tree};
