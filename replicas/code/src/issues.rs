//! Issues, and what a pull request has in common with one. The two share a repository's numbers.

use itertools::Itertools;
use stuntbox_kit::typed::{
    Asked, Caseless, Change, Instant, Lookup, NonBlank, Operation, Records, Set, apply, arguments, choice, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::items::{Item, Reading};
use crate::people::{self, ME};
use crate::pulls::{self, PULLS, PullRequest};
use crate::repos::{self, Repo};
use crate::unprocessable;

pub const ISSUES: Records<Issue> = Records::new("issues", |issue| &issue.id);
pub const BY_NUMBER: Lookup<Issue> = ISSUES.lookup("number", |issue| vec![issue.key()]);
/// For counts.
pub const BY_STATE: Lookup<Issue> = ISSUES.lookup("state", |issue| vec![issue.state.prefix(&issue.repo)]);
pub const BY_PARENT: Lookup<Issue> =
    ISSUES.lookup("parent", |it| Vec::from_iter(it.parent.map(|parent| format!("{} {parent}", it.repo))));

pub const CREATE: Operation<New, Reading, Item> = Operation::new("create_issue", create);
pub const UPDATE: Operation<Edit, Reading, Item> = Operation::new("update_issue", update);

const LONGEST_TITLE: usize = 256;
const LONGEST_BODY: usize = 65_536;
const MOST_ASSIGNEES: usize = 10;
const MOST_LABELS: usize = 100;

#[apply(record)]
pub struct Issue {
    pub id: String,
    /// Like acme/shop.
    pub repo: String,
    pub number: u32,
    pub title: String,
    /// In Markdown.
    pub body: String,
    pub state: State,
    /// Why it was closed.
    pub state_reason: Option<Reason>,
    pub labels: Set<Caseless>,
    /// Logins.
    pub assignees: Set<Caseless>,
    /// The number of the issue that it is a part of.
    pub parent: Option<u32>,
    /// A login.
    pub author: String,
    pub created_at: Instant,
    pub updated_at: Instant,
    pub closed_at: Option<Instant>,
}

#[apply(choice)]
pub enum State {
    #[default]
    Open,
    Closed,
}

#[apply(choice)]
pub enum Reason {
    #[default]
    Completed,
    NotPlanned,
    Duplicate,
}

impl State {
    pub const BOTH: [Self; 2] = [Self::Open, Self::Closed];

    /// How the keys of a repository's records in this state begin.
    pub fn prefix(self, repo: &str) -> String {
        [repo, if self == Self::Open { " open " } else { " closed " }].concat()
    }

    pub fn key(self, repo: &str, number: u32) -> String {
        format!("{}{number:010}", self.prefix(repo))
    }
}

/// An issue, or a pull request.
#[derive(Clone, Copy)]
pub struct Thread<'w> {
    pub issue: &'w Issue,
    pub pull: Option<&'w PullRequest>,
}

impl<'w> From<&'w Issue> for Thread<'w> {
    fn from(issue: &'w Issue) -> Self {
        Self { issue, pull: None }
    }
}

impl<'w> From<&'w PullRequest> for Thread<'w> {
    fn from(pull: &'w PullRequest) -> Self {
        Self { issue: &pull.issue, pull: Some(pull) }
    }
}

pub fn numbered<'w>(world: &'w World, repo: &str, number: u32) -> Option<Thread<'w>> {
    State::BOTH.into_iter().map(|state| state.key(repo, number)).find_map(|key| {
        let issue = BY_NUMBER.find(world, &key).next().map(Thread::from);
        issue.or_else(|| pulls::BY_NUMBER.find(world, &key).next().map(Thread::from))
    })
}

pub fn find<'w>(world: &'w World, repo: &str, number: u32) -> Result<Thread<'w>, ToolError> {
    let repo = &repos::find(world, repo)?.id;
    numbered(world, repo, number).ok_or_else(|| {
        ToolError::not_found(
            "number",
            format!("Could not resolve to an issue or pull request with the number of {number}."),
        )
    })
}

pub fn check_length(name: &str, text: &str) -> Result<(), ToolError> {
    let most = if name == "title" { LONGEST_TITLE } else { LONGEST_BODY };
    match text.len() > most && text.chars().count() > most {
        true => Err(unprocessable(name, format!("{name} is too long (maximum is {most} characters)"))),
        false => Ok(()),
    }
}

