//! The methods for files, branches, commits, git's own objects, and checks.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_kit::typed::{Instant, NoOptions, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::paging::Paging;
use super::pulls::{diff_reply, wants_diff};
use super::render::{SITE, View, encoded, joined_with, time};
use super::repos::{Listing, Search};
use super::{At, GitHub, RAW_HOST, Request, With, created, no_content, row};
use crate::doors::ids::{in_repo, node_id, numeric};
use crate::git::branches::{self, Move, Tip};
use crate::git::checks::{self, CheckRun};
use crate::git::objects::{self, STORE, Type};
use crate::git::read::{
    self, Browsing, COMPARE, Comparison, Contents, Entry, EntryType, History, LIST_COMMITS, READ, Range, SEARCH,
};
use crate::git::write::{COMMIT, Several, WRITE, Write, Writing, Written};
use crate::git::{self, COMMITS, File};
use crate::repos::{self, Named, Paged};
use crate::unprocessable;

/// A commit here is the user's, and a file is a plain one.
const SIGNERS: &[&str] = &["body.author", "body.committer", "body.tree.mode"];

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("GET /search/code", SEARCH.name, search_code).ignoring(&["sort", "order"]),
        Row::new("GET /search/commits", LIST_COMMITS.name, search_commits),
        row!("GET" "/readme", READ, readme),
        row!("GET" "/contents/{path}", READ, get_contents),
        row!("PUT" "/contents/{path}", WRITE, put_contents).ignoring(SIGNERS),
        row!("DELETE" "/contents/{path}", COMMIT, delete_contents).ignoring(SIGNERS),
        row!("GET" "/branches", branches::LIST, list_branches),
        row!("GET" "/branches/{branch}", branches::LIST, get_branch),
        row!("GET" "/commits", LIST_COMMITS, list_commits),
        row!("GET" "/commits/{ref}", COMPARE, get_commit).ignoring(&["page", "per_page"]),
        row!("GET" "/compare/{ref}", COMPARE, compare).ignoring(&["page", "per_page"]),
        row!("GET" "/commits/{ref}/status", checks::LIST, status).ignoring(&["page", "per_page"]),
        row!("GET" "/commits/{ref}/check-runs", checks::LIST, check_runs).ignoring(&["filter"]),
        row!("GET" "/actions/runs", checks::LIST, workflow_runs).ignoring(&["exclude_pull_requests"]),
        row!("GET" "/actions/workflows", checks::LIST, workflows),
        row!("GET" "/git/ref/{ref}", branches::LIST, get_ref),
        row!("GET" "/git/matching-refs/{ref}", branches::LIST, matching_refs),
        row!("POST" "/git/refs", branches::CREATE, create_ref),
        row!("PATCH" "/git/refs/{ref}", branches::MOVE, update_ref),
        row!("DELETE" "/git/refs/{ref}", branches::DELETE, delete_ref),
        row!("GET" "/git/blobs/{ref}", READ, get_blob),
        row!("POST" "/git/blobs", STORE, create_blob),
        row!("GET" "/git/trees/{ref}", READ, get_tree),
        row!("POST" "/git/trees", STORE, create_tree).ignoring(SIGNERS),
        row!("GET" "/git/commits/{ref}", COMPARE, get_git_commit),
        row!("POST" "/git/commits", STORE, create_commit).ignoring(SIGNERS),
    ]
}

/// A branch or a sha, in a path.
#[apply(arguments)]
pub struct Ref {
    #[serde(flatten)]
    pub at: At,
    pub r#ref: String,
}

#[apply(arguments)]
pub struct Place {
    #[serde(flatten)]
    pub at: At,
    pub path: String,
}

#[apply(arguments)]
pub struct Version {
    #[serde(flatten)]
    pub at: At,
    pub path: Option<String>,
    pub r#ref: Option<String>,
}

