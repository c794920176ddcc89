//! Pull requests: opening and changing one, and what it would bring into its base.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Asked, Caseless, Instant, Lookup, NonBlank, Operation, Records, Set, apply, arguments, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::git::{self, COMMITS, Commit, FileDiff};
use crate::issues::{self, Issue, State, changed};
use crate::items::{Item, Reading};
use crate::merge::Method;
use crate::repos::{self, Repo, problem};
use crate::{given, people, unprocessable};

pub const PULLS: Records<PullRequest> = Records::new("pull_requests", |pull| &pull.issue.id);
pub const BY_NUMBER: Lookup<PullRequest> = PULLS.lookup("number", |pull| vec![pull.issue.key()]);
pub const BY_STATE: Lookup<PullRequest> = PULLS.lookup("state", |pull| vec![pull.issue.state.prefix(&pull.issue.repo)]);

pub const CREATE: Operation<New, Reading, Item> = Operation::new("create_pull_request", create);
pub const UPDATE: Operation<Edit, Reading, Item> = Operation::new("github_update_pull_request", update);

const MOST_REVIEWERS: usize = 15;

#[apply(record)]
pub struct PullRequest {
    #[serde(flatten)]
    pub issue: Issue,
    /// The branch that has the changes.
    pub head: String,
    /// The branch that is to get them.
    pub base: String,
    pub draft: bool,
    /// The logins of those who are asked for a review.
    pub reviewers: Set<Caseless>,
    pub merged: bool,
    pub merge_method: Option<Method>,
    /// The id of the commit that merged it.
    pub merge_commit: Option<String>,
    /// Once it is closed: the ids of the commits at which its head and its base then were.
    pub last_commits: Option<Vec<String>>,
}

impl PullRequest {
    /// The commits of its head and of its base.
    pub fn tips<'w>(&self, world: &'w World) -> Option<[&'w Commit; 2]> {
        match self.last_commits.as_deref() {
            Some([head, base]) => Some([COMMITS.get(world, head)?, COMMITS.get(world, base)?]),
            _ => {
                Some([git::head(world, &self.issue.repo, &self.head)?, git::head(world, &self.issue.repo, &self.base)?])
            }
        }
    }

    pub fn files(&self, world: &World) -> Vec<FileDiff> {
        self.tips(world)
            .map(|[head, base]| git::diff(world, git::merge_base(world, base, head), head))
            .unwrap_or_default()
    }

    /// Oldest first.
    pub fn commits<'w>(&self, world: &'w World) -> Vec<&'w Commit> {
        self.tips(world).map(|[head, base]| git::ahead(world, base, head)).unwrap_or_default()
    }

    /// It shows the same changes from now on, whatever becomes of its branches.
    pub fn close(&mut self, tx: &Tx) {
        self.last_commits = self.tips(tx).map(|tips| tips.map(|commit| commit.id.clone()).into());
        self.issue.set_state(State::Closed, None, tx);
        self.issue.state_reason = None;
    }

    /// GitHub takes a moment to find out whether a new one can be merged.
    pub fn is_being_checked(&self, now: &Instant) -> bool {
        now.time.duration_since(self.issue.created_at.time).as_secs() < 2 && self.issue.author == people::ME
    }

    fn check_can_be_open(&self, world: &World) -> Result<(), ToolError> {
        let Self { issue: Issue { repo, number, .. }, head, base, .. } = self;
        for (path, name) in [("head", head), ("base", base)] {
            git::find_head(world, repo, name).map_err(|error| unprocessable(path, error.message))?;
        }
        let mut open = BY_STATE.find(world, &State::Open.prefix(repo));
        if open.any(|other| other.issue.number != *number && (&other.head, &other.base) == (head, base)) {
            let owner = repo.split('/').next().unwrap_or_default();
            return Err(unprocessable("", format!("A pull request already exists for {owner}:{head}.")));
        } else if self.commits(world).is_empty() {
            return Err(unprocessable("", format!("No commits between {base} and {head}")));
        }
        Ok(())
    }

    fn ask_for_reviews(&mut self, changes: [Option<Set<Caseless>>; 3], world: &World) -> Result<(), ToolError> {
        let reviewer = |name: &str| match people::collaborator(world, "reviewers", name)? {
            login if login == self.issue.author => {
                Err(unprocessable("reviewers", "Review cannot be requested from pull request author."))
            }
            login => Ok(login.into()),
        };
        self.reviewers = changed(&self.reviewers, changes, MOST_REVIEWERS, reviewer)?;
        Ok(())
    }
}

pub fn find<'w>(world: &'w World, repo: &str, number: u32) -> Result<&'w PullRequest, ToolError> {
    let unknown =
        || ToolError::not_found("number", format!("Could not resolve to a PullRequest with the number of {number}."));
    issues::numbered(world, &repos::find(world, repo)?.id, number).and_then(|found| found.pull).ok_or_else(unknown)
}

