//! `--resume`: where a command saves its finished trials, and what must be the same for them to count again.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use clap::{ArgMatches, CommandFactory};
use stuntbox_kit::json::quote;
use stuntbox_runner::keys::SEEN;
use stuntbox_runner::render::plain;
use stuntbox_runner::saved::{Place, Plan, Saved};
use stuntbox_runner::{Case, Storage};

use super::agent_args::PrivateRunner;
use super::outputs::KeepArg;
use super::{Cli, UsageError, note};

/// The options that may differ in a resumed run, since no trial depends on them. Every other one must be the same.
const FREE_OPTIONS: [&str; 30] = [
    // How many trials there are, how they are judged together, and what is written of them.
    "trials",
    "require",
    "require_rate",
    "baseline",
    "label",
    "json",
    "junit",
    "summary",
    "html",
    "keep",
    "keep_all",
    "resume",
    "log",
    "log_format",
    // Where and how fast they run.
    "jobs",
    "max_model_calls",
    "host",
    "public_url",
    "fixed_token",
    "fixed_port",
    "fixed_smtp_port",
    "intercept",
    // These count by what they bring, and not by their paths.
    "files",
    "tag",
    "only",
    "fixture",
    "replica",
    "data",
    "command",
    "first_trial",
];
/// Of a replica's folder. Its data counts as the scenarios' does.
const REPLICA_FILES: [&str; 2] = ["replica.yaml", stuntbox_scripted::SCRIPT_FILE];
/// By these we know the agent's code on its command line. Other files there may be ones that it writes.
const CODE_EXTENSIONS: [&str; 8] = ["py", "js", "mjs", "cjs", "ts", "sh", "rb", "jar"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct StorageArgs {
    #[command(flatten)]
    pub keep: KeepArg,
    /// Run only the trials that an earlier command with the same --json or --keep did not finish
    #[arg(long, env = "STUNTBOX_RESUME", value_parser = clap::builder::BoolishValueParser::new())]
    resume: bool,
}

impl StorageArgs {
    /// `report` is the file of `--json`. It is the last thing to do before the first trial.
    pub fn open<'a>(
        &self,
        report: Option<&Path>,
        cases: impl Iterator<Item = &'a Case>,
    ) -> Result<Storage, UsageError> {
        let matches = Cli::command().try_get_matches()?;
        let (name, given) = matches.subcommand().ok_or_else(|| UsageError("no command is given".to_owned()))?;
        let first_trial = given.try_get_one::<u32>("first_trial").ok().flatten().copied().unwrap_or(0);
        let places = self.places(report, name, first_trial);
        if self.resume && places.is_empty() {
            return Err(UsageError("--resume needs the --json FILE or --keep DIR of the earlier command".to_owned()));
        }
        let mut keep = self.keep.open()?;
        let mut plan = Plan::default();
        if !places.is_empty() {
            plan.add("--first-trial", &first_trial);
            add_options(&mut plan, name, given);
            add_inputs(&mut plan, given, cases);
        }
        let mut notes = Vec::new();
        let saved = if self.resume { Saved::resume } else { Saved::begin }(places, plan, &mut notes);
        notes.iter().for_each(|text| note(plain(text)));
        let saved = saved.map_err(|why| UsageError(plain(&why).to_string()))?;
        keep.iter_mut().for_each(|keep| keep.began = saved.began());
        Ok(Storage { keep, saved: Arc::new(saved) })
    }

    /// For a command that leaves nothing to resume.
    pub fn unsaved(&self) -> Result<Storage, UsageError> {
        let saved = Saved::begin(Vec::new(), Plan::default(), &mut Vec::new()).map_err(UsageError)?;
        Ok(Storage { keep: self.keep.open()?, saved: Arc::new(saved) })
    }

    /// Beside the report, or else among the bundles. Several commands may share a folder of those.
    fn places(&self, report: Option<&Path>, command: &str, first_trial: u32) -> Vec<Place> {
        let beside_report = report.and_then(|report| {
            let (folder, name) = (report.parent()?.to_owned(), report.file_name()?.to_string_lossy().into_owned());
            Some(Place { folder, name, keeps_complete_runs: true })
        });
        let name = if first_trial == 0 { command.to_owned() } else { format!("{command}-from-{first_trial}") };
        // Programs take all that is in this folder for bundles.
        let among_bundles = self.keep.folder().map(|folder| Place {
            folder: folder.to_owned(),
            name,
            keeps_complete_runs: self.resume,
        });
        beside_report.into_iter().chain(among_bundles).collect()
    }
}

/// For when the trials have ended. `report` writes the reports.
pub fn close<T>(
    storage: Storage,
    bench: PrivateRunner,
    report: impl FnOnce() -> Result<T, UsageError>,
) -> Result<T, UsageError> {
    let was_stopped = bench.runner.stop.is_cancelled();
    let reported = bench.close().and_then(|()| report());
    storage.saved.close(reported.is_ok() && !was_stopped).inspect(|text| note(text));
    reported.and_then(|result| KeepArg::close(storage.keep).map(|()| result))
}

/// As they were given, by a flag or a variable, or by default.
fn add_options(plan: &mut Plan, command: &str, given: &ArgMatches) {
    plan.add("the command of stuntbox, or its version", &(command, env!("CARGO_PKG_VERSION")));
    let cli = Cli::command();
    for option in cli.find_subcommand(command).into_iter().flat_map(clap::Command::get_arguments) {
        let id = option.get_id().as_str();
        if !FREE_OPTIONS.contains(&id) {
            plan.add(format!("--{}", option.get_long().unwrap_or(id)), &values(given, id));
        }
    }
    plan.add("the agent's command", &values(given, "command"));
}

fn add_inputs<'a>(plan: &mut Plan, given: &ArgMatches, cases: impl Iterator<Item = &'a Case>) {
    for case in cases {
        let name = quote(&SEEN.mask_name(&case.name));
        plan.add(format!("the scenario {name}"), &(&case.slug, &case.source));
        for data in &case.compiled.own_data {
            let fixture = case.source["fixture"].as_str().map(|name| format!(" in the fixture {}", quote(name)));
            plan.add(format!("the data of {}{}", data.replica, fixture.unwrap_or_default()), &data.digest());
        }
    }
    let folders = values(given, "replica").into_iter().map(Path::new);
    let mut code: Vec<_> =
        folders.map(|folder| REPLICA_FILES.map(|file| std::fs::read(folder.join(file)).ok())).collect();
    code.sort();
    plan.add("a --replica", &code);
    let is_code =
        |path: &&Path| path.is_file() && CODE_EXTENSIONS.iter().any(|one| path.extension() == Some(one.as_ref()));
    for path in values(given, "command").into_iter().map(Path::new).filter(is_code) {
        plan.add_hint(SEEN.mask_name(&path.to_string_lossy()), &std::fs::read(path).ok());
    }
}

fn values<'a>(given: &'a ArgMatches, id: &str) -> Vec<&'a OsStr> {
    given.try_get_raw(id).ok().flatten().into_iter().flatten().collect()
}
