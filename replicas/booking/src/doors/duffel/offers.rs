//! Offer requests, offers and places. An offer request is a `search_flights` call for each slice.

use axum::body::Body;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, text};
use stuntbox_wire::DoorRequest;
use stuntbox_wire::params::Params;

use super::input::{self, Field};
use super::paging::Paging;
use super::{Answer, ask, created, ok, passengers, render, through_duffel};
use crate::duffel::{GET_OFFER, LIST_OFFERS, SUGGEST_PLACES};

const MAX_SLICES: usize = 8;

pub async fn create_request(request: &mut DoorRequest, query: &Params, body: Body) -> Answer {
    request.means("search_flights", json!({}));
    let data = input::data(&request.read(body).await?)?;
    let search = |slice: &Value| json!({"origin": slice["origin"], "destination": slice["destination"], "date": slice["departure_date"]});
    let slices = items(&data, "slices");
    request.means_all("search_flights", slices.iter().take(MAX_SLICES).map(|slice| (search(slice), Value::Null)));
    let wanted = read_request(&Field::root(&data))?;
    let with_offers = query.flag("return_offers")?.unwrap_or(true);
    query.lack("view", &["offers"])?;

    let extra = |place| {
        let mut extra = json!({"slice": place});
        if place + 1 == slices.len() {
            extra["request"] = wanted.clone();
        }
        extra
    };
    request.means_all(
        "search_flights",
        slices.iter().enumerate().map(|(place, slice)| (search(slice), through_duffel(extra(place)))),
    );
    let results = request.call_all().await?;
    let reply = match results.last().filter(|result| result["offers"].is_array()) {
        Some(made) => render::offer_request(made, with_offers),
        None => {
            let mocked = ask(request, json!({"what": "mocked_offers", "request": wanted, "results": results})).await?;
            render::offer_request(&mocked, with_offers)
        }
    };
    created(reply)
}

fn read_request(data: &Field<'_>) -> Result<Value, ToolError> {
    let slices = data.at("slices").items(MAX_SLICES)?.iter().map(read_slice).collect::<Result<Vec<_>, _>>()?;
    if let Some(early) =
        slices.windows(2).position(|pair| text(&pair[1], "departure_date") < text(&pair[0], "departure_date"))
    {
        let field = data.at("slices").at(&(early + 1).to_string()).at("departure_date");
        return Err(field.refuse("invalid_date", "is before that of the slice before it"));
    }
    let passengers = passengers::of_search(&data.at("passengers"))?;
    let connections = data.at("max_connections").given().map(|field| field.whole(2)).transpose()?;
    let cabin = data
        .at("cabin_class")
        .given()
        .map(|field| field.one_of(&["economy", "premium_economy", "business", "first"]))
        .transpose()?;
    if let Some(cabin) = cabin.filter(|cabin| *cabin != "economy") {
        return Err(ToolError::unsupported(format!("the Duffel replica sells only economy, not cabin_class {cabin}")));
    }
    data.lack(&["private_fares", "include_split_ticket", "airline_credit_ids"])?;
    Ok(
        json!({"slices": slices, "passengers": passengers, "cabin_class": cabin, "max_connections": connections.unwrap_or(1)}),
    )
}

fn read_slice(slice: &Field<'_>) -> Result<Value, ToolError> {
    let is_code = |code: &str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
    let code = |end| {
        slice.object()?.at(end).text_like("invalid_iata_code", "an IATA code like SFO", is_code).map(str::to_uppercase)
    };
    let mut read = json!({"origin": code("origin")?, "destination": code("destination")?, "departure_date": slice.at("departure_date").date()?});
    for name in ["departure_time", "arrival_time"] {
        let Some(range) = slice.at(name).given() else { continue };
        let is_time = |time: &str| time.len() == 5 && jiff::civil::Time::strptime("%H:%M", time).is_ok();
        for end in ["from", "to"] {
            range
                .object()?
                .at(end)
                .given()
                .map(|time| time.text_like("validation_format", "a time like 09:45", is_time))
                .transpose()?;
        }
        read[name] = range.pick(&["from", "to"]);
    }
    Ok(read)
}

pub async fn get_request(request: &mut DoorRequest, id: &str) -> Answer {
    request.means(LIST_OFFERS, json!({"offer_request_id": id}));
    ok(json!({"data": render::offer_request(&*request.call().await?, true)}))
}

pub async fn list(request: &mut DoorRequest, query: &Params) -> Answer {
    let args = json!({"offer_request_id": query.get("offer_request_id")});
    request.means(LIST_OFFERS, args.clone());
    Field::root(&args).at("offer_request_id").text()?;
    let paging = Paging::read(query, &["offer_request_id", "sort", "max_connections"])?.of_ids("off_")?;
    let connections = query.number("max_connections", 0..=2_usize)?.unwrap_or(2);
    let amount: fn(&Value) -> f64 = |offer| text(offer, "total").parse().unwrap_or(0.0);
    let duration: fn(&Value) -> f64 =
        |offer| items(offer, "slices").iter().map(|slice| render::minutes(slice) as f64).sum();
    let orders = [
        ("total_amount", (amount, 1.0)),
        ("-total_amount", (amount, -1.0)),
        ("total_duration", (duration, 1.0)),
        ("-total_duration", (duration, -1.0)),
    ];
    let sort = query.choice("sort", &orders)?;

    let made = request.call().await?;
    let mut offers: Vec<&Value> = items(&made, "offers").iter().collect();
    if let Some((key, sign)) = sort {
        offers.sort_by(|a, b| (sign * key(a)).total_cmp(&(sign * key(b))));
    }
    let wanted = |offer: &Value| items(offer, "slices").iter().all(|legs| legs.get(connections + 1).is_none());
    ok(paging.page(&offers, wanted, |offer| render::offer(offer, &made)))
}

pub async fn get(request: &mut DoorRequest, id: &str) -> Answer {
    request.means(GET_OFFER, json!({"offer_id": id}));
    let made = request.call().await?;
    ok(json!({"data": render::offer(&made["offers"][0], &made)}))
}

pub async fn suggest_places(request: &mut DoorRequest, query: &Params) -> Answer {
    let args = json!({"query": query.get("query").or(query.get("name"))});
    request.means_all(SUGGEST_PLACES, [(args, through_duffel(json!({})))]);
    ["lat", "lng", "rad"].iter().try_for_each(|name| query.lack(name, &[]))?;
    let places = request.call().await?;
    ok(json!({"data": places.as_array().into_iter().flatten().map(render::place).collect::<Value>()}))
}
