//! The control API, which the test uses, and the server's own routes.

mod about;
mod document;
mod examples;
mod explanation;
mod extract;
mod faults;
mod gate;
mod interception;
mod labels;
mod metrics;
mod openapi;
mod outcomes;
mod sandboxes;
mod scenarios;
mod state;
mod stats;
mod test_log;

use axum::Router;
use document::Document;
pub use extract::Found;
pub use outcomes::get_bundle;
use stuntbox_kit::Problem;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

/// Each route is declared once, for both the router and the OpenAPI spec.
fn documented() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(sandboxes::routes())
        .merge(scenarios::routes())
        .merge(faults::routes())
        .merge(state::routes())
        .merge(interception::routes())
        .merge(outcomes::routes())
        .merge(explanation::routes())
        .merge(test_log::routes())
        .merge(gate::routes())
        .merge(stats::routes())
        .merge(labels::routes())
        .merge(about::routes())
        .merge(metrics::routes())
}

/// A text with every name and word that the server's documents are made of.
pub fn vocabulary(app: &App) -> String {
    let replicas = serde_json::to_string(&about::replicas_of(app)).unwrap_or_default();
    format!("{} {replicas}", openapi::spec(&app.services))
}

/// Also gives the paths of the documented routes, to tell them from a vendor's.
pub fn routes() -> Result<(Router<App>, matchit::Router<()>), Problem> {
    let ((router, spec), mut paths) = (documented().split_for_parts(), matchit::Router::new());
    for path in spec.paths.paths.into_keys() {
        paths.insert(&path, ()).map_err(|error| Problem::at(path, error.to_string()))?;
    }
    Ok((router.merge(openapi::routes()), paths))
}
