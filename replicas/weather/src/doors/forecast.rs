//! What the two weather doors share: finding a city, and turning `get_weather` into hours of weather.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_wire::DoorRequest;

use crate::places::worldwide;
use crate::{FIND_PLACES, Outlook};

pub const GET_WEATHER: &str = "get_weather";

/// `place` is one of the arguments of [`FIND_PLACES`], or its pair of coordinates.
pub async fn locate(request: &DoorRequest, place: Value) -> Result<Outlook, ToolError> {
    let found = request.look_up(FIND_PLACES, place, worldwide()).await?;
    Outlook::new(&found).ok_or_else(|| ToolError::not_found("city", "no city is there"))
}

/// Makes one `get_weather` call with each of `args`. A city is looked up again afterwards, since a
/// fault may have changed its weather on the way.
pub async fn outlooks(request: &mut DoorRequest, args: &[Value]) -> Result<Vec<Outlook>, ToolError> {
    request.means_all(GET_WEATHER, args.iter().map(|args| (args.clone(), worldwide())));
    let mut outlooks = Vec::new();
    for (args, answer) in args.iter().zip(request.call_all().await?) {
        let mut outlook = locate(request, json!({"city": args["city"]})).await?;
        outlook.defer_to(&answer);
        outlooks.push(outlook);
    }
    Ok(outlooks)
}

/// `body` with the error's status, and its `Retry-After` if it has one.
pub fn failure(error: &ToolError, body: Value) -> Response {
    let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, error.retry_after.map(|seconds| [("retry-after", seconds)]), Json(body)).into_response()
}
