"""Finds what credentials may not do in a repository by trying, since GitHub lists that for few of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.repos.github.rest.client import Client
from core.repos.github.rest.errors import Forbidden, Invalid, NotFound


@dataclass(frozen=True)
class Permission:
    name: str
    needed_for: str
    method: str
    path: str

    @property
    def writes(self) -> bool:
        return self.method != "GET"


PERMISSIONS = (
    Permission("Metadata: read", "finding the repository", "GET", ""),
    Permission("Contents: read", "reading signs and projects", "GET", "/commits"),
    Permission("Pull requests: read", "pull request state and cost comments", "GET", "/pulls"),
    Permission("Actions: read", "cost artifacts", "GET", "/actions/artifacts"),
    Permission("Contents: write", "pushing signs", "POST", "/git/refs"),
    Permission("Pull requests: write", "opening the pull request with signs", "POST", "/pulls"),
)


def missing_permissions(client: Client, full_name: str, needed: Iterable[Permission]) -> list[Permission]:
    return [permission for permission in needed if not _granted(client, full_name, permission)]


def _granted(client: Client, full_name: str, permission: Permission) -> bool:
    path = f"/repos/{full_name}{permission.path}"
    try:
        if permission.writes:
            # An empty body can create nothing, and GitHub checks the permission before the body.
            client.write(permission.method, path, {})
        else:
            client.get(path, per_page=1)
    except Invalid:
        return True
    except (Forbidden, NotFound):
        return False
    return True
