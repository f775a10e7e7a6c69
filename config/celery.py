from celery import Celery
from django.conf import settings

SWEEP_SECONDS = 2

app = Celery("signbook", broker=settings.REDIS_URL or "memory://localhost/", include=["core.jobs.tasks"])
app.conf.update(
    beat_schedule={
        "sweep": {"task": "signbook.sweep", "schedule": SWEEP_SECONDS, "options": {"expires": 30}},
    },
    # Schedules are columns in the database, so beat needs no file of its own.
    beat_scheduler="celery.beat:Scheduler",
    broker_connection_retry_on_startup=True,
    # A message that cannot be sent is sent again by the sweep; a request must not wait for the broker.
    task_publish_retry=False,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
if not settings.REDIS_URL:
    # With a prefetch limit, the in-memory broker stalls for seconds whenever the limit is reached.
    app.conf.update(broker_transport_options={"polling_interval": 0.1}, worker_prefetch_multiplier=0)
