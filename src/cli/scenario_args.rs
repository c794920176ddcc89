//! The options of the commands that examine scenarios with no agent.

use std::path::PathBuf;

use stuntbox_runner::Case;
use stuntbox_server::socket::Server;

use super::UsageError;
use super::cases::ChoiceArgs;
use super::outputs::JsonArg;
use super::server_args::ServerArgs;

#[derive(Debug, clap::Args)]
pub struct ScenarioArgs {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    pub json: JsonArg,
    #[command(flatten)]
    server: ServerArgs,
}

impl ScenarioArgs {
    /// Starts a server and loads the scenarios. It fails if the report could not be written.
    pub fn open(&self) -> Result<(Server, Vec<Case>), UsageError> {
        let (server, _) = self.server.start_private()?;
        let cases = self.choice.load(&self.files, &server.app.services, |_| Ok(()))?;
        self.json.check(&self.files)?;
        Ok((server, cases))
    }
}
