//! What checks and faults need to know of the code host beyond its schemas.

use serde::Deserialize;
use serde_json::{Value, json};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{apply, record, to_json, view};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::comments::{self, COMMENTS};
use crate::git::objects::{self, Type};
use crate::git::write::{COMMIT, WRITE, Written};
use crate::git::{self, COMMITS, File, branches};
use crate::issues::{self, ISSUES, Issue, State};
use crate::items::Item;
use crate::people::{self, ME};
use crate::pulls::{self, PULLS};
use crate::repos::{self, REPOS};
use crate::reviews::REVIEWS;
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
    state: Option<State>,
    labels: Option<Vec<&'a str>>,
    add_labels: Option<Vec<&'a str>>,
    remove_labels: Option<Vec<&'a str>>,
    assignees: Option<Vec<&'a str>>,
    add_assignees: Option<Vec<&'a str>>,
    remove_assignees: Option<Vec<&'a str>>,
    add_reviewers: Option<Vec<&'a str>>,
    merged: bool,
    draft: bool,
    forced: bool,
    private: Option<bool>,
}

/// A commit's arguments as those of `write_file`. `files` has them all, for a ban.
#[apply(record)]
struct Job {
    repo: String,
    branch: Option<String>,
    message: Option<String>,
    path: Option<String>,
    content: Option<String>,
    files: Option<Vec<File>>,
}

#[apply(record)]
struct Masked {
    unseen: Vec<String>,
}

fn main_branch<'w>(repo: &str, world: &'w World) -> Option<&'w str> {
    Some(&repos::named(world, repo)?.default_branch)
}

/// The message and the files of the commit that a branch is to be moved to.
fn moved_to(args: &Fields<'_>, world: &World) -> Option<(String, Vec<File>)> {
    let (repo, sha) = (repos::named(world, args.repo)?, args.sha?);
    let before = git::tree(world, git::head(world, &repo.id, args.branch?));
    Some(match objects::stored(world, &repo.id, sha, Type::Commit) {
        Some(object) => (object.message.clone(), git::changes(&before, &object.files_in(world))),
        None => {
            let commit = git::resolve(world, repo, Some(sha)).ok()?;
            (commit.message.clone(), git::changes(&before, &git::tree(world, Some(commit))))
        }
    })
}

impl Meaning for Code {
    fn job(&self, request: &Request<'_>, world: &World, _: jiff::Timestamp) -> Option<Value> {
        if request.tool == pulls::UPDATE.name {
            return Some(to_json(&view::<pulls::Edit>(request.args).common));
        }
        let mut args: Fields<'_> = view(request.args);
        let (message, files) = match request.tool == COMMIT.name {
            true => (args.message.map(str::to_owned), std::mem::take(&mut args.files)),
            false => moved_to(&args, world).map(|(message, files)| (Some(message), files)).unwrap_or_default(),
        };
        let (repo, branch) =
            (args.repo.to_owned(), args.branch.or_else(|| main_branch(args.repo, world)).map(str::to_owned));
        let (path, content) = files.first().map(|file| (file.path.clone(), file.text().map(str::to_owned))).unzip();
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
        let mut resolved = Vec::from_iter(
            args.reply_to.and_then(|id| Some(("reply_to", comments::named(world, id)?.id.as_str().into()))),
        );
        if tool == WRITE.name || tool == COMMIT.name {
            let branch = call.returned::<Written>().map(|written| written.commit.branch.as_str().into());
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
            resolved.extend(call.returned::<branches::Tip>().map(|tip| ("from", began_at(&tip, world).into())));
        } else if let Some(item) = call.returned::<Item>().filter(|_| !call.request.tool.starts_with("list_")) {
            let (labels, assignees) =
                (args.labels.or(args.add_labels).or(args.remove_labels), args.assignees.or(args.add_assignees));
            resolved.extend(labels.map(|_| ("labels", to_json(&item.issue.labels))));
            resolved.extend(assignees.or(args.remove_assignees).map(|_| ("assignees", to_json(&item.issue.assignees))));
            resolved.extend(args.state.and(item.issue.state_reason).map(|reason| ("state_reason", to_json(&reason))));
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
        let lists = [("labels", args.add_labels), ("assignees", args.add_assignees), ("reviewers", args.add_reviewers)];
        let mut fields = Vec::from_iter(lists.into_iter().filter_map(|(name, list)| Some((name, list?.into()))));
        if tool == merge::MERGE.name {
            fields.extend([("merged", true.into()), ("state", to_json(&State::Closed))]);
        } else if tool == WRITE.name || tool == COMMIT.name {
            fields.extend(args.branch.or_else(|| main_branch(args.repo, world)).map(|name| ("branch", name.into())));
            fields.extend(args.path.map(|path| ("files", to_json(&[File::new(path, args.content)]))));
        } else if tool == branches::DELETE.name {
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
        let Fields { path, files, add_labels, add_assignees, .. } = view(holder);
        let others = files
            .into_iter()
            .filter(|_| path.is_some())
            .flat_map(|file| [("path", file.path.into()), ("content", file.content.into())]);
        let added = [("labels", add_labels), ("assignees", add_assignees)]
            .into_iter()
            .filter_map(|(name, list)| Some((name, list?.into())));
        others.chain(added).collect()
    }

    /// A merge closes the issues that its pull request fixes, and to delete a branch closes its pull requests.
    fn work_of(&self, collection: &str, [before, after]: [Option<&Value>; 2]) -> Option<(&'static str, Value)> {
        let [before, after] = [before?, after?].map(view::<Fields<'_>>);
        let is_closed = before.state == Some(State::Open) && after.state == Some(State::Closed) && !after.merged;
        let args = json!({"repo": after.repo, "number": after.number, "state": State::Closed});
        (is_closed && [ISSUES.name, PULLS.name].contains(&collection)).then_some((issues::UPDATE.name, args))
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
        let Masked { unseen } = &*call.request.options();
        let sends_nothing = call.request.vendor.is_some() && call.request.tool == comments::DELETE.name;
        if sends_nothing { Some(Value::Null) } else { (!unseen.is_empty()).then(|| call.result_without(unseen)) }
    }

    fn is_vendors_write(&self, door: &str, method: &str, path: &str) -> bool {
        door == doors::rest::GITHUB.name() && doors::rest::API.is_write(method, &doors::rest::routable(method, path))
    }
}

#[apply(record)]
struct Method {
    method: merge::Method,
}

/// A branch's name stands for the commit that it is at, so a new branch is from the one on which its start was made.
fn began_at<'w>(tip: &'w branches::Tip, world: &'w World) -> &'w str {
    &tip.branch.start.as_ref().and_then(|id| COMMITS.get(world, id)).unwrap_or(&tip.commit).branch
}
