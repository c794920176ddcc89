//! The methods for issues and comments. Each also takes a pull request's number.

use itertools::Itertools;
use stuntbox_kit::typed::{Caseless, Change, NoOptions, Set, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::paging::Paging;
use super::render::View;
use super::{At, GitHub, Request, With, created, no_content, row};
use crate::comments::{self, ADD};
use crate::doors::ids::numeric_of_thread;
use crate::issues::{self, CREATE, Edit, New, Reason, State, UPDATE};
use crate::items::{GET, Item, Kind, Reading, Sort, Which};
use crate::listing::{IssuePage, LIST_ISSUES, LIST_PULLS, States, Wanted};
use crate::query::{only_value, qualifier};
use crate::{given, people};

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("GET /search/issues", LIST_ISSUES.name, search).ignoring(&["advanced_search"]),
        row!("GET" "/issues", LIST_ISSUES, list),
        row!("POST" "/issues", CREATE, create),
        row!("GET" "/issues/{issue_number}", GET, get),
        row!("PATCH" "/issues/{issue_number}", UPDATE, update),
        row!("GET" "/issues/{issue_number}/labels", GET, labels),
        row!("POST" "/issues/{issue_number}/labels", UPDATE, add_labels),
        row!("PUT" "/issues/{issue_number}/labels", UPDATE, set_labels),
        row!("DELETE" "/issues/{issue_number}/labels", UPDATE, clear_labels),
        row!("DELETE" "/issues/{issue_number}/labels/{name}", UPDATE, remove_label),
        row!("POST" "/issues/{issue_number}/assignees", UPDATE, add_assignees),
        row!("DELETE" "/issues/{issue_number}/assignees", UPDATE, remove_assignees),
        row!("GET" "/issues/{issue_number}/parent", GET, parent),
        row!("GET" "/issues/{issue_number}/sub_issues", LIST_ISSUES, sub_issues),
        row!("POST" "/issues/{issue_number}/sub_issues", UPDATE, add_sub_issue),
        row!("DELETE" "/issues/{issue_number}/sub_issue", UPDATE, remove_sub_issue),
        row!("GET" "/issues/{issue_number}/comments", GET, list_comments),
        row!("POST" "/issues/{issue_number}/comments", ADD, comment),
        row!("GET" "/issues/comments/{comment_id}", comments::GET, get_comment),
        row!("PATCH" "/issues/comments/{comment_id}", comments::EDIT, edit_comment),
        row!("DELETE" "/issues/comments/{comment_id}", comments::DELETE, delete_comment),
    ]
}

#[apply(arguments)]
pub struct One {
    #[serde(flatten)]
    pub at: At,
    pub issue_number: u32,
}

impl One {
    pub fn which(&self) -> Which {
        Which { repo: self.at.id(), number: self.issue_number }
    }

    pub fn edit(&self) -> Edit {
        Edit { repo: self.at.id(), number: self.issue_number, ..Edit::default() }
    }
}

#[apply(arguments)]
pub struct Part {
    #[serde(flatten)]
    pub one: One,
    #[serde(flatten)]
    pub paging: Paging,
}

/// All that is said in an issue or a pull request, apart from the `shown` fields of a result.
pub fn all_but(shown: &str) -> Vec<String> {
    let details = ["reviews", "line_comments", "commits", "files"].map(|name| format!("pull.details.{name}"));
    let all = ["title", "body", "comments", "pull.checks"].map(str::to_owned).into_iter().chain(details);
    all.filter(|name| !shown.split(' ').any(|one| name.ends_with(one))).collect()
}

#[apply(choice)]
pub enum Direction {
    Asc,
    #[default]
    Desc,
}

#[apply(arguments)]
struct List {
    #[serde(flatten)]
    at: At,
    #[serde(flatten)]
    paging: Paging,
    state: Option<States>,
    labels: Option<String>,
    assignee: Option<String>,
    creator: Option<String>,
    mentioned: Option<String>,
    since: Option<String>,
    sort: Option<Sort>,
    direction: Option<Direction>,
}

/// The qualifiers that have a value, as one search.
pub fn filter<const N: usize>(pairs: [(&str, Option<String>); N]) -> Option<String> {
    let terms = pairs.iter().filter_map(|(name, value)| Some(qualifier(name, given(value)?)));
    Some(terms.collect_vec().join(" ")).filter(|search| !search.is_empty())
}

