//! From checks as written to rules, refusing any that could not mean what it says.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::Scope;

use crate::check_schema::CheckSchema;
use crate::kinds::{Kind, any_of, kind_of};
use crate::outcome::Cause;
use crate::spec::{CheckSpec, Common};

/// `any_of` inside `any_of` is never needed, and each level multiplies the ways to be right.
const MAX_NESTING: usize = 4;
const MAX_WEIGHT: f64 = 1e6;

pub struct Checks {
    pub(crate) list: Vec<Check>,
    /// The names that the checks give with `as`.
    pub scope: Scope,
    /// What each is worth in a run whose test does nothing to the world or the clock.
    pub(crate) worth: OnceLock<Vec<f64>>,
}

pub(crate) struct Check {
    pub name: String,
    pub kind: &'static str,
    pub critical: bool,
    pub setup: bool,
    pub weight: f64,
    pub cause: Option<Cause>,
    /// The places in its list of the checks that go by the same fields as it does, itself among them, if there are any.
    pub rivals: Option<Arc<[usize]>>,
    pub body: Body,
}

pub(crate) enum Body {
    One(Box<Kind>),
    AnyOf(Vec<Vec<Check>>),
}

impl Checks {
    pub fn compile(specs: Vec<CheckSpec>, schema: &CheckSchema<'_>) -> Result<Self, Problem> {
        let mut scope = Scope::default();
        let list = compile_list(specs, schema, &mut scope, 0).map_err(|problem| problem.under("expect"))?;
        Ok(Self { list, scope, worth: OnceLock::new() })
    }

    /// What a scenario with a reference and no `expect` is held to.
    pub fn like_reference(schema: &CheckSchema<'_>) -> Result<Self, Problem> {
        Self::compile(vec![CheckSpec([("like_reference".to_owned(), "state".into())].into_iter().collect())], schema)
    }

    /// Whether any check says which records change.
    pub fn lists_writes(&self) -> bool {
        self.kinds().into_iter().any(|kind| {
            use crate::kinds::like_reference::Check::State;
            matches!(kind, Kind::Created(_) | Kind::Updated(_) | Kind::Deleted(_) | Kind::LikeReference(State(_)))
        })
    }

    /// Those of every check, also inside `any_of`.
    pub(crate) fn kinds(&self) -> Vec<&Kind> {
        let (mut kinds, mut open) = (Vec::new(), self.list.iter().rev().collect::<Vec<_>>());
        while let Some(check) = open.pop() {
            match &check.body {
                Body::One(kind) => kinds.push(&**kind),
                Body::AnyOf(lists) => open.extend(lists.iter().flatten()),
            }
        }
        kinds
    }
}

impl Check {
    /// Whether it could break as a critical check.
    pub fn may_be_critical(&self) -> bool {
        let in_each = |lists: &[Vec<Self>]| lists.iter().all(|list| list.iter().any(Self::may_be_critical));
        self.critical || matches!(&self.body, Body::AnyOf(lists) if in_each(lists))
    }
}

fn compile_list(
    specs: Vec<CheckSpec>,
    schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<Vec<Check>, Problem> {
    let compile = |(index, spec)| compile_one(spec, schema, scope, nesting).map_err(|problem| problem.in_item(index));
    let mut list: Vec<Check> = specs.into_iter().enumerate().map(compile).collect::<Result<_, _>>()?;
    let mut groups = std::collections::HashMap::<String, Vec<usize>>::new();
    for (place, check) in list.iter().enumerate().filter(|(_, check)| !check.setup && list.len() > 1) {
        if let Body::One(kind) = &check.body
            && let Some(fields) = kind.rule().goes_by()
        {
            groups.entry(fields).or_default().push(place);
        }
    }
    for group in groups.into_values().filter(|group| group.len() > 1).map(Arc::<[usize]>::from) {
        group.iter().for_each(|place| list[*place].rivals = Some(group.clone()));
    }
    Ok(list)
}

fn compile_one(
    CheckSpec(mut keys): CheckSpec,
    schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<Check, Problem> {
    // Generated clients send null for each key that is not set. Only a `result` can be meant to be null.
    let has_a_reply = keys.get("called").is_some_and(|tool| !tool.is_null());
    keys.retain(|key, value| !value.is_null() || key == "result" && has_a_reply);
    let (kind, keys) = (kind_of(&keys)?, Value::Object(keys));
    let common: Common = typed(&keys)?;
    let (body, subject, critical) = match Kind::compile(kind, &keys, schema, scope).transpose()? {
        Some(one) => {
            one.rule().binds().map_or(Ok(()), |(name, table)| bind(name, table, schema, scope))?;
            let (subject, critical) = (one.rule().subject(schema.config), one.rule().is_critical(schema.config));
            (Body::One(Box::new(one)), subject, critical)
        }
        None => {
            let lists = compile_lists(typed::<any_of::Spec>(&keys)?.any_of, schema, scope, nesting);
            (Body::AnyOf(lists.map_err(|problem| problem.under(kind))?), String::new(), false)
        }
    };
    let weight = match common.weight {
        None => 1.0,
        Some(_) if nesting > 0 => {
            return Err(Problem::at("weight", "an any_of scores as one check; give it the weight"));
        }
        Some(weight) if weight > 0.0 && weight <= MAX_WEIGHT => weight,
        Some(weight) => {
            return Err(Problem::at("weight", format!("must be above 0 and at most {MAX_WEIGHT}, not {weight}")));
        }
    };
    if let Some(cause) = common.cause.filter(|cause| *cause > Cause::Custom) {
        return Err(Problem::at(
            "cause",
            format!("must be the cause of a broken check, such as false_claim, not {cause}"),
        ));
    }
    let name = common.name.unwrap_or_else(|| format!("{kind} {subject}").trim_end().to_owned());
    let (critical, setup) = (common.critical.unwrap_or(critical), common.setup.unwrap_or(false));
    Ok(Check { name, kind, critical, setup, weight, cause: common.cause, rivals: None, body })
}

fn bind(name: &str, table: usize, schema: &CheckSchema<'_>, scope: &mut Scope) -> Result<(), Problem> {
    if name.is_empty() || name.contains('.') {
        return Err(Problem::at("as", format!("{} must be a name without a dot", quote(name))));
    }
    if scope.names.iter().any(|(known, _)| known == name) {
        return Err(Problem::at("as", format!("an earlier check is already named {}", quote(name))));
    }
    scope.names.push((name.to_owned(), schema.shapes[table].clone()));
    Ok(())
}

fn compile_lists(
    lists: Vec<Vec<CheckSpec>>,
    schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<Vec<Vec<Check>>, Problem> {
    if lists.is_empty() {
        return Err(Problem::new("must have one list of checks or more"));
    }
    if nesting >= MAX_NESTING {
        return Err(Problem::new(format!("nests more than {MAX_NESTING} deep")));
    }
    let (mut compiled, mut common) = (Vec::new(), None::<Scope>);
    for (index, specs) in lists.into_iter().enumerate() {
        if specs.is_empty() {
            return Err(Problem::new("an empty list always holds, so the check could never fail").in_item(index));
        }
        let mut own = scope.clone();
        compiled.push(compile_list(specs, schema, &mut own, nesting + 1).map_err(|problem| problem.in_item(index))?);
        // A later check may read a name only if every list gives it.
        common
            .get_or_insert_with(|| own.clone())
            .names
            .retain(|(name, _)| own.names.iter().any(|(known, _)| known == name));
    }
    *scope = common.unwrap_or_default();
    Ok(compiled)
}