fn next_number(world: &World, repo: &str) -> u32 {
    let last = |state: State| {
        let keys = || state.prefix(repo)..=state.key(repo, u32::MAX);
        let pull = pulls::BY_NUMBER.scan(world, keys()).next_back().map(|pull| pull.issue.number);
        BY_NUMBER.scan(world, keys()).next_back().map(|issue| issue.number).max(pull)
    };
    State::BOTH.map(last).into_iter().flatten().max().unwrap_or(0).saturating_add(1)
}

impl Issue {
    pub fn key(&self) -> String {
        self.state.key(&self.repo, self.number)
    }

    /// The user's, with the repository's next number and no text yet.
    pub fn blank(id: String, repo: &str, tx: &Tx) -> Self {
        let (number, now) = (next_number(tx, repo), Instant::from(tx.now()));
        Self {
            id,
            repo: repo.to_owned(),
            number,
            author: ME.into(),
            created_at: now.clone(),
            updated_at: now,
            ..Self::default()
        }
    }

    pub fn set_state(&mut self, state: State, reason: Option<Reason>, tx: &Tx) {
        if state != self.state {
            (self.state, self.closed_at) = (state, (state == State::Closed).then(|| tx.now().into()));
        }
        self.state_reason = (state == State::Closed).then(|| reason.or(self.state_reason).unwrap_or_default());
    }

    /// Fills in and checks one that a fixture has begun.
    pub fn completed(mut self, tx: &Tx) -> Result<Self, Problem> {
        self.repo.clone_from(&repos::of_record(tx, &self.repo)?.id);
        if self.number == 0 {
            self.number = next_number(tx, &self.repo);
        } else if let Some(other) = numbered(tx, &self.repo, self.number).filter(|other| other.issue.id != self.id) {
            return Err(Problem::at("number", format!("{} has the number {} already", other.issue.id, self.number)));
        }
        let login = |name: &str| people::login(tx, name).unwrap_or(name).to_owned();
        self.author = if self.author.is_empty() { ME.to_owned() } else { login(&self.author) };
        self.assignees = Vec::from_iter(self.assignees.iter().map(|name| login(name).into())).into();
        if self.created_at == Instant::default() {
            self.created_at = tx.now().into();
        }
        if self.updated_at < self.created_at {
            self.updated_at.clone_from(&self.created_at);
        }
        let is_closed = self.state == State::Closed;
        self.closed_at = is_closed.then(|| self.closed_at.take().unwrap_or_else(|| self.updated_at.clone()));
        self.state_reason = is_closed.then(|| self.state_reason.unwrap_or_default());
        Ok(self)
    }

    pub fn edit(&mut self, edit: Edit, repo: &Repo, tx: &mut Tx) -> Result<(), ToolError> {
        self.title = edit.title.map_or(std::mem::take(&mut self.title), |title| title.0);
        self.body = edit.body.unwrap_or(std::mem::take(&mut self.body));
        check_length("title", &self.title).and(check_length("body", &self.body))?;
        self.set_state(edit.state.unwrap_or(self.state), edit.state_reason, tx);
        let label = |name: &str| repo.ensure_label(tx, name);
        self.labels = changed(&self.labels, [edit.labels, edit.add_labels, edit.remove_labels], MOST_LABELS, label)?;
        let logins = |names: Set<Caseless>| {
            Vec::from_iter(names.iter().map(|it| people::login(tx, it).unwrap_or(it).into())).into()
        };
        let changes = [edit.assignees, edit.add_assignees, edit.remove_assignees.map(logins)];
        let assignee = |name: &str| people::collaborator(tx, "assignees", name).map(Into::into);
        self.assignees = changed(&self.assignees, changes, MOST_ASSIGNEES, assignee)?;
        if let Change::Set(parent) = edit.parent {
            let mut above =
                std::iter::successors(Some(parent), |number| numbered(tx, &repo.id, *number)?.issue.parent).take(100);
            if find(tx, &repo.id, parent)?.pull.is_some() || above.contains(&self.number) {
                return Err(unprocessable("parent", format!("#{parent} cannot be the parent of #{}", self.number)));
            }
        }
        edit.parent.apply_to(&mut self.parent);
        Ok(())
    }
}

