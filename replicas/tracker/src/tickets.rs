//! The ticket, and how one is found.

use std::ops::Bound;

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Address, Caseless, Day, Instant, Lookup, Records, Set, apply, choice, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, time_key};

use crate::directory::{self, ME, Member, Project, State, TEAMS, Team, problem, require, uuid_of};

pub const TICKETS: Records<Ticket> = Records::new("tickets", |ticket| &ticket.id);
pub const BY_UUID: Lookup<Ticket> = TICKETS.lookup("uuid", |ticket| vec![ticket.uuid.clone()]);
/// With the number that its id has, so that one which has moved is still found by that, and no other gets it.
pub const BY_NUMBER: Lookup<Ticket> = TICKETS.lookup("number", |ticket| {
    let first = split(&ticket.id).filter(|_| ticket.id != ticket.identifier);
    first.into_iter().chain([(&*ticket.team, ticket.number)]).map(|(team, number)| number_key(team, number)).collect()
});
pub const BY_PARENT: Lookup<Ticket> = TICKETS.lookup("parent", |ticket| Vec::from_iter(ticket.parent.clone()));
pub const BY_CREATION: Lookup<Ticket> = TICKETS.lookup("created", |ticket| vec![Order::CreatedAt.place(ticket)]);
pub const BY_UPDATE: Lookup<Ticket> = TICKETS.lookup("updated", |ticket| vec![Order::UpdatedAt.place(ticket)]);
pub const BY_TEAM: Lookup<Ticket> = TICKETS.lookup("listed", |ticket| vec![team_key(&ticket.team, ticket.is_hidden())]);

pub const PRIORITIES: [&str; 5] = ["No priority", "Urgent", "High", "Medium", "Low"];

#[apply(record)]
pub struct Ticket {
    /// Like ENG-5. It stays when the ticket moves to another team.
    pub id: String,
    /// Its team's key and its number there.
    pub identifier: String,
    pub team: String,
    pub number: u64,
    pub title: String,
    /// In Markdown.
    pub description: String,
    /// The name of one of its team's states.
    pub state: Caseless,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    #[schemars(range(max = 4))]
    pub priority: u8,
    pub assignee: Option<Address>,
    pub labels: Set<Caseless>,
    pub due_date: Option<Day>,
    pub estimate: Option<u32>,
    /// A project's name.
    pub project: Option<String>,
    /// The number of one of its team's cycles.
    pub cycle: Option<u32>,
    /// The id of the ticket that it is a part of.
    pub parent: Option<String>,
    pub archived: bool,
    pub trashed: bool,
    pub creator: Address,
    pub created_at: Instant,
    pub updated_at: Instant,
    /// When it got its state.
    pub moved_at: Instant,
    /// Linear's id for it.
    pub uuid: String,
}

#[apply(choice)]
#[case = "camelCase"]
/// Lists have the latest first.
pub enum Order {
    #[default]
    CreatedAt,
    UpdatedAt,
}

impl Order {
    pub fn place(self, ticket: &Ticket) -> String {
        let time = if self == Self::CreatedAt { &ticket.created_at } else { &ticket.updated_at };
        time_key(time.time) + &number_key(&ticket.team, ticket.number)
    }
}

impl Ticket {
    pub fn is_hidden(&self) -> bool {
        self.archived || self.trashed
    }

