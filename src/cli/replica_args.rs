//! The options that load replicas of the user's own.

use std::path::PathBuf;

use stuntbox_custom::Folder;
use stuntbox_engine::limits::Limits;
use stuntbox_kit::json::quote;
use stuntbox_kit::{Problem, names};
use stuntbox_wire::Service;

use super::UsageError;
use super::server_args::parse_named_path;
use crate::services::check_name_is_free;

#[derive(Debug, Clone, clap::Args)]
pub struct ReplicaArgs {
    /// A folder with a replica of your own, for scenarios to name in `replicas`
    #[arg(long, env = "STUNTBOX_REPLICA", value_name = "DIR", value_delimiter = ',')]
    replica: Vec<PathBuf>,
    /// Where the replica NAME reads its data, in place of its own data/
    #[arg(long, env = "STUNTBOX_DATA", value_name = "NAME=DIR", value_delimiter = ',', value_parser = parse_named_path)]
    data: Vec<(String, PathBuf)>,
}

impl ReplicaArgs {
    pub fn load(&self, limits: &Limits) -> Result<Vec<Service>, UsageError> {
        let mut folders = Vec::<Folder>::new();
        for path in &self.replica {
            let folder = Folder::open(path)?;
            let free = match folders.iter().position(|earlier| earlier.name() == folder.name()) {
                Some(earlier) => Err(Problem::new(format!(
                    "{} is taken by {}",
                    quote(folder.name()),
                    self.replica[earlier].display()
                ))),
                None => check_name_is_free(folder.name()),
            };
            free.map_err(|problem| folder.blame(&problem.under("name")))?;
            folders.push(folder);
        }
        for (index, (name, _)) in self.data.iter().enumerate() {
            if self.data[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(UsageError(format!("--data is given twice for {}", quote(name))));
            }
            if folders.iter().all(|folder| folder.name() != name) {
                let hint = names::hint(name, folders.iter().map(Folder::name));
                return Err(UsageError(format!("--data: no --replica is named {}; {hint}", quote(name))));
            }
        }
        let script_limits = stuntbox_scripted::ScriptLimits::new(limits.max_script_ms, limits.max_script_bytes);
        let load = |folder: Folder| {
            let data = self.data.iter().find(|(name, _)| name == folder.name()).map(|(_, path)| path.as_path());
            Ok(folder.load(data, script_limits)?.into_service())
        };
        folders.into_iter().map(load).collect()
    }
}