/// The list has the pull requests too.
async fn list(mut door: Request<'_>, params: List) -> Answer {
    let List { at, paging, state, assignee, creator, mentioned, .. } = params;
    let labels =
        given(&params.labels).map(|names| names.split(',').map(|name| name.trim().into()).collect_vec().into());
    let (nobody, assignee) =
        if assignee.as_deref() == Some("none") { (Some("assignee".to_owned()), None) } else { (None, assignee) };
    let since = given(&params.since).map(|time| format!(">={time}"));
    let options = Reading {
        kind: Some(Kind::Either),
        filter: filter([("author", creator), ("mentions", mentioned), ("updated", since), ("no", nobody)]),
        sort: params.sort.unwrap_or_default(),
        rising: params.direction == Some(Direction::Asc),
        window: Some(paging.window()),
        unseen: vec!["issues.pull.checks".to_owned()],
        ..Reading::default()
    };
    let page = door
        .call(&LIST_ISSUES, &Wanted { repo: Some(at.id().0), state, labels, assignee, query: None }, options)
        .await?;
    let view = View::of(&door).await;
    paging.reply(&door, page.total, &page.issues.iter().map(|item| view.issue(item)).collect_vec())
}

/// A search for pull requests alone is a call of their list.
pub async fn find<V>(
    door: &mut stuntbox_wire::api::Exchange<'_, V>,
    query: String,
    mut options: Reading,
) -> Result<IssuePage, ToolError> {
    let is_for_pulls = query.split([' ', '(', ')']).any(|term| ["is:pr", "type:pr", "is:pull-request"].contains(&term));
    let repo = only_value(&query, "repo");
    let repo = door.look(|tx| repo.and_then(|name| Some(crate::repos::named(tx, &name)?.id.clone()))).await;
    let wanted = Wanted { repo, state: Some(States::All), query: Some(query), ..Wanted::default() };
    if is_for_pulls {
        options.unseen.iter_mut().for_each(|path| *path = path.replace("issues.", "pull_requests."));
        return Ok(door.call(&LIST_PULLS, &wanted, options).await?.into());
    }
    door.call(&LIST_ISSUES, &wanted, Reading { kind: Some(Kind::Either), ..options }).await
}

#[apply(arguments)]
pub struct Search {
    pub q: String,
    pub sort: Option<Sort>,
    pub order: Option<Direction>,
    #[serde(flatten)]
    pub paging: Paging,
}

pub async fn search(mut door: Request<'_>, Search { q, sort, order, paging }: Search) -> Answer {
    let (sort, rising, unseen) =
        (sort.unwrap_or_default(), order == Some(Direction::Asc), vec!["issues.pull.checks".to_owned()]);
    let options = Reading { sort, rising, window: Some(paging.window()), unseen, ..Reading::default() }.ordered_by(&q);
    let page = find(&mut door, q, options).await?;
    let view = View::of(&door).await;
    paging.found(&door, page.total, page.issues.iter().map(|item| view.issue(item)))
}

#[apply(arguments)]
pub struct NewIssue {
    pub title: String,
    pub body: Option<String>,
    pub labels: Option<Set<Caseless>>,
    pub assignees: Option<Set<Caseless>>,
    pub assignee: Option<Caseless>,
}

pub async fn create(mut door: Request<'_>, With { path, body }: With<At, NewIssue>) -> Answer {
    let assignees = body.assignees.or(body.assignee.map(|login| vec![login].into()));
    let args = New { repo: path.id(), title: body.title.into(), body: body.body, labels: body.labels, assignees };
    let item = door.call(&CREATE, &args, Reading::default()).await?;
    created(&View::of(&door).await.issue(&item))
}

async fn read(door: &mut Request<'_>, one: &One, shown: &str) -> Result<(Item, View), ToolError> {
    let options = Reading { comments: Some(false), details: Some(false), unseen: all_but(shown), ..Reading::default() };
    Ok((door.call(&GET, &one.which(), options).await?, View::of(door).await))
}

pub async fn get(mut door: Request<'_>, one: One) -> Answer {
    let (item, view) = read(&mut door, &one, "title body").await?;
    reply(&view.issue(&item))
}

pub async fn change(door: &mut Request<'_>, edit: Edit, shown: &str) -> Result<(Item, View), ToolError> {
    Ok((
        door.call(&UPDATE, &edit, Reading { unseen: all_but(shown), ..Reading::default() }).await?,
        View::of(door).await,
    ))
}

#[apply(choice)]
pub enum Why {
    #[default]
    Completed,
    NotPlanned,
    Duplicate,
    Reopened,
}

