//! The hosted tools for issues.

use itertools::Itertools;
use serde_json::json;
use stuntbox_graphql::{Paging, cursor};
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{Caseless, Change, Set, apply, arguments, choice};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::{In, Page};
use crate::doors::graph::{Direction, Field};
use crate::doors::rest::issues::{self as rest, NewIssue, One, Part, Patch, Text, Why, filter};
use crate::doors::rest::render::View;
use crate::doors::rest::{GitHub, Request, With};
use crate::issues::{CREATE, State, UPDATE};
use crate::items::{GET, Reading, Sort};
use crate::listing::{LARGEST_PAGE, LIST_ISSUES, LIST_PULLS, States, USUAL_PAGE, Wanted};
use crate::{comments, given};

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("issue_read", GET.name, read)
            .described("Read an issue, or its comments, labels, parent or sub-issues."),
        Row::new("issue_write", "", write)
            .writing()
            .lacking(&["milestone", "type", "issue_fields"])
            .described("Create an issue, or change the one that has `issue_number`."),
        Row::new("add_issue_comment", comments::ADD.name, comment)
            .lacking(&["reaction", "comment_id"])
            .described("Comment on an issue or a pull request."),
        Row::new("sub_issue_write", UPDATE.name, sub_issue)
            .lacking(&["after_id", "before_id"])
            .described("Add a sub-issue to an issue, or remove one."),
        Row::new("list_issues", LIST_ISSUES.name, list)
            .lacking(&["field_filters"])
            .described("List a repository's issues. For the next page, give the endCursor of this one as `after`."),
        Row::new("search_issues", LIST_ISSUES.name, search_issues)
            .described("Search issues, in GitHub's search syntax."),
        Row::new("search_pull_requests", LIST_PULLS.name, search_pulls)
            .described("Search pull requests, in GitHub's search syntax."),
    ]
}

#[apply(choice)]
enum What {
    #[default]
    Get,
    GetComments,
    GetSubIssues,
    GetParent,
    GetLabels,
}

#[apply(arguments)]
struct Read {
    method: What,
    #[serde(flatten)]
    one: One,
    #[serde(flatten)]
    page: Page,
}

async fn read(door: Request<'_>, Read { method, one, page }: Read) -> Answer {
    let paging = page.into();
    match method {
        What::Get => rest::get(door, one).await,
        What::GetComments => rest::list_comments(door, Part { one, paging }).await,
        What::GetSubIssues => rest::sub_issues(door, Part { one, paging }).await,
        What::GetParent => rest::parent(door, one).await,
        What::GetLabels => rest::labels(door, Part { one, paging }).await,
    }
}

#[apply(choice)]
enum How {
    #[default]
    Create,
    Update,
}

#[apply(arguments)]
struct Write {
    method: How,
    issue_number: Option<u32>,
    title: Option<String>,
    body: Option<String>,
    /// They replace all its labels.
    labels: Option<Set<Caseless>>,
    /// Logins. They replace all its assignees.
    assignees: Option<Set<Caseless>>,
    state: Option<State>,
    state_reason: Option<Why>,
    /// With the reason duplicate: the number of the other issue.
    duplicate_of: Option<u32>,
}

async fn write(mut door: Request<'_>, In { at, own }: In<Write>) -> Answer {
    let Write { title, body, labels, assignees, state, state_reason, .. } = own;
    if own.method == How::Create {
        door.stands_for(CREATE.name);
        let body = NewIssue { title: title.unwrap_or_default(), body, labels, assignees, assignee: None };
        return rest::create(door, With { path: at, body }).await;
    }
    door.stands_for(UPDATE.name);
    let issue_number =
        door.or_refuse(own.issue_number.ok_or_else(|| ToolError::invalid("issue_number", "issue_number is required")));
    let (title, body) =
        (title.filter(|text| !text.is_empty()), body.filter(|text| !text.is_empty()).map_or(Change::Keep, Change::Set));
    let body = Patch { title, body, state, state_reason, labels, assignees, assignee: Change::Keep };
    rest::update(door, With { path: One { at, issue_number }, body }).await
}

