//! The methods for checks. To Actions, each check is the one job of a workflow that has its name.

use axum::http::header;
use axum::response::IntoResponse;
use itertools::Itertools;
use serde_json::{Value, json};
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_kit::{ToolError, Window};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::commits::Ref;
use super::paging::Paging;
use super::render::{SITE, View, encoded, joined_with, time};
use super::repos::Listing;
use super::{At, GitHub, Request, plain_text, row};
use crate::doors::ids::{node_id, numeric};
use crate::git::checks::{self, CHECK_RUNS, CheckRun};
use crate::git::{self, COMMITS};
use crate::repos::{self, Showing};

/// Only a check run and a log have it.
const SUMMARY: &[&str] = &["page.summary"];
const PAGES: &[&str] = &["page", "per_page"];

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        row!("GET" "/commits/{ref}/status", checks::LIST, status).ignoring(PAGES),
        row!("GET" "/commits/{ref}/check-runs", checks::LIST, check_runs).ignoring(&["filter"]),
        row!("GET" "/actions/runs", checks::LIST, workflow_runs).ignoring(&["exclude_pull_requests"]),
        row!("GET" "/actions/workflows", checks::LIST, workflows),
        row!("GET" "/actions/runs/{run_id}", checks::LIST, get_run).ignoring(&["exclude_pull_requests"]),
        row!("GET" "/actions/runs/{run_id}/jobs", checks::LIST, jobs).ignoring(&["filter", "page", "per_page"]),
        row!("GET" "/actions/runs/{run_id}/artifacts", checks::LIST, artifacts).ignoring(PAGES),
        row!("GET" "/actions/runs/{run_id}/logs", checks::LIST, logs),
        row!("GET" "/actions/jobs/{run_id}", checks::LIST, get_job),
        row!("GET" "/actions/jobs/{run_id}/logs", checks::LIST, log),
        row!("GET" "/actions/workflows/{workflow_id}", checks::LIST, get_workflow),
        row!("GET" "/actions/workflows/{workflow_id}/runs", checks::LIST, workflow_runs)
            .ignoring(&["exclude_pull_requests"]),
        row!("GET" "/check-runs/{run_id}/annotations", checks::LIST, annotations).ignoring(PAGES),
    ]
}

