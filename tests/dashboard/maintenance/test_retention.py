from datetime import timedelta

import pytest
from django.utils import timezone

from core.jobs.models import Job, State
from core.jobs.sweeping import sweep
from core.repos.models import Repository
from dashboard.maintenance.retention import MOST_JOBS_ALIKE
from learnings.agents.models import Failure, Session
from learnings.recorder.models import Recorder
from tests.support.agents import REFUSED, Agent
from tests.support.jobs import run_jobs

LOG = f"Starting the tests\n{REFUSED}\nCustomer 17 was being imported"
DAY = 24 * 60


def clean_up():
    sweep()
    sweep()
    assert Job.objects.filter(kind="clean up").count() == 1
    run_jobs()
    assert Job.objects.get(kind="clean up").state == State.DONE


def add_jobs(key, number, state, days_ago=0):
    finished_at = timezone.now() - timedelta(days=days_ago)
    return Job.objects.bulk_create(
        Job(kind="sync", key=key, state=state, attempts_left=0, finished_at=finished_at)
        for _ in range(number)
    )


def test_finished_jobs_are_bounded_by_age_and_by_number(db):
    add_jobs("old", 2, State.FAILED, days_ago=31)
    kept = add_jobs("busy", 1, State.FAILED) + add_jobs("quiet", 2, State.DONE, days_ago=29)
    kept += add_jobs("running", 1, State.RUNNING, days_ago=31)
    kept += add_jobs("busy", MOST_JOBS_ALIKE + 700, State.DONE)[-MOST_JOBS_ALIKE:]
    clean_up()
    assert set(Job.objects.filter(kind="sync")) == set(kept)


def test_old_errors_keep_their_key_line_and_their_pattern(db, settings):
    settings.KEEP_ERRORS_DAYS = 30
    agent = Agent(Repository.objects.create(name="app", sync_minutes=0))
    old, recent = (agent.fail(LOG, stack_trace="at import.js:3", minutes_ago=days * DAY) for days in (31, 29))
    session = Session.objects.create(
        repository=agent.repository, key="s", started_at=old.created_at, ended_at=old.created_at
    )
    for teaches in (False, True):
        session.failures.create(repository=agent.repository, key=str(teaches), error=LOG, teaches=teaches)
    clean_up()
    old.refresh_from_db()
    recent.refresh_from_db()
    assert (old.context, old.failure["trimmed"], recent.context["error"]) == ({"error": REFUSED}, True, LOG)
    assert dict(Failure.objects.values_list("teaches", "error")) == {False: "", True: LOG}
    assert list(agent.counts().values()) == [2]


@pytest.mark.parametrize(("days", "publish"), [(0, False), (30, True)], ids=["by default", "if published"])
def test_errors_stay_whole(db, settings, days, publish):
    settings.KEEP_ERRORS_DAYS = days
    record = Agent(Repository.objects.create(name="app", sync_minutes=0)).fail(LOG, minutes_ago=999 * DAY)
    Recorder.objects.update(publish=publish)
    clean_up()
    record.refresh_from_db()
    assert record.context["error"] == LOG
