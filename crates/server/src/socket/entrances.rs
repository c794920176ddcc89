//! The listeners that belong to one sandbox: its port for Java, and those inside its namespace.

use std::sync::Arc;

use stuntbox_proxy::peer_has_variable;
use stuntbox_wire::StreamEnd;
use tokio::net::TcpStream;

use super::connection::{self, accept, close};
use super::dispatcher::Dispatcher;
use super::proxy::{Caller, no_credentials};
use super::tunnel;
use crate::app::{App, Entrance, Leads};

/// Serves each one that the app opens, until it is closed.
pub(super) async fn serve_all(dispatcher: Dispatcher) {
    let app = dispatcher.app.clone();
    let mut opened = app.interception.to_serve.lock().await;
    while let Some(Some(entrance)) = app.stopping.run_until_cancelled(opened.recv()).await {
        let (Entrance { listener, token, leads, is_isolated, closing }, dispatcher) = (entrance, dispatcher.clone());
        let caller = Caller { token: Some(token), is_isolated, is_for_proxy: matches!(leads, Leads::ToProxy) };
        let each = move |stream| serve(stream, dispatcher.clone(), caller.clone(), leads.clone());
        app.tasks.spawn(closing.run_until_cancelled_owned(accept(app.clone(), listener, each)));
    }
}

async fn serve(mut stream: TcpStream, dispatcher: Dispatcher, caller: Caller, leads: Leads) {
    let end = match leads {
        Leads::ToProxy if !caller.is_isolated && !holds_token(&stream, caller.token.clone()).await => {
            let _ = no_credentials().send(&mut stream).await;
            StreamEnd::Close
        }
        Leads::ToProxy | Leads::ToServer => return connection::serve(stream, dispatcher, caller).await,
        Leads::ToMail => return serve_mail(stream, dispatcher.app).await,
        Leads::To(destination) => tunnel::impersonate(&mut stream, &dispatcher, &caller, destination).await,
    };
    close(stream, end, &dispatcher.app).await;
}

/// A connection to the server's port for SMTP.
pub(super) async fn serve_mail(mut stream: TcpStream, app: App) {
    if let Some((door, _)) = app.vendors.stream_doors.iter().find(|(door, _)| door.via.name() == "smtp")
        && (door.serve)(&mut stream, tunnel::stream_context(&app)).await == StreamEnd::Reset
    {
        let _ = stream.set_zero_linger();
    }
}

/// Where the system does not tell, to know the port has to do.
async fn holds_token(stream: &TcpStream, token: Option<Arc<str>>) -> bool {
    let (Ok(peer), Ok(local), Some(token)) = (stream.peer_addr(), stream.local_addr(), token) else { return false };
    let look = tokio::task::spawn_blocking(move || peer_has_variable(peer, local, &token));
    look.await.is_ok_and(|found| found != Some(false))
}
