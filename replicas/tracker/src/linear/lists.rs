//! The reads of everything but tickets, which only Linear's doors have.

use stuntbox_kit::typed::{Asked, Object, Operation, Typed, apply, arguments, record};
use stuntbox_kit::{DoorPage, Tool, ToolError, Tx, Window};

use super::{Subject, filter};
use crate::comments::{self, BY_TICKET, COMMENTS, Comment};
use crate::directory::{Cycle, Entry, Label, Member, Project, State, Team, require};
use crate::relations::{self, RELATIONS, Relation};
use crate::tickets;

#[apply(arguments)]
pub struct Which {
    /// To read one alone: its name or its UUID.
    pub id: Option<String>,
    /// For comments: the id of their ticket.
    pub ticket: Option<String>,
}

#[apply(record)]
pub struct Listing {
    /// Linear's filters, which must all hold.
    pub filters: Vec<Object>,
    pub window: Option<Window>,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
}

pub trait Listed: Typed + Default {
    const LIST: Operation<Which, Listing, DoorPage<Self>>;

    fn chosen<'w>(which: &Which, tx: &'w Tx) -> Result<Vec<&'w Self>, ToolError>;

    fn subject(&self) -> Subject<'_>;
}

fn list<T: Listed>(
    Asked { args, options, .. }: Asked<'_, Which, Listing>,
    tx: &mut Tx,
) -> Result<DoorPage<T>, ToolError> {
    let mut found = Vec::new();
    for one in T::chosen(&args, tx)? {
        found.extend(filter::all_hold(&options.filters, one.subject(), tx)?.then_some(one));
    }
    Ok(options.window.clone().unwrap_or(Window::first(crate::search::LARGEST_PAGE)).cut(found, T::clone))
}

macro_rules! listed {
    ($($type:ident $tool:literal),*) => {
        $(impl Listed for $type {
            const LIST: Operation<Which, Listing, DoorPage<Self>> = Operation::new($tool, list::<Self>);

            fn chosen<'w>(which: &Which, tx: &'w Tx) -> Result<Vec<&'w Self>, ToolError> {
                which.id.as_ref().map_or_else(|| Ok(Self::all(tx).collect()), |id| Ok(vec![require(tx, "id", id)?]))
            }

            fn subject(&self) -> Subject<'_> {
                Subject::$type(self)
            }
        })*

        fn tools_of_entries() -> Vec<Tool> {
            vec![$($type::LIST.read(&format!("List each {}, or read one.", $type::NOUN)),)*]
        }
    };
}

listed!(
    Member "linear_list_users",
    Team "linear_list_teams",
    State "linear_list_states",
    Label "linear_list_labels",
    Project "linear_list_projects",
    Cycle "linear_list_cycles"
);

pub fn tools() -> Vec<Tool> {
    let others =
        [Comment::LIST.read("List comments, or read one."), Relation::LIST.read("List relations, or read one.")];
    tools_of_entries().into_iter().chain(others).collect()
}

impl Listed for Relation {
    const LIST: Operation<Which, Listing, DoorPage<Self>> = Operation::new("linear_list_relations", list::<Self>);

    fn chosen<'w>(which: &Which, tx: &'w Tx) -> Result<Vec<&'w Self>, ToolError> {
        let all = || Ok(RELATIONS.all(tx).rev().collect());
        which.id.as_ref().map_or_else(all, |id| Ok(vec![relations::find(tx, "id", id)?]))
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Relation(self)
    }
}

impl Listed for Comment {
    const LIST: Operation<Which, Listing, DoorPage<Self>> = Operation::new("linear_list_comments", list::<Self>);

    fn chosen<'w>(which: &Which, tx: &'w Tx) -> Result<Vec<&'w Self>, ToolError> {
        Ok(match (&which.id, &which.ticket) {
            (Some(id), _) => vec![comments::find(tx, "id", id)?],
            (None, Some(ticket)) => BY_TICKET.find(tx, &tickets::find(tx, "ticket", ticket)?.id).rev().collect(),
            (None, None) => COMMENTS.all(tx).rev().collect(),
        })
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Comment(self)
    }
}
