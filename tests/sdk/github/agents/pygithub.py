"""PyGithub pages, is refused, waits out a rate limit and files an issue. It keeps each reply that it got."""

import json
import logging
import os
from pathlib import Path

from github import Auth, Github, GithubException

replies = []


class Keeper(logging.Handler):
    def emit(self, record):
        verb, _, _, path, _, _, status, _, body = record.args
        replies.append([verb, path, status, json.loads(body or "null")])


log = logging.getLogger("github.Requester")
log.setLevel(logging.DEBUG)
log.addHandler(Keeper())

auth = Auth.Token(os.environ["GH_TOKEN"])
shop = Github(auth=auth, per_page=2, seconds_between_requests=0, seconds_between_writes=0).get_repo("acme/shop")
told = {"numbers": [issue.number for issue in shop.get_issues(state="all")]}
try:
    shop.create_issue("Slow search", assignees=["nobody"])
except GithubException as refusal:
    told["refusal"] = [refusal.status, refusal.data["errors"][0]["field"]]
issue = shop.create_issue("Slow search", labels=["bug"], assignees=["rpatel"])
told["comment"] = issue.create_comment("It takes 9 s.").html_url
Path("told.json").write_text(json.dumps({**told, "replies": replies}))
