//! What an agent's process can reach.

use std::io;

use stuntbox_server::app::Isolation;
use tokio::process::Command;

use super::agent::TrialContext;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Open,
    Intercepted,
    Isolated,
}

impl Network {
    /// Has `run` run the command on this network.
    pub(super) async fn around<T, F: Future<Output = io::Result<T>>>(
        self,
        mut command: Command,
        context: &TrialContext<'_>,
        run: impl FnOnce(Command) -> F,
    ) -> io::Result<T> {
        if self != Self::Open {
            command.envs(context.app.proxy_variables(context.sandbox)?);
        }
        if self != Self::Isolated {
            return run(command).await;
        }
        let isolation = Isolation::new(context.app, &context.sandbox.sandbox)?;
        let running = run(wrapped(&command, &isolation));
        // A wrapper that fails does not exit until its reason has been read.
        tokio::select! {
            Err(error) = isolation.serve() => Err(error),
            ran = running => ran,
        }
    }
}

fn wrapped(command: &Command, isolation: &Isolation) -> Command {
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
