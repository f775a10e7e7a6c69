"""Tries a failed write again whenever its cause may have been mended."""

from django.db import transaction

from core.jobs.kinds import KINDS
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue, requeue
from core.repos.models import Repository, WriteMode

WRITE_JOB = "write"


@transaction.atomic
def resume_write(repository: Repository) -> None:
    """Call it after a sync or a change of settings. It starts no write that nobody had asked for."""
    if not repository.write_error or repository.write_mode == WriteMode.OFF:
        return
    writes = Job.objects.filter(kind=WRITE_JOB, key=repository.job_key)
    if writes.filter(state=State.QUEUED).exists():
        return
    failed = writes.filter(state=State.FAILED).first()
    if failed and not failed.arguments.get("dry_run"):
        requeue(failed)
    else:
        enqueue(KINDS[WRITE_JOB], key=repository.job_key, repository_id=repository.pk)
