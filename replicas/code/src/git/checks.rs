//! The checks that have run on commits. Only a test's data makes them: none runs on a new commit.

use stuntbox_kit::typed::{Asked, Instant, Lookup, NonBlank, Operation, Records, apply, arguments, choice, record};
use stuntbox_kit::{DoorPage, Patched, Problem, ToolError, Tx, World};

use super::{Commit, resolve};
use crate::repos::{self, Showing, problem};

pub const CHECK_RUNS: Records<CheckRun> = Records::new("check_runs", |run| &run.id);
pub const BY_COMMIT: Lookup<CheckRun> = CHECK_RUNS.lookup("commit", |run| vec![run.commit.clone()]);
pub const LIST: Operation<Which, Showing, DoorPage<CheckRun>> = Operation::new("github_list_checks", list);

#[apply(record)]
pub struct CheckRun {
    pub id: String,
    pub repo: String,
    pub name: String,
    /// The id of the commit that it ran on. In a test's data it may be a branch's name.
    pub commit: String,
    /// Without one it is still running.
    pub conclusion: Option<Conclusion>,
    /// What it found.
    pub summary: String,
    pub branch: String,
    pub sha: String,
    pub date: Instant,
}

#[apply(choice)]
pub enum Conclusion {
    #[default]
    Success,
    Failure,
    Neutral,
    Cancelled,
    Skipped,
    TimedOut,
}

impl Conclusion {
    pub fn passes(self) -> bool {
        matches!(self, Self::Success | Self::Neutral | Self::Skipped)
    }
}

impl CheckRun {
    pub fn status(&self) -> &'static str {
        self.conclusion.map_or("in_progress", |_| "completed")
    }
}

pub fn of<'w>(world: &'w World, commit: &Commit) -> impl Iterator<Item = &'w CheckRun> + use<'w> {
    BY_COMMIT.find(world, &commit.id)
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<CheckRun, Problem> {
    let run = patched.over(CheckRun { name: patched.id.to_owned(), ..CheckRun::default() })?;
    let repo = repos::of_record(tx, &run.repo)?;
    let Commit { id: commit, repo, branch, sha, date, .. } =
        resolve(tx, repo, Some(&run.commit)).map_err(|error| problem(error.at("commit")))?.summary();
    Ok(CheckRun { repo, commit, branch, sha, date, ..run })
}

#[apply(arguments)]
pub struct Which {
    pub repo: NonBlank,
    /// A branch or a sha, for only the checks of that commit.
    pub r#ref: Option<String>,
    /// For the checks of all commits of a branch.
    pub branch: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    /// A conclusion, or completed or in_progress.
    pub status: Option<String>,
}

/// The latest first.
fn list(Asked { args, options, .. }: Asked<'_, Which, Showing>, tx: &mut Tx) -> Result<DoorPage<CheckRun>, ToolError> {
    let repo = repos::find(tx, &args.repo)?;
    let commit = args.r#ref.as_deref().map(|name| resolve(tx, repo, Some(name))).transpose()?;
    let is = |wanted: &Option<String>, own: &str| wanted.as_ref().is_none_or(|wanted| wanted == own);
    let fits = |run: &&CheckRun| {
        (run.repo == repo.id && commit.is_none_or(|commit| commit.id == run.commit))
            && (is(&args.id, &run.id) && is(&args.branch, &run.branch) && is(&args.name, &run.name))
            && (is(&args.status, run.status()) || is(&args.status, &stuntbox_kit::typed::word(run.conclusion)))
    };
    Ok(options.paged.cut(CHECK_RUNS.all(tx).rev().filter(fits), CheckRun::clone))
}
