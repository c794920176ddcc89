//! What a forecast request asks for.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use stuntbox_kit::json::quote;
use stuntbox_kit::{ToolError, date};
use stuntbox_wire::params::{self, Params};

use super::variables::{Unit, Units, Variable};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
const MAX_DAYS_AHEAD: i64 = 16;
const MAX_DAYS_BACK: i64 = 93;
/// These bound the size of a reply.
const MAX_POINTS: usize = 25;
const MAX_VARIABLES: usize = 64;

pub struct Point {
    pub latitude: f64,
    pub longitude: f64,
    /// With its name. None is the city's own.
    pub zone: Option<(String, TimeZone)>,
}

pub struct ForecastQuery {
    pub points: Vec<Point>,
    pub current_weather: Vec<Variable>,
    pub current: Vec<Variable>,
    pub hourly: Vec<Variable>,
    pub daily: Vec<Variable>,
    /// The first and the last day.
    pub dates: Option<(Date, Date)>,
    days: Range<i64>,
    hours: Option<Range<i64>>,
    pub unix_time: bool,
    pub flatbuffers: bool,
}

fn invalid(message: impl Into<String>) -> ToolError {
    ToolError::invalid("", message)
}

impl ForecastQuery {
    pub fn read(query: &Params) -> Result<Self, ToolError> {
        let points = read_points(query)?;
        check_case(query)?;
        let winds = [("kmh", Unit::KMH), ("ms", Unit::MS), ("mph", Unit::MPH), ("kn", Unit::KNOTS)];
        let units = Units {
            temperature: query
                .choice("temperature_unit", &[("celsius", Unit::CELSIUS), ("fahrenheit", Unit::FAHRENHEIT)])?
                .unwrap_or(Unit::CELSIUS),
            wind: query
                .choice("wind_speed_unit", &winds)?
                .or(query.choice("windspeed_unit", &winds)?)
                .unwrap_or(Unit::KMH),
            precipitation: query
                .choice("precipitation_unit", &[("mm", Unit::MM), ("inch", Unit::INCH)])?
                .unwrap_or(Unit::MM),
        };
        let section = |section| match query.list(section) {
            names if names.len() > MAX_VARIABLES => {
                Err(invalid(format!("{section} may name at most {MAX_VARIABLES} variables")))
            }
            names => names.iter().map(|name| Variable::named(section, name, units)).collect(),
        };
        let mut current_weather = Vec::new();
        if query.flag("current_weather")? == Some(true) {
            for name in ["temperature_2m", "windspeed_10m", "winddirection_10m", "is_day", "weathercode"] {
                let short = name.trim_end_matches("_2m").trim_end_matches("_10m");
                current_weather.push(Variable::named("current", name, units)?.called(short));
            }
        }
        let span = |past, ahead, each: i64, usual: i64| -> Result<Option<Range<i64>>, ToolError> {
            let past = query.number(past, 0..=MAX_DAYS_BACK * each)?;
            let ahead = query.number(ahead, 0..=MAX_DAYS_AHEAD * each)?;
            Ok(past.or(ahead).map(|_| -past.unwrap_or(0)..ahead.unwrap_or(usual * each)))
        };
        let wanted = Self {
            points,
            // The older form wins.
            current: if current_weather.is_empty() { section("current")? } else { Vec::new() },
            current_weather,
            hourly: section("hourly")?,
            daily: section("daily")?,
            dates: read_dates(query)?,
            days: span("past_days", "forecast_days", 1, 7)?.unwrap_or(0..7),
            hours: span("past_hours", "forecast_hours", 24, MAX_DAYS_AHEAD)?,
            unix_time: query.choice("timeformat", &[("iso8601", false), ("unixtime", true)])?.unwrap_or(false),
            flatbuffers: query.get("format") == Some("flatbuffers"),
        };
        query.choice("format", &["json", "flatbuffers", "csv", "xlsx"].map(|format| (format, ())))?;
        query.lack("format", &["json", "flatbuffers"])?;
        query.lack("models", &["best_match", "auto"])?;
        query.lack("cell_selection", &["land"])?;
        query.lack("temporal_resolution", &["hourly", "hourly_1"])?;
        let lacking =
            "elevation minutely_15 start_hour end_hour initial_hours bounding_box length_unit location_id run";
        lacking.split(' ').try_for_each(|name| query.lack(name, &[]))?;
        Ok(wanted)
    }

