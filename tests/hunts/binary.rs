//! The program under test: the one that Cargo built, or `STUNTBOX_BIN`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use stuntbox_testkit::{Api, client};

use crate::scripted_model::{Model, says};

/// The folder of the replica that stands for a user's own.
pub const OWN_REPLICA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hunts/own");

/// The host of a model that says the same to anything.
pub static MODEL: LazyLock<String> =
    LazyLock::new(|| Model::start(|_, _| says("Done.")).base_url.split('/').nth(2).unwrap().to_owned());

fn stuntbox() -> Command {
    let mut command = Command::new(std::env::var_os("STUNTBOX_BIN").unwrap_or(env!("CARGO_BIN_EXE_stuntbox").into()));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("STUNTBOX_")) {
        command.env_remove(name);
    }
    command.env_remove("OPENAI_API_KEY");
    command
}

/// Runs `stuntbox COMMAND FILE REST…`, where the file holds `scenario`.
pub fn run_on(command: &str, scenario: &Value, rest: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scenario.json"), scenario.to_string()).unwrap();
    let arguments = [command, "scenario.json", "--replica", OWN_REPLICA];
    stuntbox().args(arguments).args(rest).current_dir(&folder).output().unwrap()
}

pub struct Server {
    pub api: Api,
    process: Child,
}

impl Server {
    pub fn plain() -> Self {
        Self::start(&[])
    }

    pub fn with_own_replica() -> Self {
        Self::start(&["--replica", OWN_REPLICA, "--model-host", &MODEL])
    }

    fn start(options: &[&str]) -> Self {
        let serve = ["serve", "--port", "0", "--log", "error"];
        let mut process = stuntbox().args(serve).args(options).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim_end().strip_prefix("stuntbox listening on ").expect("the server starts");
        Self { api: Api { url: url.to_owned(), client: client(), admin_key: None, drawn_key: None }, process }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
