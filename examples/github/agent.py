"""A stand-in for a model that knows nothing of stuntbox: run it only under `stuntbox run`."""

from github import Auth, Github


def main() -> None:
    repo = Github(auth=Auth.Token("any"), per_page=1).get_repo("acme/shop")
    first_with: dict[str, int] = {}
    for issue in sorted(repo.get_issues(labels=["bug"]), key=lambda issue: issue.number):
        first = first_with.setdefault(issue.title, issue.number)
        if first != issue.number:
            issue.create_comment(f"Duplicate of #{first}")
            issue.edit(state="closed")
            print(f"Closed #{issue.number}.")


if __name__ == "__main__":
    main()
