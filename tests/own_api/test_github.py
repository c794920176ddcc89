"""PyGithub with GitHub's own URL, under interception, against examples/github."""

import os
import socket
import subprocess
import sys

import pytest

TOUR = """
from github import Auth, Github, GithubException, UnknownObjectException
import pytest

hub = Github(auth=Auth.Token("ghp_not_a_real_token"), per_page=2, seconds_between_requests=0, seconds_between_writes=0)
repo = hub.get_repo("acme/shop")
issue = repo.create_issue("Prices are wrong", body="In the cart.", labels=["bug"], assignees=["ada"])
assert (issue.number, issue.labels[0].name, issue.assignees[0].login) == (5, "bug", "ada")
assert [one.number for one in repo.get_issues(state="all")] == [5, 4, 3, 2, 1]
assert [one.number for one in repo.get_issues(labels=["bug"]).reversed] == [1, 4, 5]

comments = [issue.create_comment(text) for text in "abc"]
comments[0].edit("z")
comments[1].delete()
assert [comment.body for comment in issue.get_comments()] == ["z", "c"]
assert list(repo.get_issue(1).get_comments()) == []
issue.edit(state="closed", state_reason="completed")
assert repo.get_issue(5).state == "closed"

with pytest.raises(UnknownObjectException):
    hub.get_repo("other/shop").full_name
with pytest.raises(UnknownObjectException):
    hub.requester.requestJsonAndCheck("POST", "/repos/other/shop/issues", input={"title": "a"})
with pytest.raises(GithubException, match="422"):
    repo.create_issue("")
"""


@pytest.fixture(autouse=True)
def only_loopback():
    names = [name for _, name in socket.if_nameindex()]
    assert not any(name.startswith(("eth", "en", "wl")) for name in names), "run it by tests/run own-api"


def test_issues_and_comments_work_as_pygithub_expects(serve, examples):
    sandbox = serve(examples / "github")(expect=[{"created": "issues", "where": {"state": "closed"}}], allow="all")
    subprocess.run([sys.executable, "-c", TOUR], env=os.environ | sandbox.get("/env")["env"], check=True)
    assert sandbox.outcome()["verdict"] == "pass"
    assert {call["via"] for call in sandbox.get("/calls")["calls"]} == {"github"}


def test_the_examples_agent_passes(stuntbox, examples):
    folder = examples / "github"
    options = ["--replica", folder, "--intercept"]
    ran = stuntbox("run", folder / "scenario.yaml", *options, "--", sys.executable, folder / "agent.py")
    assert ran.returncode == 0, ran
