//! Stripe's query language for search: `email:"jane@acme.com"`, `name~"jan" AND -metadata["plan"]:"team"`, `amount>999`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{ToolError, World};

use super::lists::{self, View};
use crate::records::{Kind, seconds};

const MAX_CLAUSES: usize = 10;
const MIN_SUBSTRING: usize = 3;

/// A clause, and the word that joins it to the next.
static CLAUSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let quoted = r#"(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"#;
    let start = format!(r"(?<not>-)?(?<field>[a-z_]+)(?:\[(?<key>{quoted})\])?\s*(?<operator>>=|<=|[:~><=])\s*");
    Regex::new(&format!(r"^\s*{start}(?<value>{quoted}|-?[0-9]+|(?i:null))(?:\s*$|\s+(?:(?<join>(?i:and|or))\s+)?)"))
        .ok()
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// It matches whole, in any case.
    Token,
    /// It matches by a run of words, or with `~` by any part.
    Words,
    Number,
}

/// Stripe's name for a field, the record's, and its type. Every kind also has `metadata`.
pub type Field = (&'static str, &'static str, Type);

pub const CREATED: Field = ("created", "created_at", Type::Number);

struct Clause {
    is_negated: bool,
    field: Field,
    key: Option<String>,
    operator: String,
    /// In small letters. None for `null`.
    value: Option<String>,
}

/// `fields` are looked for in a record's `view`.
pub fn page(kind: Kind, fields: &[Field], params: &Value, world: &World, view: View) -> Result<Value, ToolError> {
    let (clauses, is_any) = parse(text(params, "query"), fields).map_err(|why| ToolError::invalid("query", why))?;
    let wanted = |record: &&Value| {
        let view = view(record, world);
        let mut held = clauses.iter().map(|clause| clause.holds(&view) != clause.is_negated);
        if is_any { held.any(|held| held) } else { held.all(|held| held) }
    };
    lists::page(params, kind.newest(world), lists::has_id, wanted, |record| view(record, world))
}

/// The clauses, and whether they are joined by `OR`.
fn parse(query: &str, fields: &[Field]) -> Result<(Vec<Clause>, bool), String> {
    let (mut clauses, mut joins, mut rest) = (Vec::new(), Vec::new(), query);
    loop {
        let found = CLAUSE.as_ref().and_then(|pattern| pattern.captures(rest)).ok_or_else(|| {
            format!("We were unable to parse your search query at {}. Write a clause like email:'a@b.co'.", quote(rest))
        })?;
        clauses.push(Clause::read(&found, fields)?);
        rest = &rest[found[0].len()..];
        let join = found.name("join").map(|join| join.as_str());
        if rest.is_empty() && join.is_none() {
            break;
        }
        if clauses.len() == MAX_CLAUSES {
            return Err(format!("A search query can have up to {MAX_CLAUSES} clauses."));
        }
        joins.push(join.is_some_and(|join| join.eq_ignore_ascii_case("or")));
    }
    if joins.contains(&true) && joins.contains(&false) {
        return Err("A search query cannot combine AND and OR.".to_owned());
    }
    Ok((clauses, joins.contains(&true)))
}

fn unquoted(written: &str) -> String {
    let inner = if written.starts_with(['"', '\'']) { &written[1..written.len() - 1] } else { written };
    let mut letters = inner.chars();
    std::iter::from_fn(|| letters.next().and_then(|letter| if letter == '\\' { letters.next() } else { Some(letter) }))
        .collect()
}

impl Clause {
    fn read(found: &regex::Captures<'_>, fields: &[Field]) -> Result<Self, String> {
        let (name, operator, written) = (&found["field"], &found["operator"], &found["value"]);
        let key = found.name("key").map(|key| unquoted(key.as_str()));
        let field = match &key {
            Some(_) => (name == "metadata").then_some(("metadata", "metadata", Type::Token)),
            None => fields.iter().copied().find(|(known, ..)| *known == name),
        };
        let field = field.ok_or_else(|| {
            let known = fields.iter().map(|(known, ..)| *known).collect::<Vec<_>>().join(", ");
            format!("Field {} is an unsupported search field here. Use {known} or metadata['key'].", quote(name))
        })?;
        let value = (!written.eq_ignore_ascii_case("null")).then(|| unquoted(written).to_lowercase());
        let fits = match (operator, field.2, &value) {
            (":", _, None) | (":", Type::Token | Type::Words, _) => true,
            ("~", Type::Words, Some(part)) => part.chars().count() >= MIN_SUBSTRING,
            ("~", ..) => false,
            (_, Type::Number, Some(number)) => number.parse::<i64>().is_ok(),
            _ => false,
        };
        if !fits {
            return Err(format!(
                "The field {name} cannot be searched with {operator} and {}. Numbers take :, < and >; text takes :, \
                 and a name, email or description also ~ with {MIN_SUBSTRING} characters or more.",
                quote(&unquoted(written))
            ));
        }
        Ok(Self { is_negated: found.name("not").is_some(), field, key, operator: operator.to_owned(), value })
    }

    fn holds(&self, record: &Value) -> bool {
        let found = &record[self.field.1];
        let found = self.key.as_ref().map_or(found, |key| &found[key]);
        let Some(wanted) = &self.value else { return found.is_null() };
        if self.field.2 == Type::Number {
            let order =
                found.as_i64().or_else(|| seconds(found)).zip(wanted.parse::<i64>().ok()).map(|(a, b)| a.cmp(&b));
            return order.is_some_and(|order| match self.operator.as_str() {
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                _ => order.is_eq(),
            });
        }
        let found = match found {
            Value::Null => return false,
            Value::String(text) => text.to_lowercase(),
            other => other.to_string(),
        };
        let spaced = |text: &str| format!(" {} ", text.split_whitespace().collect::<Vec<_>>().join(" "));
        match self.field.2 {
            Type::Words if self.operator == "~" => found.contains(wanted),
            Type::Words => spaced(&found).contains(&spaced(wanted)),
            _ => found == *wanted,
        }
    }
}
