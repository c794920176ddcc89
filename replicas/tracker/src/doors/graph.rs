//! Linear's GraphQL table, its queries, and how a record is shown.

use std::sync::LazyLock;

use axum::http::StatusCode;
use serde_json::json;
use stuntbox_graphql::{
    Connection, Dialect, Field, FieldRow, Graph, Paging, Reply, Request, Resolution, Resolved, Selection, found, object,
};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{NoArguments, Object, apply, arguments, view};
use stuntbox_kit::{DoorPage, ToolError, Tx, Window};
use stuntbox_wire::api::Row;

use crate::comments::Comment;
use crate::directory::{Cycle, Label, ME, Member, Project, State, Team, is_uuid};
use crate::linear::lists::{Listed, Listing, Which};
use crate::linear::{Attribute, Subject, filter};
use crate::relations::Relation;
use crate::search::{self, Extras, GET, LARGEST_PAGE, Reading, SEARCH, Search, Shown, TicketPage, USUAL_PAGE};
use crate::tickets::{self, Order};

pub static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let dialect = Dialect {
        schema: include_str!("../../spec/linear.graphql"),
        usual_page: Some(USUAL_PAGE),
        largest_page: LARGEST_PAGE,
        merges_loosely: false,
        refusal_status: StatusCode::BAD_REQUEST,
        error: super::error_item,
    };
    Graph::new(dialect, rows().into_iter().chain(super::mutations::rows()))
});

/// The lists of tickets that other types have. Each is a call of its own.
const TICKET_LISTS: [&str; 3] = ["issues", "assignedIssues", "createdIssues"];
/// The fields of a query and of a result that say what a ticket is about.
const TICKET_TEXT: [(&str, &str); 5] = [
    ("title", "title"),
    ("description", "description"),
    ("comments.body", "comments"),
    ("children.title", "children.title"),
    ("children.description", "children.description"),
];

fn rows() -> Vec<FieldRow> {
    let lists = [
        "Query.issues",
        "Query.searchIssues",
        "Query.issueSearch",
        "Team.issues",
        "User.assignedIssues",
        "User.createdIssues",
        "Project.issues",
        "Cycle.issues",
        "WorkflowState.issues",
        "IssueLabel.issues",
    ];
    let mut rows = Vec::from(lists.map(|route| Row::new(route, SEARCH.name, list_tickets)));
    rows.push(Row::new("Query.issue", GET.name, get_ticket));
    rows.push(Row::new("Query.viewer", Member::LIST.name, viewer));
    rows.push(Row::new("Query.organization", Team::LIST.name, workspace));
    rows.extend(reads::<Member>("Query.users", "Query.user"));
    rows.extend(reads::<Team>("Query.teams", "Query.team"));
    rows.extend(reads::<State>("Query.workflowStates", "Query.workflowState"));
    rows.extend(reads::<Label>("Query.issueLabels", "Query.issueLabel"));
    rows.extend(reads::<Project>("Query.projects", "Query.project"));
    rows.extend(reads::<Cycle>("Query.cycles", "Query.cycle"));
    rows.extend(reads::<Comment>("Query.comments", "Query.comment"));
    rows.extend(reads::<Relation>("Query.issueRelations", "Query.issueRelation"));
    rows.extend(["Issue.comments", "IssueSearchResult.comments"].map(list_row::<Comment>));
    rows
}

fn reads<T: Listed>(all: &'static str, one: &'static str) -> [FieldRow; 2] {
    [list_row::<T>(all), Row::new(one, T::LIST.name, get::<T>)]
}

/// None of these is ever archived, and only a comment ever changes.
fn list_row<T: Listed>(route: &'static str) -> FieldRow {
    Row::new(route, T::LIST.name, list::<T>).ignoring(&["includeArchived", "orderBy"])
}

pub fn show<'w>(subject: Subject<'w>, tx: &'w Tx) -> Resolved<'w> {
    object(move |field| {
        if TICKET_LISTS.contains(&field.name) {
            return Ok(field.call(json!({"scope": scope(subject, field.name)})));
        } else if let (Subject::Ticket(ticket, None), "comments") = (subject, field.name) {
            return Ok(field.call(json!({"ticket": ticket.id})));
        }
        Ok(match subject.attribute(field.name, tx).ok_or_else(|| field.lacking())? {
            Attribute::Text(text) => text.into(),
            Attribute::Texts(texts) => texts.into_iter().collect(),
            Attribute::Number(number) if field.name.ends_with("Count") => (number as u64).into(),
            Attribute::Number(number) => number.into(),
            Attribute::Flag(flag) => flag.into(),
            Attribute::Time(time) => format!("{time:.3}").into(),
            Attribute::Day(day) => day.to_string().into(),
            Attribute::One(other) => show(other, tx),
            Attribute::Many(all) if field.name == "projectStatuses" => all.into_iter().map(|it| show(it, tx)).collect(),
            Attribute::Many(all) => return connection(field, all, tx),
            Attribute::Nothing if field.name == "sharedAccess" => object(|field| Ok(field.nothing())),
            Attribute::Nothing => field.nothing(),
        })
    })
}

/// The filter for the tickets in a list of `subject`.
fn scope(subject: Subject<'_>, list: &str) -> serde_json::Value {
    let name = match subject {
        Subject::Member(_) if list == "createdIssues" => "creator",
        Subject::Member(_) => "assignee",
        Subject::State(_) => "state",
        Subject::Label(_) => "labels",
        Subject::Project(_) => "project",
        Subject::Cycle(_) => "cycle",
        _ => "team",
    };
    json!({name: {"id": {"eq": subject.uuid()}}})
}

