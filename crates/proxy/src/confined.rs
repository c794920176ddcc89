//! Starting agents under Landlock, on a Linux that allows no namespaces.
//!
//! Landlock knows a TCP port and no address, and its rules only allow. An agent may listen on any high port and
//! must reach itself there, so there are over 60,000 rules. They are too many to set up for each agent. One thread
//! takes them on for good, and each process that it starts inherits them.

use std::io;
use std::sync::mpsc;

use tokio::process::{Child, Command};
use tokio::sync::oneshot;

pub struct Confined(mpsc::Sender<(Command, oneshot::Sender<io::Result<Child>>)>);

impl Confined {
    /// Its processes can connect to these ports, and to no other. It fails where the kernel cannot see to that.
    pub fn to(ports: impl Iterator<Item = u16> + Send + 'static) -> io::Result<Self> {
        let ((starter, commands), (tell, told)) = (mpsc::channel(), mpsc::channel());
        let (confined, runtime) = (Self(starter), tokio::runtime::Handle::current());
        std::thread::Builder::new().name("confined".to_owned()).spawn(move || {
            let _entered = runtime.enter();
            let _ = tell.send(confine_this_thread(ports).map_err(io::Error::other));
            for (mut command, started) in commands {
                let _ = started.send(command.spawn());
            }
        })?;
        told.recv().map_err(io::Error::other)?.map(|()| confined)
    }

    pub async fn spawn(&self, command: Command) -> io::Result<Child> {
        let (started, child) = oneshot::channel();
        let _ = self.0.send((command, started));
        child.await.map_err(io::Error::other)?
    }
}

#[cfg(target_os = "linux")]
fn confine_this_thread(ports: impl Iterator<Item = u16>) -> Result<(), landlock::RulesetError> {
    use landlock::{AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr};
    let rules = ports.map(|port| Ok::<_, landlock::RulesetError>(NetPort::new(port, AccessNet::ConnectTcp)));
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessNet::ConnectTcp)?.create()?.add_rules(rules)?.restrict_self().map(drop)
}

#[cfg(not(target_os = "linux"))]
fn confine_this_thread(_: impl Iterator<Item = u16>) -> Result<(), &'static str> {
    Err("Landlock needs Linux")
}
