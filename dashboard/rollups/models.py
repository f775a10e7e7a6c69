"""The rollups' tables.

Facts (`Expense`, `Finish`) are the single rows that a figure drills down to. Sums (`SpendSum`, `FinishSum`)
add them up by day, by week and by longer spans. A sum's `facet` names the columns that it is grouped by.
`BranchSum` and `PullSum` are what the Changes report ranks.
"""

from typing import Any

from django.db import models
from django.utils import timezone

from claudestep.models import Project, PullRequest
from core.money import DollarsField
from core.repos.github.models import ListedPullRequest
from core.repos.models import Repository
from learnings.agents.models import Causes, Session
from learnings.recorder.models import Pattern


class SpendPart(models.TextChoices):
    """Where an expense counts. The last three are in no total, since that would count work twice."""

    MERGED = "merged"
    OPEN = "open"
    ABANDONED = "abandoned"
    SESSIONS = "sessions"
    MAY_OVERLAP = "apart", "CI sessions that may overlap"
    COUNTED_BY_OPERATIONS = "covered", "Sessions counted by their operations"
    COUNTED_BY_SESSIONS = "replaced", "Operations counted by their sessions"


COUNTED = [SpendPart.MERGED, SpendPart.OPEN, SpendPart.ABANDONED, SpendPart.SESSIONS]
SESSION_SOURCE = "session"


class Work(models.TextChoices):
    FIRST = "first", "First attempts"
    RETRY = "retry", "Retries"
    REFINEMENT = "refinement", "Refinement"


class Tie(models.TextChoices):
    """What the cost of a session went into. The last four say why it is tied to no pull request."""

    MERGED = "merged"
    OPEN = "open"
    ABANDONED = "abandoned"
    PROJECT = "project", "ClaudeStep's pull requests"
    SHARED_BRANCH = "shared", "On the default or a shared branch"
    NO_BRANCH = "detached", "On no branch"
    NO_PULL_REQUEST = "unopened", "On a branch with no known pull request"
    TOO_LATE = "late", "After its pull request ended"


UNTIED = [Tie.SHARED_BRANCH, Tie.NO_BRANCH, Tie.NO_PULL_REQUEST, Tie.TOO_LATE]


def _reference(to: type[models.Model]) -> Any:
    """A foreign key with no index or constraint. Deleting its target has that week added up again."""
    return models.ForeignKey(
        to, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )


class DatedRow(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()

    class Meta:
        abstract = True


class SharedColumns(DatedRow):
    """The dimensions that expenses and finished pull requests both have."""

    project = _reference(Project)
    model = models.TextField(blank=True)
    reviewer = models.TextField(blank=True, help_text="In lower case, as GitHub ignores case.")

    class Meta:
        abstract = True


class Spending(SharedColumns, Causes):
    type = models.TextField(blank=True)
    part = models.CharField(max_length=10, choices=SpendPart, blank=True)
    work = models.CharField(max_length=10, choices=Work, blank=True)
    team = models.TextField(blank=True)
    person = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    tie = models.CharField(max_length=10, choices=Tie, blank=True, help_text="Of a session that counts.")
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
    listed_pull = _reference(ListedPullRequest)
    branch = models.TextField(blank=True)
    run_id = models.TextField(blank=True)
    source = models.CharField(max_length=10, blank=True, help_text="An operation's source, or `session`.")
    lower_bound = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["day", "repository"], name="expense_by_day"),
            models.Index(fields=["project", "day"], name="expense_by_project"),
            models.Index(fields=["pull"], name="expense_by_pull"),
            models.Index(fields=["reviewer", "day"], name="expense_by_reviewer"),
            # These two hold all that the Changes report shows of a row, so that it need not read the rows.
            models.Index(
                fields=["listed_pull", "day", "session", "cost_usd", "lower_bound"],
                condition=models.Q(listed_pull__isnull=False),
                name="expense_by_listed_pull",
            ),
            models.Index(
                fields=["repository", "branch", "day", "tie", "session", "cost_usd", "lower_bound"],
                condition=models.Q(session__isnull=False),
                name="expense_by_branch",
            ),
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


