//! The options that say where models' replies come from, and how many may be paid for.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::builder::FalseyValueParser;
use stuntbox_formats::cassette::Cassette;
use stuntbox_kit::file::PassingFile;
use stuntbox_kit::words::counted;
use stuntbox_relay::ModelDoor;

use super::UsageError;

/// A command has one server, and so one door.
static DOOR: OnceLock<Arc<ModelDoor>> = OnceLock::new();

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Model calls")]
pub struct CassetteArgs {
    /// Replay the models' replies that this folder has, and ask for and store the others
    #[arg(long, env = "STUNTBOX_CASSETTE", value_name = "DIR")]
    cassette: Option<OsString>,
    /// Ask no model. A request that the cassette lacks makes its run invalid
    #[arg(long, env = "STUNTBOX_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Stop, with status 3, rather than send more than this many requests to models
    #[arg(long, env = "STUNTBOX_MAX_MODEL_CALLS", value_name = "N")]
    max_model_calls: Option<u64>,
}

impl CassetteArgs {
    /// With `is_rerun`, the replies come from a bundle, and no cassette is used.
    pub fn door(&self, is_rerun: bool) -> Result<Arc<ModelDoor>, UsageError> {
        if let Some(door) = DOOR.get() {
            return Ok(door.clone());
        }
        let cassette = if is_rerun { None } else { self.open()? };
        Ok(DOOR.get_or_init(|| ModelDoor::new(cassette, self.max_model_calls, is_rerun).into()).clone())
    }

    /// A folder that takes no file is refused before a reply is paid for.
    fn open(&self) -> Result<Option<Cassette>, UsageError> {
        // A CI job that sets the variable on a condition leaves it empty.
        let Some(folder) = self.cassette.as_ref().filter(|folder| !folder.is_empty()).map(PathBuf::from) else {
            let lacking =
                UsageError("--offline (STUNTBOX_OFFLINE) needs --cassette DIR (STUNTBOX_CASSETTE)".to_owned());
            return if self.offline { Err(lacking) } else { Ok(None) };
        };
        if !self.offline {
            let tried = std::fs::create_dir_all(&folder).and_then(|()| PassingFile::beside(&folder.join("cassette")));
            tried
                .map_err(|error| UsageError(format!("--cassette {}: cannot write there: {error}", folder.display())))?;
        }
        Ok(Some(Cassette { folder, is_offline: self.offline }))
    }
}

/// What to tell the user, if `--max-model-calls` has stopped a request.
pub fn exhaustion() -> Option<String> {
    let most = DOOR.get().filter(|door| door.exhausted.is_cancelled())?.most?;
    Some(format!("stopped after {} (--max-model-calls)", counted(most as usize, "model call")))
}
