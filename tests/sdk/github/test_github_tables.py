"""Each REST method that is served, and each tool of the hosted MCP server, once."""

import base64
import io
import json
import re
import zipfile

import pytest
from replies import API, ROOT, ask, ask_hosted, call_hosted, check, gaps_in, route_of, send

pytestmark = pytest.mark.stuntbox(replicas=["code"])
LINE = {"body": "Why?", "path": "src/checkout.py", "line": 6}


class Walk:
    """Sends requests that must succeed, and knows the routes that they took."""

    def __init__(self):
        self.routes = set()

    def send(self, verb, path, body=None):
        reply = send(verb, path, body)
        assert reply.ok, f"{verb} {path}: {reply.text}"
        self.routes.add(f"{verb} {route_of(verb, reply.url)}")
        return reply

    def __call__(self, verb, path, body=None):
        reply = self.send(verb, path, body)
        shown = reply.json() if reply.content else None
        check(verb, reply.url, reply.status_code, shown)
        return shown

    def read(self, start, ends):
        """A list must have a row, or its schema would have tested nothing."""
        for end in ends.split():
            shown = self("GET", start + end.removeprefix("."))
            assert shown and (isinstance(shown, list) or shown.get("total_count") != 0), end


def walk_repositories(walk):
    walk("POST", f"{API}/user/repos", {"name": "notes", "auto_init": True})
    walk("POST", f"{API}/orgs/acme/repos", {"name": "tools", "private": True})
    walk("POST", "/labels", {"name": "slow", "color": "112233"})
    walk.read(API, "/rate_limit /user /users/rpatel /orgs/acme /user/repos /users/arivera/repos /orgs/acme/repos")
    walk.read(f"{API}/search/", "repositories?q=shop users?q=jane issues?q=cart code?q=refund commits?q=shop")
    walk.read("", ". /collaborators /assignees /labels /labels/bug")
    assert [walk("GET", path) for path in ("/milestones", "/tags", "/releases")] == [[], [], []]


def walk_issues(walk):
    child = {"sub_issue_id": walk("POST", "/issues", {"title": "A part", "labels": ["bug"]})["id"]}
    walk("POST", "/issues/2/sub_issues", child)
    walk("PATCH", "/issues/6", {"state": "closed", "state_reason": "not_planned"})
    comment = f"/issues/comments/{walk('POST', '/issues/6/comments', {'body': 'a'})['id']}"
    walk.read("/issues", ". /6 /6/labels /6/parent /6/comments /2/sub_issues")
    walk("DELETE", "/issues/2/sub_issue", child)
    for verb in ("GET", "PATCH", "DELETE"):
        walk(verb, comment, {"body": "b"})
    assert len(walk("POST", "/issues/6/labels", {"labels": ["slow"]})) == 2
    assert len(walk("DELETE", "/issues/6/labels/slow")) == 1
    for verb in ("PUT", "DELETE"):
        walk(verb, "/issues/6/labels", {"labels": ["slow"]})
    logins = {"assignees": ["jcooper"]}
    assert [len(walk(verb, "/issues/6/assignees", logins)["assignees"]) for verb in ("POST", "DELETE")] == [1, 0]


def walk_files(walk):
    main = walk("GET", "/git/ref/heads/main")["object"]["sha"]
    walk("POST", "/git/refs", {"ref": "refs/heads/work/news", "sha": main})
    write = {"message": "Add news", "branch": "work/news"}
    sha = walk("PUT", "/contents/a/NEWS", {**write, "content": base64.b64encode(b"new").decode()})["content"]["sha"]
    assert send("GET", walk("GET", "/contents/a/NEWS?ref=work/news")["download_url"]).text == "new"
    parent = walk("DELETE", "/contents/a/NEWS", {**write, "sha": sha})["commit"]
    blob = walk("POST", "/git/blobs", {"content": "newer"})["sha"]
    entry = {"path": "NEWS", "mode": "100644", "type": "blob", "sha": blob}
    tree = walk("POST", "/git/trees", {"base_tree": parent["tree"]["sha"], "tree": [entry]})["sha"]
    commit = walk("POST", "/git/commits", {"message": "News", "tree": tree, "parents": [parent["sha"]]})["sha"]
    walk("PATCH", "/git/refs/heads/work/news", {"sha": commit})
    walk.read("/git/", f"blobs/{blob} trees/{tree}?recursive=1 commits/{commit} matching-refs/heads/work")
    walk.read("", f"/readme /contents/src /branches /branches/main /commits /commits/{commit}")
    assert [file["filename"] for file in walk("GET", "/compare/main...work/news")["files"]] == ["NEWS"]


