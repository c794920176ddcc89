//! The hosted tools for pull requests.

use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{Caseless, Set, apply, arguments, choice};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::{In, Page};
use crate::doors::rest::issues::{self, OneComment, Text};
use crate::doors::rest::pulls::{
    self as rest, Expected, Filters, Merging, NewPull, NewReview, One, Opinion, Part, Patch,
};
use crate::doors::rest::{At, GitHub, Request, With, checks, commits};
use crate::items::GET;
use crate::listing::LIST_PULLS;
use crate::merge::{MERGE, UPDATE_BRANCH};
use crate::pulls::{self, CREATE, Edit, UPDATE};
use crate::reviews::{DRAFT, LineComment, REVIEW};
use crate::{comments, git};

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("list_pull_requests", LIST_PULLS.name, list).described("List a repository's pull requests."),
        Row::new("pull_request_read", GET.name, read)
            .lacking(&["after"])
            .described("Read a pull request, or its diff, files, commits, reviews, comments, statuses or check runs."),
        Row::new("create_pull_request", CREATE.name, create).described("Open a pull request."),
        Row::new("update_pull_request", UPDATE.name, update)
            .described("Change a pull request, or ask people to review it."),
        Row::new("update_pull_request_branch", UPDATE_BRANCH.name, update_branch)
            .described("Merge a pull request's base into its head."),
        Row::new("merge_pull_request", MERGE.name, merge).described("Merge a pull request."),
        Row::new("pull_request_review_write", REVIEW.name, review)
            .described("Review a pull request. With no event the review is pending, until it is submitted or deleted."),
        Row::new("add_comment_to_pending_review", DRAFT.name, add_to_review)
            .described("Add a comment on a file or a line to your pending review."),
        Row::new("add_reply_to_pull_request_comment", comments::ADD.name, answer)
            .lacking(&["reaction"])
            .described("Answer a comment on a line of a pull request."),
    ]
}

/// A tool's own arguments, beside its pull request.
#[apply(arguments)]
struct On<Own> {
    #[serde(flatten)]
    at: At,
    #[serde(rename = "pullNumber")]
    number: u32,
    #[serde(flatten)]
    own: Own,
}

impl<Own> On<Own> {
    fn parts(self) -> (One, Own) {
        (One { at: self.at, pull_number: self.number }, self.own)
    }
}

#[apply(arguments)]
struct List {
    #[serde(flatten)]
    filters: Filters,
    #[serde(flatten)]
    page: Page,
}

async fn list(door: Request<'_>, In { at, own }: In<List>) -> Answer {
    rest::list(door, rest::List { at, paging: own.page.into(), filters: own.filters }).await
}

#[apply(choice)]
enum What {
    #[default]
    Get,
    GetDiff,
    GetStatus,
    GetFiles,
    GetCommits,
    GetReviewComments,
    GetReviews,
    GetComments,
    GetCheckRuns,
}

#[apply(arguments)]
struct Read {
    method: What,
    #[serde(flatten)]
    page: Page,
}

async fn read(mut door: Request<'_>, params: On<Read>) -> Answer {
    let (one, Read { method, page }) = params.parts();
    let (paging, sha) = (page.into(), |[head, _]: [&git::Commit; 2]| head.sha.clone());
    match method {
        What::Get => rest::get(door, one).await,
        What::GetDiff => rest::diff(door, one).await,
        What::GetFiles => rest::files(door, Part { one, paging }).await,
        What::GetCommits => rest::commits(door, Part { one, paging }).await,
        What::GetReviewComments => rest::line_comments(door, Part { one, paging }).await,
        What::GetReviews => rest::list_reviews(door, Part { one, paging }).await,
        What::GetComments => {
            issues::list_comments(
                door,
                issues::Part { one: issues::One { at: one.at, issue_number: one.pull_number }, paging },
            )
            .await
        }
        What::GetStatus | What::GetCheckRuns => {
            let head =
                door.look(|tx| pulls::find(tx, &one.at.id(), one.pull_number).map(|pull| pull.tips(tx).map(sha))).await;
            let commit = commits::Ref { r#ref: door.or_refuse(head).unwrap_or_default(), at: one.at };
            match method {
                What::GetStatus => checks::status(door, commit).await,
                _ => checks::check_runs(door, checks::Checks { commit, paging, check_name: None, status: None }).await,
            }
        }
    }
}

#[apply(arguments)]
struct Create {
    #[serde(flatten)]
    pull: NewPull,
    /// Logins.
    reviewers: Option<Set<Caseless>>,
}

async fn create(door: Request<'_>, In { at, own }: In<Create>) -> Answer {
    rest::open(door, at, own.pull, own.reviewers).await
}

#[apply(arguments)]
struct Update {
    #[serde(flatten)]
    patch: Patch,
    draft: Option<bool>,
    /// The logins of more people to ask.
    reviewers: Option<Set<Caseless>>,
}

async fn update(mut door: Request<'_>, params: On<Update>) -> Answer {
    let (one, Update { patch, draft, reviewers }) = params.parts();
    reply(&rest::change(&mut door, Edit { draft, add_reviewers: reviewers, ..patch.of(&one) }).await?)
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Head {
    expected_head_sha: Option<String>,
}

async fn update_branch(door: Request<'_>, params: On<Head>) -> Answer {
    let (path, Head { expected_head_sha }) = params.parts();
    rest::update_branch(door, With { path, body: Expected { expected_head_sha } }).await
}

async fn merge(door: Request<'_>, params: On<Merging>) -> Answer {
    let (path, body) = params.parts();
    rest::merge(door, With { path, body }).await
}

#[apply(choice)]
enum Step {
    #[default]
    Create,
    SubmitPending,
    DeletePending,
    ResolveThread,
    UnresolveThread,
}

#[apply(arguments)]
struct Review {
    method: Step,
    #[serde(flatten)]
    opinion: Opinion,
}

async fn review(door: Request<'_>, params: On<Review>) -> Answer {
    let (one, Review { method, opinion }) = params.parts();
    match method {
        Step::Create => rest::give(door, one, NewReview { opinion, comments: None }, false).await,
        Step::SubmitPending => rest::submit_review(door, With { path: one, body: opinion }).await,
        Step::DeletePending => rest::discard_review(door, one).await,
        Step::ResolveThread | Step::UnresolveThread => {
            Err(ToolError::unsupported("resolving a thread is not in this replica"))
        }
    }
}

async fn add_to_review(door: Request<'_>, params: On<LineComment>) -> Answer {
    let (one, comment) = params.parts();
    rest::give(door, one, NewReview { opinion: Opinion::default(), comments: Some(vec![comment]) }, true).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Reply {
    comment_id: u64,
    body: String,
}

async fn answer(door: Request<'_>, In { at, own }: In<Reply>) -> Answer {
    rest::answer(door, With { path: OneComment { at, comment_id: own.comment_id }, body: Text { body: own.body } })
        .await
}
