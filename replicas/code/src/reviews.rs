//! Reviews of pull requests. One can be drafted first, and nobody else sees it until it is given.

use itertools::Itertools;
use stuntbox_kit::typed::{
    Asked, Instant, Lookup, NoOptions, NonBlank, Operation, Records, Set, apply, arguments, choice, record,
};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::items::Which;
use crate::people::{self, ME};
use crate::repos::{self, problem};
use crate::{comments, given, issues, pulls, unprocessable};

pub const REVIEWS: Records<Review> = Records::new("reviews", |review| &review.id);
pub const BY_PULL: Lookup<Review> = REVIEWS.lookup("pull", |review| vec![review.pull.clone()]);
pub const DRAFTS: Records<Draft> = Records::new("draft_reviews", |draft| &draft.id);

pub const REVIEW: Operation<New, Reviewing, Review> = Operation::new("review_pull_request", review);
pub const DRAFT: Operation<Drafted, Reviewing, Draft> = Operation::new("github_draft_review", draft);
pub const DISCARD: Operation<Which, NoOptions, Draft> = Operation::new("github_discard_review", discard);

#[apply(record)]
pub struct Review {
    pub id: String,
    pub repo: String,
    /// That of its pull request.
    pub number: u32,
    /// The id of that record.
    pub pull: String,
    pub event: Event,
    /// In Markdown.
    pub body: String,
    /// Where its comments are, each like `src/checkout.py:6`.
    pub places: Set<String>,
    /// A login.
    pub author: String,
    pub created_at: Instant,
    /// That of the commit which was reviewed.
    pub sha: String,
}

#[apply(choice)]
pub enum Event {
    Approve,
    RequestChanges,
    #[default]
    Comment,
}

#[apply(record)]
pub struct Draft {
    pub id: String,
    pub repo: String,
    pub number: u32,
    pub body: String,
    pub comments: Vec<LineComment>,
}

#[apply(arguments)]
pub struct LineComment {
    /// A file that the pull request changes.
    pub path: NonBlank,
    /// In the new version of that file.
    pub line: Option<u32>,
    pub body: NonBlank,
}

impl LineComment {
    fn place(&self) -> String {
        self.line.map_or_else(|| self.path.to_string(), |line| format!("{}:{line}", self.path.as_str()))
    }
}

impl Event {
    /// What GitHub calls a review with it.
    pub fn state(self) -> &'static str {
        match self {
            Self::Approve => "APPROVED",
            Self::RequestChanges => "CHANGES_REQUESTED",
            Self::Comment => "COMMENTED",
        }
    }
}

/// Each reviewer's last word for or against.
pub fn standing<'w>(reviews: impl DoubleEndedIterator<Item = &'w Review>) -> Vec<&'w Review> {
    reviews.rev().filter(|review| review.event != Event::Comment).unique_by(|review| &review.author).collect()
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Review, Problem> {
    let review = patched.over(Review { author: ME.into(), created_at: tx.now().into(), ..Review::default() })?;
    let pull = pulls::find(tx, &repos::of_record(tx, &review.repo)?.id, review.number).map_err(problem)?;
    let author = people::login(tx, &review.author).unwrap_or(&review.author).to_owned();
    Ok(Review { repo: pull.issue.repo.clone(), pull: pull.issue.id.clone(), author, sha: head_sha(pull, tx), ..review })
}

pub fn complete_draft(patched: &Patched<'_>, tx: &Tx) -> Result<Draft, Problem> {
    let draft = patched.over(Draft::default())?;
    Ok(Draft { repo: repos::of_record(tx, &draft.repo)?.id.clone(), ..draft })
}

fn head_sha(pull: &pulls::PullRequest, world: &World) -> String {
    pull.tips(world).map(|[head, _]| head.sha.clone()).unwrap_or_default()
}

#[apply(record)]
pub struct Reviewing {
    /// Whether the call needs there to be a draft, or to be none. By default either will do.
    pub has_draft: Option<bool>,
}