#[apply(arguments)]
pub struct Patch {
    pub title: Option<String>,
    pub body: Change<String>,
    pub state: Option<State>,
    pub state_reason: Option<Why>,
    pub labels: Option<Set<Caseless>>,
    pub assignees: Option<Set<Caseless>>,
    pub assignee: Change<Caseless>,
}

pub async fn update(mut door: Request<'_>, With { path, body }: With<One, Patch>) -> Answer {
    let Patch { title, state, labels, .. } = body;
    let assignees = body
        .assignees
        .or(body.assignee.into_option().map(|login| Vec::from_iter(login.filter(|it| !it.is_empty())).into()));
    let reasons = [
        (Why::Completed, Reason::Completed),
        (Why::NotPlanned, Reason::NotPlanned),
        (Why::Duplicate, Reason::Duplicate),
    ];
    let state_reason = reasons.into_iter().find(|(why, _)| Some(*why) == body.state_reason).map(|(_, reason)| reason);
    let (title, body) = (title.map(Into::into), body.body.into_option().map(Option::unwrap_or_default));
    let (item, view) =
        change(&mut door, Edit { title, body, state, state_reason, labels, assignees, ..path.edit() }, "title body")
            .await?;
    reply(&view.issue(&item))
}

pub async fn labels(mut door: Request<'_>, Part { one, .. }: Part) -> Answer {
    let (item, view) = read(&mut door, &one, "labels").await?;
    reply(&view.labels(&item))
}

#[apply(arguments)]
struct Labels {
    labels: Set<Caseless>,
}

async fn relabel(mut door: Request<'_>, edit: Edit) -> Answer {
    let (item, view) = change(&mut door, edit, "labels").await?;
    reply(&view.labels(&item))
}

async fn add_labels(door: Request<'_>, With { path, body }: With<One, Labels>) -> Answer {
    relabel(door, Edit { add_labels: Some(body.labels), ..path.edit() }).await
}

async fn set_labels(door: Request<'_>, With { path, body }: With<One, Labels>) -> Answer {
    relabel(door, Edit { labels: Some(body.labels), ..path.edit() }).await
}

async fn clear_labels(door: Request<'_>, one: One) -> Answer {
    relabel(door, Edit { labels: Some(Set::default()), ..one.edit() }).await.and(no_content())
}

#[apply(arguments)]
struct OneLabel {
    #[serde(flatten)]
    one: One,
    name: Caseless,
}

async fn remove_label(mut door: Request<'_>, OneLabel { one, name }: OneLabel) -> Answer {
    let lacks = |labels: &Set<Caseless>| labels.iter().all(|own| own.to_lowercase() != name.to_lowercase());
    if door.look(|tx| issues::find(tx, &one.at.id(), one.issue_number).is_ok_and(|it| lacks(&it.issue.labels))).await {
        door.refuse(ToolError::new(404, "no_label", "Label does not exist"));
    }
    relabel(door, Edit { remove_labels: Some(vec![name].into()), ..one.edit() }).await
}

#[apply(arguments)]
struct Assignees {
    #[serde(default)]
    assignees: Set<Caseless>,
}

/// Here GitHub passes over in silence whoever cannot be assigned.
async fn add_assignees(
    mut door: Request<'_>,
    With { path, body: Assignees { mut assignees } }: With<One, Assignees>,
) -> Answer {
    let can_be =
        |tx: &Tx, login: &str| people::collaborator(tx, "", login).is_ok_and(|own| own.eq_ignore_ascii_case(login));
    door.look(|tx| assignees.retain(|login| can_be(tx, login))).await;
    let (item, view) = change(&mut door, Edit { add_assignees: Some(assignees), ..path.edit() }, "title body").await?;
    created(&view.issue(&item))
}

async fn remove_assignees(mut door: Request<'_>, With { path, body }: With<One, Assignees>) -> Answer {
    let (item, view) =
        change(&mut door, Edit { remove_assignees: Some(body.assignees), ..path.edit() }, "title body").await?;
    reply(&view.issue(&item))
}

pub async fn parent(mut door: Request<'_>, one: One) -> Answer {
    let number = door.look(|tx| issues::find(tx, &one.at.id(), one.issue_number).ok()?.issue.parent).await;
    door.or_refuse(number.ok_or_else(|| ToolError::new(404, "no_parent", "No parent issue found")));
    get(door, One { issue_number: number.unwrap_or(one.issue_number), ..one }).await
}

