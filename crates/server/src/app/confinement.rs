//! The ports that stay open to an agent under Landlock, which knows a port and no address.

use std::io;

use stuntbox_proxy::Confined;
use stuntbox_proxy::loopback::Listeners;

use super::App;

/// An agent may listen on any port from here on, and must reach itself there.
const FIRST_HIGH_PORT: u16 = 1024;
const DNS_PORT: u16 = 53;

impl App {
    /// The ports at which the real vendors are, and the user's proxies. Only our proxy leads to them.
    pub fn ports_shut_by_landlock(&self) -> Vec<u16> {
        let mut ports = [self.vendors.ports(), self.interception.exits.proxy_ports.clone(), vec![80, 443]].concat();
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    /// An error says why agents cannot be started under Landlock.
    pub fn confine(&self) -> io::Result<Confined> {
        let shut = self.ports_shut_by_landlock();
        let public = self.hosts.public_address().map(|public| public.port);
        let own: Vec<u16> = self.own_addresses().iter().map(|own| own.port).chain(public).collect();
        if let Some(port) = own.iter().find(|port| shut.contains(port)) {
            return Err(io::Error::other(format!("the server is reached at port {port}, which would be shut")));
        }
        let mut low: Vec<u16> = Listeners::now().addresses().iter().map(|service| service.port()).collect();
        low.extend(self.interception.exits.named().map(|named| named.port).chain(own).chain([DNS_PORT]));
        Confined::to(low.into_iter().chain(FIRST_HIGH_PORT..=u16::MAX).filter(move |port| !shut.contains(port)))
    }
}
