//! `stuntbox rerun`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::sandbox::ModelCalls;
use stuntbox_formats::bundle;
use stuntbox_kit::json::items;
use stuntbox_proxy::Destination;
use stuntbox_runner::REPORT_VERSION;
use stuntbox_runner::keys::{SEEN, masked};
use stuntbox_runner::render::{messages, plain, terminal};
use stuntbox_runner::rerun::{KeptUser, Rerun, rerun};

use super::agent_args::AgentArgs;
use super::files::File;
use super::hidden::{Earlier, hide};
use super::outputs::{JsonArg, KeepArg};
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, replay};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A kept run
    #[arg(value_name = "BUNDLE")]
    bundle: PathBuf,
    #[command(flatten)]
    json: JsonArg,
    #[command(flatten)]
    keep: KeepArg,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Serialize)]
struct RerunReport {
    version: u32,
    passed: bool,
    verdict: Verdict,
    cause: Option<Cause>,
    summary: String,
    kept_verdict: Option<Verdict>,
    /// Where the run first differs from the kept one.
    difference: Option<String>,
    model_calls: ModelCalls,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bundle: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (given, user) = (std::slice::from_ref(&args.bundle), Arc::<KeptUser>::default());
    let file = File::read_bundle(&args.bundle, &args.server.limits)?;
    let document = file.documents.first().unwrap_or_default();
    let server = args.server.for_a_rerun(model_hosts_in(document), user.clone());
    let bench = args.agent.start(&server, 1)?;
    let runner = bench.runner.clone();
    let kept = replay::open(&runner.app, &file, bundle::open)?;
    runner.agent().accepts(&kept.compiled).map_err(|problem| file.blame(0, &problem.under("scenario")))?;
    SEEN.note_all(&kept.secrets());
    args.json.check(given)?;
    let keep = args.keep.open()?;
    hide(&runner, given, &server, Earlier { folder: args.keep.folder(), ..Earlier::default() }).await?;
    let name = format!("{}-rerun", args.bundle.file_stem().unwrap_or_default().to_string_lossy());
    let ran =
        rerun(&runner, &kept, document["trial"].as_u64().unwrap_or(0), &user, keep.as_ref().map(|keep| (keep, &*name)))
            .await;
    bench.close()?;
    let Rerun { outcome, difference, model_calls, bundle } =
        ran.map_err(|why| UsageError(format!("{}: {why}", args.bundle.display())))?;
    let report = RerunReport {
        version: REPORT_VERSION,
        passed: outcome.passed,
        verdict: outcome.verdict,
        cause: outcome.cause,
        summary: masked(&outcome.summary),
        kept_verdict: replay::kept_verdict(document),
        difference: difference.as_deref().map(masked),
        model_calls,
        warnings: outcome.warnings.iter().map(|text| masked(text)).collect(),
        bundle,
    };
    args.json.write(&in_words(&args.bundle.to_string_lossy(), &report), &report)?;
    keep.and_then(|keep| keep.failure()).map_or(Ok(report.verdict.into()), |why| Err(UsageError(why)))
}

/// The agent must find them again with no option. Nothing is sent to them.
fn model_hosts_in(bundle: &Value) -> Vec<Destination> {
    let hosts = items(bundle, "steps").iter().filter_map(|step| step["model"]["request"]["host"].as_str());
    std::collections::BTreeSet::from_iter(hosts)
        .into_iter()
        .filter_map(|host| Destination::parse(host, Some(443)))
        .collect()
}

fn in_words(file: &str, report: &RerunReport) -> String {
    let cause = report.cause.map(|cause| format!("{cause}. ")).unwrap_or_default();
    let mut lines = vec![terminal::heading(report.verdict, file, &format!("{cause}{}", plain(&report.summary)))];
    lines.push(format!(
        "  {}",
        plain(report.difference.as_deref().unwrap_or("The agent did the same as in the kept run."))
    ));
    let changed = report.kept_verdict.filter(|kept| *kept != report.verdict);
    lines.extend(changed.map(|kept| format!("  It was kept with the verdict {kept}.")));
    lines.extend(report.bundle.iter().map(|path| format!("  bundle: {}", plain(path))));
    lines.extend(report.warnings.iter().map(|text| format!("  {}", terminal::warning(text))));
    let sameness = if report.difference.is_some() { "a different run" } else { "the same run" };
    terminal::finish(lines, report.verdict, &format!("{sameness}{}", messages::model_calls(report.model_calls)))
}
