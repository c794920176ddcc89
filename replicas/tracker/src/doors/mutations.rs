//! Linear's mutations. They name everything but a ticket by its UUID, and the journal has the names.

use stuntbox_graphql::{FieldRow, Reply, Request, Resolution, Resolved, Selection, found, object};
use stuntbox_kit::typed::{Caseless, Change, Day, NoOptions, Set, apply, arguments};
use stuntbox_kit::{ToolError, Tx, World};
use stuntbox_wire::api::Row;

use super::graph::{ById, show};
use crate::directory::{self, CREATE_LABEL, Cycle, Entry, Label, Member, NewLabel, Project, State, Team, is_uuid};
use crate::linear::Subject;
use crate::tickets::Ticket;
use crate::write::{CREATE, Edit, New, UPDATE, Writing};
use crate::{comments, relations, tickets};

/// They only order a board, or say who follows.
const PASSED_OVER: &[&str] = &[
    "input.sortOrder",
    "input.prioritySortOrder",
    "input.subIssueSortOrder",
    "input.preserveSortOrderOnCreate",
    "input.doNotSubscribeToIssue",
];

pub fn rows() -> Vec<FieldRow> {
    vec![
        Row::new("Mutation.issueCreate", CREATE.name, create).ignoring(PASSED_OVER),
        Row::new("Mutation.issueUpdate", UPDATE.name, update).ignoring(PASSED_OVER),
        Row::new("Mutation.issueBatchUpdate", UPDATE.name, update_several).ignoring(PASSED_OVER),
        Row::new("Mutation.issueAddLabel", UPDATE.name, add_label),
        Row::new("Mutation.issueRemoveLabel", UPDATE.name, remove_label),
        Row::new("Mutation.issueArchive", UPDATE.name, archive),
        Row::new("Mutation.issueUnarchive", UPDATE.name, unarchive),
        Row::new("Mutation.issueDelete", UPDATE.name, trash),
        Row::new("Mutation.commentCreate", comments::ADD.name, comment).ignoring(PASSED_OVER),
        Row::new("Mutation.commentUpdate", comments::EDIT.name, edit_comment).ignoring(PASSED_OVER),
        Row::new("Mutation.commentDelete", comments::DELETE.name, delete_comment),
        Row::new("Mutation.issueLabelCreate", CREATE_LABEL.name, create_label),
        Row::new("Mutation.issueRelationCreate", relations::RELATE.name, relate),
        Row::new("Mutation.issueRelationDelete", relations::UNRELATE.name, unrelate),
    ]
}

fn payload<'w>(subject: Subject<'w>, tx: &'w Tx) -> Resolution<'w> {
    payload_of(vec![subject], tx)
}

/// Each payload has its records under a name of its own.
fn payload_of<'w>(subjects: Vec<Subject<'w>>, tx: &'w Tx) -> Resolution<'w> {
    Ok(object(move |field| {
        Ok::<Resolved<'w>, _>(match (field.name, &subjects[..]) {
            ("success", _) => true.into(),
            ("lastSyncId", _) => (tx.now().as_second() as f64).into(),
            ("issues", all) => all.iter().map(|one| show(*one, tx)).collect(),
            ("entityId", [one]) => one.uuid().into(),
            ("issue" | "entity" | "comment" | "issueLabel" | "issueRelation", [one]) => show(*one, tx),
            _ => return Err(field.lacking()),
        })
    }))
}

/// Turns Linear's ids into names, and keeps the first mistake in them. An id that nothing has stays, for the tool to refuse.
struct Names<'w> {
    world: &'w World,
    mistake: Option<ToolError>,
}

