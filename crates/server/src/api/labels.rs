//! A person's verdict on a run.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use stuntbox_engine::error::ApiError;
use stuntbox_formats::bundle::Label;
use stuntbox_kit::document::typed;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::Found;
use crate::api::Document;
use crate::app::{App, Seen};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(set_label, remove_label))
}

/// Label the run as it is now. The label is in its bundle until another step follows, and in the file of an opened bundle.
#[utoipa::path(put, path = "/v1/sandboxes/{id}/label", tag = "outcomes", request_body = Label,
    responses((status = 200, description = "The label", body = Label)))]
async fn set_label(
    State(app): State<App>,
    Found(sandbox): Found,
    Document(body): Document,
) -> Result<Json<Label>, ApiError> {
    let label: Label = typed(&body)?;
    app.label(&sandbox, Some(label.clone()), Seen::default()).await?;
    Ok(Json(label))
}

/// Remove the run's label.
#[utoipa::path(delete, path = "/v1/sandboxes/{id}/label", tag = "outcomes", responses((status = 204, description = "It has none")))]
async fn remove_label(State(app): State<App>, Found(sandbox): Found) -> Result<StatusCode, ApiError> {
    app.label(&sandbox, None, Seen::default()).await?;
    Ok(StatusCode::NO_CONTENT)
}
