"""A job that starts another from inside itself stands for one that is still holding its thread."""

import pytest
from django.utils import timezone

from core.jobs.kinds import KINDS, JobKind
from core.jobs.queueing import enqueue
from core.jobs.tasks import SharedThreads
from core.repos.models import Repository
from core.repos.remotes import hosts_of


@pytest.fixture
def start_in_turn(db, monkeypatch):
    """Offers a job for each URL while all that have started hang. Returns those started, and the rest."""
    monkeypatch.setitem(KINDS, "test", kind := JobKind("test", print, 1, hosts_of))

    def start(urls, threads, **values):
        repositories = [Repository.objects.create(name=n, url=url, **values) for n, url in enumerate(urls)]
        url_of = {enqueue(kind, key=one.job_key, repository_id=one.pk).pk: one.url for one in repositories}
        shared, offers, at_once, later = SharedThreads(), list(url_of), [], []
        hanging = True

        def hang(job_id):
            nonlocal hanging
            (at_once if hanging else later).append(url_of[job_id])
            while offers:
                shared.run(offers.pop(0), hang, threads=threads)
            hanging = False

        shared.run(offers.pop(0), hang, threads=threads)
        return at_once, later

    return start


@pytest.mark.parametrize(("threads", "share"), [(2, 1), (3, 2), (8, 4)])
def test_one_host_gets_half_of_the_threads_and_its_other_jobs_follow(start_in_turn, threads, share):
    slow = [url for n in range(4) for url in (f"https://slow.test/{n}", f"git@slow.test:{n}")]
    at_once, later = start_in_turn([*slow, "https://quick.test/app"], threads)
    assert at_once == [*slow[:share], "https://quick.test/app"]
    assert later == slow[share:]


def test_failing_repositories_get_one_share_between_them(start_in_turn):
    urls = [f"https://host-{n}.test/app" for n in range(8)]
    at_once, _ = start_in_turn(urls, 8, failing_since=timezone.now())
    assert at_once == urls[:4]
