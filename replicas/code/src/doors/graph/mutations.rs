//! GitHub's mutations. They name everything by its node id, and the journal has the names.

use stuntbox_graphql::{FieldRow, Reply, Request, Resolution, Resolved, found, object};
use stuntbox_kit::typed::{Caseless, Change, NoOptions, Set, apply, arguments, view};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::api::Row;

use super::{no_node, nodes, reading, threads};
use crate::doors::ids::Node;
use crate::doors::rest::pulls::{Merging, Verdict};
use crate::git::branches;
use crate::issues::{self, Edit, State};
use crate::items::{GET, Item, Reading, Which};
use crate::meaning::Unkept;
use crate::merge::MERGE;
use crate::reviews::{self, LineComment, REVIEW, Reviewing};
use crate::{comments, pulls};

/// A head is always in its own repository, and a comment is about the new version of a line.
const PASSED_OVER: &[&str] = &[
    "input.maintainerCanModify",
    "input.commitOID",
    "input.headRepositoryId",
    "input.duplicateIssueId",
    "input.threads.side",
    "input.threads.startLine",
    "input.threads.startSide",
];

pub fn rows() -> Vec<FieldRow> {
    let (issue, pull) = (issues::UPDATE.name, pulls::UPDATE.name);
    let rows = [
        Row::new("Mutation.createIssue", issues::CREATE.name, create_issue),
        Row::new("Mutation.updateIssue", issue, update_issue),
        Row::new("Mutation.closeIssue", issue, close_issue),
        Row::new("Mutation.reopenIssue", issue, reopen_issue),
        Row::new("Mutation.addLabelsToLabelable", issue, add_labels),
        Row::new("Mutation.removeLabelsFromLabelable", issue, remove_labels),
        Row::new("Mutation.addAssigneesToAssignable", issue, add_assignees),
        Row::new("Mutation.removeAssigneesFromAssignable", issue, remove_assignees),
        Row::new("Mutation.replaceActorsForAssignable", issue, set_assignees),
        Row::new("Mutation.addSubIssue", issue, add_sub_issue),
        Row::new("Mutation.removeSubIssue", issue, remove_sub_issue),
        Row::new("Mutation.addComment", comments::ADD.name, add_comment),
        Row::new("Mutation.updateIssueComment", comments::EDIT.name, edit_comment),
        Row::new("Mutation.deleteIssueComment", comments::DELETE.name, delete_comment),
        Row::new("Mutation.createRef", branches::CREATE.name, create_ref),
        Row::new("Mutation.createPullRequest", pulls::CREATE.name, create_pull),
        Row::new("Mutation.updatePullRequest", pull, update_pull),
        Row::new("Mutation.closePullRequest", pull, close_pull),
        Row::new("Mutation.reopenPullRequest", pull, reopen_pull),
        Row::new("Mutation.markPullRequestReadyForReview", pull, mark_ready),
        Row::new("Mutation.convertPullRequestToDraft", pull, mark_draft),
        Row::new("Mutation.requestReviews", pull, request_reviews),
        Row::new("Mutation.requestReviewsByLogin", pull, request_reviews),
        Row::new("Mutation.addPullRequestReview", REVIEW.name, review),
        Row::new("Mutation.mergePullRequest", MERGE.name, merge),
    ];
    rows.map(|row| row.ignoring(PASSED_OVER)).into()
}