def walk_pulls(walk):
    walk("POST", "/pulls", {"title": "News", "head": "work/news", "base": "main"})
    walk("PATCH", "/pulls/7", {"body": "At last."})
    for verb in ("POST", "GET", "DELETE"):
        walk(verb, "/pulls/7/requested_reviewers", {"reviewers": ["jcooper"]})
    walk("DELETE", f"/pulls/4/reviews/{walk('POST', '/pulls/4/reviews', {'body': 'a'})['id']}")
    pending = walk("POST", "/pulls/4/reviews", {"comments": [LINE]})["id"]
    walk("POST", f"/pulls/4/reviews/{pending}/events", {"event": "COMMENT"})
    comment = walk("POST", "/pulls/4/comments", LINE)["id"]
    walk("POST", f"/pulls/4/comments/{comment}/replies", {"body": "For safety."})
    walk.read("/pulls", ". /4 /4/files /4/commits /4/reviews /4/comments")
    for verb in ("GET", "PATCH", "DELETE"):
        walk(verb, f"/pulls/comments/{comment}", {"body": "b"})
    for verb, path in [("PUT", "7/merge"), ("GET", "7/merge"), ("GET", "7"), ("PUT", "4/update-branch")]:
        walk(verb, f"/pulls/{path}")
    walk("DELETE", "/git/refs/heads/work/news")


def walk_checks(walk):
    [run] = walk("GET", "/actions/runs?status=failure")["workflow_runs"]
    own = run["id"]
    walk.read("/actions/", f"runs/{own} runs/{own}/jobs jobs/{own} workflows workflows/tests.yml")
    walk.read("", f"/actions/workflows/{run['workflow_id']}/runs /commits/{run['head_sha']}/check-runs")
    for path in (f"/actions/runs/{own}/artifacts", f"/check-runs/{own}/annotations", "/commits/main/status"):
        walk("GET", path)
    archive = zipfile.ZipFile(io.BytesIO(walk.send("GET", f"/actions/runs/{own}/logs").content))
    log = walk.send("GET", f"/actions/jobs/{own}/logs").content
    assert archive.read("0_tests.txt") == log and log.startswith(b"test_pay_twice failed")


def test_each_rest_method_replies_as_the_spec_says(sandbox):
    walk = Walk()
    for part in (walk_repositories, walk_issues, walk_files, walk_pulls, walk_checks):
        part(walk)
    walk("GET", f"{API}/")
    assert ask("GET", "/releases/latest")["status"] == "404"
    assert gaps_in(sandbox.bundle()["steps"]) == []

    page = (ROOT / "docs/services/coverage.md").read_text()
    served = re.findall(r"^\| `([A-Z]+ /\S*)`", page.split("\n## GitHub\n")[1].split("\n## ")[0], re.MULTILINE)
    walked = {*walk.routes, "GET /repos/{owner}/{repo}/releases/latest"}
    assert {re.sub(r"\{[^/]+", "*", one) for one in walked} == {re.sub(r"\{[^/]+", "*", one) for one in served}


