//! Reading files, folders and commits.

use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, Instant, NonBlank, Operation, apply, arguments, choice, record};
use stuntbox_kit::{DoorPage, ToolError, Tx, World, names};

use super::history::Tree;
use super::objects::{self, Type};
use super::{
    COMMITS, Commit, FileDiff, ahead, ancestors, blob_sha, branches, diff, hash, head, merge_base, resolve, tree,
};
use crate::meaning::Masked;
use crate::query::Simple;
use crate::repos::{self, Paged, REPOS, Repo, Showing};
use crate::{given, people};

pub const READ: Operation<Which, Browsing, Contents> = Operation::new("read_file", read);
pub const LIST_COMMITS: Operation<History, Paged, DoorPage<Commit>> =
    Operation::new("github_list_commits", list_commits);
pub const COMPARE: Operation<Range, Masked, Comparison> = Operation::new("github_get_commit", compare);
pub const SEARCH: Operation<Words, Showing, DoorPage<Hit>> = Operation::new("github_search_code", search);

#[apply(arguments)]
pub struct Which {
    /// Like acme/shop.
    pub repo: NonBlank,
    /// That of a file or a folder. By default the top folder.
    pub path: Option<String>,
    /// A branch or a commit's sha. By default the main branch.
    pub r#ref: Option<String>,
}

#[apply(record)]
pub struct Browsing {
    /// Whether a folder has all that lies below it.
    pub recursive: bool,
    /// To read the blob or the tree that has `ref` for its sha.
    pub object: Option<Type>,
    #[serde(flatten)]
    pub masked: Masked,
}

#[apply(record)]
pub struct Entry {
    pub repo: String,
    pub path: String,
    pub r#type: EntryType,
    pub sha: String,
    /// In bytes.
    pub size: usize,
}

#[apply(choice)]
pub enum EntryType {
    #[default]
    File,
    Dir,
}

#[apply(record)]
pub struct Contents {
    #[serde(flatten)]
    pub entry: Entry,
    /// A file's text.
    pub content: Option<String>,
    /// What a folder has.
    pub entries: Option<Vec<Entry>>,
}

impl Entry {
    fn file(repo: &str, path: &str, text: &str) -> Self {
        Self {
            repo: repo.to_owned(),
            path: path.to_owned(),
            r#type: EntryType::File,
            sha: blob_sha(text),
            size: text.len(),
        }
    }

    /// `top` is the sha of the whole tree.
    fn folder(repo: &str, path: &str, top: &str) -> Self {
        let sha = if path.is_empty() { top.to_owned() } else { hash(&format!("{top} {path}")) };
        Self { repo: repo.to_owned(), path: path.to_owned(), r#type: EntryType::Dir, sha, size: 0 }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// The folders on the way to each file, and the files, by path.
fn paths<'w>(files: &Tree<'w>) -> impl Iterator<Item = &'w str> {
    files.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([*path])).unique()
}

pub fn contents(repo: &str, files: &Tree<'_>, top: &str, path: &str, recursive: bool) -> Result<Contents, ToolError> {
    if let Some(text) = files.get(path) {
        return Ok(Contents { entry: Entry::file(repo, path, text), content: Some((*text).to_owned()), entries: None });
    }
    let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
    let inside =
        paths(files).filter(|own| own.strip_prefix(&folder).is_some_and(|rest| recursive || !rest.contains('/')));
    let entry =
        |path| files.get(path).map_or_else(|| Entry::folder(repo, path, top), |text| Entry::file(repo, path, text));
    match inside.map(entry).collect_vec() {
        none if none.is_empty() && !path.is_empty() => {
            Err(ToolError::not_found("path", names::unknown("file", path, files.keys().copied())))
        }
        entries => Ok(Contents { entry: Entry::folder(repo, path, top), content: None, entries: Some(entries) }),
    }
}

/// A tree by its sha. One below the top is found if a branch has it.
fn read_tree(world: &World, repo: &Repo, sha: &str, recursive: bool) -> Option<Contents> {
    if let Some(whole) = objects::tree_named(world, repo, sha) {
        return contents(&repo.id, &whole.files_in(world), &whole.tree_sha, "", recursive).ok();
    }
    branches::names_in(world, &repo.id).filter_map(|name| head(world, &repo.id, name)).find_map(|commit| {
        let files = tree(world, Some(commit));
        let path = paths(&files).find(|path| Entry::folder("", path, &commit.tree_sha).sha == sha)?;
        contents(&repo.id, &files, &commit.tree_sha, path, recursive).ok()
    })
}

