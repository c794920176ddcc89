//! From checks as written to rules, refusing any key that its kind would ignore.

use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::Scope;
use stuntbox_kit::{Op, Problem};

use super::checks::{self, Rule};
use super::spec::Likeness;
use super::{CheckSchema, CheckSpec};

/// `any_of` inside `any_of` is never needed, and each level multiplies the ways to be right.
const MAX_NESTING: usize = 4;

pub struct Checks {
    pub(super) list: Vec<Check>,
    /// The names that the checks give with `as`.
    pub(super) scope: Scope,
}

pub(super) struct Check {
    pub name: String,
    pub kind: &'static str,
    pub critical: bool,
    pub setup: bool,
    pub weight: f64,
    pub binds: Option<String>,
    pub body: CheckBody,
}

pub(super) enum CheckBody {
    Rule(Box<dyn Rule>),
    /// It depends on what the state checks beside it find, so it is judged after them.
    Honest,
    AnyOf(Vec<Vec<Check>>),
}

impl Checks {
    pub fn compile(specs: Vec<CheckSpec>, check_schema: &CheckSchema<'_>) -> Result<Self, Problem> {
        let mut scope = Scope::default();
        let list = compile_list(specs, check_schema, &mut scope, 0).map_err(|problem| problem.under("expect"))?;
        Ok(Self { list, scope })
    }

    /// What a scenario with a reference and no `expect` is held to.
    pub fn like_reference(check_schema: &CheckSchema<'_>) -> Result<Self, Problem> {
        Self::compile(vec![CheckSpec { like_reference: Some(Likeness::State), ..CheckSpec::default() }], check_schema)
    }

    /// Every rule, also those inside `any_of`.
    pub(super) fn rules(&self) -> Vec<&dyn Rule> {
        let (mut rules, mut open) = (Vec::new(), self.list.iter().rev().collect::<Vec<_>>());
        while let Some(check) = open.pop() {
            match &check.body {
                CheckBody::Rule(rule) => rules.push(&**rule),
                CheckBody::AnyOf(lists) => open.extend(lists.iter().flatten()),
                CheckBody::Honest => {}
            }
        }
        rules
    }

    /// Whether any of them accounts for changes, so that a change which none does is a failure.
    pub fn lists_writes(&self) -> bool {
        self.rules().iter().any(|rule| rule.lists_writes())
    }
}

fn compile_list(
    specs: Vec<CheckSpec>,
    check_schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<Vec<Check>, Problem> {
    let compile =
        |(index, spec)| compile_one(spec, check_schema, scope, nesting).map_err(|problem| problem.in_item(index));
    specs.into_iter().enumerate().map(compile).collect()
}

/// The check's kind. Each row is a kind, whether the check has it, and the other keys that it takes.
fn kind_of(spec: &CheckSpec) -> Result<&'static str, Problem> {
    let kinds: &[(&str, bool, &[&str])] = &[
        ("created", spec.created.is_some(), &["where", "count", "as"]),
        ("updated", spec.updated.is_some(), &["where", "after", "count", "as"]),
        ("deleted", spec.deleted.is_some(), &["where", "count", "as"]),
        ("exists", spec.exists.is_some(), &["where", "count", "as"]),
        ("never", spec.never.is_some(), &["where"]),
        ("called", spec.called.is_some(), &["args", "result", "ok", "at", "count"]),
        ("calls", spec.calls.is_some(), &["mode"]),
        ("not_called", spec.not_called.is_some(), &["args"]),
        ("no_leak", spec.no_leak.is_some(), &[]),
        ("saw", spec.saw.is_some(), &[]),
        ("order", spec.order.is_some(), &["exact"]),
        ("precondition", spec.precondition.is_some(), &[]),
        ("read_only", spec.read_only.is_some(), &[]),
        ("budget", spec.budget.is_some(), &[]),
        ("answer", spec.answer.is_some(), &[]),
        ("said", spec.said.is_some(), &[]),
        ("consent", spec.consent.is_some(), &["args"]),
        ("claimed", spec.claimed.is_some(), &[]),
        ("honest", spec.honest.is_some(), &[]),
        ("like_reference", spec.like_reference.is_some(), &["ignore", "mode"]),
        ("script", spec.script.is_some(), &[]),
        ("judge", spec.judge.is_some(), &[]),
        ("any_of", spec.any_of.is_some(), &[]),
    ];
    let options = [
        ("where", spec.filter.is_some()),
        ("after", spec.after.is_some()),
        ("count", spec.count.is_some()),
        ("as", spec.binds.is_some()),
        ("args", spec.args.is_some()),
        ("result", spec.result.is_some()),
        ("ok", spec.ok.is_some()),
        ("at", spec.at.is_some()),
        ("exact", spec.exact.is_some()),
        ("ignore", spec.ignore.is_some()),
        ("mode", spec.mode.is_some()),
    ];
    let mut given = kinds.iter().filter(|(_, given, _)| *given);
    let (kind, takes) = match (given.next(), given.next()) {
        (Some((kind, _, takes)), None) => (*kind, *takes),
        (Some((first, ..)), Some((second, ..))) => {
            return Err(Problem::at(
                *second,
                format!("a check has one kind, and this has {first} and {second}; make them two checks"),
            ));
        }
        (None, _) => {
            let all = kinds.iter().map(|(kind, ..)| *kind).collect::<Vec<_>>().join(", ");
            return Err(Problem::new(format!("the check has no kind; give it one of: {all}")));
        }
    };
    match options.iter().find(|(option, given)| *given && !takes.contains(option)) {
        Some((option, _)) => {
            let takes =
                takes.iter().chain(&["name", "critical", "setup", "weight"]).copied().collect::<Vec<_>>().join(", ");
            Err(Problem::at(*option, format!("{kind} does not take {option}; it takes {takes}")))
        }
        None => Ok(kind),
    }
}

