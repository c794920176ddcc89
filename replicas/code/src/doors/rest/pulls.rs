//! The methods for pull requests and their reviews.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use itertools::Itertools;
use serde_json::json;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{Caseless, NoOptions, Set, apply, arguments, choice};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::issues::{self as issue_rows, Direction, OneComment, Text, add_comment, all_but, filter};
use super::paging::Paging;
use super::render::{View, site_url};
use super::{At, GitHub, Request, With, created, no_content, plain_text, row};
use crate::comments;
use crate::git::FileDiff;
use crate::issues::State;
use crate::items::{Details, GET, Item, Kind, Reading, Sort, Which};
use crate::listing::{LIST_PULLS, States, Wanted};
use crate::meaning::Unkept;
use crate::merge::{Behind, MERGE, Merge, Method, UPDATE_BRANCH};
use crate::people::ME;
use crate::pulls::{CREATE, Common, Edit, New, UPDATE};
use crate::reviews::{self, DISCARD, DRAFT, Draft, Drafted, Event, LineComment, REVIEW, Review, Reviewing};

/// A comment is about the new version of its last line, and a head is always in its own repository.
const PASSED_OVER: &[&str] = &[
    "body.maintainer_can_modify",
    "body.commit_id",
    "body.start_line",
    "body.start_side",
    "body.subject_type",
    "body.side",
    "body.comments.start_line",
    "body.comments.start_side",
    "body.comments.side",
];

pub fn rows() -> Vec<Row<GitHub>> {
    let rows = [
        row!("GET" "/pulls", LIST_PULLS, list),
        row!("POST" "/pulls", CREATE, create),
        row!("GET" "/pulls/{pull_number}", GET, get),
        row!("PATCH" "/pulls/{pull_number}", UPDATE, update),
        row!("GET" "/pulls/{pull_number}/files", GET, files),
        row!("GET" "/pulls/{pull_number}/commits", GET, commits),
        row!("GET" "/pulls/{pull_number}/merge", GET, is_merged),
        row!("PUT" "/pulls/{pull_number}/merge", MERGE, merge),
        row!("PUT" "/pulls/{pull_number}/update-branch", UPDATE_BRANCH, update_branch),
        row!("GET" "/pulls/{pull_number}/requested_reviewers", GET, reviewers),
        row!("POST" "/pulls/{pull_number}/requested_reviewers", UPDATE, add_reviewers),
        row!("DELETE" "/pulls/{pull_number}/requested_reviewers", UPDATE, remove_reviewers),
        row!("GET" "/pulls/{pull_number}/reviews", GET, list_reviews),
        row!("POST" "/pulls/{pull_number}/reviews", REVIEW, review),
        row!("POST" "/pulls/{pull_number}/reviews/{review_id}/events", REVIEW, submit_review),
        row!("DELETE" "/pulls/{pull_number}/reviews/{review_id}", DISCARD, discard_review),
        row!("GET" "/pulls/{pull_number}/comments", GET, line_comments),
        row!("POST" "/pulls/{pull_number}/comments", comments::ADD, comment_on_line),
        row!("POST" "/pulls/{pull_number}/comments/{comment_id}/replies", comments::ADD, answer),
        row!("GET" "/pulls/comments/{comment_id}", comments::GET, issue_rows::get_comment),
        row!("PATCH" "/pulls/comments/{comment_id}", comments::EDIT, issue_rows::edit_comment),
        row!("DELETE" "/pulls/comments/{comment_id}", comments::DELETE, issue_rows::delete_comment),
    ];
    rows.map(|row| row.ignoring(PASSED_OVER)).into()
}

#[apply(arguments)]
pub struct One {
    #[serde(flatten)]
    pub at: At,
    pub pull_number: u32,
}

impl One {
    pub fn edit(&self) -> Edit {
        Edit { common: Common { repo: self.at.id(), number: self.pull_number, ..Common::default() }, ..Edit::default() }
    }
}

#[apply(arguments)]
pub struct Part {
    #[serde(flatten)]
    pub one: One,
    #[serde(flatten)]
    pub paging: Paging,
}

#[apply(choice)]
pub enum Order {
    #[default]
    Created,
    Updated,
    Popularity,
}

