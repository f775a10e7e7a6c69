from core.jobs.kinds import register_job, scheduler
from core.repos.publish.services import publish_job
from core.repos.sync.services import enqueue_due_syncs, sync_job


def wire() -> None:
    register_job(sync_job)
    register_job(publish_job)
    scheduler(enqueue_due_syncs)
