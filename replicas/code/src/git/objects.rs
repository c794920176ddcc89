//! Blobs, trees and commits that a client has stored and that no branch has yet. They are used up when one gets them.

use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, Lookup, NonBlank, Operation, Records, apply, arguments, choice, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use super::branches::key;
use super::{BY_SHA, COMMITS, Commit, File, blob_sha, changes, commit, hash, resolve, tree};
use crate::meaning::Unkept;
use crate::repos::{self, Repo};
use crate::unprocessable;

pub const OBJECTS: Records<Object> = Records::new("git_objects", |object| &object.id);
pub const BY_KEY: Lookup<Object> = OBJECTS.lookup("sha", |object| vec![key(&object.repo, &object.sha)]);
pub const STORE: Operation<New, Unkept, Object> = Operation::new("github_store_object", store);

/// How many commits can land at once.
const MAX_CHAIN: usize = 100;

#[apply(record)]
pub struct Object {
    pub id: String,
    pub repo: String,
    pub r#type: Type,
    pub sha: String,
    /// A blob's.
    pub content: String,
    /// The id of the commit whose files a tree has, apart from its own. With none it has only its own.
    pub base: Option<String>,
    pub files: Vec<File>,
    /// A commit's.
    pub message: String,
    pub tree_sha: String,
    pub parent_shas: Vec<String>,
    /// The shas of the other objects that went into it.
    pub parts: Vec<String>,
}

#[apply(choice)]
pub enum Type {
    #[default]
    Blob,
    Tree,
    Commit,
}

impl Object {
    pub fn files_in<'w>(&'w self, world: &'w World) -> super::history::Tree<'w> {
        let mut files = tree(world, self.base.as_ref().and_then(|id| COMMITS.get(world, id)));
        for file in &self.files {
            _ = match file.text() {
                Some(text) => files.insert(&file.path, text),
                None => files.remove(&*file.path),
            };
        }
        files
    }

    /// As it would be on no branch.
    pub fn as_commit(&self, tx: &Tx) -> Commit {
        let (sha, tree_sha, parent_shas) = (self.sha.clone(), self.tree_sha.clone(), self.parent_shas.clone());
        Commit {
            sha,
            tree_sha,
            parent_shas,
            date: tx.now().into(),
            ..Commit::new(&self.repo, "", &self.message, Vec::new(), &[])
        }
    }

    fn with_sha(self) -> Self {
        let Self { r#type, base, files, message, tree_sha, parent_shas, .. } = &self;
        let described = || hash(&format!("{type:?} {base:?} {files:?} {message:?} {tree_sha} {parent_shas:?}"));
        Self { sha: if *r#type == Type::Blob { blob_sha(&self.content) } else { described() }, ..self }
    }
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Object, Problem> {
    let object = patched.over(Object::default())?;
    let object = Object { repo: repos::of_record(tx, &object.repo)?.id.clone(), ..object };
    Ok(if object.sha.is_empty() { object.with_sha() } else { object })
}

pub fn stored<'w>(world: &'w World, repo: &str, sha: &str, kind: Type) -> Option<&'w Object> {
    BY_KEY.find(world, &key(repo, sha)).find(|object| object.r#type == kind)
}

pub fn blob<'w>(world: &'w World, repo: &str, sha: &str) -> Option<&'w str> {
    let mut committed = COMMITS.all(world).rev().filter(|commit| commit.repo == repo).flat_map(|commit| &commit.files);
    let own = stored(world, repo, sha, Type::Blob).map(|object| &*object.content);
    own.or_else(|| committed.find_map(|file| file.text().filter(|text| blob_sha(text) == sha)))
}

/// The tree that has this sha, or that of the commit or the branch which `name` stands for.
pub fn tree_named(world: &World, repo: &Repo, name: &str) -> Option<Object> {
    let own = [Type::Tree, Type::Commit].into_iter().find_map(|kind| stored(world, &repo.id, name, kind));
    let committed =
        || BY_SHA.find(world, &key(&repo.id, name)).next().or_else(|| resolve(world, repo, Some(name)).ok());
    match own {
        Some(Object { base, files, parts, sha, .. }) => {
            let parts = parts.iter().chain([sha]).cloned().collect();
            Some(Object { base: base.clone(), files: files.clone(), parts, tree_sha: sha.clone(), ..Object::default() })
        }
        None => committed().map(|it| Object {
            base: Some(it.id.clone()),
            tree_sha: it.tree_sha.clone(),
            ..Object::default()
        }),
    }
}

