//! `stuntbox replay`: kept runs, graded again.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use stuntbox_checks::{Cause, Outcome, Verdict};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_formats::bundle;
use stuntbox_kit::Problem;
use stuntbox_kit::words::{capital, counted};
use stuntbox_runner::render::{plain, terminal};
use stuntbox_runner::{REPORT_VERSION, overall};
use stuntbox_server::app::App;

use super::agreement::{Agreement, Opinions};
use super::files::{self, File};
use super::outputs::JsonArg;
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError};

const NO_CHECKS: &str = "there is nothing to check; give `expect` a check, or the scenario a `reference`";

type Opener = fn(&ServiceRegistry, &Value) -> Result<bundle::Replayed, ApiError>;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Bundles or transcripts, or folders of them
    #[arg(required = true, value_name = "BUNDLE")]
    bundles: Vec<PathBuf>,
    #[command(flatten)]
    json: JsonArg,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Serialize)]
struct ReplayReport {
    version: u32,
    passed: bool,
    verdict: Verdict,
    bundles: Vec<Regraded>,
    agreement: Vec<Agreement>,
}

#[derive(Serialize)]
struct Regraded {
    file: String,
    verdict: Verdict,
    cause: Option<Cause>,
    score: Option<f64>,
    summary: String,
    /// The verdict that the bundle was kept with.
    kept_verdict: Option<Verdict>,
    warnings: Vec<String>,
    opinions: Opinions,
    #[serde(skip)]
    has_checks: bool,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (server, _) = args.server.start_private()?;
    let paths = bundles_in(&args.bundles)?;
    args.json.check(&args.bundles)?;
    let mut bundles = Vec::new();
    for path in &paths {
        bundles.push(regrade(&server.app, path).await?);
    }
    if let [first, ..] = &bundles[..]
        && bundles.iter().all(|bundle| !bundle.has_checks)
    {
        return Err(UsageError(format!("{}: {NO_CHECKS}", first.file)));
    }
    let verdict = overall(bundles.iter().map(|bundle| bundle.verdict));
    let agreement = Agreement::among(bundles.iter().map(|bundle| (bundle.file.as_str(), bundle.opinions)));
    let report =
        ReplayReport { version: REPORT_VERSION, passed: verdict == Verdict::Pass, verdict, bundles, agreement };
    args.json.write(&in_words(&report), &report)?;
    Ok(verdict.into())
}

/// As [`files::expand`], but in a folder trial 2 comes before trial 10.
pub(super) fn bundles_in(given: &[PathBuf]) -> Result<Vec<PathBuf>, UsageError> {
    let mut paths = files::expand(given, "bundle")?;
    paths.chunk_by_mut(|a, b| a.parent() == b.parent()).for_each(|folder| {
        if folder.iter().all(|path| !given.contains(path)) {
            alphanumeric_sort::sort_path_slice(folder);
        }
    });
    Ok(paths)
}

/// The file, which has exactly one document, and the run that `open` makes of it.
pub(super) fn read(app: &App, path: &Path, open: Opener) -> Result<(File, bundle::Replayed), UsageError> {
    let file = File::read_bundle(path, &app.services.limits)?;
    self::open(app, &file, open).map(|replayed| (file, replayed))
}

pub(super) fn open(app: &App, file: &File, open: Opener) -> Result<bundle::Replayed, UsageError> {
    let [document] = file.documents.as_slice() else {
        let message = format!("a bundle is one document, and this file has {}", file.documents.len());
        return Err(file.blame(0, &Problem::new(message)));
    };
    let blame = |error| file.blame(0, &files::problem_of(error));
    open(&app.services, document).map_err(blame)
}

pub(super) fn kept_verdict(bundle: &Value) -> Option<Verdict> {
    serde_json::from_value(bundle["outcome"]["verdict"].clone()).ok()
}

async fn regrade(app: &App, path: &Path) -> Result<Regraded, UsageError> {
    let (file, replayed) = read(app, path, bundle::replay)?;
    let (outcome, has_checks) = match app.grade_replay(&replayed).await {
        Ok(outcome) => (outcome, true),
        // Runs are often labelled before they have checks. Such a run is no pass, but the others are still graded.
        Err(error) if error.0.code == "no_checks" => {
            let ungraded = Outcome::new(Vec::new(), Vec::new(), Vec::new());
            (
                Outcome {
                    passed: false,
                    verdict: Verdict::Invalid,
                    score: None,
                    summary: capital(NO_CHECKS),
                    ..ungraded
                },
                false,
            )
        }
        Err(error) => return Err(file.blame(0, &files::problem_of(error))),
    };
    let secrets = replayed.secrets();
    Ok(Regraded {
        file: path.display().to_string(),
        opinions: Opinions::of(replayed.label.as_ref(), &outcome),
        verdict: outcome.verdict,
        cause: outcome.cause,
        score: outcome.score,
        has_checks,
        summary: secrets.mask(&outcome.summary).into_owned(),
        kept_verdict: kept_verdict(&file.documents[0]),
        warnings: outcome.warnings.iter().map(|text| secrets.mask(text).into_owned()).collect(),
    })
}

fn in_words(report: &ReplayReport) -> String {
    let mut lines = Vec::new();
    for bundle in &report.bundles {
        let cause = bundle.cause.map(|cause| format!("{cause}. ")).unwrap_or_default();
        lines.push(terminal::heading(bundle.verdict, &bundle.file, &format!("{cause}{}", plain(&bundle.summary))));
        let changed = bundle.kept_verdict.filter(|kept| *kept != bundle.verdict);
        lines.extend(changed.map(|kept| format!("  It was kept with the verdict {kept}.")));
        lines.extend(bundle.warnings.iter().map(|text| format!("  {}", terminal::warning(text))));
    }
    lines.extend((!report.agreement.is_empty()).then(String::new));
    lines.extend(report.agreement.iter().flat_map(Agreement::in_words));
    let passed = report.bundles.iter().filter(|bundle| bundle.verdict == Verdict::Pass).count();
    terminal::finish(lines, report.verdict, &format!("{passed} of {} passed", counted(report.bundles.len(), "bundle")))
}
