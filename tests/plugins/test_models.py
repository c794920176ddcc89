"""A test's requests to its model go through its own sandbox, and to no model once they are in a cassette."""

import contextlib
import os
import threading
from http.server import ThreadingHTTPServer

from conftest import Outside


@contextlib.contextmanager
def local_model(outside):
    with ThreadingHTTPServer(("127.0.0.1", 0), Outside) as server:
        server.asked = outside.asked
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_address[1]
        server.shutdown()


def test_each_test_and_trial_gets_its_own_replies_again_offline(run, runner, outside, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    with local_model(outside) as first, local_model(outside) as second:
        variables = {"OPENAI_BASE_URL": f"http://localhost:{first}/v1", "SECOND": f"http://127.0.0.1:{second}/v1"}
        variables["STUNTBOX_CASSETTE"] = "cassette"
        recorded = run(runner, "models", HEARD=str(tmp_path / "first"), **variables)
        outside.asked.clear()
        # Pytest's root directory moves with the working directory, and neither a name nor the cassette may follow it.
        moved = [f"--rootdir={tmp_path.parent}"] if runner == "pytest" else []
        offline = run(runner, "models", *moved, HEARD=str(tmp_path / "again"), STUNTBOX_OFFLINE="1", **variables)
    heard = (tmp_path / "first").read_text().splitlines()
    assert len(set(heard)) == len(heard) == 16, recorded.output
    assert ((tmp_path / "again").read_text().splitlines(), outside.asked) == (heard, []), offline.output
    assert any("trials" in folder.name for folder in (tmp_path / "cassette").iterdir())

    failing = {"over budget", "a trial with no reply"} | ({"meets that work"} if runner == "pytest" else set())
    assert set(recorded.not_passed) == failing, recorded.output
    assert set(offline.not_passed) == failing | {"a changed prompt"}, offline.output
    for ran, cause in ((recorded, "agent_unavailable"), (offline, "cassette_miss")):
        assert 'says:   "Hello."' in ran.results["over budget"]
        assert "left running called a model, which no test's checks saw" in ran.output
        assert f"invalid: {cause}" in ran.results["a trial with no reply"]
    assert all(word in offline.results["a changed prompt"] for word in ("cassette_miss", '"Old"', '"New"'))


def test_a_cassette_does_not_go_with_interception_turned_off(run, runner, outside):
    ran = run(runner, "plain", STUNTBOX_CASSETTE="cassette", STUNTBOX_NO_INTERCEPT="1")
    assert ran.status != 0 and "no model would be seen" in ran.output and ran.reached == []
