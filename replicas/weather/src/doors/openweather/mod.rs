//! OpenWeatherMap's current weather, five-day forecast and geocoding, as a door to the weather replica.

mod render;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, shorten};
use stuntbox_wire::params::Params;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, KeyPlace, Serving};

use self::render::Units;
use super::forecast::{GET_WEATHER, failure, locate, outlooks};
use crate::places::worldwide;
use crate::{FIND_PLACES, Outlook};

const MAX_STEPS: i64 = 40;

pub fn door() -> Door {
    Door::new(Via::named("openweather"), OpenWeather)
        .hosts(["api.openweathermap.org"])
        .paths(["/data/{*rest}", "/geo/{*rest}"])
        .keys([KeyPlace::Query("appid")])
}

struct OpenWeather;

impl Handler for OpenWeather {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, _: Body) -> Serving<'a, Answer> {
        Box::pin(dispatch(request, head))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        render_error(&error)
    }
}

async fn dispatch(request: &mut DoorRequest, head: &Head) -> Answer {
    let route = format!("{} {}", head.method, shorten(head.path().trim_end_matches('/'), 100));
    let query = Params::parse(head.query());
    let answer = match route.as_str() {
        "GET /data/2.5/weather" => {
            weather(request, &query).await.map(|(outlook, units, _)| render::current(&outlook, units))
        }
        "GET /data/2.5/forecast" => {
            weather(request, &query).await.map(|(outlook, units, steps)| render::forecast(&outlook, steps, units))
        }
        "GET /geo/1.0/direct" => geocode(request, &query).await,
        _ => Err(ToolError::unsupported(format!("the OpenWeatherMap replica has no {route}"))),
    };
    answer.map(|reply| Json(reply).into_response())
}

/// `cod` is a number in the errors of OpenWeatherMap's gateway, and text in the others.
fn render_error(error: &ToolError) -> Response {
    let cod =
        if matches!(error.status, 401 | 429) { Value::from(error.status) } else { error.status.to_string().into() };
    let no_city = error.code == "not_found" && error.path.is_some();
    let message = if no_city { "city not found".to_owned() } else { error.message_with_code() };
    failure(error, json!({"cod": cod, "message": message}))
}

fn nothing_to_geocode() -> ToolError {
    ToolError::invalid("q", "Nothing to geocode")
}

/// With the units and the number of steps that were asked for.
async fn weather(request: &mut DoorRequest, query: &Params) -> Result<(Outlook, Units, i64), ToolError> {
    request.means(GET_WEATHER, json!({"city": query.get("q")}));
    let units = [("standard", Units::Standard), ("metric", Units::Metric), ("imperial", Units::Imperial)];
    // OpenWeatherMap answers in Kelvin when it does not know the units, and an agent must cope with that.
    let units = query.choice("units", &units).ok().flatten().unwrap_or(Units::Standard);
    let steps =
        query.number("cnt", 0..=i64::MAX)?.filter(|steps| *steps > 0).map_or(MAX_STEPS, |steps| steps.min(MAX_STEPS));
    for (name, usual) in [("lang", &["en"][..]), ("mode", &["json"]), ("callback", &[]), ("zip", &[])] {
        query.lack(name, usual)?;
    }
    let point = query.number("lat", -90.0..=90.0)?.zip(query.number("lon", -180.0..=180.0)?);
    let place = match (query.get("q"), query.number("id", 0..=u64::MAX)?, point) {
        (Some(city), ..) => json!({"city": city}),
        (_, Some(id), _) => json!({"id": id}),
        (.., Some((latitude, longitude))) => json!({"latitude": latitude, "longitude": longitude}),
        _ => return Err(nothing_to_geocode()),
    };
    // The journal names the city as its record does, so one check holds for London and for London,GB.
    let args = match locate(request, place.clone()).await {
        Ok(outlook) => json!({"city": outlook.place().key()}),
        Err(_) if place.get("city").is_some() => place,
        Err(error) => return Err(error),
    };
    let outlook = outlooks(request, &[args]).await?.pop().ok_or_else(nothing_to_geocode)?;
    Ok((outlook, units, steps))
}

async fn geocode(request: &mut DoorRequest, query: &Params) -> Result<Value, ToolError> {
    request.means_all(FIND_PLACES, [(json!({"name": query.get("q")}), worldwide())]);
    query.get("q").ok_or_else(nothing_to_geocode)?;
    let limit = query.number("limit", 0..=usize::MAX)?.unwrap_or(1).clamp(1, 5);
    Ok(items(&*request.call().await?, "cities").iter().take(limit).map(render::location).collect())
}