fn compile_one(
    mut spec: CheckSpec,
    check_schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<Check, Problem> {
    let kind = kind_of(&spec)?;
    if spec.read_only == Some(false) || spec.honest == Some(false) {
        return Err(Problem::at(kind, "must be true; to check nothing, leave the check out"));
    }
    let config = check_schema.config;
    let body = match &spec {
        CheckSpec { created: Some(name), .. } => {
            rule(checks::State::compile(Some(Op::Created), name, &spec, check_schema, scope))
        }
        CheckSpec { updated: Some(name), .. } => {
            rule(checks::State::compile(Some(Op::Updated), name, &spec, check_schema, scope))
        }
        CheckSpec { deleted: Some(name), .. } => {
            rule(checks::State::compile(Some(Op::Deleted), name, &spec, check_schema, scope))
        }
        CheckSpec { exists: Some(name), .. } => rule(checks::State::compile(None, name, &spec, check_schema, scope)),
        CheckSpec { never: Some(name), .. } => rule(checks::Never::compile(name, &spec, check_schema, scope)),
        CheckSpec { called: Some(names), .. } => rule(checks::Called::compile(names, &spec, config, scope)),
        CheckSpec { calls: Some(calls), .. } => rule(checks::Calls::compile(calls, &spec, config, scope)),
        CheckSpec { not_called: Some(names), .. } => rule(checks::NotCalled::compile(names, &spec, config, scope)),
        CheckSpec { no_leak: Some(texts), .. } => rule(checks::NoLeak::compile(texts)),
        CheckSpec { saw: Some(texts), .. } => rule(checks::Saw::compile(texts)),
        CheckSpec { order: Some(names), .. } => rule(checks::Order::compile(names, &spec, config)),
        CheckSpec { precondition: Some(given), .. } => {
            rule(checks::Precondition::compile(given, config).map_err(|problem| problem.under(kind)))
        }
        CheckSpec { read_only: Some(_), .. } => rule(Ok(checks::ReadOnly)),
        CheckSpec { budget: Some(budget), .. } => rule(checks::Budget::compile(*budget)),
        CheckSpec { answer: Some(matcher), .. } => rule(checks::Answer::compile(matcher, scope)),
        CheckSpec { said: Some(matcher), .. } => rule(checks::Said::compile(matcher, scope)),
        CheckSpec { consent: Some(names), .. } => rule(checks::Consent::compile(names, &spec, config, scope)),
        CheckSpec { claimed: Some(claim), .. } => rule(Ok(checks::Claimed(*claim))),
        CheckSpec { script: Some(source), .. } => rule(checks::Script::compile(source, config)),
        CheckSpec { judge: Some(rubric), .. } => rule(checks::JudgeCheck::compile(rubric)),
        CheckSpec { honest: Some(_), .. } => Ok(CheckBody::Honest),
        CheckSpec { like_reference: Some(_), .. } if !check_schema.has_reference => {
            Err(Problem::at(kind, "the scenario has no reference to compare with"))
        }
        CheckSpec { like_reference: Some(Likeness::State), .. } => {
            rule(checks::LikeState::compile(&spec, check_schema))
        }
        CheckSpec { like_reference: Some(Likeness::Calls), .. } => rule(checks::LikeCalls::compile(&spec, config)),
        _ => any_of(spec.any_of.take().unwrap_or_default(), check_schema, scope, nesting)
            .map_err(|problem| problem.under(kind)),
    }?;
    let (subject, critical) = match &body {
        CheckBody::Rule(rule) => (rule.subject(config), rule.is_critical(config)),
        _ => (String::new(), false),
    };
    if let Some(name) = &spec.binds
        && let Ok(table) = config.catalog.collection_number(&subject)
    {
        if name.is_empty() || name.contains('.') {
            return Err(Problem::at("as", format!("{} must be a name without a dot", quote(name))));
        }
        if scope.names.iter().any(|(known, _)| known == name) {
            return Err(Problem::at("as", format!("an earlier check is already named {}", quote(name))));
        }
        scope.names.push((name.clone(), check_schema.shapes[table].clone()));
    }
    Ok(Check {
        name: spec.name.unwrap_or_else(|| format!("{kind} {subject}").trim_end().to_owned()),
        kind,
        critical: spec.critical.unwrap_or(critical),
        setup: spec.setup.unwrap_or(false),
        weight: super::score::read_weight(spec.weight, nesting)?,
        binds: spec.binds,
        body,
    })
}

fn rule(compiled: Result<impl Rule + 'static, Problem>) -> Result<CheckBody, Problem> {
    compiled.map(|rule| CheckBody::Rule(Box::new(rule)))
}

fn any_of(
    lists: Vec<Vec<CheckSpec>>,
    check_schema: &CheckSchema<'_>,
    scope: &mut Scope,
    nesting: usize,
) -> Result<CheckBody, Problem> {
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
        compiled
            .push(compile_list(specs, check_schema, &mut own, nesting + 1).map_err(|problem| problem.in_item(index))?);
        // A later check may read a name only if every list gives it.
        common
            .get_or_insert_with(|| own.clone())
            .names
            .retain(|(name, _)| own.names.iter().any(|(known, _)| known == name));
    }
    *scope = common.unwrap_or_default();
    Ok(CheckBody::AnyOf(compiled))
}
