//! An issue or a pull request as a tool shows it, and the tool that reads one.

use serde_json::Value;
use stuntbox_kit::typed::{Asked, Caseless, NonBlank, Operation, Set, apply, arguments, choice, record, word};
use stuntbox_kit::{ToolError, Tx, Window};

use crate::comments::{self, BY_LIST, Comment};
use crate::git::checks::{self, CheckRun};
use crate::git::{COMMITS, Commit, FileDiff};
use crate::issues::{self, Issue, Thread};
use crate::merge::{self, MergeState};
use crate::pulls::{self, PullRequest};
use crate::query::only_value;
use crate::reviews::{BY_PULL, Review};

pub const GET: Operation<Which, Reading, Item> = Operation::new("get_issue", get);

#[apply(record)]
pub struct Item {
    #[serde(flatten)]
    pub issue: Issue,
    pub comment_count: usize,
    /// Oldest first.
    pub comments: Option<Vec<Comment>>,
    /// It is there for a pull request.
    pub pull: Option<Pull>,
}

#[apply(record)]
pub struct Pull {
    pub head: String,
    pub base: String,
    pub head_sha: String,
    pub base_sha: String,
    pub draft: bool,
    pub reviewers: Set<Caseless>,
    pub merged: bool,
    pub merge_sha: Option<String>,
    /// Those that ran on its head.
    pub checks: Vec<CheckRun>,
    pub details: Option<Details>,
}

#[apply(record)]
pub struct Details {
    pub merge_state: MergeState,
    pub reviews: Vec<Review>,
    pub line_comment_count: usize,
    pub line_comments: Vec<Comment>,
    pub commits: Vec<Commit>,
    pub files: Vec<FileDiff>,
}

#[apply(choice)]
pub enum Sort {
    #[default]
    Created,
    Updated,
    Comments,
}

#[apply(choice)]
pub enum Kind {
    #[default]
    Issue,
    Pull,
    Either,
}

/// What a door wants of an issue or of a list. For one that is read alone, `window` is that of its comments.
#[apply(record)]
pub struct Reading {
    /// By default one that is read alone has its comments and its details, and one in a list has neither.
    pub comments: Option<bool>,
    pub details: Option<bool>,
    /// By default a list has the kind that its tool is named for, and a number may be either's.
    pub kind: Option<Kind>,
    /// A search that must hold too.
    pub filter: Option<String>,
    pub sort: Sort,
    pub rising: bool,
    pub window: Option<Window>,
    /// The fields of the result that the door leaves out.
    pub unseen: Vec<String>,
    /// The pages that the door cuts from the comments of each. By default it shows them all.
    pub comment_pages: Option<Vec<Window>>,
}

impl Reading {
    /// With the order of a search that has a `sort:`.
    pub fn ordered_by(self, query: &str) -> Self {
        let Some(order) = only_value(query, "sort") else { return self };
        let sort = [Sort::Updated, Sort::Comments].into_iter().find(|sort| order.starts_with(&word(sort)));
        Self { sort: sort.unwrap_or_default(), rising: order.ends_with("-asc"), ..self }
    }

    /// Takes the comments that are on none of its pages out of a result, which is one item or a list.
    pub fn hide_other_comments(&self, result: &mut Value) {
        let (Some(pages), Some(fields)) = (&self.comment_pages, result.as_object_mut()) else { return };
        for (name, list) in fields.iter_mut().filter_map(|(name, value)| Some((name, value.as_array_mut()?))) {
            if name == "comments" {
                *list = pages.iter().flat_map(|window| window.cut(list.iter(), Value::clone).page).collect();
            } else {
                list.iter_mut().for_each(|item| self.hide_other_comments(item));
            }
        }
    }

    pub fn detailed() -> Self {
        Self { details: Some(true), ..Self::default() }
    }
}

impl Item {
    pub fn of(Thread { issue, pull }: Thread<'_>, reading: &Reading, tx: &Tx) -> Self {
        let comments = |is_on_lines| match (reading.comments, &reading.window) {
            (Some(true), Some(window)) => {
                Some(window.cut(comments::on(tx, &issue.id, is_on_lines), Comment::clone).page)
            }
            (Some(true), None) => Some(comments::on(tx, &issue.id, is_on_lines).cloned().collect()),
            _ => None,
        };
        let details = |pull: &PullRequest| Details {
            merge_state: merge::state_of(pull, tx),
            reviews: BY_PULL.find(tx, &issue.id).cloned().collect(),
            line_comment_count: BY_LIST.count(tx, &Comment::list(&issue.id, true)),
            line_comments: comments(true).unwrap_or_default(),
            commits: pull.commits(tx).into_iter().map(Commit::summary).collect(),
            files: pull.files(tx),
        };
        let facts = |pull: &PullRequest| {
            let tips = pull.tips(tx);
            let [head_sha, base_sha] = tips.map(|tips| tips.map(|commit| commit.sha.clone())).unwrap_or_default();
            Pull {
                head: pull.head.clone(),
                base: pull.base.clone(),
                head_sha,
                base_sha,
                draft: pull.draft,
                reviewers: pull.reviewers.clone(),
                merged: pull.merged,
                merge_sha: pull.merge_commit.as_ref().and_then(|id| Some(COMMITS.get(tx, id)?.sha.clone())),
                checks: tips.iter().flat_map(|[head, _]| checks::of(tx, head)).cloned().collect(),
                details: (reading.details == Some(true)).then(|| details(pull)),
            }
        };
        Self {
            issue: issue.clone(),
            comment_count: BY_LIST.count(tx, &issue.id),
            comments: comments(false),
            pull: pull.map(facts),
        }
    }
}

#[apply(arguments)]
pub struct Which {
    /// Like acme/shop.
    pub repo: NonBlank,
    /// That of an issue or a pull request.
    pub number: u32,
}

fn get(
    Asked { args: Which { repo, number }, options, .. }: Asked<'_, Which, Reading>,
    tx: &mut Tx,
) -> Result<Item, ToolError> {
    let thread = match (options.kind, issues::find(tx, &repo, number)) {
        (Some(Kind::Pull), _) => pulls::find(tx, &repo, number)?.into(),
        (Some(Kind::Issue), Ok(Thread { pull: Some(_), .. })) => {
            return Err(ToolError::not_found(
                "number",
                format!("Could not resolve to an Issue with the number of {number}."),
            ));
        }
        (_, found) => found?,
    };
    let [comments, details] = [options.comments, options.details].map(|wanted| wanted.or(Some(true)));
    Ok(Item::of(thread, &Reading { comments, details, ..options.clone() }, tx))
}
