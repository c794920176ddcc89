//! Reading tickets: one with its comments, or a page of those that match.

use std::ops::Bound;

use itertools::{Either, Itertools};
use stuntbox_kit::typed::{Asked, Caseless, NonBlank, Object, Operation, apply, arguments, record, word};
use stuntbox_kit::{ToolError, Tx, Window, World};

use crate::comments::{BY_TICKET, Comment};
use crate::directory::{Entry, Label, Member, Project, State, TEAMS, Team, among, require, unknown};
use crate::linear::{Subject, filter};
use crate::relations::{BY_KEY, Relation};
use crate::tickets::{self, BY_CREATION, BY_TEAM, BY_UPDATE, Order, TICKETS, Ticket, team_key};

pub const GET: Operation<Which, Reading, Shown> = Operation::new("get_ticket", get);
pub const SEARCH: Operation<Search, Reading, TicketPage> = Operation::new("search_tickets", search);

pub const USUAL_PAGE: usize = 50;
pub const LARGEST_PAGE: usize = 250;

#[apply(record)]
pub struct Shown {
    #[serde(flatten)]
    pub ticket: Ticket,
    /// Oldest first.
    pub comments: Option<Vec<Comment>>,
    pub relations: Option<Vec<Relation>>,
    /// The tickets that are a part of it.
    pub children: Option<Vec<Ticket>>,
}

#[apply(record)]
#[derive(Copy)]
pub struct Extras {
    pub comments: bool,
    pub relations: bool,
    pub children: bool,
}

#[apply(record)]
pub struct Reading {
    /// What comes with a ticket. By default all does if it is read alone, and else nothing.
    pub extras: Option<Extras>,
    /// Linear's filters, which must all hold.
    pub filters: Vec<Object>,
    pub order: Order,
    pub window: Option<Window>,
    pub with_archived: bool,
    pub searches_comments: bool,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

fn shown(ticket: &Ticket, extras: Extras, world: &World) -> Shown {
    Shown {
        ticket: ticket.clone(),
        comments: extras.comments.then(|| BY_TICKET.find(world, &ticket.id).cloned().collect()),
        relations: extras.relations.then(|| BY_KEY.find(world, &ticket.id).cloned().collect()),
        children: extras.children.then(|| ticket.children(world).into_iter().cloned().collect()),
    }
}

#[apply(arguments)]
pub struct Which {
    /// Its id, like ENG-5.
    pub ticket: NonBlank,
}

fn get(Asked { args, options, .. }: Asked<'_, Which, Reading>, tx: &mut Tx) -> Result<Shown, ToolError> {
    let extras = options.extras.unwrap_or(Extras { comments: true, relations: true, children: true });
    Ok(shown(tickets::find(tx, "ticket", &args.ticket)?, extras, tx))
}

#[apply(record)]
pub struct Search {
    /// Words that must all be in the id, the title or the description.
    pub query: Option<String>,
    /// A team's key, like ENG.
    pub team: Option<String>,
    /// A state's name, like In Progress, or its type: backlog, unstarted, started, completed or canceled.
    pub state: Option<Caseless>,
    /// A member's address or name.
    pub assignee: Option<String>,
    pub label: Option<Caseless>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    #[schemars(range(max = 4))]
    pub priority: Option<u8>,
    /// A project's name.
    pub project: Option<String>,
}

#[apply(record)]
pub struct TicketPage {
    /// The newest first.
    pub tickets: Vec<Shown>,
    /// How many match, in all pages.
    pub total: usize,
    pub next_page: Option<String>,
}

/// Models fill an optional that they do not use with "".
pub fn given(text: &Option<impl AsRef<str>>) -> Option<&str> {
    text.as_ref().map(|text| text.as_ref().trim()).filter(|text| !text.is_empty())
}

impl Search {
    /// Whether it narrows nothing, so that a page is soon full.
    pub fn takes_all(&self, options: &Reading) -> bool {
        *self == Self::default() && options.filters.iter().all(|filter| filter.is_empty())
    }

