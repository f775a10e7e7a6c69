"""Registers the job that sends alerts, and the scheduler that looks for them."""

from core.alerts.sending import send_alert
from core.alerts.watching import check_due_channels
from core.jobs.kinds import register_job, scheduler


def wire() -> None:
    register_job(send_alert)
    scheduler(check_due_channels)
