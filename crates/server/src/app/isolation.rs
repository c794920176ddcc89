//! `--isolate`: what one start of an agent can reach from inside its network namespace.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use stuntbox_engine::sandbox::Sandbox;
use stuntbox_proxy::Destination;
use stuntbox_proxy::namespace::{Layout, Namespace, Sockets, resolve};
use tokio_util::sync::CancellationToken;

use super::{App, Entrance, Leads};

pub struct Isolation {
    app: App,
    sandbox: Arc<Sandbox>,
    namespace: Namespace,
    layout: Layout,
    /// The server's own ports, which are at the same addresses inside.
    own: [(Destination, Leads); 3],
}

impl Isolation {
    pub fn new(app: &App, sandbox: &Arc<Sandbox>) -> io::Result<Self> {
        let server = app.interception.address;
        if !server.ip().is_loopback() || app.hosts.base_url != format!("http://{server}") {
            return Err(io::Error::other(
                "under --isolate the agent has only loopback; leave out --host and --public-url",
            ));
        }
        let own = [
            (server, Leads::ToServer),
            (SocketAddr::new(server.ip(), app.smtp_port), Leads::ToMail),
            (app.interception.java_port(&sandbox.token)?, Leads::ToProxy),
        ]
        .map(|(address, leads)| (Destination { host: address.ip().to_string(), port: address.port() }, leads));
        let mut layout = Layout::default();
        let given = own.iter().map(|(destination, _)| destination).chain(app.interception.upstream.allowed());
        given.cloned().chain(app.vendors.destinations(sandbox)).for_each(|destination| layout.add(destination));
        Ok(Self { app: app.clone(), sandbox: sandbox.clone(), namespace: Namespace::new(&layout)?, layout, own })
    }

    /// The program and the arguments to put before the agent's own.
    pub fn wrapper(&self) -> Vec<OsString> {
        self.namespace.wrapper()
    }

    /// Serves the namespace until it is dropped. An error says why the agent was not started.
    pub async fn serve(self) -> io::Result<Infallible> {
        let Self { app, sandbox, namespace, layout, own } = self;
        let Sockets { listeners, resolver } = namespace.sockets().await?;
        let closing = CancellationToken::new();
        let _closes = closing.clone().drop_guard();
        for (listener, destination) in listeners {
            let leads = own.iter().find(|(own, _)| *own == destination).map(|(_, leads)| leads.clone());
            let (token, leads) = (sandbox.token.clone(), leads.unwrap_or(Leads::To(destination)));
            let _ = app.interception.opened.send(Entrance {
                listener,
                token,
                leads,
                is_isolated: true,
                closing: closing.clone(),
            });
        }
        let (app, sandbox) = (&app, &*sandbox);
        resolve(resolver, layout, |name| async move { drop(app.refuse_host(sandbox, &name, None).await) }).await;
        std::future::pending().await
    }
}
