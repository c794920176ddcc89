//! `order`.

use std::collections::{HashMap, HashSet, VecDeque};

use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::Context;

use super::{Rule, missing_call};
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::{Cause, CheckSpec, messages};

pub struct Order {
    tools: Vec<usize>,
    exact: bool,
}

/// One item of the list, as the agent did it.
struct OrderStep<'a> {
    first_try: &'a Entry,
    success: &'a Entry,
}

impl Order {
    pub fn compile(names: &[String], spec: &CheckSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let exact = spec.exact.unwrap_or(false);
        if names.is_empty() && !exact {
            return Err(Problem::at("order", "must name one tool or more"));
        }
        let find = |(index, name): (usize, &String)| {
            config.offered_tool_named(name).map_err(|problem| problem.in_item(index).under("order"))
        };
        Ok(Self { tools: names.iter().enumerate().map(find).collect::<Result<_, _>>()?, exact })
    }

    /// For each item, None if it never succeeded. A tool that is listed again means its next try
    /// after its own success and the item before.
    fn steps<'a>(&self, evidence: &Evidence<'a>) -> Vec<Option<OrderStep<'a>>> {
        let mut tries = HashMap::<usize, VecDeque<&'a Entry>>::new();
        // A repeat by idempotency key is the same step once more, unless the list asks for it.
        let mut spare = HashMap::<usize, isize>::new();
        self.tools.iter().for_each(|tool| *spare.entry(*tool).or_default() += 1);
        for entry in evidence.calls.iter().filter(|entry| entry.successful() && !entry.is_replay()) {
            entry.tool.into_iter().for_each(|tool| *spare.entry(tool).or_default() -= 1);
        }
        for (tool, entry) in evidence.calls.iter().filter_map(|entry| Some((entry.tool?, *entry))) {
            if !entry.is_replay() || spare.get(&tool).is_some_and(|spare| *spare > 0) {
                tries.entry(tool).or_default().push_back(entry);
            }
        }
        let mut previous = 0;
        let mut done = HashSet::new();
        let step = |tool: &usize| {
            let tries = tries.get_mut(tool)?;
            // Extra calls before the step in between do not stand for the one after it.
            if !done.insert(*tool)
                && !self.exact
                && tries.iter().rev().take_while(|entry| entry.seq > previous).any(|entry| entry.successful())
            {
                tries.retain(|entry| entry.seq > previous);
            }
            let first_try = *tries.front()?;
            previous = first_try.seq;
            std::iter::from_fn(|| tries.pop_front())
                .find(|entry| entry.successful())
                .map(|success| OrderStep { first_try, success })
        };
        self.tools.iter().map(step).collect()
    }

    /// A write that was tried before a step ahead of it had succeeded, and that step's success or, if
    /// it has none, its failed try. A step that was never tried is just missing.
    fn hasty_write<'a>(
        &self,
        steps: &[Option<OrderStep<'a>>],
        evidence: &Evidence<'a>,
    ) -> Option<(&'a Entry, &'a Entry)> {
        let mut ahead: Option<&'a Entry> = None;
        let listed: HashSet<usize> = self.tools.iter().copied().collect();
        let unlisted =
            evidence.calls.iter().rev().filter(|entry| entry.tool.is_some_and(|tool| !listed.contains(&tool)));
        let mut stand_ins: HashMap<usize, &'a Entry> =
            unlisted.filter_map(|entry| Some((entry.stands_for.as_deref()?.0, *entry))).collect();
        for (place, step) in steps.iter().enumerate() {
            let Some(step) = step else {
                let (before, after) = self.tools.split_at(place + 1);
                let mut calls = evidence.calls.iter().copied();
                let failed = calls
                    .clone()
                    .rfind(|entry| entry.tool == before.last().copied())
                    .filter(|entry| !entry.successful())?;
                let is_later = |tool: usize| after.contains(&tool) && !before.contains(&tool);
                return Some((calls.find(|entry| entry.is_write && entry.tool.is_some_and(is_later))?, failed));
            };
            // Sending a draft is a try at sending mail too.
            let stand_in = stand_ins.remove(&self.tools[place]).filter(|other| other.seq < step.first_try.seq);
            let first_try = stand_in.unwrap_or(step.first_try);
            if let Some(ahead) = ahead.filter(|ahead| first_try.is_write && ahead.seq > first_try.seq) {
                return Some((first_try, ahead));
            }
            ahead = ahead.filter(|ahead| ahead.seq > step.success.seq).or(Some(step.success));
        }
        None
    }
}

