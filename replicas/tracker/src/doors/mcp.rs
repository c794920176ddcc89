//! Linear's hosted MCP server. Its tools' names and arguments are Linear's, and the descriptions are ours.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_graphql::{Paging, cursor};
use stuntbox_kit::typed::{Caseless, Change, Day, NoOptions, Object, Set, apply, arguments, choice, to_json, view};
use stuntbox_kit::{ToolError, Tx, Window};
use stuntbox_wire::api::{Exchange, Row, Vendor, reply};
use stuntbox_wire::{Answer, Hosted, HostedTools};

use crate::comments::{self, Comment};
use crate::directory::{self, CREATE_LABEL, Cycle, Entry, Label, Member, NewLabel, Project, State, Team};
use crate::linear::lists::{Listed, Listing, Which};
use crate::linear::{Attribute, Subject};
use crate::relations::{self, Kind, RELATE};
use crate::search::{self, GET, Reading, SEARCH, Search, USUAL_PAGE};
use crate::tickets::{self, Order, Ticket};
use crate::write::{CREATE, Edit, New, UPDATE, Writing};

pub const SERVER: Hosted =
    Hosted { via: Via::named("linear_mcp"), host: "mcp.linear.app", path: "/mcp", tools: &TOOLS };

static TOOLS: LazyLock<HostedTools<LinearMcp>> = LazyLock::new(|| {
    let rows = vec![
        Row::new("list_issues", SEARCH.name, list_issues)
            .lacking(&["delegate", "release"])
            .described("List issues, the last changed first. For the user's own, give \"me\" as the assignee."),
        Row::new("get_issue", GET.name, get_issue)
            .ignoring(&["includeCustomerNeeds", "includeReleases"])
            .described("Read an issue, by an id like ENG-5. Its comments are in list_comments."),
        Row::new("save_issue", "", save_issue)
            .writing()
            .lacking(&[
                "patch",
                "milestone",
                "delegate",
                "slaBreachesAt",
                "slaType",
                "links",
                "setReleases",
                "addReleases",
                "removeReleases",
                "removeBlocks",
                "removeBlockedBy",
                "removeRelatedTo",
            ])
            .described(
                "Change the issue that has `id`, or without that create one, for which `title` and `team` are needed.",
            ),
        Row::new("list_comments", Comment::LIST.name, list::<Comment, OfIssue>)
            .lacking(OTHER_PARENTS)
            .described("List an issue's comments."),
        Row::new("save_comment", "", save_comment)
            .writing()
            .lacking(OTHER_PARENTS)
            .described("Comment on an issue, answer the comment `parentId`, or change the comment that has `id`."),
        Row::new("delete_comment", comments::DELETE.name, delete_comment).described("Delete a comment."),
        Row::new("list_issue_statuses", State::LIST.name, list::<State, OfTeam>)
            .described("List the statuses that a team's issues can have."),
        Row::new("get_issue_status", State::LIST.name, get_status).described("Read a status."),
        Row::new("list_issue_labels", Label::LIST.name, list::<Label, Labels>).described("List the labels for issues."),
        Row::new("create_issue_label", CREATE_LABEL.name, create_label)
            .lacking(&["parent", "isGroup"])
            .described("Create a label."),
        Row::new("list_teams", Team::LIST.name, list::<Team, Matching>)
            .lacking(&["createdAt", "updatedAt"])
            .described("List the teams."),
        Row::new("get_team", Team::LIST.name, get::<Team>).described("Read a team, by its key, name or id."),
        Row::new("list_users", Member::LIST.name, list::<Member, Matching>)
            .ignoring(&["team"])
            .described("List the people in the workspace."),
        Row::new("get_user", Member::LIST.name, get::<Member>)
            .described("Read a person, by their name, address or id, or \"me\"."),
        Row::new("list_projects", Project::LIST.name, list::<Project, Matching>)
            .ignoring(&["team"])
            .lacking(&[
                "state",
                "initiative",
                "member",
                "label",
                "createdAt",
                "updatedAt",
                "includeMilestones",
                "includeMembers",
                "fields",
            ])
            .described("List the projects."),
        Row::new("list_cycles", Cycle::LIST.name, list::<Cycle, Cycles>).described("List a team's cycles."),
    ];
    let lacking_reads = &[
        "get_attachment",
        "list_agent_skills",
        "get_agent_skill",
        "get_document",
        "list_documents",
        "extract_images",
        "get_project",
        "list_project_labels",
        "list_release_pipelines",
        "list_releases",
        "get_release",
        "list_release_notes",
        "get_release_note",
        "get_diff",
        "list_diffs",
        "get_diff_threads",
        "list_milestones",
        "get_milestone",
        "get_workspace",
        "search_documentation",
        "list_initiatives",
        "get_initiative",
        "list_initiative_labels",
        "get_status_updates",
    ];
    let lacking_writes = &[
        "prepare_attachment_upload",
        "create_attachment_from_upload",
        "create_attachment",
        "delete_attachment",
        "save_document",
        "save_project",
        "save_release",
        "save_release_note",
        "save_diff_comment",
        "resolve_diff_thread",
        "delete_diff_comment",
        "submit_diff_review",
        "merge_diff",
        "save_milestone",
        "save_initiative",
        "create_initiative_label",
        "save_status_update",
        "delete_status_update",
    ];
    HostedTools { rows, lacking_reads, lacking_writes }
});

