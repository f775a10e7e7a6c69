from django.db import models
from django.utils import timezone

RESTARTS = 10


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(models.Model):
    """The row is the truth about a piece of work. A Celery message only wakes a worker."""

    kind = models.CharField(max_length=100)
    key = models.CharField(max_length=200, help_text="Only one job with this key runs at a time.")
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    attempts_left = models.PositiveIntegerField()
    restarts_left = models.PositiveIntegerField(
        default=RESTARTS, help_text="A stopped process or database uses up one of these, and no attempt."
    )
    created_at = models.DateTimeField("created", default=timezone.now)
    run_at = models.DateTimeField("due", default=timezone.now)
    sent_at = models.DateTimeField("sent to a worker", null=True)
    lease_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField("finished", null=True)
    progress = models.TextField(blank=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state", "run_at"]), models.Index(fields=["key", "state"])]
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(state="running"), name="one_running_job_per_key"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} ({self.key})"


class Routine(models.Model):
    """When something that recurs last ran."""

    name = models.CharField(max_length=100, primary_key=True)
    ran_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
