import uuid
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import formats, timezone

from core.accounts.models import Team, Token, User
from core.money import DollarsField
from core.repos.models import Repository
from learnings.agents.client.failures.retries import describe_fix
from learnings.agents.cost import charges
from learnings.agents.cost.prices import USUAL_PROPORTIONS, Rates
from learnings.agents.outcomes.verdicts import OutcomeState
from learnings.agents.protocol import NAME_CHARS, Agent, FailureReport, Finding, Fix, Kind
from learnings.recorder.models import Record
from learnings.signs.models import Sign

UUID_CHARS = 36
TOKEN_KINDS = ("input", "output", "cache_write", "cache_read")
UNFLAGGED = "unflagged"
FAILURE_COUNTS = (*(kind.value for kind in Kind), UNFLAGGED)
"""The four classes divide the results that the agent flagged. The last counts the other failures."""
LONG = models.Q(calls__gte=50, mean_context__gte=100_000)
"""A long session: it went on and on with a large context."""
OF_LONG = ("calls", "mean_context", "cost_usd", "rereading_usd", "rewriting_usd", "misses_usd")
"""What the overview adds up of long sessions. Their index holds these, so that no row is read."""


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Causes(models.Model):
    """The parts of a cost, as in `cost.causes`. They are unknown where it is."""

    rereading_usd = DollarsField()
    rewriting_usd = DollarsField()
    misses_usd = DollarsField()
    new_context_usd = DollarsField()
    output_usd = DollarsField()
    subagents_usd = DollarsField()

    class Meta:
        abstract = True


class Totals(Causes):
    tokens_input = models.BigIntegerField(default=0)
    tokens_output = models.BigIntegerField(default=0)
    tokens_cache_write = models.BigIntegerField(default=0)
    tokens_cache_read = models.BigIntegerField(default=0)
    cost_usd = DollarsField("cost")
    lower_bound = models.BooleanField(default=False, help_text="Some message's output was not final.")

    class Meta:
        abstract = True

    @property
    def tokens(self) -> dict[str, int]:
        return {kind: getattr(self, f"tokens_{kind}") for kind in TOKEN_KINDS}


class Session(Totals):
    """One conversation with its subagents. Its totals are worked out again whenever more of it arrives."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="sessions", db_index=False)
    key = models.CharField("session id", max_length=NAME_CHARS)
    agent = models.CharField(
        max_length=20, choices=[(agent.value, agent.label) for agent in Agent], default=Agent.CLAUDE.value
    )
    title = models.CharField(max_length=NAME_CHARS, blank=True, help_text="Only if its person sent it.")
    person = models.ForeignKey(User, models.SET_NULL, null=True, related_name="agent_sessions")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="sessions")
    from_ci = models.BooleanField(default=False, help_text="With no person and not from CI, it is nobody's.")
    headless = models.BooleanField(default=False, help_text="Read from a stream or an action file.")
    started_at = models.DateTimeField("started")
    ended_at = models.DateTimeField("ended")
    dated = models.BooleanField(default=True, help_text="False if both times are only the file's.")
    branch = models.CharField(max_length=NAME_CHARS, blank=True)
    pull_request = models.PositiveIntegerField(null=True)
    pull_request_stated = models.BooleanField(default=False, help_text="False if the branch told it.")
    run_id = models.CharField("workflow run", max_length=NAME_CHARS, blank=True)
    outcome = models.CharField(max_length=NAME_CHARS, blank=True)
    unpriced = models.BooleanField(default=False, help_text="The cost leaves out a model with no price.")
    cost_outdated = models.BooleanField(default=False, help_text="An upgrade has changed how it is costed.")
    calls = models.PositiveIntegerField(default=0, help_text="To a model, in the main thread.")
    mean_context = models.BigIntegerField(default=0, help_text="The tokens that those calls read.")
    compactions = models.PositiveIntegerField(null=True, help_text="Null if its sender did not tell.")
    carrying_usd = DollarsField(help_text="What 1,000 more tokens of instructions would have cost it.")
    failures_real = models.PositiveIntegerField(default=0)
    failures_check = models.PositiveIntegerField(default=0)
    failures_blocked = models.PositiveIntegerField(default=0)
    failures_ignored = models.PositiveIntegerField(default=0)
    failures_unflagged = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-started_at", "-id"]
        constraints = [models.UniqueConstraint(fields=["repository", "key"], name="one_session_per_id")]
        indexes = [
            models.Index(fields=["repository", "started_at", "cost_usd"], name="session_by_time"),
            models.Index(fields=["repository", "branch"], name="session_by_branch"),
            models.Index(fields=["repository", "pull_request"], name="session_by_pull_request"),
            models.Index(fields=["repository", "run_id"], name="session_by_run"),
            models.Index(
                fields=["repository"], condition=models.Q(cost_outdated=True), name="session_to_recost"
            ),
            models.Index(fields=["repository", "started_at", *OF_LONG], condition=LONG, name="long_session"),
        ]

    def __str__(self) -> str:
        started = timezone.localtime(self.started_at, timezone.get_default_timezone())
        return f"{self.work}, {formats.date_format(started, 'j M Y H:i')}"

    def get_absolute_url(self) -> str:
        return reverse("agents:session", args=[self.pk])

    @property
    def work(self) -> str:
        """Its title, or else its branch or id, and its pull request."""
        name = self.title or self.branch or (self.key[:8] if len(self.key) == UUID_CHARS else self.key)
        return f"{name} #{self.pull_request}" if self.pull_request else name

    @property
    def failure_counts(self) -> dict[str, int]:
        return {name: getattr(self, f"failures_{name}") for name in FAILURE_COUNTS}


class Message(models.Model):
    """The tokens of one call to a model, kept so that it can be priced again. A fork has its own copy."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="messages")
    key = models.CharField(max_length=NAME_CHARS)
    model = models.CharField(max_length=NAME_CHARS)
    at = models.BigIntegerField(null=True)
    branch = models.CharField(max_length=NAME_CHARS, blank=True)
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    cache_write_1h = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    searches = models.BigIntegerField()
    finished = models.BooleanField()
    streamed = models.BooleanField()
    regional = models.BooleanField(default=False)
    thread = models.CharField(max_length=NAME_CHARS, null=True)  # noqa: DJ001 (empty is the main thread)
    prompted = models.BooleanField(default=False)
    compacted = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "session"], name="one_message_per_session")]

    def __str__(self) -> str:
        return self.key


