//! The commit, and the names that one goes by.

use itertools::Itertools;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Instant, Lookup, Records, apply, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use super::branches::{head, key, latest_on};
use crate::people::{self, ME};
use crate::repos::{self, Repo};
use crate::unprocessable;

pub const COMMITS: Records<Commit> = Records::new("commits", |commit| &commit.id);
pub const BY_BRANCH: Lookup<Commit> = COMMITS.lookup("branch", |commit| vec![key(&commit.repo, &commit.branch)]);
/// By its own sha, and by that of its tree.
pub const BY_SHA: Lookup<Commit> = COMMITS.lookup("sha", |it| {
    if it.moved_to.is_some() { Vec::new() } else { vec![key(&it.repo, &it.sha), key(&it.repo, &it.tree_sha)] }
});

#[apply(record)]
pub struct Commit {
    pub id: String,
    pub repo: String,
    /// The branch that it was made on.
    pub branch: String,
    pub message: String,
    /// Those that it adds, changes or deletes.
    #[schemars(with = "stuntbox_kit::typed::Set<File>")]
    pub files: Vec<File>,
    /// The ids of the commits before it. By default its branch's latest, or for a new branch that of the main one.
    pub parents: Vec<String>,
    /// The number of the pull request that it merged.
    pub merge_of: Option<u32>,
    /// It is no new commit: the branch was moved to the one with this id.
    pub moved_to: Option<String>,
    /// The branch lost commits by it.
    pub forced: bool,
    /// A login.
    pub author: String,
    pub date: Instant,
    pub sha: String,
    pub tree_sha: String,
    pub parent_shas: Vec<String>,
}

#[apply(record)]
pub struct File {
    pub path: String,
    pub content: String,
    pub deleted: bool,
}

impl File {
    /// With no content it is deleted.
    pub fn new(path: &str, content: Option<&str>) -> Self {
        Self { path: path.to_owned(), content: content.unwrap_or_default().to_owned(), deleted: content.is_none() }
    }

    pub fn text(&self) -> Option<&str> {
        (!self.deleted).then_some(&self.content)
    }

    pub fn check_path(&self) -> Result<(), ToolError> {
        match self.path.split('/').any(|step| ["", ".", "..", ".git"].contains(&step)) || self.path.contains('\0') {
            true => {
                Err(unprocessable("path", format!("path contains a malformed path component: {}", quote(&self.path))))
            }
            false => Ok(()),
        }
    }
}

/// SHA-1, in hexadecimal.
pub fn hash(text: &str) -> String {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes())
        .as_ref()
        .iter()
        .format_with("", |byte, write| write(&format_args!("{byte:02x}")))
        .to_string()
}

/// As git works it out, so that a client can too.
pub fn blob_sha(content: &str) -> String {
    hash(&format!("blob {}\0{content}", content.len()))
}

impl Commit {
    /// The user's, for [`commit`].
    pub fn new(repo: &str, branch: &str, message: &str, files: Vec<File>, parents: &[&Self]) -> Self {
        let (repo, branch, message, author) = (repo.to_owned(), branch.to_owned(), message.to_owned(), ME.to_owned());
        let (parents, parent_shas) = parents.iter().map(|parent| (parent.id.clone(), parent.sha.clone())).unzip();
        Self { repo, branch, message, files, parents, parent_shas, author, ..Self::default() }
    }

    /// Without its files.
    pub fn summary(&self) -> Self {
        let Self { id, repo, branch, message, parents, author, date, sha, tree_sha, parent_shas, .. } = self;
        let texts = [id, repo, branch, message, author, sha, tree_sha].map(String::clone);
        let ([id, repo, branch, message, author, sha, tree_sha], date) = (texts, date.clone());
        let (parents, parent_shas) = (parents.clone(), parent_shas.clone());
        Self {
            id,
            repo,
            branch,
            message,
            parents,
            author,
            date,
            sha,
            tree_sha,
            parent_shas,
            merge_of: self.merge_of,
            ..Self::default()
        }
    }

    fn with_shas(self) -> Self {
        let files = self.files.iter().map(|file| (&file.path, file.text().map(blob_sha))).collect_vec();
        let tree_sha = hash(&format!("tree {:?} {files:?}", self.parent_shas));
        Self { sha: hash(&format!("commit {tree_sha} {} {}", self.id, self.message)), tree_sha, ..self }
    }
}

/// Stores it, and so moves its branch.
pub fn commit(tx: &mut Tx, commit: Commit) -> Commit {
    let commit = Commit { id: COMMITS.next_id(tx), date: tx.now().into(), ..commit };
    COMMITS.store(tx, if commit.sha.is_empty() { commit.with_shas() } else { commit })
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Commit, Problem> {
    let mut commit = patched.over(Commit { author: ME.into(), date: tx.now().into(), ..Commit::default() })?;
    let repo = repos::of_record(tx, &commit.repo)?;
    (commit.repo, commit.author) =
        (repo.id.clone(), people::login(tx, &commit.author).unwrap_or(&commit.author).to_owned());
    if commit.branch.is_empty() {
        commit.branch.clone_from(&repo.default_branch);
    }
    if commit.parents.is_empty() && patched.before.is_none() {
        let own = head(tx, &repo.id, &commit.branch).or_else(|| latest_on(tx, &repo.id, &commit.branch));
        commit.parents.extend(own.or_else(|| head(tx, &repo.id, &repo.default_branch)).map(|parent| parent.id.clone()));
    }
    let is_earlier =
        |parent: &&Commit| patched.before.is_none() || COMMITS.position(tx, parent) < COMMITS.position(tx, &commit);
    let sha = |id: &String| COMMITS.get(tx, id).filter(is_earlier).map(|parent| parent.sha.clone());
    let unknown = |id: &String| Problem::at("parents", format!("there is no earlier commit {}", quote(id)));
    commit.parent_shas = commit.parents.iter().map(|id| sha(id).ok_or_else(|| unknown(id))).try_collect()?;
    commit.files.iter().try_for_each(File::check_path).map_err(repos::problem)?;
    Ok(commit.with_shas())
}

/// The commit that a branch, a sha or the start of one, `refs/heads/NAME` or `refs/pull/5/head` stands for. By default
/// it is that of the main branch.
pub fn resolve<'w>(world: &'w World, repo: &Repo, name: Option<&str>) -> Result<&'w Commit, ToolError> {
    let name = name.map(str::trim).filter(|name| !name.is_empty() && *name != "HEAD").unwrap_or(&repo.default_branch);
    let short = name.trim_start_matches("refs/");
    let by_sha = || {
        let keys = key(&repo.id, name)..key(&repo.id, &format!("{name}g"));
        BY_SHA.scan(world, keys).find(|commit| name.len() >= 7 && commit.sha.starts_with(name))
    };
    let of_pull = || {
        let number = short.strip_prefix("pull/")?.strip_suffix("/head")?.parse().ok()?;
        Some(crate::issues::numbered(world, &repo.id, number)?.pull?.tips(world)?[0])
    };
    let by_id = || COMMITS.get(world, name).filter(|commit| commit.repo == repo.id && commit.moved_to.is_none());
    let on_branch = head(world, &repo.id, name).or_else(|| head(world, &repo.id, short.strip_prefix("heads/")?));
    let unknown = || ToolError::new(404, "no_commit", format!("No commit found for the ref {}", quote(name))).at("ref");
    on_branch.or_else(by_sha).or_else(of_pull).or_else(by_id).ok_or_else(unknown)
}
