//! Comments on tickets.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{
    Address, Asked, Instant, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::directory::{ME, problem, uuid_of};
use crate::tickets;
use crate::write::Writing;

pub const COMMENTS: Records<Comment> = Records::new("ticket_comments", |comment| &comment.id);
pub const BY_TICKET: Lookup<Comment> = COMMENTS.lookup("ticket", |comment| vec![comment.ticket.clone()]);
pub const BY_UUID: Lookup<Comment> = COMMENTS.lookup("uuid", |comment| vec![comment.uuid.clone()]);

pub const ADD: Operation<New, Writing, Comment> = Operation::new("comment_on_ticket", add);
pub const EDIT: Operation<Edit, NoOptions, Comment> = Operation::new("linear_edit_comment", edit);
pub const DELETE: Operation<Which, NoOptions, Comment> = Operation::new("linear_delete_comment", delete);

#[apply(record)]
pub struct Comment {
    pub id: String,
    /// The ticket's id.
    pub ticket: String,
    /// In Markdown.
    pub body: String,
    /// The id of the first comment of its thread.
    pub reply_to: Option<String>,
    pub author: Address,
    pub created_at: Instant,
    pub edited_at: Option<Instant>,
    /// Linear's id for it.
    pub uuid: String,
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Comment, Problem> {
    let (created_at, uuid) = (tx.now().into(), uuid_of("comment", patched.id));
    let comment = patched.over(Comment { author: ME.into(), created_at, uuid, ..Comment::default() })?;
    Ok(Comment { ticket: tickets::find(tx, "ticket", &comment.ticket).map_err(problem)?.id.clone(), ..comment })
}

/// By its id or its UUID.
pub fn find<'w>(world: &'w World, path: &str, name: &str) -> Result<&'w Comment, ToolError> {
    let found = COMMENTS.get(world, name.trim()).or_else(|| BY_UUID.find(world, &name.to_lowercase()).next());
    found.ok_or_else(|| ToolError::not_found(path, format!("there is no comment {}", quote(name))))
}

/// As [`tickets::id_of`].
pub fn id_of(world: &World, name: String) -> String {
    find(world, "", &name).map_or(name, |comment| comment.id.clone())
}

#[apply(arguments)]
pub struct New {
    /// The ticket's id, like ENG-5.
    pub ticket: NonBlank,
    /// In Markdown.
    pub body: NonBlank,
    /// The id of a comment on that ticket, to answer in its thread.
    pub reply_to: Option<String>,
}

impl New {
    /// From Linear's ids. A reply need not name its ticket.
    pub fn of(ticket: Option<String>, parent: Option<String>, body: String, world: &World) -> Self {
        let known = parent.as_ref().and_then(|id| find(world, "", id).ok());
        let ticket = ticket.or_else(|| Some(known?.ticket.clone())).unwrap_or_default();
        Self {
            ticket: tickets::id_of(world, ticket).into(),
            body: body.into(),
            reply_to: known.map(|known| known.id.clone()).or(parent),
        }
    }
}

fn add(Asked { args, options, .. }: Asked<'_, New, Writing>, tx: &mut Tx) -> Result<Comment, ToolError> {
    let ticket = tickets::find(tx, "ticket", &args.ticket)?.id.clone();
    let reply_to = match args.reply_to.filter(|id| !id.is_empty()).map(|id| find(tx, "reply_to", &id)).transpose()? {
        Some(other) if other.ticket != ticket => {
            return Err(ToolError::conflict("reply_to", format!("{} is a comment on {}", other.id, other.ticket)));
        }
        other => other.map(|other| other.reply_to.as_ref().unwrap_or(&other.id).clone()),
    };
    let (id, created_at) = (COMMENTS.next_id(tx), tx.now().into());
    let uuid = options.uuid_for("comment", &id, |uuid| BY_UUID.count(tx, uuid) > 0)?;
    let comment =
        Comment { id, ticket, body: args.body.0, reply_to, author: ME.into(), created_at, edited_at: None, uuid };
    Ok(COMMENTS.store(tx, comment))
}

#[apply(arguments)]
pub struct Which {
    pub comment_id: NonBlank,
}

#[apply(arguments)]
pub struct Edit {
    pub comment_id: NonBlank,
    pub body: NonBlank,
}

fn own(world: &World, id: &str) -> Result<Comment, ToolError> {
    match find(world, "comment_id", id)? {
        comment if comment.author == ME => Ok(comment.clone()),
        comment => Err(ToolError::new(403, "forbidden", format!("{} is a comment of {}", comment.id, comment.author))),
    }
}

fn edit(Asked { args, .. }: Asked<'_, Edit>, tx: &mut Tx) -> Result<Comment, ToolError> {
    let comment = Comment { body: args.body.0, edited_at: Some(tx.now().into()), ..own(tx, &args.comment_id)? };
    Ok(COMMENTS.store(tx, comment))
}

fn delete(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Comment, ToolError> {
    let comment = own(tx, &args.comment_id)?;
    COMMENTS.delete(tx, &comment.id);
    Ok(comment)
}
