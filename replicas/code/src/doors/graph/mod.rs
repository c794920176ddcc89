//! GitHub's GraphQL table, and its queries.
//!
//! `repository` only leads on, so each issue, pull request or list that a query reads under it is the call.

mod mutations;
mod nodes;
mod threads;

use std::sync::LazyLock;

use axum::http::StatusCode;
use itertools::Itertools;
use serde_json::{Value, json};
use stuntbox_graphql::{Connection, Dialect, FieldRow, Graph, Paging, Reply, Request, Resolution, found};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{NoArguments, NoOptions, NonBlank, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx, Window};
use stuntbox_wire::api::Row;

use super::ids::Node;
use super::rest::issues::{filter, find};
use super::rest::render::is_organization;
use crate::git::read::{self, Browsing, READ};
use crate::items::{GET, Kind, Reading, Sort, Which};
use crate::listing::{IssuePage, LARGEST_PAGE, LIST_ISSUES, LIST_PULLS, States, Wanted};
use crate::meaning::Masked;
use crate::people::{self, ME};
use crate::query::any_label;
use crate::repos::{self, In, LIST_LABELS, Named, Paged};
use crate::{comments, given};

pub static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let dialect = Dialect {
        schema: include_str!("../../../spec/github.graphql"),
        usual_page: None,
        largest_page: LARGEST_PAGE,
        merges_loosely: true,
        refusal_status: StatusCode::OK,
        error: error_item,
    };
    Graph::new(dialect, rows().into_iter().chain(mutations::rows()))
});

/// The fields of a repository that are calls.
const REPOSITORY_READS: [&str; 11] = [
    "issues",
    "issue",
    "issueOrPullRequest",
    "pullRequests",
    "pullRequest",
    "labels",
    "label",
    "assignableUsers",
    "mentionableUsers",
    "suggestedActors",
    "object",
];

fn rows() -> Vec<FieldRow> {
    const ANY_ORDER: &[&str] = &["orderBy", "affiliations", "ownerAffiliations"];
    vec![
        Row::new("Query.viewer", people::LIST.name, viewer),
        Row::new("Query.user", people::LIST.name, user),
        Row::new("Query.repositoryOwner", repos::LIST.name, owner),
        Row::new("Query.organization", repos::LIST.name, owner),
        Row::new("User.repositories", repos::LIST.name, repositories).ignoring(ANY_ORDER),
        Row::new("Organization.repositories", repos::LIST.name, repositories).ignoring(ANY_ORDER),
        Row::new("Query.repository", repos::GET.name, repository).ignoring(&["followRenames"]),
        Row::new("Query.node", GET.name, node),
        Row::new("Query.search", LIST_ISSUES.name, search),
        Row::new("Repository.issues", LIST_ISSUES.name, issues),
        Row::new("Repository.pullRequests", LIST_PULLS.name, pulls),
        Row::new("Repository.issue", GET.name, issue),
        Row::new("Repository.pullRequest", GET.name, pull),
        Row::new("Repository.issueOrPullRequest", GET.name, either),
        Row::new("Repository.labels", LIST_LABELS.name, labels).ignoring(&["orderBy"]),
        Row::new("Repository.label", LIST_LABELS.name, label),
        Row::new("Repository.assignableUsers", people::LIST.name, collaborators),
        Row::new("Repository.mentionableUsers", people::LIST.name, collaborators),
        Row::new("Repository.suggestedActors", people::LIST.name, collaborators).ignoring(&["capabilities"]),
        Row::new("Repository.object", READ.name, object),
    ]
}

fn error_item(error: &ToolError) -> Value {
    let kind = match error.status {
        _ if error.code == "query_too_complex" => "MAX_NODE_LIMIT_EXCEEDED",
        400 if error.path.is_none() => return json!({"message": error.message}),
        403 => "FORBIDDEN",
        404 => "NOT_FOUND",
        429 => "RATE_LIMITED",
        500.. => "INTERNAL",
        _ => "UNPROCESSABLE",
    };
    json!({"type": error.chosen_code().unwrap_or(kind), "message": error.message})
}

