//! The options of every command that runs an agent, and the start and end that those commands share.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use stuntbox_relay::ModelDoor;
use stuntbox_runner::{Agent, AgentCommand, Network, Runner, TrialSettings};
use stuntbox_server::socket::Server;
use tokio_util::sync::CancellationToken;

use super::model_args::ModelArgs;
use super::seal_args::{SealArgs, Wish};
use super::server_args::ServerArgs;
use super::{UsageError, note, signals};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Agent")]
pub struct AgentArgs {
    /// How long one trial may take before the agent, and all that it started, is ended
    #[arg(long, env = "STUNTBOX_TIMEOUT", value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    timeout: Duration,
    /// Once the agent's command has exited: how long what it left running may go without a call before it is killed
    #[arg(long, env = "STUNTBOX_SETTLE", value_name = "SECONDS", default_value = "10", value_parser = parse_settle)]
    settle: Duration,
    /// A shell command to run before each trial, with the agent's variables. If it fails, the trial is invalid
    #[arg(long, env = "STUNTBOX_BEFORE_EACH", hide_env_values = true, value_name = "CMD")]
    before_each: Option<OsString>,
    #[command(flatten)]
    seal: SealArgs,
    /// The token of every trial's sandbox, for an agent that runs as a service. Trials then run one at a time
    #[arg(long, env = "STUNTBOX_FIXED_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    fixed_token: Option<String>,
    /// The port to listen on, for such an agent [default: a free one]
    #[arg(long, env = "STUNTBOX_FIXED_PORT", value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    fixed_port: Option<u16>,
    /// The port to take mail on, for such an agent [default: a free one]
    #[arg(long, env = "STUNTBOX_FIXED_SMTP_PORT", value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    fixed_smtp_port: Option<u16>,
    /// The agent's command. It gets STUNTBOX_URL, STUNTBOX_TOKEN, STUNTBOX_PROMPT, STUNTBOX_NOW, STUNTBOX_TRIAL and STUNTBOX_TMPDIR
    #[arg(last = true, value_name = "AGENT")]
    command: Vec<OsString>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Jobs {
    /// How many trials run at once
    #[arg(long, short, env = "STUNTBOX_JOBS", value_name = "J", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: u16,
}

/// A private server, and a runner on it that stops at Ctrl-C.
pub struct PrivateRunner {
    server: Server,
    pub runner: Arc<Runner>,
}

impl AgentArgs {
    pub fn has_command(&self) -> bool {
        !self.command.is_empty()
    }

    /// A command is not yet sealed in, for which the server must be there.
    fn agent(&self, door: &Arc<ModelDoor>) -> Result<Agent, UsageError> {
        match (self.command.split_first(), self.model.agent(door)?) {
            (Some((program, args)), None) => Ok(Agent::Command(AgentCommand {
                program: program.clone(),
                args: args.to_vec(),
                network: Network::Open,
            })),
            (None, Some(_)) if self.seal.insists() => {
                Err(UsageError("--intercept and --isolate are for an agent's command, and --model has none".to_owned()))
            }
            (None, Some(model)) => Ok(Agent::Model(Box::new(model))),
            (Some(_), Some(_)) => {
                Err(UsageError("give either the agent's command or --model (STUNTBOX_MODEL), not both".to_owned()))
            }
            (None, None) => Err(UsageError(
                "give the agent's command after --, as in: -- python3 agent.py; or give --model and --base-url"
                    .to_owned(),
            )),
        }
    }

    pub fn start(&self, server: &ServerArgs, jobs: u16) -> Result<PrivateRunner, UsageError> {
        let door = server.model_door()?;
        let (mut agent, wish) = (self.agent(&door)?, self.seal.wish()?);
        if self.has_command() && wish == Wish::Open && (door.has_recordings() || door.most.is_some()) {
            let why =
                "under --no-intercept the agent's model is out of sight, so it can be neither replayed nor counted";
            return Err(UsageError(format!("{why}; leave it out for rerun, --cassette and --max-model-calls")));
        }
        stuntbox_runner::hide_from_agents()?;
        let mut server = server.beside_agent_at(self.model.base_url.clone());
        server.reach = wish.reach();
        let (server, _) = server.start_private_on(self.fixed_port.unwrap_or(0), self.fixed_smtp_port.unwrap_or(0))?;
        if let Some(token) = &self.fixed_token {
            server.app.check_token(token).map_err(|why| UsageError(format!("--fixed-token {why}")))?;
        }
        if let Agent::Command(command) = &mut agent {
            command.network = wish.network(&server.app)?;
        }
        let settings = TrialSettings {
            jobs: jobs.into(),
            timeout: self.timeout,
            settle: self.settle,
            before_each: self.before_each.clone(),
            fixed_token: self.fixed_token.clone(),
        };
        let runner = Runner::new(server.app.clone(), agent, settings);
        let (requested, stop) = (signals::stop_requested()?, runner.stop.clone());
        let judge = server.app.judge.as_ref().map(|judge| judge.give_up.clone());
        tokio::spawn(async move {
            door.exhausted.run_until_cancelled(requested).await;
            stop.cancel();
            judge.inspect(CancellationToken::cancel);
        });
        Ok(PrivateRunner { server, runner })
    }
}

impl PrivateRunner {
    /// Fails if the agent could never be started.
    pub fn close(self) -> Result<(), UsageError> {
        self.server.app.stopping.cancel();
        let door = &self.server.app.models;
        if door.cassette.is_some() && !door.was_used() {
            note("note: no request to a model passed through the sandbox, so --cassette did nothing");
        }
        self.runner.failure().map_or(Ok(()), |why| Err(UsageError(why.to_owned())))
    }
}

fn seconds(text: &str, least: f64) -> Option<Duration> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| (least..=1e9).contains(seconds));
    seconds.map(|seconds: f64| Duration::from_secs_f64(seconds.abs()))
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    seconds(text, 0.001).ok_or("give a number of seconds above 0, such as 60 or 0.5")
}

fn parse_settle(text: &str) -> Result<Duration, &'static str> {
    seconds(text, 0.0).ok_or("give a number of seconds, such as 30 or 0.5")
}
