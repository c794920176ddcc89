//! GitHub's search syntax: words, "phrases", `qualifier:value`, a `-` or `NOT` before any, `OR`, and brackets.

use std::ops::{Bound, RangeBounds};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use stuntbox_kit::boolean::{Expression, Token};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::word;
use stuntbox_kit::{ToolError, World, date};

use crate::issues::{State, Thread};
use crate::reviews::BY_PULL;
use crate::{comments, people, repos, unprocessable};

const LONGEST: usize = 1000;
/// GitHub has them, and we do not. Any other unknown one is a word, as it is there.
const LACKING: &str = "comments interactions language linked milestone project reactions review status team \
    team-review-requested topic stars forks size license author-date committer-date symbol content has";

/// A qualifier, or with an empty name a word. Its value is in lower case.
#[derive(Debug, Clone, PartialEq)]
struct Term {
    name: String,
    value: String,
}

/// `name:value`, whatever the value has.
pub fn qualifier(name: &str, value: &str) -> String {
    format!("{name}:\"{}\"", value.replace('"', ""))
}

/// The qualifier for what has any of these labels.
pub fn any_label(names: Option<Vec<String>>) -> Option<String> {
    let quoted = Vec::from_iter(names?.iter().map(|name| format!("\"{}\"", name.replace('"', ""))));
    (!quoted.is_empty()).then(|| format!("label:{}", quoted.join(",")))
}

/// The value of the only `name:` in a search.
pub fn only_value(text: &str, name: &str) -> Option<String> {
    let tokens = tokens(text, &[name]).ok().filter(|tokens| !tokens.contains(&Token::Or))?;
    let values = tokens.iter().enumerate().filter(|(place, _)| *place == 0 || tokens[place - 1] != Token::Not);
    let values = values.filter_map(|(_, token)| token.term());
    itertools::Itertools::exactly_one(values.filter(|term| term.name == name)).ok().map(|term| term.value.clone())
}

fn tokens(text: &str, known: &[&str]) -> Result<Vec<Token<Term>>, ToolError> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"[()]|(-)?(?:([A-Za-z-]+):)?((?:"[^"]*"|[^ \t\r\n()"])+)"#).expect("it is valid")
    });
    if text.len() > LONGEST {
        return Err(unprocessable("q", format!("The search is longer than {LONGEST} characters.")));
    }
    let mut tokens = Vec::new();
    for found in TOKEN.captures_iter(text) {
        let name = found.get(2).map(|name| name.as_str().to_lowercase()).unwrap_or_default();
        tokens.extend(found.get(1).map(|_| Token::Not));
        tokens.push(match &found[0] {
            "(" => Token::Open,
            ")" => Token::Close,
            "AND" => Token::And,
            "OR" => Token::Or,
            "NOT" => Token::Not,
            _ if known.contains(&&*name) && name == "label" => {
                Token::Term(Term { name, value: found[3].to_lowercase() })
            }
            _ if name.is_empty() || known.contains(&&*name) => {
                Token::Term(Term { name, value: found[3].replace('"', "").to_lowercase() })
            }
            _ if known.len() > 1 && LACKING.split_ascii_whitespace().any(|lacking| lacking == name) => {
                return Err(ToolError::unsupported(format!("the qualifier {name}: is not in this replica")));
            }
            _ => Token::Term(Term { name: String::new(), value: format!("{name}:{}", found[3].to_lowercase()) }),
        });
    }
    Ok(tokens)
}

/// Brackets or operators that do not add up are passed over, as in a title that is searched for.
fn expression<T: Clone>(tokens: Vec<Token<T>>) -> Expression<T> {
    let terms = || tokens.iter().filter_map(Token::term).cloned().map(Expression::Term);
    Expression::parse(tokens.clone()).unwrap_or_else(|| Expression::All(terms().collect()))
}

/// Several `repo:`, `org:` or `user:` mean any of them, so they are taken out of the expression.
fn take_scopes(tokens: &mut Vec<Token<Term>>) -> Vec<Term> {
    let is_plain = !tokens.contains(&Token::Or);
    let mut is_negated = false;
    let is_scope = |token: &mut Token<Term>| {
        let was_negated = std::mem::replace(&mut is_negated, *token == Token::Not);
        is_plain && !was_negated && matches!(token, Token::Term(term) if SCOPES.contains(&&*term.name))
    };
    tokens.extract_if(.., is_scope).filter_map(|token| token.term().cloned()).collect()
}

const SCOPES: [&str; 4] = ["repo", "org", "user", "owner"];