#[apply(arguments)]
pub struct Filters {
    pub state: Option<States>,
    /// As owner:branch.
    pub head: Option<String>,
    pub base: Option<String>,
    pub sort: Option<Order>,
    pub direction: Option<Direction>,
}

#[apply(arguments)]
pub struct List {
    #[serde(flatten)]
    pub at: At,
    #[serde(flatten)]
    pub paging: Paging,
    #[serde(flatten)]
    pub filters: Filters,
}

/// GitHub passes over a `head` that has no owner.
pub async fn list(mut door: Request<'_>, List { at, paging, filters }: List) -> Answer {
    let head = filters.head.and_then(|head| Some(head.split_once(':')?.1.to_owned()));
    let (sort, usual) = match filters.sort.unwrap_or_default() {
        Order::Created => (Sort::Created, Direction::Desc),
        Order::Updated => (Sort::Updated, Direction::Asc),
        Order::Popularity => (Sort::Comments, Direction::Asc),
    };
    let (filter, rising) =
        (filter([("head", head), ("base", filters.base)]), filters.direction.unwrap_or(usual) == Direction::Asc);
    let unseen = vec!["pull_requests.pull.checks".to_owned()];
    let options = Reading { filter, sort, rising, window: Some(paging.window()), unseen, ..Reading::default() };
    let page = door
        .call(&LIST_PULLS, &Wanted { repo: Some(at.id().0), state: filters.state, ..Wanted::default() }, options)
        .await?;
    let view = View::of(&door).await;
    paging.reply(&door, page.total, &page.pull_requests.iter().map(|item| view.pull(item)).collect_vec())
}

#[apply(arguments)]
pub struct NewPull {
    pub title: String,
    /// The branch that has the changes.
    pub head: String,
    /// The branch that is to get them.
    pub base: String,
    pub body: Option<String>,
    pub draft: Option<bool>,
}

pub async fn open(mut door: Request<'_>, at: At, pull: NewPull, reviewers: Option<Set<Caseless>>) -> Answer {
    let NewPull { title, head, base, body, draft } = pull;
    let args = New { repo: at.id(), title: title.into(), head: head.into(), base: Some(base), body, draft, reviewers };
    let item = door.call(&CREATE, &args, Reading { unseen: all_but("title body"), ..Reading::default() }).await?;
    created(&View::of(&door).await.pull(&item))
}

async fn create(door: Request<'_>, With { path, body }: With<At, NewPull>) -> Answer {
    open(door, path, body, None).await
}

/// `shown` are the fields of the result that the reply has.
pub async fn read(
    door: &mut Request<'_>,
    one: &One,
    paging: Option<Paging>,
    shown: &str,
) -> Result<(Item, View), ToolError> {
    let (comments, window) = (Some(shown == "line_comments"), paging.map(Paging::window));
    let options = Reading { kind: Some(Kind::Pull), comments, window, unseen: all_but(shown), ..Reading::default() };
    Ok((door.call(&GET, &Which { repo: one.at.id(), number: one.pull_number }, options).await?, View::of(door).await))
}

fn details(item: Item) -> Details {
    item.pull.and_then(|pull| pull.details).unwrap_or_default()
}

pub fn diff_reply(files: &[FileDiff]) -> Answer {
    plain_text(files.iter().map(FileDiff::text).join(""))
}

pub fn wants_diff(door: &Request<'_>) -> bool {
    door.head.header("accept").is_some_and(|accept| accept.ends_with(".diff") || accept.ends_with(".patch"))
}

pub async fn diff(mut door: Request<'_>, one: One) -> Answer {
    diff_reply(&details(read(&mut door, &one, None, "files").await?.0).files)
}

pub async fn get(mut door: Request<'_>, one: One) -> Answer {
    if wants_diff(&door) {
        return diff(door, one).await;
    }
    let (item, view) = read(&mut door, &one, None, "title body").await?;
    reply(&view.pull(&item))
}

pub async fn change(door: &mut Request<'_>, edit: Edit) -> Result<serde_json::Value, ToolError> {
    let item = door.call(&UPDATE, &edit, Reading { unseen: all_but("title body"), ..Reading::default() }).await?;
    Ok(View::of(door).await.pull(&item))
}

