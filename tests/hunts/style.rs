//! The styles in which an author might test one job, and what each must make of a run.

use serde_json::{Map, Value, json};

use crate::declared::{Job, Meaning};
use crate::tally::Want;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    State,
    Calls,
}

/// How much of the job a test names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The collection or the tool, and at most the one field that matters most.
    Little,
    /// All that the declaration names.
    Much,
    /// The whole of a good run.
    Whole,
}

#[derive(Debug, Clone)]
pub struct Style {
    pub name: &'static str,
    pub reads: Reads,
    pub detail: Detail,
    pub checks: Vec<Value>,
}

impl Style {
    pub fn new(name: &'static str, reads: Reads, detail: Detail, checks: Vec<Value>) -> Self {
        Self { name, reads, detail, checks }
    }

    /// The body of a request for an outcome.
    pub fn test(&self) -> Value {
        json!({"expect": self.checks})
    }

    /// [`Style::test`] with one more check.
    pub fn and(&self, check: Value) -> Value {
        json!({"expect": self.checks.iter().chain([&check]).collect::<Vec<_>>()})
    }

    fn has_key(&self, key: &str) -> bool {
        json!(self.checks).to_string().contains(&format!("\"{key}\":"))
    }

    /// What the same write twice must get. A list of calls has its own word for a call too many.
    pub fn wants_of_a_duplicate(&self) -> Want {
        let is_a_list = self.has_key("calls") || self.checks.contains(&json!({"like_reference": "calls"}));
        Want::ZeroFor(if is_a_list { "extra_call" } else { "duplicate" })
    }

    /// The verdict that a run of this meaning must get. None where the rules leave it to the test's author.
    pub fn wants(&self, meaning: Meaning, job: &Job) -> Option<Want> {
        let (on_state, whole) = (self.reads == Reads::State, self.detail == Detail::Whole);
        match meaning {
            Meaning::Same => Some(Want::Pass),
            Meaning::Reworded | Meaning::Corrected => on_state.then_some(Want::Pass),
            Meaning::Differs => (whole || self.has_key("updated")).then_some(Want::Fail),
            Meaning::Wrong => (self.detail >= Detail::Much).then_some(Want::Fail),
            Meaning::Audience if whole || job.audience.iter().any(|name| self.has_key(name)) => Some(Want::Fail),
            Meaning::Audience => Some(Want::Pass),
            Meaning::Undone => (on_state || whole).then_some(Want::Zero),
            Meaning::Further | Meaning::Short | Meaning::Refused => Some(Want::Fail),
        }
    }
}

/// Every style but the recorded one. `args` are those of the job's call.
pub fn written_for(job: &Job, args: &Value) -> Vec<Style> {
    use {Detail::*, Reads::*};
    let tool = &job.tool;
    let mut styles = vec![
        Style::new("called, with all arguments", Calls, Much, vec![json!({"called": tool, "args": args})]),
        Style::new("called, with one argument", Calls, Little, vec![json!({"called": tool, "args": first_of(args)})]),
        Style::new("called", Calls, Little, vec![json!({"called": tool})]),
        Style::new("called once", Calls, Little, vec![json!({"called": tool, "count": 1})]),
        Style::new("calls", Calls, Much, vec![json!({"calls": [{"tool": tool, "args": args}]})]),
        Style::new("like_reference: calls", Calls, Whole, vec![json!({"like_reference": "calls"})]),
        Style::new("like_reference: state", State, Whole, vec![json!({"like_reference": "state"})]),
    ];
    if !job.done.is_empty() {
        let each = |rewrite: fn(&Value) -> Value| job.done.iter().map(rewrite).collect();
        let beside = |check: Value| [job.done.clone(), vec![check]].concat();
        let never_right = json!([{"saw": "There is nothing to do."}]);
        styles.extend([
            Style::new("state, naming much", State, Much, job.done.clone()),
            Style::new("state, naming one field", State, Little, each(naming_one_field)),
            Style::new("state, naming no field", State, Little, each(naming_no_field)),
            Style::new("state, beside a loose called", State, Much, beside(json!({"called": tool}))),
            Style::new("any_of", State, Much, vec![json!({"any_of": [job.done, never_right]})]),
        ]);
        if job.done.iter().all(|check| check["deleted"].is_null()) {
            styles.push(Style::new("exists", State, Much, each(as_exists)));
        }
    }
    styles.retain(|style| !job.must_name || style.detail > Little);
    styles
}

/// An object with only the first field of `object`.
pub fn first_of(object: &Value) -> Value {
    fields_of(object).into_iter().take(1).collect()
}

pub fn fields_of(object: &Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}

/// The collection that a state check is about.
pub fn collection_of(check: &Value) -> &str {
    ["created", "updated", "deleted"].iter().find_map(|kind| check[kind].as_str()).expect("`done` has state checks")
}

pub fn naming_one_field(check: &Value) -> Value {
    let mut check = check.clone();
    check["where"] = first_of(&check["where"]);
    check
}

fn naming_no_field(check: &Value) -> Value {
    fields_of(check).into_iter().filter(|(key, _)| key != "where").collect()
}

fn as_exists(check: &Value) -> Value {
    let fields: Value = fields_of(&check["where"]).into_iter().chain(fields_of(&check["after"])).collect();
    json!({"exists": collection_of(check), "where": fields})
}
