from django.utils import timezone

from core.jobs.models import Job, State
from core.jobs.running import due_jobs, run_job


def run_jobs():
    """Does what a worker would once every delay has passed. A job that asks for a retry stays queued."""
    Job.objects.filter(state=State.QUEUED).update(run_at=timezone.now())
    while job := due_jobs().first():
        assert run_job(job.pk), f"{job} could not be claimed"
