//! The agent's API. Every door only translates: its wire format into a [`crate::sandbox::Call`],
//! and the reply back. So one fault or check serves them all.

mod agent;
mod delivery;
mod direct;
mod duffel;
mod exports;
mod forecast;
mod gmail;
mod http;
mod mcp;
mod mime;
mod open_meteo;
mod openweather;
mod params;
mod resend;
pub mod smtp;
mod visit;

use axum::Router;

pub use agent::Agent;
pub use delivery::deliver;
pub use direct::Direct;
pub use exports::Format;
pub use mcp::Bridge;

use crate::server::App;

/// Served under each sandbox's URL, and at the root with its token, as is what [`Direct`] finds.
pub fn routes() -> Router<App> {
    Router::new()
        .merge(http::routes())
        .merge(mcp::routes())
        .merge(resend::routes())
        .merge(duffel::routes())
        .merge(open_meteo::routes())
        .merge(openweather::routes())
        .merge(crate::pages::door_routes())
}
