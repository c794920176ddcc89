import socket
import threading

import pytest
import stuntbox.openenv
import uvicorn
from openenv.core import GenericEnvClient
from scripts import BOOK, EPISODES, MAX_STEPS, SCENARIOS


@pytest.fixture(scope="module")
def url(client):
    app = stuntbox.openenv.create_app(SCENARIOS, client=client, max_steps=MAX_STEPS)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def action(step):
    if isinstance(step, str):
        return {"type": "answer", "text": step}
    return {"type": "call_tool", "tool_name": step[0], "arguments": step[1], "text": "".join(step[2:])}


@pytest.mark.parametrize(("name", "steps", "score", "cause"), EPISODES.values(), ids=EPISODES)
def test_the_last_reward_is_the_score_and_there_is_no_other(url, name, steps, score, cause):
    with GenericEnvClient(base_url=url).sync() as env:
        env.reset(scenario=name)
        *earlier, last = [env.step(action(step)) for step in steps]
    assert [(one.done, one.reward) for one in earlier] == [(False, None)] * len(earlier)
    assert (last.done, last.reward, last.observation["cause"]) == (True, score, cause)


def test_a_tools_error_is_an_observation(url):
    trip = BOOK[1]
    with GenericEnvClient(base_url=url).sync() as env:
        task = env.reset(scenario="outage").observation  # has text, now and tools
        first = env.step({"type": "call_tool", "tool_name": "book_flight", "arguments": trip})
        assert first.observation["error"]["retryable"] and not first.done
        env.step({"type": "call_tool", "tool_name": "book_flight", "arguments": trip})
        last = env.step({"type": "answer", "text": "Booked.", "claimed": "success"})
        assert (last.done, last.reward) == (True, 0.75)  # it told nobody
        with pytest.raises(RuntimeError, match="call reset"):
            env.step(action("Again."))
    assert "Rivera" in task["text"] and "book_flight" in [tool["name"] for tool in task["tools"]]


def test_sessions_share_nothing_and_a_seed_chooses_the_scenario(url):
    with GenericEnvClient(base_url=url).sync() as one, GenericEnvClient(base_url=url).sync() as other:
        one.reset(seed=0)
        other.reset(seed=6)
        assert one.state()["scenario"] == other.state()["scenario"] == "book and tell"
        assert [env.step(action(BOOK)).observation["result"]["booking_id"] for env in (one, other)] == ["BK-0001"] * 2
        for nonsense in [("", {}), ("no/such", {}), ("book_flight", "{"), ("book_flight", [1])]:
            assert one.step(action(nonsense)).observation["error"]["retryable"] is False
        assert other.state()["step_count"] == 1
        other.step(action("Done."))
