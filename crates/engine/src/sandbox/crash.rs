//! The `crash` fault's other half: telling whoever runs the agent to kill it, before the reply.

use tokio::sync::{mpsc, oneshot};

use super::Sandbox;

/// A call that met a `crash`. Its connection stays open until this is dropped, so that the agent
/// is dead before it could react.
pub struct Crash {
    _holds_the_reply: oneshot::Sender<()>,
}

pub type Crashes = mpsc::UnboundedReceiver<Crash>;

impl Sandbox {
    /// For the one who runs the agent. Until it is called, and once the result is dropped, a crash only cuts the connection.
    pub fn crashes(&self) -> Crashes {
        let (sender, receiver) = mpsc::unbounded_channel();
        let _ = self.supervisor.set(sender);
        receiver
    }

    /// Returns once whoever runs the agent has killed it, or at once if nobody can.
    pub(super) async fn crash(&self) {
        if let Some(supervisor) = self.supervisor.get() {
            let (_holds_the_reply, released) = oneshot::channel();
            drop(supervisor.send(Crash { _holds_the_reply }));
            let _ = released.await;
        }
    }
}
