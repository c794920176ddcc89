//! The replica's tools and collections.

use stuntbox_kit::{Collection, Definition, Op, Tool};

use crate::comments::{self, COMMENTS};
use crate::git::branches::{self, BRANCHES};
use crate::git::checks::{self, CHECK_RUNS};
use crate::git::objects::{self, OBJECTS};
use crate::git::{self, COMMITS, read, write};
use crate::issues::{self, ISSUES};
use crate::listing::{LARGEST_PAGE, LIST_ISSUES, LIST_PULLS, USUAL_PAGE};
use crate::people::{self, DEVELOPERS};
use crate::pulls::{self, PULLS};
use crate::repos::{self, LABELS, REPOS};
use crate::reviews::{self, DRAFTS, REVIEWS};
use crate::{items, merge};

pub fn build() -> Definition {
    let people = DEVELOPERS.collection("developer", people::complete).permanent().giving_way();
    let repos =
        REPOS.collection("repository", repos::complete).derived(&["created_at"]).prose(&["description"]).permanent();
    let of_repos =
        git_collections().into_iter().chain(talk_collections()).map(|collection| collection.link("repo", REPOS.name));
    let deleted = comments::DELETED
        .collection("deleted comment", |patched, _| patched.over(Default::default()))
        .bookkeeping()
        .giving_way()
        .indexed(&comments::DELETED_BY_GITHUB_ID);
    let tools = listed_tools().into_iter().chain(github_reads().into_iter().chain(github_writes()).map(Tool::unlisted));
    Definition::new(
        "code",
        "The team's code host: repositories with their files, branches, issues and pull requests.",
        [people, repos].into_iter().chain(of_repos).chain([deleted]).collect(),
        tools.map(|tool| tool.with_loose_name("repo")).collect(),
    )
}

fn git_collections() -> [Collection; 4] {
    let commits = COMMITS
        .collection("commit", git::complete)
        .derived(&["id", "date", "sha", "tree_sha", "parent_shas", "parents", "merge_of", "moved_to"])
        .prose(&["message"])
        .itemised(&["files"])
        .permanent()
        .id_prefix("CM")
        .indexed(&git::BY_BRANCH)
        .indexed(&git::BY_SHA);
    let branches = BRANCHES
        .collection("branch", branches::complete)
        .derived(&["id", "after"])
        .link("start", COMMITS.name)
        .id_prefix("BR")
        .indexed(&branches::BY_NAME);
    let checks =
        CHECK_RUNS.collection("check run", checks::complete).permanent().giving_way().indexed(&checks::BY_COMMIT);
    let objects = OBJECTS
        .collection("git object", objects::complete)
        .derived(&["id", "sha", "tree_sha", "parent_shas", "parts"])
        .prose(&["message"])
        .id_prefix("GO")
        .indexed(&objects::BY_KEY);
    [commits, branches, checks, Collection { preparatory: true, ..objects }]
}

fn talk_collections() -> [Collection; 6] {
    const STAMPS: [&str; 5] = ["id", "number", "created_at", "updated_at", "closed_at"];
    let labels = LABELS
        .collection("label", repos::complete_label)
        .derived(&["id"])
        .prose(&["description", "color"])
        .permanent()
        .id_prefix("LB")
        .indexed(&repos::LABELS_BY_REPO);
    let issues = ISSUES
        .collection("issue", issues::complete)
        .derived(&STAMPS)
        .implying(&["state"], "state_reason")
        .implying(&["state_reason"], "state")
        .prose(&["title", "body"])
        .audience(&["assignees", "add_assignees"])
        .permanent()
        .id_prefix("IS")
        .indexed(&issues::BY_NUMBER)
        .indexed(&issues::BY_STATE)
        .indexed(&issues::BY_PARENT);
    let pulls = PULLS
        .collection("pull request", pulls::complete)
        .requiring(&["head"])
        .derived(&[&STAMPS[..], &["merge_commit", "last_commits"]].concat())
        .implying(&["merged", "merge_method"], "state")
        .implying(&["merged"], "merge_method")
        .implying(&["merge_method"], "merged")
        .prose(&["title", "body"])
        .audience(&["assignees", "add_assignees", "reviewers", "add_reviewers"])
        .permanent()
        .id_prefix("PR")
        .indexed(&pulls::BY_NUMBER)
        .indexed(&pulls::BY_STATE);
    let comments = COMMENTS
        .collection("comment", comments::complete)
        .requiring(&["number"])
        .derived(&["id", "number", "created_at", "edited_at", "github_id"])
        .prose(&["body"])
        .link("reply_to", COMMENTS.name)
        .id_prefix("CO")
        .indexed(&comments::BY_LIST)
        .indexed(&comments::BY_GITHUB_ID);
    let reviews = REVIEWS
        .collection("review", reviews::complete)
        .requiring(&["number"])
        .derived(&["id", "number", "created_at", "sha"])
        .prose(&["body"])
        .link("pull", PULLS.name)
        .permanent()
        .giving_way()
        .id_prefix("RV")
        .indexed(&reviews::BY_PULL);
    let drafts =
        DRAFTS.collection("draft review", reviews::complete_draft).derived(&["id"]).prose(&["body", "comments.body"]);
    [labels, issues, pulls, comments, reviews, Collection { preparatory: true, ..drafts.id_prefix("DR") }]
}

