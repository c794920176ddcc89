//! The methods for files and folders, and the host for raw files.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::commits::Signers;
use super::render::{SITE, View, encoded, joined_with};
use super::repos::Search;
use super::{At, GitHub, RAW_HOST, Request, With, plain_text, row};
use crate::git::read::{self, Browsing, Entry, EntryType, Hit, READ, SEARCH};
use crate::git::write::{COMMIT, Several, WRITE, Write, Writing, Written};
use crate::git::{self, File};
use crate::repos;

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        Row::new("GET /search/code", SEARCH.name, search_code).ignoring(&["sort", "order"]),
        row!("GET" "/readme", READ, readme),
        row!("GET" "/contents/{path}", READ, get_contents),
        row!("PUT" "/contents/{path}", WRITE, put_contents),
        row!("DELETE" "/contents/{path}", COMMIT, delete_contents),
    ]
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
pub fn in_base64(text: &str) -> String {
    BASE64_STANDARD.encode(text).as_bytes().chunks(60).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

pub fn from_base64(encoded: &str) -> Result<String, ToolError> {
    let bytes = BASE64_STANDARD.decode(encoded.split_ascii_whitespace().join(""));
    let bytes = bytes.map_err(|_| ToolError::new(422, "not_base64", "content is not valid Base64"))?;
    String::from_utf8(bytes).map_err(|_| ToolError::unsupported("a file that is not text is not in this replica"))
}

impl View {
    /// `version` is the branch or the sha at which it was read.
    fn contents_url(&self, entry: &Entry, version: &str) -> String {
        self.url(&entry.repo, format_args!("/contents/{}?ref={}", encoded(&entry.path), encoded(version)))
    }

    pub fn entry(&self, entry: &Entry, version: &str) -> Value {
        let (Entry { repo, sha, .. }, path, is_file) = (entry, encoded(&entry.path), entry.r#type == EntryType::File);
        let (url, kind, version) =
            (self.contents_url(entry, version), if is_file { "blob" } else { "tree" }, encoded(version));
        let git = self.url(repo, format_args!("/git/{kind}s/{sha}"));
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
        Some(text) if door.head.header("accept").is_some_and(|accept| accept.contains(".raw")) => plain_text(text),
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
    plain_text(
        door.call(&READ, &args, Browsing::default())
            .await?
            .content
            .ok_or_else(|| ToolError::not_found("", "that is a folder"))?,
    )
}

#[apply(arguments)]
pub struct Saving {
    pub message: String,
    pub content: String,
    pub branch: Option<String>,
    /// That of the file which this replaces. It is needed if there is one.
    pub sha: Option<String>,
    #[serde(flatten)]
    pub signers: Signers,
}

/// A branch may be given as its ref.
fn short_name(branch: String) -> String {
    branch.strip_prefix("refs/heads/").map(str::to_owned).unwrap_or(branch)
}

/// The content is text.
pub async fn save(
    mut door: Request<'_>,
    Place { at, path }: Place,
    Saving { message, content, branch, sha, signers }: Saving,
) -> Answer {
    let (message, branch) = (Some(message), branch.map(short_name));
    let args = Write { repo: at.id(), path: path.into(), content, message, branch, sha };
    let (Written { commit, sha, is_new }, view) =
        (door.call(&WRITE, &args, Writing { needs_sha: true, unkept: signers.unkept() }).await?, View::of(&door).await);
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

pub async fn commit_files(mut door: Request<'_>, args: Several, options: Writing) -> Answer {
    let written = door.call(&COMMIT, &Several { branch: args.branch.map(short_name), ..args }, options).await?;
    reply(&json!({"content": null, "commit": View::of(&door).await.git_commit(&written.commit)}))
}

#[apply(arguments)]
struct Deleting {
    message: String,
    sha: String,
    branch: Option<String>,
    #[serde(flatten)]
    signers: Signers,
}

async fn delete_contents(door: Request<'_>, With { path, body }: With<Place, Deleting>) -> Answer {
    let (files, message, sha) = (vec![File::new(&path.path, None)], Some(body.message), Some(body.sha));
    let options = Writing { needs_sha: true, unkept: body.signers.unkept() };
    commit_files(door, Several { repo: path.at.id(), files, message, branch: body.branch, sha }, options).await
}

pub async fn search_code(mut door: Request<'_>, Search { q, paging }: Search) -> Answer {
    let has_lines =
        *door.vendor == GitHub::Hosted || door.head.header("accept").is_some_and(|it| it.contains("text-match"));
    let options = paging.without(if has_lines { &[] } else { &["page.lines"] });
    let (page, view) = (door.call(&SEARCH, &read::Words { query: q.into() }, options).await?, View::of(&door).await);
    let show = |Hit { entry, lines }: &Hit| {
        let version = view.version(&entry.repo, None);
        let (own, url) = (view.entry(entry, &version), view.contents_url(entry, &version));
        let of_line = |line: &read::Line| {
            let word = String::from_iter(line.text.chars().take(line.end).skip(line.start));
            json!({
                "object_url": url, "object_type": "FileContent", "property": "content", "fragment": line.text,
                "matches": [{"text": word, "indices": [line.start, line.end]}],
            })
        };
        let lines = has_lines.then(|| json!({"text_matches": lines.iter().map(of_line).collect_vec()}));
        joined_with(joined_with(&own, lines), json!({"repository": view.repo_named(&entry.repo)}))
    };
    paging.found(&door, page.total, page.page.iter().map(show))
}
