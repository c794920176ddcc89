//! From the files and folders on a command line to scenarios. Every mistake in any of them is
//! found before an agent runs.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_formats::scenario::{self, Choice, UniqueNames, Variant, scenarios_in};
use stuntbox_kit::Problem;
use stuntbox_runner::Case;
use stuntbox_runner::keys::SEEN;

use super::UsageError;
use super::files::{self, File};

const MAX_ERRORS: usize = 20;
const MAX_SLUG_LEN: usize = 40;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Choosing scenarios")]
pub struct ChoiceArgs {
    /// Only the scenarios with this tag. Repeat it for those with any of several
    #[arg(long, env = "STUNTBOX_TAG", value_name = "TAG", value_parser = NonEmptyStringValueParser::new())]
    tag: Vec<String>,
    /// Only the scenarios whose name holds this text, or matches it as a whole if it has a *. It may be repeated
    #[arg(long, env = "STUNTBOX_ONLY", value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
    only: Vec<String>,
}

/// Where a scenario is written.
#[derive(Clone)]
struct Origin {
    file: Rc<File>,
    document: usize,
    item: Option<usize>,
}

impl Origin {
    fn blame(&self, problem: Problem) -> String {
        self.file.blame(self.document, &self.item.into_iter().fold(problem, Problem::in_item)).0
    }
}

/// As [`ChoiceArgs::load`], of all the scenarios.
pub fn load(
    paths: &[PathBuf],
    services: &ServiceRegistry,
    accepts: impl Fn(&Case) -> Result<(), Problem>,
) -> Result<Vec<Case>, UsageError> {
    ChoiceArgs::default().load(paths, services, accepts)
}

impl ChoiceArgs {
    pub fn is_empty(&self) -> bool {
        self.tag.is_empty() && self.only.is_empty()
    }

    /// `describe` gives a scenario's name and tags.
    pub fn apply<T>(&self, all: Vec<T>, describe: impl Fn(&T) -> (&str, &[String])) -> Result<Vec<T>, UsageError> {
        Ok(Choice { tags: &self.tag, patterns: &self.only }.apply(all, describe)?)
    }

    /// One case or more. `accepts` may refuse a chosen case that the command cannot use.
    pub fn load(
        &self,
        paths: &[PathBuf],
        services: &ServiceRegistry,
        accepts: impl Fn(&Case) -> Result<(), Problem>,
    ) -> Result<Vec<Case>, UsageError> {
        let (all, mut errors) = read_all(paths, services)?;
        let chosen = match self.apply(all, |(case, _)| (&case.name, &case.compiled.tags)) {
            Err(none) if errors.is_empty() => return Err(none),
            chosen => chosen.unwrap_or_default(),
        };
        let mut refused: Vec<_> =
            chosen.iter().filter_map(|(case, origin)| Some((origin, accepts(case).err()?))).collect();
        // The scenarios of one `vary` share their mistakes.
        refused.dedup_by(|(a, first), (b, second)| {
            Rc::ptr_eq(&a.file, &b.file) && (a.document, a.item) == (b.document, b.item) && first == second
        });
        errors.extend(refused.into_iter().map(|(origin, problem)| origin.blame(problem)));
        if errors.len() > MAX_ERRORS {
            let more = errors.split_off(MAX_ERRORS).len();
            errors.push(format!("and {more} more"));
        }
        if !errors.is_empty() {
            return Err(UsageError(errors.join("\nerror: ")));
        }
        Ok(chosen.into_iter().map(|(case, _)| case).collect())
    }
}

type Placed = (Case, Origin);

/// The cases, and the mistakes. Names are given before any choice is made, so that they do not depend on it.
fn read_all(paths: &[PathBuf], services: &ServiceRegistry) -> Result<(Vec<Placed>, Vec<String>), UsageError> {
    let (mut cases, mut errors) = (Vec::new(), Vec::new());
    let (mut names, mut slugs) = (UniqueNames::default(), UniqueNames::default());
    for path in files::expand(paths, "scenario")? {
        let file = match File::read(&path, &services.limits) {
            Ok(file) => Rc::new(file),
            Err(UsageError(message)) => {
                errors.push(message);
                continue;
            }
        };
        let written = scenarios_in(&file.documents, &path.file_stem().unwrap_or_default().to_string_lossy());
        if written.is_empty() {
            errors.push(format!("{}: the file has no scenario", path.display()));
        }
        for one in written {
            let origin = Origin { file: file.clone(), document: one.document, item: one.item };
            match scenario::expand(services, one.source, &one.default_name) {
                Ok(variants) => cases.extend(variants.into_iter().map(|Variant { name, source, compiled, .. }| {
                    SEEN.spare_words_in(compiled.source.get());
                    let name = names.take_for_scenario(&SEEN.mask_name(&name));
                    let slug = slug_of(&name);
                    let slug = slugs.take(&slug, |number| format!("{slug}_{number}"));
                    (Case { name, slug, source: Arc::new(source), compiled }, origin.clone())
                })),
                Err(error) => errors.push(origin.blame(files::problem_of(error))),
            }
        }
    }
    Ok((cases, errors))
}

/// A name as part of a kept bundle's.
fn slug_of(name: &str) -> String {
    let lower = name.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(MAX_SLUG_LEN).collect();
    if slug.is_empty() { "scenario" } else { slug.trim_end_matches('-') }.to_owned()
}
