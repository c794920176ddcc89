//! `stuntbox replay`: kept runs, graded again.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_grade::bundle;
use stuntbox_grade::outcome::{Cause, Verdict};
use stuntbox_kit::Problem;
use stuntbox_kit::words::counted;
use stuntbox_runner::render::{plain, terminal};
use stuntbox_runner::{REPORT_VERSION, overall};
use stuntbox_server::app::App;

use super::agreement::{Agreement, Opinions};
use super::files::{self, File};
use super::outputs::JsonArg;
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError};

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
    summary: String,
    /// The verdict that the bundle was kept with.
    kept_verdict: Option<Verdict>,
    warnings: Vec<String>,
    opinions: Opinions,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (server, _) = args.server.start_private()?;
    let paths = files::expand(&args.bundles, "bundle")?;
    args.json.check(&args.bundles)?;
    let mut bundles = Vec::new();
    for path in &paths {
        bundles.push(regrade(&server.app, path).await?);
    }
    let verdict = overall(bundles.iter().map(|bundle| bundle.verdict));
    let agreement = Agreement::among(bundles.iter().map(|bundle| (bundle.file.as_str(), bundle.opinions)));
    let report =
        ReplayReport { version: REPORT_VERSION, passed: verdict == Verdict::Pass, verdict, bundles, agreement };
    args.json.write(&in_words(&report), &report)?;
    Ok(verdict.into())
}

/// The file, which has exactly one document, and the run that it holds.
pub(super) fn read(app: &App, path: &Path) -> Result<(File, bundle::Replayed), UsageError> {
    let file = File::read(path, &app.services.limits)?;
    let [document] = file.documents.as_slice() else {
        let message = format!("a bundle is one document, and this file has {}", file.documents.len());
        return Err(file.blame(0, &Problem::new(message)));
    };
    let blame = |error| file.blame(0, &files::problem_of(error));
    let replayed = run_blocking(Cost::UNBOUNDED, || bundle::replay(&app.services, document)).map_err(blame)?;
    Ok((file, replayed))
}

async fn regrade(app: &App, path: &Path) -> Result<Regraded, UsageError> {
    let (file, replayed) = read(app, path)?;
    let outcome = app.grade_replay(&replayed).await.map_err(|error| file.blame(0, &files::problem_of(error)))?;
    Ok(Regraded {
        file: path.display().to_string(),
        opinions: Opinions::of(replayed.label.as_ref(), &outcome),
        verdict: outcome.verdict,
        cause: outcome.cause,
        summary: outcome.summary,
        kept_verdict: file.documents[0]
            .pointer("/outcome/verdict")
            .cloned()
            .and_then(|kept: Value| serde_json::from_value(kept).ok()),
        warnings: outcome.warnings,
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