/// What the query reads of an issue or a pull request. `prefix` is where the call's result has those.
fn reading(door: &Request<'_>, under: &str, prefix: &str) -> Reading {
    const DETAILS: &str = "mergeable mergeStateStatus reviewDecision reviews latestReviews commits files additions deletions changedFiles";
    const SAID: [(&str, &str); 7] = [
        ("title", "title"),
        ("body", "body"),
        ("comments.body", "comments"),
        ("commits.commit.statusCheckRollup", "pull.checks"),
        ("reviews.body", "pull.details.reviews"),
        ("commits.commit.messageHeadline", "pull.details.commits"),
        ("files.path", "pull.details.files"),
    ];
    const OTHER_NAMES: [(&str, &str); 5] = [
        ("body", "bodyText"),
        ("comments.body", "comments.bodyText"),
        ("reviews.body", "latestReviews.body"),
        ("commits.commit.messageHeadline", "commits.commit.message"),
        ("commits.commit.statusCheckRollup", "statusCheckRollup"),
    ];
    let has = |path: &str| door.vendor.has(&[under, path].concat());
    let is_shown = |path: &str| has(path) || OTHER_NAMES.iter().any(|(usual, other)| *usual == path && has(other));
    let unseen = SAID.iter().filter(|(asked, _)| !is_shown(asked)).map(|(_, own)| *own);
    let unseen = unseen
        .chain(["pull.details.files.patch", "pull.details.line_comments", "pull.checks.summary"])
        .map(|own| [prefix, own].concat());
    let pages = || door.vendor.pages("comments").iter().filter_map(|page| page.window(0).ok()).collect();
    Reading {
        comments: Some(has("comments")),
        comment_pages: is_shown("comments.body").then(pages),
        details: Some(DETAILS.split(' ').any(has)),
        unseen: unseen.collect(),
        ..Reading::default()
    }
}

#[apply(arguments)]
struct Login {
    login: String,
}

async fn viewer(door: Request<'_>, _: NoArguments) -> Reply {
    user(door, Login { login: ME.to_owned() }).await
}

async fn user(mut door: Request<'_>, Login { login }: Login) -> Reply {
    let mut page = door
        .call(&people::LIST, &people::Which { login: Some(login), ..people::Which::default() }, Paged::default())
        .await?;
    found(page.page.pop().unwrap_or_default(), |person, tx| Ok(nodes::actor(&person.id, tx)))
}

/// It only leads on. One that is not there is null, and no error.
async fn owner(door: Request<'_>, Login { login }: Login) -> Reply {
    let is_known = door.look(|tx| is_organization(&login, tx) || people::login(tx, &login).is_some()).await;
    found(is_known.then_some(login), |login, tx| Ok(login.as_ref().map(|login| nodes::actor(login, tx)).into()))
}

#[apply(arguments)]
struct Owned {
    owner: String,
    #[serde(flatten)]
    paging: Paging,
}

async fn repositories(mut door: Request<'_>, Owned { owner, paging }: Owned) -> Reply {
    let options = Paged { window: Some(door.or_refuse(paging.window(0))) };
    let page = door.call(&repos::LIST, &repos::Owned { owner: Some(owner), query: None }, options).await?;
    found(page, |page, tx| Ok(Connection::of_page(page, |repo| nodes::repository(repo, tx)).into()))
}

#[apply(arguments)]
struct RepoName {
    owner: String,
    name: String,
}

async fn repository(door: Request<'_>, RepoName { owner, name }: RepoName) -> Reply {
    repo_named(door, format!("{owner}/{name}")).await
}

async fn repo_named(mut door: Request<'_>, name: String) -> Reply {
    let repo = match door.look(|tx| repos::named(tx, &name).cloned()).await {
        Some(repo) if REPOSITORY_READS.iter().any(|field| door.vendor.has(field)) => repo,
        known => {
            let unknown =
                || ToolError::not_found("repo", format!("Could not resolve to a Repository with the name '{name}'."));
            door.or_refuse(known.ok_or_else(unknown));
            door.call(&repos::GET, &In { repo: name.into() }, NoOptions {}).await?
        }
    };
    found(repo, |repo, tx| Ok(nodes::repository(repo, tx)))
}

fn no_node(id: &str) -> ToolError {
    ToolError::not_found("id", format!("Could not resolve to a node with the global id of {}", quote(id)))
}

#[apply(arguments)]
struct Id {
    id: String,
}