impl<'w> Names<'w> {
    fn find<T: Entry>(&mut self, path: &str, id: &str) -> Option<&'w T> {
        if !is_uuid(id) {
            self.mistake.get_or_insert(ToolError::invalid(path, format!("{path} must be a UUID")));
        }
        directory::named(self.world, id)
    }

    fn of<T: Entry>(&mut self, path: &str, id: String) -> String {
        self.find::<T>(path, &id).map_or(id, |entry| entry.names()[0].to_owned())
    }

    /// A name would also fit another team's, so the UUID of what belongs to that team stays.
    fn in_team<T: Entry>(&mut self, path: &str, id: String, is_usable: impl Fn(&T) -> bool) -> Caseless {
        self.find(path, &id).filter(|entry| is_usable(entry)).map_or(id, |entry| entry.names()[0].to_owned()).into()
    }

    fn labels(&mut self, ids: Option<Vec<String>>, team: &str) -> Option<Set<Caseless>> {
        let is_usable = |label: &Label| team.is_empty() || label.team.as_ref().is_none_or(|own| own == team);
        Some(Vec::from_iter(ids?.into_iter().map(|id| self.in_team("labelIds", id, is_usable))).into())
    }

    fn cycle(&mut self, id: String, team: &str) -> String {
        self.find::<Cycle>("cycleId", &id).filter(|cycle| cycle.team == team).map_or(id, |it| it.number.to_string())
    }

    fn edit(&mut self, id: String, input: Input) -> Edit {
        let team = input.team_id.map(|id| self.of::<Team>("teamId", id));
        let own = tickets::named(self.world, &id).map(|ticket| ticket.team.clone());
        let key = team.clone().or(own).unwrap_or_default();
        let text = |change: Change<String>, name: &mut dyn FnMut(String) -> String| {
            Some(change.into_option()?.map(name).unwrap_or_default())
        };
        Edit {
            cycle: text(input.cycle_id, &mut |id| self.cycle(id, &key)),
            ticket: tickets::id_of(self.world, id).into(),
            title: input.title.map(Into::into),
            description: text(input.description, &mut |text| text),
            state: input
                .state_id
                .map(|id| self.in_team("stateId", id, |state: &State| key.is_empty() || state.team == key)),
            priority: input.priority,
            assignee: text(input.assignee_id, &mut |id| self.of::<Member>("assigneeId", id)),
            labels: self.labels(input.label_ids, &key),
            add_labels: self.labels(input.added_label_ids, &key),
            remove_labels: self.labels(input.removed_label_ids, &key),
            due_date: input.due_date,
            estimate: input.estimate,
            project: text(input.project_id, &mut |id| self.of::<Project>("projectId", id)),
            parent: text(input.parent_id, &mut |id| tickets::id_of(self.world, id)),
            team: team.map(Into::into),
            archived: None,
            trashed: input.trashed,
        }
    }
}

async fn with_names<T>(door: &mut Request<'_>, read: impl FnOnce(&mut Names<'_>) -> T) -> T {
    let look = |tx: &Tx| {
        let mut names = Names { world: tx, mistake: None };
        (read(&mut names), names.mistake)
    };
    let (args, mistake) = door.look(look).await;
    mistake.into_iter().for_each(|mistake| door.refuse(mistake));
    args
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Input {
    id: Option<String>,
    team_id: Option<String>,
    title: Option<String>,
    description: Change<String>,
    state_id: Option<String>,
    priority: Option<u8>,
    assignee_id: Change<String>,
    label_ids: Option<Vec<String>>,
    added_label_ids: Option<Vec<String>>,
    removed_label_ids: Option<Vec<String>>,
    due_date: Change<Day>,
    estimate: Change<u32>,
    project_id: Change<String>,
    cycle_id: Change<String>,
    parent_id: Change<String>,
    trashed: Option<bool>,
}

#[apply(arguments)]
struct With<T> {
    input: T,
}

#[apply(arguments)]
struct ByIdWith<T> {
    id: String,
    input: T,
}

async fn create(mut door: Request<'_>, With { mut input }: With<Input>) -> Reply {
    let options = Writing { uuid: input.id.take(), unseen: Vec::new() };
    let args = New::from(with_names(&mut door, |names| names.edit(String::new(), input)).await);
    found(door.call(&CREATE, &args, options).await?, |ticket, tx| payload(Subject::Ticket(ticket, None), tx))
}

async fn change(mut door: Request<'_>, id: String, input: Input, archived: Option<bool>) -> Reply {
    let args = Edit { archived, ..with_names(&mut door, |names| names.edit(id, input)).await };
    let options = showing(door.vendor);
    found(door.call(&UPDATE, &args, options).await?, |ticket, tx| payload(Subject::Ticket(ticket, None), tx))
}

/// For a change whose payload may leave out what the ticket says.
fn showing(asked: &Selection) -> Writing {
    let is_asked = |text: &str| ["issue", "issues", "entity"].iter().any(|name| asked.has(&format!("{name}.{text}")));
    Writing {
        uuid: None,
        unseen: ["title", "description"].into_iter().filter(|text| !is_asked(text)).map(Into::into).collect(),
    }
}

#[apply(arguments)]
struct Batch {
    ids: Vec<String>,
    input: Input,
}

async fn update_several(mut door: Request<'_>, Batch { ids, input }: Batch) -> Reply {
    const MAX_TICKETS: usize = 50;
    if ids.len() > MAX_TICKETS {
        door.refuse(ToolError::invalid("ids", format!("ids must have at most {MAX_TICKETS} items")));
    } else if !ids.iter().all(|id| is_uuid(id)) {
        door.refuse(ToolError::invalid("ids", "each of ids must be a UUID"));
    }
    let edits = |names: &mut Names<'_>| {
        Vec::from_iter(ids.into_iter().take(MAX_TICKETS).map(|id| names.edit(id, input.clone())))
    };
    let edits = with_names(&mut door, edits).await;
    let calls = edits.iter().map(|edit| door.prepare(&UPDATE, edit, showing(door.vendor))).collect();
    let results = door.call_all(calls).await?;
    let tickets: Vec<Ticket> = results.into_iter().map(|result| door.read(result)).collect::<Result<_, _>>()?;
    found(tickets, |tickets, tx| payload_of(tickets.iter().map(|it| Subject::Ticket(it, None)).collect(), tx))
}