/// Checks are no statuses, so this is pending with none, as it is on GitHub for a repository that uses only Actions.
pub async fn status(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let args = checks::Which { repo: at.id(), r#ref: Some(r#ref), ..checks::Which::default() };
    door.call(&checks::LIST, &args, Showing::of(Window::first(0), &[])).await?;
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
    let args = checks::Which {
        repo: commit.at.id(),
        r#ref: Some(commit.r#ref),
        branch: None,
        name: check_name,
        status,
        id: None,
    };
    let (page, view) = (door.call(&checks::LIST, &args, paging.without(&[])).await?, View::of(&door).await);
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
    workflow_id: Option<String>,
    status: Option<String>,
}

/// The file and the URL of a check's workflow.
fn workflow_places(view: &View, check: &CheckRun) -> (String, String) {
    let url = view.url(&check.repo, format_args!("/actions/workflows/{}", numeric(&check.name)));
    (format!(".github/workflows/{}.yml", encoded(&check.name)), url)
}

fn workflow(view: &View, check: &CheckRun) -> Value {
    let (id, date, (path, url)) = (numeric(&check.name), time(&check.date), workflow_places(view, check));
    let site = format!("{SITE}/{}/actions/workflows/{id}", check.repo);
    json!({
        "id": id, "node_id": node_id("W", &check.name), "name": check.name, "state": "active", "created_at": date, "updated_at": date,
        "path": path, "html_url": site, "badge_url": format!("{site}/badge.svg"), "url": url,
    })
}

fn workflow_run(view: &View, check: &CheckRun) -> Value {
    let ((path, workflow_url), repo, date) =
        (workflow_places(view, check), view.repo_named(&check.repo), time(&check.date));
    let title = COMMITS.get(&view.world, &check.commit).and_then(|commit| commit.message.lines().next());
    let number = CHECK_RUNS.get(&view.world, &check.id).map(|own| CHECK_RUNS.position(&view.world, own));
    let url = view.url(&check.repo, format_args!("/actions/runs/{}", numeric(&check.id)));
    let parts = ["jobs", "logs", "check_suite", "cancel", "rerun", "artifacts"]
        .map(|name| (format!("{name}_url"), format!("{url}/{name}")));
    let own = json!({
        "head_branch": check.branch, "display_title": title, "event": "push", "run_attempt": 1, "run_number": number.unwrap_or_default() + 1,
        "workflow_id": numeric(&check.name), "path": path, "workflow_url": workflow_url, "created_at": date, "updated_at": date,
        "run_started_at": date, "head_commit": null, "repository": repo, "head_repository": repo,
    });
    joined_with(joined_with(run(view, check, "actions/runs"), own), Value::from_iter(parts))
}

fn job(view: &View, check: &CheckRun) -> Value {
    let (id, date) = (numeric(&check.id), time(&check.date));
    let [run_url, check_url] =
        ["actions/runs", "check-runs"].map(|kind| view.url(&check.repo, format_args!("/{kind}/{id}")));
    let own = json!({
        "run_id": id, "run_url": run_url, "check_run_url": check_url, "workflow_name": check.name, "head_branch": check.branch,
        "created_at": date, "started_at": date, "completed_at": check.conclusion.map(|_| date), "steps": [], "labels": [],
        "runner_id": null, "runner_name": null, "runner_group_id": null, "runner_group_name": null,
    });
    joined_with(run(view, check, "actions/jobs"), own)
}

async fn workflow_runs(
    mut door: Request<'_>,
    Runs { list: Listing { at, paging }, branch, head_sha, workflow_id, status }: Runs,
) -> Answer {
    let name = match workflow_id {
        Some(id) => Some(latest(&mut door, &at, |check| is_workflow(check, &id)).await.name),
        None => None,
    };
    let args = checks::Which { repo: at.id(), r#ref: head_sha, branch, name, status, id: None };
    let (page, view) = (door.call(&checks::LIST, &args, paging.without(SUMMARY)).await?, View::of(&door).await);
    let runs = page.page.iter().map(|check| workflow_run(&view, check)).collect_vec();
    paging.reply(&door, page.total, &json!({"total_count": page.total, "workflow_runs": runs}))
}

async fn workflows(mut door: Request<'_>, Listing { at, paging }: Listing) -> Answer {
    let (args, all) = (checks::Which { repo: at.id(), ..checks::Which::default() }, Window::first(usize::MAX));
    let (runs, view) = (door.call(&checks::LIST, &args, Showing::of(all, SUMMARY)).await?, View::of(&door).await);
    let page = paging.window().cut(runs.page.iter().unique_by(|check| &check.name), |check| workflow(&view, check));
    paging.reply(&door, page.total, &json!({"total_count": page.total, "workflows": page.page}))
}

fn unknown() -> ToolError {
    ToolError::not_found("", "there is no such run or workflow")
}

/// The latest check of the repository that `is_it`. With none the call is refused.
async fn latest(door: &mut Request<'_>, at: &At, is_it: impl Fn(&CheckRun) -> bool) -> CheckRun {
    let is_own = |check: &&CheckRun| is_it(check) && check.repo.eq_ignore_ascii_case(&at.id());
    let found = door.look(|tx| CHECK_RUNS.all(tx).rev().find(is_own).cloned()).await;
    door.or_refuse(found.ok_or_else(unknown))
}

async fn find(
    door: &mut Request<'_>,
    at: &At,
    is_it: impl Fn(&CheckRun) -> bool,
    unseen: &[&str],
) -> Result<(CheckRun, View), ToolError> {
    let args = checks::Which { id: Some(latest(door, at, is_it).await.id), repo: at.id(), ..checks::Which::default() };
    let mut page = door.call(&checks::LIST, &args, Showing::of(Window::first(1), unseen)).await?;
    Ok((page.page.pop().ok_or_else(unknown)?, View::of(door).await))
}

/// A run, its job and its check run have one id.
#[apply(arguments)]
struct Run {
    #[serde(flatten)]
    at: At,
    run_id: u64,
}

impl Run {
    async fn find(&self, door: &mut Request<'_>, unseen: &[&str]) -> Result<(CheckRun, View), ToolError> {
        find(door, &self.at, |check| u64::from(numeric(&check.id)) == self.run_id, unseen).await
    }

    async fn show(self, mut door: Request<'_>, show: fn(&View, &CheckRun) -> Value) -> Answer {
        let (check, view) = self.find(&mut door, SUMMARY).await?;
        reply(&show(&view, &check))
    }
}

async fn get_run(door: Request<'_>, run: Run) -> Answer {
    run.show(door, workflow_run).await
}

async fn get_job(door: Request<'_>, run: Run) -> Answer {
    run.show(door, job).await
}

async fn jobs(door: Request<'_>, run: Run) -> Answer {
    run.show(door, |view, check| json!({"total_count": 1, "jobs": [job(view, check)]})).await
}

async fn artifacts(door: Request<'_>, run: Run) -> Answer {
    run.show(door, |_, _| json!({"total_count": 0, "artifacts": []})).await
}

async fn annotations(door: Request<'_>, run: Run) -> Answer {
    run.show(door, |_, _| json!([])).await
}

/// A job's log is its check's summary. GitHub redirects to it, and we send it at once.
async fn log(mut door: Request<'_>, run: Run) -> Answer {
    plain_text(run.find(&mut door, &[]).await?.0.summary + "\n")
}

async fn logs(mut door: Request<'_>, run: Run) -> Answer {
    let (CheckRun { name, summary, .. }, _) = run.find(&mut door, &[]).await?;
    let name = format!("0_{}.txt", stuntbox_kit::json::shorten(&name.replace(['/', ':'], ""), 90));
    Ok(([(header::CONTENT_TYPE, "application/zip")], zip(&name, &(summary + "\n"))).into_response())
}

/// An archive of one file, which is not compressed.
fn zip(name: &str, text: &str) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    let (name, size) = (name.as_bytes(), text.len() as u32);
    // Version 2.0, a name in UTF-8, stored, and the first day that the format has.
    let kind = [20_u16, 0x800, 0, 0, 0x21].map(u16::to_le_bytes).concat();
    let facts = [kind, [crc.sum(), size, size, name.len() as u32].map(u32::to_le_bytes).concat()].concat();
    let file = [b"PK\x03\x04", &facts[..], name, text.as_bytes()].concat();
    let directory = [b"PK\x01\x02\x14\0", &facts[..], &[0; 14], name].concat();
    let places = [directory.len() as u32, file.len() as u32].map(u32::to_le_bytes).concat();
    [&file[..], &directory, b"PK\x05\x06\0\0\0\0\x01\0\x01\0", &places, &[0; 2]].concat()
}

#[apply(arguments)]
struct Workflow {
    #[serde(flatten)]
    at: At,
    workflow_id: String,
}

/// A workflow goes by its id, or by the name of its file.
fn is_workflow(check: &CheckRun, id: &str) -> bool {
    numeric(&check.name).to_string() == id || id.strip_suffix(".yml") == Some(&check.name)
}

async fn get_workflow(mut door: Request<'_>, Workflow { at, workflow_id: id }: Workflow) -> Answer {
    let (check, view) = find(&mut door, &at, |check| is_workflow(check, &id), SUMMARY).await?;
    reply(&workflow(&view, &check))
}
