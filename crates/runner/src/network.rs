//! The seal around an agent's process: what it can reach, and which files it cannot read.

use std::path::PathBuf;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use stuntbox_proxy::Confined;
use stuntbox_proxy::namespace::Keeper;
use stuntbox_server::app::{App, Isolation, Placement};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::agent::TrialContext;

/// What a report says of it, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seal {
    None,
    Proxy,
    Landlock,
    Namespace,
}

pub enum Network {
    Open,
    /// Variables and hooks lead the agent to the proxy. They do under the next two as well.
    Proxied,
    Confined(Confined),
    Isolated(Keeper),
}

impl Seal {
    /// One line for a person.
    pub fn sentence(self) -> String {
        let meaning = match self {
            Self::None => "--no-intercept let the agent reach anything",
            Self::Proxy => "a program that ignores the proxy and the hooks could reach anything",
            Self::Landlock => "the vendors' ports were shut, but not the high ports or the files",
            Self::Namespace => return format!("Seal: {self}"),
        };
        format!("Seal: {self} ({meaning})")
    }
}

impl fmt::Display for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Proxy => "proxy",
            Self::Landlock => "landlock",
            Self::Namespace => "namespace",
        })
    }
}

impl Network {
    /// The strongest that this machine has. No agent is started to find out.
    pub fn strongest(app: &App) -> Self {
        let passed_over = |seal: Seal, why: &io::Error| tracing::debug!("the seal {seal} is not available: {why}");
        let isolated = Self::isolated(app).inspect_err(|why| passed_over(Seal::Namespace, why));
        let confined = |_| app.confine().map(Self::Confined).inspect_err(|why| passed_over(Seal::Landlock, why));
        isolated.or_else(confined).unwrap_or(Self::Proxied)
    }

    pub fn isolated(app: &App) -> io::Result<Self> {
        app.start_keeper().map(Self::Isolated)
    }

    pub(super) fn seal(&self) -> Seal {
        match self {
            Self::Open => Seal::None,
            Self::Proxied => Seal::Proxy,
            Self::Confined(_) => Seal::Landlock,
            Self::Isolated(_) => Seal::Namespace,
        }
    }

    /// Makes these files and folders empty to agents, if the seal can. The paths are canonical.
    pub(super) async fn hide(&self, paths: &[PathBuf]) -> io::Result<()> {
        match self {
            Self::Isolated(keeper) => keeper.hide(paths).await,
            Self::Open | Self::Proxied | Self::Confined(_) => Ok(()),
        }
    }

    /// Has `run` run the command in the seal. It must start it by [`Network::spawn`]. `sealed` is cancelled once the
    /// seal is made, which for a namespace is some time after that start.
    pub(super) async fn around<T, F: Future<Output = io::Result<T>>>(
        &self,
        mut command: Command,
        context: &TrialContext<'_>,
        sealed: &CancellationToken,
        run: impl FnOnce(Command) -> F,
    ) -> io::Result<T> {
        if !matches!(self, Self::Isolated(_)) {
            sealed.cancel();
        }
        let placement = match self {
            Self::Open => return run(command).await,
            Self::Proxied => Placement::OnTheMachine,
            Self::Confined(_) => Placement::UnderLandlock,
            Self::Isolated(_) => Placement::InANamespace,
        };
        command.envs(context.app.proxy_variables(context.sandbox, placement)?);
        command.envs(context.app.stand_in_keys(context.sandbox).await);
        let Self::Isolated(keeper) = self else { return run(command).await };
        keeper.hide(&[]).await?;
        let isolation = Isolation::new(context.app, context.sandbox, keeper)?;
        let running = run(wrapped(&command, &isolation));
        isolation.around(sealed, running).await
    }

    pub(super) async fn spawn(&self, mut command: Command) -> io::Result<Child> {
        match self {
            Self::Confined(confined) => confined.spawn(command).await,
            Self::Open | Self::Proxied | Self::Isolated(_) => command.spawn(),
        }
    }
}

fn wrapped(command: &Command, isolation: &Isolation<'_>) -> Command {
    let (agent, wrapper) = (command.as_std(), isolation.wrapper());
    let mut wrapped = Command::new(&wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(agent.get_program()).args(agent.get_args());
    for (name, value) in agent.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    wrapped
}
