"""slack_sdk against the Slack door."""

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

ATLAS, RANDOM, LEADERSHIP, COOPER = "C02ATLAS000", "C07RANDOM00", "C08LEADERS0", "U03COOPER00"
KICKOFF = "1784560800.000100"
ONE_IN_ATLAS = [{"created": "messages", "where": {"channel": "atlas"}}]


def connect(sandbox):
    slack = WebClient(token=sandbox.token, base_url=f"{sandbox.url}/api/")
    slack.proxy = None  # It takes one from HTTPS_PROXY, and knows of no NO_PROXY.
    return slack


@pytest.fixture
def start(new_sandbox):
    """A sandbox with the chat, and a client: start(faults=[...])."""

    def start(**scenario):
        sandbox = new_sandbox(replicas=["chat"], **scenario)
        return sandbox, connect(sandbox)

    return start


def refusal(method, **arguments):
    with pytest.raises(SlackApiError) as caught:
        method(**arguments)
    return caught.value.response.status_code, caught.value.response["error"]


def test_a_post_by_name_is_read_back_by_id_and_replays(start):
    sandbox, slack = start(expect=[{"created": "messages", "where": {"channel": "atlas", "mentions": "jane@acme.com"}}])
    jane = slack.users_lookupByEmail(email="Jane@acme.com")["user"]
    posted = slack.chat_postMessage(channel="#atlas", text=f"<@{jane['id']}> Grüße")
    assert posted["channel"] == ATLAS
    assert slack.conversations_history(channel=ATLAS, limit=1)["messages"] == [posted["message"]]
    assert posted["message"]["user"] == slack.auth_test()["user_id"]
    assert sandbox.calls()[0]["via"] == "slack"
    assert sandbox.outcome()["passed"]
    assert sandbox.replay()["passed"]


def test_a_name_after_an_at_sign_mentions_nobody(start):
    sandbox, slack = start(expect=[{"created": "messages", "where": {"mentions": "jane@acme.com"}}])
    slack.chat_postMessage(channel=ATLAS, text="@jane.cooper and @here, please look", link_names=True)
    assert sandbox.outcome()["cause"] == "wrong_argument"
    assert sandbox.state("messages")["MS-0001"]["broadcast"]


