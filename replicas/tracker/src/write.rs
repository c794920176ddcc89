//! Creating and changing a ticket.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, Caseless, Change, Day, NonBlank, Operation, Set, apply, arguments, record};
use stuntbox_kit::{ToolError, Tx, World};

use crate::directory::{ME, Member, Team, among, is_uuid, require, uuid_of};
use crate::tickets::{self, BY_UUID, TICKETS, Ticket};

pub const CREATE: Operation<New, Writing, Ticket> = Operation::new("create_ticket", create);
pub const UPDATE: Operation<Edit, Writing, Ticket> = Operation::new("update_ticket", update);

const MAX_TITLE: usize = 255;

#[apply(arguments)]
pub struct New {
    /// The team's key, like ENG.
    pub team: NonBlank,
    pub title: NonBlank,
    /// In Markdown.
    pub description: Option<String>,
    /// Like Backlog, Todo, In Progress or Done. By default the team's first.
    pub state: Option<Caseless>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    #[schemars(range(max = 4))]
    pub priority: Option<u8>,
    /// A member's address or name.
    pub assignee: Option<String>,
    /// The names of labels that exist.
    pub labels: Option<Set<Caseless>>,
    pub due_date: Option<Day>,
    /// In points.
    pub estimate: Option<u32>,
    /// A project's name.
    pub project: Option<String>,
    /// The number of one of the team's cycles.
    pub cycle: Option<String>,
    /// The id of the ticket that this is a part of.
    pub parent: Option<String>,
}

#[apply(arguments)]
pub struct Edit {
    /// Its id, like ENG-5.
    pub ticket: NonBlank,
    pub title: Option<NonBlank>,
    /// It replaces the whole description.
    pub description: Option<String>,
    /// Like Backlog, Todo, In Progress or Done.
    pub state: Option<Caseless>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    #[schemars(range(max = 4))]
    pub priority: Option<u8>,
    /// A member's address or name, or "" for nobody.
    pub assignee: Option<String>,
    /// They replace all its labels.
    pub labels: Option<Set<Caseless>>,
    pub add_labels: Option<Set<Caseless>>,
    pub remove_labels: Option<Set<Caseless>>,
    pub due_date: Change<Day>,
    /// In points.
    pub estimate: Change<u32>,
    /// A project's name, or "" for none.
    pub project: Option<String>,
    /// The number of one of the team's cycles, or "" for none.
    pub cycle: Option<String>,
    /// The id of the ticket that this is a part of, or "" for none.
    pub parent: Option<String>,
    /// The key of a team to move it to.
    pub team: Option<NonBlank>,
    pub archived: Option<bool>,
    /// True moves it to the trash.
    pub trashed: Option<bool>,
}

/// For a door that has one input for both.
impl From<Edit> for New {
    fn from(edit: Edit) -> Self {
        let Edit { description, state, priority, assignee, labels, project, cycle, parent, .. } = edit;
        let (team, title) = (edit.team.unwrap_or_default(), edit.title.unwrap_or_default());
        let (due_date, estimate) = (edit.due_date.value().copied(), edit.estimate.value().copied());
        Self { team, title, description, state, priority, assignee, labels, due_date, estimate, project, cycle, parent }
    }
}