async fn node(mut door: Request<'_>, Id { id }: Id) -> Reply {
    match Node::read(&id).ok_or_else(|| no_node(&id))? {
        Node::Repo(name) => repo_named(door, name).await,
        Node::User(login) => user(door, Login { login }).await,
        Node::Issue(repo, number) | Node::Pull(repo, number) => either(door, Which { repo: repo.into(), number }).await,
        Node::Label(repo, name) => label(door, LabelName { repo: repo.into(), name }).await,
        Node::Comment(repo, id) => {
            let comment = door
                .call(&comments::GET, &comments::Which { repo: repo.into(), comment_id: id.into() }, NoOptions {})
                .await?;
            found(comment, |comment, tx| Ok(threads::comment(comment, tx)))
        }
    }
}

async fn thread(mut door: Request<'_>, which: Which, kind: Kind) -> Reply {
    let options = Reading { kind: Some(kind), ..reading(&door, "", "") };
    found(door.call(&GET, &which, options).await?, |item, tx| Ok(threads::item(item, tx)))
}

async fn issue(door: Request<'_>, which: Which) -> Reply {
    thread(door, which, Kind::Issue).await
}

async fn pull(door: Request<'_>, which: Which) -> Reply {
    thread(door, which, Kind::Pull).await
}

async fn either(door: Request<'_>, which: Which) -> Reply {
    thread(door, which, Kind::Either).await
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
pub enum Field {
    #[default]
    CreatedAt,
    UpdatedAt,
    Comments,
}

impl From<Field> for Sort {
    fn from(field: Field) -> Self {
        match field {
            Field::CreatedAt => Self::Created,
            Field::UpdatedAt => Self::Updated,
            Field::Comments => Self::Comments,
        }
    }
}

#[apply(choice)]
#[case = "UPPERCASE"]
pub enum Direction {
    #[default]
    Asc,
    Desc,
}

#[apply(arguments)]
struct Order {
    field: Field,
    direction: Direction,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Filters {
    assignee: Option<String>,
    created_by: Option<String>,
    mentioned: Option<String>,
    since: Option<String>,
    labels: Option<Vec<String>>,
    states: Option<Vec<String>>,
    viewer_subscribed: Option<bool>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct List {
    repo: String,
    #[serde(flatten)]
    paging: Paging,
    states: Option<Vec<String>>,
    labels: Option<Vec<String>>,
    order_by: Option<Order>,
    filter_by: Option<Filters>,
    head_ref_name: Option<String>,
    base_ref_name: Option<String>,
}

impl List {
    /// With no order the oldest comes first, and with no states all do.
    fn read(self, door: &mut Request<'_>, prefix: &str) -> (Wanted, Reading) {
        let (filters, order) = (self.filter_by.unwrap_or_default(), self.order_by.unwrap_or_default());
        if filters.viewer_subscribed == Some(true) {
            door.refuse(ToolError::unsupported("viewerSubscribed is not in this replica"));
        }
        let states = self.states.or(filters.states).unwrap_or_default();
        let [open, closed, merged] =
            ["OPEN", "CLOSED", "MERGED"].map(|state| states.is_empty() || states.iter().any(|one| one == state));
        let state = if !closed && !merged {
            States::Open
        } else if open {
            States::All
        } else {
            States::Closed
        };
        let ending = (prefix != "issues." && closed != merged)
            .then(|| format!("(is:open OR is:{})", if merged { "merged" } else { "unmerged" }));
        let since = given(&filters.since).map(|time| format!(">={time}"));
        let people = filter([("author", filters.created_by), ("mentions", filters.mentioned), ("updated", since)]);
        let terms = [
            people,
            filter([("head", self.head_ref_name), ("base", self.base_ref_name)]),
            any_label(self.labels.or(filters.labels)),
            ending,
        ];
        let options = Reading {
            filter: Some(terms.into_iter().flatten().join(" ")).filter(|search| !search.is_empty()),
            sort: order.field.into(),
            rising: order.direction == Direction::Asc,
            window: Some(door.or_refuse(self.paging.window(0))),
            ..reading(door, "", prefix)
        };
        (Wanted { repo: Some(self.repo), state: Some(state), assignee: filters.assignee, ..Wanted::default() }, options)
    }
}

type Page = (IssuePage, Window, Sort);

fn show_page<'w>((page, window, sort): &'w Page, tx: &'w Tx) -> Resolution<'w> {
    let rows = (&page.issues[..], page.total, page.next_page.is_some());
    let connection = Connection::of_places(
        window,
        rows,
        |item| threads::item(item, tx),
        |item| sort.place(&item.issue, item.comment_count),
    );
    Ok(connection
        .with(|field| if field.name == "issueCount" { Ok(page.total.into()) } else { Err(field.lacking()) })
        .into())
}

async fn issues(mut door: Request<'_>, params: List) -> Reply {
    let (wanted, options) = params.read(&mut door, "issues.");
    let (window, sort) = (options.window.clone().unwrap_or_default(), options.sort);
    found((door.call(&LIST_ISSUES, &wanted, options).await?, window, sort), show_page)
}

async fn pulls(mut door: Request<'_>, params: List) -> Reply {
    let (wanted, options) = params.read(&mut door, "pull_requests.");
    let (window, sort) = (options.window.clone().unwrap_or_default(), options.sort);
    found((door.call(&LIST_PULLS, &wanted, options).await?.into(), window, sort), show_page)
}

#[apply(arguments)]
struct Search {
    query: String,
    r#type: String,
    #[serde(flatten)]
    paging: Paging,
}

async fn search(mut door: Request<'_>, Search { query, r#type, paging }: Search) -> Reply {
    if !r#type.starts_with("ISSUE") {
        return Err(ToolError::unsupported(format!("a search of the type {type} is not in this replica")));
    }
    let window = door.or_refuse(paging.window(0));
    let options = Reading { window: Some(window.clone()), ..reading(&door, "", "issues.") }.ordered_by(&query);
    let sort = options.sort;
    found((find(&mut door, query, options).await?, window, sort), show_page)
}

#[apply(arguments)]
struct Matching {
    repo: NonBlank,
    query: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn labels(mut door: Request<'_>, Matching { repo, query, paging }: Matching) -> Reply {
    let options = Paged { window: Some(door.or_refuse(paging.window(0))) };
    let page = door.call(&LIST_LABELS, &Named { repo, name: None, query }, options).await?;
    found(page, |page, tx| Ok(Connection::of_page(page, |label| nodes::label(label.clone(), tx)).into()))
}

#[apply(arguments)]
struct LabelName {
    repo: NonBlank,
    name: String,
}

/// One that is not there is null, and no error.
async fn label(mut door: Request<'_>, LabelName { repo, name }: LabelName) -> Reply {
    let page =
        door.call(&LIST_LABELS, &Named { repo, name: None, query: Some(name.clone()) }, Paged::default()).await?;
    let label = page.page.into_iter().find(|label| label.name.to_lowercase() == name.to_lowercase());
    found(label, |label, tx| Ok(label.as_ref().map(|label| nodes::label(label.clone(), tx)).into()))
}

async fn collaborators(mut door: Request<'_>, Matching { repo, query, paging }: Matching) -> Reply {
    let options = Paged { window: Some(door.or_refuse(paging.window(0))) };
    let page = door.call(&people::LIST, &people::Which { login: None, repo: Some(repo.0), query }, options).await?;
    found(page, |page, tx| Ok(Connection::of_page(page, |person| nodes::actor(&person.id, tx)).into()))
}

#[apply(arguments)]
struct Expression {
    repo: NonBlank,
    expression: String,
}

/// `main:README.md`. One that is not there is null, and no error.
async fn object(mut door: Request<'_>, Expression { repo, expression }: Expression) -> Reply {
    let (version, path) = expression
        .split_once(':')
        .ok_or_else(|| ToolError::unsupported("an expression with no `:` is not in this replica"))?;
    let args = read::Which { repo, path: Some(path.to_owned()), r#ref: Some(version.to_owned()) };
    let unseen = door.vendor.unseen("", &[("text", "content")]);
    match door.call(&READ, &args, Browsing { masked: Masked { unseen }, ..Browsing::default() }).await {
        Err(error) if error.status == 404 => found((), |(), _| Ok(stuntbox_graphql::Resolved::NULL)),
        read => found(read?, |contents, _| Ok(nodes::contents(contents))),
    }
}
