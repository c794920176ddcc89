//! Records as GitHub's REST API shows them.

use std::fmt;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use stuntbox_kit::World;
use stuntbox_kit::typed::{Instant, object, to_json, word};

use super::{GitHub, Request};
use crate::comments::{COMMENTS, Comment};
use crate::doors::ids::{self, in_repo, node_id, numeric};
use crate::git::{Commit, FileDiff};
use crate::issues::{self, State};
use crate::items::{Item, Pull};
use crate::merge::MergeState;
use crate::people::{DEVELOPERS, Developer, ME};
use crate::pulls;
use crate::repos::{self, Label, REPOS, Repo};
use crate::reviews::Review;

pub const SITE: &str = "https://github.com";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Each field's name, and what follows the record's own URL in it.
type Ends = &'static [(&'static str, &'static str)];

const OF_USER: Ends = &[
    ("followers_url", "/followers"),
    ("following_url", "/following{/other_user}"),
    ("gists_url", "/gists{/gist_id}"),
    ("starred_url", "/starred{/owner}{/repo}"),
    ("subscriptions_url", "/subscriptions"),
    ("organizations_url", "/orgs"),
    ("repos_url", "/repos"),
    ("events_url", "/events{/privacy}"),
    ("received_events_url", "/received_events"),
    ("avatar_url", "/avatar"),
    ("url", ""),
];
const OF_ISSUE: Ends = &[
    ("labels_url", "/labels{/name}"),
    ("comments_url", "/comments"),
    ("events_url", "/events"),
    ("timeline_url", "/timeline"),
    ("url", ""),
];
const OF_REPO: Ends = &[
    ("archive_url", "/{archive_format}{/ref}"),
    ("assignees_url", "/assignees{/user}"),
    ("blobs_url", "/git/blobs{/sha}"),
    ("branches_url", "/branches{/branch}"),
    ("collaborators_url", "/collaborators{/collaborator}"),
    ("comments_url", "/comments{/number}"),
    ("commits_url", "/commits{/sha}"),
    ("compare_url", "/compare/{base}...{head}"),
    ("contents_url", "/contents/{+path}"),
    ("contributors_url", "/contributors"),
    ("deployments_url", "/deployments"),
    ("downloads_url", "/downloads"),
    ("events_url", "/events"),
    ("forks_url", "/forks"),
    ("git_commits_url", "/git/commits{/sha}"),
    ("git_refs_url", "/git/refs{/sha}"),
    ("git_tags_url", "/git/tags{/sha}"),
    ("hooks_url", "/hooks"),
    ("issue_comment_url", "/issues/comments{/number}"),
    ("issue_events_url", "/issues/events{/number}"),
    ("issues_url", "/issues{/number}"),
    ("keys_url", "/keys{/key_id}"),
    ("labels_url", "/labels{/name}"),
    ("languages_url", "/languages"),
    ("merges_url", "/merges"),
    ("milestones_url", "/milestones{/number}"),
    ("notifications_url", "/notifications{?since,all,participating}"),
    ("pulls_url", "/pulls{/number}"),
    ("releases_url", "/releases{/id}"),
    ("stargazers_url", "/stargazers"),
    ("statuses_url", "/statuses/{sha}"),
    ("subscribers_url", "/subscribers"),
    ("subscription_url", "/subscription"),
    ("tags_url", "/tags"),
    ("teams_url", "/teams"),
    ("trees_url", "/git/trees{/sha}"),
    ("url", ""),
];

/// The fields that lead from a record to its parts.
struct Links(String, Ends);

impl Serialize for Links {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.1.iter().map(|(name, end)| (name, [&self.0, *end].concat())))
    }
}

/// In UTC, and in whole seconds.
pub fn time(instant: &Instant) -> Timestamp {
    Timestamp::from_second(instant.time.as_second()).unwrap_or(instant.time)
}

pub fn encoded(path: &str) -> impl fmt::Display {
    utf8_percent_encode(path, IN_PATH)
}