fn is_in_scope(Term { name, value }: &Term, repo: &str) -> bool {
    let own = if name == "repo" { repo } else { repo.split('/').next().unwrap_or_default() };
    own.eq_ignore_ascii_case(if value == "@me" { people::ME } else { value })
}

/// A search of what has only a repository, a path and a text.
pub struct Simple {
    scopes: Vec<Term>,
    words: Vec<Term>,
    whole: Expression<Term>,
}

impl Simple {
    /// `more` are qualifiers for the path: `path`, `filename` or `extension`.
    pub fn read(text: &str, more: &[&str]) -> Result<Self, ToolError> {
        let mut tokens = tokens(text, &[&SCOPES[..], &["in"], more].concat())?;
        let words = tokens.iter().filter_map(Token::term).filter(|term| term.name.is_empty()).cloned().collect();
        Ok(Self { scopes: take_scopes(&mut tokens), words, whole: expression(tokens) })
    }

    /// In lower case.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| &*word.value)
    }

    pub fn finds(&self, repo: &str, path: &str, text: &str) -> bool {
        let (path, text) = (path.to_lowercase(), text.to_lowercase());
        let holds = |term: &Term| match &*term.name {
            "" => text.contains(&term.value) || path.contains(&term.value),
            "in" => true,
            "path" => path.contains(term.value.trim_matches(['/', '*'])),
            "filename" => path.rsplit('/').next().is_some_and(|name| name.contains(&term.value)),
            "extension" => path.ends_with(&format!(".{}", term.value.trim_start_matches('.'))),
            _ => is_in_scope(term, repo),
        };
        (self.scopes.is_empty() || self.scopes.iter().any(holds)) && self.whole.holds(&holds)
    }
}

#[derive(Clone)]
enum Test {
    Term(Term),
    Time(String, (Bound<Timestamp>, Bound<Timestamp>)),
}

/// A search of issues and pull requests.
pub struct Search {
    scopes: Vec<Term>,
    tests: Expression<Test>,
    /// Where words are looked for. Empty for everywhere.
    places: String,
}

impl Search {
    pub fn read(text: &str, world: &World) -> Result<Self, ToolError> {
        const PEOPLE: [&str; 7] =
            ["author", "assignee", "mentions", "commenter", "involves", "review-requested", "reviewed-by"];
        const TIMES: [&str; 4] = ["created", "updated", "closed", "merged"];
        const OTHERS: [&str; 13] = [
            "parent-issue",
            "is",
            "type",
            "state",
            "label",
            "no",
            "in",
            "head",
            "base",
            "draft",
            "reason",
            "sort",
            "archived",
        ];
        let mut tokens = tokens(text, &[&SCOPES[..], &PEOPLE, &TIMES, &OTHERS].concat())?;
        let (scopes, mut places, mut tests) = (take_scopes(&mut tokens), String::new(), Vec::new());
        if scopes.iter().any(|scope| scope.name == "repo" && repos::named(world, &scope.value).is_none()) {
            return Err(unprocessable("q", "The listed repositories cannot be searched, because they do not exist."));
        }
        for token in tokens {
            tests.push(token.try_map(|Term { name, value }| {
                places += if name == "in" { &value } else { "" };
                let value = PEOPLE
                    .contains(&&*name)
                    .then(|| people::login(world, &value))
                    .flatten()
                    .map_or(value, str::to_lowercase);
                Ok::<_, ToolError>(if TIMES.contains(&&*name) {
                    Test::Time(name, span(&value)?)
                } else {
                    Test::Term(Term { name, value })
                })
            })?);
        }
        Ok(Self { scopes, tests: expression(tests), places })
    }

    pub fn finds(&self, thread: Thread<'_>, world: &World) -> bool {
        let Thread { issue, pull } = thread;
        let holds = |test: &Test| match test {
            Test::Term(term) => self.has(thread, term, world),
            Test::Time(name, span) => match &**name {
                "created" => span.contains(&issue.created_at.time),
                "updated" => span.contains(&issue.updated_at.time),
                _ if name == "merged" && pull.is_none_or(|pull| !pull.merged) => false,
                _ => issue.closed_at.as_ref().is_some_and(|closed| span.contains(&closed.time)),
            },
        };
        (self.scopes.is_empty() || self.scopes.iter().any(|scope| is_in_scope(scope, &issue.repo)))
            && self.tests.holds(&holds)
    }

