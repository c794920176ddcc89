//! People, teams, statuses, labels, projects and cycles.

use serde_json::{Value, json};
use stuntbox_kit::typed::{NoOptions, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::Row;

use super::lists::{Page, list};
use super::render::answer;
use super::{LinearMcp, Request};
use crate::directory::{CREATE_LABEL, Cycle, Entry, Label, Member, NewLabel, Project, State, Team, require};
use crate::linear::Subject;
use crate::linear::lists::{Listed, Listing, Which};
use crate::search::given;

pub fn rows() -> Vec<Row<LinearMcp>> {
    vec![
        Row::new("list_issue_statuses", State::LIST.name, list_statuses)
            .described("List the statuses that a team's issues can have."),
        Row::new("get_issue_status", State::LIST.name, get_status).described("Read a status."),
        Row::new("list_issue_labels", Label::LIST.name, list_labels).described("List the labels for issues."),
        Row::new("create_issue_label", CREATE_LABEL.name, create_label)
            .lacking(&["parent", "isGroup"])
            .described("Create a label."),
        Row::new("list_teams", Team::LIST.name, list_teams)
            .lacking(&["createdAt", "updatedAt"])
            .described("List the teams."),
        Row::new("get_team", Team::LIST.name, get::<Team>).described("Read a team, by its key, name or id."),
        Row::new("list_users", Member::LIST.name, list_users)
            .ignoring(&["team"])
            .described("List the people in the workspace."),
        Row::new("get_user", Member::LIST.name, get::<Member>)
            .described("Read a person, by their name, address or id, or \"me\"."),
        Row::new("list_projects", Project::LIST.name, list_projects)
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
        Row::new("list_cycles", Cycle::LIST.name, list_cycles).described("List a team's cycles."),
    ]
}

/// The filter for what the team has, and what belongs to no team.
async fn of_team(door: &mut Request<'_>, name: Option<&str>) -> Option<Value> {
    let uuid = door.look(|tx| name.map(|name| require::<Team>(tx, "team", name).map(Entry::uuid))).await;
    door.or_refuse(uuid.transpose()).map(|id| json!({"team": {"or": [{"null": true}, {"id": {"eq": id}}]}}))
}

#[apply(arguments)]
struct OfTeam {
    /// A team's key, name or id.
    team: String,
}

async fn list_statuses(mut door: Request<'_>, OfTeam { team }: OfTeam) -> Answer {
    let filters = [of_team(&mut door, Some(&team)).await];
    list::<State>(door, Page::default(), &filters, None).await
}

#[apply(arguments)]
struct Labels {
    #[serde(flatten)]
    page: Page,
    name: Option<String>,
    /// A team's key, name or id.
    team: Option<String>,
}

async fn list_labels(mut door: Request<'_>, Labels { page, name, team }: Labels) -> Answer {
    let named = given(&name).map(|name| json!({"name": {"eqIgnoreCase": name}}));
    let filters = [named, of_team(&mut door, given(&team)).await];
    list::<Label>(door, page, &filters, None).await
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
        .call(
            &CREATE_LABEL,
            &NewLabel { name: name.into(), team: given(&team_id).map(Into::into), color, description },
            NoOptions {},
        )
        .await?;
    answer(&door, Subject::Label(&label)).await
}

#[apply(arguments)]
struct Matching {
    #[serde(flatten)]
    page: Page,
    /// A part of the name.
    query: Option<String>,
}

/// Those that have the query in one of `fields`.
async fn matching<T: Listed>(door: Request<'_>, Matching { page, query }: Matching, fields: &[&str]) -> Answer {
    let within = |text| Vec::from_iter(fields.iter().map(|field| json!({*field: {"containsIgnoreCase": text}})));
    let filters = [given(&query).map(|text| json!({"or": within(text)}))];
    list::<T>(door, page, &filters, None).await
}

async fn list_teams(door: Request<'_>, params: Matching) -> Answer {
    matching::<Team>(door, params, &["name", "key"]).await
}

async fn list_users(door: Request<'_>, params: Matching) -> Answer {
    matching::<Member>(door, params, &["name", "email"]).await
}

async fn list_projects(door: Request<'_>, params: Matching) -> Answer {
    matching::<Project>(door, params, &["name"]).await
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
struct Cycles {
    team_id: String,
    r#type: Option<When>,
}

async fn list_cycles(mut door: Request<'_>, Cycles { team_id, r#type }: Cycles) -> Answer {
    let flag = r#type.map(|when| match when {
        When::Current => "isActive",
        When::Previous => "isPrevious",
        When::Next => "isNext",
    });
    let filters = [flag.map(|flag| json!({flag: {"eq": true}})), of_team(&mut door, Some(&team_id)).await];
    list::<Cycle>(door, Page::default(), &filters, None).await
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

async fn get_status(mut door: Request<'_>, Status { id, name, team }: Status) -> Answer {
    let name = if id.is_empty() { name } else { id };
    let uuid = door.look(|tx: &Tx| require::<Team>(tx, "team", &team)?.state(&name).map(Entry::uuid)).await;
    let query = door.or_refuse(uuid.map(Some)).unwrap_or(name);
    get::<State>(door, Named { query }).await
}

async fn get<T: Listed>(mut door: Request<'_>, Named { query }: Named) -> Answer {
    let id = Some(query);
    let found = door.call(&T::LIST, &Which { id, ticket: None }, Listing::default()).await?;
    answer(&door, found.page.first().ok_or_else(|| ToolError::not_found("id", "there is no such record"))?.subject())
        .await
}
