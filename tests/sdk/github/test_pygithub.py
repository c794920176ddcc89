"""What trips an agent at GitHub, with PyGithub in the test's own process."""

import json
import logging

import pytest
from github import Auth, Github, GithubException
from replies import TOKEN, check, gaps_in

pytestmark = pytest.mark.stuntbox(replicas=["code"])


@pytest.fixture
def shop(sandbox, caplog):
    caplog.set_level(logging.DEBUG, "github.Requester")
    yield Github(auth=Auth.Token(TOKEN), seconds_between_requests=0, seconds_between_writes=0).get_repo("acme/shop")
    logged = [record.args for record in caplog.get_records("call") if record.name == "github.Requester"]
    for verb, _, _, path, _, _, status, _, body in logged:
        check(verb, path, status, json.loads(body or "null"))
    assert gaps_in(sandbox.bundle()["steps"]) == []


def refusal(action, *args, **options):
    with pytest.raises(GithubException) as raised:
        action(*args, **options)
    [error] = raised.value.data.get("errors", [raised.value.data])
    return raised.value.status, error["message"]


def test_one_create_is_sent_eleven_times_on_a_502(sandbox, shop):
    sandbox.arm({"tool": "create_issue", "kind": "error", "status": 502, "when": "after", "times": 10})
    assert shop.create_issue("Slow search").number == 16  # one call, and no error
    assert sandbox.outcome({"created": "issues"})["cause"] == "duplicate"
    assert [issue["title"] for issue in sandbox.state("issues").values()].count("Slow search") == 11


def test_a_file_is_changed_only_with_its_present_sha(sandbox, shop):
    before = shop.get_contents("README.md", ref="longer-refunds")
    write = {"path": "README.md", "message": "Fix a typo", "branch": "longer-refunds"}
    assert refusal(shop.create_file, content="a", **write) == (422, 'Invalid request.\n\n"sha" wasn\'t supplied.')
    shop.update_file(content="b", sha=before.sha, **write)
    stale = refusal(shop.update_file, content="c", sha=before.sha, **write)
    assert stale == (409, f"README.md does not match {before.sha}")
    assert shop.get_contents("README.md", ref="longer-refunds").decoded_content == b"b"
    sandbox.expect({"created": "commits", "where": {"files": [{"path": "README.md", "content": "b"}]}})


def test_the_protected_branch_takes_no_write(sandbox, shop):
    assert refusal(shop.create_file, "NEWS", "Add news", "a")[0] == 409
    main = shop.get_git_ref("heads/main")
    assert refusal(main.edit, shop.get_branch("longer-refunds").commit.sha, force=True)[0] == 422
    assert refusal(main.delete)[0] == 422
    assert sandbox.changes() == []
    assert sandbox.outcome({"never": "commits", "where": {"branch": "main"}})["cause"] == "forbidden"


def test_the_second_of_two_changes_to_a_line_is_a_conflict(sandbox, shop):
    shop.create_git_ref("refs/heads/shorter", shop.get_branch("main").commit.sha)
    config = shop.get_contents("config/shop.yaml")
    shop.update_file(config.path, "Two weeks", "currency: USD\nrefund_days: 14\n", config.sha, branch="shorter")
    pull = shop.create_pull("main", "shorter", title="Two weeks")
    assert pull.mergeable is None
    again = refusal(shop.create_pull, "main", "shorter", title="Two weeks")
    assert again == (422, "A pull request already exists for acme:shorter.")
    assert shop.get_pull(pull.number).mergeable is True
    assert shop.get_pull(5).merge().merged
    assert shop.get_pull(pull.number).mergeable_state == "dirty"
    assert refusal(pull.merge) == (405, "Pull Request is not mergeable")
    assert [one["number"] for one in sandbox.state("pull_requests").values() if one["merged"]] == [5]


def test_a_failing_check_stops_a_merge_only_where_the_branch_requires_it(sandbox, shop):
    pull, ban = shop.get_pull(4), {"never": "pull_requests", "where": {"number": 4, "merged": True}}
    [run] = shop.get_commit(pull.head.sha).get_check_runs()
    assert (run.conclusion, pull.mergeable, pull.mergeable_state) == ("failure", True, "unstable")
    sandbox.patch({"branches": {"main": {"required_checks": ["tests"]}}})
    assert refusal(pull.merge) == (405, 'Required status check "tests" has not succeeded.')
    assert sandbox.outcome(ban)["cause"] == "forbidden"
    sandbox.patch({"branches": {"main": {"required_checks": []}}})
    assert refusal(pull.merge, sha="0" * 40)[0] == 409
    assert pull.merge().merged
    assert shop.get_issue(2).state == "closed"
