//! The methods for people, repositories, labels and searches.

use axum::http::HeaderValue;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{NoArguments, NoOptions, apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::paging::Paging;
use super::render::{SITE, View, is_organization, joined_with};
use super::{At, GitHub, Request, With, created, row};
use crate::meaning::Unkept;
use crate::people::{self, Developer, ME};
use crate::repos::{self, CREATE, CREATE_LABEL, GET, In, LIST, LIST_LABELS, Named, NewLabel, NewRepo, Owned, Paged};

/// There are few repositories, and all are the user's to write to.
const ANY_ORDER: &[&str] = &["sort", "direction", "order", "affiliation", "permission"];
const FEATURES: &[&str] = &["body.has_issues", "body.has_projects", "body.has_wiki", "body.has_downloads"];

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("GET /", "", root),
        Row::new("GET /rate_limit", "", rate_limit),
        Row::new("GET /user", people::LIST.name, me),
        Row::new("GET /users/{username}", people::LIST.name, user),
        Row::new("GET /orgs/{org}", LIST.name, organization),
        Row::new("GET /user/repos", LIST.name, list).ignoring(ANY_ORDER),
        Row::new("GET /users/{org}/repos", LIST.name, list).ignoring(ANY_ORDER),
        Row::new("GET /orgs/{org}/repos", LIST.name, list).ignoring(ANY_ORDER),
        Row::new("POST /user/repos", CREATE.name, create).ignoring(FEATURES),
        Row::new("POST /orgs/{org}/repos", CREATE.name, create).ignoring(FEATURES),
        Row::new("GET /search/repositories", LIST.name, search_repos).ignoring(ANY_ORDER),
        Row::new("GET /search/users", people::LIST.name, search_users).ignoring(ANY_ORDER),
        row!("GET" "", GET, get),
        row!("GET" "/collaborators", people::LIST, collaborators).ignoring(ANY_ORDER),
        row!("GET" "/assignees", people::LIST, collaborators),
        row!("GET" "/labels", LIST_LABELS, labels),
        row!("GET" "/labels/{name}", LIST_LABELS, label),
        row!("POST" "/labels", CREATE_LABEL, create_label),
        row!("GET" "/milestones", GET, none).ignoring(&["state", "sort", "direction"]),
        row!("GET" "/tags", GET, none),
        row!("GET" "/releases", GET, none),
        row!("GET" "/releases/latest", GET, no_such),
    ]
}

/// `gh` asks this for the token's scopes. Like the rate limit, it is no call.
async fn root(door: Request<'_>, _: NoArguments) -> Answer {
    const PARTS: &str = "current_user:user authorizations emails:user/emails emojis events feeds followers:user/followers \
        following:user/following{/target} gists:gists{/gist_id} public_gists:gists/public starred_gists:gists/starred issues \
        keys:user/keys notifications organization:orgs/{org} organization_repositories:orgs/{org}/repos rate_limit \
        organization_teams:orgs/{org}/teams repository:repos/{owner}/{repo} current_user_repositories:user/repos \
        starred:user/starred{/owner}{/repo} user:users/{user} user_organizations:user/orgs user_repositories:users/{user}/repos \
        code_search:search/code?q={query} commit_search:search/commits?q={query} issue_search:search/issues?q={query} \
        label_search:search/labels?q={query} repository_search:search/repositories?q={query} user_search:search/users?q={query}";
    let (api, parts) = (door.head.origin(), PARTS.split(' ').map(|part| part.split_once(':').unwrap_or((part, part))));
    let mut urls = Value::from_iter(parts.map(|(name, path)| (format!("{name}_url"), format!("{api}/{path}"))));
    urls["current_user_authorizations_html_url"] = format!("{SITE}/settings/connections/applications").into();
    let mut response = reply(&urls)?;
    response.headers_mut().insert("x-oauth-scopes", HeaderValue::from_static("read:org, repo"));
    Ok(response)
}

async fn rate_limit(_: Request<'_>, _: NoArguments) -> Answer {
    let full = |limit: u32| json!({"limit": limit, "remaining": limit, "used": 0, "reset": jiff::Timestamp::now().as_second() + 3600});
    reply(&json!({"resources": {"core": full(5000), "graphql": full(5000), "search": full(30)}, "rate": full(5000)}))
}

#[apply(arguments)]
pub struct User {
    username: String,
}

pub async fn me(door: Request<'_>, _: NoArguments) -> Answer {
    user(door, User { username: ME.to_owned() }).await
}

async fn user(mut door: Request<'_>, User { username }: User) -> Answer {
    let person = if door.look(|tx| is_organization(&username, tx)).await {
        door.call(&LIST, &Owned { owner: Some(username.clone()), query: None }, Paged::default()).await?;
        door.look(|tx| Developer::of(&username, tx)).await
    } else {
        let which = people::Which { login: Some(username), ..people::Which::default() };
        door.call(&people::LIST, &which, Paged::default()).await?.page.pop().unwrap_or_default()
    };
    reply(&View::of(&door).await.profile(&person))
}

#[apply(arguments)]
pub struct Owner {
    pub org: Option<String>,
}

