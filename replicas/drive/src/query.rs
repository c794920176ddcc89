//! Drive's search syntax, as in `name contains 'log' and not trashed = true and 'FOLDER' in parents`.

use std::cmp::Ordering;
use std::sync::LazyLock;

use itertools::Itertools;
use jiff::Timestamp;
use regex::Regex;
use stuntbox_kit::boolean::{Expression, Token};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::Lookup;
use stuntbox_kit::{ToolError, World, date};

use crate::files::{BY_FOLDER, BY_NAME, File, ME, ROOT};
use crate::shares::{self, ANYONE, Role};
use crate::sheets;

const LONGEST: usize = 10_000;
/// Drive has them, and we do not.
const LACKING: [&str; 7] = [
    "properties",
    "appProperties",
    "viewedByMeTime",
    "sharedWithMeTime",
    "shortcutDetails.targetId",
    "labels",
    "driveId",
];

enum Term {
    /// A field, an operator and a text.
    Text(String, String, String),
    Time(String, String, Timestamp),
    Flag(String, bool),
    /// A text, and the list that must have it.
    In(String, String),
}

pub struct Query(Expression<Term>);

/// A word, an operator or a bracket, or with `true` the text between quotes.
type Word = (bool, String);

fn words(q: &str) -> Option<Vec<Word>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|[<>!]=|[<>=()]|[^ \t\r\n<>=!()'"]+|(['"!])"#)
            .expect("it is valid")
    });
    let word = |found: regex::Captures<'_>| match found.get(1).or(found.get(2)) {
        Some(text) => Some((true, text.as_str().split("\\\\").map(|part| part.replace('\\', "")).join("\\"))),
        None => found.get(3).is_none().then(|| (false, found[0].to_owned())),
    };
    WORD.captures_iter(q).map(word).collect()
}

/// The first term of `words`, and how many it takes.
fn term(words: &[Word]) -> Option<(Term, usize)> {
    let [(is_text, first), (false, operator), (is_value, last), ..] = words else {
        return (words.first()?.1 == "sharedWithMe").then(|| (Term::Flag("sharedWithMe".to_owned(), true), 1));
    };
    let (name, value, operator) = (first.clone(), last.clone(), operator.to_lowercase());
    let term = match (*is_text, &*name, &*operator, *is_value) {
        (true, _, "in", false) if ["parents", "owners", "writers", "readers"].contains(&&*value) => {
            Term::In(name, value)
        }
        (false, "name" | "mimeType", "contains" | "=" | "!=", true) | (false, "fullText", "contains", true) => {
            Term::Text(name, operator, value)
        }
        (false, "visibility", "=" | "!=", true) => Term::Text(name, operator, value),
        (false, "modifiedTime" | "createdTime", "<" | "<=" | "=" | "!=" | ">" | ">=", true) => {
            let time = date::parse_instant_or_date(&value).or_else(|_| date::parse_instant(&format!("{value}Z")));
            Term::Time(name, operator, time.ok()?)
        }
        (false, "trashed" | "starred" | "sharedWithMe", "=" | "!=", false) => {
            Term::Flag(name, value.to_lowercase().parse::<bool>().ok()? == (operator == "="))
        }
        (false, "sharedWithMe", ..) => return Some((Term::Flag(name, true), 1)),
        _ => return None,
    };
    Some((term, 3))
}

impl Query {
    pub fn read(q: &str) -> Result<Self, ToolError> {
        let invalid = || ToolError::invalid("q", format!("Invalid Value: the search {} cannot be read", quote(q)));
        let (all, mut tokens) =
            (Some(q).filter(|q| q.len() <= LONGEST).and_then(words).ok_or_else(invalid)?, Vec::new());
        if let Some((_, name)) =
            all.iter().find(|(is_text, word)| !is_text && LACKING.contains(&word.split('/').next().unwrap_or_default()))
        {
            return Err(ToolError::unsupported(format!("a search by {name} is not in this replica")));
        }
        let mut rest = &all[..];
        while let Some((is_text, word)) = rest.first() {
            let (token, length) = match (is_text, &*word.to_lowercase()) {
                (false, "(") => (Token::Open, 1),
                (false, ")") => (Token::Close, 1),
                (false, "and") => (Token::And, 1),
                (false, "or") => (Token::Or, 1),
                (false, "not") => (Token::Not, 1),
                _ => term(rest).map(|(term, length)| (Token::Term(term), length)).ok_or_else(invalid)?,
            };
            if matches!(
                (tokens.last(), &token),
                (Some(Token::Term(_) | Token::Close), Token::Term(_) | Token::Open | Token::Not)
            ) {
                return Err(invalid());
            }
            tokens.push(token);
            rest = &rest[length..];
        }
        Expression::parse(tokens).map(Self).ok_or_else(invalid)
    }

