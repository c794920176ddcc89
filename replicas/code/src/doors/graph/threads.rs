//! Issues and pull requests with their comments and reviews, as GraphQL shows them.

use itertools::Itertools;
use stuntbox_graphql::{Field, Resolution, Resolved, node, object};
use stuntbox_kit::{ToolError, Tx};

use super::nodes::{self, actor, instant, nothing_or_gap};
use crate::comments::{self, Comment};
use crate::doors::ids::{self, in_repo, node_id};
use crate::doors::rest::render::{association, label_of, site_url};
use crate::git::{self, BY_SHA, FileDiff, Status, branches};
use crate::issues::{self, BY_PARENT, Issue, State};
use crate::items::{Details, Item, Pull};
use crate::merge::{self, MergeState};
use crate::people::ME;
use crate::pulls;
use crate::reviews::{self, Event, Review};

/// What nothing here can have or be.
const NONE: &str = "activeLockReason blockedBy blocking duplicateOf includesCreatedEdit isMinimized isPinned issueFieldValues issueType \
    lastEditedAt linkedBranches locked milestone minimizedReason projectCards projectItems projectsV2 reactionGroups reactions";

pub fn item<'w>(item: &'w Item, tx: &'w Tx) -> Resolved<'w> {
    let (issue, comments) = (&item.issue, item.comments.as_deref());
    match &item.pull {
        Some(pull) => node("PullRequest", move |field| of_pull(field, issue, pull, comments, tx)),
        None => node("Issue", move |field| of_issue(field, issue, comments, tx)),
    }
}

/// One that a result only names.
fn named<'w>(repo: &str, number: u32, tx: &'w Tx) -> Resolved<'w> {
    match issues::numbered(tx, repo, number) {
        Some(issues::Thread { issue, pull: None }) => node("Issue", move |field| of_issue(field, issue, None, tx)),
        Some(issues::Thread { issue, .. }) => node("PullRequest", move |field| common(field, issue, true, None, tx)),
        None => Resolved::NULL,
    }
}

fn common<'w>(
    field: &Field<'_>,
    issue: &'w Issue,
    is_pull: bool,
    read: Option<&'w [Comment]>,
    tx: &'w Tx,
) -> Resolution<'w> {
    Ok(match field.name {
        "id" => ids::of_thread(issue, is_pull).into(),
        "databaseId" => ids::numeric_of_thread(&issue.repo, issue.number).into(),
        "fullDatabaseId" => ids::numeric_of_thread(&issue.repo, issue.number).to_string().into(),
        "number" => issue.number.into(),
        "title" => (&issue.title).into(),
        "body" | "bodyText" => (&issue.body).into(),
        "url" => site_url(&issue.repo, issue.number, is_pull).into(),
        "state" => Resolved::choice(issue.state),
        "closed" => (issue.state == State::Closed).into(),
        "createdAt" | "publishedAt" => instant(&issue.created_at),
        "updatedAt" => instant(&issue.updated_at),
        "closedAt" => issue.closed_at.as_ref().map(instant).into(),
        "author" => actor(&issue.author, tx),
        "authorAssociation" => association(&issue.author, tx).into(),
        "viewerDidAuthor" => (issue.author == ME).into(),
        "viewerCanUpdate" => true.into(),
        "repository" => nodes::repository_named(&issue.repo, tx),
        "assignees" | "assignedActors" => field.page(issue.assignees.iter(), move |login| actor(login, tx))?.into(),
        "labels" => {
            let label = move |name: &'w stuntbox_kit::typed::Caseless| {
                nodes::label(label_of(tx, &issue.repo, name).into_owned(), tx)
            };
            field.pass_over(&["orderBy"]).page(issue.labels.iter(), label)?.into()
        }
        "comments" => {
            let all =
                read.map_or_else(|| comments::on(tx, &issue.id, false).collect(), |read| read.iter().collect_vec());
            field.page(all, move |one| comment(one, tx))?.into()
        }
        _ => return nothing_or_gap(field, NONE),
    })
}

