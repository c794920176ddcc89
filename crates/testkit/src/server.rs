//! A server inside the test's process, so that a service's tests need no build of the whole command.

use std::net::Ipv4Addr;

use clap::Parser;
use stuntbox_engine::limits::Limits;
use stuntbox_server::app::{App, Config, Setup};
use stuntbox_wire::Service;
use tokio::runtime::Runtime;

use crate::{Api, client};

/// It stops when it is dropped.
pub struct Server {
    api: Api,
    pub app: App,
    _runtime: Runtime,
}

/// The limits that these options of `serve` give.
pub fn limits(options: &[&str]) -> Limits {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        limits: Limits,
    }
    Options::parse_from(["test"].iter().chain(options)).limits
}

impl Server {
    /// A scenario that names no replicas gets `services`.
    pub fn start(services: impl IntoIterator<Item = Service>) -> Self {
        Self::with(services, &[])
    }

    /// With options for the limits.
    pub fn with(services: impl IntoIterator<Item = Service>, options: &[&str]) -> Self {
        let runtime = stuntbox_server::socket::runtime().unwrap();
        let services = services.into_iter().map(|service| Service { is_default: true, ..service }).collect();
        let setup = Setup::new(limits(options), services).unwrap();
        let host = Ipv4Addr::LOCALHOST.into();
        let config = Config { host, port: 0, smtp_port: 0, public_url: None, admin_key: None, node: None };
        let server = runtime.block_on(async { stuntbox_server::socket::Server::start(config, setup) }).unwrap();
        Self {
            api: Api {
                url: server.local_url(),
                client: client(),
                admin_key: None,
                drawn_key: Some(server.app.admin_key.text().to_owned()),
            },
            app: server.app.clone(),
            _runtime: runtime,
        }
    }
}

impl std::ops::Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
