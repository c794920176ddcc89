//! The hosted tools for people, repositories, files and commits.

use serde_json::json;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::{In, Listing, Page};
use crate::doors::rest::commits::{self, Log, Ref};
use crate::doors::rest::files::{self, Place, Saving, Version};
use crate::doors::rest::repos::{self as rest, Owner, RepoBody};
use crate::doors::rest::{GitHub, Request, With, git};
use crate::git::read::{COMPARE, LIST_COMMITS, READ, SEARCH};
use crate::git::write::{COMMIT, Several, WRITE, Writing};
use crate::git::{File, branches};
use crate::people;
use crate::repos::{CREATE, GET, LIST, LIST_LABELS};

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("get_me", people::LIST.name, rest::me).described("Tell who the user is."),
        Row::new("search_users", people::LIST.name, search_users)
            .described("Find people by their login, name or address."),
        Row::new("list_repository_collaborators", people::LIST.name, collaborators)
            .described("List the people who can push to a repository."),
        Row::new("get_teams", "", no_teams).described("List a person's teams."),
        Row::new("get_team_members", "", no_such_team).described("List the members of a team."),
        Row::new("search_repositories", LIST.name, search_repos).described("Find repositories."),
        Row::new("create_repository", CREATE.name, create).described("Create a repository."),
        Row::new("get_label", LIST_LABELS.name, rest::label).described("Read a label."),
        Row::new("list_tags", GET.name, none).described("List a repository's tags."),
        Row::new("list_releases", GET.name, none).described("List a repository's releases."),
        Row::new("get_tag", GET.name, no_such_tag).described("Read a tag."),
        Row::new("get_release_by_tag", GET.name, no_such_tag).described("Read the release that has a tag."),
        Row::new("get_latest_release", GET.name, rest::no_such).described("Read a repository's latest release."),
        Row::new("list_issue_types", "", no_kinds).described("List the types that an owner's issues can have."),
        Row::new("list_issue_fields", "", no_kinds).described("List the fields that an owner has added to issues."),
        Row::new("get_file_contents", READ.name, read).described("Read a file with its sha, or list a folder."),
        Row::new("search_code", SEARCH.name, search_code)
            .described("Search the files of main branches, in GitHub's search syntax."),
        Row::new("create_or_update_file", WRITE.name, save)
            .described("Commit one file. To replace a file, give its sha."),
        Row::new("push_files", COMMIT.name, push).described("Commit several files at once."),
        Row::new("delete_file", COMMIT.name, delete).described("Delete a file, in a commit."),
        Row::new("list_branches", branches::LIST.name, list_branches).described("List a repository's branches."),
        Row::new("create_branch", branches::CREATE.name, create_branch).described("Create a branch."),
        Row::new("list_commits", LIST_COMMITS.name, list_commits)
            .described("List the commits of a branch, the latest first."),
        Row::new("get_commit", COMPARE.name, get_commit).described("Read a commit with its changes."),
        Row::new("search_commits", LIST_COMMITS.name, search_commits)
            .described("Search the messages of commits on main branches."),
    ]
}

#[apply(arguments)]
struct Search {
    query: String,
    #[serde(flatten)]
    page: Page,
}

impl From<Search> for rest::Search {
    fn from(Search { query, page }: Search) -> Self {
        Self { q: query, paging: page.into() }
    }
}

/// A tool that differs from a method only in the names of its arguments.
macro_rules! renamed {
    ($($name:ident($params:ty) => $method:path;)*) => {$(
        async fn $name(door: Request<'_>, params: $params) -> Answer {
            $method(door, params.into()).await
        }
    )*};
}

renamed! {
    search_users(Search) => rest::search_users;
    search_repos(Search) => rest::search_repos;
    search_code(Search) => files::search_code;
    search_commits(Search) => commits::search_commits;
    collaborators(Listing) => rest::collaborators;
    none(Listing) => rest::none;
    list_branches(Listing) => commits::list_branches;
}

#[apply(arguments)]
struct Person {
    user: Option<String>,
}

/// The organization has no teams, and has not added to what an issue has.
async fn no_teams(_: Request<'_>, _: Person) -> Answer {
    reply(&json!([]))
}

#[apply(arguments)]
struct Team {
    org: String,
    team_slug: String,
}

