import copy

import pytest
from pyowm import OWM
from pyowm.commons import exceptions
from pyowm.utils.config import get_default_config


def weather_manager(url, token):
    config = copy.deepcopy(get_default_config())
    config["connection"]["use_ssl"] = False
    manager = OWM(token, config).weather_manager()
    for client, version in [(manager.http_client, "2.5"), (manager.one_call_http_client, "3.0")]:
        client.root_uri = f"{url.removeprefix('http://')}/data/{version}"
        client.admits_subdomains = False
    return manager


def test_current_weather_agrees_with_get_weather_by_name_point_or_id(new_sandbox):
    sandbox = new_sandbox(expect=[{"called": "get_weather", "args": {"city": "New York"}, "count": 3}])
    manager = weather_manager(sandbox.url, sandbox.token)
    by_name = manager.weather_at_place("new york,US")
    for seen in [by_name, manager.weather_at_coords(40.7, -74.0), manager.weather_at_id(by_name.location.id)]:
        degrees = seen.weather.temperature("fahrenheit")
        assert (seen.location.name, seen.weather.status) == ("New York", "Clear")
        assert (degrees["temp_min"], degrees["temp_max"]) == pytest.approx((60, 60), abs=0.02)
    assert sandbox.outcome()["verdict"] == "pass"


def test_a_forecast_has_forty_steps_or_as_many_as_asked(new_sandbox):
    sandbox = new_sandbox(state={"weather": {"New York": {"days": {"2026-07-27": {"forecast": "rain"}}}}})
    manager = weather_manager(sandbox.url, sandbox.token)
    whole = manager.forecast_at_place("New York", "3h")
    assert len(whole.forecast) == 40
    assert [step.reference_time("iso")[:13] for step in whole.when_rain()][::7] == ["2026-07-27 06", "2026-07-28 03"]
    assert len(manager.forecast_at_place("New York", "3h", limit=3).forecast) == 3


def test_the_key_alone_finds_the_sandbox_and_a_wrong_one_is_refused(new_sandbox, server):
    assert weather_manager(server, new_sandbox().token).weather_at_place("Tokyo").weather.status == "Rain"
    with pytest.raises(exceptions.UnauthorizedError):
        weather_manager(server, "wrong").weather_at_place("Tokyo")


def test_an_unknown_city_is_not_found(new_sandbox):
    sandbox = new_sandbox()
    with pytest.raises(exceptions.NotFoundError):
        weather_manager(sandbox.url, sandbox.token).weather_at_place("Atlantis")


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        ({"kind": "error", "status": 502}, exceptions.BadGatewayError),
        ({"kind": "rate_limit"}, exceptions.APIRequestError),
        ({"kind": "malformed"}, exceptions.ParseAPIResponseError),
    ],
)
def test_a_fault_raises_the_clients_own_error_once(new_sandbox, fault, raised):
    sandbox = new_sandbox(faults=[{"tool": "get_weather", **fault}])
    manager = weather_manager(sandbox.url, sandbox.token)
    with pytest.raises(raised):
        manager.weather_at_place("Denver")
    assert manager.weather_at_place("Denver").location.country == "US"


def test_one_call_is_a_gap_that_voids_the_run(new_sandbox):
    sandbox = new_sandbox(expect=[{"called": "get_weather"}])
    with pytest.raises(exceptions.PyOWMError):
        weather_manager(sandbox.url, sandbox.token).one_call(40.7, -74.0)
    assert sandbox.outcome()["cause"] == "replica_gap"
