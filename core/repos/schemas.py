"""A repository as JSON, for the API and for `--json`."""

from datetime import datetime

from ninja import Schema

from core.accounts.members.forms import group_keys
from core.jobs.models import State
from core.repos.models import Repository, SignStyle, WriteMode


class RepositoryOut(Schema):
    name: str
    url: str
    default_branch: str
    write_mode: str
    sync_minutes: int
    restricted: bool
    groups: list[str]
    trust_file_approvals: bool
    forbid_self_approval: bool
    synced_at: datetime | None
    sync_error: str
    sync_warnings: list[str]
    commit_prefix: str
    sign_style: str
    signing_public_key: str
    unrelated_head: str

    @staticmethod
    def resolve_groups(repository: Repository) -> list[str]:
        return [group.name for group in repository.groups.all()]


class RepositorySettings(Schema):
    """Whatever is left out keeps its value, or its default."""

    url: str | None = None
    name: str | None = None
    write_mode: WriteMode | None = None
    default_branch: str | None = None
    sync_minutes: int | None = None
    token: str | None = None
    ssh_key: str | None = None
    known_hosts: str | None = None
    forget_credentials: bool | None = None
    restricted: bool | None = None
    groups: list[str] | None = None
    trust_file_approvals: bool | None = None
    forbid_self_approval: bool | None = None
    signing_key: str | None = None
    forget_signing_key: bool | None = None
    commit_prefix: str | None = None
    sign_style: SignStyle | None = None

    def form_values(self) -> dict[str, object]:
        values: dict[str, object] = self.model_dump()
        if self.groups is not None:
            values["groups"] = group_keys(self.groups)
            if self.groups and self.restricted is None:
                values["restricted"] = True
        return values


class Confirmation(Schema):
    head: str | None = None
    """The repository's `unrelated_head` as you saw it. If it has changed since, the answer is 409."""


class WriteStateOut(Schema):
    summary: str
    unwritten: int
    unmerged: int
    held_back: int
    url: str
    conflicts: list[str]
    error: str
    problems: list[str]
    needs_write: bool


class ProblemOut(Schema):
    line: int | None
    message: str


class FileOut(Schema):
    path: str
    branch: str
    summary: str
    problems: list[ProblemOut]
    read_at: datetime
    gone_at: datetime | None


class DeliveryOut(Schema):
    branch: str
    commit: str
    subject: str
    pull_request_url: str
    error: str
    created_at: datetime


class JobOut(Schema):
    id: int
    kind: str
    state: State
    progress: str
    error: str
    attempt: int
    run_at: datetime
    finished_at: datetime | None
