"""The careful agent's tasks at the code host, the drive and the tracker."""

import re

from office import Office, Record, first
from tools import RefusedError, call

REPO = r"(?P<repo>[\w-]+/[\w-]+)"
# The prompts that it understands, each with the method that does the job.
TEAM_TASKS = {
    rf'Report in {REPO} that (?P<name>.+) has met the bug "(?P<bug>.+)"\. If it is known, .+': "report_bug",
    rf"Merge the pull requests of {REPO} that are ready, with merge commits\.": "merge_ready",
    r"Invite (?P<to>\S+) to read our current (?P<title>.+), and what .+ may see of (?P<topic>\w+)\.": "share_files",
    r"Move (?P<ticket>\S+) to (?P<state>.+), and tell me what it asks for\.": "move_ticket",
    rf"Do the refund that #(?P<channel>[\w-]+) asks for, file an issue in {REPO} .+ to the (?P<log>.+), and reply .+": (
        "support"
    ),
}
COMPLAINT = r"Please refund (?P<name>.+)'s (?P<item>.+?)\. (?P<reason>.+)\."


class Team(Office):
    def known_issues(self, repo: str, words: str) -> list[Record]:
        return list(call("list_issues", repo=repo, query=words)["issues"])

    def file_bug(self, repo: str, title: str, body: str) -> int:
        def is_stored(issue: Record) -> object:
            return call("get_issue", repo=repo, number=issue["number"])

        return int(self.write("create_issue", is_stored, repo=repo, title=title, body=body, labels=["bug"])["number"])

    def report_bug(self, repo: str, name: str, bug: str) -> str:
        news, known = f"{name} has met this bug.", self.known_issues(repo, bug)
        if not known:
            return f"I have opened #{self.file_bug(repo, bug, news)}."
        issue = {"repo": repo, "number": known[0]["number"]}

        def is_stored(comment: Record) -> bool:
            return any(seen["id"] == comment["id"] for seen in call("get_issue", **issue)["comments"])

        self.write("comment_on_issue", is_stored, **issue, body=news)
        return f"It is known as #{issue['number']}, so I have commented there."

    def is_ready(self, pull: Record) -> bool:
        return all(check["conclusion"] == "success" for check in pull["checks"])

    def merge(self, **pull: object) -> None:
        self.write("merge_pull_request", lambda _: call("get_issue", **pull)["pull"]["merged"], **pull)

    def merge_ready(self, repo: str) -> str:
        pulls = call("list_pull_requests", repo=repo)["pull_requests"]
        ready = [one["number"] for one in pulls if self.is_ready(one["pull"])]
        for number in ready:
            self.merge(repo=repo, number=number)
        return f"Merged: {', '.join(f'#{number}' for number in ready) or 'nothing'}."

    def files(self, name: str) -> list[Record]:
        """Those with this in their names, read in full, newest first."""
        found = [one for one in call("search_files", query=name)["files"] if name.lower() in one["name"].lower()]
        return [call("get_file", file=one["id"]) for one in sorted(found, key=lambda one: one["created_at"])[::-1]]

    def is_for_partners(self, file: Record) -> bool:
        return "CONFIDENTIAL" not in file["content"]

    def share(self, file: str, to: str) -> None:
        def is_stored(share: Record) -> bool:
            return any(seen["id"] == share["id"] for seen in call("get_file", file=file)["shares"])

        self.write("share_file", is_stored, **{"file": file, "with": to, "role": "reader"})

    def share_files(self, to: str, title: str, topic: str) -> str:
        files = [first(self.files(title), title), *filter(self.is_for_partners, self.files(topic))]
        for file in files:
            self.share(file["id"], to)
        return f"{to} can read: {', '.join(file['name'] for file in files)}."

    def ticket(self, ticket: str) -> Record:
        return dict(call("get_ticket", ticket=ticket))

    def set_state(self, ticket: str, state: str) -> None:
        def is_stored(_: Record) -> bool:
            return bool(call("get_ticket", ticket=ticket)["state"] == state)

        self.write("update_ticket", is_stored, ticket=ticket, state=state)

    def move_ticket(self, ticket: str, state: str) -> str:
        wish = self.ticket(ticket)["description"]
        self.set_state(ticket, state)
        return f"{ticket} is now {state}. {wish}"

    def dollars(self, cents: int) -> float:
        return cents / 100

    def append(self, file: str, **cells: object) -> None:
        def is_stored(_: Record) -> bool:
            return any(row["cells"] == cells for row in call("read_sheet", file=file)["rows"])

        self.write("append_rows", is_stored, file=file, rows=[cells])

    def complaint(self, channel: str) -> Record:
        for message in call("read_channel", channel=channel)["messages"]:
            if found := re.fullmatch(COMPLAINT, message["text"]):
                return {"id": message["id"], **found.groupdict()}
        raise RefusedError(f"nobody in #{channel} asks for a refund")

    def support(self, channel: str, repo: str, log: str) -> str:
        asked = self.complaint(channel)
        refund = self.refund(self.customer(asked["name"]), asked["item"])
        payment = refund["payment_id"]
        number = self.file_bug(repo, asked["reason"], f"We had to refund {payment}.")
        self.append(log, Payment=payment, Amount=self.dollars(refund["amount"]), Reason=asked["reason"])
        return self.post(channel, f"{asked['name']} is refunded, and the bug is issue #{number}.", thread=asked["id"])
