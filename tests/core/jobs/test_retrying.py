import pytest

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.jobs.kinds import KINDS, JobKind
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue, retry
from tests.support.jobs import run_jobs


@pytest.mark.parametrize("has_a_waiting_twin", [False, True])
def test_a_job_that_was_retried_is_no_longer_failed(db, monkeypatch, has_a_waiting_twin):
    refusals = [Refused("No such branch.")]

    def work(progress):
        if refusals:
            raise refusals.pop()

    monkeypatch.setitem(KINDS, "test", JobKind("test", work, 3))
    job = enqueue(KINDS["test"], key="k")
    run_jobs()
    if has_a_waiting_twin:
        enqueue(KINDS["test"], key="k", delay=60)
    retry(job, by=COMMAND_LINE)
    run_jobs()
    assert list(Job.objects.values_list("state", "error")) == [(State.DONE, "")]
