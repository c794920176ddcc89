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
        app.tasks.spawn(serve_one(entrance, dispatcher.clone()));
    }
}

async fn serve_one(Entrance { listener, token, leads, closing }: Entrance, dispatcher: Dispatcher) {
    let each = |stream| serve(stream, dispatcher.clone(), token.clone(), leads.clone());
    closing.run_until_cancelled(accept(dispatcher.app.clone(), &listener, each)).await;
    // An agent may have sent a request and gone, all before its connection was taken.
    let Ok(listener) = listener.into_std() else { return };
    for stream in listener.incoming().map_while(Result::ok) {
        if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)) {
            dispatcher.app.tasks.spawn(each(stream));
        }
    }
}

async fn serve(mut stream: TcpStream, dispatcher: Dispatcher, token: Arc<str>, leads: Leads) {
    let (app, caller) = (&dispatcher.app, Caller { token: Some(token.clone()), ..Caller::default() });
    let end = match leads {
        Leads::ToProxy if holds_token(&stream, token).await => {
            return connection::serve(stream, dispatcher, Caller { is_for_proxy: true, ..caller }).await;
        }
        Leads::ToProxy => {
            let _ = no_credentials().send(&mut stream).await;
            StreamEnd::Close
        }
        Leads::ByAddress(inside) => {
            let Ok(wanted) = stream.local_addr().map(|address| inside.names.meant_by(address)) else { return };
            let caller = Caller { inside: Some(inside), ..caller };
            match app.own_port_at(&wanted) {
                Some(port) if port == app.smtp_port => return serve_mail(stream, dispatcher.app).await,
                Some(_) => return connection::serve(stream, dispatcher, caller).await,
                None => tunnel::impersonate(&mut stream, &dispatcher, &caller, wanted).await,
            }
        }
    };
    close(stream, end, app).await;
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
async fn holds_token(stream: &TcpStream, token: Arc<str>) -> bool {
    let (Ok(peer), Ok(local)) = (stream.peer_addr(), stream.local_addr()) else { return false };
    let look = tokio::task::spawn_blocking(move || peer_has_variable(peer, local, &token));
    look.await.is_ok_and(|found| found != Some(false))
}