/// A list of names after it has been replaced, added to and taken from. `proper` gives a new name its one spelling.
pub fn changed(
    before: &Set<Caseless>,
    [all, added, removed]: [Option<Set<Caseless>>; 3],
    most: usize,
    mut proper: impl FnMut(&str) -> Result<Caseless, ToolError>,
) -> Result<Set<Caseless>, ToolError> {
    let (kept, new) = all.map_or((before.to_vec(), Vec::new()), |all| (Vec::new(), all.0));
    let new = new.into_iter().chain(added.unwrap_or_default().0).collect_vec();
    if kept.len() + new.len() > most && !new.is_empty() {
        return Err(unprocessable("", format!("there can be no more than {most} of these")));
    }
    let new: Vec<_> = new.iter().map(|name| proper(name)).try_collect()?;
    let is_removed = |name: &Caseless| {
        removed.iter().flat_map(|names| names.iter()).any(|it| it.to_lowercase() == name.to_lowercase())
    };
    Ok(kept.into_iter().chain(new).unique().filter(|name| !is_removed(name)).collect_vec().into())
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Issue, Problem> {
    patched.over(Issue::default())?.completed(tx)
}

/// Notes that something has happened on it, which is no change of the agent's.
pub fn touch(tx: &mut Tx, repo: &str, number: u32) {
    let Some(Thread { issue, pull }) = numbered(tx, repo, number) else { return };
    let (issue, pull) = (Issue { updated_at: tx.now().into(), ..issue.clone() }, pull.cloned());
    tx.aside(|tx| match pull {
        Some(pull) => PULLS.put(tx, PullRequest { issue, ..pull }),
        None => ISSUES.put(tx, issue),
    });
}

#[apply(arguments)]
pub struct New {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub title: NonBlank,
    /// In Markdown.
    pub body: Option<String>,
    /// A label that the repository lacks is created.
    pub labels: Option<Set<Caseless>>,
    /// Logins.
    pub assignees: Option<Set<Caseless>>,
}

fn create(Asked { args, .. }: Asked<'_, New, Reading>, tx: &mut Tx) -> Result<Item, ToolError> {
    let (New { repo, title, body, labels, assignees }, id) = (args, ISSUES.next_id(tx));
    let repo = repos::open(tx, &repo)?;
    let mut issue = Issue::blank(id, &repo.id, tx);
    issue.edit(Edit { title: Some(title), body, labels, assignees, ..Edit::default() }, &repo, tx)?;
    Ok(Item { issue: ISSUES.store(tx, issue), ..Item::default() })
}

#[apply(arguments)]
pub struct Edit {
    /// Like acme/shop.
    pub repo: NonBlank,
    /// That of an issue or a pull request.
    pub number: u32,
    pub title: Option<NonBlank>,
    /// It replaces the whole body.
    pub body: Option<String>,
    pub state: Option<State>,
    /// Why it is closed. By default completed.
    pub state_reason: Option<Reason>,
    /// They replace all its labels.
    pub labels: Option<Set<Caseless>>,
    pub add_labels: Option<Set<Caseless>>,
    pub remove_labels: Option<Set<Caseless>>,
    /// Logins. They replace all its assignees.
    pub assignees: Option<Set<Caseless>>,
    pub add_assignees: Option<Set<Caseless>>,
    pub remove_assignees: Option<Set<Caseless>>,
    /// The number of the issue that it is a part of.
    pub parent: Change<u32>,
}

fn update(Asked { args, .. }: Asked<'_, Edit, Reading>, tx: &mut Tx) -> Result<Item, ToolError> {
    let (repo, number) = (repos::open(tx, &args.repo)?, args.number);
    let before = match find(tx, &repo.id, number)? {
        Thread { pull: Some(_), .. } => {
            return pulls::change(args, pulls::Edit::default(), tx);
        }
        Thread { issue, .. } => issue.clone(),
    };
    let mut issue = before.clone();
    issue.edit(args, &repo, tx)?;
    if issue != before {
        issue.updated_at = tx.now().into();
        ISSUES.put(tx, issue.clone());
    }
    Ok(Item::of((&issue).into(), &Reading::default(), tx))
}