class SpanOfDays(models.Model):
    days = models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")

    class Meta:
        abstract = True


class SpendSum(Spending, SpanOfDays):
    facet = models.CharField(max_length=10, help_text="Which columns it is grouped by.")
    merged_usd = DollarsField()
    open_usd = DollarsField()
    abandoned_usd = DollarsField()
    sessions_usd = DollarsField()
    entries = models.BigIntegerField()
    without_cost = models.BigIntegerField()
    lower_bounds = models.BigIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["facet", "days", "day", "repository", "project"], name="spend_by_facet"),
            models.Index(fields=["project", "facet", "days"], name="spend_by_project"),
        ]


class FinishSum(SharedColumns, SpanOfDays):
    facet = models.CharField(max_length=10, help_text="Which columns it is grouped by.")
    merged = models.BigIntegerField()
    abandoned = models.BigIntegerField()
    tasks_completed = models.BigIntegerField()
    without_cost = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["facet", "days", "day", "repository", "project"], name="finishes_by_facet")
        ]


class BranchSum(DatedRow):
    """What sessions cost on one branch in one day. Most branches last days, so there are no longer spans."""

    branch = models.TextField(blank=True)
    listed_pull = _reference(ListedPullRequest)
    team = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    cost_usd = DollarsField()

    class Meta:
        indexes = [
            models.Index(fields=["day", "repository"], name="branches_by_day"),
            models.Index(fields=["repository", "branch", "day", "cost_usd"], name="branches_by_name"),
        ]


class PullSum(DatedRow):
    """What all the sessions of a listed pull request cost. Its day is when it ended, or else was opened."""

    listed_pull = _reference(ListedPullRequest)
    state = models.CharField(max_length=10)
    billionths = models.BigIntegerField(null=True, help_text="Of a dollar. Decimals would be slow to read.")
    without_cost = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["listed_pull"], name="pulls_by_key"),
            models.Index(
                fields=["state", "billionths", "listed_pull", "day", "repository", "without_cost"],
                name="pulls_by_cost",
            ),
        ]


class MergeSample(DatedRow, SpanOfDays):
    """Every value of some merged pull requests. Medians cannot be added up, but these lists can be joined."""

    model = models.TextField(blank=True)
    # Sorted 64-bit integers, which load many times faster than JSON.
    costs = models.BinaryField(help_text="In billionths of a dollar.")
    seconds = models.BinaryField()
    attempts = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["days", "day", "repository"], name="sample_by_day")]


class PatternHit(DatedRow, SpanOfDays):
    """How many sessions met a pattern for the first time, and what its failures cost."""

    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="+")
    sessions = models.PositiveIntegerField()
    cost_usd = DollarsField()
    seconds = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["days", "day", "pattern", "sessions", "cost_usd", "seconds"],
                name="hit_by_day",
            )
        ]


class PatternMark(models.Model):
    """A pattern as it was when last counted. Comparing the two finds new failures without a signal."""

    pattern = models.OneToOneField(Pattern, models.CASCADE, primary_key=True, related_name="rollup_mark")
    occurrences = models.PositiveIntegerField()
    last_seen = models.DateTimeField()
    cost_usd = DollarsField()
    seconds = models.PositiveIntegerField(default=0)


class ProjectProgress(models.Model):
    """A project's counts of tasks, kept so that reports need not count them."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    total = models.PositiveIntegerField("tasks")
    completed = models.PositiveIntegerField()
    open_pulls = models.PositiveIntegerField()


class Change(models.Model):
    """What a sync or an import touched. It is deleted once the rollups have caught up with it."""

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
    default_branch = models.TextField(blank=True)
    patterns_checked_at = models.DateTimeField(default=timezone.now)
