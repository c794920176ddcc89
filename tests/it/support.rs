//! A server process for each test.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

pub use stuntbox_testkit::{Api, Reply, Sandbox, booking, client, yaml};

/// The root of the repository.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The binary, with no `STUNTBOX_*` variable of the developer's.
pub fn stuntbox() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stuntbox"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("STUNTBOX_")) {
        command.env_remove(name);
    }
    command
}

pub struct Server {
    api: Api,
    pub process: Child,
}

impl std::ops::Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[])
    }

    /// With more options for `serve`.
    pub fn with(options: &[&str]) -> Self {
        Self::of(stuntbox(), options)
    }

    /// From [`stuntbox`] with more set up, such as variables.
    pub fn of(mut command: Command, options: &[&str]) -> Self {
        let mut process = command
            .args(["serve", "--port", "0"])
            .args(options)
            .current_dir(ROOT)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.next().unwrap_or_default();
        let url = line.strip_prefix("stuntbox listening on ").unwrap_or_else(|| panic!("the server said {line:?}"));
        let admin_key = options.windows(2).find(|pair| pair[0] == "--admin-key").map(|pair| pair[1].to_owned());
        let link = admin_key.is_none().then(|| lines.next().unwrap());
        let drawn_key = link.map(|link| link.strip_prefix(&format!("inspector: {url}/?key=")).unwrap().to_owned());
        Self { api: Api { url: url.to_owned(), client: client(), admin_key, drawn_key }, process }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
