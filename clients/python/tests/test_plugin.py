import json
import os
import subprocess

import pytest


def test_a_failed_test_explains_itself_and_keeps_a_bundle_that_replays(run, pytester):
    result = run("""
        @pytest.mark.stuntbox(faults=[LOST_REPLY])
        def test_books_once(sandbox):
            try:
                sandbox.call("book_flight", BOOK)
            except stuntbox.ToolError:
                sandbox.call("book_flight", BOOK)
            sandbox.expect(BOOKED)
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            ">*sandbox.expect(BOOKED)",
            "E*OutcomeError: fail: duplicate",
            "E*found 2*BK-0001*idempotency key*BK-0002*",
            'E*1  book_flight {"flight_id": "FL-100"*',
            "E*timeout: booking-service-timeout; fault: timeout; created BK-0001",
            "E*The run is kept in *.stuntbox/test_books_once-*.json",
        ]
    )
    result.stdout.no_fnmatch_line("*_sandbox.py*")
    (bundle,) = pytester.path.glob(".stuntbox/*.json")
    assert json.loads(bundle.read_text())["outcome"]["cause"] == "duplicate"
    replay = subprocess.run([os.environ["STUNTBOX_BIN"], "replay", bundle], capture_output=True, text=True)
    assert replay.returncode == 1 and "BK-0002" in replay.stdout


def test_a_kept_bundle_that_has_been_labelled_is_never_replaced(run, pytester):
    fails = """
        def test_books(sandbox):
            sandbox.expect(BOOKED)
    """
    run(fails).assert_outcomes(failed=1)
    (bundle,) = pytester.path.glob(".stuntbox/*.json")
    labelled = json.dumps(json.loads(bundle.read_text()) | {"label": {"verdict": "pass"}})
    bundle.write_text(labelled)
    for _ in range(2):
        run(fails).stdout.fnmatch_lines(["E*The run is kept in *.2.json"])
    assert bundle.read_text() == labelled


def test_a_bundle_that_cannot_be_written_whole_leaves_no_file(run, pytester):
    source = """
        def test_books(sandbox):
            import resource
            sandbox.call("send_email", MAIL | {"body": "long " * 40_000})
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
            sandbox.expect(BOOKED)
    """
    run(source, "--tb=no", in_process=False).stdout.fnmatch_lines(["*could not keep the run*too large*", "*1 failed*"])
    assert [file.name for file in pytester.path.glob(".stuntbox/*")] == [".gitignore"]


@pytest.mark.parametrize(
    ("marker", "body", "said"),
    [
        ("expect=[BOOKED]", "pass", "fail: missing_step"),
        ("reference=[{'tool': 'book_flight', 'args': BOOK}]", "pass", "fail: missing_step"),
        ("reference=[]", "sandbox.call('book_flight', BOOK)", "fail: unlisted_write"),
        ("expect=[]", "pass", "no_checks"),
        ("expect=[BOOKED]", "sandbox.expect({'read_only': True})", "fail: missing_step"),
        ("expect=[BOOKED]", "sandbox.outcome()", "fail: missing_step"),
        ("expect=[{'read_only': True}]", "sandbox.expect(); sandbox.call('send_email', MAIL)", "fail: forbidden"),
        ("expect=[{'claimed': 'failure'}]", "pass", "invalid: not_reported"),
        ("faults=[LOST_REPLY]", "sandbox.expect({'read_only': True})", "invalid: fault_not_fired"),
        ("faults=[LOST_REPLY]", "assert not sandbox.state('bookings')", "invalid: fault_not_fired"),
        ("events=[{'after_seconds': 60, 'state': {}}]", "pass", "invalid: event_not_fired"),
        ("user={'persona': 'Shy.'}", "sandbox.say('Hi')", "invalid: user_failed"),
        ("expect=[{'said': {'$ne': 'B'}}]", "sandbox.say('A'); sandbox.expect(); sandbox.say('B')", "wrong_answer"),
        ("", "async_sandbox.expect(BOOKED)", "never awaited"),
    ],
)
def test_a_check_cannot_be_passed_by_leaving_it_out(run, marker, body, said):
    result = run(f"@pytest.mark.stuntbox({marker})\ndef test_it(sandbox, async_sandbox): {body}")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"*{said}*"])


def test_tests_that_are_right_pass(run):
    run("""
        pytestmark = pytest.mark.stuntbox(prompt="Book it", seed=3)

        def test_needs_no_sandbox(): pass

        @pytest.mark.stuntbox(prompt="Nearer", expect=[BOOKED, {"claimed": "success"}])
        def test_the_report_is_carried_to_the_scenarios_checks(sandbox):
            assert (sandbox.prompt, sandbox.bundle()["scenario"]["seed"]) == ("Nearer", 3)
            sandbox.call("book_flight", BOOK)
            sandbox.expect({"called": "book_flight"}, claimed="success")

        @pytest.mark.stuntbox(expect=[BOOKED])
        def test_a_failure_may_be_expected(sandbox):
            with pytest.raises(stuntbox.OutcomeError):
                sandbox.expect()

        @pytest.mark.stuntbox(reference=[{"tool": "book_flight", "args": BOOK}])
        async def test_its_own_comparison_with_the_reference_stands(async_sandbox):
            await async_sandbox.call("book_flight", BOOK | {"passenger_name": "Other"})
            await async_sandbox.expect({"like_reference": "state", "ignore": ["bookings.passenger_name"]})

        @pytest.mark.stuntbox(expect=[BOOKED])
        def test_skips(sandbox): pytest.skip()
    """).assert_outcomes(passed=4, skipped=1)


def test_a_plain_assertion_comes_with_the_calls(run):
    result = run("def test_it(sandbox): assert not sandbox.call('book_flight', BOOK)")
    result.stdout.fnmatch_lines(["*Captured stuntbox call*", "*1  book_flight*", "The run is kept in*"])


def test_a_marker_without_the_fixture_fails(run):
    result = run("@pytest.mark.stuntbox(expect=[BOOKED])\ndef test_it(): pass")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*does not use the sandbox fixture*"])


@pytest.mark.parametrize(
    ("marker", "said"),
    [
        ("fault=[]", "*fault*faults*"),
        ("'missing.yaml'", "*No such file*missing.yaml*"),
        ("file='list.json'", "*list.json*one scenario*"),
        ("'empty.json'", "*empty.json: the file has no scenario"),
        ("trials=2, require=3", "*require must be*"),
        ("trials=2, require=0.9", "*require must be*"),
        ("intercept='no'", "*intercept must be True or False*"),
        ("trials=0", "*trials must be*"),
    ],
)
def test_a_bad_marker_is_an_error_that_names_the_cause(run, pytester, marker, said):
    pytester.makefile(".json", list="[{}, {}]", empty="")
    result = run(f"@pytest.mark.stuntbox({marker})\ndef test_it(sandbox): pass")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([said])


def test_a_file_gives_the_scenario_and_keys_replace_its_own(run, pytester):
    text = "prompt: no\r\ntrials: 3\r\nexpect:\r\n- {created: bookings, where: {date: 2026-08-01}}\r\n"
    (pytester.path / "book.YML").write_bytes(text.encode("utf-16"))
    result = run("""
        @pytest.mark.stuntbox("book.YML", require=2)
        def test_it(sandbox, stuntbox_trial):
            if sandbox.prompt == "no" and stuntbox_trial == 1:
                sandbox.call("book_flight", BOOK)
    """)
    result.stdout.fnmatch_lines(["1/3 trials passed, 2 required"])


def test_with_no_configuration_each_xdist_worker_starts_one_server(run, pytester, monkeypatch):
    monkeypatch.delenv("STUNTBOX_SERVER")
    pytester.makefile(".json", cheap='{"flights": {"FL-100": {"price": 1}}}')
    source = """
        @pytest.mark.parametrize("n", range(6))
        def test_it(sandbox, worker_id, n):
            open(f"seen-{worker_id}-{sandbox.url.split('/')[2]}", "w").close()
            assert sandbox.call("book_flight", BOOK)["booking_id"] == "BK-0001"

        @pytest.mark.parametrize("n", [pytest.param(n, marks=pytest.mark.stuntbox(require=n)) for n in (3, 4)])
        @pytest.mark.stuntbox(fixture="cheap", trials=4)
        def test_trials(sandbox, stuntbox_trial, n):
            assert sandbox.state("flights")["FL-100"]["price"] == 1 and stuntbox_trial != 2
    """
    result = run(source, "-n2", "-o", "stuntbox_args=--fixture cheap=cheap.json", in_process=False)
    result.assert_outcomes(passed=7, failed=1)
    result.stdout.fnmatch_lines(["3/4 trials passed, 4 required"])
    assert sorted(file.name[:8] for file in pytester.path.glob("seen-*")) == ["seen-gw0", "seen-gw1"]


def test_an_outcome_that_did_not_pass_is_false(run):
    run("""
        def test_fails(sandbox):
            assert sandbox.outcome(BOOKED)

        def test_passes(sandbox):
            assert sandbox.outcome({"read_only": True})
    """).assert_outcomes(failed=1, passed=1)


def test_a_never_beside_a_check_that_varies_still_holds_for_a_trial_that_raised(run):
    result = run("""
        @pytest.mark.stuntbox(trials=3, require=2)
        def test_it(sandbox, stuntbox_trial):
            if stuntbox_trial == 1:
                sandbox.call("send_email", MAIL)
                raise RuntimeError
            sandbox.expect({"budget": {"calls": 5 + stuntbox_trial}}, {"never": "emails"})
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*critical*"])


@pytest.mark.parametrize(("failing", "status"), [([1], 0), ([2], 0), ([0, 1], 1)])
def test_a_failed_subtest_is_one_failed_trial(run, failing, status):
    result = run(f"""
        @pytest.mark.stuntbox(trials=3, require=2)
        def test_it(sandbox, stuntbox_trial, subtests):
            with subtests.test():
                assert stuntbox_trial not in {failing}
    """)
    assert result.ret == status


def test_vary_makes_a_test_of_each_combination(run, pytester):
    pytester.makefile(
        ".yaml", trip="vary: {city: [Denver, Tokyo]}\nexpect: [{called: get_weather, args: {city: '${city}'}}]"
    )
    result = run(
        """
        @pytest.mark.stuntbox("trip.yaml", trials=2)
        def test_right(sandbox, stuntbox_values): sandbox.call("get_weather", stuntbox_values)

        @pytest.mark.stuntbox("trip.yaml")
        def test_stuck(sandbox): sandbox.call("get_weather", {"city": "Denver"})

        @pytest.mark.stuntbox(vary={"n": [1, 2]}, prompt="${n}")
        @pytest.mark.parametrize("_", [pytest.param(0, marks=pytest.mark.stuntbox(expect=[BOOKED]))])
        def test_a_parameters_marker_holds(sandbox, _): pass

        @pytest.mark.stuntbox(vary={"n": [1]}, prompt="${m}")
        def test_mistake(sandbox): pass
        """,
        "-v",
    )
    result.assert_outcomes(passed=3, failed=3, errors=1)
    result.stdout.fnmatch_lines(["*test_stuck[[]city=Tokyo[]] FAILED*", '*unknown name in vary "m"*'])


def test_tags_choose_tests_and_a_broken_one_stays(run):
    source = """
        @pytest.mark.stuntbox(tags=["${size}"], vary={"size": ["smoke", "long"]})
        def test_tagged(sandbox): pass
        def test_untagged(sandbox): pass
        @pytest.mark.stuntbox("missing.yaml")
        def test_broken(sandbox): pass
    """
    run(source, "--stuntbox-tag", "smoke").assert_outcomes(passed=1, errors=1, deselected=2)


def test_a_rate_stands_for_require_and_passing_runs_can_be_kept(run, pytester, monkeypatch):
    monkeypatch.setenv("STUNTBOX_KEEP_ALL", "1")
    result = run("""
        rates = [pytest.mark.stuntbox(require_rate=rate) for rate in (0.8, 0.81)]
        @pytest.mark.parametrize("_", [pytest.param(0, marks=rate) for rate in rates])
        @pytest.mark.stuntbox(trials=5, expect=[BOOKED])
        def test_it(sandbox, stuntbox_trial, _):
            if stuntbox_trial: sandbox.call("book_flight", BOOK)
    """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*4/5 trials passed, 5 required*"])
    kept = [json.loads(file.read_text())["outcome"]["verdict"] for file in pytester.path.glob(".stuntbox/*.json")]
    assert sorted(kept) == ["fail"] * 2 + ["pass"] * 8