fn read(Asked { args, options, .. }: Asked<'_, Which, Browsing>, tx: &mut Tx) -> Result<Contents, ToolError> {
    let (repo, sha) = (repos::find(tx, &args.repo)?, given(&args.r#ref).unwrap_or_default());
    let unknown = || ToolError::not_found("ref", format!("there is no object {}", quote(sha)));
    match options.object {
        Some(Type::Blob) => {
            let text = objects::blob(tx, &repo.id, sha).ok_or_else(unknown)?;
            Ok(Contents { entry: Entry::file(&repo.id, "", text), content: Some(text.to_owned()), entries: None })
        }
        Some(_) => read_tree(tx, repo, sha, options.recursive).ok_or_else(unknown),
        None => {
            let (commit, path) =
                (resolve(tx, repo, Some(sha))?, given(&args.path).unwrap_or_default().trim_matches('/'));
            contents(&repo.id, &tree(tx, Some(commit)), &commit.tree_sha, path, options.recursive)
        }
    }
}

#[apply(arguments)]
pub struct History {
    /// Without one, the main branches of all repositories are read.
    pub repo: Option<String>,
    pub r#ref: Option<String>,
    /// For only those that change this file or folder.
    pub path: Option<String>,
    pub author: Option<String>,
    pub since: Option<Instant>,
    pub until: Option<Instant>,
    /// Words that must be in the message.
    pub query: Option<String>,
}

fn list_commits(
    Asked { args, options, .. }: Asked<'_, History, Paged>,
    tx: &mut Tx,
) -> Result<DoorPage<Commit>, ToolError> {
    let tips = match &args.repo {
        Some(repo) => vec![resolve(tx, repos::find(tx, repo)?, args.r#ref.as_deref())?],
        None => REPOS.all(tx).filter_map(|repo| resolve(tx, repo, None).ok()).collect(),
    };
    let (search, folder) = (
        Simple::read(given(&args.query).unwrap_or_default(), &[])?,
        given(&args.path).map(|path| path.trim_matches('/')),
    );
    let changes =
        |path: &str, own: &str| own.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let fits = |commit: &&Commit| {
        folder.is_none_or(|path| commit.files.iter().any(|file| changes(path, &file.path)))
            && given(&args.author).is_none_or(|name| people::login(tx, name) == Some(&commit.author))
            && args.since.as_ref().is_none_or(|since| commit.date >= *since)
            && args.until.as_ref().is_none_or(|until| commit.date <= *until)
            && search.finds(&commit.repo, "", &commit.message)
    };
    Ok(options.cut(tips.into_iter().flat_map(|tip| ancestors(tx, tip)).filter(fits), Commit::summary))
}

#[apply(arguments)]
pub struct Range {
    pub repo: NonBlank,
    pub r#ref: NonBlank,
    /// What to compare it with. By default its first parent.
    pub base: Option<String>,
}

#[apply(record)]
pub struct Comparison {
    pub commit: Commit,
    pub files: Vec<FileDiff>,
    /// With a base: that, the last commit that both have, and those that only `commit` has.
    pub base: Option<Commit>,
    pub merge_base: Option<Commit>,
    pub commits: Vec<Commit>,
    pub behind_by: usize,
}

fn compare(Asked { args, .. }: Asked<'_, Range, Masked>, tx: &mut Tx) -> Result<Comparison, ToolError> {
    let repo = repos::find(tx, &args.repo)?;
    if let Some(object) = objects::stored(tx, &repo.id, &args.r#ref, Type::Commit) {
        return Ok(Comparison { commit: object.as_commit(tx), ..Comparison::default() });
    }
    let head = resolve(tx, repo, Some(&args.r#ref))?;
    let Some(base) = args.base.as_deref().map(|name| resolve(tx, repo, Some(name))).transpose()? else {
        let files = diff(tx, head.parents.first().and_then(|id| COMMITS.get(tx, id)), head);
        return Ok(Comparison { commit: head.summary(), files, ..Comparison::default() });
    };
    let (common, commits) =
        (merge_base(tx, base, head), ahead(tx, base, head).into_iter().map(Commit::summary).collect());
    let (files, behind_by) = (diff(tx, common, head), ahead(tx, head, base).len());
    Ok(Comparison {
        commit: head.summary(),
        files,
        base: Some(base.summary()),
        merge_base: common.map(Commit::summary),
        commits,
        behind_by,
    })
}

#[apply(arguments)]
pub struct Words {
    pub query: NonBlank,
}

/// Of one file that a search finds.
const MOST_LINES: usize = 5;

#[apply(record)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: Entry,
    pub lines: Vec<Line>,
}

/// One that has a word of the search, and where, in characters.
#[apply(record)]
pub struct Line {
    pub text: String,
    pub start: usize,
    pub end: usize,
}

/// Only main branches are searched, as on GitHub.
fn search(Asked { args, options, .. }: Asked<'_, Words, Showing>, tx: &mut Tx) -> Result<DoorPage<Hit>, ToolError> {
    let search = Simple::read(&args.query, &["path", "filename", "extension"])?;
    let files = REPOS
        .all(tx)
        .flat_map(|repo| tree(tx, resolve(tx, repo, None).ok()).into_iter().map(move |file| (&*repo.id, file)));
    let found = files.filter(|(repo, (path, text))| search.finds(repo, path, text));
    let first_word_in = |line: &str| {
        let lower = line.to_lowercase();
        let (word, place) = search.words().find_map(|word| Some((word, lower.find(word)?)))?;
        let start = lower[..place].chars().count();
        Some(Line { text: line.to_owned(), start, end: start + word.chars().count() })
    };
    let lines = |text: &str| text.lines().filter_map(first_word_in).take(MOST_LINES).collect();
    Ok(options
        .paged
        .cut(found, |(repo, (path, text))| Hit { entry: Entry::file(repo, path, text), lines: lines(text) }))
}
