//! What follows from commits: the files at one, the difference between two, and their merge.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use stuntbox_kit::World;
use stuntbox_kit::typed::{apply, choice, record};

use super::{COMMITS, Commit, File, blob_sha};

/// Each file's content, by its path.
pub type Tree<'w> = BTreeMap<&'w str, &'w str>;

/// With no commit it is empty.
pub fn tree<'w>(world: &'w World, commit: Option<&'w Commit>) -> Tree<'w> {
    let mut files = BTreeMap::new();
    for commit in std::iter::successors(commit, |commit| COMMITS.get(world, commit.parents.first()?)) {
        commit.files.iter().rev().for_each(|file| _ = files.entry(&*file.path).or_insert(file.text()));
    }
    files.into_iter().filter_map(|(path, text)| Some((path, text?))).collect()
}

/// It and all before it, the latest first.
pub fn ancestors<'w>(world: &'w World, commit: &'w Commit) -> impl Iterator<Item = &'w Commit> {
    let mut open = BTreeMap::from([(u64::MAX, commit)]);
    std::iter::from_fn(move || {
        let (_, next) = open.pop_last()?;
        let parents = next.parents.iter().filter_map(|id| COMMITS.get(world, id));
        open.extend(parents.map(|parent| (COMMITS.position(world, parent), parent)));
        Some(next)
    })
}

fn ids<'w>(world: &'w World, commit: &'w Commit) -> HashSet<&'w str> {
    ancestors(world, commit).map(|commit| &*commit.id).collect()
}

pub fn merge_base<'w>(world: &'w World, one: &'w Commit, other: &'w Commit) -> Option<&'w Commit> {
    let known = ids(world, one);
    ancestors(world, other).find(|commit| known.contains(&*commit.id))
}

/// The commits that `head` has and `base` lacks, oldest first.
pub fn ahead<'w>(world: &'w World, base: &'w Commit, head: &'w Commit) -> Vec<&'w Commit> {
    let known = ids(world, base);
    ancestors(world, head).filter(|commit| !known.contains(&*commit.id)).collect_vec().into_iter().rev().collect()
}

/// What a commit must hold to go from one tree to the other.
pub fn changes(from: &Tree<'_>, to: &Tree<'_>) -> Vec<File> {
    let paths: BTreeSet<&str> = from.keys().chain(to.keys()).copied().collect();
    paths
        .into_iter()
        .filter(|path| from.get(path) != to.get(path))
        .map(|path| File::new(path, to.get(path).copied()))
        .collect()
}

/// What `ours` must change to have the changes of `theirs` too. None if the two conflict.
pub fn merged_files(world: &World, ours: &Commit, theirs: &Commit) -> Option<Vec<File>> {
    let (common, ours) = (tree(world, merge_base(world, ours, theirs)), tree(world, Some(ours)));
    let mut merged = Vec::new();
    for file in changes(&common, &tree(world, Some(theirs))) {
        match (common.get(&*file.path).copied(), ours.get(&*file.path).copied(), file.text()) {
            (_, own, other) if own == other => {}
            (before, own, _) if before == own => merged.push(file),
            (Some(before), Some(own), Some(other)) => {
                merged.push(File::new(&file.path, Some(&diffy::merge(before, own, other).ok()?)))
            }
            _ => return None,
        }
    }
    Some(merged)
}

#[apply(record)]
pub struct FileDiff {
    pub path: String,
    pub status: Status,
    pub additions: usize,
    pub deletions: usize,
    /// The hunks of a unified diff.
    pub patch: String,
    pub sha: String,
}

#[apply(choice)]
pub enum Status {
    Added,
    #[default]
    Modified,
    Removed,
}

pub fn diff(world: &World, from: Option<&Commit>, to: &Commit) -> Vec<FileDiff> {
    let before = tree(world, from);
    let of_file = |file: File| {
        let old = before.get(&*file.path).copied();
        let patch = diffy::create_patch(old.unwrap_or_default(), &file.content);
        let lines = || patch.hunks().iter().flat_map(diffy::Hunk::lines);
        FileDiff {
            status: if file.deleted { Status::Removed } else { old.map_or(Status::Added, |_| Status::Modified) },
            additions: lines().filter(|line| matches!(line, diffy::Line::Insert(_))).count(),
            deletions: lines().filter(|line| matches!(line, diffy::Line::Delete(_))).count(),
            patch: patch.to_string().splitn(3, '\n').nth(2).unwrap_or_default().trim_end_matches('\n').to_owned(),
            sha: blob_sha(file.text().or(old).unwrap_or_default()),
            path: file.path.clone(),
        }
    };
    changes(&before, &tree(world, Some(to))).into_iter().map(of_file).collect()
}

impl FileDiff {
    /// Whether a line of the new version is in one of its hunks.
    pub fn shows_line(&self, line: u32) -> bool {
        let text = format!("{}\n", self.patch);
        let is_in = |hunk: &diffy::Hunk<'_, str>| hunk.new_range().range().contains(&(line as usize));
        diffy::Patch::from_str(&text).is_ok_and(|patch| patch.hunks().iter().any(is_in))
    }

    /// As git writes it.
    pub fn text(&self) -> String {
        let Self { path, patch, .. } = self;
        let (mode, old, new) = match self.status {
            Status::Added => ("new file mode 100644\n", "/dev/null".to_owned(), format!("b/{path}")),
            Status::Removed => ("deleted file mode 100644\n", format!("a/{path}"), "/dev/null".to_owned()),
            Status::Modified => ("", format!("a/{path}"), format!("b/{path}")),
        };
        format!("diff --git a/{path} b/{path}\n{mode}--- {old}\n+++ {new}\n{patch}\n")
    }
}
