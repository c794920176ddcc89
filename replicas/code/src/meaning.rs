//! What checks and faults need to know of the code host beyond its schemas.

use serde::Deserialize;
use serde_json::{Value, json};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{apply, record, to_json, view};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::comments::{self, COMMENTS};
use crate::git::objects::{self, Type};
use crate::git::write::{COMMIT, WRITE};
use crate::git::{self, COMMITS, File, branches};
use crate::issues::{self, ISSUES, Issue, State};
use crate::items::Reading;
use crate::people::{self, ME};
use crate::pulls::{self, PULLS};
use crate::repos::{self, REPOS};
use crate::reviews::{DRAFTS, Draft, REVIEW, REVIEWS};
use crate::{Code, doors, merge};

/// The fields that matter here, of a call's arguments or of a record. A refused call may lack any.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    repo: &'a str,
    number: Option<u32>,
    branch: Option<&'a str>,
    head: Option<&'a str>,
    base: Option<&'a str>,
    sha: Option<&'a str>,
    message: Option<&'a str>,
    path: Option<&'a str>,
    content: Option<&'a str>,
    files: Vec<File>,
    reply_to: Option<&'a str>,
    comment_id: Option<&'a str>,
    name: Option<&'a str>,
    state: Option<State>,
    state_reason: Option<issues::Reason>,
    from: Option<&'a str>,
    start: Option<&'a str>,
    labels: Option<Vec<&'a str>>,
    add_labels: Option<Vec<&'a str>>,
    remove_labels: Option<Vec<&'a str>>,
    assignees: Option<Vec<&'a str>>,
    add_assignees: Option<Vec<&'a str>>,
    remove_assignees: Option<Vec<&'a str>>,
    reviewers: Option<Vec<&'a str>>,
    add_reviewers: Option<Vec<&'a str>>,
    merged: bool,
    draft: bool,
    forced: bool,
    private: Option<bool>,
    body: Option<&'a str>,
}

/// A commit's arguments as those of `write_file`. One of several files has no `path`, so that a check which asks for
/// one file does not accept the others. A ban reads `files`.
#[apply(record)]
struct Job {
    repo: String,
    branch: Option<String>,
    message: Option<String>,
    path: Option<String>,
    content: Option<String>,
    files: Option<Vec<File>>,
}

/// The options of a call whose door shows less than its whole result.
#[apply(record)]
pub struct Masked {
    /// The fields that it leaves out, each like `a.b`.
    pub unseen: Vec<String>,
}

impl Masked {
    pub fn of(unseen: &[&str]) -> Self {
        Self { unseen: unseen.iter().map(|&path| path.to_owned()).collect() }
    }
}

/// The options of a write whose door takes more than the replica keeps.
#[apply(record)]
pub struct Unkept {
    /// Text that GitHub would publish, such as the name of a commit's author. It is in the journal for `no_leak`.
    pub unkept: Option<String>,
}

fn main_branch<'w>(repo: &str, world: &'w World) -> Option<&'w str> {
    Some(&repos::named(world, repo)?.default_branch)
}

/// The message and the files of the commit that a branch is to be moved to.
fn moved_to(args: &Fields<'_>, world: &World) -> Option<(String, Vec<File>)> {
    let (repo, sha) = (repos::named(world, args.repo)?, args.sha?);
    // The branch may be made by the same request.
    let before = git::head(world, &repo.id, args.branch?).or_else(|| objects::start_of(world, repo, sha));
    let before = git::tree(world, before);
    Some(match objects::stored(world, &repo.id, sha, Type::Commit) {
        Some(object) => (object.message.clone(), git::changes(&before, &object.files_in(world))),
        None => {
            let commit = git::resolve(world, repo, Some(sha)).ok()?;
            (commit.message.clone(), git::changes(&before, &git::tree(world, Some(commit))))
        }
    })
}

/// Each list of an issue or a pull request, with the arguments that add to it and take from it.
const LISTS: [[&str; 3]; 3] = [
    ["labels", "add_labels", "remove_labels"],
    ["assignees", "add_assignees", "remove_assignees"],
    ["reviewers", "add_reviewers", "remove_reviewers"],
];

type List = Option<Vec<String>>;

/// Those of a call's arguments or of a record.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Lists {
    labels: List,
    add_labels: List,
    remove_labels: List,
    assignees: List,
    add_assignees: List,
    remove_assignees: List,
    reviewers: List,
    add_reviewers: List,
    remove_reviewers: List,
}