    fn has(&self, thread: Thread<'_>, term: &Term, world: &World) -> bool {
        let (Thread { issue, pull }, value) = (thread, &*term.value);
        let (is, comments) = (|own: &str| own.eq_ignore_ascii_case(value), || comments::on(world, &issue.id, false));
        let says = |wanted: &str, places: &str| {
            let is_in = |place, text: &str| {
                (places.is_empty() || places.contains(place)) && text.to_lowercase().contains(wanted)
            };
            is_in("title", &issue.title)
                || is_in("body", &issue.body)
                || comments().any(|it| is_in("comments", &it.body))
        };
        let also = |name: &str| self.has(thread, &Term { name: name.to_owned(), value: value.to_owned() }, world);
        match (&*term.name, value) {
            ("", _) => says(value, &self.places) || value.trim_start_matches('#').parse() == Ok(issue.number),
            ("is" | "type", "issue") => pull.is_none(),
            ("is" | "type", "pr" | "pull-request") => pull.is_some(),
            ("is" | "state", "open") => issue.state == State::Open,
            ("is" | "state", "closed") => issue.state == State::Closed,
            ("is" | "state", "merged" | "unmerged") => pull.is_some_and(|pull| pull.merged == (value == "merged")),
            ("is", "draft") | ("draft", _) => pull.is_some_and(|pull| pull.draft == (value != "false")),
            ("is", "public" | "private") => {
                repos::named(world, &issue.repo).is_some_and(|repo| repo.private == (value == "private"))
            }
            ("archived", _) => repos::named(world, &issue.repo).is_some_and(|repo| repo.archived == (value == "true")),
            ("label", _) => labels_in(value).any(|wanted| issue.labels.iter().any(|own| own.to_lowercase() == wanted)),
            ("no", "label") => issue.labels.is_empty(),
            ("no", "assignee") => issue.assignees.is_empty(),
            ("no" | "in" | "sort", _) | ("is", "unlocked") => true,
            ("reason", _) => issue.state_reason.is_some_and(|reason| word(reason) == value.replace(' ', "_")),
            ("parent-issue", _) => value
                .rsplit('#')
                .next()
                .and_then(|number| number.parse().ok())
                .is_some_and(|it| issue.parent == Some(it)),
            ("head", _) => pull.is_some_and(|pull| is(&pull.head)),
            ("base", _) => pull.is_some_and(|pull| is(&pull.base)),
            ("author", _) => is(&issue.author),
            ("assignee", _) => issue.assignees.iter().any(|login| value == "*" || is(login)),
            ("mentions", _) => says(&format!("@{value}"), ""),
            ("commenter", _) => comments().any(|comment| is(&comment.author)),
            ("involves", _) => ["author", "assignee", "mentions", "commenter"].into_iter().any(also),
            ("review-requested", _) => pull.is_some_and(|pull| pull.reviewers.iter().any(|login| is(login))),
            ("reviewed-by", _) => BY_PULL.find(world, &issue.id).any(|review| is(&review.author)),
            (name, _) => SCOPES.contains(&name) && is_in_scope(term, &issue.repo),
        }
    }
}

/// `bug,"help wanted"` is either label.
fn labels_in(value: &str) -> impl Iterator<Item = &str> {
    let parts = value.split('"').enumerate();
    parts
        .flat_map(|(place, part)| part.split(move |letter| letter == ',' && place % 2 == 0))
        .filter(|name| !name.is_empty())
}

/// `>=2026-07-01`, `2026-07-01..2026-07-31`, or one day.
fn span(text: &str) -> Result<(Bound<Timestamp>, Bound<Timestamp>), ToolError> {
    // The first and the last instant that a day or a time stands for.
    let ends = |text: &str| {
        let start = date::parse_instant_or_date(&text.to_uppercase());
        let start =
            start.map_err(|_| unprocessable("q", format!("{} is not a date in the form YYYY-MM-DD", quote(text))))?;
        let length = SignedDuration::from_secs(if text.contains('t') { 0 } else { 24 * 3600 - 1 });
        Ok::<_, ToolError>((start, start.saturating_add(length).unwrap_or(start)))
    };
    let end = |text: &str, is_last: bool| match text {
        "*" => Ok(Bound::Unbounded),
        _ => ends(text).map(|(first, last)| Bound::Included(if is_last { last } else { first })),
    };
    Ok(match text.split_at(text.find(|letter| !"<>=".contains(letter)).unwrap_or_default()) {
        (">=", time) => (end(time, false)?, Bound::Unbounded),
        ("<=", time) => (Bound::Unbounded, end(time, true)?),
        (">", time) => (Bound::Excluded(ends(time)?.1), Bound::Unbounded),
        ("<", time) => (Bound::Unbounded, Bound::Excluded(ends(time)?.0)),
        (_, times) => {
            let (first, last) = times.split_once("..").unwrap_or((times, times));
            (end(first, false)?, end(last, true)?)
        }
    })
}