#[apply(record)]
pub struct Writing {
    /// The id that a client chose for the new record.
    pub uuid: Option<String>,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

impl Writing {
    /// A client that brings an id gets a refusal for a second try, and so no second record.
    pub fn uuid_for(&self, noun: &str, id: &str, is_taken: impl Fn(&str) -> bool) -> Result<String, ToolError> {
        match self.uuid.as_ref().map(|uuid| uuid.to_lowercase()) {
            None => Ok(uuid_of(noun, id)),
            Some(uuid) if !is_uuid(&uuid) => Err(ToolError::invalid("id", "id must be a UUID")),
            Some(uuid) if is_taken(&uuid) => {
                Err(ToolError::conflict("id", format!("a {noun} with the id {uuid} exists already")))
            }
            Some(uuid) => Ok(uuid),
        }
    }
}

fn create(Asked { args, options, .. }: Asked<'_, New, Writing>, tx: &mut Tx) -> Result<Ticket, ToolError> {
    let mut ticket = Ticket { creator: ME.into(), created_at: tx.now().into(), ..Ticket::default() };
    ticket.join(&require::<Team>(tx, "team", &args.team)?.id, tx);
    ticket.id.clone_from(&ticket.identifier);
    ticket.uuid = options.uuid_for("ticket", &ticket.id, |uuid| BY_UUID.count(tx, uuid) > 0)?;
    let New { title, description, state, priority, assignee, labels, project, cycle, parent, .. } = args;
    let (due_date, estimate) =
        (args.due_date.map_or(Change::Keep, Change::Set), args.estimate.map_or(Change::Keep, Change::Set));
    let (title, rest) = (Some(title), Edit::default());
    let edit = Edit {
        title,
        description,
        state,
        priority,
        assignee,
        labels,
        due_date,
        estimate,
        project,
        cycle,
        parent,
        ..rest
    };
    let ticket = edited(&ticket, edit, tx)?;
    Ok(TICKETS.store(tx, Ticket { updated_at: tx.now().into(), ..ticket }))
}

fn update(Asked { args, .. }: Asked<'_, Edit, Writing>, tx: &mut Tx) -> Result<Ticket, ToolError> {
    let before = tickets::find(tx, "ticket", &args.ticket)?;
    match edited(before, args, tx)? {
        same if same == *before => Ok(same),
        ticket => Ok(TICKETS.store(tx, Ticket { updated_at: tx.now().into(), ..ticket })),
    }
}

fn edited(before: &Ticket, edit: Edit, tx: &Tx) -> Result<Ticket, ToolError> {
    let (mut ticket, given) = (before.clone(), |text: String| Some(text).filter(|text| !text.trim().is_empty()));
    let team = require::<Team>(tx, "team", edit.team.as_deref().unwrap_or(&before.team))?;
    if team.id != before.team {
        change_team(&mut ticket, team, tx);
    }
    if let Some(title) = edit.title {
        if title.chars().count() > MAX_TITLE {
            return Err(ToolError::invalid("title", format!("title must have at most {MAX_TITLE} characters")));
        }
        ticket.title = title.0;
    }
    ticket.description = edit.description.unwrap_or(ticket.description);
    ticket.state = edit.state.filter(|state| !state.is_empty()).unwrap_or(ticket.state);
    ticket.priority = edit.priority.unwrap_or(ticket.priority);
    ticket.assignee = edit.assignee.map_or(ticket.assignee, |name| given(name).map(Into::into));
    ticket.project = edit.project.map_or(ticket.project, given);
    ticket.labels = edit.labels.unwrap_or(ticket.labels);
    ticket.labels.extend(edit.add_labels.unwrap_or_default().0);
    edit.due_date.apply_to(&mut ticket.due_date);
    edit.estimate.apply_to(&mut ticket.estimate);
    (ticket.archived, ticket.trashed) =
        (edit.archived.unwrap_or(ticket.archived), edit.trashed.unwrap_or(ticket.trashed));
    ticket.spell_names(tx)?;
    for name in edit.remove_labels.iter().flat_map(|names| names.iter()) {
        let label = team.label(tx, name)?;
        ticket.labels.retain(|own| *own != label.name);
    }
    if let Some(name) = edit.cycle {
        ticket.cycle = given(name).map(|name| team.cycle(tx, &name).map(|cycle| cycle.number)).transpose()?;
    }
    if let Some(name) = edit.parent {
        ticket.parent = given(name).map(|name| parent_for(&ticket, &name, tx)).transpose()?;
    }
    if let Some(email) = ticket.assignee.as_ref().filter(|_| ticket.assignee != before.assignee)
        && require::<Member>(tx, "assignee", email)?.deactivated
    {
        return Err(ToolError::conflict("assignee", format!("{} has been deactivated", quote(email))));
    }
    if ticket.state != before.state {
        ticket.moved_at = tx.now().into();
    }
    Ok(ticket)
}

/// It keeps what the new team has too.
fn change_team(ticket: &mut Ticket, team: &Team, world: &World) {
    let stage = ticket.state_in(world).map(|state| state.r#type);
    let state =
        among(team.states.iter(), &ticket.state).or_else(|| team.states.iter().find(|own| Some(own.r#type) == stage));
    (ticket.state, ticket.cycle) = (state.map(|state| state.name.as_str()).unwrap_or_default().into(), None);
    ticket.labels.retain(|name| team.label(world, name).is_ok());
    ticket.join(&team.id, world);
}

fn parent_for(ticket: &Ticket, name: &str, world: &World) -> Result<String, ToolError> {
    const MAX_DEPTH: usize = 100;
    let parent = tickets::find(world, "parent", name)?;
    let mut ancestors =
        std::iter::successors(Some(parent), |one| TICKETS.get(world, one.parent.as_ref()?)).take(MAX_DEPTH);
    match ancestors.any(|one| one.id == ticket.id) {
        true => Err(ToolError::conflict("parent", "a ticket cannot be a part of itself")),
        false => Ok(parent.id.clone()),
    }
}
