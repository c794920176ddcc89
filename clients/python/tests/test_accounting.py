"""What the plugin makes of a whole test: its inline checks with its scenario's, gaps, skips, and an idle agent."""

import json
import os
import subprocess

import pytest

DRAFTS = "[{'collection': 'drafts'}]"
NAMED = "[{'collection': 'emails', 'where': {'body': {'$contains': {'$ref': 'trip.id'}}}}]"
QUOTE = "s.call('send_email', MAIL | {'body': 'It is BK-0001.'})"


def one_test(run, marker, body):
    return run(f"@pytest.mark.stuntbox({marker})\ndef test_it(sandbox):\n    s = sandbox\n    {body}")


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        ("expect=[BOOKED]", "book(s); mail(s); s.expect(MAILED)"),
        ("expect=[BOOKED]", "mail(s); s.expect(MAILED); book(s)"),
        ("expect=[BOOKED]", "book(s); mail(s); s.expect(); s.expect(MAILED)"),
        ("expect=[BOOKED]", "book(s); mail(s); assert s.outcome(MAILED)"),
        ("expect=[BOOKED]", "book(s); s.expect(BOOKED); s.expect(BOOKED)"),
        ("reference=[{'tool': 'book_flight', 'args': BOOK}]", "book(s); mail(s); s.expect(MAILED)"),
        ("", "book(s); mail(s); draft(s); s.expect(BOOKED); s.expect(MAILED); s.expect({'created': 'drafts'})"),
        ("", "book(s); s.expect(BOOKED); book(s); s.expect(BOOKED | {'count': 2})"),
        ("expect=[BOOKED]", f"book(s); mail(s); draft(s); s.expect(MAILED, allow={DRAFTS})"),
        (f"expect=[BOOKED], allow={DRAFTS}", "book(s); mail(s); draft(s); s.expect(MAILED)"),
        ("expect=[BOOKED], allow='all'", "book(s); mail(s); draft(s); s.expect(MAILED)"),
        ("expect=[NO_MAIL]", "book(s); draft(s); s.expect(BOOKED, allow='all')"),
        (f"expect=[BOOKED | {{'as': 'trip'}}], allow={NAMED}", f"book(s); {QUOTE}; s.expect(); s.expect(BOOKED)"),
        ("", f"book(s); {QUOTE}; s.expect(BOOKED | {{'as': 'trip'}}, allow={NAMED})"),
        ("", "book(s); s.expect(BOOKED); s.reset(); mail(s); s.expect(MAILED)"),
        ("", "book(s); s.expect(BOOKED); mail(s.fork())"),
        ("", "book(s); mail(s); assert s.outcome(BOOKED)['cause'] == 'unlisted_write'"),
        ("", "stray(s); assert s.outcome({'called': 'get_weather'})['cause'] == 'replica_gap'"),
        ("expect=[BOOKED]", "book(s); s.close()"),
        ("expect=[NO_MAIL]", "s.tools()"),
        ("expect=[NO_MAIL], idle_passes=True", "pass"),
        ("expect=[NO_MAIL]", "s.expect({'answer': 'No.'}, answer='No.')"),
    ],
)
def test_a_write_that_any_check_of_the_test_asks_for_is_listed(run, marker, body):
    one_test(run, marker, body).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("marker", "body", "said"),
    [
        ("", "book(s); mail(s); s.expect(BOOKED)", "fail: unlisted_write"),
        ("", "book(s); s.expect(BOOKED); mail(s)", "fail: unlisted_write"),
        ("", "book(s); s.expect(BOOKED); book(s); look(s); s.expect({'called': 'get_weather'})", "fail: *BK-0002"),
        ("expect=[BOOKED]", "book(s); mail(s); draft(s); s.expect(MAILED)", "fail: unlisted_write"),
        ("expect=[BOOKED]", "book(s); mail(s); s.expect()", "fail: unlisted_write"),
        ("expect=[BOOKED]", "book(s); mail(s); draft(s); s.expect(MAILED, allow='all')", "fail: unlisted_write"),
        (f"expect=[BOOKED], allow={DRAFTS}", "book(s); draft(s); s.expect(BOOKED, allow=[])", "fail: unlisted_write"),
        ("expect=[{'called': 'get_weather'}]", "look(s); book(s); mail(s); s.expect(BOOKED)", "fail: unlisted_write"),
        ("", "book(s); mail(s); s.expect(BOOKED); s.outcome(MAILED | {'count': 2})", "fail: unlisted_write"),
        ("", "book(s); mail(s); s.expect(BOOKED); s.reset()", "fail: unlisted_write"),
        ("", "book(s); mail(s); s.expect(BOOKED); s.close()", "fail: unlisted_write"),
        ("", "f = s.fork(); book(f); mail(f); f.expect(BOOKED)", "fail: unlisted_write"),
        ("", "stray(s); assert not s.state('bookings')", "invalid: replica_gap"),
        ("", "look(s); s.expect({'called': 'get_weather'}); stray(s)", "invalid: replica_gap"),
        ("", "stray(s.fork())", "invalid: replica_gap"),
        ("expect=[NO_MAIL]", "pass", "invalid: nothing_tested"),
        ("", "s.expect(NO_MAIL)", "invalid: nothing_tested"),
        ("expect=[NO_MAIL]", "mail(s); pytest.skip()", "fail: forbidden"),
        ("expect=[BOOKED]", "book(s); book(s); pytest.skip()", "fail: duplicate"),
        ("", "book(s); s.expect(BOOKED); mail(s); raise unittest.SkipTest", "fail: unlisted_write"),
    ],
)
def test_nothing_is_left_unaccounted_for_when_the_test_ends(run, marker, body, said):
    result = one_test(run, marker, body)
    result.assert_outcomes(failed=1)
    assert all(words in result.stdout.str() for words in said.split("*"))