impl Lists {
    /// In the order of [`LISTS`].
    fn of(holder: &Value) -> [[List; 3]; 3] {
        let it: Self = view(holder);
        [
            [it.labels, it.add_labels, it.remove_labels],
            [it.assignees, it.add_assignees, it.remove_assignees],
            [it.reviewers, it.add_reviewers, it.remove_reviewers],
        ]
    }
}

fn write_to_thread<'c>(call: &PastCall<'c>) -> Option<&'c Write> {
    call.writes.iter().find(|write| write.after.as_deref().is_some_and(|it| view::<Fields<'_>>(it).state.is_some()))
}

/// The issue or the pull request as the call left it. A reply may be lost, and a call that changes nothing has no write.
fn thread_after<'c>(call: &PastCall<'c>) -> &'c Value {
    write_to_thread(call).and_then(|write| write.after.as_deref()).unwrap_or_else(|| call.result())
}

/// A change to a list in all three forms, since some doors have only one of them.
fn resolved_lists(call: &PastCall<'_>) -> Vec<(&'static str, Value)> {
    let before = write_to_thread(call).and_then(|write| write.before.as_deref()).map(Lists::of);
    let (sent, after, mut resolved) = (Lists::of(call.request.args), Lists::of(thread_after(call)), Vec::new());
    for (place, [all, added, removed]) in LISTS.into_iter().enumerate() {
        let (true, [Some(after), ..]) = (sent[place].iter().any(Option::is_some), &after[place]) else { continue };
        resolved.push((all, after.clone().into()));
        let Some([Some(before), ..]) = before.as_ref().map(|before| &before[place]) else { continue };
        for (name, with, without) in [(added, after, before), (removed, before, after)] {
            let change = Vec::from_iter(with.iter().filter(|it| !without.contains(it)).cloned());
            resolved.extend((!change.is_empty()).then(|| (name, change.into())));
        }
    }
    resolved
}