#[apply(arguments)]
pub struct Patch {
    pub title: Option<String>,
    pub body: Option<String>,
    pub state: Option<State>,
    pub base: Option<String>,
}

impl Patch {
    pub fn of(self, one: &One) -> Edit {
        let (Self { title, body, state, base }, edit) = (self, one.edit());
        Edit { common: Common { title: title.map(Into::into), body, state, ..edit.common }, base, ..edit }
    }
}

async fn update(mut door: Request<'_>, With { path, body }: With<One, Patch>) -> Answer {
    reply(&change(&mut door, body.of(&path)).await?)
}

pub async fn files(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let (item, view) = read(&mut door, &one, None, "files").await?;
    let (repo, sha) =
        (item.issue.repo.clone(), item.pull.as_ref().map(|pull| pull.head_sha.clone()).unwrap_or_default());
    paging.list(&door, &paging.window().cut(details(item).files, |file| file), |file| view.file_diff(&repo, &sha, file))
}

pub async fn commits(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let (item, view) = read(&mut door, &one, None, "commits").await?;
    paging.list(&door, &paging.window().cut(details(item).commits, |commit| commit), |commit| view.commit(commit))
}

pub async fn list_reviews(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let (item, view) = read(&mut door, &one, None, "reviews").await?;
    paging.list(&door, &paging.window().cut(details(item).reviews, |review| review), |review| view.review(review, None))
}

pub async fn line_comments(mut door: Request<'_>, Part { one, paging }: Part) -> Answer {
    let (item, view) = read(&mut door, &one, Some(paging), "line_comments").await?;
    let Details { line_comment_count, line_comments, .. } = details(item);
    paging.reply(&door, line_comment_count, &line_comments.iter().map(|comment| view.comment(comment)).collect_vec())
}

async fn is_merged(mut door: Request<'_>, one: One) -> Answer {
    let (item, _) = read(&mut door, &one, None, "merged").await?;
    if item.pull.is_some_and(|pull| pull.merged) {
        no_content()
    } else {
        Err(ToolError::not_found("", "it is not merged"))
    }
}

#[apply(arguments)]
pub struct Merging {
    pub commit_title: Option<String>,
    pub commit_message: Option<String>,
    pub merge_method: Option<Method>,
    pub sha: Option<String>,
}

impl Merging {
    pub fn of(self, Which { repo, number }: Which) -> Merge {
        let message =
            Some(self.commit_title.into_iter().chain(self.commit_message).filter(|text| !text.is_empty()).join("\n\n"));
        Merge {
            repo,
            number,
            method: self.merge_method,
            message: message.filter(|text| !text.is_empty()),
            sha: self.sha,
        }
    }
}

pub async fn merge(mut door: Request<'_>, With { path, body }: With<One, Merging>) -> Answer {
    let merged =
        door.call(&MERGE, &body.of(Which { repo: path.at.id(), number: path.pull_number }), Unkept::default()).await?;
    reply(&json!({"sha": merged.sha, "merged": merged.merged, "message": "Pull Request successfully merged"}))
}

#[apply(arguments)]
pub struct Expected {
    pub expected_head_sha: Option<String>,
}

pub async fn update_branch(mut door: Request<'_>, With { path, body }: With<One, Expected>) -> Answer {
    let args = Behind { repo: path.at.id(), number: path.pull_number, sha: body.expected_head_sha };
    let url = site_url(&door.call(&UPDATE_BRANCH, &args, NoOptions {}).await?.repo, args.number, true);
    Ok((StatusCode::ACCEPTED, reply(&json!({"message": "Updating pull request branch.", "url": url}))?).into_response())
}

async fn reviewers(mut door: Request<'_>, one: One) -> Answer {
    let (item, view) = read(&mut door, &one, None, "reviewers").await?;
    reply(&json!({"users": view.users(&item.pull.unwrap_or_default().reviewers), "teams": []}))
}

#[apply(arguments)]
struct Reviewers {
    reviewers: Option<Set<Caseless>>,
    team_reviewers: Option<Vec<String>>,
}

impl Reviewers {
    fn logins(self, door: &mut Request<'_>) -> Option<Set<Caseless>> {
        if self.team_reviewers.is_some_and(|teams| !teams.is_empty()) {
            door.refuse(crate::unprocessable("team_reviewers", "the organization has no teams"));
        }
        self.reviewers
    }
}