    pub fn state_in<'w>(&self, world: &'w World) -> Option<&'w State> {
        TEAMS.get(world, &self.team)?.states.iter().find(|state| *self.state == state.name)
    }

    /// The latest first.
    pub fn children<'w>(&self, world: &'w World) -> Vec<&'w Self> {
        BY_PARENT.find(world, &self.id).rev().filter(|child| !child.is_hidden()).collect()
    }

    pub fn priority_name(&self) -> &'static str {
        PRIORITIES[usize::from(self.priority.min(4))]
    }

    /// Gives it the next number of `team`.
    pub fn join(&mut self, team: &str, world: &World) {
        let keys = (Bound::Included(number_key(team, 0)), Bound::Excluded(format!("{team}.")));
        let numbers = |last: &Self| {
            [split(&last.id), Some((&*last.team, last.number))]
                .map(|one| one.filter(|(own, _)| *own == team).map(|(_, number)| number))
        };
        let last = BY_NUMBER.scan(world, keys).next_back().and_then(|last| numbers(last).into_iter().flatten().max());
        (self.team, self.number) = (team.to_owned(), last.unwrap_or(0).saturating_add(1));
        self.identifier = format!("{team}-{}", self.number);
    }

    /// Puts each name that it has in its one spelling, or says which is not known.
    pub fn spell_names(&mut self, world: &World) -> Result<(), ToolError> {
        let team = require::<Team>(world, "team", &self.team)?;
        let state = if self.state.is_empty() { &team.states[0] } else { team.state(&self.state)? };
        self.state = state.name.as_str().into();
        let labels = self.labels.iter().map(|name| team.label(world, name).map(|label| label.name.clone()));
        self.labels =
            itertools::process_results(labels, |labels| itertools::Itertools::unique(labels).collect::<Vec<_>>())?
                .into();
        if let Some(name) = &self.assignee {
            self.assignee = Some(require::<Member>(world, "assignee", name)?.email.clone());
        }
        if let Some(name) = &self.project {
            self.project = Some(require::<Project>(world, "project", name)?.name.clone());
        }
        Ok(())
    }
}

/// Those that lists leave out have a key of their own.
pub fn team_key(team: &str, is_hidden: bool) -> String {
    [if is_hidden { "-" } else { "+" }, team].concat()
}

fn number_key(team: &str, number: u64) -> String {
    format!("{team}-{number:020}")
}

fn split(identifier: &str) -> Option<(&str, u64)> {
    identifier.rsplit_once('-').and_then(|(team, number)| Some((team, number.parse().ok()?)))
}

/// By its id, its identifier in any case, or its UUID.
pub fn named<'w>(world: &'w World, name: &str) -> Option<&'w Ticket> {
    let name = name.trim();
    let by_number = || {
        split(name).and_then(|(team, number)| BY_NUMBER.find(world, &number_key(&team.to_uppercase(), number)).next())
    };
    TICKETS.get(world, name).or_else(|| BY_UUID.find(world, &name.to_lowercase()).next()).or_else(by_number)
}

/// The id of the ticket that `name` means. A name that none has stays, for a tool to refuse.
pub fn id_of(world: &World, name: String) -> String {
    named(world, &name).map_or(name, |ticket| ticket.id.clone())
}

pub fn find<'w>(world: &'w World, path: &str, name: &str) -> Result<&'w Ticket, ToolError> {
    named(world, name).ok_or_else(|| ToolError::not_found(path, format!("there is no ticket {}", quote(name))))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Ticket, Problem> {
    let (now, own) = (Instant::from(tx.now()), split(patched.id).filter(|(team, _)| TEAMS.get(tx, team).is_some()));
    let team = own.map(|(team, _)| team).or_else(|| Some(&TEAMS.all(tx).next()?.id)).unwrap_or_default().to_owned();
    let usual =
        Ticket { team, creator: ME.into(), created_at: now, uuid: uuid_of("ticket", patched.id), ..Ticket::default() };
    let mut ticket = patched.over(usual)?;
    let team = &directory::require::<Team>(tx, "team", &ticket.team).map_err(problem)?.id;
    match (own, patched.earlier::<Ticket>()) {
        (_, Some(earlier)) if earlier.team == *team => ticket.team.clone_from(team),
        (Some((own, number)), None) if own == team => {
            if let Some(other) = BY_NUMBER.find(tx, &number_key(own, number)).find(|other| other.id != patched.id) {
                return Err(Problem::new(format!("the ticket {} has that number already", quote(&other.id))));
            }
            (ticket.team, ticket.number, ticket.identifier) = (team.clone(), number, patched.id.to_owned());
        }
        _ => ticket.join(team, tx),
    }
    for time in [&mut ticket.updated_at, &mut ticket.moved_at].into_iter().filter(|time| **time < ticket.created_at) {
        time.clone_from(&ticket.created_at);
    }
    ticket.spell_names(tx).map_err(problem)?;
    if let Some(parent) = &ticket.parent {
        ticket.parent = Some(find(tx, "parent", parent).map_err(problem)?.id.clone());
    }
    Ok(ticket)
}