async fn no_such_team(_: Request<'_>, _: Team) -> Answer {
    Err(ToolError::not_found("team_slug", "the organization has no teams"))
}

#[apply(arguments)]
struct Whose {
    owner: String,
    repo: Option<String>,
}

async fn no_kinds(_: Request<'_>, _: Whose) -> Answer {
    reply(&json!([]))
}

#[apply(arguments)]
struct Tag {
    tag: String,
}

async fn no_such_tag(door: Request<'_>, In { at, .. }: In<Tag>) -> Answer {
    rest::no_such(door, at).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct NewRepo {
    name: String,
    description: Option<String>,
    /// By default it is the user's own.
    organization: Option<String>,
    /// By default it is.
    private: Option<bool>,
    /// Whether it starts with a README.
    auto_init: Option<bool>,
}

async fn create(door: Request<'_>, NewRepo { name, description, organization, private, auto_init }: NewRepo) -> Answer {
    let body = RepoBody { name, description, private: private.or(Some(true)), auto_init, homepage: None };
    rest::create(door, With { path: Owner { org: organization }, body }).await
}

#[apply(arguments)]
struct Read {
    /// By default the top folder.
    path: Option<String>,
    /// Like refs/heads/main or refs/pull/5/head.
    r#ref: Option<String>,
    /// A commit's. It comes before `ref`.
    sha: Option<String>,
}

async fn read(door: Request<'_>, In { at, own }: In<Read>) -> Answer {
    files::get_contents(
        door,
        Version { at, path: own.path, r#ref: own.sha.filter(|sha| !sha.is_empty()).or(own.r#ref) },
    )
    .await
}

#[apply(arguments)]
struct Commit<Files> {
    branch: String,
    message: String,
    #[serde(flatten)]
    files: Files,
}

#[apply(arguments)]
struct Text {
    path: String,
    /// As text, and not in base64.
    content: String,
}

#[apply(arguments)]
struct Replacing {
    #[serde(flatten)]
    file: Text,
    /// That of the file which this replaces.
    sha: Option<String>,
}

async fn save(door: Request<'_>, In { at, own }: In<Commit<Replacing>>) -> Answer {
    let Commit { branch, message, files: Replacing { file, sha } } = own;
    let saving = Saving { message, content: file.content, branch: Some(branch), sha, ..Saving::default() };
    files::save(door, Place { at, path: file.path.trim_start_matches('/').to_owned() }, saving).await
}

async fn commit<Files>(door: Request<'_>, In { at, own }: In<Commit<Files>>, read: fn(Files) -> Vec<File>) -> Answer {
    let args = Several {
        repo: at.id(),
        files: read(own.files),
        message: Some(own.message),
        branch: Some(own.branch),
        sha: None,
    };
    files::commit_files(door, args, Writing::default()).await
}

#[apply(arguments)]
struct Texts {
    files: Vec<Text>,
}

async fn push(door: Request<'_>, params: In<Commit<Texts>>) -> Answer {
    commit(door, params, |texts| texts.files.iter().map(|file| File::new(&file.path, Some(&file.content))).collect())
        .await
}

#[apply(arguments)]
struct Path {
    path: String,
}

async fn delete(door: Request<'_>, params: In<Commit<Path>>) -> Answer {
    commit(door, params, |file| vec![File::new(&file.path, None)]).await
}

#[apply(arguments)]
struct NewBranch {
    branch: String,
    /// By default the main one.
    from_branch: Option<String>,
}

async fn create_branch(door: Request<'_>, In { at, own }: In<NewBranch>) -> Answer {
    git::create_branch(door, branches::New { repo: at.id(), name: own.branch.into(), from: own.from_branch }).await
}

#[apply(arguments)]
struct Commits {
    #[serde(flatten)]
    list: Listing,
    #[serde(flatten)]
    log: Log,
}

async fn list_commits(door: Request<'_>, Commits { list, log }: Commits) -> Answer {
    commits::list_commits(door, commits::Commits { list: list.into(), log }).await
}

#[apply(arguments)]
struct Sha {
    /// A commit's, or a branch's name.
    sha: String,
}

async fn get_commit(door: Request<'_>, In { at, own }: In<Sha>) -> Answer {
    commits::get_commit(door, Ref { at, r#ref: own.sha }).await
}
