//! Open-Meteo's forecast and geocoding APIs, as a door to the weather replica.

mod flat;
mod report;
mod request;
mod variables;

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, text};
use stuntbox_wire::params::Params;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, KeyPlace, Serving};

use self::report::Forecast;
use self::request::ForecastQuery;
use super::forecast::{GET_WEATHER, failure, locate, outlooks};
use crate::places::worldwide;
use crate::{FIND_PLACES, Place};

/// A constant, so that the same calls get the same bytes.
const GENERATION_MS: f64 = 0.05;

/// These belong under a sandbox's URL only: at the root, `/v1` is the control API.
pub fn door() -> Door {
    let ours = "forecast search";
    let lacking = "get archive air-quality marine flood elevation ensemble climate seasonal gfs ecmwf dwd-icon meteofrance jma gem metno";
    let names = ours.split(' ').chain(lacking.split(' '));
    let hosts = ["api", "customer-api", "geocoding-api", "customer-geocoding-api"];
    Door::new(Via::named("open_meteo"), OpenMeteo)
        .hosts(hosts.map(|host| format!("{host}.open-meteo.com")))
        .paths(names.map(|name| format!("/v1/{name}")))
        .keys([KeyPlace::Query("apikey")])
}

struct OpenMeteo;

impl Handler for OpenMeteo {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(dispatch(request, head, body))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        failure(&error, json!({"error": true, "reason": error.message_with_code()}))
    }
}

async fn dispatch(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    let is_json =
        head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let query = head.query();
    match (head.method.as_str(), head.path()) {
        ("GET", "/v1/forecast") => forecast(request, &Params::parse(query)).await,
        ("POST", "/v1/forecast") if !is_json => match request.read(body).await {
            Ok(form) => forecast(request, &Params::parse([query.as_bytes(), b"&", &form].concat())).await,
            Err(error) => Err(error),
        },
        ("GET", "/v1/search") => search(request, &Params::parse(query)).await,
        _ => Err(ToolError::unsupported(format!(
            "the Open-Meteo replica has no {}{}",
            head.route(),
            if is_json { " with JSON" } else { "" }
        ))),
    }
}

async fn forecast(request: &mut DoorRequest, query: &Params) -> Result<Response, ToolError> {
    request.means(GET_WEATHER, json!({}));
    let wanted = ForecastQuery::read(query)?;
    let mut calls = Vec::new();
    for point in &wanted.points {
        let outlook = locate(request, json!({"latitude": point.latitude, "longitude": point.longitude})).await?;
        wanted.spans(outlook.now, report::zone_of(point, &outlook).1)?;
        let mut args = json!({"city": outlook.place().key()});
        if let Some((date, _)) = wanted.dates.filter(|(start, end)| start == end && outlook.is_in_reach(*start)) {
            args["date"] = date.to_string().into();
        }
        calls.push(args);
    }
    let outlooks = outlooks(request, &calls).await?;
    let reports = wanted.points.iter().zip(&outlooks).map(|(point, outlook)| Forecast::new(&wanted, point, outlook));
    let reports = reports.collect::<Result<Vec<_>, _>>()?;
    let numbered = reports.iter().enumerate();
    Ok(match &reports[..] {
        _ if wanted.flatbuffers => {
            numbered.flat_map(|(id, report)| flat::encode(report, id)).collect::<Vec<u8>>().into_response()
        }
        [report] => Json(report.to_json(0, wanted.unix_time)).into_response(),
        _ => Json(numbered.map(|(id, report)| report.to_json(id, wanted.unix_time)).collect::<Value>()).into_response(),
    })
}

async fn search(request: &mut DoorRequest, query: &Params) -> Result<Response, ToolError> {
    let (country, mut extra) = (query.get("countryCode"), worldwide());
    extra["country_code"] = country.into();
    request.means_all(FIND_PLACES, [(json!({"name": query.get("name").unwrap_or_default()}), extra)]);
    if !query.names().any(|name| name == "name") {
        return Err(ToolError::invalid("name", "Parameter 'name' is required"));
    }
    let count = query.number("count", 1..=100)?.unwrap_or(10);
    query.lack("language", &["en"])?;
    query.lack("format", &["json"])?;
    let found = request.call().await?;
    let results: Vec<Value> = items(&found, "cities").iter().take(count).map(location).collect();
    // Open-Meteo leaves an empty list out, and clients trip on that.
    let results = (!results.is_empty()).then(|| ("results", results.into()));
    Ok(Json(results.into_iter().chain([("generationtime_ms", Value::from(GENERATION_MS))]).collect::<Value>())
        .into_response())
}

fn location(city: &Value) -> Value {
    let place = Place(city);
    let mut location = json!({
        "id": place.number(),
        "name": place.name(),
        "latitude": place.latitude(),
        "longitude": place.longitude(),
        "elevation": place.elevation_m(),
        "feature_code": "PPL",
        "timezone": city["time_zone"],
        "population": city["population"],
    });
    for (theirs, ours) in [("country_code", "country_code"), ("country", "country"), ("admin1", "region")] {
        location[theirs] = text(city, ours).into();
    }
    location
}
