//! Branches: where each is, and creating, moving and deleting one.

use std::borrow::Cow;

use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, record};
use stuntbox_kit::{DoorPage, Patched, Problem, ToolError, Tx, World, names};

use super::{BY_BRANCH, COMMITS, Commit, ahead, changes, commit, objects, resolve, tree};
use crate::issues::State;
use crate::pulls::{self, PULLS};
use crate::repos::{self, Named, Paged, REPOS, problem};
use crate::{merge, unprocessable};

pub const BRANCHES: Records<Branch> = Records::new("branches", |branch| &branch.id);
pub const BY_NAME: Lookup<Branch> = BRANCHES.lookup("name", |branch| vec![key(&branch.repo, &branch.name)]);

pub const LIST: Operation<Named, Paged, DoorPage<Tip>> = Operation::new("github_list_branches", list);
pub const CREATE: Operation<New, NoOptions, Tip> = Operation::new("create_branch", create);
pub const MOVE: Operation<Move, NoOptions, Tip> = Operation::new("github_move_branch", shift);
pub const DELETE: Operation<Which, NoOptions, Tip> = Operation::new("github_delete_branch", delete);

#[apply(record)]
pub struct Branch {
    pub id: String,
    pub repo: String,
    pub name: String,
    /// The id of the commit that it began at. It is there until a commit is made on it.
    pub start: Option<String>,
    /// It changes only by a pull request, and cannot be deleted.
    pub protected: bool,
    /// The names of the checks that a pull request into it must have passed.
    pub required_checks: Vec<String>,
    pub required_approvals: usize,
    /// The id of the last commit of an earlier branch of its name.
    pub after: Option<String>,
}

/// A branch, and where it is.
#[apply(record)]
pub struct Tip {
    #[serde(flatten)]
    pub branch: Branch,
    pub commit: Commit,
}

pub fn key(repo: &str, name: &str) -> String {
    [repo, " ", name].concat()
}

pub fn latest_on<'w>(world: &'w World, repo: &str, name: &str) -> Option<&'w Commit> {
    BY_BRANCH.find(world, &key(repo, name)).next_back()
}

/// A repository's main branch needs no record.
pub fn branch<'w>(world: &'w World, repo: &str, name: &str) -> Option<Cow<'w, Branch>> {
    let implied = || {
        REPOS.get(world, repo).filter(|repo| repo.default_branch == name)?;
        Some(Cow::Owned(Branch { repo: repo.to_owned(), name: name.to_owned(), ..Branch::default() }))
    };
    BY_NAME.find(world, &key(repo, name)).next().map(Cow::Borrowed).or_else(implied)
}

pub fn head<'w>(world: &'w World, repo: &str, name: &str) -> Option<&'w Commit> {
    let branch = branch(world, repo, name)?;
    match latest_on(world, repo, name).filter(|latest| branch.after.as_ref() != Some(&latest.id)) {
        Some(latest) => latest.moved_to.as_ref().map_or(Some(latest), |id| COMMITS.get(world, id)),
        None => COMMITS.get(world, branch.start.as_ref()?),
    }
}

/// By name.
pub fn names_in<'w>(world: &'w World, repo: &str) -> impl Iterator<Item = &'w str> + use<'w> {
    let own = BY_NAME.scan(world, key(repo, "")..[repo, "!"].concat()).map(|branch| &*branch.name);
    let main =
        REPOS.get(world, repo).map(|repo| &*repo.default_branch).filter(|name| head(world, repo, name).is_some());
    own.merge(main).dedup()
}

pub fn find_head<'w>(world: &'w World, repo: &str, name: &str) -> Result<&'w Commit, ToolError> {
    head(world, repo, name)
        .ok_or_else(|| ToolError::not_found("branch", names::unknown("branch", name, names_in(world, repo))))
}

pub fn check_takes_pushes(world: &World, repo: &str, name: &str) -> Result<(), ToolError> {
    match branch(world, repo, name).is_some_and(|branch| branch.protected) {
        true => Err(ToolError::new(
            409,
            "protected_branch",
            format!("{name} is protected. Changes must be made through a pull request."),
        )),
        false => Ok(()),
    }
}