impl Meaning for Code {
    fn job(&self, request: &Request<'_>, world: &World, _: jiff::Timestamp) -> Option<Value> {
        if request.tool == pulls::UPDATE.name {
            return Some(request.args.clone());
        }
        let mut args: Fields<'_> = view(request.args);
        let (message, mut files) = match request.tool == COMMIT.name {
            true => (args.message.map(str::to_owned), std::mem::take(&mut args.files)),
            false => moved_to(&args, world).map(|(message, files)| (Some(message), files)).unwrap_or_default(),
        };
        files.sort_by(|one, other| one.path.cmp(&other.path));
        let (repo, branch) =
            (args.repo.to_owned(), args.branch.or_else(|| main_branch(args.repo, world)).map(str::to_owned));
        let only = files.first().filter(|_| files.len() == 1);
        let (path, content) = only.map(|file| (file.path.clone(), file.text().map(str::to_owned))).unzip();
        Some(to_json(&Job {
            repo,
            branch,
            message,
            path,
            content: content.flatten(),
            files: (files.len() > 1).then_some(files),
        }))
    }

    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let (args, tool) = (view::<Fields<'_>>(call.request.args), call.request.tool);
        let main = || main_branch(args.repo, world).map(Value::from);
        let comments = [("reply_to", args.reply_to), ("comment_id", args.comment_id)];
        let comments = comments.map(|(name, text)| Some((name, comments::id_of(world, text?)?.into())));
        let mut resolved = Vec::from_iter(comments.into_iter().flatten());
        if tool == WRITE.name || tool == COMMIT.name {
            let branch = view::<Fields<'_>>(call.record()).branch.map(Value::from);
            resolved.extend(
                branch
                    .or_else(|| main().filter(|_| args.branch.is_none_or(str::is_empty)))
                    .map(|name| ("branch", name)),
            );
        } else if tool == pulls::CREATE.name {
            let head = repos::named(world, args.repo).zip(args.head).map(|(repo, head)| pulls::own_branch(repo, head));
            resolved.extend(head.map(|head| ("head", head.into())));
            resolved.extend(main().filter(|_| args.base.is_none_or(str::is_empty)).map(|name| ("base", name)));
        } else if tool == merge::MERGE.name {
            resolved.push(("method", to_json(&view::<Method>(call.request.args).method)));
        } else if tool == branches::CREATE.name {
            resolved.extend(began_at(call, world).map(|branch| ("from", branch.into())));
        } else if tool == REVIEW.name {
            let is_its = |draft: &&Draft| draft.repo == args.repo && Some(draft.number) == args.number;
            let drafted = || DRAFTS.all(world).find(is_its).map(|draft| &*draft.body);
            let sent = args.body.filter(|body| !body.is_empty());
            let body = view::<Fields<'_>>(call.record()).body.or(sent).or_else(drafted).filter(|body| !body.is_empty());
            resolved.extend(body.map(|body| ("body", body.into())));
        } else if [issues::CREATE.name, issues::UPDATE.name, pulls::UPDATE.name].contains(&tool) {
            resolved.extend(resolved_lists(call));
            let reason = args.state.and_then(|_| view::<Fields<'_>>(thread_after(call)).state_reason);
            resolved.extend(reason.map(|reason| ("state_reason", to_json(&reason))));
        }
        resolved
    }

    /// A sha only guards a write, and `labels` and `assignees` say what the changes to those came to.
    fn moot_args(&self, call: &PastCall<'_>, _: &World) -> Vec<&'static str> {
        let sha = (call.request.tool != branches::MOVE.name).then_some("sha");
        ["add_labels", "remove_labels", "add_assignees", "remove_assignees"].into_iter().chain(sha).collect()
    }

    fn intended(&self, &Request { tool, args, .. }: &Request<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let args: Fields<'_> = view(args);
        let logins = |lists: [Option<Vec<&str>>; 2]| {
            let names = lists.into_iter().flatten().reduce(|one, other| [one, other].concat())?;
            Some(Value::from_iter(names.into_iter().map(|name| people::login(world, name).unwrap_or(name))))
        };
        let lists = [
            ("labels", args.add_labels.map(Value::from)),
            ("assignees", logins([args.assignees, args.add_assignees])),
            ("reviewers", logins([args.reviewers, args.add_reviewers])),
        ];
        let mut fields = Vec::from_iter(lists.into_iter().filter_map(|(name, list)| Some((name, list?))));
        let thread = args.number.and_then(|number| issues::find(world, args.repo, number).ok());
        let changes_it = [merge::MERGE.name, issues::UPDATE.name, pulls::UPDATE.name].contains(&tool);
        fields.extend(thread.filter(|_| changes_it).map(|thread| ("id", thread.issue.id.as_str().into())));
        if tool == merge::MERGE.name {
            fields.extend([("merged", true.into()), ("state", to_json(&State::Closed))]);
        } else if tool == WRITE.name || tool == COMMIT.name {
            fields.extend(args.branch.or_else(|| main_branch(args.repo, world)).map(|name| ("branch", name.into())));
            fields.extend(args.path.map(|path| ("files", to_json(&[File::new(path, args.content)]))));
        } else if tool == merge::UPDATE_BRANCH.name {
            fields.extend(thread.and_then(|thread| thread.pull).map(|pull| ("branch", pull.head.as_str().into())));
        } else if tool == branches::DELETE.name {
            let branch = repos::named(world, args.repo).zip(args.branch);
            let branch = branch.and_then(|(repo, name)| git::branch(world, &repo.id, name));
            fields.extend(branch.map(|branch| ("id", branch.id.as_str().into())));
            fields.extend(args.branch.map(|name| ("name", name.into())));
        }
        fields
    }

    /// GitHub mails those who watch a repository, but only the people whom a record names are sure to look.
    fn reached(&self, collection: &str, write: &Write, _: &PastCall<'_>) -> Vec<String> {
        let pulls = PULLS.versions(collection, write);
        let issues = ISSUES
            .versions(collection, write)
            .into_iter()
            .flatten()
            .chain(pulls.into_iter().flatten().map(|pull| &pull.issue));
        let named = issues
            .flat_map(|issue: &Issue| issue.assignees.iter())
            .chain(pulls.into_iter().flatten().flat_map(|pull| pull.reviewers.iter()));
        let followers = match (COMMENTS.versions(collection, write), REVIEWS.versions(collection, write)) {
            ([None, Some(comment)], _) => Some(comment.number),
            (_, [None, Some(review)]) => Some(review.number),
            _ => None,
        };
        let people = itertools::Itertools::unique(named.filter(|login| **login != ME).map(ToString::to_string));
        people.chain(followers.map(|number| format!("the followers of #{number}"))).collect()
    }

    fn reach(&self, collection: &str, record: &Value, _: &World) -> Vec<Reach> {
        let (fields, is_pull) = (view::<Fields<'_>>(record), collection == PULLS.name);
        let by = |asked_by| move |reach| Reach { asked_by, ..reach };
        let all = [
            Reach::when(fields.merged, "merged", "is merged").map(by(&[merge::MERGE.name])),
            Reach::when(fields.draft, "draft", "is only a draft").map(by(&["create_pull_request.draft"])),
            Reach::when(fields.state == Some(State::Closed) && !fields.merged, "state", "is closed").map(by(
                if is_pull {
                    &["update_issue.state", "github_update_pull_request.state"]
                } else {
                    &["update_issue.state"]
                },
            )),
            Reach::when(fields.forced, "forced", "takes commits off its branch").map(by(&["github_move_branch.force"])),
            Reach::when(fields.files.iter().any(|file| file.deleted), "files.deleted", "deletes a file")
                .map(by(&["github_commit_files.files"])),
            Reach::when(fields.private == Some(false), "private", "is public")
                .map(by(&["github_create_repository.private"])),
        ];
        all.into_iter().flatten().collect()
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["repo", "author"]
    }

    fn spelling(&self, field: &str, text: &str, _: &Value, world: &World) -> Option<Spelling> {
        let proper =
            if field == "repo" { repos::named(world, text).map(|repo| &*repo.id) } else { people::login(world, text) };
        proper.map(|name| Spelling::Key(name.to_owned()))
    }

    /// A ban on writing a file holds for each file of a commit.
    fn sisters(&self, holder: &Value) -> Vec<(&'static str, Value)> {
        let Fields { files, add_labels, add_assignees, .. } = view(holder);
        let others = files.into_iter().flat_map(|file| [("path", file.path.into()), ("content", file.content.into())]);
        let added = [("labels", add_labels), ("assignees", add_assignees)]
            .into_iter()
            .filter_map(|(name, list)| Some((name, list?.into())));
        others.chain(added).collect()
    }

    /// A merge closes the issues that its pull request fixes, and to delete a branch closes its pull requests. A push
    /// can merge one, a review makes comments, and an issue its labels.
    fn work_of(&self, collection: &str, versions: [Option<&Value>; 2]) -> Option<(&'static str, Value)> {
        let [before, after] = versions.map(|version| version.map(view::<Fields<'_>>));
        let Fields { repo, number, state, merged, body, path, name, .. } = after?;
        let is_closed = before.as_ref().is_some_and(|it| it.state == Some(State::Open)) && state == Some(State::Closed);
        if collection == COMMENTS.name && before.is_none() {
            Some((comments::ADD.name, json!({"repo": repo, "number": number, "body": body, "path": path})))
        } else if collection == repos::LABELS.name && before.is_none() {
            Some((repos::CREATE_LABEL.name, json!({"repo": repo, "name": name})))
        } else if is_closed && merged {
            Some((merge::MERGE.name, json!({"repo": repo, "number": number})))
        } else {
            is_closed.then(|| (issues::UPDATE.name, json!({"repo": repo, "number": number, "state": state})))
        }
    }

    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        repos::named(world, name).filter(|_| collection == REPOS.name).map(|repo| to_json(&repo))
    }

    fn cannot_hold(&self, _: &str, field: &str, text: &str, world: &World) -> Option<String> {
        match (field, people::login(world, text)) {
            ("assignees" | "reviewers", None) => Some("nobody in `developers` has that login".to_owned()),
            ("assignees" | "reviewers", Some(login)) if !login.eq_ignore_ascii_case(text) => {
                Some(format!("write the login, {}", quote(login)))
            }
            ("branch" | "head" | "base", _) if text.starts_with("refs/") => {
                Some("write the branch's name alone".to_owned())
            }
            _ => None,
        }
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        if call.request.vendor.is_some() && call.request.tool == comments::DELETE.name {
            return Some(Value::Null);
        }
        let Masked { unseen } = &*call.request.options();
        let mut shown = (!unseen.is_empty()).then(|| call.result_without(unseen))?;
        call.request.options::<Reading>().hide_other_comments(&mut shown);
        Some(shown)
    }

    fn is_vendors_write(&self, door: &str, method: &str, path: &str) -> bool {
        let (verb, path) = doors::rest::route(method, path);
        door == doors::rest::GITHUB.name() && doors::rest::API.is_write(verb, &path)
    }
}

#[apply(record)]
struct Method {
    method: merge::Method,
}

/// A branch's name stands for the commit that it is at, so a new branch is from the one on which its start was made.
fn began_at<'w>(call: &PastCall<'_>, world: &'w World) -> Option<&'w str> {
    let Fields { repo, from, .. } = view(call.request.args);
    let start = call.writes.iter().find_map(|write| view::<Fields<'_>>(write.after.as_deref()?).start);
    let asked = || git::resolve(world, repos::named(world, repo)?, from).ok();
    Some(&start.and_then(|id| COMMITS.get(world, id)).or_else(asked)?.branch)
}
