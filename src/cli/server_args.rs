//! The options of every command that starts a server.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Url;
use stuntbox_engine::limits::Limits;
use stuntbox_kit::Problem;
use stuntbox_proxy::{Destination, Providers};
use stuntbox_relay::{Judge, ModelDoor};
use stuntbox_runner::rerun::KeptUser;
use stuntbox_server::app::{Config, ExitSettings, PublicUrl, Reach, Setup};
use stuntbox_server::socket::Server;

use super::UsageError;
use super::cassette_args::CassetteArgs;
use super::files::File;
use super::judge_args::JudgeArgs;
use super::replica_args::ReplicaArgs;
use super::user_args::UserArgs;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The address to listen on. Any but loopback needs an admin key
    #[arg(long, env = "STUNTBOX_HOST", value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_host)]
    host: IpAddr,
    /// The URL at which an agent in another container reaches the server
    #[arg(long, env = "STUNTBOX_PUBLIC_URL", value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// A start state for scenarios to name: {collection: {id: record}}, laid over the default one
    #[arg(long, env = "STUNTBOX_FIXTURE", value_name = "NAME=FILE", value_delimiter = ',', value_parser = parse_named_path)]
    fixture: Vec<(String, PathBuf)>,
    /// A host that an intercepted agent may really reach. The port is 443 unless given
    #[arg(long, env = "STUNTBOX_ALLOW_HOST", value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow_host: Vec<Destination>,
    /// The host of the agent's model, if it is no well-known provider's and is in no variable such as OPENAI_BASE_URL
    #[arg(long, env = "STUNTBOX_MODEL_HOST", value_name = "HOST[:PORT]", value_delimiter = ',')]
    model_host: Vec<Destination>,
    #[command(flatten)]
    replicas: ReplicaArgs,
    #[command(flatten)]
    cassette: CassetteArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    user: UserArgs,
    #[command(flatten)]
    pub limits: Limits,
    /// The agent's `--base-url`.
    #[arg(skip)]
    agents_url: Option<Url>,
    #[arg(skip)]
    pub reach: Reach,
    /// Set for `rerun`.
    #[arg(skip)]
    kept_user: Option<Arc<KeptUser>>,
}

impl ServerArgs {
    /// A judge or a user at the agent's own endpoint may then use the agent's key.
    pub fn beside_agent_at(&self, url: Option<Url>) -> Self {
        Self { agents_url: url, ..self.clone() }
    }

    /// With the hosts of a kept run's models, and its user.
    pub fn for_a_rerun(&self, hosts: Vec<Destination>, user: Arc<KeptUser>) -> Self {
        Self { model_host: [self.model_host.clone(), hosts].concat(), kept_user: Some(user), ..self.clone() }
    }

    pub fn model_door(&self) -> Result<Arc<ModelDoor>, UsageError> {
        self.cassette.door(self.kept_user.is_some())
    }

    pub fn setup(&self) -> Result<Setup, UsageError> {
        let services = crate::services::with_custom(self.replicas.load(&self.limits)?);
        let mut setup = Setup::new(self.limits, services)?;
        setup.models = self.model_door()?;
        setup.judge = self.judge.endpoint(&setup.models, self.agents_url.as_ref()).map(Judge::new);
        setup.exits = ExitSettings {
            allowed_hosts: self.allow_host.clone(),
            model_hosts: self.model_host.clone(),
            providers: Providers::parse(include_str!("../providers.txt")),
            reach: self.reach,
            has_recordings: setup.models.has_recordings(),
        };
        setup.hooks = super::hooks::HOOKS;
        setup.services.from_description = stuntbox_custom::from_description;
        setup.services.player = match &self.kept_user {
            Some(user) => Some(user.clone()),
            None => self.user.player(&setup.models, self.agents_url.as_ref()),
        };
        for (name, path) in &self.fixture {
            let file = File::read(path, &self.limits)?;
            let added = match file.documents.as_slice() {
                [patch] => match self.limits.check_depth(patch, 2) {
                    Ok(()) => setup.services.add_fixture(name, patch),
                    Err(error) => Err(Problem::new(error.message)),
                },
                documents => {
                    Err(Problem::new(format!("a fixture is one document, and this file has {}", documents.len())))
                }
            };
            added.map_err(|problem| file.blame(0, &problem))?;
        }
        Ok(setup)
    }

    pub fn fixture_files(&self) -> impl Iterator<Item = PathBuf> {
        self.fixture.iter().map(|(_, path)| path.clone())
    }

    pub fn config(&self, port: u16, admin_key: Option<String>) -> Config {
        Config { host: self.host, port, smtp_port: 0, public_url: self.public_url.clone(), admin_key, node: None }
    }

    /// A server for one command's own use, on a free port, and the random key that guards it.
    pub fn start_private(&self) -> Result<(Server, String), UsageError> {
        self.start_private_on(0, 0)
    }

    /// A port of 0 is any free one.
    pub fn start_private_on(&self, port: u16, smtp_port: u16) -> Result<(Server, String), UsageError> {
        let key = uuid::Uuid::new_v4().simple().to_string();
        Ok((Server::start(Config { smtp_port, ..self.config(port, Some(key.clone())) }, self.setup()?)?, key))
    }
}

fn parse_host(text: &str) -> Result<IpAddr, &'static str> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    text.trim_matches(['[', ']']).parse().map_err(|_| "give an IP address, such as 127.0.0.1 or 0.0.0.0")
}

pub(super) fn parse_named_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    parts.map(|(name, path)| (name.to_owned(), path.into())).ok_or("give a name, then =, then a path")
}
