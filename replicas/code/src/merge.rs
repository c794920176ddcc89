//! Merging a pull request, and what stands in the way of that.

use std::sync::LazyLock;

use regex::Regex;
use stuntbox_kit::typed::{Asked, NoOptions, NonBlank, Operation, apply, arguments, choice, record};
use stuntbox_kit::{ToolError, Tx, World};

use crate::git::checks::{self, Conclusion};
use crate::git::{self, Commit, File};
use crate::issues::{self, ISSUES, State, Thread};
use crate::meaning::Unkept;
use crate::pulls::{self, PULLS, PullRequest};
use crate::repos::Repo;
use crate::reviews::{self, BY_PULL, Event};
use crate::{given, repos, unprocessable};

pub const MERGE: Operation<Merge, Unkept, Merged> = Operation::new("merge_pull_request", merge);
pub const UPDATE_BRANCH: Operation<Behind, NoOptions, Commit> = Operation::new("github_update_branch", update_branch);

#[apply(choice)]
pub enum Method {
    #[default]
    Merge,
    Squash,
    Rebase,
}

/// Whether it can be merged, in GitHub's words.
#[apply(choice)]
pub enum MergeState {
    /// It is closed, or has only just been opened.
    #[default]
    Unknown,
    Clean,
    /// It can, though a check has failed or still runs.
    Unstable,
    /// Its base requires a check or an approval that it lacks.
    Blocked,
    /// It has conflicts.
    Dirty,
    Draft,
}

/// Why an open pull request cannot be merged, if it cannot.
fn obstacle(pull: &PullRequest, world: &World) -> Option<(MergeState, String)> {
    let dirty = || (MergeState::Dirty, "Pull Request is not mergeable".to_owned());
    let Some([head, _]) = pull.tips(world).filter(|[head, base]| git::merged_files(world, base, head).is_some()) else {
        return Some(dirty());
    };
    let rules = git::branch(world, &pull.issue.repo, &pull.base)?;
    let has_passed = |name: &&String| {
        checks::of(world, head).any(|run| run.name == **name && run.conclusion.is_some_and(Conclusion::passes))
    };
    let standing = reviews::standing(BY_PULL.find(world, &pull.issue.id));
    let approvals = standing.iter().filter(|review| review.event == Event::Approve).count();
    if pull.draft {
        Some((MergeState::Draft, "Pull Request is still a draft".to_owned()))
    } else if let Some(name) = rules.required_checks.iter().find(|name| !has_passed(name)) {
        Some((MergeState::Blocked, format!("Required status check \"{name}\" has not succeeded.")))
    } else if rules.required_approvals > 0 && (approvals < rules.required_approvals || approvals < standing.len()) {
        Some((
            MergeState::Blocked,
            format!("At least {} approving review is required, and none against.", rules.required_approvals),
        ))
    } else {
        None
    }
}

pub fn state_of(pull: &PullRequest, tx: &Tx) -> MergeState {
    if pull.issue.state == State::Closed || pull.is_being_checked(&tx.now().into()) {
        return MergeState::Unknown;
    }
    let all_pass = || {
        pull.tips(tx)
            .is_some_and(|[head, _]| checks::of(tx, head).all(|run| run.conclusion.is_some_and(Conclusion::passes)))
    };
    obstacle(pull, tx)
        .map_or_else(|| if all_pass() { MergeState::Clean } else { MergeState::Unstable }, |(state, _)| state)
}

/// The numbers of the issues that a pull request's body or a commit's message says it fixes.
pub fn closes(body: &str) -> impl Iterator<Item = u32> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#([0-9]+)").expect("it is valid")
    });
    KEYWORD.captures_iter(body).filter_map(|found| found[1].parse().ok())
}

#[apply(arguments)]
pub struct Merge {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub number: u32,
    /// By default merge.
    pub method: Option<Method>,
    /// That of the commit which this makes.
    pub message: Option<String>,
    /// The sha that its head must still have.
    pub sha: Option<String>,
}

#[apply(record)]
pub struct Merged {
    /// The pull request's.
    pub id: String,
    pub repo: String,
    pub number: u32,
    pub merged: bool,
    /// That of its base now.
    pub sha: String,
    /// The numbers of the issues that this closed.
    pub closed_issues: Vec<u32>,
}