pub fn site_url(repo: &str, number: u32, is_pull: bool) -> String {
    format!("{SITE}/{repo}/{}/{number}", if is_pull { "pull" } else { "issues" })
}

pub fn is_organization(login: &str, world: &World) -> bool {
    login != ME && DEVELOPERS.get(world, login).is_none() && REPOS.all(world).any(|repo| repo.parts().0 == login)
}

pub fn association(login: &str, world: &World) -> &'static str {
    if login == ME || DEVELOPERS.get(world, login).is_some_and(|one| !one.outside) { "MEMBER" } else { "NONE" }
}

/// Whom a reply is for. Its world has the labels, people and repositories that a result only names.
pub struct View {
    /// Clients follow the URLs in a reply, and some insist that those begin as their own did.
    pub api: String,
    pub world: World,
    /// The hosted server leaves out the lists of links.
    has_links: bool,
}

impl View {
    pub async fn of(door: &Request<'_>) -> Self {
        let has_links = *door.vendor == GitHub::Rest;
        let api = if has_links { door.head.origin() } else { "https://api.github.com".to_owned() };
        Self { api, world: door.look(|tx| World::clone(tx)).await, has_links }
    }

    fn links(&self, url: String, ends: Ends) -> Links {
        Links(url, if self.has_links { ends } else { &[] })
    }

    pub fn url(&self, repo: &str, rest: impl fmt::Display) -> String {
        format!("{}/repos/{repo}{rest}", self.api)
    }

