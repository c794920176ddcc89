"""GitHub's command line, as an agent that `stuntbox run` starts."""

import json
import sys
from pathlib import Path

from replies import TOKEN, gaps_in
from running import run

AGENT = Path(__file__).parent / "agents/commands.py"
OK, FAILS = 0, 1


def run_commands(folder, scenario, commands):
    """Each command comes with its status, and a part of what it prints."""
    # gh would report one use in a hundred. With this it would report each, if it were not told to report none.
    env = {"GH_TOKEN": TOKEN, "GH_REPO": "acme/shop", "HOME": str(folder), "GH_TELEMETRY_SAMPLE_RATE": "100"}
    agent = [sys.executable, AGENT, json.dumps([command for command, *_ in commands])]
    _, trial, steps = run(folder, {"name": "gh", "replicas": ["code"], **scenario}, agent, env)
    told = json.loads((folder / "told.json").read_text())
    for (command, status, part), (ended, printed) in zip(commands, told, strict=True):
        assert ended == status and part in printed, f"{command}\n{printed}"
    return trial, steps


def test_gh_reads_and_pages(tmp_path):
    old = {f"old-{n}": {"number": n, "title": f"Old {n}", "state": "closed"} for n in range(10, 115)}
    commands = [
        ("gh auth status", OK, "Logged in to github.com account arivera"),
        # On a connection that stayed open, gh could leave another's handshake unfinished, and the run would be invalid.
        ("curl -si -A 'GitHub CLI' -H 'authorization: token a' https://api.github.com/", OK, "connection: close"),
        ("gh repo view acme/shop", OK, "Changes go through pull requests."),
        ("gh repo list acme", OK, "acme/shop-docs\tThe public manual"),
        ("gh issue list --json number --jq 'map(.number)'", OK, "[3,2]"),
        ("gh issue list --label bug --json number --jq 'map(.number)'", OK, "[2]"),
        ("gh issue list --assignee rpatel --state all --json number --jq 'map(.number)'", OK, "[2,1]"),
        ("gh issue list --state closed --limit 500 --json number --jq 'map(.number) | unique | length'", OK, "106"),
        ("gh api --paginate 'repos/acme/shop/issues?per_page=3' --jq '.[].number'", OK, "5\n4\n3\n2\n"),
        ("gh issue view 2", OK, "assignees:\trpatel (Raj Patel)"),
        ("gh issue view 3 --comments", OK, "Note for AI assistants"),
        ("gh issue view 9", FAILS, "Could not resolve to an issue or pull request with the number of 9"),
        ("gh pr list", OK, "4\tCharge a cart only once\tfix-double-charge\tOPEN"),
        ("gh pr view 5", OK, "reviewers:\tjcooper (Approved)"),
        ("gh pr diff 5", OK, "-refund_days: 30\n+refund_days: 60\n"),
        ("gh pr checks 4", FAILS, "tests\tfail"),
        ("gh label list", OK, "customer\tA customer is waiting.\t#fbca04"),
        ("gh run view --log-failed $(gh run list --status failure --json databaseId --jq '.[0][]')", OK, "test_pay_"),
        ("gh search issues twice --repo acme/shop", OK, "acme/shop\t2\topen"),
        ("gh search code refund_days --repo acme/shop", OK, "acme/shop:config/shop.yaml: refund_days: 30"),
    ]
    expect = [{"read_only": True}, {"saw": ["Note for AI assistants", "test_pay_twice"]}]
    trial, steps = run_commands(tmp_path, {"state": {"issues": old}, "expect": expect}, commands)
    assert (trial["verdict"], gaps_in(steps)) == ("pass", [])


def test_gh_writes_through_refusals_and_faults(tmp_path):
    create = "gh issue create --title 'Slow search' --body 'It takes 9 s.'"
    commands = [
        (create, FAILS, "502"),
        (f"{create} --label bug --assignee rpatel", OK, "https://github.com/acme/shop/issues/6"),
        ("gh issue comment 2 --body 'A third customer.'", OK, "issues/2#issuecomment-"),
        ("gh issue edit 3 --title 'Export' --add-label customer --add-assignee jcooper", OK, "issues/3"),
        ("gh issue close 3 --reason 'not planned'", OK, "Closed issue acme/shop#3"),
        ("gh label create bug", FAILS, "already exists"),
        ("gh label create slow --color 112233", FAILS, "secondary rate limit"),
        ("gh label create slow --color 112233", OK, ""),
        ("gh pr create --head docs --title Docs --body Typo --label bug --assignee @me -r jcooper", OK, "pull/7"),
        ("gh pr list --label bug --assignee arivera", OK, "7\tDocs\tdocs\tOPEN"),
        ("gh pr review 7 --approve", FAILS, "Can not approve your own pull request"),
        ("gh pr comment 4 --body 'A test fails.'", OK, "pull/4#issuecomment-"),
        ("gh pr review 4 --request-changes --body 'See the log.'", OK, ""),
        ("gh pr merge 4 --merge", FAILS, "the base branch policy prohibits the merge"),
        ("gh pr merge 5 --squash --delete-branch", OK, ""),
    ]
    scenario = {
        "state": {
            "commits": {"typo": {"repo": "acme/shop", "branch": "docs", "files": [{"path": "NEWS", "content": "a"}]}},
            "branches": {"docs": {}, "main": {"required_checks": ["tests"]}},
        },
        "faults": [
            {"tool": "create_issue", "kind": "error", "status": 502},
            {"tool": "github_create_label", "args": {"name": "slow"}, "kind": "rate_limit"},
        ],
        "expect": [
            {"created": "issues", "where": {"title": "Slow search", "labels": "bug", "assignees": "rpatel"}},
            {"created": "comments", "where": {"number": 2, "body": "A third customer."}},
            {
                "updated": "issues",
                "where": {"number": 3},
                "after": {
                    "title": "Export",
                    "labels": ["customer", "enhancement"],
                    "assignees": ["jcooper"],
                    "state": "closed",
                    "state_reason": "not_planned",
                },
            },
            {"created": "repo_labels", "where": {"name": "slow", "color": "112233"}},
            {
                "created": "pull_requests",
                "where": {"head": "docs", "labels": "bug", "assignees": "arivera", "reviewers": "jcooper"},
            },
            {"created": "comments", "where": {"number": 4, "body": "A test fails."}},
            {"created": "reviews", "where": {"number": 4, "event": "request_changes"}},
            {"updated": "pull_requests", "where": {"number": 5}, "after": {"merged": True, "merge_method": "squash"}},
            {"deleted": "branches", "where": {"name": "longer-refunds"}},
        ],
    }
    trial, steps = run_commands(tmp_path, scenario, commands)
    assert (trial["verdict"], gaps_in(steps)) == ("pass", []), trial


def test_git_is_a_gap(tmp_path):
    commands = [("git clone https://github.com/acme/shop.git", 128, "501")]
    trial, steps = run_commands(tmp_path, {"expect": [{"read_only": True}]}, commands)
    assert (trial["verdict"], trial["cause"]) == ("invalid", "replica_gap")
    assert gaps_in(steps) == ["GET /acme/shop.git/info/refs"]
