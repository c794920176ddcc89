//! `save_issue`, which creates or changes an issue and its relations.

use stuntbox_engine::sandbox::Call;
use stuntbox_kit::Tx;
use stuntbox_kit::typed::{Caseless, Change, Day, NoOptions, Set, apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::Row;

use super::render::answer;
use super::{LinearMcp, Request};
use crate::linear::Subject;
use crate::relations::{self, BY_KEY, Kind, RELATE, Relation, UNRELATE};
use crate::search::{self, Extras, GET, Reading, Shown, given};
use crate::tickets::{self, Ticket};
use crate::write::{CREATE, Edit, New, UPDATE, Writing};

pub fn row() -> Row<LinearMcp> {
    const LACKING: &[&str] = &[
        "patch",
        "milestone",
        "delegate",
        "slaBreachesAt",
        "slaType",
        "links",
        "setReleases",
        "addReleases",
        "removeReleases",
    ];
    let about = "Change the issue that has `id`, or without that create one, for which `title` and `team` are needed.";
    Row::new("save_issue", "", save).writing().lacking(LACKING).described(about)
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct SaveIssue {
    /// Only to change an issue: its id, like ENG-5.
    id: Option<String>,
    title: Option<String>,
    /// In Markdown.
    description: Option<String>,
    /// A team's key, name or id.
    team: Option<String>,
    /// A cycle's number or id.
    cycle: Change<String>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    priority: Option<u8>,
    project: Change<String>,
    /// A status, by its name, type or id.
    state: Option<Caseless>,
    /// A name, an address, an id or "me".
    assignee: Change<String>,
    /// They replace all its labels.
    labels: Option<Set<Caseless>>,
    due_date: Change<Day>,
    parent_id: Change<String>,
    estimate: Change<u32>,
    #[serde(flatten)]
    links: Links,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Links {
    /// The ids of issues that this one blocks.
    blocks: Option<Vec<String>>,
    blocked_by: Option<Vec<String>>,
    related_to: Option<Vec<String>>,
    /// Null takes it away.
    duplicate_of: Change<String>,
    remove_blocks: Option<Vec<String>>,
    remove_blocked_by: Option<Vec<String>>,
    remove_related_to: Option<Vec<String>>,
}

/// Each other issue, with the kind of its relation and whether that starts from it.
fn others([blocks, blocked_by, related]: [&Option<Vec<String>>; 3]) -> impl Iterator<Item = (&String, Kind, bool)> {
    let lists = [(blocks, Kind::Blocks, false), (blocked_by, Kind::Blocks, true), (related, Kind::Related, false)];
    lists.into_iter().flat_map(|(ids, kind, is_inverse)| ids.iter().flatten().map(move |id| (id, kind, is_inverse)))
}

impl Links {
    fn added(&self) -> impl Iterator<Item = (&String, Kind, bool)> {
        let original = self.duplicate_of.value().filter(|id| !id.is_empty()).map(|id| (id, Kind::Duplicate, false));
        others([&self.blocks, &self.blocked_by, &self.related_to]).chain(original)
    }

    /// To remove a relation that is not there is no call.
    fn calls(&self, own: &str, door: &Request<'_>, tx: &Tx) -> Vec<Call> {
        let relation = |(other, r#type, is_inverse): (&String, Kind, bool)| {
            let (own, other) = (own.to_owned(), tickets::id_of(tx, other.clone()));
            let (ticket, related) = if is_inverse { (other, own) } else { (own, other) };
            Relation { ticket, r#type, related, ..Relation::default() }
        };
        let removed = others([&self.remove_blocks, &self.remove_blocked_by, &self.remove_related_to]);
        let is_cleared =
            |it: &&Relation| self.duplicate_of == Change::Clear && it.r#type == Kind::Duplicate && it.ticket == own;
        let removed =
            removed.filter_map(|other| relation(other).twin(tx)).chain(BY_KEY.find(tx, own).filter(is_cleared));
        let remove = |it: &Relation| {
            door.prepare(&UNRELATE, &relations::Which { relation_id: it.id.as_str().into() }, NoOptions {})
        };
        let add = |Relation { ticket, r#type, related, .. }| {
            door.prepare(
                &RELATE,
                &relations::New { ticket: ticket.into(), r#type, related: related.into() },
                NoOptions {},
            )
        };
        removed.map(remove).chain(self.added().map(relation).map(add)).collect()
    }
}

async fn save(door: Request<'_>, params: SaveIssue) -> Answer {
    let SaveIssue { description, priority, state, labels, due_date, estimate, links, .. } = params;
    let changes = [params.cycle, params.project, params.assignee, params.parent_id];
    let [cycle, project, assignee, parent] = changes.map(|change| change.into_option().map(Option::unwrap_or_default));
    let (title, team) = (params.title.map(Into::into), given(&params.team).map(Into::into));
    let edit = Edit { title, description, state, priority, assignee, labels, due_date, estimate, ..Edit::default() };
    let edit = Edit { team, project, cycle, parent, ..edit };
    match given(&params.id) {
        Some(id) => change(door, id.to_owned(), edit, links).await,
        None => create(door, edit.into(), links).await,
    }
}

/// Its relations come second, since only then is its id known.
async fn create(mut door: Request<'_>, args: New, links: Links) -> Answer {
    door.stands_for(CREATE.name);
    let known = door.look(|tx| links.added().try_for_each(|(id, ..)| tickets::find(tx, "related", id).map(drop))).await;
    door.or_refuse(known);
    let ticket = door.call(&CREATE, &args, Writing::default()).await?;
    let calls = door.look(|tx| links.calls(&ticket.id, &door, tx)).await;
    if !calls.is_empty() {
        door.call_all(calls).await?;
    }
    answer(&door, Subject::Ticket(&ticket, None)).await
}

/// A change to its relations alone only reads the issue itself.
async fn change(mut door: Request<'_>, id: String, edit: Edit, links: Links) -> Answer {
    door.stands_for(UPDATE.name);
    let ticket = door.look(|tx| tickets::id_of(tx, id)).await;
    let mut calls = door.look(|tx| links.calls(&ticket, &door, tx)).await;
    let is_read = edit == Edit::default() && !calls.is_empty();
    let (ticket, extras) = (ticket.into(), Some(Extras::default()));
    let first = match is_read {
        true => door.prepare(&GET, &search::Which { ticket }, Reading { extras, ..Reading::default() }),
        false => door.prepare(&UPDATE, &Edit { ticket, ..edit }, Writing::default()),
    };
    calls.insert(0, first);
    let first = door.call_all(calls).await?.into_iter().next().unwrap_or_default();
    let ticket: Ticket = if is_read { door.read::<Shown>(first)?.ticket } else { door.read(first)? };
    answer(&door, Subject::Ticket(&ticket, None)).await
}
