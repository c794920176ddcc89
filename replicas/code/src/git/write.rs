//! Committing files to a branch.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, NonBlank, Operation, apply, arguments, record};
use stuntbox_kit::{ToolError, Tx};

use super::{Commit, File, blob_sha, check_takes_pushes, commit, find_head, head, tree};
use crate::{given, merge, repos, unprocessable};

pub const WRITE: Operation<Write, Writing, Written> = Operation::new("write_file", write);
pub const COMMIT: Operation<Several, Writing, Written> = Operation::new("github_commit_files", commit_files);

#[apply(arguments)]
pub struct Write {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub path: NonBlank,
    /// The whole text of the file.
    pub content: String,
    /// The commit's message.
    pub message: Option<String>,
    /// By default the main branch.
    pub branch: Option<String>,
    /// The file's sha when you read it. The write is refused if the file has changed since.
    pub sha: Option<String>,
}

#[apply(arguments)]
pub struct Several {
    pub repo: NonBlank,
    #[schemars(with = "stuntbox_kit::typed::Set<File>")]
    pub files: Vec<File>,
    pub message: Option<String>,
    pub branch: Option<String>,
    /// That of the first file when it was read.
    pub sha: Option<String>,
}

#[apply(record)]
pub struct Writing {
    /// Whether a file that is there can be changed only with its sha.
    pub needs_sha: bool,
    /// As in [`Unkept`](crate::meaning::Unkept).
    pub unkept: Option<String>,
}

#[apply(record)]
pub struct Written {
    pub commit: Commit,
    /// That of the first file now.
    pub sha: Option<String>,
    /// Whether that file is new.
    pub is_new: bool,
}

fn write(Asked { args, options, request }: Asked<'_, Write, Writing>, tx: &mut Tx) -> Result<Written, ToolError> {
    let Write { repo, path, content, message, branch, sha } = args;
    let files = vec![File { path: path.0, content, deleted: false }];
    commit_files(Asked { args: Several { repo, files, message, branch, sha }, options, request }, tx)
}

fn commit_files(Asked { args, options, .. }: Asked<'_, Several, Writing>, tx: &mut Tx) -> Result<Written, ToolError> {
    let repo = repos::open(tx, &args.repo)?;
    let branch = given(&args.branch).unwrap_or(&repo.default_branch);
    // The first commit of a repository has no parent.
    let parent =
        if branch == repo.default_branch { head(tx, &repo.id, branch) } else { Some(find_head(tx, &repo.id, branch)?) };
    check_takes_pushes(tx, &repo.id, branch)?;
    let (before, first) =
        (tree(tx, parent), args.files.first().ok_or_else(|| unprocessable("files", "files must not be empty"))?);
    for file @ File { path, .. } in &args.files {
        file.check_path()?;
        let folder = format!("{path}/");
        let is_a_folder = before.range(&*folder..).next().is_some_and(|(other, _)| other.starts_with(&folder));
        if is_a_folder || path.match_indices('/').any(|(end, _)| before.contains_key(&path[..end])) {
            return Err(unprocessable("path", format!("{} is a folder, or lies under a file", quote(path))));
        } else if file.deleted && !before.contains_key(&**path) {
            return Err(ToolError::not_found("path", format!("there is no file {} on {branch}", quote(path))));
        }
    }
    let current = before.get(&*first.path).copied().map(blob_sha);
    match (given(&args.sha), &current) {
        (None, Some(_)) if options.needs_sha => {
            return Err(unprocessable("sha", "Invalid request.\n\n\"sha\" wasn't supplied."));
        }
        (Some(sha), Some(current)) if sha != current => {
            return Err(ToolError::conflict(
                "sha",
                format!("{} does not match {}", first.path, stuntbox_kit::json::shorten(sha, 40)),
            ));
        }
        _ => {}
    }
    let (usual, sha) = (format!("Update {}", first.path), first.text().map(blob_sha));
    let new = Commit::new(&repo.id, branch, given(&args.message).unwrap_or(&usual), args.files, parent.as_slice());
    let commit = commit(tx, new).summary();
    merge::close_fixed(&repo, branch, &commit.message, tx);
    Ok(Written { commit, sha, is_new: current.is_none() })
}