fn of_issue<'w>(field: &Field<'_>, issue: &'w Issue, read: Option<&'w [Comment]>, tx: &'w Tx) -> Resolution<'w> {
    let (children, by_number) = (
        || BY_PARENT.find(tx, &format!("{} {}", issue.repo, issue.number)),
        move |number| named(&issue.repo, number, tx),
    );
    Ok(match field.name {
        "stateReason" => issue.state_reason.map(Resolved::choice).into(),
        "parent" => issue.parent.map(by_number).into(),
        "subIssues" => field.page(children().map(|child| child.number), by_number)?.into(),
        "subIssuesSummary" => {
            let (all, done) = (children().count(), children().filter(|child| child.state == State::Closed).count());
            object(move |field| match field.name {
                "total" => Ok(all.into()),
                "completed" => Ok(done.into()),
                _ => Ok((100 * done / all.max(1)).into()),
            })
        }
        "closedByPullRequestsReferences" => {
            let own = pulls::PULLS
                .all(tx)
                .filter(|pull| pull.issue.repo == issue.repo && (pull.merged || pull.issue.state == State::Open));
            let closing = own.filter(|pull| merge::closes(&pull.issue.body).contains(&issue.number));
            field.page(closing.map(|pull| pull.issue.number), by_number)?.into()
        }
        _ => return common(field, issue, false, read, tx),
    })
}

fn of_pull<'w>(
    field: &Field<'_>,
    issue: &'w Issue,
    pull: &'w Pull,
    read: Option<&'w [Comment]>,
    tx: &'w Tx,
) -> Resolution<'w> {
    const NO_QUEUE: &str = "autoMergeRequest isCrossRepository isInMergeQueue isMergeQueueEnabled maintainerCanModify mergeQueueEntry potentialMergeCommit";
    let commit = |sha: &str| {
        BY_SHA.find(tx, &branches::key(&issue.repo, sha)).next().map(|commit| nodes::commit(commit, None, tx))
    };
    Ok(match field.name {
        "state" if pull.merged => "MERGED".into(),
        "isDraft" => pull.draft.into(),
        "merged" => pull.merged.into(),
        "mergedAt" => issue.closed_at.as_ref().filter(|_| pull.merged).map(instant).into(),
        "mergedBy" => pull.merged.then(|| actor(ME, tx)).into(),
        "mergeCommit" => pull.merge_sha.as_deref().and_then(commit).into(),
        "headRefName" => (&pull.head).into(),
        "baseRefName" => (&pull.base).into(),
        "headRefOid" => (&pull.head_sha).into(),
        "baseRefOid" => (&pull.base_sha).into(),
        "headRef" => nodes::branch(&issue.repo, pull.head.clone(), tx),
        "baseRef" => nodes::branch(&issue.repo, pull.base.clone(), tx),
        "headRepository" | "baseRepository" => nodes::repository_named(&issue.repo, tx),
        "headRepositoryOwner" => actor(issue.repo.split('/').next().unwrap_or_default(), tx),
        "statusCheckRollup" => nodes::rollup(pull.checks.iter().collect(), tx),
        "reviewRequests" => {
            let request = move |login: &'w stuntbox_kit::typed::Caseless| {
                object(move |field| {
                    if field.name == "requestedReviewer" {
                        Ok(actor(login, tx))
                    } else {
                        nothing_or_gap(field, "asCodeOwner")
                    }
                })
            };
            field.page(pull.reviewers.iter(), request)?.into()
        }
        "closingIssuesReferences" => {
            let numbers = merge::closes(&issue.body)
                .unique()
                .filter(|number| issues::numbered(tx, &issue.repo, *number).is_some_and(|it| it.pull.is_none()));
            field.page(numbers, move |number| named(&issue.repo, number, tx))?.into()
        }
        _ => match pull
            .details
            .as_ref()
            .map(|details| of_details(field, issue, pull, details, tx))
            .transpose()?
            .flatten()
        {
            Some(detail) => detail,
            None => return nothing_or_gap(field, NO_QUEUE).or_else(|_| common(field, issue, true, read, tx)),
        },
    })
}