    /// The days and the hours asked for, in Unix seconds. As at Open-Meteo, today's offset holds for them all.
    pub fn spans(&self, now: Timestamp, offset: Offset) -> Result<(Range<i64>, Range<i64>), ToolError> {
        let floor = |step: i64| now.as_second() - (now.as_second() + i64::from(offset.seconds())).rem_euclid(step);
        let today = offset.to_datetime(now).date();
        let days = match self.dates {
            None => self.days.clone(),
            Some((start, end)) => {
                // The range goes by the day in UTC, which is the first of the 16.
                let first = Offset::UTC.to_datetime(now).date();
                let after = |day: Date, date: Date| day.duration_until(date).as_hours() / 24;
                let from_today = |name: &str, date: Date| match after(first, date) {
                    days if (-MAX_DAYS_BACK..MAX_DAYS_AHEAD).contains(&days) => Ok(after(today, date)),
                    _ => Err(invalid(format!(
                        "Parameter '{name}' is out of allowed range from {MAX_DAYS_BACK} days before {first} to {} days after",
                        MAX_DAYS_AHEAD - 1
                    ))),
                };
                from_today("start_date", start)?..from_today("end_date", end)? + 1
            }
        };
        let seconds = |steps: &Range<i64>, step| floor(step) + steps.start * step..floor(step) + steps.end * step;
        Ok((seconds(&days, DAY), self.hours.as_ref().map_or(seconds(&days, DAY), |hours| seconds(hours, HOUR))))
    }
}

/// Open-Meteo knows its choices only in small letters.
fn check_case(query: &Params) -> Result<(), ToolError> {
    let choices = "temperature_unit wind_speed_unit windspeed_unit precipitation_unit timeformat format";
    let mut given = choices.split(' ').filter_map(|name| Some((name, query.get(name)?)));
    given.find(|(_, value)| value.contains(char::is_uppercase)).map_or(Ok(()), |(name, value)| {
        Err(ToolError::invalid(name, format!("Cannot initialize {name} from invalid String value {}", quote(value))))
    })
}

fn read_points(query: &Params) -> Result<Vec<Point>, ToolError> {
    let (latitudes, longitudes, zones) = (query.list("latitude"), query.list("longitude"), query.list("timezone"));
    if latitudes.is_empty() || latitudes.len() != longitudes.len() {
        return Err(invalid("Parameter 'latitude' and 'longitude' must have the same number of elements, one or more"));
    }
    if zones.len() > 1 && zones.len() != latitudes.len() {
        return Err(invalid("Parameter 'timezone' and coordinates must have the same number of elements"));
    }
    if latitudes.len() > MAX_POINTS {
        return Err(ToolError::unsupported(format!(
            "the Open-Meteo replica takes at most {MAX_POINTS} points in a request"
        )));
    }
    let degrees = |name: &str, text: &str, most: f64| {
        let wrong = |_| invalid(format!("{name} must be in range of -{most} to {most}°. Given: {}.", quote(text)));
        params::number(name, text, -most..=most).map_err(wrong)
    };
    let point = |(place, (latitude, longitude))| {
        let zone = match *zones.get(place).or(zones.first()).unwrap_or(&"GMT") {
            "auto" => None,
            name => Some((name.to_owned(), TimeZone::get(name).map_err(|_| invalid("Invalid timezone"))?)),
        };
        Ok(Point {
            latitude: degrees("Latitude", latitude, 90.0)?,
            longitude: degrees("Longitude", longitude, 180.0)?,
            zone,
        })
    };
    latitudes.iter().copied().zip(longitudes.iter().copied()).enumerate().map(point).collect()
}

fn read_dates(query: &Params) -> Result<Option<(Date, Date)>, ToolError> {
    let read = |name| match query.list(name)[..] {
        [] => Ok(None),
        [text] => date::parse_exact(text)
            .map(Some)
            .ok_or_else(|| invalid("Invalid date format. Make sure to use 'YYYY-MM-DD'")),
        _ => Err(ToolError::unsupported(format!("the Open-Meteo replica takes one {name} for all points"))),
    };
    let relative = ["past_days", "forecast_days", "past_hours", "forecast_hours"];
    let relative = relative.into_iter().find(|name| query.get(name).is_some_and(|count| count != "0"));
    match (read("start_date")?, read("end_date")?, relative) {
        (None, None, _) => Ok(None),
        (Some(_), Some(_), Some(name)) => {
            Err(invalid(format!("Parameter '{name}' is mutually exclusive with 'start_date' and 'end_date'")))
        }
        (Some(start), Some(end), None) if start <= end => Ok(Some((start, end))),
        (Some(_), Some(_), None) => Err(invalid("End-date must be larger or equals than start-date")),
        _ => Err(invalid("Both 'start_date' and 'end_date' must be set in the url")),
    }
}
