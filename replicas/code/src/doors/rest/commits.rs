//! The methods for branches and commits.

use itertools::Itertools;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{Instant, apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::pulls::{diff_reply, wants_diff};
use super::render::{SITE, View, encoded, joined_with};
use super::repos::{Listing, Search};
use super::{At, GitHub, Request, row};
use crate::git::branches::{self, Tip};
use crate::git::read::{COMPARE, Comparison, History, LIST_COMMITS, Range};
use crate::meaning::Masked;
use crate::repos::{Named, Paged};

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("GET /search/commits", LIST_COMMITS.name, search_commits),
        row!("GET" "/branches", branches::LIST, list_branches),
        row!("GET" "/branches/{branch}", branches::LIST, get_branch),
        row!("GET" "/commits", LIST_COMMITS, list_commits),
        row!("GET" "/commits/{ref}", COMPARE, get_commit).ignoring(&["page", "per_page"]),
        row!("GET" "/compare/{ref}", COMPARE, compare).ignoring(&["page", "per_page"]),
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
struct Signature {
    name: Option<String>,
    email: Option<String>,
    date: Option<String>,
}

/// Whom a commit is said to be by. Here it is always the user's.
#[apply(arguments)]
pub struct Signers {
    author: Option<Signature>,
    committer: Option<Signature>,
}

impl Signers {
    pub fn unkept(self) -> Option<String> {
        let both = self.author.into_iter().chain(self.committer);
        both.flat_map(|one| [one.name, one.email]).flatten().reduce(|all, text| format!("{all} {text}"))
    }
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

pub async fn find_branch(door: &mut Request<'_>, at: &At, name: &str) -> Result<(Tip, View), ToolError> {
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

async fn changes(
    door: &mut Request<'_>,
    at: &At,
    head: &str,
    base: Option<&str>,
) -> Result<(Comparison, View, Vec<Value>), ToolError> {
    let args = Range { repo: at.id(), r#ref: head.into(), base: base.map(str::to_owned) };
    let (found, view) = (door.call(&COMPARE, &args, Masked::default()).await?, View::of(door).await);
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