fn of_details<'w>(
    field: &Field<'_>,
    issue: &'w Issue,
    pull: &'w Pull,
    details: &'w Details,
    tx: &'w Tx,
) -> Result<Option<Resolved<'w>>, ToolError> {
    let Details { merge_state, reviews, commits, files, .. } = details;
    Ok(Some(match field.name {
        "mergeable" if *merge_state == MergeState::Unknown => "UNKNOWN".into(),
        "mergeable" => if *merge_state == MergeState::Dirty { "CONFLICTING" } else { "MERGEABLE" }.into(),
        "mergeStateStatus" => Resolved::choice(merge_state),
        "reviewDecision" => {
            let (standing, needed) = (
                reviews::standing(reviews.iter()),
                git::branch(tx, &issue.repo, &pull.base).map_or(0, |it| it.required_approvals),
            );
            match standing.len() {
                _ if standing.iter().any(|review| review.event == Event::RequestChanges) => "CHANGES_REQUESTED".into(),
                approvals if approvals < needed => "REVIEW_REQUIRED".into(),
                approvals => (approvals > 0).then_some("APPROVED").into(),
            }
        }
        "reviews" => field.page(reviews, move |one| review(one, tx))?.into(),
        "latestReviews" => {
            field.page(reviews.iter().rev().unique_by(|one| &one.author), move |one| review(one, tx))?.into()
        }
        "commits" => {
            let show = move |commit: &'w git::Commit| {
                let checks = (commit.sha == pull.head_sha).then_some(&pull.checks[..]);
                object(move |field| {
                    if field.name == "commit" { Ok(nodes::commit(commit, checks, tx)) } else { Err(field.lacking()) }
                })
            };
            field.page(commits, show)?.into()
        }
        "files" => field.page(files, file)?.into(),
        "changedFiles" => files.len().into(),
        "additions" => files.iter().map(|file| file.additions).sum::<usize>().into(),
        "deletions" => files.iter().map(|file| file.deletions).sum::<usize>().into(),
        _ => return Ok(None),
    }))
}

fn file(file: &FileDiff) -> Resolved<'_> {
    object(move |field| match field.name {
        "path" => Ok((&file.path).into()),
        "additions" => Ok(file.additions.into()),
        "deletions" => Ok(file.deletions.into()),
        "changeType" => {
            Ok(if file.status == Status::Removed { "DELETED".into() } else { Resolved::choice(file.status) })
        }
        _ => Err(field.lacking()),
    })
}

/// What a comment and a review have alike.
fn of_words<'w>(field: &Field<'_>, author: &'w str, body: &'w str, tx: &'w Tx) -> Resolution<'w> {
    Ok(match field.name {
        "body" | "bodyText" => body.into(),
        "author" => actor(author, tx),
        "authorAssociation" => association(author, tx).into(),
        "viewerDidAuthor" => (author == ME).into(),
        _ => return nothing_or_gap(field, NONE),
    })
}

pub fn comment<'w>(comment: &'w Comment, tx: &'w Tx) -> Resolved<'w> {
    let Comment { repo, number, github_id, .. } = comment;
    node("IssueComment", move |field| {
        Ok(match field.name {
            "id" => in_repo("IC", repo, &comment.id).into(),
            "databaseId" => (*github_id).into(),
            "url" => {
                let is_on_pull = issues::numbered(tx, repo, *number).is_some_and(|thread| thread.pull.is_some());
                format!("{}#issuecomment-{github_id}", site_url(repo, *number, is_on_pull)).into()
            }
            "createdAt" | "publishedAt" => instant(&comment.created_at),
            "updatedAt" => instant(comment.edited_at.as_ref().unwrap_or(&comment.created_at)),
            "lastEditedAt" => comment.edited_at.as_ref().map(instant).into(),
            "includesCreatedEdit" => comment.edited_at.is_some().into(),
            _ => return of_words(field, &comment.author, &comment.body, tx),
        })
    })
}

pub fn review<'w>(review: &'w Review, tx: &'w Tx) -> Resolved<'w> {
    node("PullRequestReview", move |field| {
        Ok(match field.name {
            "id" => node_id("PRR", &review.id).into(),
            "state" => review.event.state().into(),
            "url" => format!(
                "{}#pullrequestreview-{}",
                site_url(&review.repo, review.number, true),
                ids::numeric(&review.id)
            )
            .into(),
            "createdAt" | "submittedAt" => instant(&review.created_at),
            "commit" => BY_SHA
                .find(tx, &branches::key(&review.repo, &review.sha))
                .next()
                .map(|it| nodes::commit(it, None, tx))
                .into(),
            _ => return of_words(field, &review.author, &review.body, tx),
        })
    })
}

/// The field `name` of a payload that has a comment.
pub fn in_payload<'w>(name: &str, own: &'w Comment, tx: &'w Tx) -> Option<Resolved<'w>> {
    match name {
        "commentEdge" => Some(object(move |field| in_payload(field.name, own, tx).ok_or_else(|| field.lacking()))),
        "node" | "issueComment" => Some(comment(own, tx)),
        "subject" => Some(named(&own.repo, own.number, tx)),
        _ => None,
    }
}