/// The schema says which of these each mutation takes.
#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Input {
    client_mutation_id: Option<String>,
    id: Option<String>,
    repository_id: Option<String>,
    issue_id: Option<String>,
    pull_request_id: Option<String>,
    labelable_id: Option<String>,
    assignable_id: Option<String>,
    subject_id: Option<String>,
    sub_issue_id: Option<String>,
    replace_parent: Option<bool>,
    title: Option<String>,
    body: Option<String>,
    state: Option<String>,
    state_reason: Option<String>,
    label_ids: Option<Vec<String>>,
    assignee_ids: Option<Vec<String>>,
    actor_ids: Option<Vec<String>>,
    actor_logins: Option<Set<Caseless>>,
    user_ids: Option<Vec<String>>,
    user_logins: Option<Set<Caseless>>,
    /// There are no bots, teams or projects, so these can only be empty.
    bot_ids: Option<Vec<String>>,
    bot_logins: Option<Vec<String>>,
    team_ids: Option<Vec<String>>,
    team_slugs: Option<Vec<String>>,
    project_ids: Option<Vec<String>>,
    union: Option<bool>,
    name: Option<String>,
    oid: Option<String>,
    head_ref_name: Option<String>,
    base_ref_name: Option<String>,
    draft: Option<bool>,
    event: Option<Verdict>,
    threads: Option<Vec<LineComment>>,
    merge_method: Option<String>,
    commit_headline: Option<String>,
    commit_body: Option<String>,
    expected_head_oid: Option<String>,
    author_email: Option<String>,
}

#[apply(arguments)]
struct With {
    input: Input,
}

/// The word of a [`choice`](stuntbox_kit::choice) from a value of an enum.
fn chosen<T: for<'de> serde::Deserialize<'de>>(value: &Option<String>) -> Option<T> {
    view(&value.as_ref().map(|word| word.to_lowercase()).into())
}

/// What `read` makes of the node that has this id. Any other id refuses the call.
fn resolve<T: Default>(door: &mut Request<'_>, id: &str, read: impl Fn(Node) -> Option<T>) -> T {
    door.or_refuse(Node::read(id).and_then(read).ok_or_else(|| no_node(id)))
}

fn thread(door: &mut Request<'_>, id: Option<&String>) -> Which {
    resolve(door, id.map_or("", String::as_str), |node| match node {
        Node::Issue(repo, number) | Node::Pull(repo, number) => Some(Which { repo: repo.into(), number }),
        _ => None,
    })
}

fn names(door: &mut Request<'_>, ids: Option<&Vec<String>>, read: fn(Node) -> Option<String>) -> Option<Set<Caseless>> {
    Some(Vec::from_iter(ids?.iter().map(|id| resolve(door, id, read).into())).into())
}

impl Input {
    fn repo(&self, door: &mut Request<'_>) -> stuntbox_kit::typed::NonBlank {
        let read = |node| if let Node::Repo(name) = node { Some(name) } else { None };
        resolve(door, self.repository_id.as_deref().unwrap_or_default(), read).into()
    }

    fn thread(&self, door: &mut Request<'_>) -> Which {
        let others = [&self.bot_ids, &self.bot_logins, &self.team_ids, &self.team_slugs, &self.project_ids];
        others.into_iter().flatten().flatten().for_each(|id| door.refuse(no_node(id)));
        let ids = [
            &self.id,
            &self.issue_id,
            &self.pull_request_id,
            &self.labelable_id,
            &self.assignable_id,
            &self.subject_id,
        ];
        thread(door, ids.into_iter().flatten().next())
    }

    fn comment(&self, door: &mut Request<'_>) -> comments::Which {
        resolve(door, self.id.as_deref().unwrap_or_default(), |node| match node {
            Node::Comment(repo, id) => Some(comments::Which { repo: repo.into(), comment_id: id.into() }),
            _ => None,
        })
    }

    fn labels(&self, door: &mut Request<'_>) -> Option<Set<Caseless>> {
        names(door, self.label_ids.as_ref(), |node| if let Node::Label(_, name) = node { Some(name) } else { None })
    }

    fn people(&self, door: &mut Request<'_>) -> Option<Set<Caseless>> {
        let ids = [&self.assignee_ids, &self.actor_ids, &self.user_ids].into_iter().flatten().next();
        let logins = self.actor_logins.clone().or_else(|| self.user_logins.clone());
        logins.or_else(|| names(door, ids, |node| if let Node::User(login) = node { Some(login) } else { None }))
    }

    /// Of its issue or pull request, with nothing to change yet.
    fn blank(&self, door: &mut Request<'_>) -> Edit {
        let Which { repo, number } = self.thread(door);
        Edit { repo, number, ..Edit::default() }
    }