async fn update(door: Request<'_>, ByIdWith { id, input }: ByIdWith<Input>) -> Reply {
    change(door, id, input, None).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Labelling {
    id: String,
    label_id: String,
}

async fn add_label(door: Request<'_>, Labelling { id, label_id }: Labelling) -> Reply {
    change(door, id, Input { added_label_ids: Some(vec![label_id]), ..Input::default() }, None).await
}

async fn remove_label(door: Request<'_>, Labelling { id, label_id }: Labelling) -> Reply {
    change(door, id, Input { removed_label_ids: Some(vec![label_id]), ..Input::default() }, None).await
}

#[apply(arguments)]
struct Archiving {
    id: String,
    trash: Option<bool>,
}

async fn archive(door: Request<'_>, Archiving { id, trash }: Archiving) -> Reply {
    let trashed = trash.filter(|trash| *trash);
    change(door, id, Input { trashed, ..Input::default() }, trashed.is_none().then_some(true)).await
}

async fn unarchive(door: Request<'_>, ById { id }: ById) -> Reply {
    change(door, id, Input { trashed: Some(false), ..Input::default() }, Some(false)).await
}

async fn trash(door: Request<'_>, ById { id }: ById) -> Reply {
    archive(door, Archiving { id, trash: Some(true) }).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct CommentInput {
    id: Option<String>,
    issue_id: Option<String>,
    parent_id: Option<String>,
    body: Option<String>,
}

async fn comment(mut door: Request<'_>, With { input }: With<CommentInput>) -> Reply {
    let CommentInput { id, issue_id, parent_id, body } = input;
    let args = door.look(|tx| comments::New::of(issue_id, parent_id, body.unwrap_or_default(), tx)).await;
    let options = Writing { uuid: id, unseen: Vec::new() };
    found(door.call(&comments::ADD, &args, options).await?, |comment, tx| payload(Subject::Comment(comment), tx))
}

async fn edit_comment(mut door: Request<'_>, ByIdWith { id, input }: ByIdWith<CommentInput>) -> Reply {
    let comment_id = door.look(|tx| comments::id_of(tx, id)).await.into();
    let args = comments::Edit { comment_id, body: input.body.unwrap_or_default().into() };
    found(door.call(&comments::EDIT, &args, NoOptions {}).await?, |comment, tx| payload(Subject::Comment(comment), tx))
}

async fn delete_comment(mut door: Request<'_>, ById { id }: ById) -> Reply {
    let args = comments::Which { comment_id: door.look(|tx| comments::id_of(tx, id)).await.into() };
    found(door.call(&comments::DELETE, &args, NoOptions {}).await?, |comment, tx| {
        payload(Subject::Comment(comment), tx)
    })
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct LabelInput {
    name: String,
    team_id: Option<String>,
    color: Option<String>,
    description: Option<String>,
}

async fn create_label(mut door: Request<'_>, With { input }: With<LabelInput>) -> Reply {
    let team = with_names(&mut door, |names| input.team_id.map(|id| names.of::<Team>("teamId", id))).await;
    let args = NewLabel { name: input.name.into(), team, color: input.color, description: input.description };
    found(door.call(&CREATE_LABEL, &args, NoOptions {}).await?, |label, tx| payload(Subject::Label(label), tx))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct RelationInput {
    issue_id: String,
    related_issue_id: String,
    r#type: relations::Kind,
}

async fn relate(mut door: Request<'_>, With { input }: With<RelationInput>) -> Reply {
    let [ticket, related] =
        door.look(|tx| [input.issue_id, input.related_issue_id].map(|id| tickets::id_of(tx, id).into())).await;
    let args = relations::New { ticket, r#type: input.r#type, related };
    found(door.call(&relations::RELATE, &args, NoOptions {}).await?, |relation, tx| {
        payload(Subject::Relation(relation), tx)
    })
}

async fn unrelate(mut door: Request<'_>, ById { id }: ById) -> Reply {
    let known = door.look(|tx| relations::find(tx, "", &id).map(|relation| relation.id.clone())).await;
    let args = relations::Which { relation_id: known.unwrap_or(id).into() };
    found(door.call(&relations::UNRELATE, &args, NoOptions {}).await?, |relation, tx| {
        payload(Subject::Relation(relation), tx)
    })
}