pub fn check_is_in_diff(pull: &PullRequest, path: &str, line: Option<u32>, world: &World) -> Result<(), ToolError> {
    match pull.files(world).iter().find(|file| file.path == path) {
        None => Err(unprocessable("path", format!("the pull request does not change {}", quote(path)))),
        Some(file) if let Some(line) = line.filter(|line| !file.shows_line(*line)) => {
            Err(unprocessable("line", format!("line {line} of {} is not part of the diff", quote(path))))
        }
        Some(_) => Ok(()),
    }
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<PullRequest, Problem> {
    let mut pull = patched.over(PullRequest::default())?;
    if pull.merged {
        pull.issue.state = State::Closed;
    }
    pull.issue = Issue { state_reason: None, ..pull.issue.completed(tx)? };
    if pull.base.is_empty() {
        pull.base.clone_from(&repos::of_record(tx, &pull.issue.repo)?.default_branch);
    }
    if pull.issue.state == State::Open {
        pull.last_commits = None;
        for (path, name) in [("head", &pull.head), ("base", &pull.base)] {
            git::find_head(tx, &pull.issue.repo, name).map_err(|error| problem(error.at(path)))?;
        }
    }
    Ok(pull)
}

#[apply(arguments)]
pub struct New {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub title: NonBlank,
    /// The branch that has the changes.
    pub head: NonBlank,
    /// The branch that is to get them. By default the repository's main one.
    pub base: Option<String>,
    /// In Markdown. "Fixes #2" closes that issue when this is merged.
    pub body: Option<String>,
    /// A draft cannot be merged.
    pub draft: Option<bool>,
    /// The logins of those to ask for a review.
    pub reviewers: Option<Set<Caseless>>,
}

/// `owner:branch` is the branch.
pub fn own_branch<'a>(repo: &Repo, name: &'a str) -> &'a str {
    name.split_once(':')
        .filter(|(owner, _)| owner.eq_ignore_ascii_case(repo.parts().0))
        .map_or(name, |(_, branch)| branch)
}

fn create(Asked { args, .. }: Asked<'_, New, Reading>, tx: &mut Tx) -> Result<Item, ToolError> {
    let (repo, id) = (repos::open(tx, &args.repo)?, PULLS.next_id(tx));
    let (head, base) =
        (own_branch(&repo, &args.head).to_owned(), given(&args.base).unwrap_or(&repo.default_branch).to_owned());
    let (issue, draft) = (Issue::blank(id, &repo.id, tx), args.draft.unwrap_or_default());
    let mut pull = PullRequest { issue, head, base, draft, ..PullRequest::default() };
    pull.issue.edit(issues::Edit { title: Some(args.title), body: args.body, ..issues::Edit::default() }, &repo, tx)?;
    pull.check_can_be_open(tx)?;
    pull.ask_for_reviews([args.reviewers, None, None], tx)?;
    Ok(Item::of((&PULLS.store(tx, pull)).into(), &Reading::detailed(), tx))
}

/// What GitHub's methods for pull requests have of an [`issues::Edit`].
#[apply(arguments)]
pub struct Common {
    pub repo: NonBlank,
    pub number: u32,
    pub title: Option<NonBlank>,
    pub body: Option<String>,
    pub state: Option<State>,
    pub labels: Option<Set<Caseless>>,
    pub assignees: Option<Set<Caseless>>,
}

impl From<issues::Edit> for Common {
    fn from(issues::Edit { repo, number, title, body, state, labels, assignees, .. }: issues::Edit) -> Self {
        Self { repo, number, title, body, state, labels, assignees }
    }
}

#[apply(arguments)]
pub struct Edit {
    #[serde(flatten)]
    pub common: Common,
    pub base: Option<String>,
    pub draft: Option<bool>,
    pub reviewers: Option<Set<Caseless>>,
    pub add_reviewers: Option<Set<Caseless>>,
    pub remove_reviewers: Option<Set<Caseless>>,
}

fn update(Asked { mut args, .. }: Asked<'_, Edit, Reading>, tx: &mut Tx) -> Result<Item, ToolError> {
    let Common { repo, number, title, body, state, labels, assignees } = std::mem::take(&mut args.common);
    change(issues::Edit { repo, number, title, body, state, labels, assignees, ..issues::Edit::default() }, args, tx)
}

/// `edit` has what only a pull request can change.
pub fn change(common: issues::Edit, edit: Edit, tx: &mut Tx) -> Result<Item, ToolError> {
    let repo = repos::open(tx, &common.repo)?;
    let before = find(tx, &repo.id, common.number)?.clone();
    let mut pull = before.clone();
    pull.issue.edit(common, &repo, tx)?;
    (pull.issue.state_reason, pull.draft) = (None, edit.draft.unwrap_or(pull.draft));
    pull.base = given(&edit.base).unwrap_or(&before.base).to_owned();
    pull.ask_for_reviews([edit.reviewers, edit.add_reviewers, edit.remove_reviewers], tx)?;
    match (before.issue.state, pull.issue.state) {
        (State::Open, State::Open) if pull.base == before.base => {}
        (_, State::Open) if pull.merged => {
            return Err(unprocessable("state", "a merged pull request cannot be reopened"));
        }
        (_, State::Open) => {
            pull.last_commits = None;
            pull.check_can_be_open(tx)?;
        }
        (_, State::Closed) if pull.base != before.base => {
            return Err(unprocessable("base", "Cannot change the base branch of a closed pull request."));
        }
        (State::Open, State::Closed) => pull.close(tx),
        (State::Closed, State::Closed) => {}
    }
    if pull != before {
        pull.issue.updated_at = tx.now().into();
        PULLS.put(tx, pull.clone());
    }
    Ok(Item::of((&pull).into(), &Reading::detailed(), tx))
}
