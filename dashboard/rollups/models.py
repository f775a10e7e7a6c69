"""Facts are single rows to drill down to. Sums add them up by day, by week and by longer spans."""

from typing import Any

from django.db import models
from django.utils import timezone

from claudestep.models import Project, PullRequest
from core.money import DollarsField
from core.repos.models import Repository
from learnings.agents.models import Session
from learnings.recorder.models import Pattern


class Part(models.TextChoices):
    MERGED = "merged"
    OPEN = "open"
    ABANDONED = "abandoned"
    SESSIONS = "sessions"
    APART = "apart", "CI sessions that may overlap"
    COVERED = "covered", "Sessions counted by their operations"
    REPLACED = "replaced", "Operations counted by their sessions"


COUNTED = [Part.MERGED, Part.OPEN, Part.ABANDONED, Part.SESSIONS]
SESSION_SOURCE = "session"


class Work(models.TextChoices):
    FIRST = "first", "First attempts"
    RETRY = "retry", "Retries"
    REFINEMENT = "refinement", "Refinement"


def _reference(to: type[models.Model]) -> Any:
    """No index or constraint: whatever deletes its target also has the week replaced."""
    return models.ForeignKey(
        to, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )


class Derived(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()

    class Meta:
        abstract = True


class SharedColumns(Derived):
    """The dimensions that expenses and finished pull requests both have."""

    project = _reference(Project)
    model = models.TextField(blank=True)
    reviewer = models.TextField(blank=True, help_text="In lower case, as GitHub ignores case.")

    class Meta:
        abstract = True


class Spending(SharedColumns):
    type = models.TextField(blank=True)
    part = models.CharField(max_length=10, choices=Part, blank=True)
    work = models.CharField(max_length=10, choices=Work, blank=True)
    cost_usd = DollarsField()
    tokens_input = models.BigIntegerField()
    tokens_output = models.BigIntegerField()
    tokens_cache_read = models.BigIntegerField()
    tokens_cache_write = models.BigIntegerField()
    milliseconds = models.BigIntegerField()

    class Meta:
        abstract = True


class Expense(Spending):
    """An operation, a session's charge, or a pull request that reports no operation."""

    pull = _reference(PullRequest)
    session = _reference(Session)
    run_id = models.TextField(blank=True)
    source = models.CharField(max_length=10, blank=True, help_text="An operation's source, or `session`.")

    class Meta:
        indexes = [
            models.Index(fields=["day", "repository"], name="expense_by_day"),
            models.Index(fields=["project", "day"], name="expense_by_project"),
            models.Index(fields=["pull"], name="expense_by_pull"),
            models.Index(fields=["reviewer", "day"], name="expense_by_reviewer"),
        ]


class Finish(SharedColumns):
    """A pull request that was merged or abandoned. Its model is the one that cost most in it."""

    pull = _reference(PullRequest)
    merged = models.BooleanField()
    completes_task = models.BooleanField()
    attempts = models.PositiveIntegerField(help_text="Itself, and if merged its failed attempts.")
    cost_usd = DollarsField(help_text="Of all its attempts.")
    cost_is_whole = models.BooleanField()
    seconds = models.BigIntegerField(null=True, help_text="From opening to merge.")

    class Meta:
        indexes = [
            models.Index(fields=["day", "repository", "merged", "cost_usd", "seconds"], name="finish_by_day"),
            models.Index(fields=["project", "day"], name="finish_by_project"),
            models.Index(fields=["reviewer", "day"], name="finish_by_reviewer"),
            models.Index(fields=["cost_usd"], name="finish_by_cost"),
        ]


class Spanning(models.Model):
    days = models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")

    class Meta:
        abstract = True


class SpendSum(Spending, Spanning):
    facet = models.CharField(max_length=10, help_text="Which columns it is grouped by.")
    merged_usd = DollarsField()
    open_usd = DollarsField()
    abandoned_usd = DollarsField()
    sessions_usd = DollarsField()
    entries = models.BigIntegerField()
    without_cost = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["facet", "days", "day", "repository", "project"], name="spend_by_facet"),
            models.Index(fields=["project", "facet", "days"], name="spend_by_project"),
        ]


class FinishSum(SharedColumns, Spanning):
    facet = models.CharField(max_length=10, help_text="Which columns it is grouped by.")
    merged = models.BigIntegerField()
    abandoned = models.BigIntegerField()
    tasks_completed = models.BigIntegerField()
    without_cost = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["facet", "days", "day", "repository", "project"], name="finishes_by_facet")
        ]


class MergeSample(Derived, Spanning):
    """Every value of some merged pull requests. Medians cannot be added up, but these lists can be joined."""

    model = models.TextField(blank=True)
    # Sorted 64-bit integers, which load many times faster than JSON.
    costs = models.BinaryField(help_text="In billionths of a dollar.")
    seconds = models.BinaryField()
    attempts = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["days", "day", "repository"], name="sample_by_day")]


class PatternHit(Derived, Spanning):
    """How many sessions met a pattern for the first time."""

    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="+")
    sessions = models.PositiveIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["days", "day", "repository", "pattern", "sessions"], name="hit_by_day")
        ]


class PatternMark(models.Model):
    """The pattern as it was when its hits were counted. Recording a failure does no work for reports."""

    pattern = models.OneToOneField(Pattern, models.CASCADE, primary_key=True, related_name="rollup_mark")
    occurrences = models.PositiveIntegerField()
    last_seen = models.DateTimeField()


class ProjectProgress(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    total = models.PositiveIntegerField("tasks")
    completed = models.PositiveIntegerField()
    open_pulls = models.PositiveIntegerField()


class Change(models.Model):
    """Written with the change itself, and deleted once the rollups have caught up with it."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    touched = models.JSONField()


class Build(models.Model):
    """What a repository's rollups were built on. If any of it differs now, they are built again."""

    repository = models.OneToOneField(
        Repository, models.CASCADE, primary_key=True, related_name="rollup_build"
    )
    version = models.PositiveIntegerField()
    time_zone = models.CharField(max_length=100)
    has_operation_costs = models.BooleanField()
    patterns_checked_at = models.DateTimeField(default=timezone.now)
