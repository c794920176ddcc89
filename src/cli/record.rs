//! `stuntbox record`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stuntbox_engine::secrets::MASK;
use stuntbox_runner::keys::{masked, masked_beyond};
use stuntbox_runner::record::{Recording, Unfit, import, record};
use stuntbox_runner::render::plain;
use stuntbox_runner::yaml;

use super::agent_args::AgentArgs;
use super::files::File;
use super::hidden::{Earlier, hide};
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, cases, files, note, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A scenario file. What is printed is JSON for a .json file, and otherwise YAML
    #[arg(value_name = "FILE", required_unless_present = "from")]
    file: Option<PathBuf>,
    /// Write the scenario from a trace (OTLP/JSON) or a transcript, with no agent. FILE, if given, has its other keys
    #[arg(long, value_name = "TRACE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let scenarios = match &args.from {
        Some(from) => from_file(&args, from).await?,
        None => from_agent(&args).await?,
    };
    let is_json = args.file.as_deref().is_some_and(files::is_json);
    match scenarios.as_deref() {
        Err(status) => return Ok(*status),
        Ok([one]) if is_json => say(format_args!("{one:#}")),
        Ok(all) if is_json => say(format_args!("{:#}", Value::from(all))),
        Ok(all) => say(all.iter().map(yaml::document).collect::<Vec<_>>().join("---\n").trim_end()),
    }
    Ok(ExitStatus::Passed)
}

/// Nothing is printed unless all can be recorded.
type Scenarios = Result<Vec<Value>, ExitStatus>;

async fn from_agent(args: &Args) -> Result<Scenarios, UsageError> {
    let bench = args.agent.start(&args.server, 1)?;
    let runner = bench.runner.clone();
    let cases = cases::load(args.file.as_slice(), &runner.app.services, |case| runner.agent().accepts(&case.compiled))?;
    hide(&runner, args.file.as_slice(), &args.server, Earlier::default()).await?;
    runner.seal().inspect(|seal| note(seal.sentence()));
    let mut scenarios = Vec::new();
    for case in &cases {
        match record(&runner, case).await {
            Ok(recording) => scenarios.push(noted(&case.name, recording, &case.source)),
            Err(unfit) => return bench.close().map(|()| Err(refused(&case.name, &unfit))),
        }
    }
    bench.close().map(|()| Ok(scenarios))
}

async fn from_file(args: &Args, from: &Path) -> Result<Scenarios, UsageError> {
    if args.agent.has_command() {
        return Err(UsageError("give either --from or the agent's command, not both".to_owned()));
    }
    let (server, _) = args.server.start_private()?;
    let services = &server.app.services;
    let given = args.file.as_ref().map(|_| cases::load(args.file.as_slice(), services, |_| Ok(()))).transpose()?;
    let base = match given.as_deref() {
        None => None,
        Some([one]) => Some(&*one.source),
        Some(all) => return Err(UsageError(format!("with --from, FILE holds one scenario, not {}", all.len()))),
    };
    let own = base.unwrap_or(&Value::Null);
    let file = File::read_log(from, &services.limits)?;
    let found = stuntbox_transcript::file::read(&file.documents).map_err(|(index, problem)| match index {
        Some(_) if file.documents.len() == 1 => file.blame(0, &problem),
        Some(index) => UsageError(format!("{}: entry {}: {problem}", from.display(), index + 1)),
        None => UsageError(format!("{}: {problem}", from.display())),
    })?;

    let mut scenarios = Vec::new();
    for (number, conversation) in (1..).zip(&found) {
        let mut base = base.or(conversation.scenario).cloned().unwrap_or(json!({}));
        let stem = from.file_stem().unwrap_or_default().to_string_lossy();
        let mut name = base["name"].as_str().unwrap_or(&stem).to_owned();
        if let (Value::Object(keys), 2..) = (&mut base, found.len()) {
            let id = conversation.transcript.id.clone().filter(|id| !id.is_empty());
            name = format!("{name} {}", id.unwrap_or(number.to_string()));
            keys.insert("name".to_owned(), name.as_str().into());
        }
        match import(&server.app, &conversation.transcript, &base).await {
            Ok(recording) => scenarios.push(noted(&name, recording, own)),
            Err(unfit) => return Ok(Err(refused(&name, &unfit))),
        }
    }
    Ok(Ok(scenarios))
}

/// `own` is the scenario that the user wrote.
fn noted(name: &str, Recording { scenario, mut notes }: Recording, own: &Value) -> Value {
    let without_keys = masked_beyond(own, &scenario);
    notes.extend(without_keys.is_some().then(|| format!("The run has a key in it, which is written as {MASK}.")));
    notes.iter().for_each(|text| note(plain(&masked(&format!("note: {name}: {text}")))));
    without_keys.unwrap_or(scenario)
}

fn refused(name: &str, unfit: &Unfit) -> ExitStatus {
    note(plain(&masked(&format!("error: {name} was not recorded. {}", unfit.message))));
    unfit.verdict.into()
}