SHOP = {"owner": "acme", "repo": "shop"}
COMMIT = {**SHOP, "branch": "news", "message": "News"}
FOURTH = {**SHOP, "pullNumber": 4}
# The id that issue 6 gets.
SIXTH = 727727833
NOT_FOUND = '"code":"not_found"'
# Each call, with a part of its result.
HOSTED_CALLS = [
    ("get_me", {}, '"login":"arivera"'),
    ("search_users", {"query": "patel"}, '"login":"rpatel"'),
    ("list_repository_collaborators", SHOP, '"login":"jcooper"'),
    ("get_teams", {}, "[]"),
    ("get_team_members", {"org": "acme", "team_slug": "web"}, NOT_FOUND),
    ("create_repository", {"name": "notes"}, '"private":true'),
    ("search_repositories", {"query": "manual"}, '"full_name":"acme/shop-docs"'),
    ("get_label", {**SHOP, "name": "bug"}, '"color":"d73a4a"'),
    ("list_tags", SHOP, "[]"),
    ("list_releases", SHOP, "[]"),
    ("get_tag", {**SHOP, "tag": "v1"}, NOT_FOUND),
    ("get_release_by_tag", {**SHOP, "tag": "v1"}, NOT_FOUND),
    ("get_latest_release", SHOP, NOT_FOUND),
    ("list_issue_types", {"owner": "acme"}, "[]"),
    ("list_issue_fields", SHOP, "[]"),
    ("create_branch", {**SHOP, "branch": "news"}, '"ref":"refs/heads/news"'),
    ("create_or_update_file", {**COMMIT, "path": "NEWS", "content": "new"}, '"size":3'),
    ("push_files", {**COMMIT, "files": [{"path": name, "content": name * 2} for name in "ab"]}, '"message":"News"'),
    ("delete_file", {**COMMIT, "path": "a"}, '"content":null'),
    ("get_file_contents", {**SHOP, "path": "b", "ref": "refs/heads/news"}, '"content":"bb"'),
    ("search_code", {"query": "refund_days"}, '"fragment":"refund_days: 30"'),
    ("list_branches", SHOP, '"name":"news"'),
    ("list_commits", {**SHOP, "sha": "longer-refunds"}, "Allow refunds for 60 days"),
    ("get_commit", {**SHOP, "sha": "news"}, '"status":"removed"'),
    ("search_commits", {"query": "manual"}, "Start the manual"),
    ("issue_write", {**SHOP, "method": "create", "title": "A part"}, '"number":6'),
    ("sub_issue_write", {**SHOP, "method": "add", "issue_number": 2, "sub_issue_id": SIXTH}, '"number":6'),
    ("add_issue_comment", {**SHOP, "issue_number": 6, "body": "Soon."}, "issues/6#issuecomment-"),
    ("issue_read", {**SHOP, "method": "get_sub_issues", "issue_number": 2}, '"title":"A part"'),
    ("list_issues", {**SHOP, "state": "OPEN", "perPage": 2}, '"totalCount":3,"pageInfo":{"hasNextPage":true'),
    ("search_issues", {"query": "cart"}, '"total_count":1'),
    ("create_pull_request", {**SHOP, "title": "News", "head": "news", "base": "main", "draft": True}, '"number":7'),
    ("update_pull_request", {**SHOP, "pullNumber": 7, "draft": False}, '"draft":false'),
    ("list_pull_requests", {**SHOP, "head": "acme:news"}, '"number":7'),
    ("search_pull_requests", {"query": "refunds"}, '"number":5'),
    ("pull_request_read", {**FOURTH, "method": "get_check_runs"}, '"conclusion":"failure"'),
    ("pull_request_review_write", {**FOURTH, "method": "create"}, '"state":"PENDING"'),
    ("add_comment_to_pending_review", {**FOURTH, **LINE, "subjectType": "LINE"}, '"state":"PENDING"'),
    ("pull_request_review_write", {**FOURTH, "method": "submit_pending", "event": "COMMENT"}, '"state":"COMMENTED"'),
    ("add_reply_to_pull_request_comment", {**FOURTH, "commentId": 1000004, "body": "So."}, '"in_reply_to_id":1000004'),
    ("merge_pull_request", {**SHOP, "pullNumber": 7, "merge_method": "squash"}, '"merged":true'),
    ("update_pull_request_branch", FOURTH, "Updating pull request branch."),
]


def test_each_hosted_tool_does_its_job(sandbox):
    assert {tool["name"] for tool in ask_hosted("tools/list", {})["tools"]} == {name for name, *_ in HOSTED_CALLS}
    for name, arguments, part in HOSTED_CALLS:
        result = call_hosted(name, **arguments)
        text = json.dumps(json.loads(result["content"][0]["text"]), separators=(",", ":"))
        assert part in text and result.get("isError", False) == (part == NOT_FOUND), f"{name}: {text}"
    assert gaps_in(sandbox.bundle()["steps"]) == []
    assert [file["path"] for file in list(sandbox.state("commits").values())[-1]["files"]] == ["NEWS", "b"]