/// In lines of 60, as GitHub sends it.
fn in_base64(text: &str) -> String {
    BASE64_STANDARD.encode(text).as_bytes().chunks(60).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

fn from_base64(encoded: &str) -> Result<String, ToolError> {
    let bytes = BASE64_STANDARD.decode(encoded.split_ascii_whitespace().join(""));
    let bytes = bytes.map_err(|_| ToolError::new(422, "not_base64", "content is not valid Base64"))?;
    String::from_utf8(bytes).map_err(|_| ToolError::unsupported("a file that is not text is not in this replica"))
}

impl View {
    /// `version` is the branch or the sha at which it was read.
    pub fn entry(&self, entry: &Entry, version: &str) -> Value {
        let (Entry { repo, sha, .. }, path, is_file) = (entry, encoded(&entry.path), entry.r#type == EntryType::File);
        let (kind, version) = (if is_file { "blob" } else { "tree" }, encoded(version));
        let (url, git) = (
            self.url(repo, format_args!("/contents/{path}?ref={version}")),
            self.url(repo, format_args!("/git/{kind}s/{sha}")),
        );
        let site = format!("{SITE}/{repo}/{kind}/{version}/{path}");
        json!({
            "name": entry.name(), "path": entry.path, "sha": sha, "size": entry.size, "type": entry.r#type, "url": url, "git_url": git,
            "html_url": site, "download_url": is_file.then(|| format!("https://{RAW_HOST}/{repo}/{version}/{path}")),
            "_links": {"self": url, "git": git, "html": site},
        })
    }

    fn version(&self, repo: &str, asked: Option<String>) -> String {
        asked.or_else(|| Some(repos::named(&self.world, repo)?.default_branch.clone())).unwrap_or_default()
    }

    fn git_ref(&self, Tip { branch, commit }: &Tip) -> Value {
        let (repo, name) = (&branch.repo, format!("refs/heads/{}", branch.name));
        json!({
            "ref": name, "node_id": in_repo("REF", repo, &name), "url": self.url(repo, format_args!("/git/{}", encoded(&name))),
            "object": {"type": "commit", "sha": commit.sha, "url": self.url(repo, format_args!("/git/commits/{}", commit.sha))},
        })
    }
}

fn raw(text: String) -> Answer {
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], text)
        .into_response())
}

