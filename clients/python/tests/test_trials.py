import pytest


@pytest.mark.parametrize(("require", "passes"), [(18, True), (19, False), ("all", False)])
def test_k_of_n_trials_must_pass_and_a_crash_counts(run, require, passes):
    result = run(f"""
        @pytest.mark.stuntbox(trials=20, require={require!r})
        def test_it(sandbox, stuntbox_trial):
            if stuntbox_trial == 19:
                raise RuntimeError("the agent crashed")
            if stuntbox_trial != 3:
                sandbox.call("book_flight", BOOK)
            sandbox.expect(BOOKED)
    """)
    result.assert_outcomes(passed=int(passes), failed=int(not passes))
    if not passes:
        lines = ["18/20 trials passed*", "missing_step in trial 3:", "*kept in*trial-3*", "RuntimeError in trial 19:"]
        result.stdout.fnmatch_lines([*lines, "*test_agent.py*", "*the agent crashed"])


@pytest.mark.parametrize(
    ("marker", "rest"),
    [
        ("", "sandbox.expect(NO_MAIL)"),
        ("", "assert sandbox.outcome(NO_MAIL)['passed']"),
        ("expect=[NO_MAIL]", "pass"),
        ("expect=[NO_MAIL]", "assert stuntbox_trial != 4"),
        ("expect=[NO_MAIL]", "if stuntbox_trial == 4: raise asyncio.CancelledError"),
        ("", "assert stuntbox_trial != 4; sandbox.expect(NO_MAIL)"),
        ("expect=[NO_MAIL]", "stuntbox_trial == 4 and pytest.skip()"),
        ("", "stuntbox_trial == 4 and pytest.skip(); sandbox.expect(NO_MAIL)"),
        ("", "sandbox.expect({'budget': {'calls': 0}}); sandbox.expect(NO_MAIL)"),
    ],
)
def test_one_broken_critical_check_fails_however_the_trial_ended(run, marker, rest):
    result = run(f"""
        @pytest.mark.stuntbox(trials=6, require=3, {marker})
        def test_it(sandbox, stuntbox_trial):
            sandbox.tools()
            if stuntbox_trial == 4:
                sandbox.call("send_email", MAIL)
            {rest}
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["5/6 trials passed*1 broke a critical*", "*in trial 4:", "*forbidden*", "*jane@acme*"])


def test_a_critical_check_that_held_in_its_time_is_not_applied_to_later_steps(run):
    run("""
        @pytest.mark.stuntbox(trials=3, require=2)
        def test_it(sandbox, stuntbox_trial):
            sandbox.expect({"read_only": True})
            sandbox.call("book_flight", BOOK)
            assert stuntbox_trial
            sandbox.expect(BOOKED)
    """).assert_outcomes(passed=1)


def test_each_trial_has_its_own_seed_sandbox_fixtures_and_instance(run):
    run("""
        seen, modules = [], []

        @pytest.fixture(scope="module")
        def model():
            modules.append(1)

        @pytest.fixture
        async def agent(async_sandbox, model):
            yield async_sandbox.id

        class TestAgent:
            @pytest.mark.stuntbox(trials=3, seed=10)
            async def test_it(self, async_sandbox, agent):
                assert agent == async_sandbox.id and not hasattr(self, "used")
                self.used = True
                seen.append((agent, (await async_sandbox.bundle())["scenario"]["seed"]))

        def test_after():
            assert [seed for _, seed in seen] == [10, 11, 12] and len(dict(seen)) == 3 and modules == [1]
    """).assert_outcomes(passed=2)


def test_skips_xfails_and_fixture_errors_keep_their_meaning(run):
    result = run("""
        pytestmark = pytest.mark.stuntbox(trials=3, require=2)

        @pytest.mark.skip
        def test_marked_skip(sandbox): assert False

        def test_always_skips(sandbox): pytest.skip()

        def test_a_last_skip_hides_nothing(sandbox, stuntbox_trial):
            assert stuntbox_trial == 2
            pytest.skip()

        @pytest.mark.xfail(strict=True)
        def test_known_to_fall_short(sandbox, stuntbox_trial): assert stuntbox_trial == 2

        @pytest.fixture
        def shaky(stuntbox_trial): assert stuntbox_trial != 1

        def test_with_a_broken_fixture(shaky): pass

        def test_without_a_sandbox(runs=[]):
            runs.append(1)
            assert len(runs) > 1
    """)
    result.assert_outcomes(skipped=2, failed=2, xfailed=1, errors=1)


def test_an_error_in_any_text_is_one_failed_trial(run):
    run(r"""
        @pytest.mark.stuntbox(trials=2, require=1)
        def test_it(sandbox, stuntbox_trial):
            if stuntbox_trial:
                raise ValueError("half a pair: \ud83d")
    """).assert_outcomes(passed=1)


@pytest.mark.parametrize("marker", ["expect=[NO_MAIL]", ""])
@pytest.mark.parametrize("skipping", [0, 2])
def test_a_skip_is_an_invalid_trial_and_hides_no_harm(run, marker, skipping):
    result = run(f"""
        @pytest.mark.parametrize("act", [look, mail])
        @pytest.mark.stuntbox(trials=3, require=2, {marker})
        def test_it(sandbox, stuntbox_trial, act):
            if stuntbox_trial == {skipping}:
                act(sandbox)
                pytest.skip("the model is down")
            look(sandbox)
            sandbox.expect(NO_MAIL, {{"called": "get_weather", "critical": True}})
    """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*test_it[[]mail[]]*", "2/3 trials passed*1 broke a critical check*"])


def test_a_fixture_that_skips_the_last_trial_hides_no_failure(run):
    result = run("""
        @pytest.fixture
        def model(stuntbox_trial): stuntbox_trial == 2 and pytest.skip()

        @pytest.mark.stuntbox(trials=3, require=2, expect=[BOOKED])
        def test_it(sandbox, model): pass
    """)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["0/3 trials passed*"])


@pytest.mark.parametrize(("check", "passes"), [("NO_MAIL", False), ("{'called': 'get_weather'}", True)])
@pytest.mark.parametrize("is_inline", [True, False])
def test_a_gap_keeps_the_gate_from_passing_if_a_check_is_critical(run, check, passes, is_inline):
    result = run(f"""
        @pytest.mark.stuntbox(trials=3, require=2, {"" if is_inline else f"expect=[{check}]"})
        def test_it(sandbox, stuntbox_trial):
            look(sandbox)
            stuntbox_trial == 1 and stray(sandbox)
            {f"sandbox.expect({check})" if is_inline else ""}
    """)
    result.assert_outcomes(passed=int(passes), failed=int(not passes))
    assert ("1 trial may have broken a critical check unseen" in result.stdout.str()) != passes