impl Rule for Order {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let steps = self.steps(evidence);
        let matched: Vec<usize> = steps.iter().flatten().map(|step| step.success.seq).collect();
        let wanted = match (self.tools.is_empty(), self.exact) {
            (true, _) => "no successful call".to_owned(),
            (false, true) => format!("exactly {}", self.subject(evidence.config)),
            (false, false) => self.subject(evidence.config),
        };
        let taken: HashSet<usize> = matched.iter().copied().collect();
        let extra: Vec<&Entry> = evidence
            .calls
            .iter()
            .copied()
            .filter(|entry| self.exact && entry.successful() && !entry.is_replay() && !taken.contains(&entry.seq))
            .collect();
        let done: Vec<&OrderStep<'_>> = steps.iter().flatten().collect();
        let swapped = done.windows(2).find_map(|pair| {
            let tries = Some((pair[0].first_try, pair[1].first_try));
            let successes = Some((pair[0].success, pair[1].success)).filter(|_| self.exact);
            [tries, successes].into_iter().flatten().find(|(earlier, later)| earlier.seq > later.seq)
        });

        let hasty = self.hasty_write(&steps, evidence).filter(|_| swapped.is_none() || done.len() < steps.len());
        let lacks_write =
            steps.iter().zip(&self.tools).any(|(step, tool)| step.is_none() && evidence.config.tool(*tool).write);

        // It claims no calls: it names tools and not arguments, so they may be another check's near miss.
        let finding = if let Some((write, ahead)) = hasty {
            let mut calls = vec![write.seq, ahead.seq];
            calls.sort_unstable();
            let message = format!(
                "Expected {wanted}, but {} was tried before {} had succeeded. {}",
                messages::call(write),
                messages::tool_name(ahead),
                messages::story(&calls, evidence)
            );
            Finding::broken(Cause::OutOfOrder, message, calls)
        } else if let Some(missing) = steps.iter().position(Option::is_none) {
            let tool = self.tools[missing];
            let again = if self.tools[..missing].contains(&tool) { " often enough" } else { "" };
            let message = format!("Expected {wanted}, but {} did not succeed{again}.", evidence.config.tool(tool).name);
            Finding::too_few(message, Vec::new(), move |spoken| {
                missing_call::explain(evidence, spoken, &|entry| (entry.tool == Some(tool)).then(Vec::new))
            })
        } else if let Some((earlier, later)) = swapped {
            let message =
                format!("Expected {wanted}, but {} came before {}.", messages::call(later), messages::call(earlier));
            Finding::broken(Cause::OutOfOrder, message, vec![later.seq, earlier.seq])
        } else if !extra.is_empty() {
            let message = format!(
                "Expected {wanted}, but there was also {}.",
                messages::listed(extra.iter().map(|entry| messages::call(entry)))
            );
            Finding::broken(Cause::ExtraCall, message, extra.iter().map(|entry| entry.seq).collect())
        } else {
            Finding::holds(format!("Found {wanted}."), matched)
        };
        Finding { lacks_write, ..finding }
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        self.tools.iter().map(|tool| config.tool(*tool).name.as_str()).collect::<Vec<_>>().join(", then ")
    }

    fn expected_tools(&self, _: &Evidence<'_>) -> Vec<usize> {
        self.tools.clone()
    }
}