async fn add_reviewers(mut door: Request<'_>, With { path, body }: With<One, Reviewers>) -> Answer {
    let edit = Edit { add_reviewers: body.logins(&mut door), ..path.edit() };
    created(&change(&mut door, edit).await?)
}

async fn remove_reviewers(mut door: Request<'_>, With { path, body }: With<One, Reviewers>) -> Answer {
    let edit = Edit { remove_reviewers: body.logins(&mut door), ..path.edit() };
    reply(&change(&mut door, edit).await?)
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
pub enum Verdict {
    Approve,
    RequestChanges,
    #[default]
    Comment,
}

impl From<Verdict> for Event {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Approve => Self::Approve,
            Verdict::RequestChanges => Self::RequestChanges,
            Verdict::Comment => Self::Comment,
        }
    }
}

#[apply(arguments)]
pub struct Opinion {
    pub event: Option<Verdict>,
    pub body: Option<String>,
}

#[apply(arguments)]
pub struct NewReview {
    #[serde(flatten)]
    pub opinion: Opinion,
    pub comments: Option<Vec<LineComment>>,
}

async fn pending(door: &Request<'_>, draft: Draft) -> Answer {
    let Draft { id, repo, number, body, .. } = draft;
    reply(
        &View::of(door)
            .await
            .review(&Review { id, repo, number, body, author: ME.into(), ..Review::default() }, Some("PENDING")),
    )
}

/// With no event it is only drafted.
pub async fn give(mut door: Request<'_>, one: One, review: NewReview, has_draft: bool) -> Answer {
    let (NewReview { opinion: Opinion { event, body }, comments }, has_draft) = (review, Some(has_draft));
    let (repo, number, comments) = (one.at.id(), one.pull_number, comments.filter(|list| !list.is_empty()));
    let Some(event) = event.map(Event::from) else {
        let draft = door.call(&DRAFT, &Drafted { repo, number, body, comments }, Reviewing { has_draft }).await?;
        return pending(&door, draft).await;
    };
    let review =
        door.call(&REVIEW, &reviews::New { repo, number, event, body, comments }, Reviewing { has_draft }).await?;
    reply(&View::of(&door).await.review(&review, None))
}

async fn review(door: Request<'_>, With { path, body }: With<One, NewReview>) -> Answer {
    give(door, path, body, false).await
}

pub async fn submit_review(mut door: Request<'_>, With { path, body }: With<One, Opinion>) -> Answer {
    let event = Some(door.or_refuse(body.event.ok_or_else(|| ToolError::invalid("event", "event is required"))));
    give(door, path, NewReview { opinion: Opinion { event, ..body }, comments: None }, true).await
}

pub async fn discard_review(mut door: Request<'_>, one: One) -> Answer {
    let draft = door.call(&DISCARD, &Which { repo: one.at.id(), number: one.pull_number }, NoOptions {}).await?;
    pending(&door, draft).await
}

#[apply(arguments)]
struct OnLine {
    body: String,
    path: Option<String>,
    line: Option<u32>,
    in_reply_to: Option<u64>,
}

async fn comment_on_line(
    mut door: Request<'_>,
    With { path: One { at, pull_number }, body }: With<One, OnLine>,
) -> Answer {
    if let Some(comment_id) = body.in_reply_to {
        return answer(door, With { path: OneComment { at, comment_id }, body: Text { body: body.body } }).await;
    }
    let path = Some(door.or_refuse(body.path.ok_or_else(|| ToolError::invalid("path", "path is required"))));
    add_comment(
        door,
        comments::New {
            repo: at.id(),
            number: pull_number,
            body: body.body.into(),
            path,
            line: body.line,
            reply_to: None,
        },
    )
    .await
}

pub async fn answer(door: Request<'_>, With { path, body }: With<OneComment, Text>) -> Answer {
    let comments::Which { repo, comment_id } = path.which(&door).await;
    let number = door.look(|tx| comments::named(tx, &comment_id).map_or(0, |comment| comment.number)).await;
    add_comment(
        door,
        comments::New {
            repo,
            number,
            body: body.body.into(),
            reply_to: Some(comment_id.0),
            ..comments::New::default()
        },
    )
    .await
}
