//! Reading issues.

use serde_json::json;
use stuntbox_graphql::cursor;
use stuntbox_kit::typed::{Change, apply, arguments, view};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::lists::Page;
use super::render::render;
use super::{LinearMcp, Request};
use crate::directory::is_uuid;
use crate::linear::Subject;
use crate::search::{self, Extras, GET, Reading, SEARCH, Search, given};
use crate::tickets::{self, Order};

pub fn rows() -> [Row<LinearMcp>; 2] {
    [
        Row::new("list_issues", SEARCH.name, list_issues)
            .lacking(&["delegate", "release"])
            .described("List issues, the last changed first. For the user's own, give \"me\" as the assignee."),
        Row::new("get_issue", GET.name, get_issue)
            .ignoring(&["includeCustomerNeeds", "includeReleases"])
            .described("Read an issue, by an id like ENG-5. Its comments are in list_comments."),
    ]
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct ListIssues {
    #[serde(flatten)]
    page: Page,
    /// Words in the title or the description.
    query: Option<String>,
    team: Option<String>,
    /// A status, by its name, type or id.
    state: Option<String>,
    /// A cycle's number or id.
    cycle: Option<String>,
    label: Option<String>,
    /// A name, an address, an id or "me". Null finds the issues that have none.
    assignee: Change<String>,
    project: Option<String>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    priority: Option<u8>,
    parent_id: Option<String>,
    /// Only these fields of each issue.
    fields: Option<Vec<String>>,
    /// After this time, or this long from now, like -P1D.
    created_at: Option<String>,
    /// After this time, or this long from now, like -P1D.
    updated_at: Option<String>,
}

async fn list_issues(mut door: Request<'_>, params: ListIssues) -> Answer {
    let ListIssues { page, query, team, state, cycle, label, assignee, project, priority, parent_id, .. } = params;
    let has_nobody = assignee == Change::Clear || assignee.value().is_some_and(|name| name == "null");
    let cycle = given(&cycle).map(|name| match name.parse::<u32>() {
        Ok(number) => Ok(json!({"number": {"eq": number}})),
        Err(_) if is_uuid(name) => Ok(json!({"id": {"eq": name}})),
        Err(_) => Err(ToolError::invalid("cycle", "cycle must be a number or an id, which list_cycles gives")),
    });
    let parent = |tx: &Tx| given(&parent_id).map(|name| tickets::find(tx, "parentId", name).map(|it| it.uuid.clone()));
    let parent = door.look(parent).await.transpose();
    let filters = [
        has_nobody.then(|| json!({"assignee": {"null": true}})),
        door.or_refuse(cycle.transpose()).map(|cycle| json!({"cycle": cycle})),
        door.or_refuse(parent).map(|id| json!({"parent": {"id": {"eq": id}}})),
        given(&params.created_at).map(|time| json!({"createdAt": {"gt": time}})),
        given(&params.updated_at).map(|time| json!({"updatedAt": {"gt": time}})),
    ];
    let (order, wanted) = (page.order_by.unwrap_or(Order::UpdatedAt), params.fields.unwrap_or_default());
    let unseen =
        ["title", "description"].into_iter().filter(|name| !wanted.is_empty() && !wanted.iter().any(|one| one == name));
    let options = Reading {
        filters: filters.iter().flatten().map(view).collect(),
        order,
        window: page.window(&mut door),
        with_archived: page.include_archived.unwrap_or_default(),
        unseen: unseen.map(|name| format!("tickets.{name}")).collect(),
        ..Reading::default()
    };
    let (assignee, [state, label]) =
        (assignee.value().filter(|_| !has_nobody).cloned(), [state, label].map(|name| name.map(Into::into)));
    let found = door.call(&SEARCH, &Search { query, team, state, assignee, label, priority, project }, options).await?;
    let show =
        |tx: &Tx| Vec::from_iter(found.tickets.iter().map(|it| render(Subject::Ticket(&it.ticket, None), &wanted, tx)));
    let next = found.next_page.as_ref().and(found.tickets.last()).map(|last| cursor(order.place(&last.ticket)));
    reply(&json!({"issues": door.look(show).await, "hasNextPage": next.is_some(), "cursor": next}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct GetIssue {
    id: String,
    include_relations: Option<bool>,
}

async fn get_issue(mut door: Request<'_>, GetIssue { id, include_relations }: GetIssue) -> Answer {
    let ticket = door.look(|tx| tickets::id_of(tx, id)).await.into();
    let extras = Some(Extras { relations: include_relations.unwrap_or_default(), ..Extras::default() });
    let shown = door.call(&GET, &search::Which { ticket }, Reading { extras, ..Reading::default() }).await?;
    let show = |tx: &Tx| {
        let mut issue = render(Subject::Ticket(&shown.ticket, None), &[], tx);
        if let Some(relations) = &shown.relations {
            issue["relations"] =
                relations.iter().map(|relation| render(Subject::Relation(relation), &[], tx)).collect();
        }
        issue
    };
    reply(&door.look(show).await)
}
