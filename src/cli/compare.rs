//! `stuntbox compare`.

use std::collections::HashSet;
use std::path::PathBuf;

use stuntbox_runner::compare::Comparison;
use stuntbox_runner::render::{comparison, fit};
use stuntbox_runner::report::Report;

use super::cases::ChoiceArgs;
use super::outputs::DocumentArgs;
use super::stored_report::StoredReport;
use super::{ExitStatus, UsageError};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The JSON report of the earlier run
    old: PathBuf,
    /// The JSON report of the run to decide on
    new: PathBuf,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    reports: DocumentArgs,
}

pub fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (mut old, mut new) = (StoredReport::read(&args.old)?.1, StoredReport::read(&args.new)?.1);
    if !args.choice.is_empty() {
        // The new report decides of the scenarios that it has, since the old one may be from before they had their tags.
        let in_new: HashSet<String> = new.scenarios.iter().map(|one| one.name.clone()).collect();
        new.scenarios = args.choice.apply(new.scenarios, |one| (&one.name, &one.tags))?;
        let described = old.scenarios.iter().map(|one| (one.name.clone(), one.tags.clone())).collect();
        let of_old = args.choice.apply(described, |(name, tags)| (name, tags)).unwrap_or_default();
        let lacking = of_old.iter().map(|(name, _)| name).filter(|name| !in_new.contains(*name));
        let chosen: HashSet<&String> = new.scenarios.iter().map(|one| &one.name).chain(lacking).collect();
        old.scenarios.retain(|one| chosen.contains(&one.name));
    }
    let (old, new): (Report, Report) = (old.into(), new.into());
    let compared = Comparison::new(&old, &new).ok_or_else(|| {
        let (old, new) = (args.old.display(), args.new.display());
        UsageError(format!("{old} and {new} have no scenario in common; they are paired by name"))
    })?;
    args.reports.check(&[args.old.clone(), args.new.clone()])?;
    let summary = |room| fit::lines(comparison::markdown(&compared), room);
    let html = stuntbox_runner::html::comparison(&compared);
    args.reports.write(&comparison::terminal(&compared), &compared.report(), &summary, html)?;
    Ok(compared.verdict.into())
}
