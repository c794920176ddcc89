//! Comments: on an issue or a pull request as a whole, or on a line that a pull request changes.

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, Instant, Lookup, NoOptions, NonBlank, Operation, Records, apply, arguments, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::issues::{self, Thread, check_length};
use crate::people::{self, ME};
use crate::repos::{self, problem};
use crate::{given, pulls, unprocessable};

pub const COMMENTS: Records<Comment> = Records::new("comments", |comment| &comment.id);
/// By [`Comment::list`].
pub const BY_LIST: Lookup<Comment> = COMMENTS.lookup("list", |it| vec![Comment::list(&it.issue, it.path.is_some())]);
pub const BY_GITHUB_ID: Lookup<Comment> =
    COMMENTS.lookup("github_id", |comment| vec![format!("{:020}", comment.github_id)]);
pub const DELETED: Records<Deleted> = Records::new("deleted_comments", |deleted| &deleted.id);
pub const DELETED_BY_GITHUB_ID: Lookup<Deleted> =
    DELETED.lookup("github_id", |deleted| vec![format!("{:020}", deleted.github_id)]);

pub const ADD: Operation<New, NoOptions, Comment> = Operation::new("comment_on_issue", add);
pub const GET: Operation<Which, NoOptions, Comment> = Operation::new("github_get_comment", get);
pub const EDIT: Operation<Edit, NoOptions, Comment> = Operation::new("github_edit_comment", edit);
pub const DELETE: Operation<Which, NoOptions, Comment> = Operation::new("github_delete_comment", delete);

const FIRST_GITHUB_ID: u64 = 1_000_001;

#[apply(record)]
pub struct Comment {
    pub id: String,
    pub repo: String,
    /// That of its issue or pull request.
    pub number: u32,
    /// The id of that record.
    pub issue: String,
    /// In Markdown.
    pub body: String,
    /// The file of a pull request that it is about.
    pub path: Option<String>,
    /// In the new version of that file.
    pub line: Option<u32>,
    /// The id of the comment on that line which it answers.
    pub reply_to: Option<String>,
    /// A login.
    pub author: String,
    pub created_at: Instant,
    pub edited_at: Option<Instant>,
    pub github_id: u64,
}

/// What is left of a comment, so that no other gets its number, and a second try to delete it is known for one.
#[apply(record)]
pub struct Deleted {
    pub id: String,
    pub github_id: u64,
}

impl Comment {
    /// An issue has one list of comments, and a pull request a second for those on its lines.
    pub fn list(issue: &str, is_on_lines: bool) -> String {
        [issue, if is_on_lines { " lines" } else { "" }].concat()
    }

    fn blank(tx: &Tx) -> Self {
        let deleted = DELETED_BY_GITHUB_ID.scan(tx, ..).next_back().map(|last| last.github_id);
        let last = BY_GITHUB_ID.scan(tx, ..).next_back().map(|last| last.github_id).max(deleted);
        let github_id = last.map_or(FIRST_GITHUB_ID, |last| last.saturating_add(1));
        Self { author: ME.into(), created_at: tx.now().into(), github_id, ..Self::default() }
    }
}

pub fn on<'w>(
    world: &'w World,
    issue: &str,
    is_on_lines: bool,
) -> impl DoubleEndedIterator<Item = &'w Comment> + use<'w> {
    BY_LIST.find(world, &Comment::list(issue, is_on_lines))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Comment, Problem> {
    let comment = patched.over(Comment::blank(tx))?;
    let issue = issues::find(tx, &repos::of_record(tx, &comment.repo)?.id, comment.number).map_err(problem)?.issue;
    let author = people::login(tx, &comment.author).unwrap_or(&comment.author).to_owned();
    Ok(Comment { repo: issue.repo.clone(), issue: issue.id.clone(), author, ..comment })
}

/// By its id or by GitHub's.
pub fn named<'w>(world: &'w World, name: &str) -> Option<&'w Comment> {
    COMMENTS.get(world, name.trim()).or_else(|| BY_GITHUB_ID.find(world, &format!("{name:0>20}")).next())
}

