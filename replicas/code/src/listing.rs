//! Lists of issues and of pull requests.

use std::ops::Bound;

use itertools::{Either, Itertools};
use stuntbox_kit::typed::{Asked, Caseless, Operation, Set, apply, choice, record};
use stuntbox_kit::{Request, ToolError, Tx, Window, World, time_key};

use crate::comments::BY_LIST;
use crate::issues::{self, ISSUES, Issue, State, Thread};
use crate::items::{Item, Kind, Reading, Sort};
use crate::pulls::{self, PULLS};
use crate::query::{Search, qualifier};
use crate::{given, repos};

pub const LIST_ISSUES: Operation<Wanted, Reading, IssuePage> = Operation::new("list_issues", list_issues);
pub const LIST_PULLS: Operation<Wanted, Reading, PullPage> = Operation::new("list_pull_requests", list_pulls);

pub const USUAL_PAGE: usize = 30;
pub const LARGEST_PAGE: usize = 100;

#[apply(record)]
pub struct Wanted {
    /// Like acme/shop. By default all repositories.
    pub repo: Option<String>,
    /// By default the open ones, or all if there is a query.
    pub state: Option<States>,
    /// It must have each of them.
    pub labels: Option<Set<Caseless>>,
    /// A login.
    pub assignee: Option<String>,
    /// Words to look for in titles, bodies and comments, and qualifiers like author:rpatel or head:fix-total.
    pub query: Option<String>,
}

#[apply(choice)]
pub enum States {
    #[default]
    Open,
    Closed,
    All,
}

#[apply(record)]
pub struct IssuePage {
    /// The newest first.
    pub issues: Vec<Item>,
    /// How many match, in all pages.
    pub total: usize,
    pub next_page: Option<String>,
}

#[apply(record)]
pub struct PullPage {
    /// The newest first.
    pub pull_requests: Vec<Item>,
    /// How many match, in all pages.
    pub total: usize,
    pub next_page: Option<String>,
}

impl From<PullPage> for IssuePage {
    fn from(PullPage { pull_requests, total, next_page }: PullPage) -> Self {
        Self { issues: pull_requests, total, next_page }
    }
}

impl Sort {
    /// Within a repository, numbers rise with time.
    pub fn place(self, issue: &Issue, comment_count: usize) -> String {
        let first = match self {
            Self::Created => String::new(),
            Self::Updated => time_key(issue.updated_at.time),
            Self::Comments => format!("{comment_count:010}"),
        };
        format!("{first}{:010} {}", issue.number, issue.repo)
    }
}

impl Wanted {
    fn states(&self) -> &'static [State] {
        match self.state.unwrap_or(if given(&self.query).is_some() { States::All } else { States::Open }) {
            States::Open => &[State::Open],
            States::Closed => &[State::Closed],
            States::All => &State::BOTH,
        }
    }

    /// All else that it asks for, as searches that must each hold.
    fn searches(&self, options: &Reading) -> Vec<String> {
        let labels = self.labels.iter().flat_map(|labels| labels.iter()).map(|label| qualifier("label", label));
        let own = [given(&self.query), given(&options.filter)].into_iter().flatten().map(str::to_owned);
        own.chain(labels).chain(given(&self.assignee).map(|login| qualifier("assignee", login))).collect()
    }

    /// Whether a page comes straight from an index.
    pub fn is_by_index(&self, options: &Reading) -> bool {
        given(&self.repo).is_some() && options.sort == Sort::Created && self.searches(options).is_empty()
    }
}

