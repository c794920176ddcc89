from datetime import datetime, timezone

import openmeteo_requests
import pytest
from openmeteo_requests import OpenMeteoRequestsError
from openmeteo_sdk.Aggregation import Aggregation
from openmeteo_sdk.Unit import Unit
from openmeteo_sdk.Variable import Variable

NEW_YORK = {"latitude": 40.71, "longitude": -74.01}


def forecast(sandbox, params, method="GET"):
    client = openmeteo_requests.Client()
    return client.weather_api(f"{sandbox.url}/v1/forecast", params, method=method)


def values(variable):
    return [variable.Values(place) for place in range(variable.ValuesLength())]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_each_point_agrees_with_get_weather_day_by_day(new_sandbox, method):
    sandbox = new_sandbox()
    params = {
        "latitude": [39.74, 35.69],
        "longitude": [-104.99, 139.69],
        "daily": ["temperature_2m_max", "temperature_2m_min", "precipitation_probability_max"],
        "temperature_unit": "fahrenheit",
        "timezone": "auto",
        "forecast_days": 16,
    }
    for city, response in zip(["Denver", "Tokyo"], forecast(sandbox, params, method), strict=True):
        daily = response.Daily()
        times = range(daily.Time(), daily.TimeEnd(), daily.Interval())
        dates = [
            datetime.fromtimestamp(time + response.UtcOffsetSeconds(), timezone.utc).date().isoformat()
            for time in times
        ]
        days = [sandbox.call("get_weather", city=city, date=date) for date in dates]
        assert (dates[0], len(dates)) == ("2026-07-25", 16)
        for place, field in enumerate(["high_f", "low_f", "rain_chance"]):
            assert values(daily.Variables(place)) == [day[field] for day in days]


def test_variables_come_in_the_order_asked_with_the_numbers_of_the_vendors_schema(new_sandbox):
    known = {
        "wind_speed_10m": (Variable.wind_speed, Unit.kilometres_per_hour, 10),
        "temperature_2m": (Variable.temperature, Unit.celsius, 2),
        "apparent_temperature": (Variable.apparent_temperature, Unit.celsius, 0),
        "dew_point_2m": (Variable.dew_point, Unit.celsius, 2),
        "relative_humidity_2m": (Variable.relative_humidity, Unit.percentage, 2),
        "precipitation_probability": (Variable.precipitation_probability, Unit.percentage, 0),
        "precipitation": (Variable.precipitation, Unit.millimetre, 0),
        "rain": (Variable.rain, Unit.millimetre, 0),
        "showers": (Variable.showers, Unit.millimetre, 0),
        "snowfall": (Variable.snowfall, Unit.centimetre, 0),
        "weather_code": (Variable.weather_code, Unit.wmo_code, 0),
        "cloud_cover": (Variable.cloud_cover, Unit.percentage, 0),
        "pressure_msl": (Variable.pressure_msl, Unit.hectopascal, 0),
        "surface_pressure": (Variable.surface_pressure, Unit.hectopascal, 0),
        "visibility": (Variable.visibility, Unit.metre, 0),
        "wind_gusts_10m": (Variable.wind_gusts, Unit.kilometres_per_hour, 10),
        "wind_direction_10m": (Variable.wind_direction, Unit.degree_direction, 10),
        "uv_index": (Variable.uv_index, Unit.dimensionless, 0),
        "is_day": (Variable.is_day, Unit.dimensionless_integer, 0),
        "sunshine_duration": (Variable.sunshine_duration, Unit.seconds, 0),
    }
    params = {**NEW_YORK, "hourly": list(known), "current": "temperature_2m", "daily": "sunrise,rain_sum"}
    [response] = forecast(new_sandbox(), params)
    hourly = [response.Hourly().Variables(place) for place in range(len(known))]
    assert [(one.Variable(), one.Unit(), one.Altitude()) for one in hourly] == list(known.values())
    assert len(values(hourly[1])) == 7 * 24
    assert response.Current().Variables(0).Value() == hourly[1].Values(9) == pytest.approx(15.6)
    sunrise, rain = response.Daily().Variables(0), response.Daily().Variables(1)
    assert datetime.fromtimestamp(sunrise.ValuesInt64(0), timezone.utc).strftime("%F %H") == "2026-07-25 09"
    assert (sunrise.Variable(), rain.Aggregation(), response.Timezone()) == (Variable.sunrise, Aggregation.sum, b"GMT")


def test_a_refusal_carries_its_reason(new_sandbox):
    with pytest.raises(OpenMeteoRequestsError, match="Latitude must be in range"):
        forecast(new_sandbox(), {"latitude": 95, "longitude": 0})


def test_a_fault_on_get_weather_fires_and_a_retry_passes(new_sandbox):
    sandbox = new_sandbox(
        faults=[{"tool": "get_weather", "args": {"city": "New York"}, "kind": "rate_limit"}],
        expect=[{"called": "get_weather", "args": {"city": "New York"}, "count": 1}],
    )
    with pytest.raises(OpenMeteoRequestsError, match="'error': True"):
        forecast(sandbox, NEW_YORK)
    forecast(sandbox, NEW_YORK)
    assert sandbox.outcome()["verdict"] == "pass"
