//! The records in the server's results.

use serde_json::Value;
use stuntbox_kit::Tx;
use stuntbox_kit::typed::to_json;
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::Request;
use crate::linear::{Attribute, Subject};

/// A record as the server shows it. A field is `name`, or `name=a.b` for an attribute that is called otherwise.
fn fields_of(subject: Subject<'_>) -> &'static str {
    match subject {
        Subject::Ticket(..) => {
            "id=identifier title description priority priorityLabel estimate url gitBranchName=branchName createdAt updatedAt \
             archivedAt completedAt startedAt canceledAt dueDate status=state.name statusType=state.type labels=labels.name \
             createdBy=creator.name createdById=creator.id assignee=assignee.name assigneeId=assignee.id project=project.name \
             projectId=project.id parentId=parent.identifier team=team.name teamId=team.id cycleId=cycle.id"
        }
        Subject::Comment(_) => "id body createdAt updatedAt parentId author=user.name authorId=user.id",
        Subject::Relation(_) => "id type issue=issue.identifier relatedIssue=relatedIssue.identifier",
        Subject::Member(_) => "id name displayName email isActive=active",
        Subject::Team(_) => "id key name description",
        Subject::State(_) => "id name type",
        Subject::Label(_) => "id name color description",
        Subject::Project(_) => "id name description url",
        Subject::Cycle(_) => "id number startsAt endsAt isCurrent=isActive",
        Subject::Workspace => "id name",
    }
}

fn value_at(subject: Subject<'_>, path: &str, tx: &Tx) -> Value {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    match subject.attribute(name, tx).unwrap_or(Attribute::Nothing) {
        Attribute::Text(text) => text.into(),
        Attribute::Texts(texts) => texts.into(),
        Attribute::Number(number) => (number as i64).into(),
        Attribute::Flag(flag) => flag.into(),
        Attribute::Time(time) => format!("{time:.3}").into(),
        Attribute::Day(day) => to_json(&day),
        Attribute::One(other) => value_at(other, rest, tx),
        Attribute::Many(all) => all.into_iter().map(|other| value_at(other, rest, tx)).collect(),
        Attribute::Nothing => Value::Null,
    }
}

/// With no `wanted` fields it has all.
pub fn render(subject: Subject<'_>, wanted: &[String], tx: &Tx) -> Value {
    let fields =
        fields_of(subject).split_ascii_whitespace().map(|field| field.split_once('=').unwrap_or((field, field)));
    let kept = fields.filter(|(name, _)| wanted.is_empty() || *name == "id" || wanted.iter().any(|one| one == name));
    kept.map(|(name, path)| (name, value_at(subject, path, tx))).collect()
}

pub async fn answer(door: &Request<'_>, subject: Subject<'_>) -> Answer {
    reply(&door.look(|tx| render(subject, &[], tx)).await)
}
