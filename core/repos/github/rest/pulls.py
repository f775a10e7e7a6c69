"""Opening and updating the one pull request of a branch."""

from core.repos.github.rest.client import Client
from core.repos.github.rest.errors import Invalid, Unavailable
from core.repos.github.rest.payloads import PullRequest, parse


def find_open(client: Client, full_name: str, branch: str) -> PullRequest | None:
    owner = full_name.partition("/")[0]
    listed = client.get_all(f"/repos/{full_name}/pulls", state="open", head=f"{owner}:{branch}")
    pulls = (parse(PullRequest, item) for item in listed)
    # GitHub ignores a `head` that it cannot resolve, and then lists everything.
    return next((pull for pull in pulls if pull.head.ref == branch and not pull.from_fork), None)


def create(client: Client, full_name: str, *, branch: str, base: str, title: str, body: str) -> PullRequest:
    fields = {"head": branch, "base": base, "title": title, "body": body}
    try:
        return parse(PullRequest, client.write("POST", f"/repos/{full_name}/pulls", fields))
    except (Unavailable, Invalid):
        # The reply was lost, or somebody was quicker. Look, rather than send it again.
        if created := find_open(client, full_name, branch):
            return created
        raise


def reword(client: Client, full_name: str, pull: PullRequest, *, title: str, body: str) -> None:
    if (pull.title, pull.body) != (title, body):
        client.write("PATCH", f"/repos/{full_name}/pulls/{pull.number}", {"title": title, "body": body})


def close(client: Client, full_name: str, pull: PullRequest) -> None:
    client.write("PATCH", f"/repos/{full_name}/pulls/{pull.number}", {"state": "closed"})
