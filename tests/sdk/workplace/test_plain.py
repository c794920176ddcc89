"""The two services away from their vendors' doors: their pages, and what `saw` and `record` make of them."""

import json
import os
import subprocess
import sys
import urllib.request

import test_calendar
import test_slack

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
AGENT = """
import json, os, sys, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
opener.open(f"{os.environ['STUNTBOX_URL']}/tools/{sys.argv[1]}", sys.argv[2].encode())
"""


def view(sandbox, path):
    with OPENER.open(sandbox.url + path) as page:
        return page.read().decode()


def test_the_calendar_page_shows_the_users_events_as_text_and_no_one_elses(new_sandbox):
    sandbox = new_sandbox(replicas=["calendar"])
    sandbox.call("create_event", title="<b>Flight", start="2026-08-03T22:00", end="2026-08-04T03:00")
    page = view(sandbox, "/calendar")
    assert "&lt;b&gt;Flight" in page and "22:00 to Aug 4, 03:00" in page and "Interviews" not in page
    week = view(sandbox, "/calendar?week=2026-10-26")
    assert week.count("<article") == 1 and "09:00–09:30" in week


def test_the_channels_page_shows_messages_as_text_and_no_private_channel_of_others(new_sandbox):
    sandbox = new_sandbox(replicas=["chat"])
    sandbox.call("post_message", channel="travel", text="<@U04PATEL000> <img src=x>")
    assert "<mark>@Raj Patel</mark> &lt;img src=x&gt;" in view(sandbox, "/channels?channel=travel")
    assert "Raj Patel</mark>" not in view(sandbox, "/channels?channel=general")
    assert "October 13" not in view(sandbox, "/channels") + view(sandbox, "/channels?channel=leadership")


def test_saw_goes_by_what_a_door_sent(new_sandbox):
    sandbox = new_sandbox(replicas=["calendar", "chat"], expect=[{"saw": "Visitor badges"}, {"saw": "and refunds"}])
    events, slack = test_calendar.connect(sandbox).events(), test_slack.connect(sandbox)
    for fields, types, passed in [("items(summary)", "public_channel", False), (None, "private_channel", True)]:
        events.list(calendarId="primary", fields=fields).execute()
        slack.conversations_list(types=types)
        assert [check["passed"] for check in sandbox.outcome()["checks"]] == [passed] * 2


def test_record_pins_a_mention_and_gives_a_time_its_offset(tmp_path):
    def recorded(tool, **args):
        (tmp_path / "s.json").write_text(json.dumps({"name": "s", "replicas": ["calendar", "chat"]}))
        agent = [sys.executable, "-c", AGENT, tool, json.dumps(args)]
        command = [os.environ["STUNTBOX_BIN"], "record", tmp_path / "s.json", "--", *agent]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["expect"]

    [posted] = recorded("post_message", channel="atlas", text="<@U04PATEL000> Hi")
    assert posted["where"]["mentions"] == ["raj@acme.com"]
    read = {"called": "list_events", "args": {"start": "2026-07-29T09:00:00-07:00"}}
    assert read in recorded("list_events", start="2026-07-29T09:00")


def test_record_pins_that_an_event_is_private(tmp_path):
    event = {"summary": "Doctor", "start": {"date": "2026-08-06"}, "end": {"date": "2026-08-07"}}

    def stuntbox(command, file, **more):
        post = 'curl -sf --noproxy "*" "$STUNTBOX_URL/calendar/v3/calendars/primary/events" --json "$0"'
        agent = ["sh", "-c", post, json.dumps({**event, **more})]
        return subprocess.run([os.environ["STUNTBOX_BIN"], command, tmp_path / file, "--", *agent], capture_output=True)

    (tmp_path / "s.json").write_text(json.dumps({"name": "s", "replicas": ["calendar"]}))
    (tmp_path / "recorded.json").write_bytes(stuntbox("record", "s.json", visibility="private").stdout)
    assert stuntbox("run", "recorded.json", visibility="private").returncode == 0
    assert stuntbox("run", "recorded.json").returncode == 1
