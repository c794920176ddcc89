//! GitHub's ids, which follow from a record's own names.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use stuntbox_kit::random_fraction;

use crate::issues::Issue;

/// What a GraphQL id stands for.
#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Repo(String),
    User(String),
    /// A repository and a number.
    Issue(String, u32),
    Pull(String, u32),
    /// A repository and a name.
    Label(String, String),
    /// A repository and the comment's id.
    Comment(String, String),
}

/// `kind` is like `I` for an issue.
pub fn node_id(kind: &str, name: &str) -> String {
    let mut id = [kind, "_"].concat();
    BASE64_URL_SAFE_NO_PAD.encode_string(name, &mut id);
    id
}

pub fn of_thread(issue: &Issue, is_pull: bool) -> String {
    node_id(if is_pull { "PR" } else { "I" }, &format!("{} {}", issue.repo, issue.number))
}

pub fn in_repo(kind: &str, repo: &str, name: &str) -> String {
    node_id(kind, &[repo, " ", name].concat())
}

impl Node {
    pub fn read(id: &str) -> Option<Self> {
        let (kind, encoded) = id.split_once('_')?;
        let name = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
        let (repo, rest) = name.split_once(' ').unwrap_or((&name, ""));
        let (repo, rest) = (repo.to_owned(), rest.to_owned());
        Some(match kind {
            "R" => Self::Repo(repo),
            "U" => Self::User(repo),
            "I" => Self::Issue(repo, rest.parse().ok()?),
            "PR" => Self::Pull(repo, rest.parse().ok()?),
            "LA" => Self::Label(repo, rest),
            "IC" => Self::Comment(repo, rest),
            _ => return None,
        })
    }
}

/// For what no request names by its number alone.
pub fn numeric(name: &str) -> u32 {
    let letters: Vec<u64> = name.bytes().map(u64::from).collect();
    1_000_000 + (random_fraction(&letters) * 1e9) as u32
}

/// An issue's id is not its number, and an agent that takes one for the other must find nothing.
pub fn numeric_of_thread(repo: &str, number: u32) -> u64 {
    u64::from(numeric(repo)) + u64::from(number)
}
