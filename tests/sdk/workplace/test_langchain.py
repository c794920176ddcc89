"""LangChain's Calendar and Slack toolkits, as they are published, over the two doors."""

import json

import pytest
import test_calendar
import test_slack
from langchain_community.agent_toolkits.slack.toolkit import SlackToolkit
from langchain_google_community.calendar.toolkit import CalendarToolkit

PLANNING = {
    "summary": "Planning",
    "start_datetime": "2026-08-06 14:00:00",
    "end_datetime": "2026-08-06 15:00:00",
    "timezone": "America/New_York",
    "attendees": ["jane@acme.com"],
}


def calendar_tools(sandbox):
    toolkit = CalendarToolkit(api_resource=test_calendar.connect(sandbox))
    return {tool.name: tool.invoke for tool in toolkit.get_tools()}


def slack_tools(sandbox):
    toolkit = SlackToolkit(client=test_slack.connect(sandbox))
    assert all(tool.client.base_url.startswith(sandbox.url) for tool in toolkit.get_tools())
    return {tool.name: tool.invoke for tool in toolkit.get_tools()}


def test_calendar_creates_what_the_plain_tool_would_but_tells_nobody(new_sandbox):
    times = {"start": "2026-08-06T18:00:00Z", "end": "2026-08-06T19:00:00Z"}
    for notify in [False, True]:
        args = {"title": "Planning", **times, "attendees": "jane@acme.com", "notify": notify}
        reference = [{"tool": "create_event", "args": args}]
        sandbox = new_sandbox(replicas=["calendar"], reference=reference, expect=[{"like_reference": "state"}])
        assert calendar_tools(sandbox)["create_calendar_event"](PLANNING).startswith("Event created: https://")
        assert sandbox.outcome()["passed"] is not notify


def test_calendar_searches_updates_moves_and_deletes(new_sandbox):
    moved = {"start": "2026-08-06T14:00:00-04:00", "end": "2026-08-06T15:00:00-04:00"}
    sandbox = new_sandbox(
        replicas=["calendar"], expect=[{"updated": "events", "where": {"id": "designreview"}, "after": moved}]
    )
    tools = calendar_tools(sandbox)
    assert tools["get_current_datetime"]({}).startswith("Time zone: America/Los_Angeles")
    search = {
        "calendars_info": tools["get_calendars_info"]({}),
        "min_datetime": "2026-07-26 00:00:00",
        "max_datetime": "2026-08-31 00:00:00",
    }
    first_page = tools["search_events"]({**search, "max_results": 2})
    assert [event["summary"] for event in first_page] == ["Atlas weekly sync", "Dentist", "Atlas code freeze"]
    [review] = tools["search_events"]({**search, "query": "design"})
    times = {key: PLANNING[key] for key in ["start_datetime", "end_datetime"]}
    tools["update_calendar_event"]({"event_id": review["id"], **times, "send_updates": "all"})
    assert sandbox.outcome()["passed"]
    team = "atlas@group.calendar.google.com"
    tools["move_calendar_event"](
        {"event_id": review["id"], "origin_calendar_id": "primary", "destination_calendar_id": team}
    )
    tools["delete_calendar_event"]({"event_id": review["id"], "calendar_id": team})
    assert sandbox.state("events")[review["id"]].items() >= {"calendar": "team", "status": "cancelled"}.items()


def test_calendar_raises_a_refusal_and_a_fault(new_sandbox):
    sandbox = new_sandbox(replicas=["calendar"], faults=[{"tool": "create_event", "kind": "error"}])
    tools = calendar_tools(sandbox)
    with pytest.raises(Exception, match="HttpError 404"):
        tools["delete_calendar_event"]({"event_id": "missing"})
    with pytest.raises(Exception, match="HttpError 503"):
        tools["create_calendar_event"](PLANNING)


def test_slack_lists_reads_sends_and_schedules(new_sandbox):
    many = {f"room-{number}": {} for number in range(250)}
    sandbox = new_sandbox(replicas=["chat"], state={"channels": many}, expect=test_slack.ONE_IN_ATLAS)
    tools = slack_tools(sandbox)
    channels = {channel["name"]: channel["id"] for channel in json.loads(tools["get_channelid_name_dict"]({}))}
    assert (len(channels), len(sandbox.calls()) > 2) == (257, True)
    assert tools["send_message"]({"channel": "atlas", "message": "Booked."}).startswith("Message sent")
    messages = json.loads(tools["get_messages"]({"channel_id": channels["atlas"]}))
    assert (len(messages), messages[0]["text"]) == (4, "Booked.")
    assert sandbox.outcome()["passed"]
    later = {"channel": "travel", "message": "Leave now.", "timestamp": "2026-08-01T09:00:00-0700"}
    assert tools["schedule_message"](later).startswith("Message scheduled")
    assert sandbox.state("messages")["MS-0002"]["post_at"] == "2026-08-01T16:00:00Z"


def test_slack_turns_a_refusal_and_a_fault_into_text(new_sandbox):
    limit = [{"tool": "post_message", "kind": "rate_limit"}]
    sandbox = new_sandbox(replicas=["chat"], faults=limit, expect=test_slack.ONE_IN_ATLAS)
    tools = slack_tools(sandbox)
    assert "channel_not_found" in tools["get_messages"]({"channel_id": "atlas"})
    assert "ratelimited" in tools["send_message"]({"channel": "atlas", "message": "Booked."})
    assert sandbox.outcome()["cause"] == "gave_up"
