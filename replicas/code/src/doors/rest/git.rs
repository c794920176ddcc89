//! The methods for git's own objects: refs, blobs, trees and commits.

use itertools::Itertools;
use serde_json::{Value, json};
use stuntbox_kit::typed::{NoOptions, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::Answer;
use stuntbox_wire::api::{Row, reply};

use super::commits::{Ref, Signers, find_branch};
use super::files::{from_base64, in_base64};
use super::render::{View, encoded, joined_with};
use super::{At, GitHub, Request, With, created, no_content, row};
use crate::doors::ids::in_repo;
use crate::git::branches::{self, Move, Tip};
use crate::git::objects::{self, STORE, Type};
use crate::git::read::{self, Browsing, COMPARE, Contents, Entry, EntryType, READ, Range};
use crate::meaning::{Masked, Unkept};
use crate::repos::{self, Named, Paged};
use crate::unprocessable;

pub fn rows() -> Vec<Row<GitHub>> {
    vec![
        row!("GET" "/git/ref/{ref}", branches::LIST, get_ref),
        row!("GET" "/git/matching-refs/{ref}", branches::LIST, matching_refs),
        row!("POST" "/git/refs", branches::CREATE, create_ref),
        row!("PATCH" "/git/refs/{ref}", branches::MOVE, update_ref),
        row!("DELETE" "/git/refs/{ref}", branches::DELETE, delete_ref),
        row!("GET" "/git/blobs/{ref}", READ, get_blob),
        row!("POST" "/git/blobs", STORE, create_blob),
        row!("GET" "/git/trees/{ref}", READ, get_tree),
        row!("POST" "/git/trees", STORE, create_tree).ignoring(&["body.tree.mode"]),
        row!("GET" "/git/commits/{ref}", COMPARE, get_git_commit),
        row!("POST" "/git/commits", STORE, create_commit),
    ]
}

impl View {
    fn git_ref(&self, Tip { branch, commit }: &Tip) -> Value {
        let (repo, name) = (&branch.repo, format!("refs/heads/{}", branch.name));
        json!({
            "ref": name, "node_id": in_repo("REF", repo, &name), "url": self.url(repo, format_args!("/git/{}", encoded(&name))),
            "object": {"type": "commit", "sha": commit.sha, "url": self.url(repo, format_args!("/git/commits/{}", commit.sha))},
        })
    }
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
    let (repo, name) = (path.id(), branch_in(&mut door, name).into());
    check_sha(&mut door, &body.sha);
    let start = |tx: &Tx| {
        let repo = repos::named(tx, &repo)?;
        objects::stored(tx, &repo.id, &body.sha, Type::Commit)?;
        Some(objects::start_of(tx, repo, &body.sha).map(|commit| commit.sha.clone()))
    };
    let Some(from) = door.look(start).await else {
        return create_branch(door, branches::New { repo, name, from: Some(body.sha) }).await;
    };
    // A branch that starts at a commit which is only stored also writes that commit's files.
    let (force, new) = (from.is_none().then_some(true), branches::New { repo, name, from });
    let which = branches::Which { repo: new.repo.clone(), branch: new.name.clone() };
    let calls = vec![
        door.prepare(&branches::CREATE, &new, NoOptions {}),
        door.prepare(&branches::MOVE, &Move { which, sha: body.sha.into(), force }, NoOptions {}),
    ];
    let moved = door.call_all(calls).await?.pop().unwrap_or_default();
    let tip = door.read(moved)?;
    created(&View::of(&door).await.git_ref(&tip))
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
        door.call(&READ, &args, Browsing { object: Some(Type::Blob), ..Browsing::default() }).await?;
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
    let blob = door.call(&STORE, &args, Unkept::default()).await?;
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
    let found = door
        .call(
            &READ,
            &args,
            Browsing { object: Some(Type::Tree), recursive: params.recursive.is_some(), ..Browsing::default() },
        )
        .await?;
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
    let (object, view) = (door.call(&STORE, &args, Unkept::default()).await?, View::of(&door).await);
    created(&tree(&view, &read::contents(&object.repo, &object.files_in(&view.world), &object.sha, "", false)?))
}

async fn get_git_commit(mut door: Request<'_>, Ref { at, r#ref }: Ref) -> Answer {
    let args = Range { repo: at.id(), r#ref: r#ref.into(), base: None };
    let found = door.call(&COMPARE, &args, Masked::of(&["files"])).await?;
    reply(&View::of(&door).await.git_commit(&found.commit))
}

#[apply(arguments)]
struct NewCommit {
    message: String,
    tree: String,
    parents: Option<Vec<String>>,
    #[serde(flatten)]
    signers: Signers,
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
    let object = door.call(&STORE, &args, Unkept { unkept: body.signers.unkept() }).await?;
    created(&View::of(&door).await.git_commit(&door.look(|tx| object.as_commit(tx)).await))
}
