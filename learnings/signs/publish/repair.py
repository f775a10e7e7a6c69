"""A reviewer's request to repair a damaged backlog. The next commit carries the repair."""

from django.db import transaction

from core.accounts.actors import Actor, require_reviewer
from core.accounts.audit import audit
from core.errors import OutOfDate, Refused
from core.repos.models import Repository
from core.repos.publish.services import request_publish
from core.text.diffs import Diff, DiffLine
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.models import Backlog


def repair_diff(backlog: Backlog) -> Diff | None:
    lines = [DiffLine(**line) for line in backlog.repair_diff]
    return Diff(BACKLOG_PATH, lines, False) if lines else None


@transaction.atomic
def request_repair(repository: Repository, *, by: Actor, seen: str | None = None) -> None:
    """Asks for a repair until one is merged. `seen` is the digest of the file whose diff was shown."""
    require_reviewer(by)
    backlog = Backlog.objects.select_for_update().filter(repository=repository).first()
    if backlog is None or not backlog.repair_diff:
        raise Refused(f"The backlog of {repository} needs no repair, or cannot be repaired safely.")
    if seen is not None and seen != backlog.digest:
        raise OutOfDate("The backlog changed after you opened this page. Look at the new diff.")
    backlog.repair_requested, backlog.repair_delivery = True, None
    backlog.save(update_fields=["repair_requested", "repair_delivery"])
    audit(by, "backlog repair requested", BACKLOG_PATH, repository=repository)
    request_publish(repository, by=by)