/// How many of these kinds and states a repository has, and those from the window's start on.
fn by_index<'w>(
    world: &'w World,
    (repo, kind, states): (&str, Kind, &[State]),
    window: &Window,
    is_falling: bool,
) -> (usize, impl Iterator<Item = Thread<'w>> + use<'w>) {
    let from = window.from.as_ref().and_then(|place| place.split(' ').next()?.parse().ok());
    let (mut total, mut lists) = (0, Vec::<Box<dyn DoubleEndedIterator<Item = Thread<'w>>>>::new());
    for state in states {
        let (first, last) = (Bound::Included(state.prefix(repo)), Bound::Included(state.key(repo, u32::MAX)));
        let keys = match from.map(|number| Bound::Excluded(state.key(repo, number))) {
            Some(from) if is_falling => (first, from),
            from => (from.unwrap_or(first), last),
        };
        if kind != Kind::Pull {
            total += issues::BY_STATE.count(world, &state.prefix(repo));
            lists.push(Box::new(issues::BY_NUMBER.scan(world, keys.clone()).map(Thread::from)));
        }
        if kind != Kind::Issue {
            total += pulls::BY_STATE.count(world, &state.prefix(repo));
            lists.push(Box::new(pulls::BY_NUMBER.scan(world, keys).map(Thread::from)));
        }
    }
    let lists =
        lists.into_iter().map(move |list| if is_falling { Either::Left(list.rev()) } else { Either::Right(list) });
    let comes_first = move |one: &Thread<'w>, other: &Thread<'w>| (one.issue.number > other.issue.number) == is_falling;
    (total, lists.kmerge_by(comes_first).skip(window.skip))
}

fn list(
    wanted: &Wanted,
    usual: Kind,
    options: &Reading,
    request: &Request<'_>,
    tx: &Tx,
) -> Result<IssuePage, ToolError> {
    let (window, pager) = Window::or_asked(options.window.as_ref(), request, USUAL_PAGE)?;
    let (repo, kind) =
        (given(&wanted.repo).map(|name| repos::find(tx, name)).transpose()?, options.kind.unwrap_or(usual));
    let count = |issue: &Issue| if options.sort == Sort::Comments { BY_LIST.count(tx, &issue.id) } else { 0 };
    let place = |thread: &Thread<'_>| options.sort.place(thread.issue, count(thread.issue));
    let (total, rows) = if let Some(repo) = repo.filter(|_| wanted.is_by_index(options)) {
        let (total, rows) =
            by_index(tx, (&repo.id, kind, wanted.states()), &window, options.rising == window.is_backwards);
        (total, Either::Left(rows))
    } else {
        let searches: Vec<Search> = wanted.searches(options).iter().map(|text| Search::read(text, tx)).try_collect()?;
        let issues = ISSUES.all(tx).map(Thread::from).take_while(|_| kind != Kind::Pull);
        let all = issues.chain(PULLS.all(tx).map(Thread::from).take_while(|_| kind != Kind::Issue));
        let fits = |thread: &Thread<'_>| {
            repo.is_none_or(|repo| repo.id == thread.issue.repo)
                && wanted.states().contains(&thread.issue.state)
                && searches.iter().all(|search| search.finds(*thread, tx))
        };
        let found = all.filter(fits).collect_vec();
        (found.len(), Either::Right(window.sorted(found, !options.rising, place).into_iter()))
    };
    let reading = Reading { comments: options.comments, details: options.details, ..Reading::default() };
    let page = pager.take(rows, |thread| Item::of(*thread, &reading, tx), |last, _| pager.cursor(place(&last)));
    Ok(IssuePage { issues: page.rows, total, next_page: page.next })
}

fn list_issues(
    Asked { args, options, request }: Asked<'_, Wanted, Reading>,
    tx: &mut Tx,
) -> Result<IssuePage, ToolError> {
    list(&args, Kind::Issue, options, request, tx)
}

fn list_pulls(
    Asked { args, options, request }: Asked<'_, Wanted, Reading>,
    tx: &mut Tx,
) -> Result<PullPage, ToolError> {
    let IssuePage { issues, total, next_page } = list(&args, Kind::Pull, options, request, tx)?;
    Ok(PullPage { pull_requests: issues, total, next_page })
}