    fn edit(&self, door: &mut Request<'_>) -> Edit {
        let (title, body, state) = (self.title.clone().map(Into::into), self.body.clone(), chosen(&self.state));
        Edit { title, body, state, labels: self.labels(door), assignees: self.people(door), ..self.blank(door) }
    }
}

/// `own` has the payload's other fields.
fn payload<'w>(id: &'w Option<String>, own: impl Fn(&str) -> Option<Resolved<'w>> + 'w) -> Resolution<'w> {
    Ok(object(move |field| {
        if field.name == "clientMutationId" {
            Ok(id.as_ref().into())
        } else {
            own(field.name).ok_or_else(|| field.lacking())
        }
    }))
}

/// The names under which payloads have an issue or a pull request.
const THREADS: [&str; 5] = ["issue", "pullRequest", "labelable", "assignable", "subIssue"];

fn options(door: &Request<'_>) -> Reading {
    let name = THREADS.into_iter().find(|name| door.vendor.has(name)).unwrap_or_default();
    Reading { unseen: reading(door, &[name, "."].concat(), "").unseen, ..Reading::default() }
}

fn show_item(item: Item, input: Input) -> Reply {
    found((item, input.client_mutation_id), |(item, id), tx| {
        payload(id, move |name| THREADS.contains(&name).then(|| threads::item(item, tx)))
    })
}

async fn create_issue(mut door: Request<'_>, With { input }: With) -> Reply {
    let (repo, labels, assignees) = (input.repo(&mut door), input.labels(&mut door), input.people(&mut door));
    let args = issues::New {
        repo,
        title: input.title.clone().unwrap_or_default().into(),
        body: input.body.clone(),
        labels,
        assignees,
    };
    show_item(door.call(&issues::CREATE, &args, Reading::default()).await?, input)
}

/// Each mutation, as what it changes in the issue or the pull request that its input names.
macro_rules! changes {
    ($operation:expr, |$door:ident, $input:ident| $($name:ident => $edit:expr;)*) => {$(
        async fn $name(mut door: Request<'_>, With { input: $input }: With) -> Reply {
            let $door = &mut door;
            let (args, options) = ($edit, options($door));
            show_item($door.call(&$operation, &args, options).await?, $input)
        }
    )*};
}

changes! { issues::UPDATE, |door, input|
    update_issue => input.edit(door);
    close_issue => Edit { state: Some(State::Closed), state_reason: chosen(&input.state_reason), ..input.blank(door) };
    reopen_issue => Edit { state: Some(State::Open), ..input.blank(door) };
    add_labels => Edit { add_labels: input.labels(door), ..input.blank(door) };
    remove_labels => Edit { remove_labels: input.labels(door), ..input.blank(door) };
    add_assignees => Edit { add_assignees: input.people(door), ..input.blank(door) };
    remove_assignees => Edit { remove_assignees: input.people(door), ..input.blank(door) };
    set_assignees => Edit { assignees: input.people(door).or(Some(Set::default())), ..input.blank(door) };
    add_sub_issue => Edit { parent: Change::Set(input.thread(door).number), number: thread(door, input.sub_issue_id.as_ref()).number, ..input.blank(door) };
    remove_sub_issue => Edit { parent: Change::Clear, number: thread(door, input.sub_issue_id.as_ref()).number, ..input.blank(door) };
}

fn of_pull(common: Edit) -> pulls::Edit {
    pulls::Edit { common: common.into(), ..pulls::Edit::default() }
}

changes! { pulls::UPDATE, |door, input|
    update_pull => pulls::Edit { base: input.base_ref_name.clone(), ..of_pull(input.edit(door)) };
    close_pull => of_pull(Edit { state: Some(State::Closed), ..input.blank(door) });
    reopen_pull => of_pull(Edit { state: Some(State::Open), ..input.blank(door) });
    mark_ready => pulls::Edit { draft: Some(false), ..of_pull(input.blank(door)) };
    mark_draft => pulls::Edit { draft: Some(true), ..of_pull(input.blank(door)) };
    request_reviews => match input.people(door).or(Some(Set::default())) {
        add_reviewers if input.union == Some(true) => pulls::Edit { add_reviewers, ..of_pull(input.blank(door)) },
        reviewers => pulls::Edit { reviewers, ..of_pull(input.blank(door)) },
    };
}