fn merge(Asked { args, .. }: Asked<'_, Merge, Unkept>, tx: &mut Tx) -> Result<Merged, ToolError> {
    let (repo, world, method) = (repos::open(tx, &args.repo)?, World::clone(tx), args.method.unwrap_or_default());
    let (mut pull, refused) =
        (pulls::find(&world, &repo.id, args.number)?.clone(), |why| ToolError::new(405, "not_mergeable", why));
    let Some([head, base]) = pull.tips(&world).filter(|_| pull.issue.state == State::Open) else {
        return Err(refused("Pull Request is not mergeable".to_owned()));
    };
    if given(&args.sha).is_some_and(|sha| sha != head.sha) {
        return Err(ToolError::conflict("sha", "Head branch was modified. Review and try the merge again."));
    } else if let Some((_, why)) = obstacle(&pull, &world) {
        return Err(refused(why));
    }
    pull.close(tx);
    let (files, number, title) =
        (git::merged_files(&world, base, head).unwrap_or_default(), args.number, &pull.issue.title);
    let steps = match method {
        Method::Merge => {
            vec![(format!("Merge pull request #{number} from {}/{}\n\n{title}", repo.parts().0, pull.head), files)]
        }
        Method::Squash => vec![(format!("{title} (#{number})"), files)],
        Method::Rebase => rebased(&git::ahead(&world, base, head), files),
    };
    let mut last = base.clone();
    for (usual, files) in steps {
        let message = given(&args.message).filter(|_| method != Method::Rebase).unwrap_or(&usual);
        let parents = [&last, head];
        let commit =
            Commit::new(&repo.id, &pull.base, message, files, &parents[..1 + usize::from(method == Method::Merge)]);
        last = git::commit(tx, Commit { merge_of: Some(number), ..commit });
    }
    let (id, branch) = (pull.issue.id.clone(), pull.base.clone());
    let mut closed_issues = record_merge(pull, &repo, method, &last, tx);
    closed_issues.extend(follow_push(&repo, &branch, base, &last, tx));
    Ok(Merged { id, repo: repo.id, number, merged: true, sha: last.sha, closed_issues })
}

/// Each commit's message, with those of the `merged` files that it was the last to change.
fn rebased(commits: &[&Commit], mut merged: Vec<File>) -> Vec<(String, Vec<File>)> {
    let step = |commit: &&Commit| {
        let own = merged.extract_if(.., |file| commit.files.iter().any(|own| own.path == file.path));
        (commit.message.clone(), own.collect())
    };
    let mut steps: Vec<_> = commits.iter().rev().map(step).collect();
    steps.reverse();
    steps
}

/// Stores a closed pull request as merged by `commit`. It gives the numbers of the issues that this closes.
fn record_merge(mut pull: PullRequest, repo: &Repo, method: Method, commit: &Commit, tx: &mut Tx) -> Vec<u32> {
    (pull.merged, pull.merge_method, pull.merge_commit, pull.issue.updated_at) =
        (true, Some(method), Some(commit.id.clone()), tx.now().into());
    let closed = close_fixed(repo, &pull.base, &pull.issue.body, tx);
    PULLS.put(tx, pull);
    closed
}

/// What GitHub does once a branch has gone `from` one commit `to` another. A pull request whose head it now has is
/// merged, and what the new commits say they fix is closed. It gives the numbers of those issues.
pub fn follow_push(repo: &Repo, branch: &str, from: &Commit, to: &Commit, tx: &mut Tx) -> Vec<u32> {
    let (world, mut closed) = (World::clone(tx), Vec::new());
    let new = git::ahead(&world, from, to);
    for pull in pulls::BY_STATE.find(&world, &State::Open.prefix(&repo.id)).filter(|pull| pull.base == branch) {
        if let Some([head, _]) = pull.tips(&world).filter(|[head, _]| new.iter().any(|commit| commit.id == head.id)) {
            let mut pull = pull.clone();
            pull.close(tx);
            pull.last_commits = Some(vec![head.id.clone(), from.id.clone()]);
            closed.extend(record_merge(pull, repo, Method::Merge, to, tx));
        }
    }
    closed.extend(new.iter().flat_map(|commit| close_fixed(repo, branch, &commit.message, tx)));
    closed
}

/// Closes the issues that `text` says it fixes, if it has come to the main branch.
pub fn close_fixed(repo: &Repo, branch: &str, text: &str, tx: &mut Tx) -> Vec<u32> {
    let mut closed = Vec::new();
    for number in closes(text).filter(|_| branch == repo.default_branch) {
        if let Some(Thread { issue, pull: None }) = issues::numbered(tx, &repo.id, number)
            && issue.state == State::Open
        {
            let mut issue = issues::Issue { updated_at: tx.now().into(), ..issue.clone() };
            issue.set_state(State::Closed, None, tx);
            ISSUES.put(tx, issue);
            closed.push(number);
        }
    }
    closed
}

#[apply(arguments)]
pub struct Behind {
    pub repo: NonBlank,
    pub number: u32,
    /// The sha that its head must still have.
    pub sha: Option<String>,
}

fn update_branch(Asked { args, .. }: Asked<'_, Behind>, tx: &mut Tx) -> Result<Commit, ToolError> {
    let repo = repos::open(tx, &args.repo)?.id;
    let pull = pulls::find(tx, &repo, args.number)?;
    let tips = pull.tips(tx).filter(|_| pull.issue.state == State::Open);
    let [head, base] = tips.ok_or_else(|| unprocessable("number", "the pull request is closed"))?;
    if given(&args.sha).is_some_and(|sha| sha != head.sha) {
        return Err(unprocessable("sha", "expected head sha didn't match current head ref."));
    } else if git::ahead(tx, head, base).is_empty() {
        return Err(unprocessable("", "There are no new commits on the base branch."));
    }
    git::check_takes_pushes(tx, &repo, &pull.head)?;
    let files =
        git::merged_files(tx, head, base).ok_or_else(|| unprocessable("", "merge conflict between base and head"))?;
    let commit = Commit::new(
        &repo,
        &pull.head,
        &format!("Merge branch '{}' into {}", pull.base, pull.head),
        files,
        &[head, base],
    );
    Ok(git::commit(tx, commit).summary())
}