#[apply(arguments)]
struct Comment {
    #[serde(flatten)]
    one: One,
    body: String,
}

async fn comment(door: Request<'_>, Comment { one, body }: Comment) -> Answer {
    rest::comment(door, With { path: one, body: Text { body } }).await
}

#[apply(arguments)]
struct SubIssue {
    /// add or remove.
    method: String,
    #[serde(flatten)]
    one: One,
    #[serde(flatten)]
    child: rest::SubIssue,
}

async fn sub_issue(door: Request<'_>, SubIssue { method, one: path, child }: SubIssue) -> Answer {
    match &*method.to_lowercase() {
        "add" => rest::add_sub_issue(door, With { path, body: child }).await,
        "remove" => {
            rest::remove_sub_issue(door, With { path, body: rest::Child { sub_issue_id: child.sub_issue_id } }).await
        }
        "reprioritize" => Err(ToolError::unsupported("the order of sub-issues is not in this replica")),
        _ => Err(ToolError::invalid("method", "method must be add, remove or reprioritize")),
    }
}

#[apply(choice)]
#[case = "UPPERCASE"]
enum Which {
    #[default]
    Open,
    Closed,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct List {
    /// By default both.
    state: Option<Which>,
    /// It must have one of them.
    labels: Option<Vec<String>>,
    order_by: Option<Field>,
    direction: Option<Direction>,
    /// Only those that have changed since this time.
    since: Option<String>,
    per_page: Option<usize>,
    after: Option<String>,
}

async fn list(mut door: Request<'_>, In { at, own }: In<List>) -> Answer {
    let paging =
        Paging { first: own.per_page.map(|size| size.clamp(1, LARGEST_PAGE)), after: own.after, ..Paging::default() };
    let (window, sort) =
        (Some(door.or_refuse(paging.window(USUAL_PAGE))), Sort::from(own.order_by.unwrap_or_default()));
    let since = filter([("updated", given(&own.since).map(|time| format!(">={time}")))]);
    let filter = Some(since.into_iter().chain(crate::query::any_label(own.labels)).join(" "));
    let state = own.state.map_or(States::All, |which| if which == Which::Open { States::Open } else { States::Closed });
    let options = Reading { filter, sort, rising: own.direction == Some(Direction::Asc), window, ..Reading::default() };
    let page = door
        .call(&LIST_ISSUES, &Wanted { repo: Some(at.id().0), state: Some(state), ..Wanted::default() }, options)
        .await?;
    let (view, end) =
        (View::of(&door).await, page.issues.last().map(|last| cursor(sort.place(&last.issue, last.comment_count))));
    let (issues, info) = (
        page.issues.iter().map(|item| view.issue(item)).collect_vec(),
        json!({"hasNextPage": page.next_page.is_some(), "endCursor": end}),
    );
    reply(&json!({"issues": issues, "totalCount": page.total, "pageInfo": info}))
}

#[apply(arguments)]
struct Search {
    query: String,
    /// With `repo`, the one repository to search.
    owner: Option<String>,
    repo: Option<String>,
    sort: Option<Sort>,
    order: Option<rest::Direction>,
    #[serde(flatten)]
    page: Page,
}

async fn search(door: Request<'_>, Search { query, owner, repo, sort, order, page }: Search, kind: &str) -> Answer {
    let scope = given(&owner)
        .zip(given(&repo))
        .filter(|_| !query.contains("repo:"))
        .map(|(owner, repo)| format!(" repo:{owner}/{repo}"));
    let q = format!("is:{kind}{} {query}", scope.unwrap_or_default());
    rest::search(door, rest::Search { q, sort, order, paging: page.into() }).await
}

async fn search_issues(door: Request<'_>, params: Search) -> Answer {
    search(door, params, "issue").await
}

async fn search_pulls(door: Request<'_>, params: Search) -> Answer {
    search(door, params, "pr").await
}
