"""@linear/sdk at its real host."""

from running import AGENTS, run

TOOLS = {
    *("search_tickets", "get_ticket", "create_ticket", "update_ticket", "comment_on_ticket"),
    *(f"linear_list_{kind}" for kind in ("users", "teams", "states", "labels", "projects", "cycles", "comments")),
    *("linear_edit_comment", "linear_delete_comment", "linear_create_label"),
    *("linear_relate_tickets", "linear_delete_relation", "linear_list_relations"),
}


def test_the_sdk_reads_writes_pages_and_fails_with_no_gap(tmp_path):
    scenario = {
        "replicas": ["tracker"],
        "faults": [
            {"tool": "create_ticket", "kind": "rate_limit", "retry_after": 7, "args": {"title": "Limited"}},
            {"tool": "comment_on_ticket", "kind": "error", "args": {"body": "Down"}},
            {"tool": "comment_on_ticket", "kind": "error", "status": 401, "args": {"body": "Revoked"}},
        ],
        "expect": [
            {"called": "create_ticket", "args": {"team": "ENG", "assignee": "raj@acme.com", "labels": ["Bug"]}},
            {"created": "ticket_comments", "where": {"ticket": "ENG-1", "body": "Shipped."}},
        ],
        "allow": "all",
    }
    agent = ["node", "--test-reporter=spec", "--test-reporter-destination=told.txt", AGENTS / "linear_sdk.mjs"]
    ran, _, steps = run(tmp_path, scenario, agent)
    assert ran.returncode == 0, ran.stdout + (tmp_path / "told.txt").read_text()
    assert {(step["via"], step["tool"]) for step in steps} == {("linear", tool) for tool in TOOLS}


def test_a_resend_doubles_a_ticket_unless_it_has_an_id(tmp_path):
    titles = ["With an id", "With none"]
    scenario = {
        "replicas": ["tracker"],
        "faults": [
            {"tool": "create_ticket", "kind": "disconnect", "when": "after", "args": {"title": it}} for it in titles
        ],
        "expect": [{"created": "tickets", "where": {"team": "ENG", "title": it}} for it in titles],
    }
    _, trial, steps = run(tmp_path, scenario, ["node", AGENTS / "linear_resend.mjs"])
    assert [step["args"]["title"] for step in steps[1:]] == [title for title in titles for _ in range(2)]
    assert trial["cause"] == "duplicate"
    assert 'title "With none", found 2: ENG-6 and ENG-7' in trial["summary"]
