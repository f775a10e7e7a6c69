import re
import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from config.celery import SWEEP_SECONDS, InlineScheduler, app
from core.accounts.actors import COMMAND_LINE
from core.errors import Refused, Unavailable
from core.jobs import running, sweeping
from core.jobs.kinds import KINDS, JobKind, Postponed
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue, retry
from core.jobs.running import run_job, run_now
from core.jobs.sweeping import sweep
from tests.support.jobs import run_jobs
from tests.support.programs import wait_until


@pytest.fixture
def kind_of(db, monkeypatch):
    def register(work, attempts=3):
        monkeypatch.setitem(KINDS, "test", JobKind("test", work, attempts))
        return KINDS["test"]

    return register


def failing_with(error):
    def work(progress):
        raise error

    return work


def expire_leases():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))


def test_a_job_asked_for_in_a_transaction_that_fails_does_not_exist(kind_of):
    with transaction.atomic():
        enqueue(kind_of(lambda progress: None), key="k")
        transaction.set_rollback(True)
    assert not Job.objects.exists()


def test_asking_again_moves_the_waiting_job(kind_of):
    kind = kind_of(lambda progress, n: None)
    first, again = enqueue(kind, key="k", delay=60, n=1), enqueue(kind, key="k", delay=120, n=1)
    assert (again.pk, again.run_at > first.run_at) == (first.pk, True)
    assert enqueue(kind, key="k", n=2).pk != first.pk
    assert not run_job(first.pk)


def test_a_message_delivered_twice_runs_the_job_once(kind_of):
    calls = []
    job = enqueue(kind_of(lambda progress: calls.append(1)), key="k")
    assert [run_job(job.pk), run_job(job.pk)] == [True, False]
    assert calls == [1]


def test_one_job_at_a_time_per_key(kind_of):
    started = {}

    def work(progress, is_first):
        if is_first:
            started.update(
                {key: run_job(enqueue(kind, key=key, is_first=False).pk) for key in ("same", "other")}
            )

    kind = kind_of(work)
    run_job(enqueue(kind, key="same", is_first=True).pk)
    assert started == {"same": False, "other": True}


@pytest.mark.parametrize(
    ("error", "attempts"), [(Unavailable("down"), 3), (KeyError("down"), 3), (Refused("down"), 1)]
)
def test_attempts_are_capped_and_the_cause_stays_visible(kind_of, error, attempts):
    job = enqueue(kind_of(failing_with(error)), key="k")
    for _ in range(5):
        run_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempt, "down" in job.error) == (State.FAILED, attempts, True)
    assert retry(job, by=COMMAND_LINE).state == State.QUEUED


def test_retries_back_off(kind_of):
    job, waits = enqueue(kind_of(failing_with(Unavailable("down"))), key="k"), []
    for _ in range(2):
        run_jobs()
        job.refresh_from_db()
        waits.append(job.run_at - timezone.now())
    assert timedelta(0) < waits[0] * 2 < waits[1]


def test_restarts_do_not_lengthen_the_wait_for_a_retry(kind_of):
    job = enqueue(kind_of(failing_with(Unavailable("down"))), key="k")
    Job.objects.update(attempt=8, restarts_left=2)
    run_jobs()
    job.refresh_from_db()
    assert job.run_at <= timezone.now() + timedelta(seconds=15)


def test_a_postponed_job_keeps_its_attempts(kind_of):
    later = timezone.now() + timedelta(hours=1)
    job = enqueue(kind_of(failing_with(Postponed("rate limit", later)), attempts=1), key="k")
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.run_at, job.attempts_left) == (State.QUEUED, later, 1)


def test_the_sweep_resends_lost_messages_and_frees_dead_workers_jobs(kind_of, monkeypatch):
    kind, sent = kind_of(lambda progress: None), []
    lost, dead, not_due = (
        enqueue(kind, key=key, delay=delay) for key, delay in (("a", 0), ("b", 0), ("c", 60))
    )
    Job.objects.filter(pk=dead.pk).update(state=State.RUNNING, attempt=1)
    expire_leases()
    monkeypatch.setattr(sweeping, "wake_worker", lambda job_id: not sent.append(job_id))
    sweep()
    sweep()
    assert sorted(Job.objects.get(pk=pk).key for pk in sent if Job.objects.get(pk=pk).kind == "test") == [
        lost.key,
        dead.key,
    ]
    assert not_due.pk not in sent


@pytest.mark.parametrize("ahead", [timedelta(hours=3), timedelta(days=365)])
def test_a_clock_that_was_once_ahead_postpones_nothing(kind_of, monkeypatch, ahead):
    kind, sent, then = kind_of(failing_with(Unavailable("down"))), [], timezone.now() + ahead
    monkeypatch.setattr(sweeping, "wake_worker", lambda job_id: not sent.append(job_id))
    retried, abandoned, lost = (enqueue(kind, key=key) for key in ("retried", "abandoned", "lost"))
    with monkeypatch.context() as wrong_clock:
        wrong_clock.setattr(timezone, "now", lambda: then)
        run_job(retried.pk)
        running._claim(abandoned.pk)
        asked = enqueue(kind, key="asked")
        Job.objects.filter(pk=asked.pk).update(created_at=then)  # The column's default keeps the real clock.
        Job.objects.filter(pk=lost.pk).update(sent_at=then)
    postponed = enqueue(kind, key="postponed", delay=3600)
    sweep()
    assert {retried.pk, asked.pk, lost.pk} <= set(sent)
    assert postponed.pk not in sent
    assert Job.objects.get(pk=abandoned.pk).lease_until <= timezone.now() + timedelta(seconds=30)


