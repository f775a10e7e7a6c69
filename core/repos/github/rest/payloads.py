"""The fields of GitHub's replies that Signbook reads."""

from functools import cache
from typing import Any, TypeVar

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from core.repos.github.rest.errors import GitHubUnavailable

T = TypeVar("T")


class Account(BaseModel):
    login: str
    type: str = "User"


class Label(BaseModel):
    name: str


class RepositoryId(BaseModel):
    id: int


class GitHubRepository(RepositoryId):
    full_name: str
    private: bool = False
    archived: bool = False
    description: str | None = None


class Ref(BaseModel):
    ref: str
    sha: str
    repo: RepositoryId | None = None


class GitHubPullRequest(BaseModel):
    number: int
    title: str
    body: str | None = None
    state: str
    draft: bool = False
    user: Account | None = None
    author_association: str = "NONE"
    labels: list[Label] = []
    assignees: list[Account] | None = None
    requested_reviewers: list[Account] | None = None
    head: Ref
    base: Ref
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None

    @property
    def outcome(self) -> str:
        """Open, merged or closed. GitHub's own `state` calls a merged pull request closed."""
        return "merged" if self.merged_at else self.state

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo != self.base.repo


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: Account | None = None
    issue_url: str
    created_at: AwareDatetime
    updated_at: AwareDatetime

    @property
    def issue_number(self) -> int:
        return int(self.issue_url.rpartition("/")[2])


class WorkflowRun(BaseModel):
    id: int = 0
    repository_id: int | None = None
    head_repository_id: int | None = None


class Artifact(BaseModel):
    id: int
    name: str
    expired: bool
    created_at: AwareDatetime | None = None
    workflow_run: WorkflowRun | None = None

    @property
    def from_fork(self) -> bool:
        run = self.workflow_run
        return run is not None and run.head_repository_id != run.repository_id


class Installation(BaseModel):
    id: int
    suspended_at: AwareDatetime | None = None


class AccessToken(BaseModel):
    token: str
    expires_at: AwareDatetime


class App(BaseModel):
    name: str


def parse(kind: type[T], value: Any) -> T:
    try:
        parsed: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
        # The cause is left out because pydantic quotes the reply, which may hold a token.
        raise GitHubUnavailable(f"The reply is not as GitHub documents it, at {place}.") from None
    return parsed


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