class Result(models.Model):
    """Claude Code's own running totals at one moment, as `protocol.ResultReport` has them."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="results", db_index=False)
    key = models.CharField(max_length=NAME_CHARS)
    report = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="one_result_per_id")]

    def __str__(self) -> str:
        return self.key


class Link(models.Model):
    """Finds a session's parent or forks where they share no message. See `cost.runs.links`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="links")
    key = models.CharField(max_length=NAME_CHARS, db_index=True)
    sought = models.BooleanField(help_text="The session looks for others that have this key.")

    def __str__(self) -> str:
        return self.key


class Successes(models.Model):
    """Checksums of the programs, subcommands and options that worked in a session."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="successes")
    checksums = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"What worked in {self.session}"


class Manifest(models.Model):
    """A package.json, Makefile or justfile on the default branch, and the scripts that it offers."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="manifests")
    path = models.TextField()
    scripts = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.path


class CostSource(models.TextChoices):
    REPORTED = charges.REPORTED, "Reported by Claude Code"
    ESTIMATED = charges.ESTIMATED, "Priced from tokens"
    UNPRICED = charges.UNPRICED, "Unpriced"


class Charge(Totals):
    """What a session used of one model, on one day and branch. Reports add these up, and never overlap."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="charges")
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField(help_text="In the configured time zone.")
    model = models.CharField(max_length=NAME_CHARS)
    branch = models.CharField(max_length=NAME_CHARS, blank=True)
    source = models.CharField(max_length=10, choices=CostSource)

    class Meta:
        indexes = [models.Index(fields=["repository", "day"], name="charge_by_day")]

    def __str__(self) -> str:
        return f"{self.model} on {self.day}"


class Failure(models.Model):
    """A tool call that failed."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="failures")
    key = models.CharField(max_length=NAME_CHARS)
    kind = models.CharField(max_length=10, choices=[(kind.value, kind.value) for kind in Kind])
    tool = models.CharField(max_length=NAME_CHARS, blank=True)
    command = models.TextField(blank=True)
    error = models.TextField()
    at = models.DateTimeField(null=True)
    branch = models.CharField(max_length=NAME_CHARS, blank=True)
    position = models.BigIntegerField(default=0)
    subagent = models.BooleanField(default=False)
    fix = models.JSONField(null=True)
    flagged = models.BooleanField(default=True, help_text="False if only its output shows that it failed.")
    folder = models.TextField(blank=True)
    findings = models.JSONField(default=list, help_text="For a red check: the linter's rules.")
    record = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="+")
    teaches = models.BooleanField(default=False, help_text="A sign can be drafted from it.")
    refusal = models.CharField(max_length=20, blank=True, help_text="For a block: what refused the call.")
    rule = models.CharField(max_length=NAME_CHARS, blank=True, help_text="For a block: its permission rule.")
    message = models.CharField(max_length=NAME_CHARS, blank=True)
    fix_message = models.CharField(max_length=NAME_CHARS, blank=True)
    cost_usd = DollarsField("cost", help_text="Of the calls from it to its fix. See `cost.mistakes`.")
    seconds = models.PositiveIntegerField(default=0, help_text="The working time of those calls.")
    drafts = models.ManyToManyField(Sign, related_name="+", help_text="Those that rest on it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "key"], name="one_failure_per_call")]
        indexes = [models.Index(fields=["repository", "kind", "teaches"], name="failure_by_kind")]

    def __str__(self) -> str:
        return f"{self.tool} {self.command}".strip()

    @property
    def fix_in_words(self) -> str:
        return describe_fix(self.as_report())

    def as_report(self) -> FailureReport:
        at = int(self.at.timestamp()) if self.at else None
        return FailureReport(
            *(self.key, Kind(self.kind), self.tool, self.command, self.error),
            at=at,
            branch=self.branch,
            position=self.position,
            subagent=self.subagent,
            fix=msgspec.convert(self.fix, Fix) if self.fix else None,
            flagged=self.flagged,
            folder=self.folder,
            findings=msgspec.convert(self.findings, tuple[Finding, ...]),
        )


class Loaded(models.Model):
    """The signs and files that the hook saw a session load. It makes no Session, as none may follow."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    session_key = models.CharField(max_length=NAME_CHARS)
    from_start = models.BooleanField(default=False, help_text="Only then does a missing sign mean anything.")
    signs = models.JSONField(default=list, help_text="The ids in the markers.")
    sees_bullets = models.BooleanField(
        default=False, db_default=False, help_text="The first release's hook misses a marker on a bullet."
    )
    files = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["repository", "session_key"], name="one_loading_per_session")
        ]

    def __str__(self) -> str:
        return self.session_key


class Outcome(models.Model):
    """How often an applied sign's failure was seen before it and since, in sessions."""

    sign = models.OneToOneField(Sign, models.CASCADE, primary_key=True, related_name="outcome")
    patterns = models.JSONField(default=list, help_text="The ids of those that it had when it was applied.")
    state = models.CharField(max_length=20, choices=[(state.value, state.value) for state in OutcomeState])
    before = models.PositiveIntegerField()
    before_affected = models.PositiveIntegerField()
    since = models.PositiveIntegerField()
    since_affected = models.PositiveIntegerField()
    needed = models.PositiveIntegerField(help_text="Sessions since, at which it is judged.")
    left_out = models.PositiveIntegerField(help_text="Sessions since that are known not to have had it.")
    unplaced_before = models.PositiveIntegerField(default=0, help_text="Failures in no known session.")
    unplaced_since = models.PositiveIntegerField(default=0)
    applied_at = models.DateTimeField()
    days_per_bar = models.PositiveIntegerField()
    bars = models.JSONField(default=list)
    measured_at = models.DateTimeField()
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.state


class Receipt(models.Model):
    """Proof of an upload. A client skips what it has sent only while the server still holds the receipt."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    sender = models.CharField(max_length=NAME_CHARS)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.id)


class LastReport(models.Model):
    """When a token last sent sessions of one person and agent. An import on the server has no token."""

    person = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")
    agent = models.CharField(max_length=20)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.agent} at {self.at}"


def _rate(name: str, **options: Any) -> Any:
    bounds = [MinValueValidator(0), MaxValueValidator(1000)]
    return models.DecimalField(name, max_digits=10, decimal_places=6, validators=bounds, **options)


class Price(models.Model):
    """An admin's price for a model, in dollars per million tokens. It overrides every other source."""

    model = models.CharField(max_length=NAME_CHARS, unique=True, help_text="As the sessions show it.")
    input = _rate("input", help_text="Dollars per million tokens.")
    output = _rate("output", help_text="Dollars per million tokens.")
    cache_write = _rate("cache write", null=True, blank=True, help_text="If empty, 1.25 times the input.")
    cache_write_1h = _rate(
        "one-hour cache write", null=True, blank=True, help_text="If empty, twice the input."
    )
    cache_read = _rate(
        "cache read",
        null=True,
        blank=True,
        help_text="If empty, a tenth of the input. Newer models charge less.",
    )

    class Meta:
        ordering = ["model"]
        verbose_name = "model price"

    def __str__(self) -> str:
        return self.model

    @property
    def assumed(self) -> dict[str, Decimal]:
        """The cache rates that were left empty, each at its usual share of the input's."""
        empty = (
            name for name in ("cache_write", "cache_write_1h", "cache_read") if getattr(self, name) is None
        )
        return {name: Decimal(self.input) * getattr(USUAL_PROPORTIONS, name) for name in empty}

    @property
    def rates(self) -> Rates:
        stated = Rates(self.input, self.output, self.cache_write, self.cache_write_1h, self.cache_read)
        return replace(stated, **self.assumed)
