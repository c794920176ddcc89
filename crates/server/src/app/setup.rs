//! What a server is started with.

use std::net::IpAddr;
use std::sync::Arc;

use stuntbox_engine::limits::Limits;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::Problem;
use stuntbox_proxy::Hooks;
use stuntbox_wire::Service;

use super::{ExitSettings, PublicUrl};
use stuntbox_relay::{Judge, ModelDoor};

#[derive(Debug, Clone)]
pub struct Config {
    pub host: IpAddr,
    /// 0 picks a free one.
    pub port: u16,
    /// 0 picks a free one.
    pub smtp_port: u16,
    pub public_url: Option<PublicUrl>,
    /// Without one, the server draws its own.
    pub admin_key: Option<String>,
    /// What ids and tokens start with, so that a proxy can route by them.
    pub node: Option<String>,
}

/// What it serves.
pub struct Setup {
    pub services: ServiceRegistry,
    /// The model behind `judge` checks.
    pub judge: Option<Judge>,
    pub models: Arc<ModelDoor>,
    /// The only hosts that the proxy connects to.
    pub exits: ExitSettings,
    pub hooks: Hooks,
    pub(super) described: Vec<Service>,
}

impl Setup {
    pub fn new(limits: Limits, described: Vec<Service>) -> Result<Self, Problem> {
        let services = ServiceRegistry::new(limits, described.iter().map(Service::registration).collect())?;
        Ok(Self {
            services,
            judge: None,
            models: Arc::default(),
            exits: ExitSettings::default(),
            hooks: &[],
            described,
        })
    }
}