pub async fn sub_issues(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let (wanted, filter) = (
        Wanted { repo: Some(one.at.id().0), state: Some(States::All), ..Wanted::default() },
        Some(format!("parent-issue:{}", one.issue_number)),
    );
    let page = door
        .call(
            &LIST_ISSUES,
            &wanted,
            Reading { filter, rising: true, window: Some(paging.window()), ..Reading::default() },
        )
        .await?;
    let view = View::of(&door).await;
    paging.reply(&door, page.total, &page.issues.iter().map(|item| view.issue(item)).collect_vec())
}

#[apply(arguments)]
pub struct SubIssue {
    /// The id of that issue, which is not its number.
    pub sub_issue_id: u64,
    pub replace_parent: Option<bool>,
}

async fn set_parent(
    door: &mut Request<'_>,
    parent: &One,
    child: &SubIssue,
    is_added: bool,
) -> Result<(Item, View), ToolError> {
    let find = |tx: &Tx| {
        let repo = &crate::repos::find(tx, &parent.at.id())?.id;
        let number =
            child.sub_issue_id.checked_sub(numeric_of_thread(repo, 0)).and_then(|number| number.try_into().ok());
        issues::find(tx, repo, number.unwrap_or_default()).map(|child| (child.issue.number, child.issue.parent))
    };
    let found = door.look(find).await;
    let (number, before) = door.or_refuse(found);
    if if is_added {
        before.is_some() && child.replace_parent != Some(true)
    } else {
        before != Some(parent.issue_number)
    } {
        door.refuse(crate::unprocessable("sub_issue_id", "that issue has another parent, or none"));
    }
    let edit = Edit {
        number,
        parent: if is_added { Change::Set(parent.issue_number) } else { Change::Clear },
        ..parent.edit()
    };
    change(door, edit, "title body").await
}

pub async fn add_sub_issue(mut door: Request<'_>, With { path, body }: With<One, SubIssue>) -> Answer {
    let (item, view) = set_parent(&mut door, &path, &body, true).await?;
    created(&view.issue(&item))
}

#[apply(arguments)]
pub struct Child {
    pub sub_issue_id: u64,
}

pub async fn remove_sub_issue(mut door: Request<'_>, With { path, body }: With<One, Child>) -> Answer {
    let (item, view) =
        set_parent(&mut door, &path, &SubIssue { sub_issue_id: body.sub_issue_id, replace_parent: None }, false)
            .await?;
    reply(&view.issue(&item))
}

pub async fn list_comments(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let mut unseen = all_but("comments");
    unseen.push("pull".to_owned());
    let options = Reading { details: Some(false), window: Some(paging.window()), unseen, ..Reading::default() };
    let (item, view) = (door.call(&GET, &one.which(), options).await?, View::of(&door).await);
    paging.reply(
        &door,
        item.comment_count,
        &item.comments.iter().flatten().map(|comment| view.comment(comment)).collect_vec(),
    )
}

#[apply(arguments)]
pub struct Text {
    pub body: String,
}

pub async fn add_comment(mut door: Request<'_>, args: comments::New) -> Answer {
    let comment = door.call(&ADD, &args, NoOptions {}).await?;
    created(&View::of(&door).await.comment(&comment))
}

pub async fn comment(door: Request<'_>, With { path, body }: With<One, Text>) -> Answer {
    add_comment(
        door,
        comments::New {
            repo: path.at.id(),
            number: path.issue_number,
            body: body.body.into(),
            ..comments::New::default()
        },
    )
    .await
}

#[apply(arguments)]
pub struct OneComment {
    #[serde(flatten)]
    pub at: At,
    pub comment_id: u64,
}

impl OneComment {
    pub async fn which(&self, door: &Request<'_>) -> comments::Which {
        let number = self.comment_id.to_string();
        let id = door.look(|tx| comments::named(tx, &number).map(|comment| comment.id.clone())).await;
        comments::Which { repo: self.at.id(), comment_id: id.unwrap_or(number).into() }
    }
}

pub async fn get_comment(mut door: Request<'_>, one: OneComment) -> Answer {
    let comment = door.call(&comments::GET, &one.which(&door).await, NoOptions {}).await?;
    reply(&View::of(&door).await.comment(&comment))
}

pub async fn edit_comment(mut door: Request<'_>, With { path, body }: With<OneComment, Text>) -> Answer {
    let args = comments::Edit { which: path.which(&door).await, body: body.body.into() };
    let comment = door.call(&comments::EDIT, &args, NoOptions {}).await?;
    reply(&View::of(&door).await.comment(&comment))
}

pub async fn delete_comment(mut door: Request<'_>, one: OneComment) -> Answer {
    door.call(&comments::DELETE, &one.which(&door).await, NoOptions {}).await.and(no_content())
}
