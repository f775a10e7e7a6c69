"""The Celery app, which only wakes workers and times the sweep."""

import os
from typing import Any

from celery import Celery
from celery.beat import Scheduler
from django.conf import settings

SWEEP_SECONDS = 2


class InlineScheduler(Scheduler):
    """Runs the sweep in beat itself, so that it never waits behind jobs or for the broker.

    Schedules are columns in the database, so it keeps no file either. Nor does it read the clock: Celery's
    own scheduler stops for as long as the clock was set back.
    """

    def tick(self, *args: Any, **kwargs: Any) -> float:
        self.app.tasks["signbook.sweep"].apply()
        return SWEEP_SECONDS


# Celery lets these override its settings, and a shell set up for another project may hold that project's.
for name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[name]

app = Celery("signbook", broker=settings.REDIS_URL or "memory://localhost/", include=["core.jobs.tasks"])
app.conf.update(
    beat_schedule={"sweep": {"task": "signbook.sweep", "schedule": SWEEP_SECONDS}},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A message that cannot be sent is sent again by the sweep; a request must not wait for the broker.
    task_publish_retry=False,
    task_default_queue="signbook",
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
if settings.REDIS_URL:
    app.conf.update(
        broker_transport_options={"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5},
        worker_prefetch_multiplier=1,
    )
else:
    # With a prefetch limit, the in-memory broker stalls for seconds whenever the limit is reached.
    app.conf.update(broker_transport_options={"polling_interval": 0.1}, worker_prefetch_multiplier=0)