/// What else a comment can be on.
const OTHER_PARENTS: &[&str] =
    &["projectId", "initiativeId", "documentId", "milestoneId", "statusUpdateId", "statusUpdateType"];

#[derive(Default)]
struct LinearMcp;

impl Vendor for LinearMcp {}

type Request<'a> = Exchange<'a, LinearMcp>;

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
fn render(subject: Subject<'_>, wanted: &[String], tx: &Tx) -> Value {
    let fields =
        fields_of(subject).split_ascii_whitespace().map(|field| field.split_once('=').unwrap_or((field, field)));
    let kept = fields.filter(|(name, _)| wanted.is_empty() || *name == "id" || wanted.iter().any(|one| one == name));
    kept.map(|(name, path)| (name, value_at(subject, path, tx))).collect()
}

async fn answer(door: &Request<'_>, subject: Subject<'_>) -> Answer {
    reply(&door.look(|tx| render(subject, &[], tx)).await)
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// By default 50.
    #[schemars(range(min = 1, max = 250))]
    limit: Option<usize>,
    /// That of the page before.
    cursor: Option<String>,
    order_by: Option<Order>,
    include_archived: Option<bool>,
}

impl Page {
    fn window(&self, door: &mut Request<'_>) -> Option<Window> {
        Some(door.or_refuse(
            Paging { first: self.limit, after: self.cursor.clone(), ..Paging::default() }.window(USUAL_PAGE),
        ))
    }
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
    let cycle = cycle.map(|name| {
        name.parse::<u32>().map_or_else(|_| json!({"id": {"eq": name}}), |it| json!({"number": {"eq": it}}))
    });
    let filters = [
        has_nobody.then(|| json!({"assignee": {"null": true}})),
        cycle.map(|cycle| json!({"cycle": cycle})),
        parent_id.map(|id| json!({"parent": {"id": {"eq": id}}})),
        params.created_at.map(|time| json!({"createdAt": {"gt": time}})),
        params.updated_at.map(|time| json!({"updatedAt": {"gt": time}})),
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

/// The id of the ticket that `name` means.
async fn ticket_id(door: &Request<'_>, name: String) -> String {
    door.look(|tx| tickets::named(tx, &name).map(|ticket| ticket.id.clone())).await.unwrap_or(name)
}

async fn get_issue(mut door: Request<'_>, GetIssue { id, include_relations }: GetIssue) -> Answer {
    let ticket = ticket_id(&door, id).await.into();
    let shown =
        door.call(&GET, &search::Which { ticket }, Reading { comments: Some(false), ..Reading::default() }).await?;
    let show = |tx: &Tx| {
        let mut issue = render(Subject::Ticket(&shown.ticket, None), &[], tx);
        if let Some(relations) = shown.relations.as_ref().filter(|_| include_relations == Some(true)) {
            issue["relations"] =
                relations.iter().map(|relation| render(Subject::Relation(relation), &[], tx)).collect();
        }
        issue
    };
    reply(&door.look(show).await)
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct SaveIssue {
    /// Only to change an issue: its id, like ENG-5.
    id: Option<String>,
    title: Option<String>,
    /// In Markdown.
    description: Option<String>,
    /// A team's key, name or id.
    team: Option<String>,
    /// A cycle's number or id.
    cycle: Change<String>,
    /// 0 is none, 1 urgent, 2 high, 3 medium and 4 low.
    priority: Option<u8>,
    project: Change<String>,
    /// A status, by its name, type or id.
    state: Option<Caseless>,
    /// A name, an address, an id or "me".
    assignee: Change<String>,
    /// They replace all its labels.
    labels: Option<Set<Caseless>>,
    due_date: Change<Day>,
    parent_id: Change<String>,
    estimate: Change<u32>,
    /// The ids of issues that this one blocks.
    blocks: Option<Vec<String>>,
    blocked_by: Option<Vec<String>>,
    related_to: Option<Vec<String>>,
    duplicate_of: Option<String>,
}

async fn save_issue(mut door: Request<'_>, params: SaveIssue) -> Answer {
    let SaveIssue { id, title, description, team, priority, state, labels, due_date, estimate, .. } = params;
    let id = id.filter(|id| !id.is_empty());
    door.stands_for(if id.is_some() { UPDATE.name } else { CREATE.name });
    let changes = [params.cycle, params.project, params.assignee, params.parent_id];
    let [cycle, project, assignee, parent] = changes.map(|change| change.into_option().map(Option::unwrap_or_default));
    let assignee = door
        .look(|tx| assignee.map(|name| directory::named::<Member>(tx, &name).map_or(name, |it| it.email.to_string())))
        .await;
    let (title, team) = (title.map(Into::into), team.map(Into::into));
    let (ticket, first) = if let Some(id) = id {
        let ticket = ticket_id(&door, id).await;
        let rest = Edit { ticket: ticket.as_str().into(), team, ..Edit::default() };
        let args = Edit {
            title,
            description,
            state,
            priority,
            assignee,
            labels,
            due_date,
            estimate,
            project,
            cycle,
            parent,
            ..rest
        };
        (ticket, door.prepare(&UPDATE, &args, Writing::default()))
    } else {
        let (team, title, due_date, estimate) =
            (team.unwrap_or_default(), title.unwrap_or_default(), due_date.value().copied(), estimate.value().copied());
        let args = New {
            team,
            title,
            description,
            state,
            priority,
            assignee,
            labels,
            due_date,
            estimate,
            project,
            cycle,
            parent,
        };
        (door.look(|tx| next_id(&args.team, tx)).await, door.prepare(&CREATE, &args, Writing::default()))
    };
    let others = [
        (Kind::Blocks, params.blocks, false),
        (Kind::Blocks, params.blocked_by, true),
        (Kind::Related, params.related_to, false),
        (Kind::Duplicate, params.duplicate_of.map(|id| vec![id]), false),
    ];
    let mut calls = vec![first];
    for (r#type, others, is_inverse) in others {
        for other in others.unwrap_or_default() {
            let (own, other) = (ticket.as_str().into(), other.into());
            let (ticket, related) = if is_inverse { (other, own) } else { (own, other) };
            calls.push(door.prepare(&RELATE, &relations::New { ticket, r#type, related }, NoOptions {}));
        }
    }
    let first = door.call_all(calls).await?.into_iter().next().unwrap_or_default();
    let ticket: Ticket = door.read(first)?;
    answer(&door, Subject::Ticket(&ticket, None)).await
}

/// The id that a new ticket of the team will have.
fn next_id(team: &str, tx: &Tx) -> String {
    let mut ticket = Ticket::default();
    ticket.join(directory::named::<Team>(tx, team).map_or(team, |team| &team.id), tx);
    ticket.identifier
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

async fn comment_id(door: &Request<'_>, name: String) -> String {
    door.look(|tx| comments::find(tx, "", &name).map(|comment| comment.id.clone()).ok()).await.unwrap_or(name)
}

async fn save_comment(mut door: Request<'_>, SaveComment { id, issue_id, parent_id, body }: SaveComment) -> Answer {
    let comment = if let Some(id) = id.filter(|id| !id.is_empty()) {
        door.stands_for(comments::EDIT.name);
        let args = comments::Edit { comment_id: comment_id(&door, id).await.into(), body: body.into() };
        door.call(&comments::EDIT, &args, NoOptions {}).await?
    } else {
        door.stands_for(comments::ADD.name);
        let args = door.look(|tx| comments::New::of(issue_id, parent_id, body, tx)).await;
        door.call(&comments::ADD, &args, Writing::default()).await?
    };
    answer(&door, Subject::Comment(&comment)).await
}

async fn delete_comment(mut door: Request<'_>, params: super::graph::ById) -> Answer {
    let args = comments::Which { comment_id: comment_id(&door, params.id).await.into() };
    door.call(&comments::DELETE, &args, NoOptions {}).await?;
    reply(&json!({"success": true}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct CreateLabel {
    name: String,
    description: Option<String>,
    /// Like #eb5757.
    color: Option<String>,
    /// Without one, every team may use it.
    team_id: Option<String>,
}

async fn create_label(mut door: Request<'_>, CreateLabel { name, description, color, team_id }: CreateLabel) -> Answer {
    let label = door
        .call(&CREATE_LABEL, &NewLabel { name: name.into(), team: team_id, color, description }, NoOptions {})
        .await?;
    answer(&door, Subject::Label(&label)).await
}

#[apply(choice)]
enum When {
    #[default]
    Current,
    Previous,
    Next,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct OfIssue {
    #[serde(flatten)]
    page: Page,
    /// Like ENG-5.
    issue_id: Option<String>,
}

#[apply(arguments)]
struct OfTeam {
    /// A team's key, name or id.
    team: String,
}

#[apply(arguments)]
struct Labels {
    #[serde(flatten)]
    page: Page,
    name: Option<String>,
    /// A team's key, name or id.
    team: Option<String>,
}

#[apply(arguments)]
struct Matching {
    #[serde(flatten)]
    page: Page,
    /// A part of the name.
    query: Option<String>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Cycles {
    team_id: String,
    r#type: Option<When>,
}

/// What those lists take between them.
#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Several {
    #[serde(flatten)]
    page: Page,
    query: Option<String>,
    name: Option<String>,
    #[serde(alias = "teamId")]
    team: Option<String>,
    issue_id: Option<String>,
    r#type: Option<When>,
}

async fn list<T: Listed, P: Serialize>(mut door: Request<'_>, params: P) -> Answer {
    let params: Several = view(&to_json(&params));
    let uuid = |tx: &Tx| params.team.as_ref().map(|name| directory::require::<Team>(tx, "team", name).map(Entry::uuid));
    let team = door.look(uuid).await.transpose();
    let team = door.or_refuse(team);
    let flag = params.r#type.map(|when| {
        [(When::Previous, "isPrevious"), (When::Next, "isNext")]
            .into_iter()
            .find(|it| it.0 == when)
            .map_or("isActive", |it| it.1)
    });
    let filters = [
        team.map(|id| json!({"team": {"or": [{"null": true}, {"id": {"eq": id}}]}})),
        params.query.map(|text| json!({"or": [{"name": {"containsIgnoreCase": text}}, {if T::LIST.name == Member::LIST.name { "email" } else { "id" }: {"containsIgnoreCase": text}}]})),
        params.name.map(|name| json!({"name": {"eqIgnoreCase": name}})),
        flag.map(|flag| json!({flag: {"eq": true}})),
    ];
    let (filters, window): (Vec<Object>, _) =
        (filters.iter().flatten().map(view).collect(), params.page.window(&mut door));
    let found = door
        .call(&T::LIST, &Which { id: None, ticket: params.issue_id }, Listing { filters, window, unseen: Vec::new() })
        .await?;
    let rows = door.look(|tx| Vec::from_iter(found.page.iter().map(|one| render(one.subject(), &[], tx)))).await;
    let next = found.has_more().then(|| cursor(found.start + found.page.len() - 1));
    reply(
        &json!({T::LIST.name.trim_start_matches("linear_list_"): rows, "hasNextPage": next.is_some(), "cursor": next}),
    )
}

#[apply(arguments)]
struct Named {
    /// Its name or its id.
    query: String,
}

#[apply(arguments)]
struct Status {
    id: String,
    name: String,
    /// A team's key, name or id.
    team: String,
}

async fn get_status(door: Request<'_>, Status { id, name, team }: Status) -> Answer {
    let name = if id.is_empty() { name } else { id };
    let in_team = |tx: &Tx| Some(directory::named::<Team>(tx, &team)?.state(&name).ok()?.uuid());
    let query = door.look(in_team).await.unwrap_or(name);
    get::<State>(door, Named { query }).await
}

async fn get<T: Listed>(mut door: Request<'_>, Named { query }: Named) -> Answer {
    let id = Some(query);
    let found = door.call(&T::LIST, &Which { id, ticket: None }, Listing::default()).await?;
    answer(&door, found.page.first().ok_or_else(|| ToolError::not_found("id", "there is no such record"))?.subject())
        .await
}