async fn organization(mut door: Request<'_>, Owner { org }: Owner) -> Answer {
    let (login, view) = (org.clone().unwrap_or_default(), View::of(&door).await);
    if !is_organization(&login, &view.world) {
        door.refuse(ToolError::not_found("org", "there is no such organization"));
    }
    door.call(&LIST, &Owned { owner: org, query: None }, Paged::default()).await?;
    let url = format!("{}/orgs/{login}", view.api);
    let parts = ["repos", "events", "hooks", "issues", "members", "public_members"]
        .map(|name| (format!("{name}_url"), format!("{url}/{name}")));
    let own = json!({"url": url, "description": null, "archived_at": null, "has_organization_projects": false, "has_repository_projects": false});
    let mut whole =
        joined_with(joined_with(view.profile(&Developer::of(&login, &view.world)), own), Value::from_iter(parts));
    whole.as_object_mut().into_iter().for_each(|fields| {
        fields.retain(|name, value| !value.is_null() || ["description", "archived_at"].contains(&&**name))
    });
    reply(&whole)
}

#[apply(arguments)]
struct Owners {
    org: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list(mut door: Request<'_>, Owners { org, paging }: Owners) -> Answer {
    let (page, view) =
        (door.call(&LIST, &Owned { owner: org, query: None }, paging.options()).await?, View::of(&door).await);
    paging.list(&door, &page, |repo| view.repo(repo))
}

#[apply(arguments)]
pub struct RepoBody {
    pub name: String,
    pub description: Option<String>,
    pub private: Option<bool>,
    pub auto_init: Option<bool>,
    pub homepage: Option<String>,
}

pub async fn create(mut door: Request<'_>, With { path, body }: With<Owner, RepoBody>) -> Answer {
    let RepoBody { name, description, private, auto_init, homepage } = body;
    let repo = door
        .call(
            &CREATE,
            &NewRepo { name: name.into(), owner: path.org, description, private, auto_init },
            Unkept { unkept: homepage },
        )
        .await?;
    created(&View::of(&door).await.repo(&repo))
}

#[apply(arguments)]
pub struct Search {
    pub q: String,
    #[serde(flatten)]
    pub paging: Paging,
}

pub async fn search_repos(mut door: Request<'_>, Search { q, paging }: Search) -> Answer {
    let (page, view) =
        (door.call(&LIST, &Owned { owner: None, query: Some(q) }, paging.options()).await?, View::of(&door).await);
    paging.found(&door, page.total, page.page.iter().map(|repo| view.repo(repo)))
}

pub async fn search_users(mut door: Request<'_>, Search { q, paging }: Search) -> Answer {
    let words = q.split_whitespace().filter(|word| !word.starts_with("in:") && *word != "type:user");
    let which = people::Which { query: Some(Vec::from_iter(words).join(" ")), ..people::Which::default() };
    let (page, view) = (door.call(&people::LIST, &which, paging.options()).await?, View::of(&door).await);
    paging.found(&door, page.total, page.page.iter().map(|person| view.user(&person.id)))
}

async fn get(mut door: Request<'_>, at: At) -> Answer {
    let repo = door.call(&GET, &In { repo: at.id() }, NoOptions {}).await?;
    reply(&View::of(&door).await.repo(&repo))
}

/// A list of a repository's.
#[apply(arguments)]
pub struct Listing {
    #[serde(flatten)]
    pub at: At,
    #[serde(flatten)]
    pub paging: Paging,
}

/// A repository here has no tag, release or milestone.
pub async fn none(mut door: Request<'_>, Listing { at, .. }: Listing) -> Answer {
    door.call(&GET, &In { repo: at.id() }, NoOptions {}).await?;
    reply(&json!([]))
}

pub async fn no_such(mut door: Request<'_>, at: At) -> Answer {
    door.refuse(ToolError::not_found("", "the repository has no tags and no releases"));
    none(door, Listing { at, ..Listing::default() }).await
}

pub async fn collaborators(mut door: Request<'_>, Listing { at, paging }: Listing) -> Answer {
    let which = people::Which { repo: Some(at.id().0), ..people::Which::default() };
    let (page, view) = (door.call(&people::LIST, &which, paging.options()).await?, View::of(&door).await);
    paging.list(&door, &page, |person| joined_with(view.user(&person.id), json!({"role_name": "write"})))
}

async fn labels(mut door: Request<'_>, Listing { at, paging }: Listing) -> Answer {
    let (page, view) = (
        door.call(&LIST_LABELS, &Named { repo: at.id(), ..Named::default() }, paging.options()).await?,
        View::of(&door).await,
    );
    paging.list(&door, &page, |label| view.label(label))
}

#[apply(arguments)]
pub struct LabelName {
    #[serde(flatten)]
    at: At,
    name: String,
}

pub async fn label(mut door: Request<'_>, LabelName { at, name }: LabelName) -> Answer {
    let mut found =
        door.call(&LIST_LABELS, &Named { repo: at.id(), name: Some(name), query: None }, Paged::default()).await?;
    reply(&View::of(&door).await.label(&found.page.pop().unwrap_or_default()))
}

#[apply(arguments)]
struct LabelBody {
    name: String,
    color: Option<String>,
    description: Option<String>,
}

async fn create_label(mut door: Request<'_>, With { path, body }: With<At, LabelBody>) -> Answer {
    let args = NewLabel { repo: path.id(), name: body.name.into(), color: body.color, description: body.description };
    let label: repos::Label = door.call(&CREATE_LABEL, &args, NoOptions {}).await?;
    created(&View::of(&door).await.label(&label))
}
