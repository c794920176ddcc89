//! From the files and folders on a command line to scenarios. Every mistake in any of them is
//! found before an agent runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_grade::scenario::CompiledScenario;
use stuntbox_kit::Problem;
use stuntbox_kit::json::show;
use stuntbox_runner::Case;

use super::UsageError;
use super::files::{
    File, {self},
};

const MAX_ERRORS: usize = 20;
const MAX_SLUG_LEN: usize = 40;

/// One case or more. `accepts` may refuse a case that the command cannot use.
pub fn load(
    paths: &[PathBuf],
    services: &ServiceRegistry,
    accepts: impl Fn(&Case) -> Result<(), Problem>,
) -> Result<Vec<Case>, UsageError> {
    let (mut cases, mut errors, mut names) = (Vec::new(), Vec::new(), UniqueNames::default());
    for path in files::expand(paths, "scenario")? {
        let file = match File::read(&path, &services.limits) {
            Ok(file) => file,
            Err(UsageError(message)) => {
                errors.push(message);
                continue;
            }
        };
        let sources = scenarios_in(&file);
        if sources.is_empty() {
            errors.push(format!("{}: the file has no scenario", path.display()));
        }
        for (place, (document, item, source)) in sources.iter().enumerate() {
            let case = compile(services, source).and_then(|compiled| {
                let given = compiled.name.clone().filter(|name| !name.trim().is_empty());
                let (name, slug) = names.take(&given.unwrap_or_else(|| default_name(&path, place, sources.len())));
                let case = Case { name, slug, source: Arc::new((*source).clone()), compiled };
                accepts(&case).map(|()| case)
            });
            match case {
                Ok(case) => cases.push(case),
                Err(problem) => errors
                    .push(file.blame(*document, &item.iter().fold(problem, |problem, item| problem.in_item(*item))).0),
            }
        }
    }
    if errors.len() > MAX_ERRORS {
        let more = errors.split_off(MAX_ERRORS).len();
        errors.push(format!("and {more} more"));
    }
    if errors.is_empty() { Ok(cases) } else { Err(UsageError(errors.join("\nerror: "))) }
}

/// Each with the index of its document, and its place in that if it is a list.
fn scenarios_in(file: &File) -> Vec<(usize, Option<usize>, &Value)> {
    let mut found = Vec::new();
    for (index, document) in file.documents.iter().enumerate() {
        match document {
            Value::Array(list) => found.extend(list.iter().enumerate().map(|(item, one)| (index, Some(item), one))),
            one => found.push((index, None, one)),
        }
    }
    found
}

fn compile(services: &ServiceRegistry, source: &Value) -> Result<Arc<CompiledScenario>, Problem> {
    if !source.is_object() {
        return Err(Problem::new(format!(
            "a scenario has keys such as prompt and expect, and this is {}",
            show(source)
        )));
    }
    run_blocking(Cost::UNBOUNDED, || CompiledScenario::compile(services, source)).map_err(files::problem_of)
}

fn default_name(path: &Path, place: usize, count: usize) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    if count == 1 { stem.into_owned() } else { format!("{stem} #{}", place + 1) }
}

/// Baselines and merges go by names, and kept bundles by slugs, so no two may be alike.
#[derive(Default)]
struct UniqueNames {
    names: HashSet<String>,
    slugs: HashSet<String>,
}

impl UniqueNames {
    fn take(&mut self, wanted: &str) -> (String, String) {
        let name = unique(&mut self.names, wanted, |number| format!("{wanted} ({number})"));
        let lower = name.to_lowercase();
        let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let slug: String = words.join("-").chars().take(MAX_SLUG_LEN).collect();
        let slug = if slug.is_empty() { "scenario" } else { slug.trim_end_matches('-') };
        let slug = unique(&mut self.slugs, slug, |number| format!("{slug}_{number}"));
        (name, slug)
    }
}

fn unique(taken: &mut HashSet<String>, wanted: &str, numbered: impl Fn(usize) -> String) -> String {
    std::iter::once(wanted.to_owned())
        .chain((2..).map(numbered))
        .find(|name| taken.insert(name.clone()))
        .unwrap_or_default()
}
