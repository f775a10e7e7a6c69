from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from core.jobs.models import Job, Routine
from core.jobs.sweeping import sweep

LONG = timedelta(minutes=3)


def test_health_follows_the_sweep(db, client):
    assert client.get("/healthz").status_code == 503
    sweep()
    assert client.get("/healthz").json()["status"] == "ok"
    Routine.objects.update(ran_at=timezone.now() - LONG)
    stale = client.get("/healthz")
    assert (stale.status_code, stale.json()["sweep_age_seconds"] >= 180) == (503, True)
    assert client.get("/healthz?only=database").status_code == 200


def test_absent_workers_are_a_fault_and_busy_ones_are_not(db, client):
    sweep()
    Job.objects.create(kind="sync", key="a", attempts_left=1, run_at=timezone.now() - LONG)
    assert "no worker" in client.get("/healthz").json()["faults"][0]
    Job.objects.create(kind="sync", key="b", attempts_left=1, state="running", lease_until=timezone.now())
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize(("caller", "path"), [("member", "/"), ("member", "/healthz"), ("token", "/me")])
def test_a_database_outage_is_a_503(client_as, api_as, caller, path):
    client = client_as("viewer") if caller == "member" else api_as("viewer")
    client.raise_request_exception = False

    def unreachable(*query):
        raise OperationalError("connection to server at db.internal failed")

    with connection.execute_wrapper(unreachable):
        reply = client.get(path)
    assert (reply.status_code, "database" in reply.text, "db.internal" in reply.text) == (503, True, False)
