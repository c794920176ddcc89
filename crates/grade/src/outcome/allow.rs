//! `allow`: changes that no check asks for, and that are fine all the same.

use serde_json::Value;
use stuntbox_engine::sandbox::Change;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::show;
use stuntbox_kit::matcher::{Context, Matcher, Scope, assign};

use super::spec::{AllowSpec, Allowance};
use super::{CheckSchema, Checks};

#[derive(Debug, Default)]
pub struct Allow {
    pub all: bool,
    entries: Vec<AllowRule>,
}

#[derive(Debug)]
struct AllowRule {
    table: usize,
    filter: Matcher,
    max: usize,
}

impl Allow {
    /// `checks` gives the names that `$ref` may use.
    pub fn compile(spec: Value, check_schema: &CheckSchema<'_>, checks: Option<&Checks>) -> Result<Self, Problem> {
        let no_names = Scope::default();
        let entry = |allowance: Allowance| {
            let table =
                check_schema.changeable(&allowance.collection).map_err(|problem| problem.under("collection"))?;
            let filter = check_schema.matcher(
                table,
                "where",
                allowance.filter.as_ref(),
                checks.map_or(&no_names, |checks| &checks.scope),
            )?;
            Ok(AllowRule { table, filter, max: usize::try_from(allowance.max.unwrap_or(1)).unwrap_or(usize::MAX) })
        };
        let read = match spec {
            Value::Array(_) => typed(&spec).map(AllowSpec::Listed),
            Value::String(_) => typed(&spec).map(AllowSpec::All),
            _ => {
                Err(Problem::new(format!("must be a list of {{collection, where, max}}, or all, not {}", show(&spec))))
            }
        };
        read.and_then(|read| match read {
            AllowSpec::All(_) => Ok(Self { all: true, entries: Vec::new() }),
            AllowSpec::Listed(list) => {
                let entries = list
                    .into_iter()
                    .enumerate()
                    .map(|(index, one)| entry(one).map_err(|problem: Problem| problem.in_item(index)));
                Ok(Self { all: false, entries: entries.collect::<Result<_, _>>()? })
            }
        })
        .map_err(|problem| problem.under("allow"))
    }

    /// For each change, whether the list has room for it. As many as can be are given room, so
    /// the order of the list does not matter.
    pub fn admits(&self, changes: &[&Change], context: Context<'_>) -> Vec<bool> {
        let wishes: Vec<Vec<usize>> =
            changes.iter().map(|change| self.entries_for(change, context).collect()).collect();
        let room: Vec<usize> = self.entries.iter().map(|entry| entry.max).collect();
        assign(&wishes, &room).iter().map(Option::is_some).collect()
    }

    /// How many changes like this one the list has room for, if it names such a change at all.
    pub fn room_for(&self, change: &Change, context: Context<'_>) -> Option<usize> {
        self.entries_for(change, context).map(|place| self.entries[place].max).reduce(usize::saturating_add)
    }

    fn entries_for(&self, change: &Change, context: Context<'_>) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(move |place| {
            let entry = &self.entries[*place];
            let mut versions = change.before.iter().chain(&change.after);
            entry.table == change.table
                && versions.any(|record| entry.filter.matches_record(&change.id, record, context))
        })
    }
}
