//! The grammar of a query: terms, `OR`, `-`, quotes, `()` and `{}`.
//!
//! As in Gmail, `OR` binds tighter than the space between terms, and a quote or bracket that is
//! left open closes at the end.

use jiff::Timestamp;
use stuntbox_kit::{ToolError, names};

use super::operators::{self, NAMES};
use super::{Query, Unknown};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 32;
const QUOTES: [char; 3] = ['"', '“', '”'];

/// `owner` is the address that `me` stands for.
pub fn parse(text: &str, now: Timestamp, owner: &str, unknown: Unknown) -> Result<Query, ToolError> {
    if text.len() > MAX_BYTES {
        return Err(operators::invalid(format!("it has {} bytes, and may have {MAX_BYTES}", text.len())));
    }
    Parser { rest: text, now, owner, unknown }.terms(None, "", 0).map(Query::All)
}

struct Parser<'a> {
    rest: &'a str,
    now: Timestamp,
    owner: &'a str,
    unknown: Unknown,
}

impl<'a> Parser<'a> {
    /// The terms up to `close`. In `from:(a b)`, `operator` is `from`; at the top it is empty.
    fn terms(&mut self, close: Option<char>, operator: &str, depth: usize) -> Result<Vec<Query>, ToolError> {
        let mut alternatives: Vec<Vec<Query>> = Vec::new();
        let mut joined = false;
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || close.is_some_and(|close| self.eat(&[close])) {
                break;
            }
            match self.word() {
                "" if self.eat(&[')', '}']) => {}
                word @ ("OR" | "|" | "AND") => {
                    joined = word != "AND";
                    self.skip(word);
                }
                "AROUND" => return Err(operators::lacking("AROUND")),
                _ => {
                    let term = self.term(operator, depth)?;
                    match alternatives.last_mut().filter(|_| joined) {
                        Some(choices) => choices.push(term),
                        None => alternatives.push(vec![term]),
                    }
                    joined = false;
                }
            }
        }
        let one_of = |choices: Vec<Query>| <[Query; 1]>::try_from(choices).map_or_else(Query::Any, |[only]| only);
        Ok(alternatives.into_iter().map(one_of).collect())
    }

    fn term(&mut self, operator: &str, depth: usize) -> Result<Query, ToolError> {
        if depth > MAX_DEPTH {
            return Err(operators::invalid(format!("it nests more than {MAX_DEPTH} deep")));
        }
        let word = self.word();
        if word == "NOT"
            || self.rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
        {
            self.skip(if word == "NOT" { word } else { "-" });
            self.rest = self.rest.trim_start();
            return self.term(operator, depth + 1).map(Query::negated);
        }
        if self.eat(&['(']) {
            return self.terms(Some(')'), operator, depth + 1).map(Query::All);
        }
        if self.eat(&['{']) {
            return self.terms(Some('}'), operator, depth + 1).map(Query::Any);
        }
        if self.eat(&QUOTES) {
            let (phrase, rest) = self.rest.split_once(QUOTES).unwrap_or((self.rest, ""));
            self.rest = rest;
            return operators::term(operator, phrase, true, self.now, self.owner);
        }
        if let Some((name, value)) = word.split_once(':').filter(|_| operator.is_empty()) {
            if let Some(known) = NAMES.into_iter().find(|known| known.eq_ignore_ascii_case(name)) {
                self.skip(name);
                self.skip(":");
                self.rest = self.rest.trim_start();
                return self.term(known, depth + 1);
            }
            // "Re:", "10:30" and "https://…" are text to anyone.
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            let has_value = !value.starts_with('/') && (!value.is_empty() || self.follows(word, &['"', '(']));
            if self.unknown == Unknown::Refused && is_name && has_value {
                let message = names::unknown("operator", name, NAMES);
                return Err(operators::invalid(format!("{message} (to search for the text itself, put it in quotes)")));
            }
        }
        self.skip(word);
        let exact = word.strip_prefix('+').filter(|rest| !rest.is_empty());
        operators::term(operator, exact.unwrap_or(word), exact.is_some(), self.now, self.owner)
    }

    /// The text up to the next space, quote or bracket, which is not consumed.
    fn word(&self) -> &'a str {
        let ends = |c: char| c.is_whitespace() || "(){}".contains(c) || QUOTES.contains(&c);
        self.rest.split(ends).next().unwrap_or_default()
    }

    fn follows(&self, word: &str, characters: &[char]) -> bool {
        self.rest.strip_prefix(word).is_some_and(|rest| rest.starts_with(characters))
    }

    fn skip(&mut self, start: &str) {
        self.rest = self.rest.strip_prefix(start).unwrap_or_default();
    }

    fn eat(&mut self, characters: &[char]) -> bool {
        self.rest.strip_prefix(characters).map(|rest| self.rest = rest).is_some()
    }
}