fn listed_tools() -> Vec<Tool> {
    vec![
        LIST_ISSUES.read("List or search issues.").paged(USUAL_PAGE, LARGEST_PAGE),
        items::GET.read("Read an issue or a pull request, with its comments. A pull request also has its checks, reviews and changes."),
        issues::CREATE.write("Open an issue.").effect(ISSUES.name, Op::Created).effect(LABELS.name, Op::Created).of_few_records(),
        issues::UPDATE
            .write("Change, close or reopen an issue or a pull request. What is left out stays as it is.")
            .effect(ISSUES.name, Op::Updated)
            .effect(PULLS.name, Op::Updated),
        comments::ADD.write("Comment on an issue or a pull request.").effect(COMMENTS.name, Op::Created),
        read::READ.read("Read a file, or list a folder."),
        write::WRITE.write("Create a file or replace its text, in a commit of its own.").effect(COMMITS.name, Op::Created),
        branches::CREATE.write("Create a branch.").effect(BRANCHES.name, Op::Created),
        LIST_PULLS.read("List or search pull requests, with their checks.").paged(USUAL_PAGE, LARGEST_PAGE),
        pulls::CREATE.write("Open a pull request.").effect(PULLS.name, Op::Created),
        reviews::REVIEW.write("Approve a pull request, ask for changes, or comment on it.").effect(REVIEWS.name, Op::Created),
        merge::MERGE.write("Merge a pull request. That cannot be undone.").effect(PULLS.name, Op::Updated),
    ]
}

/// What GitHub can do beyond the listed tools. The prefix of their names keeps these clear of users' own tools.
fn github_reads() -> [Tool; 10] {
    [
        repos::GET.read("Read a repository.").of_few_records(),
        repos::LIST.read("List or search repositories."),
        repos::LIST_LABELS.read("List a repository's labels, or read one."),
        people::LIST.read("List or search people, or read one."),
        branches::LIST.read("List a repository's branches, or read one."),
        read::LIST_COMMITS.read("List or search commits."),
        read::COMPARE.read("Read a commit with its changes, or compare two."),
        read::SEARCH.read("Search the files of main branches."),
        checks::LIST.read("List the checks that have run."),
        comments::GET.read("Read a comment.").of_few_records(),
    ]
}

fn github_writes() -> [Tool; 12] {
    let committing = |tool: Tool| tool.effect(COMMITS.name, Op::Created).doing_job_of(write::WRITE.name);
    [
        repos::CREATE.write("Create a repository.").effect(REPOS.name, Op::Created),
        repos::CREATE_LABEL.write("Create a label.").effect(LABELS.name, Op::Created),
        comments::EDIT.write("Replace the text of a comment.").effect(COMMENTS.name, Op::Updated).of_few_records(),
        comments::DELETE.write("Delete a comment.").effect(COMMENTS.name, Op::Deleted).of_few_records(),
        pulls::UPDATE.write("Change a pull request.").effect(PULLS.name, Op::Updated).doing_job_of(issues::UPDATE.name),
        merge::UPDATE_BRANCH.write("Merge a pull request's base into its head.").effect(COMMITS.name, Op::Created),
        reviews::DRAFT.write("Begin a review, or add to one that is begun.").effect(DRAFTS.name, Op::Created),
        reviews::DISCARD.write("Delete a review that is begun.").effect(DRAFTS.name, Op::Deleted),
        committing(write::COMMIT.write("Add, change and delete files in one commit.")),
        objects::STORE
            .write("Store a blob, a tree or a commit that no branch has yet.")
            .effect(OBJECTS.name, Op::Created),
        committing(branches::MOVE.write("Move a branch to a commit.")),
        branches::DELETE.write("Delete a branch.").effect(BRANCHES.name, Op::Deleted),
    ]
}