#[apply(arguments)]
pub struct New {
    pub repo: NonBlank,
    pub r#type: Type,
    /// For a blob.
    pub content: Option<String>,
    /// For a tree.
    pub entries: Option<Vec<Entry>>,
    /// The sha of a commit's tree, or of the tree that a new one starts from.
    pub tree: Option<String>,
    /// For a commit.
    pub message: Option<String>,
    pub parents: Option<Vec<String>>,
}

/// One with neither content nor a sha deletes its file.
#[apply(arguments)]
pub struct Entry {
    pub path: String,
    pub content: Option<String>,
    pub sha: Option<String>,
}

fn store(Asked { args, .. }: Asked<'_, New, Unkept>, tx: &mut Tx) -> Result<Object, ToolError> {
    let (repo, unknown) = (repos::open(tx, &args.repo)?, |path, sha: &str| {
        unprocessable(path, format!("{path} {} does not exist", quote(sha)))
    });
    let start =
        args.tree.as_ref().map(|sha| tree_named(tx, &repo, sha).ok_or_else(|| unknown("tree", sha))).transpose()?;
    let (content, message, parent_shas) =
        (args.content.unwrap_or_default(), args.message.unwrap_or_default(), args.parents.unwrap_or_default());
    let mut object = Object {
        repo: repo.id.clone(),
        r#type: args.r#type,
        content,
        message,
        parent_shas,
        ..start.unwrap_or_default()
    };
    for Entry { path, content, sha } in args.entries.unwrap_or_default() {
        let of_sha = sha.as_ref().map(|sha| blob(tx, &repo.id, sha).ok_or_else(|| unknown("sha", sha))).transpose()?;
        let file = File::new(&path, content.as_deref().or(of_sha));
        file.check_path()?;
        object.files.push(file);
        object.parts.extend(sha);
    }
    let is_known = |sha: &&String| {
        stored(tx, &repo.id, sha, Type::Commit).is_some()
            || resolve(tx, &repo, Some(sha)).is_ok_and(|it| it.sha == **sha)
    };
    if let Some(sha) = object.parent_shas.iter().find(|sha| !is_known(sha)) {
        return Err(unknown("parents", sha));
    }
    let object = object.with_sha();
    if let Some(same) = stored(tx, &repo.id, &object.sha, object.r#type) {
        return Ok(same.clone());
    }
    let id = OBJECTS.next_id(tx);
    Ok(OBJECTS.store(tx, Object { id, ..object }))
}

/// The stored commit with this sha, and then its first parents as far as they are only stored too.
fn chain<'w>(world: &'w World, repo: &'w Repo, sha: &str) -> impl Iterator<Item = &'w Object> + use<'w> {
    let parent = |object: &&Object| stored(world, &repo.id, object.parent_shas.first()?, Type::Commit);
    std::iter::successors(stored(world, &repo.id, sha, Type::Commit), parent).take(MAX_CHAIN)
}

/// The commit of a branch that a stored one builds on.
pub fn start_of<'w>(world: &'w World, repo: &Repo, sha: &str) -> Option<&'w Commit> {
    resolve(world, repo, Some(chain(world, repo, sha).last()?.parent_shas.first()?)).ok()
}

/// Makes the stored commit with this sha one of `branch`, after those of its parents that are only stored too. None if
/// there is no such commit.
pub fn land(tx: &mut Tx, repo: &Repo, sha: &str, branch: &str) -> Result<Option<Commit>, ToolError> {
    let chain = chain(tx, repo, sha).cloned().collect_vec();
    let mut last = None;
    for object in chain.iter().rev() {
        let parents: Vec<_> = object.parent_shas.iter().map(|sha| resolve(tx, repo, Some(sha))).try_collect()?;
        let files = changes(&tree(tx, parents.first().copied()), &object.files_in(tx));
        let (sha, tree_sha) = (object.sha.clone(), object.tree_sha.clone());
        let new = Commit { sha, tree_sha, ..Commit::new(&repo.id, branch, &object.message, files, &parents) };
        last = Some(commit(tx, new));
    }
    let used = chain.iter().flat_map(|object| object.parts.iter().chain([&object.sha]));
    for id in used.flat_map(|sha| BY_KEY.find(tx, &key(&repo.id, sha))).map(|object| object.id.clone()).collect_vec() {
        OBJECTS.delete(tx, &id);
    }
    Ok(last)
}
