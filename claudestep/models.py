from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from claudestep.formats.project_files import PROJECT_CAPACITY, STALE_DAYS
from core.money import DollarsField
from core.repos.models import Repository

GONE = "No longer in the repository. Its history and its cost are kept."
UNKNOWN_RUN = 0


class TaskStatus(models.TextChoices):
    PENDING = "pending"
    IN_PROGRESS = "in_progress", "In progress"
    COMPLETED = "completed"


class State(models.TextChoices):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class CostSource(models.TextChoices):
    """Best first. A run's cost comes from one of them only."""

    METADATA = "metadata", "Metadata branch"
    ARTIFACT = "artifact", "Run artifact"
    COMMENT = "comment", "Cost comment"


class LeftOut(models.TextChoices):
    """Why an operation counts nowhere."""

    DROPPED = "dropped", "Dropped from the metadata"
    OUTRANKED = "outranked", "Another source has this run"


class Project(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="projects")
    name = models.CharField(max_length=255)
    gone = models.BooleanField(default=False, help_text=GONE)
    assignee = models.TextField(blank=True)
    reviewers = models.JSONField(default=dict, help_text="How many open pull requests each login takes.")
    max_open = models.PositiveIntegerField("most open pull requests", null=True, default=PROJECT_CAPACITY)
    base_branch = models.TextField(blank=True, help_text="Empty for the default branch.")
    stale_days = models.PositiveIntegerField(default=STALE_DAYS)
    synced_at = models.DateTimeField("last change read", default=timezone.now)
    moving_to = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Took most of its pull requests. That is a rename once this one has no metadata file.",
    )

    class Meta:
        ordering = ["name", "pk"]
        constraints = [models.UniqueConstraint(fields=["repository", "name"], name="one_project_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("claudestep:project", args=[self.pk])


class ProjectFile(models.Model):
    """The last good reading of one of a project's files. Tasks are joined from these."""

    class Kind(models.TextChoices):
        SPEC = "spec"
        CONFIGURATION = "configuration"
        METADATA = "metadata"

    project = models.ForeignKey(Project, models.CASCADE, related_name="files")
    kind = models.CharField(max_length=20, choices=Kind)
    branch = models.TextField(blank=True, help_text="Empty for the default branch.")
    path = models.TextField()
    content = models.JSONField(default=dict)
    gone = models.BooleanField(default=False, help_text=GONE)

    class Meta:
        ordering = ["path", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "branch", "path"], name="one_reading_per_file")
        ]

    def __str__(self) -> str:
        return self.path


class Task(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks", db_index=False)
    hash = models.CharField(max_length=8)
    occurrence = models.PositiveIntegerField(default=0, help_text="Tells tasks with the same words apart.")
    index = models.PositiveIntegerField()
    description = models.TextField(blank=True)
    ticked = models.BooleanField("ticked in spec.md", default=False)
    status = models.CharField(max_length=20, choices=TaskStatus, default=TaskStatus.PENDING)
    gone = models.BooleanField(default=False, help_text=GONE)
    unknown_fields = models.JSONField(null=True)

    class Meta:
        ordering = ["project_id", "index", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "hash", "occurrence"], name="one_task_per_hash")
        ]

    def __str__(self) -> str:
        return f"{self.index}. {self.description}"


class PullRequest(models.Model):
    """Its number is unique in its project only: metadata copied from another repository repeats numbers."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="pull_requests", db_index=False)
    number = models.PositiveIntegerField(db_index=True)
    title = models.TextField(blank=True)
    branch = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    draft = models.BooleanField(default=False)
    reviewer = models.TextField(blank=True, help_text="The first assignee, or the reviewer in the metadata.")
    assignees = models.JSONField(null=True)
    author = models.TextField(blank=True, help_text="Who opened it, if they belong to the repository.")
    created_at = models.DateTimeField("opened")
    merged_at = models.DateTimeField("merged", null=True)
    closed_at = models.DateTimeField("closed", null=True)
    from_github = models.BooleanField("state from GitHub", default=False)
    gone = models.BooleanField(default=False, help_text=GONE)
    unknown_fields = models.JSONField(null=True)

    task_index = models.PositiveIntegerField(null=True)
    task_hash = models.CharField(max_length=8, blank=True)
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="pull_requests")
    orphan = models.BooleanField(default=False, help_text="Its task is not in the project, or was reworded.")
    attempt = models.PositiveIntegerField(default=1, help_text="Above 1 for a retry of the same task.")

    cost_notes = models.JSONField(null=True, help_text="Why an artifact or a comment was not counted.")
    artifact_id = models.PositiveBigIntegerField(null=True, help_text="Spares downloading it again.")

    class Meta:
        ordering = ["-created_at", "-number"]
        indexes = [
            models.Index(fields=["created_at"]),
            models.Index(fields=["state", "project"]),
            models.Index(fields=["project", "created_at", "number"]),
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_pull_request_per_number")
        ]

    def __str__(self) -> str:
        return f"#{self.number} {self.title or self.branch}"

    @property
    def is_stale(self) -> bool:
        age = timezone.now() - self.created_at
        return self.state == State.OPEN and age >= timedelta(days=self.project.stale_days)


class OperationQuerySet(models.QuerySet["Operation"]):
    def counted(self) -> "OperationQuerySet":
        return self.filter(left_out="")

    def with_cost(self) -> "OperationQuerySet":
        return self.counted().filter(cost_usd__gt=0)


class Operation(models.Model):
    pull_request = models.ForeignKey(PullRequest, models.CASCADE, related_name="operations", db_index=False)
    run_id = models.PositiveBigIntegerField("workflow run", help_text="0 if unknown.")
    type = models.CharField(max_length=255, blank=True)
    occurrence = models.PositiveIntegerField(default=0)
    source = models.CharField(max_length=10, choices=CostSource)
    model = models.CharField(max_length=255, blank=True)
    cost_usd = DollarsField("cost")
    tokens_input = models.PositiveBigIntegerField("input tokens", default=0)
    tokens_output = models.PositiveBigIntegerField("output tokens", default=0)
    tokens_cache_read = models.PositiveBigIntegerField("cache read tokens", default=0)
    tokens_cache_write = models.PositiveBigIntegerField("cache write tokens", default=0)
    duration_seconds = models.FloatField(default=0)
    created_at = models.DateTimeField("ran")
    gone = models.BooleanField(default=False, help_text="No longer in the metadata.")
    left_out = models.CharField("not counted", max_length=10, choices=LeftOut, blank=True)
    unknown_fields = models.JSONField(null=True)

    objects = OperationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at", "-pk"]
        indexes = [models.Index(fields=["created_at"]), models.Index(fields=["run_id"])]
        constraints = [
            models.UniqueConstraint(
                fields=["pull_request", "source", "run_id", "type", "occurrence"],
                name="one_operation_per_key",
            )
        ]

    def __str__(self) -> str:
        return f"{self.type or 'Operation'} in run {self.run_id or 'unknown'}"