fn show_comment(comment: comments::Comment, input: Input) -> Reply {
    found((comment, input.client_mutation_id), |(comment, id), tx| {
        payload(id, move |name| threads::in_payload(name, comment, tx))
    })
}

async fn add_comment(mut door: Request<'_>, With { input }: With) -> Reply {
    let (Which { repo, number }, body) = (input.thread(&mut door), input.body.clone().unwrap_or_default().into());
    show_comment(
        door.call(&comments::ADD, &comments::New { repo, number, body, ..comments::New::default() }, NoOptions {})
            .await?,
        input,
    )
}

async fn edit_comment(mut door: Request<'_>, With { input }: With) -> Reply {
    let args = comments::Edit { which: input.comment(&mut door), body: input.body.clone().unwrap_or_default().into() };
    show_comment(door.call(&comments::EDIT, &args, NoOptions {}).await?, input)
}

async fn delete_comment(mut door: Request<'_>, With { input }: With) -> Reply {
    let which = input.comment(&mut door);
    show_comment(door.call(&comments::DELETE, &which, NoOptions {}).await?, input)
}

async fn create_ref(mut door: Request<'_>, With { input }: With) -> Reply {
    let name = input.name.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
    let name = door
        .or_refuse(name.ok_or_else(|| ToolError::unsupported("a ref that is no branch is not in this replica")))
        .into();
    let args = branches::New { repo: input.repo(&mut door), name, from: input.oid };
    found(
        (door.call(&branches::CREATE, &args, NoOptions {}).await?.branch, input.client_mutation_id),
        |(branch, id), tx| payload(id, move |_| Some(nodes::branch(&branch.repo, branch.name.clone(), tx))),
    )
}

async fn create_pull(mut door: Request<'_>, With { input }: With) -> Reply {
    let [title, head] = [&input.title, &input.head_ref_name].map(|text| text.clone().unwrap_or_default().into());
    let (base, body) = (input.base_ref_name.clone(), input.body.clone());
    let args = pulls::New { repo: input.repo(&mut door), title, head, base, body, draft: input.draft, reviewers: None };
    let options = options(&door);
    show_item(door.call(&pulls::CREATE, &args, options).await?, input)
}

async fn review(mut door: Request<'_>, With { input }: With) -> Reply {
    let Which { repo, number } = input.thread(&mut door);
    let event = door.or_refuse(
        input.event.ok_or_else(|| ToolError::unsupported("a pending review is not in this replica's GraphQL")),
    );
    let args = reviews::New { repo, number, event: event.into(), body: input.body, comments: input.threads };
    found(
        (door.call(&REVIEW, &args, Reviewing { has_draft: Some(false) }).await?, input.client_mutation_id),
        |(review, id), tx| payload(id, move |name| (name == "pullRequestReview").then(|| threads::review(review, tx))),
    )
}

async fn merge(mut door: Request<'_>, With { input }: With) -> Reply {
    let (which, merge_method, sha) =
        (input.thread(&mut door), chosen(&input.merge_method), input.expected_head_oid.clone());
    let merging = Merging {
        commit_title: input.commit_headline.clone(),
        commit_message: input.commit_body.clone(),
        merge_method,
        sha,
    };
    let merged = door.call(&MERGE, &merging.of(which.clone()), Unkept { unkept: input.author_email.clone() }).await?;
    // The reply is the call's, also where a fault has kept the merge from the world.
    let mut item = door.look_up(&GET, &which, Reading::default()).await?;
    let now = door.look(Tx::now).await;
    (item.issue.state, item.issue.closed_at) = (State::Closed, item.issue.closed_at.or(Some(now.into())));
    item.pull.iter_mut().for_each(|pull| (pull.merged, pull.merge_sha) = (merged.merged, Some(merged.sha.clone())));
    show_item(item, input)
}
