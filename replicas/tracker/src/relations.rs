//! Relations between tickets, such as that one blocks another.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Asked, Instant, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, choice, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::directory::{problem, uuid_of};
use crate::tickets;

pub const RELATIONS: Records<Relation> = Records::new("ticket_relations", |relation| &relation.id);
/// By the id of either ticket, and by its own UUID.
pub const BY_KEY: Lookup<Relation> =
    RELATIONS.lookup("key", |it| vec![it.ticket.clone(), it.related.clone(), it.uuid()]);

pub const RELATE: Operation<New, NoOptions, Relation> = Operation::new("linear_relate_tickets", relate);
pub const UNRELATE: Operation<Which, NoOptions, Relation> = Operation::new("linear_delete_relation", unrelate);

#[apply(record)]
pub struct Relation {
    pub id: String,
    /// The id of the ticket that blocks the other, or is its duplicate.
    pub ticket: String,
    pub r#type: Kind,
    pub related: String,
    pub created_at: Instant,
}

#[apply(choice)]
pub enum Kind {
    Blocks,
    Duplicate,
    #[default]
    Related,
    Similar,
}

impl Kind {
    /// Whether it says the same from either end.
    pub fn is_mutual(self) -> bool {
        matches!(self, Self::Related | Self::Similar)
    }
}

impl Relation {
    pub fn uuid(&self) -> String {
        uuid_of("relation", &self.id)
    }

    /// The stored one that says the same.
    pub fn twin<'w>(&self, world: &'w World) -> Option<&'w Self> {
        let is_same =
            |known: &&Self| known.related == self.related || self.r#type.is_mutual() && known.ticket == self.related;
        BY_KEY.find(world, &self.ticket).filter(|known| known.r#type == self.r#type).find(is_same)
    }

    pub fn with_ids(self, world: &World) -> Result<Self, ToolError> {
        let ticket = tickets::find(world, "ticket", &self.ticket)?.id.clone();
        match tickets::find(world, "related", &self.related)?.id.clone() {
            related if related == ticket => Err(ToolError::conflict("related", "a ticket cannot be related to itself")),
            related => Ok(Self { ticket, related, ..self }),
        }
    }
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Relation, Problem> {
    patched.over(Relation { created_at: tx.now().into(), ..Relation::default() })?.with_ids(tx).map_err(problem)
}

#[apply(arguments)]
pub struct New {
    pub ticket: NonBlank,
    pub r#type: Kind,
    pub related: NonBlank,
}

/// A relation that is there already stays as it is.
fn relate(Asked { args, .. }: Asked<'_, New>, tx: &mut Tx) -> Result<Relation, ToolError> {
    let (ticket, related, created_at) = (args.ticket.0, args.related.0, tx.now().into());
    let new = Relation { id: String::new(), ticket, r#type: args.r#type, related, created_at }.with_ids(tx)?;
    if let Some(known) = new.twin(tx) {
        return Ok(known.clone());
    }
    let id = RELATIONS.next_id(tx);
    Ok(RELATIONS.store(tx, Relation { id, ..new }))
}

#[apply(arguments)]
pub struct Which {
    pub relation_id: NonBlank,
}

/// By its id or its UUID.
pub fn find<'w>(world: &'w World, path: &str, name: &str) -> Result<&'w Relation, ToolError> {
    let found = RELATIONS.get(world, name).or_else(|| BY_KEY.find(world, name).find(|it| it.uuid() == name));
    found.ok_or_else(|| ToolError::not_found(path, format!("there is no relation {}", quote(name))))
}

fn unrelate(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Relation, ToolError> {
    let relation = find(tx, "relation_id", &args.relation_id)?.clone();
    RELATIONS.delete(tx, &relation.id);
    Ok(relation)
}