/// The user's draft for a pull request.
fn draft_for(world: &World, repo: &str, number: u32, wanted: Option<bool>) -> Result<Option<Draft>, ToolError> {
    match (DRAFTS.all(world).find(|draft| (&*draft.repo, draft.number) == (repo, number)), wanted) {
        (Some(_), Some(false)) => Err(unprocessable("", "User can only have one pending review per pull request")),
        (None, Some(true)) => Err(ToolError::not_found("", "No pending review found for the viewer")),
        (draft, _) => Ok(draft.cloned()),
    }
}

#[apply(arguments)]
pub struct New {
    /// Like acme/shop.
    pub repo: NonBlank,
    pub number: u32,
    pub event: Event,
    /// In Markdown. Only an approval needs none.
    pub body: Option<String>,
    /// Comments on single files or lines.
    pub comments: Option<Vec<LineComment>>,
}

fn review(Asked { args, options, .. }: Asked<'_, New, Reviewing>, tx: &mut Tx) -> Result<Review, ToolError> {
    let (repo, number, event) = (repos::open(tx, &args.repo)?.id, args.number, args.event);
    let mut pull = pulls::find(tx, &repo, number)?.clone();
    let draft = draft_for(tx, &repo, number, options.has_draft)?.unwrap_or_default();
    let body = args.body.clone().filter(|_| given(&args.body).is_some()).unwrap_or(draft.body);
    let lines = draft.comments.into_iter().chain(args.comments.unwrap_or_default()).collect_vec();
    issues::check_length("body", &body)?;
    if event != Event::Comment && pull.issue.author == ME {
        let what = if event == Event::Approve { "approve" } else { "request changes on" };
        return Err(unprocessable("event", format!("Can not {what} your own pull request")));
    } else if event != Event::Approve && body.is_empty() && lines.is_empty() {
        return Err(unprocessable("body", "a review that does not approve needs a body or a comment"));
    }
    let (id, author, created_at, sha) = (REVIEWS.next_id(tx), ME.to_owned(), tx.now().into(), head_sha(&pull, tx));
    let (places, of) = (lines.iter().map(LineComment::place).collect_vec().into(), pull.issue.id.clone());
    let review = Review { id, repo: repo.clone(), number, pull: of, event, body, places, author, created_at, sha };
    let review = REVIEWS.store(tx, review);
    DRAFTS.delete(tx, &draft.id);
    pull.reviewers.retain(|login| *login != ME);
    pull.issue.updated_at = tx.now().into();
    tx.aside(|tx| pulls::PULLS.put(tx, pull));
    for LineComment { path, line, body } in lines {
        comments::store(
            comments::New { repo: repo.as_str().into(), number, body, path: Some(path.0), line, reply_to: None },
            tx,
        )?;
    }
    Ok(review)
}

#[apply(arguments)]
pub struct Drafted {
    pub repo: NonBlank,
    pub number: u32,
    pub body: Option<String>,
    /// They are added to those that the draft has.
    pub comments: Option<Vec<LineComment>>,
}

fn draft(Asked { args, options, .. }: Asked<'_, Drafted, Reviewing>, tx: &mut Tx) -> Result<Draft, ToolError> {
    let (repo, number, lines) = (repos::open(tx, &args.repo)?.id, args.number, args.comments.unwrap_or_default());
    let pull = pulls::find(tx, &repo, number)?;
    lines.iter().try_for_each(|comment| pulls::check_is_in_diff(pull, &comment.path, comment.line, tx))?;
    let known = draft_for(tx, &repo, number, options.has_draft)?;
    let mut draft = known.unwrap_or_else(|| Draft { id: DRAFTS.next_id(tx), repo, number, ..Draft::default() });
    draft.body = args.body.unwrap_or(draft.body);
    draft.comments.extend(lines);
    Ok(DRAFTS.store(tx, draft))
}

fn discard(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Draft, ToolError> {
    let draft = draft_for(tx, &repos::open(tx, &args.repo)?.id, args.number, Some(true))?.unwrap_or_default();
    DRAFTS.delete(tx, &draft.id);
    Ok(draft)
}