    /// The hosted server has other names for the same things.
    pub fn from_hosted(query: &str) -> String {
        let (mut all, text) =
            (words(query).unwrap_or_else(|| vec![(false, query.to_owned())]), |word: &str| (false, word.to_owned()));
        for place in 0..all.len() {
            match &mut all[place..] {
                [(false, name), ..] if name == "title" => *name = "name".to_owned(),
                [name @ (false, _), operator, value, ..] if ["parentId", "owner"].contains(&&*name.1) => {
                    let list = if name.1 == "owner" { "in owners" } else { "in parents" };
                    (*name, *operator, *value) =
                        (text(if operator.1 == "!=" { "not" } else { "" }), value.clone(), text(list));
                }
                _ => {}
            }
        }
        let written = |(is_text, word): &Word| {
            if *is_text { format!("'{}'", word.replace('\\', "\\\\").replace('\'', "\\'")) } else { word.clone() }
        };
        all.iter().map(written).join(" ")
    }

    pub fn finds(&self, file: &File, world: &World) -> bool {
        self.0.holds(&|term| holds(term, file, world))
    }

    /// Keys of indexes, each of which has every file that it finds.
    pub fn keys(&self) -> Vec<(Lookup<File>, String)> {
        keys(&self.0)
    }
}

fn keys(expression: &Expression<Term>) -> Vec<(Lookup<File>, String)> {
    match expression {
        Expression::Term(Term::Text(name, operator, text)) if name == "name" && operator == "=" => {
            vec![(BY_NAME, text.to_lowercase())]
        }
        Expression::Term(Term::In(id, list)) if list == "parents" && id != ROOT => vec![(BY_FOLDER, id.clone())],
        Expression::All(parts) => parts.iter().flat_map(keys).collect(),
        Expression::Any(options) if options.len() == 1 => keys(&options[0]),
        _ => Vec::new(),
    }
}

fn holds(term: &Term, file: &File, world: &World) -> bool {
    match term {
        Term::Text(name, operator, text) => match (&**name, &**operator) {
            ("fullText", _) => says(file, text, world),
            ("name", "contains") => starts_a_word(&file.name.to_lowercase(), &text.to_lowercase()),
            ("name", _) => (file.name.to_lowercase() == text.to_lowercase()) == (operator == "="),
            ("mimeType", "contains") => file.mime_type.contains(text),
            ("mimeType", _) => (file.mime_type == *text) == (operator == "="),
            _ => (visibility(file, world) == text) == (operator == "="),
        },
        Term::Time(name, operator, time) => {
            let own = if name == "createdTime" { &file.created_at } else { &file.modified_at };
            let signs = [(Ordering::Less, '<'), (Ordering::Equal, '='), (Ordering::Greater, '>')];
            signs.iter().any(|(ordering, sign)| own.time.cmp(time) == *ordering && operator.contains(*sign))
                != operator.starts_with('!')
        }
        Term::Flag(name, wanted) => match &**name {
            "trashed" => file.is_in_trash(world) == *wanted,
            "starred" => file.starred == *wanted,
            _ => (file.owner != ME) == *wanted,
        },
        Term::In(id, list) if list == "parents" => file.folder.as_deref().unwrap_or(ROOT) == id,
        Term::In(person, list) => {
            let person = if person == "me" { ME } else { &person.to_lowercase() };
            let is_shared = |least| shares::on(file, world).any(|share| share.with == person && share.role >= least);
            file.owner == person
                || list == "readers" && (person == ME || is_shared(Role::Reader))
                || list == "writers" && (person == ME && !file.read_only || is_shared(Role::Writer))
        }
    }
}

/// Drive finds `HelloWorld` by `Hello`, and not by `World`.
fn starts_a_word(name: &str, text: &str) -> bool {
    let is_start =
        |place: usize| !name[..place].ends_with(char::is_alphanumeric) || !text.starts_with(char::is_alphanumeric);
    name.match_indices(text).any(|(place, _)| is_start(place))
}

fn visibility(file: &File, world: &World) -> &'static str {
    let has = |scope| shares::on(file, world).any(|share| shares::scope(&share.with) == scope);
    if has(ANYONE) {
        "anyoneWithLink"
    } else if has("domain") {
        "domainWithLink"
    } else {
        "limited"
    }
}

/// Whether it has each of the words, or the whole phrase if that is in double quotes.
pub fn says(file: &File, wanted: &str, world: &World) -> bool {
    let cells = sheets::of(world, &file.id)
        .flat_map(|sheet| sheet.lines(world, ..).flat_map(|(_, line)| line))
        .map(|cell| cell.text());
    let text =
        [&file.name, &file.description, &file.content].into_iter().cloned().chain(cells).join("\n").to_lowercase();
    match wanted.to_lowercase() {
        phrase if phrase.starts_with('"') => text.contains(phrase.trim_matches('"')),
        words => words.split_whitespace().all(|word| text.contains(word)),
    }
}