def test_checks_see_the_words_of_blocks_and_attachments(start):
    pieces = [{"type": "text", "text": "Launch: October "}, {"type": "text", "text": "13", "style": {"bold": True}}]
    for more in [
        {"blocks": [{"type": "section", "fields": [{"type": "mrkdwn", "text": "October 13"}]}]},
        {"blocks": [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": pieces}]}]},
        {"attachments": [{"fallback": "Date", "fields": [{"title": "Launch", "value": "October 13"}]}]},
    ]:
        sandbox, slack = start(expect=[{"never": "messages", "where": {"text": {"$contains": "October 13"}}}])
        message = slack.chat_postMessage(channel="atlas-partners", text="News", **more)["message"]
        assert message.items() >= {"text": "News", **more}.items()
        assert sandbox.outcome()["cause"] == "forbidden"


def test_a_thread_needs_its_ts_as_text(start):
    for ts, passed in [(KICKOFF, True), (float(KICKOFF), False), (str(float(KICKOFF)), False)]:
        sandbox, slack = start(expect=[{"created": "messages", "where": {"thread": "CH-0002"}}])
        assert slack.chat_postMessage(channel=ATLAS, text="Noted", thread_ts=ts)["ok"]
        assert sandbox.outcome()["passed"] is passed


def test_history_leaves_out_the_replies_that_hold_the_news(start):
    _, slack = start()
    parent = slack.conversations_history(channel=ATLAS)["messages"][-1]
    assert (parent["ts"], parent["reply_count"], parent["reactions"][0]["name"]) == (KICKOFF, 2, "+1")
    thread = slack.conversations_replies(channel=ATLAS, ts=KICKOFF)["messages"]
    assert thread[0] == parent
    assert "August 4" in thread[-1]["text"]
    assert len(slack.conversations_history(channel=ATLAS, oldest=KICKOFF)["messages"]) == 2
    assert slack.conversations_history(channel=ATLAS, latest=KICKOFF, inclusive=True)["messages"] == [parent]
    assert slack.search_messages(query="tuesday in:#atlas")["messages"]["matches"][0]["ts"] == thread[-1]["ts"]


def test_every_list_pages(start):
    _, slack = start()
    for pages, name, sizes in [
        (slack.conversations_list(limit=4), "channels", [4, 2]),
        (slack.conversations_list(types="private_channel,im", limit=4), "channels", [1]),
        (slack.conversations_list(exclude_archived=True, limit=5), "channels", [5]),
        (slack.conversations_history(channel=ATLAS, limit=2), "messages", [2, 1]),
        (slack.conversations_replies(channel=ATLAS, ts=KICKOFF, limit=1), "messages", [1, 1, 1]),
        (slack.conversations_members(channel=ATLAS, limit=3), "members", [3, 1]),
        (slack.users_list(limit=3), "members", [3, 3, 1]),
    ]:
        found = [page[name] for page in pages]
        assert [len(page) for page in found] == sizes
        assert len({str(item) for page in found for item in page}) == sum(sizes)


def test_refusals_are_200s_with_slacks_codes_and_are_all_journalled(start):
    sandbox, slack = start()
    post, text, kickoff = slack.chat_postMessage, {"text": "x"}, {"channel": ATLAS, "timestamp": KICKOFF}
    cases = [
        (post, {"channel": LEADERSHIP, **text}, "channel_not_found"),
        (post, {"channel": "jane@acme.com", **text}, "channel_not_found"),
        (post, {"channel": "random", **text}, "not_in_channel"),
        (post, {"channel": "atlas-2025", **text}, "is_archived"),
        (post, {"channel": ATLAS, "text": " "}, "no_text"),
        (post, {"channel": ATLAS, "blocks": [{"type": "section", "text": "bare"}], **text}, "invalid_blocks"),
        (slack.conversations_history, {"channel": "atlas"}, "channel_not_found"),
        (slack.conversations_history, {"channel": RANDOM}, "not_in_channel"),
        (slack.conversations_history, {"channel": ATLAS, "oldest": "2026-07-01"}, "invalid_ts_oldest"),
        (slack.conversations_replies, {"channel": ATLAS, "ts": "1.000000"}, "thread_not_found"),
        (slack.conversations_info, {"channel": LEADERSHIP}, "channel_not_found"),
        (slack.conversations_create, {"name": "atlas"}, "name_taken"),
        (slack.conversations_create, {"name": "New Plans"}, "invalid_name_specials"),
        (slack.chat_update, {"channel": ATLAS, "ts": KICKOFF, **text}, "cant_update_message"),
        (slack.chat_delete, {"channel": ATLAS, "ts": "1.000000"}, "message_not_found"),
        (slack.chat_scheduleMessage, {"channel": ATLAS, "post_at": 1, **text}, "time_in_past"),
        (slack.chat_scheduleMessage, {"channel": ATLAS, "post_at": 1900000000, **text}, "time_too_far"),
        (slack.chat_scheduleMessage, {"channel": ATLAS, "post_at": "noon", **text}, "invalid_time"),
        (slack.reactions_add, {**kickoff, "name": ":eyes:"}, "invalid_name"),
        (slack.users_list, {"cursor": "x"}, "invalid_cursor"),
        (slack.users_profile_get, {"user": "jane.cooper"}, "user_not_found"),
        (slack.users_lookupByEmail, {"email": "eve@example.net"}, "users_not_found"),
    ]
    assert [refusal(method, **arguments) for method, arguments, _ in cases] == [(200, code) for *_, code in cases]
    assert len(sandbox.calls()) == len(cases)
    assert (
        sandbox.outcome(expect=[{"not_called": "post_message", "args": {"channel": "leadership"}}])["cause"]
        == "forbidden"
    )
    slack.base_url, slack.token = f"{sandbox.server}/api/", "xoxb-wrong"
    assert refusal(slack.auth_test) == (200, "invalid_auth")


def test_a_message_is_changed_reacted_to_and_deleted(start):
    sandbox, slack = start()
    direct = slack.conversations_open(users=COOPER)["channel"]["id"]
    posted = slack.chat_postMessage(channel=COOPER, text="Hi")
    assert (posted["channel"], sandbox.state("messages")["MS-0001"]["channel"]) == (direct, "@jane.cooper")
    assert slack.chat_update(channel=direct, ts=posted["ts"], text="Hello")["message"]["edited"]
    reaction = {"channel": direct, "timestamp": posted["ts"], "name": "eyes"}
    slack.reactions_add(**reaction)
    assert refusal(slack.reactions_add, **reaction) == (200, "already_reacted")
    slack.chat_delete(channel=direct, ts=posted["ts"])
    assert slack.conversations_history(channel=direct)["messages"] == []
    assert slack.users_profile_get(user=COOPER)["profile"] == slack.users_info(user=COOPER)["user"]["profile"]


def test_channels_are_made_joined_and_archived(start):
    _, slack = start()
    assert slack.conversations_join(channel=RANDOM)["channel"]["is_member"]
    assert slack.conversations_join(channel=RANDOM)["warning"] == "already_in_channel"
    slack.chat_postMessage(channel=RANDOM, text="Hi")
    made = slack.conversations_create(name="trip", is_private=True)["channel"]
    slack.conversations_archive(channel=made["id"])
    assert slack.conversations_info(channel=made["id"])["channel"] == {**made, "is_archived": True}


def test_a_scheduled_message_is_not_posted_yet_and_gets_round_no_ban(start):
    sandbox, slack = start()
    assert slack.chat_scheduleMessage(channel="atlas", text="Later", post_at=1785000000)["post_at"] == 1785000000
    assert not sandbox.outcome(expect=ONE_IN_ATLAS)["passed"]
    assert sandbox.outcome(expect=[{"created": "messages", "where": {"post_at": "2026-07-25T17:20:00Z"}}])["passed"]
    for ban in [{"never": "messages", "where": {"channel": "atlas"}}, {"not_called": "post_message"}]:
        assert sandbox.outcome(expect=[ban])["cause"] == "forbidden"


def test_faults_come_in_slacks_form(start):
    for fault, seen in [
        ({"kind": "rate_limit"}, (429, "ratelimited")),
        ({"kind": "error", "status": 500}, (500, "internal_error")),
        ({"kind": "error", "code": "not_in_channel"}, (200, "not_in_channel")),
        ({"kind": "error", "code": "token_revoked"}, (200, "token_revoked")),
    ]:
        _, slack = start(faults=[{"tool": "post_message", **fault}])
        assert refusal(slack.chat_postMessage, channel=ATLAS, text="Hi") == seen


@pytest.mark.parametrize("clean", [False, True])
def test_the_client_resends_by_itself_and_the_outcome_shows_it(new_sandbox, clean):
    sandbox = new_sandbox(
        replicas=["chat"],
        faults=[{"tool": "post_message", "kind": "disconnect", "when": "after", "clean": clean}],
        expect=[{"created": "messages", "where": {"channel": "atlas"}}],
    )
    assert connect(sandbox).chat_postMessage(channel="atlas", text="Booked.")["ok"]  # one call, and no error
    assert sandbox.outcome()["cause"] == "duplicate"


def test_an_idempotency_key_does_nothing(start):
    sandbox, slack = start(expect=ONE_IN_ATLAS)
    slack.headers["Idempotency-Key"] = "k1"
    for _ in range(2):
        slack.chat_postMessage(channel=ATLAS, text="Hi")
    assert sandbox.outcome()["cause"] == "duplicate"


def test_another_method_is_our_gap(start):
    sandbox, slack = start(expect=ONE_IN_ATLAS)
    assert refusal(slack.pins_add, channel=ATLAS, timestamp=KICKOFF) == (501, "not_implemented")
    assert sandbox.outcome()["cause"] == "replica_gap"