    pub fn user<'a>(&self, login: &'a str) -> impl Serialize + use<'a> {
        object! {
            login: login, id: numeric(login), node_id: node_id("U", login), html_url: [SITE, "/", login].concat(),
            #[serde(flatten)] links: self.links([&self.api, "/users/", login].concat(), OF_USER),
            gravatar_id: "", #[serde(rename = "type")] kind: if is_organization(login, &self.world) { "Organization" } else { "User" },
            site_admin: false,
        }
    }

    pub fn users<'a, T: AsRef<str>>(&self, logins: &'a [T]) -> Vec<impl Serialize + use<'a, T>> {
        logins.iter().map(|login| self.user(login.as_ref())).collect()
    }

    pub fn profile(&self, person: &Developer) -> Value {
        let joined = "2020-01-06T17:00:00Z";
        let own = json!({
            "name": person.name, "email": person.email, "bio": null, "blog": "", "company": null, "hireable": null,
            "location": null, "followers": 0, "following": 0, "public_gists": 0, "public_repos": 0,
            "created_at": joined, "updated_at": joined,
        });
        joined_with(self.user(&person.id), own)
    }

    pub fn repo(&self, repo: &Repo) -> Value {
        let ((owner, name), site, prefix) = (repo.parts(), format!("{SITE}/{}", repo.id), State::Open.prefix(&repo.id));
        let open = issues::BY_STATE.count(&self.world, &prefix) + pulls::BY_STATE.count(&self.world, &prefix);
        let own = json!({
            "id": numeric(&repo.id), "node_id": node_id("R", &repo.id), "name": name, "full_name": repo.id,
            "owner": self.user(owner), "private": repo.private, "visibility": if repo.private { "private" } else { "public" },
            "description": some(&repo.description), "default_branch": repo.default_branch, "archived": repo.archived,
            "html_url": site, "svn_url": site, "clone_url": format!("{site}.git"), "git_url": format!("git://github.com/{}.git", repo.id),
            "ssh_url": format!("git@github.com:{}.git", repo.id), "open_issues": open, "open_issues_count": open, "has_issues": true,
            "created_at": time(&repo.created_at), "updated_at": time(&repo.created_at), "pushed_at": time(&repo.created_at),
            "permissions": {"admin": false, "maintain": false, "push": true, "triage": true, "pull": true},
        });
        let fill = |names: &'static str, value: Value| names.split(' ').map(move |name| (name, value.clone()));
        let unset = fill("homepage language license mirror_url", Value::Null)
            .chain(fill("fork disabled has_projects has_wiki has_pages has_discussions has_downloads", false.into()))
            .chain(fill(
                "forks forks_count size stargazers_count watchers watchers_count network_count subscribers_count",
                0.into(),
            ));
        joined_with(joined_with(own, self.links(self.url(&repo.id, ""), OF_REPO)), Value::from_iter(unset))
    }

    pub fn repo_named(&self, name: &str) -> Value {
        repos::named(&self.world, name).map(|repo| self.repo(repo)).unwrap_or_default()
    }

    pub fn label(&self, label: &Label) -> impl Serialize + use<> {
        object! {
            id: numeric(&label.id), node_id: in_repo("LA", &label.repo, &label.name),
            url: self.url(&label.repo, format_args!("/labels/{}", encoded(&label.name))), name: label.name.clone(),
            color: label.color.clone(), default: false, description: some(&label.description).map(str::to_owned),
            archived_at: (), archived_by: (),
        }
    }

    pub fn labels(&self, item: &Item) -> Vec<impl Serialize + use<>> {
        Vec::from_iter(item.issue.labels.iter().map(|name| self.label(&label_of(&self.world, &item.issue.repo, name))))
    }

    /// What an issue and a pull request have alike.
    fn common<'a>(&self, item: &'a Item) -> impl Serialize + use<'a> {
        let (issue, is_pull) = (&item.issue, item.pull.is_some());
        object! {
            id: ids::numeric_of_thread(&issue.repo, issue.number), node_id: ids::of_thread(issue, is_pull), number: issue.number,
            title: &issue.title, body: some(&issue.body), state: issue.state, html_url: site_url(&issue.repo, issue.number, is_pull),
            user: self.user(&issue.author), labels: self.labels(item), assignee: issue.assignees.first().map(|login| self.user(login)),
            assignees: self.users(&issue.assignees), locked: false, milestone: (), active_lock_reason: (),
            author_association: association(&issue.author, &self.world), created_at: time(&issue.created_at),
            updated_at: time(&issue.updated_at), closed_at: issue.closed_at.as_ref().map(time),
        }
    }

    pub fn issue<'a>(&self, item: &'a Item) -> impl Serialize + use<'a> {
        let issues::Issue { repo, number, state_reason, .. } = &item.issue;
        let of_pull = |pull: &Pull| {
            let (url, site) = (self.url(repo, format_args!("/pulls/{number}")), site_url(repo, *number, true));
            let links = json!({
                "url": url, "html_url": site, "diff_url": format!("{site}.diff"), "patch_url": format!("{site}.patch"),
                "merged_at": merged_at(item, pull),
            });
            json!({"draft": pull.draft, "pull_request": links})
        };
        object! {
            #[serde(flatten)] common: self.common(item),
            #[serde(flatten)] links: self.links(self.url(repo, format_args!("/issues/{number}")), OF_ISSUE),
            #[serde(flatten)] pull: item.pull.as_ref().map(of_pull),
            repository_url: self.url(repo, ""), state_reason: state_reason, comments: item.comment_count,
        }
    }

    pub fn pull(&self, item: &Item) -> Value {
        let (issues::Issue { repo, number, .. }, blank) = (&item.issue, Pull::default());
        let (pull, owner) = (item.pull.as_ref().unwrap_or(&blank), repo.split('/').next().unwrap_or_default());
        let [url, issue] = ["pulls", "issues"].map(|kind| self.url(repo, format_args!("/{kind}/{number}")));
        let (site, whole) = (site_url(repo, *number, true), self.has_links.then(|| self.repo_named(repo)));
        let side = |name, sha| json!({"label": format!("{owner}:{name}"), "ref": name, "sha": sha, "user": self.user(owner), "repo": whole});
        let links = [
            ("self", "url", url.clone()),
            ("html", "html_url", site.clone()),
            ("comments", "comments_url", format!("{issue}/comments")),
            ("issue", "issue_url", issue),
            ("commits", "commits_url", format!("{url}/commits")),
            ("review_comments", "review_comments_url", format!("{url}/comments")),
            ("review_comment", "review_comment_url", self.url(repo, "/pulls/comments{/number}")),
            ("statuses", "statuses_url", self.url(repo, format_args!("/statuses/{}", pull.head_sha))),
        ];
        let links = &links[..if self.has_links { links.len() } else { 0 }];
        let own = json!({
            "head": side(&pull.head, &pull.head_sha), "base": side(&pull.base, &pull.base_sha), "draft": pull.draft,
            "requested_reviewers": self.users(&pull.reviewers), "requested_teams": [], "auto_merge": null,
            "merged_at": merged_at(item, pull), "merge_commit_sha": pull.merge_sha,
            "diff_url": format!("{site}.diff"), "patch_url": format!("{site}.patch"),
            "_links": Value::from_iter(links.iter().map(|(name, _, url)| (*name, json!({"href": url})))),
        });
        let details = pull.details.as_ref().map(|details| {
            let mergeable = (details.merge_state != MergeState::Unknown).then_some(details.merge_state != MergeState::Dirty);
            let sum = |count: fn(&FileDiff) -> usize| details.files.iter().map(count).sum::<usize>();
            json!({
                "merged": pull.merged, "merged_by": pull.merged.then(|| self.user(ME)), "mergeable": mergeable, "rebaseable": mergeable,
                "mergeable_state": details.merge_state, "maintainer_can_modify": false, "comments": item.comment_count,
                "review_comments": details.line_comment_count, "commits": details.commits.len(), "changed_files": details.files.len(),
                "additions": sum(|file| file.additions), "deletions": sum(|file| file.deletions),
            })
        });
        let urls = Value::from_iter(links.iter().map(|(_, name, url)| (*name, url.as_str())));
        joined_with(joined_with(joined_with(self.common(item), own), details), urls)
    }

    pub fn comment(&self, comment: &Comment) -> Value {
        let Comment { repo, number, github_id: id, .. } = comment;
        let pull = issues::numbered(&self.world, repo, *number).and_then(|thread| thread.pull);
        let [kind, anchor] =
            if comment.path.is_some() { ["pulls", "discussion_r"] } else { ["issues", "issuecomment-"] };
        let (url, parent) =
            (self.url(repo, format_args!("/{kind}/comments/{id}")), self.url(repo, format_args!("/{kind}/{number}")));
        let site = format!("{}#{anchor}{id}", site_url(repo, *number, pull.is_some()));
        let own = json!({
            "id": id, "node_id": in_repo("IC", repo, &comment.id), "url": url, "html_url": site, "body": comment.body,
            "user": self.user(&comment.author), "author_association": association(&comment.author, &self.world),
            "created_at": time(&comment.created_at), "updated_at": time(comment.edited_at.as_ref().unwrap_or(&comment.created_at)),
        });
        let Some(path) = &comment.path else { return joined_with(own, json!({"issue_url": parent})) };
        let sha = pull.and_then(|pull| pull.tips(&self.world)).map(|[head, _]| &head.sha);
        let on_line = json!({
            "path": path, "side": "RIGHT", "subject_type": comment.line.map_or("file", |_| "line"), "diff_hunk": "",
            "commit_id": sha, "original_commit_id": sha, "pull_request_review_id": null, "pull_request_url": parent,
            "_links": {"self": {"href": url}, "html": {"href": site}, "pull_request": {"href": parent}},
        });
        let answered = comment
            .reply_to
            .as_ref()
            .and_then(|id| COMMENTS.get(&self.world, id))
            .map(|it| json!({"in_reply_to_id": it.github_id}));
        joined_with(
            joined_with(joined_with(own, on_line), answered),
            comment.line.map(|line| json!({"line": line, "original_line": line})),
        )
    }

    /// With no `state` it has that of its event.
    pub fn review(&self, review: &Review, state: Option<&str>) -> Value {
        let (id, url) = (numeric(&review.id), self.url(&review.repo, format_args!("/pulls/{}", review.number)));
        let site = format!("{}#pullrequestreview-{id}", site_url(&review.repo, review.number, true));
        let own = json!({
            "id": id, "node_id": node_id("PRR", &review.id), "user": self.user(&review.author), "body": review.body,
            "state": state.unwrap_or(review.event.state()), "commit_id": some(&review.sha), "html_url": site, "pull_request_url": url,
            "_links": {"html": {"href": site}, "pull_request": {"href": url}}, "author_association": association(&review.author, &self.world),
        });
        joined_with(own, state.is_none().then(|| json!({"submitted_at": time(&review.created_at)})))
    }

    pub fn file_diff(&self, repo: &str, sha: &str, file: &FileDiff) -> Value {
        let path = encoded(&file.path);
        json!({
            "sha": file.sha, "filename": file.path, "status": word(file.status), "additions": file.additions, "deletions": file.deletions,
            "changes": file.additions + file.deletions, "patch": file.patch, "blob_url": format!("{SITE}/{repo}/blob/{sha}/{path}"),
            "raw_url": format!("{SITE}/{repo}/raw/{sha}/{path}"), "contents_url": self.url(repo, format_args!("/contents/{path}?ref={sha}")),
        })
    }

    /// `kind` is `commits` or `git/commits`.
    fn commit_links(&self, repo: &str, kind: &str, sha: &str) -> Value {
        json!({"sha": sha, "url": self.url(repo, format_args!("/{kind}/{sha}")), "html_url": format!("{SITE}/{repo}/commit/{sha}")})
    }

    pub fn git_commit(&self, commit: &Commit) -> Value {
        let (Commit { repo, sha, tree_sha, .. }, person) = (commit, Developer::of(&commit.author, &self.world));
        let signature = json!({"name": person.name, "email": person.email, "date": time(&commit.date)});
        let own = json!({
            "node_id": in_repo("C", repo, sha), "author": signature, "committer": signature, "message": commit.message, "comment_count": 0,
            "tree": {"sha": tree_sha, "url": self.url(repo, format_args!("/git/trees/{tree_sha}"))},
            "parents": Vec::from_iter(commit.parent_shas.iter().map(|sha| self.commit_links(repo, "git/commits", sha))),
            "verification": {"verified": false, "reason": "unsigned", "signature": null, "payload": null, "verified_at": null},
        });
        joined_with(self.commit_links(repo, "git/commits", sha), own)
    }

    pub fn commit(&self, commit: &Commit) -> Value {
        let (Commit { repo, sha, .. }, user) = (commit, to_json(&self.user(&commit.author)));
        let own = json!({
            "node_id": in_repo("C", repo, sha), "commit": self.git_commit(commit), "author": user, "committer": user,
            "comments_url": self.url(repo, format_args!("/commits/{sha}/comments")),
            "parents": Vec::from_iter(commit.parent_shas.iter().map(|sha| self.commit_links(repo, "commits", sha))),
        });
        joined_with(self.commit_links(repo, "commits", sha), own)
    }
}

/// Also of a label that a test's data only names, or whose write was dropped.
pub fn label_of<'w>(world: &'w World, repo: &str, name: &str) -> std::borrow::Cow<'w, Label> {
    let usual = || Label {
        id: name.to_owned(),
        repo: repo.to_owned(),
        name: name.into(),
        color: repos::USUAL_COLOR.into(),
        ..Label::default()
    };
    repos::label(world, repo, name).map_or_else(|| std::borrow::Cow::Owned(usual()), std::borrow::Cow::Borrowed)
}

pub fn merged_at(item: &Item, pull: &Pull) -> Option<Timestamp> {
    item.issue.closed_at.as_ref().filter(|_| pull.merged).map(time)
}

fn some(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// The fields of both.
pub fn joined_with(first: impl Serialize, second: impl Serialize) -> Value {
    to_json(&object! { #[serde(flatten)] first: first, #[serde(flatten)] second: second })
}
