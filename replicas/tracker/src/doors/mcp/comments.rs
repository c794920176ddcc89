//! Comments on issues.

use serde_json::json;
use stuntbox_kit::typed::{NoOptions, apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::lists::{Page, list};
use super::render::answer;
use super::{LinearMcp, Request};
use crate::comments::{self, Comment};
use crate::doors::graph::ById;
use crate::linear::Subject;
use crate::linear::lists::Listed;
use crate::tickets;
use crate::write::Writing;

/// What else a comment can be on.
const OTHER_PARENTS: &[&str] =
    &["projectId", "initiativeId", "documentId", "milestoneId", "statusUpdateId", "statusUpdateType"];

pub fn rows() -> [Row<LinearMcp>; 3] {
    [
        Row::new("list_comments", Comment::LIST.name, list_comments)
            .lacking(OTHER_PARENTS)
            .described("List an issue's comments."),
        Row::new("save_comment", "", save_comment)
            .writing()
            .lacking(OTHER_PARENTS)
            .described("Comment on an issue, answer the comment `parentId`, or change the comment that has `id`."),
        Row::new("delete_comment", comments::DELETE.name, delete_comment).described("Delete a comment."),
    ]
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct OfIssue {
    #[serde(flatten)]
    page: Page,
    /// Like ENG-5.
    issue_id: Option<String>,
}

async fn list_comments(door: Request<'_>, OfIssue { page, issue_id }: OfIssue) -> Answer {
    let ticket = door.look(|tx| tickets::id_of(tx, issue_id.unwrap_or_default())).await;
    list::<Comment>(door, page, &[], Some(ticket)).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct SaveComment {
    /// Only to change a comment.
    id: Option<String>,
    /// Like ENG-5.
    issue_id: Option<String>,
    /// The comment to answer.
    parent_id: Option<String>,
    /// In Markdown.
    body: String,
}

async fn save_comment(mut door: Request<'_>, SaveComment { id, issue_id, parent_id, body }: SaveComment) -> Answer {
    let comment = if let Some(id) = id.filter(|id| !id.is_empty()) {
        door.stands_for(comments::EDIT.name);
        let args =
            comments::Edit { comment_id: door.look(|tx| comments::id_of(tx, id)).await.into(), body: body.into() };
        door.call(&comments::EDIT, &args, NoOptions {}).await?
    } else {
        door.stands_for(comments::ADD.name);
        let args = door.look(|tx| comments::New::of(issue_id, parent_id, body, tx)).await;
        door.call(&comments::ADD, &args, Writing::default()).await?
    };
    answer(&door, Subject::Comment(&comment)).await
}

async fn delete_comment(mut door: Request<'_>, ById { id }: ById) -> Answer {
    let args = comments::Which { comment_id: door.look(|tx| comments::id_of(tx, id)).await.into() };
    door.call(&comments::DELETE, &args, NoOptions {}).await?;
    reply(&json!({"success": true}))
}