@pytest.mark.parametrize(
    ("marker", "body", "cause"),
    [
        ("expect=[NO_MAIL]", "pass", "nothing_tested"),
        ("", "s.expect(NO_MAIL)", "nothing_tested"),
        ("", "book(s); mail(s); s.expect(BOOKED)", "unlisted_write"),
    ],
)
def test_the_bundle_of_a_test_that_failed_at_its_end_replays_to_that_cause(run, pytester, marker, body, cause):
    one_test(run, marker, body).assert_outcomes(failed=1)
    line = [os.environ["STUNTBOX_BIN"], "replay", pytester.path / ".stuntbox", "--json", "-"]
    [bundle] = json.loads(subprocess.run(line, capture_output=True).stdout)["bundles"]
    assert (bundle["cause"], bundle["verdict"]) == (cause, bundle["kept_verdict"] or bundle["verdict"])


def test_a_skip_stays_one_if_the_job_is_merely_undone(run):
    one_test(run, "expect=[BOOKED | {'critical': True}]", "look(s); pytest.skip()").assert_outcomes(skipped=1)


def test_a_skip_in_a_fixture_or_a_unittest_hides_no_harm(run):
    result = run("""
        pytestmark = pytest.mark.stuntbox(expect=[NO_MAIL])

        @pytest.fixture
        def answer(sandbox): mail(sandbox); pytest.skip()

        def test_with_a_fixture(answer): pass

        class TestAgent(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def own(self, sandbox): self.sandbox = sandbox

            def test_harms(self): mail(self.sandbox); self.skipTest("down")
            def test_looks(self): look(self.sandbox); self.skipTest("down")
    """)
    result.assert_outcomes(skipped=2, errors=1, failed=1)


@pytest.mark.parametrize("number", ["nan", "inf", "-inf"])
def test_a_number_that_json_lacks_is_refused_by_its_field(run, number):
    ban = f"{{'never': 'bookings', 'where': {{'price': {{'$in': [float('{number}')]}}}}}}"
    for marker, body in [("", f"book(s); s.expect({ban})"), (f"expect=[{ban}]", "book(s)")]:
        result = one_test(run, marker, body)
        assert result.ret == 1 and f"'$in' is {number}, which JSON cannot hold" in result.stdout.str()
