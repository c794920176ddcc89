//! The server's sockets, and starting and stopping it.

mod connection;
mod delivery;
mod dispatcher;
mod drain;
mod entrances;
mod masking;
mod model;
mod proxy;
mod sign_in;
mod tunnel;
mod unread;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use stuntbox_engine::queue::{self, Cost};
use tokio::net::{TcpListener, TcpSocket};

use self::connection::accept;
use self::proxy::Caller;
use crate::app::{App, Config, Setup, reachable};

/// How long requests in flight get to finish at shutdown. A hung call never would.
const GRACE: Duration = Duration::from_secs(2);
const EXPIRY_PERIOD: Duration = Duration::from_secs(2);

pub struct Server {
    pub app: App,
    pub address: SocketAddr,
}

impl Server {
    pub fn start(config: Config, setup: Setup) -> io::Result<Self> {
        if !config.host.is_loopback() && config.admin_key.is_none() {
            let message = format!("on {} others could reach the control API; give --admin-key", config.host);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        raise_the_limit_on_open_files();
        let listener = listen(SocketAddr::new(config.host, config.port))?;
        let address = listener.local_addr()?;
        let for_mail = listen(SocketAddr::new(config.host, config.smtp_port))?;
        let app = App::new(config, address, for_mail.local_addr()?.port(), setup)?;
        stuntbox_engine::secrets::spare_own_words(|| crate::api::vocabulary(&app));
        let own = app.clone();
        app.tasks.spawn(accept(app.clone(), for_mail, move |stream| entrances::serve_mail(stream, own.clone())));
        let dispatcher = dispatcher::Dispatcher::new(app.clone()).map_err(io::Error::other)?;
        app.tasks.spawn(entrances::serve_all(dispatcher.clone()));
        let each = move |stream| connection::serve(stream, dispatcher.clone(), Caller::default());
        app.tasks.spawn(accept(app.clone(), listener, each));
        app.tasks.spawn(expire(app.clone()));
        Ok(Self { app, address })
    }

    /// The URL at which this machine reaches the server.
    pub fn local_url(&self) -> String {
        format!("http://{}", reachable(self.address))
    }

    pub async fn stop(self) {
        self.app.stopping.cancel();
        self.app.tasks.close();
        self.app.models.tasks.close();
        let _ =
            tokio::time::timeout(GRACE, async { tokio::join!(self.app.tasks.wait(), self.app.models.tasks.wait()) })
                .await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.app.interception.remove_files();
    }
}

/// The runtime that a server needs.
pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(queue::THREAD_STACK).build()
}

/// With a backlog that takes a burst of parallel tests.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    bind().map_err(|error: io::Error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))
}

/// Every hung call holds a socket, and many systems start a process with room for only 256 or 1,024.
fn raise_the_limit_on_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(10_240).min(1 << 16);
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
}

async fn expire(app: App) {
    while app.stopping.run_until_cancelled(tokio::time::sleep(EXPIRY_PERIOD)).await.is_some() {
        app.interception.close_unused_ports(&app.registry);
        queue::run("expire", Cost::unbounded_if(app.registry.live() > 0), || app.registry.remove_expired()).await;
    }
}