fn connection<'w>(field: &Field<'_>, all: Vec<Subject<'w>>, tx: &'w Tx) -> Resolution<'w> {
    let filters = Vec::from_iter(field.pass_over(&["orderBy", "includeArchived"]).arg("filter"));
    let mut kept = Vec::new();
    for subject in all {
        kept.extend(filter::all_hold(&filters, subject, tx)?.then_some(subject));
    }
    Ok(field.page(kept, move |subject| show(subject, tx))?.into())
}

fn show_read<'w>(shown: &'w Shown, tx: &'w Tx) -> Resolved<'w> {
    show(Subject::Ticket(&shown.ticket, shown.comments.as_deref()), tx)
}

/// What the query asks for of each ticket. A page or a filter of comments is a call of its own, which then holds only
/// those that the agent was shown.
fn extras(asked: &Selection) -> Option<Extras> {
    Some(Extras {
        comments: asked.has("comments") && !asked.narrows("comments"),
        relations: asked.has("relations") || asked.has("inverseRelations"),
        children: asked.has("children"),
    })
}

#[apply(arguments)]
pub struct ById {
    pub id: String,
}

async fn get_ticket(mut door: Request<'_>, ById { id }: ById) -> Reply {
    let ticket = door.look(|tx| tickets::id_of(tx, id)).await.into();
    let (extras, unseen) = (extras(door.vendor), door.vendor.unseen("", &TICKET_TEXT));
    let shown = door.call(&GET, &search::Which { ticket }, Reading { extras, unseen, ..Reading::default() }).await?;
    found(shown, |shown, tx| Ok(show_read(shown, tx)))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Tickets {
    #[serde(flatten)]
    paging: Paging,
    filter: Option<Object>,
    /// Whose tickets they are.
    scope: Option<Object>,
    order_by: Option<Order>,
    include_archived: Option<bool>,
    term: Option<String>,
    query: Option<String>,
    team_id: Option<String>,
    include_comments: Option<bool>,
}

async fn list_tickets(mut door: Request<'_>, params: Tickets) -> Reply {
    let (window, order) = (door.or_refuse(params.paging.window(USUAL_PAGE)), params.order_by.unwrap_or_default());
    let options = Reading {
        extras: extras(door.vendor),
        filters: params.scope.into_iter().chain(params.filter).collect(),
        order,
        window: Some(window.clone()),
        with_archived: params.include_archived.unwrap_or_default(),
        searches_comments: params.include_comments.unwrap_or_default(),
        unseen: door.vendor.unseen("tickets.", &TICKET_TEXT),
    };
    let args = Search { query: params.term.or(params.query), team: params.team_id, ..Search::default() };
    found((door.call(&SEARCH, &args, options).await?, window, order), show_tickets)
}

fn show_tickets<'w>((page, window, order): &'w (TicketPage, Window, Order), tx: &'w Tx) -> Resolution<'w> {
    let rows = (&page.tickets[..], page.total, page.next_page.is_some());
    let connection =
        Connection::of_places(window, rows, |shown| show_read(shown, tx), |shown| order.place(&shown.ticket));
    // A search also says what it found in the archive.
    let archive = |field: &Field<'_>| match field.name {
        "archivePayload" => Ok(object(|field| Ok(field.nothing()))),
        _ => Err(field.lacking()),
    };
    Ok(connection.with(archive).into())
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Several {
    #[serde(flatten)]
    paging: Paging,
    filter: Option<Object>,
    include_disabled: Option<bool>,
    /// Whose comments they are.
    ticket: Option<String>,
}

async fn list<T: Listed>(mut door: Request<'_>, params: Several) -> Reply {
    let hides_some = T::LIST.name == Member::LIST.name && params.include_disabled != Some(true);
    let active = hides_some.then(|| view(&json!({"active": {"eq": true}})));
    let window = Some(door.or_refuse(params.paging.window(USUAL_PAGE)));
    let (filters, unseen) =
        (params.filter.into_iter().chain(active).collect(), door.vendor.unseen("page.", &[("body", "body")]));
    let page =
        door.call(&T::LIST, &Which { id: None, ticket: params.ticket }, Listing { filters, window, unseen }).await?;
    found(page, |page: &DoorPage<T>, tx| Ok(Connection::of_page(page, |one| show(one.subject(), tx)).into()))
}

/// One that only leads to its tickets is no call by itself.
async fn get<T: Listed>(mut door: Request<'_>, ById { id }: ById) -> Reply {
    let lacks_uuid = [State::LIST.name, Label::LIST.name, Cycle::LIST.name].contains(&T::LIST.name) && !is_uuid(&id);
    if lacks_uuid {
        door.refuse(ToolError::not_found("id", format!("nothing has the UUID {}", quote(&id))));
    }
    let (which, unseen) = (Which { id: Some(id), ticket: None }, door.vendor.unseen("page.", &[("body", "body")]));
    let leads_on = TICKET_LISTS.iter().any(|list| door.vendor.has(list));
    let page = match door.look_up(&T::LIST, &which, Listing::default()).await {
        Ok(page) if leads_on && !lacks_uuid => page,
        _ => door.call(&T::LIST, &which, Listing { unseen, ..Listing::default() }).await?,
    };
    found(page, |page: &DoorPage<T>, tx| {
        let one = page.page.first().ok_or_else(|| ToolError::not_found("id", "there is no such record"))?;
        Ok(show(one.subject(), tx))
    })
}

async fn viewer(door: Request<'_>, _: NoArguments) -> Reply {
    get::<Member>(door, ById { id: ME.to_owned() }).await
}

async fn workspace(mut door: Request<'_>, _: NoArguments) -> Reply {
    door.call(&Team::LIST, &Which::default(), Listing::default()).await?;
    found((), |(), tx| Ok(show(Subject::Workspace, tx)))
}