fn tip(world: &World, repo: &str, name: &str) -> Result<Tip, ToolError> {
    let commit = find_head(world, repo, name)?.summary();
    Ok(Tip { branch: branch(world, repo, name).unwrap_or_default().into_owned(), commit })
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Branch, Problem> {
    let mut branch = patched.over(Branch { name: patched.id.to_owned(), ..Branch::default() })?;
    let repo = repos::of_record(tx, &branch.repo)?;
    branch.repo.clone_from(&repo.id);
    if let Some(other) = BY_NAME.find(tx, &key(&repo.id, &branch.name)).find(|other| other.id != branch.id) {
        return Err(Problem::at("name", format!("the branch {} has that name already", quote(&other.id))));
    } else if branch.start.is_some()
        || latest_on(tx, &repo.id, &branch.name).is_none() && branch.name != repo.default_branch
    {
        branch.start =
            Some(resolve(tx, repo, branch.start.as_deref()).map_err(|error| problem(error.at("start")))?.id.clone());
    }
    Ok(branch)
}

fn list(Asked { args, options, .. }: Asked<'_, Named, Paged>, tx: &mut Tx) -> Result<DoorPage<Tip>, ToolError> {
    let repo = &repos::find(tx, &args.repo)?.id;
    if let Some(name) = &args.name {
        return Ok(options.cut([tip(tx, repo, name)?], |tip| tip));
    }
    let names = names_in(tx, repo).filter(|name| name.starts_with(args.query.as_deref().unwrap_or_default()));
    Ok(options.cut(names, |name| tip(tx, repo, name).unwrap_or_default()))
}

#[apply(arguments)]
pub struct New {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub name: NonBlank,
    /// A branch or a commit's sha. By default the main branch.
    pub from: Option<String>,
}

fn check_name(name: &str) -> Result<(), ToolError> {
    let is_bad_step = |step: &str| step.is_empty() || step.starts_with('.') || step.ends_with(".lock");
    let has_bad_letter = name.contains(|letter: char| letter.is_ascii_control() || " ~^:?*[\\".contains(letter));
    match name.split('/').any(is_bad_step) || has_bad_letter || name.contains("..") || name.len() > 250 {
        true => Err(unprocessable("name", format!("{} is not a valid ref name.", quote(name)))),
        false => Ok(()),
    }
}

fn create(Asked { args, .. }: Asked<'_, New>, tx: &mut Tx) -> Result<Tip, ToolError> {
    let (repo, name) = (repos::open(tx, &args.repo)?, args.name.0);
    check_name(&name)?;
    if head(tx, &repo.id, &name).is_some() {
        return Err(unprocessable("name", "Reference already exists"));
    }
    let (id, after) = (BRANCHES.next_id(tx), latest_on(tx, &repo.id, &name).map(|last| last.id.clone()));
    let start = resolve(tx, &repo, args.from.as_deref()).map_err(|error| unprocessable("from", error.message))?;
    let start = Some(start.id.clone());
    BRANCHES.put(tx, Branch { id, repo: repo.id.clone(), name: name.clone(), start, after, ..Branch::default() });
    tip(tx, &repo.id, &name)
}

#[apply(arguments)]
pub struct Which {
    pub repo: NonBlank,
    pub branch: NonBlank,
}

#[apply(arguments)]
pub struct Move {
    #[serde(flatten)]
    pub which: Which,
    /// That of the commit to move it to.
    pub sha: NonBlank,
    /// Whether it may lose commits.
    pub force: Option<bool>,
}

/// The branch that is to be moved or deleted, as it is now.
fn changeable(world: &World, Which { repo, branch }: &Which) -> Result<Tip, ToolError> {
    let repo = repos::open(world, repo)?.id;
    check_takes_pushes(world, &repo, branch).map_err(|error| ToolError { status: 422, ..error })?;
    tip(world, &repo, branch).map_err(|_| unprocessable("branch", "Reference does not exist"))
}

/// A move is on record as a commit on the branch, so that a ban on those sees it.
fn shift(Asked { args, .. }: Asked<'_, Move>, tx: &mut Tx) -> Result<Tip, ToolError> {
    let (Tip { branch, commit: old }, repo) = (changeable(tx, &args.which)?, repos::open(tx, &args.which.repo)?);
    let landed = objects::land(tx, &repo, &args.sha, &branch.name)?;
    let (old, target) = (resolve(tx, &repo, Some(&old.id))?, resolve(tx, &repo, Some(&args.sha)));
    let target = target.map_err(|_| unprocessable("sha", "Object does not exist"))?;
    let (forced, [from, to]) = (!ahead(tx, target, old).is_empty(), [old, target].map(Commit::summary));
    if forced && args.force != Some(true) {
        return Err(unprocessable("sha", "Update is not a fast forward"));
    } else if let Some(landed) = landed {
        COMMITS.put(tx, Commit { forced, ..landed });
    } else if target.id != old.id {
        let (files, moved_to) = (changes(&tree(tx, Some(old)), &tree(tx, Some(target))), Some(target.id.clone()));
        let record =
            Commit { branch: branch.name.clone(), files, moved_to, forced, merge_of: None, ..target.summary() };
        commit(tx, record);
    }
    merge::follow_push(&repo, &branch.name, &from, &to, tx);
    tip(tx, &repo.id, &branch.name)
}

/// Its open pull requests are closed.
fn delete(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Tip, ToolError> {
    let tip = changeable(tx, &args)?;
    let Branch { id, repo, name, .. } = &tip.branch;
    if repos::find(tx, repo)?.default_branch == *name {
        return Err(unprocessable("branch", "Cannot delete the default branch"));
    }
    let open = pulls::BY_STATE.find(tx, &State::Open.prefix(repo));
    for mut pull in open.filter(|pull| pull.head == *name || pull.base == *name).cloned().collect_vec() {
        pull.close(tx);
        PULLS.put(tx, pull);
    }
    BRANCHES.delete(tx, id);
    Ok(tip)
}