def test_beat_sweeps_at_every_tick_whatever_the_clock_says(db, monkeypatch):
    sweeps = []
    monkeypatch.setattr(sweeping, "sweep", lambda: sweeps.append(1))
    monkeypatch.setattr("core.jobs.tasks.close_old_connections", lambda: None)
    scheduler = InlineScheduler(app)
    assert [scheduler.tick(), scheduler.tick()] == [SWEEP_SECONDS] * 2
    assert len(sweeps) == 2


def test_a_worker_that_lost_its_lease_cannot_finish_the_next_attempt(kind_of):
    def work(progress):
        if Job.objects.get(pk=job.pk).attempt == 1:
            expire_leases()
            sweep()
            run_job(job.pk)
            raise Refused("the late worker's verdict")

    job = enqueue(kind_of(work), key="k")
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.attempt, job.error) == (State.DONE, 2, "")


def test_asking_again_gives_a_waiting_job_all_its_restarts_back(kind_of):
    kind = kind_of(lambda progress: None)
    fresh = enqueue(kind, key="k").restarts_left
    Job.objects.update(restarts_left=0)
    enqueue(kind, key="k")
    assert Job.objects.get().restarts_left == fresh


def test_a_dead_process_uses_up_restarts_and_no_attempt(kind_of):
    job = enqueue(kind_of(lambda progress: None, attempts=1), key="k")
    states = []
    while running._claim(job.pk):
        expire_leases()
        running.release_expired()
        states.append(Job.objects.get().state)
    assert states == [State.QUEUED] * 10 + [State.FAILED]
    assert "stopped before it finished" in Job.objects.get().error


def test_a_database_outage_uses_up_no_attempt(transactional_db, kind_of):
    job = enqueue(kind_of(failing_with(OperationalError("database or disk is full")), attempts=1), key="k")
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.attempts_left, "disk is full" in job.error) == (State.QUEUED, 1, True)


def test_a_stopping_process_hands_its_job_back_and_starts_no_other(kind_of, monkeypatch):
    monkeypatch.setattr(running, "_stopping", threading.Event())
    job = enqueue(kind_of(lambda progress: running.hand_back(grace_seconds=0), attempts=1), key="k")
    assert [run_job(job.pk), run_job(job.pk)] == [True, False]
    job.refresh_from_db()
    assert (job.state, job.attempts_left) == (State.QUEUED, 1)


def test_an_admin_retries_a_job_from_the_jobs_page(kind_of, client_as):
    job = enqueue(kind_of(failing_with(Refused("No such branch."))), key="k")
    run_jobs()
    retry_url, admin = f"/jobs/job/{job.pk}/retry/", client_as("admin")
    page = admin.get("/jobs/job/").text
    assert all(part in page for part in ("No such branch.", retry_url, "The sweep is not running"))
    assert client_as("reviewer").post(retry_url).status_code == 403
    assert "Queued “test” again" in admin.post(retry_url, follow=True).text
    assert Job.objects.filter(state=State.QUEUED).count() == 1


def test_the_jobs_page_names_what_each_job_is_for(connect, make_remote, add_channel, kind_of, client_as):
    shop, kind = connect(make_remote("shop")), kind_of(print)
    Job.objects.all().delete()
    for key in (
        shop.job_key,
        f"rollups:{shop.pk}",
        f"{add_channel().job_key}:test",
        "repository:0",
        "prices",
    ):
        enqueue(kind, key=key)

    def listed(query=""):
        page = client_as("admin").get(f"/jobs/job/{query}").text
        return re.findall(r'class="field-subject[^>]*>([^<]*)<', page)[::-1]

    assert listed() == ["shop", "shop", "webhook", "removed", ""]
    assert listed("?q=Shop") == ["shop", "shop"]


def test_a_long_job_renews_its_lease(transactional_db, kind_of, settings):
    settings.JOBS_LEASE_SECONDS = 0.3

    def work(progress):
        first = Job.objects.get().lease_until
        return wait_until(lambda: Job.objects.get().lease_until > first)

    assert run_now(kind_of(work), key="k")


def test_many_workers_claim_each_job_once(transactional_db, kind_of):
    done = []
    kind = kind_of(lambda progress, n: done.append(n))
    job_ids = [enqueue(kind, key=f"k{n}", n=n).pk for n in range(20)]

    def worker():
        for job_id in job_ids:
            run_job(job_id)
        connection.close()

    threads = [threading.Thread(target=worker) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(done) == list(range(20))