/// As [`named`], also for one that is deleted.
pub fn id_of<'w>(world: &'w World, name: &str) -> Option<&'w str> {
    let deleted = || DELETED_BY_GITHUB_ID.find(world, &format!("{name:0>20}")).next().map(|deleted| &*deleted.id);
    named(world, name).map(|comment| &*comment.id).or_else(deleted)
}

fn find<'w>(world: &'w World, repo: &str, name: &str) -> Result<&'w Comment, ToolError> {
    let repo = repos::find(world, repo)?;
    let found = named(world, name).filter(|comment| comment.repo == repo.id);
    found.ok_or_else(|| ToolError::not_found("comment_id", format!("{} has no comment {}", repo.id, quote(name))))
}

#[apply(arguments)]
pub struct New {
    /// Like acme/shop.
    pub repo: NonBlank,
    /// That of an issue or a pull request.
    pub number: u32,
    /// In Markdown.
    pub body: NonBlank,
    /// To comment on a file that a pull request changes.
    pub path: Option<String>,
    /// A line in the new version of that file.
    pub line: Option<u32>,
    /// The id of a comment on a file, to answer it.
    pub reply_to: Option<String>,
}

pub fn store(args: New, tx: &mut Tx) -> Result<Comment, ToolError> {
    let repo = repos::open(tx, &args.repo)?.id;
    let Thread { issue, pull } = issues::find(tx, &repo, args.number)?;
    check_length("body", &args.body)?;
    let (path, line, reply_to) = match (given(&args.reply_to), given(&args.path), pull) {
        (None, None, _) => (None, None, None),
        (Some(id), ..) => match find(tx, &repo, id)? {
            other if other.issue != issue.id || other.path.is_none() => {
                return Err(unprocessable("reply_to", "only a comment on a file of this pull request can be answered"));
            }
            other => (other.path.clone(), other.line, Some(other.reply_to.as_ref().unwrap_or(&other.id).clone())),
        },
        (None, Some(path), Some(pull)) => {
            pulls::check_is_in_diff(pull, path, args.line, tx)?;
            (Some(path.to_owned()), args.line, None)
        }
        (None, Some(_), None) => return Err(unprocessable("path", format!("#{} is no pull request", args.number))),
    };
    let (issue, id) = (issue.id.clone(), COMMENTS.next_id(tx));
    let comment =
        Comment { id, repo, number: args.number, issue, body: args.body.0, path, line, reply_to, ..Comment::blank(tx) };
    let comment = COMMENTS.store(tx, comment);
    issues::touch(tx, &comment.repo, comment.number);
    Ok(comment)
}

fn add(Asked { args, .. }: Asked<'_, New>, tx: &mut Tx) -> Result<Comment, ToolError> {
    store(args, tx)
}

#[apply(arguments)]
pub struct Which {
    pub repo: NonBlank,
    pub comment_id: NonBlank,
}

#[apply(arguments)]
pub struct Edit {
    #[serde(flatten)]
    pub which: Which,
    pub body: NonBlank,
}

fn get(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Comment, ToolError> {
    find(tx, &args.repo, &args.comment_id).cloned()
}

/// Whoever can push to a repository can edit and delete anyone's comment in it.
fn edit(Asked { args: Edit { which, body }, .. }: Asked<'_, Edit>, tx: &mut Tx) -> Result<Comment, ToolError> {
    let before = find(tx, &repos::open(tx, &which.repo)?.id, &which.comment_id)?.clone();
    check_length("body", &body)?;
    let edited_at = Some(tx.now().into());
    Ok(COMMENTS.store(tx, Comment { body: body.0, edited_at, ..before }))
}

fn delete(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Comment, ToolError> {
    let comment = find(tx, &repos::open(tx, &args.repo)?.id, &args.comment_id)?.clone();
    COMMENTS.delete(tx, &comment.id);
    DELETED.put(tx, Deleted { id: comment.id.clone(), github_id: comment.github_id });
    Ok(comment)
}
