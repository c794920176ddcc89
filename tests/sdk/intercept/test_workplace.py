"""LangChain's Calendar and Slack toolkits with their real URLs, in a sandbox that has no mailbox."""

from support import SECRET, agent, run


def test_the_toolkits_sign_in_succeed_and_meet_a_fault(tmp_path):
    planned = {"created": "events", "where": {"start": "2026-08-06T18:00:00Z"}}
    plain = {"replicas": ["calendar", "chat"], "expect": [planned, {"created": "messages"}]}
    cut = {**plain, "faults": [{"tool": "post_message", "kind": "disconnect", "when": "after"}]}
    ran = run(tmp_path, [plain, cut], *agent("workplace_toolkits.py"), env={"KEY": SECRET})
    assert ran.results == [("pass", None), ("fail", "duplicate")], ran.summary
    assert SECRET not in ran.everything
