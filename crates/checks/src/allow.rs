//! `allow`: changes, calls and requests that no check asks for, and that are fine all the same.

use serde_json::Value;
use stuntbox_engine::config::{RequestPattern, ToolFilter};
use stuntbox_engine::sandbox::{Change, Entry};
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::show;
use stuntbox_kit::matcher::{Context, Matcher, Scope, assign};

use super::evidence::Evidence;
use super::spec::{AllowSpec, Allowance};
use super::{CheckSchema, Checks};

#[derive(Debug, Default)]
pub struct Allow {
    pub all: bool,
    entries: Vec<AllowRule>,
    /// Each with its `max`.
    tools: Vec<(ToolFilter, usize)>,
    pub requests: Vec<RequestPattern>,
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
        let scope = checks.map_or(&no_names, |checks| &checks.scope);
        let read = match spec {
            Value::Array(_) => typed(&spec).map(AllowSpec::Listed),
            Value::String(_) => typed(&spec).map(AllowSpec::All),
            _ => {
                Err(Problem::new(format!("must be a list of {{collection, where, max}}, or all, not {}", show(&spec))))
            }
        };
        let mut allow = Self::default();
        match read.map_err(|problem| problem.under("allow"))? {
            AllowSpec::All(_) => allow.all = true,
            AllowSpec::Listed(list) => {
                for (index, one) in list.into_iter().enumerate() {
                    allow.add(one, check_schema, scope).map_err(|problem| problem.in_item(index).under("allow"))?;
                }
            }
        }
        Ok(allow)
    }

    /// The requests that `spec` excuses, which a sandbox must know before its checks can be
    /// compiled. Mistakes are left to [`Allow::compile`].
    pub fn requests_in(spec: Option<&Value>) -> Vec<RequestPattern> {
        let entries = spec.and_then(Value::as_array).into_iter().flatten();
        let pattern = |entry: &Value| match entry["host"].as_str() {
            Some(host) => RequestPattern::of_host(host).ok(),
            None => RequestPattern::compile(entry["request"].as_str()?).ok(),
        };
        entries.filter_map(pattern).collect()
    }

    fn add(&mut self, one: Allowance, check_schema: &CheckSchema<'_>, scope: &Scope) -> Result<(), Problem> {
        check_keys(&one)?;
        let (config, max) = (check_schema.config, usize::try_from(one.max.unwrap_or(1)).unwrap_or(usize::MAX));
        if let Some(name) = &one.collection {
            let table = check_schema.changeable(name).map_err(|problem| problem.under("collection"))?;
            let filter = check_schema.matcher(table, "where", one.filter.as_ref(), scope)?;
            self.entries.push(AllowRule { table, filter, max });
        }
        if let Some(names) = &one.tool {
            let tools =
                ToolFilter::numbers(names, |name| config.tool_named(name)).map_err(|problem| problem.under("tool"))?;
            self.tools.push((ToolFilter::new(config, &tools, one.args.as_ref(), scope)?, max));
        }
        if let Some(pattern) = &one.request {
            self.requests.push(RequestPattern::compile(pattern).map_err(|problem| problem.under("request"))?);
        }
        if let Some(host) = &one.host {
            self.requests.push(RequestPattern::of_host(host).map_err(|problem| problem.under("host"))?);
        }
        Ok(())
    }

    /// For each call, whether the list has room for it.
    pub(super) fn admits_calls(&self, calls: &[&Entry], evidence: &Evidence<'_>, context: Context<'_>) -> Vec<bool> {
        let wishes: Vec<Vec<usize>> =
            calls.iter().map(|entry| self.tools_for(entry, evidence, context).collect()).collect();
        let room: Vec<usize> = self.tools.iter().map(|(_, max)| *max).collect();
        assign(&wishes, &room).iter().map(Option::is_some).collect()
    }

    /// How many calls like this one the list has room for, if it names such a call at all.
    pub(super) fn room_for_call(&self, entry: &Entry, evidence: &Evidence<'_>, context: Context<'_>) -> Option<usize> {
        self.tools_for(entry, evidence, context).map(|place| self.tools[place].1).reduce(usize::saturating_add)
    }

    fn tools_for(&self, entry: &Entry, evidence: &Evidence<'_>, context: Context<'_>) -> impl Iterator<Item = usize> {
        (0..self.tools.len()).filter(move |place| evidence.does_job_of(&self.tools[*place].0, entry, context))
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

/// Refuses an entry of no kind or of two, and any key that its kind would ignore.
fn check_keys(one: &Allowance) -> Result<(), Problem> {
    let kinds: &[(&str, bool, &[&str])] = &[
        ("collection", one.collection.is_some(), &["where", "max"]),
        ("tool", one.tool.is_some(), &["args", "max"]),
        ("request", one.request.is_some(), &[]),
        ("host", one.host.is_some(), &[]),
    ];
    let options = [("where", one.filter.is_some()), ("args", one.args.is_some()), ("max", one.max.is_some())];
    let mut given = kinds.iter().filter(|(_, given, _)| *given);
    match (given.next(), given.next()) {
        (Some((kind, _, takes)), None) => match options.iter().find(|(key, given)| *given && !takes.contains(key)) {
            Some((key, _)) => Err(Problem::at(*key, format!("an entry with {kind} does not take {key}"))),
            None => Ok(()),
        },
        (Some((first, ..)), Some((second, ..))) => {
            Err(Problem::at(*second, format!("this entry has {first} and {second}; make them two entries")))
        }
        (None, _) => {
            let all = kinds.iter().map(|(kind, ..)| *kind).collect::<Vec<_>>().join(", ");
            Err(Problem::new(format!("the entry allows nothing; give it one of: {all}")))
        }
    }
}