    /// The teams that it takes and the number of their tickets, if it narrows by nothing else.
    fn whole_teams<'w>(&self, options: &Reading, tx: &'w Tx) -> Result<Option<(Vec<&'w str>, usize)>, ToolError> {
        let names = || options.filters.iter().flat_map(|filter| filter.keys());
        if *self != (Self { team: self.team.clone(), ..Self::default() }) || names().any(|name| name != "team") {
            return Ok(None);
        }
        let only = given(&self.team).map(|name| require::<Team>(tx, "team", name)).transpose()?;
        let (mut teams, mut total) = (Vec::new(), 0);
        for team in TEAMS.all(tx).filter(|team| only.is_none_or(|only| only.id == team.id)) {
            let keys =
                [false, options.with_archived].into_iter().dedup().map(|it| team_key(&team.id, it)).collect_vec();
            // What such a filter says of one ticket, it says of all in its team.
            if let Some(one) = keys.iter().find_map(|key| BY_TEAM.find(tx, key).next())
                && filter::all_hold(&options.filters, Subject::Ticket(one, None), tx)?
            {
                teams.push(&*team.id);
                total += keys.iter().map(|key| BY_TEAM.count(tx, key)).sum::<usize>();
            }
        }
        Ok(Some((teams, total)))
    }

    fn matches<'w>(&self, options: &Reading, tx: &'w Tx) -> Result<Vec<&'w Ticket>, ToolError> {
        let team = given(&self.team).map(|name| require::<Team>(tx, "team", name)).transpose()?;
        let assignee = given(&self.assignee).map(|name| require::<Member>(tx, "assignee", name)).transpose()?;
        let label = given(&self.label).map(|name| require::<Label>(tx, "label", name)).transpose()?;
        let project = given(&self.project).map(|name| require::<Project>(tx, "project", name)).transpose()?;
        let states = given(&self.state).map(|name| states_named(name, tx)).transpose()?;
        let words: Vec<String> =
            given(&self.query).unwrap_or_default().split_whitespace().map(str::to_lowercase).collect();
        let has_words = |ticket: &Ticket| {
            let comments =
                BY_TICKET.find(tx, &ticket.id).filter(|_| options.searches_comments).map(|comment| &comment.body);
            let text = [&ticket.identifier, &ticket.title, &ticket.description]
                .into_iter()
                .chain(comments)
                .join("\n")
                .to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let mut found = Vec::new();
        for ticket in TICKETS.all(tx).filter(|ticket| options.with_archived || !ticket.is_hidden()) {
            let fits = team.is_none_or(|team| team.id == ticket.team)
                && assignee.is_none_or(|member| ticket.assignee.as_ref() == Some(&member.email))
                && label.is_none_or(|label| ticket.labels.contains(&label.name))
                && project.is_none_or(|project| ticket.project.as_ref() == Some(&project.name))
                && self.priority.is_none_or(|priority| priority == ticket.priority)
                && states.as_ref().is_none_or(|states| states.contains(&(&*ticket.team, &**ticket.state)))
                && (words.is_empty() || has_words(ticket));
            if fits && filter::all_hold(&options.filters, Subject::Ticket(ticket, None), tx)? {
                found.push(ticket);
            }
        }
        Ok(found)
    }
}

/// The team and the name of each state that has this name, type or UUID.
fn states_named<'w>(name: &str, world: &'w World) -> Result<Vec<(&'w str, &'w str)>, ToolError> {
    let is_meant = |state: &&State| word(state.r#type) == name || among([*state].into_iter(), name).is_some();
    let found: Vec<_> = State::all(world).filter(is_meant).map(|state| (&*state.team, &*state.name)).collect();
    if found.is_empty() { Err(unknown(State::all(world), "state", name)) } else { Ok(found) }
}

fn search(Asked { args, options, request }: Asked<'_, Search, Reading>, tx: &mut Tx) -> Result<TicketPage, ToolError> {
    let (window, pager) = Window::or_asked(options.window.as_ref(), request, USUAL_PAGE)?;
    let place = |ticket: &&Ticket| options.order.place(ticket);
    let (total, rows) = if let Some((teams, total)) = args.whole_teams(options, tx)? {
        let index = if options.order == Order::CreatedAt { BY_CREATION } else { BY_UPDATE };
        let from = window.from.clone().map_or(Bound::Unbounded, Bound::Excluded);
        let rows = match window.is_backwards {
            true => Either::Left(index.scan(tx, (from, Bound::Unbounded))),
            false => Either::Right(index.scan(tx, (Bound::Unbounded, from)).rev()),
        };
        let fits = move |it: &&Ticket| (options.with_archived || !it.is_hidden()) && teams.contains(&&*it.team);
        (total, Either::Left(rows.filter(fits).take(total)))
    } else {
        let found = args.matches(options, tx)?;
        (found.len(), Either::Right(window.sorted(found, true, place).into_iter()))
    };
    let extras = options.extras.unwrap_or_default();
    let page = pager.take(rows, |ticket| shown(ticket, extras, tx), |last, _| pager.cursor(place(&last)));
    Ok(TicketPage { tickets: page.rows, total, next_page: page.next })
}