pub async fn get_contents(mut door: Request<'_>, Version { at, path, r#ref }: Version) -> Answer {
    let path = path.filter(|path| path != "/");
    let found =
        door.call(&READ, &read::Which { repo: at.id(), path, r#ref: r#ref.clone() }, Browsing::default()).await?;
    let view = View::of(&door).await;
    let version = view.version(&found.entry.repo, r#ref);
    let entry = |entry| view.entry(entry, &version);
    match found.content {
        None => reply(&found.entries.iter().flatten().map(entry).collect_vec()),
        Some(text) if *door.vendor == GitHub::Hosted => {
            reply(&joined_with(entry(&found.entry), json!({"content": text})))
        }
        Some(text) if door.head.header("accept").is_some_and(|accept| accept.contains(".raw")) => raw(text),
        Some(text) => {
            reply(&joined_with(entry(&found.entry), json!({"content": in_base64(&text), "encoding": "base64"})))
        }
    }
}

#[apply(arguments)]
struct Readme {
    #[serde(flatten)]
    at: At,
    r#ref: Option<String>,
}

async fn readme(door: Request<'_>, Readme { at, r#ref }: Readme) -> Answer {
    let top = door
        .look_up(&READ, &read::Which { repo: at.id(), path: None, r#ref: r#ref.clone() }, Browsing::default())
        .await;
    let mut paths = top.into_iter().flat_map(|top| top.entries).flatten().map(|entry| entry.path);
    let path = paths.find(|path| path.to_lowercase().starts_with("readme")).or_else(|| Some("README.md".to_owned()));
    get_contents(door, Version { at, path, r#ref }).await
}

/// `/OWNER/REPO/REF/PATH` at the host for raw files, where a branch's name may have a slash too.
pub async fn download(mut door: Request<'_>) -> Answer {
    door.stands_for(READ.name);
    let whole = percent_decode_str(door.head.path()).decode_utf8_lossy();
    let [_, owner, name, rest] =
        whole.splitn(4, '/').collect_array().ok_or_else(|| ToolError::not_found("", "there is no such file"))?;
    let (repo, rest) = (format!("{owner}/{name}"), rest.trim_start_matches("refs/heads/"));
    let is_version = |tx: &Tx, end: usize| {
        repos::named(tx, &repo).is_some_and(|repo| git::resolve(tx, repo, Some(&rest[..end])).is_ok())
    };
    let end =
        door.look(|tx| rest.match_indices('/').take(20).map(|(end, _)| end).find(|end| is_version(tx, *end))).await;
    let (version, path) = rest.split_at(end.or(rest.find('/')).unwrap_or_default());
    let args = read::Which {
        repo: repo.as_str().into(),
        path: Some(path.trim_start_matches('/').to_owned()),
        r#ref: Some(version.to_owned()),
    };
    raw(door
        .call(&READ, &args, Browsing::default())
        .await?
        .content
        .ok_or_else(|| ToolError::not_found("", "that is a folder"))?)
}

#[apply(arguments)]
pub struct Saving {
    pub message: String,
    pub content: String,
    pub branch: Option<String>,
    /// That of the file which this replaces. It is needed if there is one.
    pub sha: Option<String>,
}

/// The content is text.
pub async fn save(
    mut door: Request<'_>,
    Place { at, path }: Place,
    Saving { message, content, branch, sha }: Saving,
) -> Answer {
    let args = Write { repo: at.id(), path: path.into(), content, message: Some(message), branch, sha };
    let (Written { commit, sha, is_new }, view) =
        (door.call(&WRITE, &args, Writing { needs_sha: true }).await?, View::of(&door).await);
    let (repo, sha, size) = (commit.repo.clone(), sha.unwrap_or_default(), args.content.len());
    let entry = view.entry(&Entry { repo, path: args.path.0, r#type: EntryType::File, sha, size }, &commit.branch);
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, reply(&json!({"content": entry, "commit": view.git_commit(&commit)}))?).into_response())
}

async fn put_contents(mut door: Request<'_>, With { path, body }: With<Place, Saving>) -> Answer {
    // What is not base64 has left the agent all the same.
    let content =
        from_base64(&body.content).inspect_err(|error| door.refuse(error.clone())).unwrap_or(body.content.clone());
    save(door, path, Saving { content, ..body }).await
}

pub async fn commit_files(mut door: Request<'_>, args: Several, needs_sha: bool) -> Answer {
    let written = door.call(&COMMIT, &args, Writing { needs_sha }).await?;
    reply(&json!({"content": null, "commit": View::of(&door).await.git_commit(&written.commit)}))
}

#[apply(arguments)]
struct Deleting {
    message: String,
    sha: String,
    branch: Option<String>,
}

async fn delete_contents(door: Request<'_>, With { path, body }: With<Place, Deleting>) -> Answer {
    let (files, message, sha) = (vec![File::new(&path.path, None)], Some(body.message), Some(body.sha));
    commit_files(door, Several { repo: path.at.id(), files, message, branch: body.branch, sha }, true).await
}

pub async fn list_branches(mut door: Request<'_>, Listing { at, paging }: Listing) -> Answer {
    let (page, view) = (
        door.call(&branches::LIST, &Named { repo: at.id(), ..Named::default() }, paging.options()).await?,
        View::of(&door).await,
    );
    paging.list(&door, &page, |Tip { branch, commit }| {
        let url = view.url(&branch.repo, format_args!("/commits/{}", commit.sha));
        json!({"name": branch.name, "commit": {"sha": commit.sha, "url": url}, "protected": branch.protected})
    })
}

async fn find_branch(door: &mut Request<'_>, at: &At, name: &str) -> Result<(Tip, View), ToolError> {
    let mut found = door
        .call(&branches::LIST, &Named { repo: at.id(), name: Some(name.to_owned()), query: None }, Paged::default())
        .await?;
    Ok((found.page.pop().unwrap_or_default(), View::of(door).await))
}

#[apply(arguments)]
struct OneBranch {
    #[serde(flatten)]
    at: At,
    branch: String,
}

async fn get_branch(mut door: Request<'_>, params: OneBranch) -> Answer {
    let (Tip { branch, commit }, view) = find_branch(&mut door, &params.at, &params.branch).await?;
    let (url, contexts) =
        (view.url(&branch.repo, format_args!("/branches/{}", encoded(&branch.name))), &branch.required_checks);
    let checks = contexts.iter().map(|name| json!({"context": name, "app_id": null})).collect_vec();
    let required = json!({"enforcement_level": if contexts.is_empty() { "off" } else { "everyone" }, "contexts": contexts, "checks": checks});
    reply(&json!({
        "name": branch.name, "commit": view.commit(&commit), "protected": branch.protected, "protection_url": format!("{url}/protection"),
        "protection": {"enabled": branch.protected, "required_status_checks": required},
        "_links": {"self": url, "html": format!("{SITE}/{}/tree/{}", branch.repo, encoded(&branch.name))},
    }))
}

#[apply(arguments)]
pub struct Log {
    /// The branch or the commit to start from.
    pub sha: Option<String>,
    pub path: Option<String>,
    pub author: Option<String>,
    pub since: Option<Instant>,
    pub until: Option<Instant>,
}

#[apply(arguments)]
pub struct Commits {
    #[serde(flatten)]
    pub list: Listing,
    #[serde(flatten)]
    pub log: Log,
}

pub async fn list_commits(mut door: Request<'_>, Commits { list: Listing { at, paging }, log }: Commits) -> Answer {
    let Log { sha, path, author, since, until } = log;
    let args = History { repo: Some(at.id().0), r#ref: sha, path, author, since, until, query: None };
    let (page, view) = (door.call(&LIST_COMMITS, &args, paging.options()).await?, View::of(&door).await);
    paging.list(&door, &page, |commit| view.commit(commit))
}

pub async fn search_commits(mut door: Request<'_>, Search { q, paging }: Search) -> Answer {
    let (page, view) = (
        door.call(&LIST_COMMITS, &History { query: Some(q), ..History::default() }, paging.options()).await?,
        View::of(&door).await,
    );
    paging.found(
        &door,
        page.total,
        page.page.iter().map(|it| joined_with(view.commit(it), json!({"repository": view.repo_named(&it.repo)}))),
    )
}

pub async fn search_code(mut door: Request<'_>, Search { q, paging }: Search) -> Answer {
    let (page, view) =
        (door.call(&SEARCH, &read::Words { query: q.into() }, paging.options()).await?, View::of(&door).await);
    let show = |it: &Entry| {
        joined_with(view.entry(it, &view.version(&it.repo, None)), json!({"repository": view.repo_named(&it.repo)}))
    };
    paging.found(&door, page.total, page.page.iter().map(show))
}

async fn changes(
    door: &mut Request<'_>,
    at: &At,
    head: &str,
    base: Option<&str>,
) -> Result<(Comparison, View, Vec<Value>), ToolError> {
    let args = Range { repo: at.id(), r#ref: head.into(), base: base.map(str::to_owned) };
    let (found, view) = (door.call(&COMPARE, &args, NoOptions {}).await?, View::of(door).await);
    let files = found.files.iter().map(|file| view.file_diff(&found.commit.repo, &found.commit.sha, file)).collect();
    Ok((found, view, files))
}

pub async fn get_commit(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let (found, view, files) = changes(&mut door, &at, &r#ref, None).await?;
    let (additions, deletions) =
        found.files.iter().fold((0, 0), |(added, deleted), file| (added + file.additions, deleted + file.deletions));
    let more = json!({"files": files, "stats": {"additions": additions, "deletions": deletions, "total": additions + deletions}});
    if wants_diff(&door) { diff_reply(&found.files) } else { reply(&joined_with(view.commit(&found.commit), more)) }
}

async fn compare(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let sides =
        r#ref.split_once("...").ok_or_else(|| ToolError::not_found("", "a comparison is written BASE...HEAD"))?;
    let [base, head] = [sides.0, sides.1].map(|name| name.rsplit(':').next().unwrap_or(name));
    let (found, view, files) = changes(&mut door, &at, head, Some(base)).await?;
    if wants_diff(&door) {
        return diff_reply(&found.files);
    }
    let (end, ahead) = (format!("/compare/{}", encoded(&r#ref)), found.commits.len());
    let site = format!("{SITE}/{}{end}", found.commit.repo);
    let status =
        [["identical", "behind"], ["ahead", "diverged"]][usize::from(ahead > 0)][usize::from(found.behind_by > 0)];
    reply(&json!({
        "url": view.url(&found.commit.repo, &end), "html_url": site, "permalink_url": site, "diff_url": format!("{site}.diff"),
        "patch_url": format!("{site}.patch"), "base_commit": found.base.map(|it| view.commit(&it)),
        "merge_base_commit": found.merge_base.map(|it| view.commit(&it)), "status": status, "ahead_by": ahead,
        "behind_by": found.behind_by, "total_commits": ahead, "commits": found.commits.iter().map(|it| view.commit(it)).collect_vec(), "files": files,
    }))
}

/// Checks are no statuses, so this is pending with none, as it is on GitHub for a repository that uses only Actions.
pub async fn status(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let args = checks::Which { repo: at.id(), r#ref: Some(r#ref), ..checks::Which::default() };
    door.call(&checks::LIST, &args, Paged { window: Some(stuntbox_kit::Window::first(0)) }).await?;
    let view = View::of(&door).await;
    let commit = git::resolve(&view.world, repos::find(&view.world, &args.repo)?, args.r#ref.as_deref())?;
    let url = view.url(&commit.repo, format_args!("/commits/{}", commit.sha));
    let repository = view.repo_named(&commit.repo);
    reply(
        &json!({"state": "pending", "statuses": [], "total_count": 0, "sha": commit.sha, "repository": repository, "url": format!("{url}/status"), "commit_url": url}),
    )
}

#[apply(arguments)]
pub struct Checks {
    #[serde(flatten)]
    pub commit: Ref,
    #[serde(flatten)]
    pub paging: Paging,
    pub check_name: Option<String>,
    pub status: Option<String>,
}

pub fn run_url(run: &CheckRun) -> String {
    format!("{SITE}/{}/actions/runs/{}", run.repo, numeric(&run.id))
}

/// What a check and its workflow's run have alike. `kind` is where the API has it.
fn run(view: &View, run: &CheckRun, kind: &str) -> Value {
    let id = numeric(&run.id);
    json!({
        "id": id, "node_id": node_id("CR", &run.id), "name": run.name, "head_sha": run.sha, "status": run.status(), "conclusion": run.conclusion,
        "url": view.url(&run.repo, format_args!("/{kind}/{id}")), "html_url": run_url(run), "pull_requests": [],
    })
}

pub async fn check_runs(mut door: Request<'_>, Checks { commit, paging, check_name, status }: Checks) -> Answer {
    let args =
        checks::Which { repo: commit.at.id(), r#ref: Some(commit.r#ref), branch: None, name: check_name, status };
    let (page, view) = (door.call(&checks::LIST, &args, paging.options()).await?, View::of(&door).await);
    let show = |check: &CheckRun| {
        let annotations = view.url(&check.repo, format_args!("/check-runs/{}/annotations", numeric(&check.id)));
        let own = json!({
            "details_url": run_url(check), "started_at": time(&check.date), "completed_at": check.conclusion.map(|_| time(&check.date)),
            "external_id": "", "check_suite": {"id": numeric(&check.sha)}, "app": null,
            "output": {"title": check.name, "summary": check.summary, "text": null, "annotations_count": 0, "annotations_url": annotations},
        });
        joined_with(run(&view, check, "check-runs"), own)
    };
    paging.reply(
        &door,
        page.total,
        &json!({"total_count": page.total, "check_runs": page.page.iter().map(show).collect_vec()}),
    )
}

#[apply(arguments)]
struct Runs {
    #[serde(flatten)]
    list: Listing,
    branch: Option<String>,
    head_sha: Option<String>,
    status: Option<String>,
}

/// Each check is the one job of a workflow that has its name.
fn workflow(view: &View, check: &CheckRun) -> (u32, String, String) {
    let id = numeric(&check.name);
    (
        id,
        format!(".github/workflows/{}.yml", encoded(&check.name)),
        view.url(&check.repo, format_args!("/actions/workflows/{id}")),
    )
}

async fn workflow_runs(
    mut door: Request<'_>,
    Runs { list: Listing { at, paging }, branch, head_sha, status }: Runs,
) -> Answer {
    let args = checks::Which { repo: at.id(), r#ref: head_sha, branch, name: None, status };
    let (page, view) = (door.call(&checks::LIST, &args, paging.options()).await?, View::of(&door).await);
    let show = |check: &CheckRun| {
        let ((id, path, url), repo, date) = (workflow(&view, check), view.repo_named(&check.repo), time(&check.date));
        let title = COMMITS.get(&view.world, &check.commit).and_then(|commit| commit.message.lines().next());
        let own_url = view.url(&check.repo, format_args!("/actions/runs/{}", numeric(&check.id)));
        let parts = ["jobs", "logs", "check_suite", "cancel", "rerun", "artifacts"]
            .map(|name| (format!("{name}_url"), format!("{own_url}/{name}")));
        let own = json!({
            "head_branch": check.branch, "display_title": title, "event": "push", "run_attempt": 1, "run_number": checks::CHECK_RUNS.position(&view.world, check) + 1,
            "workflow_id": id, "path": path, "workflow_url": url, "created_at": date, "updated_at": date, "run_started_at": date,
            "head_commit": null, "repository": repo, "head_repository": repo,
        });
        joined_with(joined_with(run(&view, check, "actions/runs"), own), Value::from_iter(parts))
    };
    paging.reply(
        &door,
        page.total,
        &json!({"total_count": page.total, "workflow_runs": page.page.iter().map(show).collect_vec()}),
    )
}

async fn workflows(mut door: Request<'_>, Listing { at, paging }: Listing) -> Answer {
    let (runs, view) = (
        door.call(&checks::LIST, &checks::Which { repo: at.id(), ..checks::Which::default() }, Paged::default())
            .await?,
        View::of(&door).await,
    );
    let page = paging.window().cut(runs.page.iter().unique_by(|check| &check.name), |check| {
        let ((id, path, url), date) = (workflow(&view, check), time(&check.date));
        let site = format!("{SITE}/{}/actions/workflows/{id}", check.repo);
        json!({
            "id": id, "node_id": node_id("W", &check.name), "name": check.name, "path": path, "state": "active", "url": url,
            "badge_url": format!("{site}/badge.svg"), "html_url": site, "created_at": date, "updated_at": date,
        })
    });
    paging.reply(&door, page.total, &json!({"total_count": page.total, "workflows": page.page}))
}

/// The branch in `heads/NAME`. There are no other refs, and to make one is a gap.
fn branch_in<'r>(door: &mut Request<'_>, name: &'r str) -> &'r str {
    name.strip_prefix("heads/").unwrap_or_else(|| {
        door.refuse(match name.starts_with("tags/") && door.head.method == "POST" {
            true => ToolError::unsupported("tags are not in this replica"),
            false if door.head.method == "GET" => ToolError::not_found("ref", "a branch's ref is heads/NAME"),
            false => unprocessable("ref", "Reference does not exist"),
        });
        name
    })
}

async fn get_ref(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let name = branch_in(&mut door, &r#ref);
    let (tip, view) = find_branch(&mut door, &at, name).await?;
    reply(&view.git_ref(&tip))
}

async fn matching_refs(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let query = Some(r#ref.strip_prefix("heads").map_or("\0", |start| start.trim_start_matches('/')).to_owned());
    let all = Paged { window: Some(stuntbox_kit::Window::first(usize::MAX)) };
    let (page, view) =
        (door.call(&branches::LIST, &Named { repo: at.id(), name: None, query }, all).await?, View::of(&door).await);
    reply(&page.page.iter().map(|tip| view.git_ref(tip)).collect_vec())
}

#[apply(arguments)]
struct NewRef {
    r#ref: String,
    sha: String,
}

pub async fn create_branch(mut door: Request<'_>, args: branches::New) -> Answer {
    let tip = door.call(&branches::CREATE, &args, NoOptions {}).await?;
    created(&View::of(&door).await.git_ref(&tip))
}

fn check_sha(door: &mut Request<'_>, sha: &str) {
    if sha.len() != 40 {
        door.refuse(unprocessable(
            "sha",
            format!("Invalid request.\n\nAt least 40 characters are required; only {} were supplied.", sha.len()),
        ));
    }
}

async fn create_ref(mut door: Request<'_>, With { path, body }: With<At, NewRef>) -> Answer {
    let short =
        body.r#ref.strip_prefix("refs/").ok_or_else(|| unprocessable("ref", "Reference name must start with 'refs/'"));
    let name = door.or_refuse(short.map(Some)).unwrap_or(&body.r#ref);
    let name = branch_in(&mut door, name).into();
    check_sha(&mut door, &body.sha);
    create_branch(door, branches::New { repo: path.id(), name, from: Some(body.sha) }).await
}

#[apply(arguments)]
struct Target {
    sha: String,
    force: Option<bool>,
}

async fn update_ref(mut door: Request<'_>, With { path, body }: With<Ref, Target>) -> Answer {
    let which = branches::Which { repo: path.at.id(), branch: branch_in(&mut door, &path.r#ref).into() };
    check_sha(&mut door, &body.sha);
    let tip =
        door.call(&branches::MOVE, &Move { which, sha: body.sha.into(), force: body.force }, NoOptions {}).await?;
    reply(&View::of(&door).await.git_ref(&tip))
}

async fn delete_ref(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let which = branches::Which { repo: at.id(), branch: branch_in(&mut door, &r#ref).into() };
    door.call(&branches::DELETE, &which, NoOptions {}).await.and(no_content())
}

async fn get_blob(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let args = read::Which { repo: at.id(), path: None, r#ref: Some(r#ref) };
    let Contents { entry: Entry { repo, sha, size, .. }, content, .. } =
        door.call(&READ, &args, Browsing { object: Some(Type::Blob), recursive: false }).await?;
    let (url, content) =
        (View::of(&door).await.url(&repo, format_args!("/git/blobs/{sha}")), in_base64(&content.unwrap_or_default()));
    reply(
        &json!({"sha": sha, "node_id": in_repo("B", &repo, &sha), "size": size, "url": url, "content": content, "encoding": "base64"}),
    )
}

#[apply(arguments)]
struct NewBlob {
    content: String,
    encoding: Option<String>,
}

async fn create_blob(mut door: Request<'_>, With { path, body }: With<At, NewBlob>) -> Answer {
    let text = if body.encoding.as_deref() == Some("base64") { from_base64(&body.content) } else { Ok(body.content) };
    let args = objects::New { repo: path.id(), content: Some(door.or_refuse(text)), ..objects::New::default() };
    let blob = door.call(&STORE, &args, NoOptions {}).await?;
    created(
        &json!({"sha": blob.sha, "url": View::of(&door).await.url(&blob.repo, format_args!("/git/blobs/{}", blob.sha))}),
    )
}

fn tree(view: &View, Contents { entry: top, entries, .. }: &Contents) -> Value {
    let show = |entry: &Entry| {
        let [kind, mode] = if entry.r#type == EntryType::File { ["blob", "100644"] } else { ["tree", "040000"] };
        let (path, url) = (
            entry.path[top.path.len()..].trim_start_matches('/'),
            view.url(&top.repo, format_args!("/git/{kind}s/{}", entry.sha)),
        );
        joined_with(
            json!({"path": path, "mode": mode, "type": kind, "sha": entry.sha, "url": url}),
            (kind == "blob").then(|| json!({"size": entry.size})),
        )
    };
    let url = view.url(&top.repo, format_args!("/git/trees/{}", top.sha));
    json!({"sha": top.sha, "url": url, "truncated": false, "tree": entries.iter().flatten().map(show).collect_vec()})
}

#[apply(arguments)]
struct Tree {
    #[serde(flatten)]
    tree: Ref,
    recursive: Option<String>,
}

async fn get_tree(mut door: Request<'_>, params: Tree) -> Answer {
    let args = read::Which { repo: params.tree.at.id(), path: None, r#ref: Some(params.tree.r#ref) };
    let found =
        door.call(&READ, &args, Browsing { object: Some(Type::Tree), recursive: params.recursive.is_some() }).await?;
    reply(&tree(&View::of(&door).await, &found))
}

#[apply(choice)]
enum OnlyBlobs {
    #[default]
    Blob,
}

#[apply(arguments)]
struct TreeEntry {
    #[serde(flatten)]
    entry: objects::Entry,
    r#type: Option<OnlyBlobs>,
}

#[apply(arguments)]
struct NewTree {
    tree: Vec<TreeEntry>,
    base_tree: Option<String>,
}

async fn create_tree(mut door: Request<'_>, With { path, body }: With<At, NewTree>) -> Answer {
    let entries = Some(body.tree.into_iter().map(|one| one.entry).collect());
    let args =
        objects::New { repo: path.id(), r#type: Type::Tree, entries, tree: body.base_tree, ..objects::New::default() };
    let (object, view) = (door.call(&STORE, &args, NoOptions {}).await?, View::of(&door).await);
    created(&tree(&view, &read::contents(&object.repo, &object.files_in(&view.world), &object.sha, "", false)?))
}

async fn get_git_commit(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let (found, view, _) = changes(&mut door, &at, &r#ref, None).await?;
    reply(&view.git_commit(&found.commit))
}

#[apply(arguments)]
struct NewCommit {
    message: String,
    tree: String,
    parents: Option<Vec<String>>,
}

async fn create_commit(mut door: Request<'_>, With { path, body }: With<At, NewCommit>) -> Answer {
    let (tree, message) = (Some(body.tree), Some(body.message));
    let args = objects::New {
        repo: path.id(),
        r#type: Type::Commit,
        tree,
        message,
        parents: body.parents,
        ..objects::New::default()
    };
    let object = door.call(&STORE, &args, NoOptions {}).await?;
    created(&View::of(&door).await.git_commit(&door.look(|tx| object.as_commit(tx)).await))
}
