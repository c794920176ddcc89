//! What Prometheus scrapes.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PLAIN: &str = "text/plain; charset=utf-8";

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_metrics))
}

/// Get the server's metrics, in the OpenMetrics text format.
#[utoipa::path(get, path = "/metrics", tag = "server", security((), ("admin_key" = [])),
    responses((status = 200, description = "The same text under either type, by the Accept header",
        content((String = "text/plain"), (String = "application/openmetrics-text")))))]
async fn get_metrics(State(app): State<App>, headers: HeaderMap) -> Response {
    let limits = &app.services.limits;
    let text = app.telemetry.render(&[
        ("sandboxes", "Live sandboxes", app.registry.live()),
        ("sandboxes_limit", "The value of --max-sandboxes", limits.max_sandboxes),
        ("stored_bytes", "Memory that scenarios and journals are reckoned to take", app.services.meter.used()),
        ("stored_limit_bytes", "The value of --max-total-bytes", limits.max_total_bytes),
    ]);
    // A browser would save the proper type as a file.
    let accepted = headers.get(header::ACCEPT).and_then(|accepted| accepted.to_str().ok()).unwrap_or_default();
    let kind = if accepted.contains("application/openmetrics-text") { OPEN_METRICS } else { PLAIN };
    ([(header::CONTENT_TYPE, kind)], text).into_response()
}
