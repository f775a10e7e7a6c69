import uuid
from typing import Any, Literal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from core.money import DollarsField
from core.repos.models import Repository
from learnings.recorder.fingerprint.tool_errors import PROTOCOL_ERRORS
from learnings.recorder.formats.schema import CATEGORIES, MAX_LABEL, MAX_NAME, timestamp

CATEGORY_CHOICES = [(category, category.capitalize()) for category in CATEGORIES]
ClassificationField = Literal["pattern", "category", "preventable", "prevention_rule"]
DESCRIPTION = ("category", "preventable", "prevention_rule")
"""The fields of a classification that a record and its pattern both have."""
EMPTY = (None, "")
UNRESOLVED = models.Q(fixed_at=None, red_check=False)
"""The records that nothing has fixed, other than red checks, which are ordinary work."""
MAY_CASCADE = UNRESOLVED & models.Q(cascade__cleared_at=None)


class CascadeAction(models.TextChoices):
    PAUSE = "pause_and_diagnose", "Pause and diagnose"
    WARN = "warn", "Warn, and let the agent go on"
    OFF = "off", "Do not look for cascades"


class HookAction(models.TextChoices):
    WARN = "warn", "Warn, and let the session go on"
    PAUSE = "pause", "Pause the session"


class Recorder(models.Model):
    """A repository's settings. Every write to its records and patterns locks this row first."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="recorder")
    origin = models.UUIDField(
        default=uuid.uuid4, editable=False, help_text="Names the repository in exports."
    )
    threshold = models.PositiveSmallIntegerField(
        default=3,
        validators=[MinValueValidator(2), MaxValueValidator(1000)],
        help_text="How many unresolved similar failures in one run make a cascade.",
    )
    window_stories = models.PositiveSmallIntegerField(
        default=5,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="In an epic, a run is this many of its last stories.",
    )
    window_minutes = models.PositiveIntegerField(
        default=60,
        validators=[MinValueValidator(1), MaxValueValidator(30 * 24 * 60)],
        help_text="With no epic and no session, a run is this many minutes.",
    )
    action = models.CharField(
        max_length=20,
        choices=CascadeAction,
        default=CascadeAction.PAUSE,
        help_text="What the reply to a recorded failure tells the agent during a cascade.",
    )
    hook_action = models.CharField(
        max_length=10,
        choices=HookAction,
        default=HookAction.WARN,
        help_text="What the Claude Code hook does, once, when a session runs into a cascade.",
    )
    publish = models.BooleanField(
        "publish to the repository",
        default=False,
        help_text="Writes records, patterns.json and prevention-rules.md to docs/sprint-artifacts/learning/.",
    )
    fingerprint_version = models.PositiveSmallIntegerField(
        default=1, editable=False, help_text="The version of the rules that its records are grouped by."
    )

    def __str__(self) -> str:
        return f"Recorder of {self.repository}"


class PatternState(models.TextChoices):
    OPEN = "open"
    RETURNED = "returned", "Came back"
    FIXED = "fixed"
    MUTED = "muted"


class Pattern(models.Model):
    """Failures of one repository that have one cause."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="patterns")
    name = models.CharField(max_length=MAX_NAME, blank=True)
    masked = models.TextField(help_text="The masked error, which stands in for a missing name.")
    category = models.CharField(max_length=20, choices=CATEGORY_CHOICES, blank=True)
    suggested_category = models.CharField(max_length=20, choices=CATEGORY_CHOICES, blank=True)
    preventable = models.BooleanField(null=True, blank=True)
    prevention_rule = models.TextField(blank=True)
    curated = models.BooleanField(default=False, help_text="A reviewer edited it, so records only fill gaps.")
    cleared = models.JSONField(default=list, help_text="Fields that a reviewer emptied, which are no gaps.")
    muted = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="absorbed")
    # Kept in step with the records, so that ranking never counts them.
    occurrences = models.PositiveIntegerField(default=0)
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    last_fixed = models.DateTimeField(null=True)
    last_reported_fix = models.DateTimeField(null=True, help_text="Leaves out retries that worked.")
    cost_usd = DollarsField("cost")
    seconds = models.PositiveIntegerField(default=0, db_default=0)

    class Meta:
        indexes = [models.Index(fields=["repository", "-occurrences"], name="pattern_ranking")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("recorder:pattern", args=[self.pk])

    @property
    def title(self) -> str:
        return self.name or self.masked

    @property
    def is_protocol_error(self) -> bool:
        """Agents used their own tools wrongly. Pages hide such a pattern until somebody names it."""
        return not self.name and self.masked.startswith(PROTOCOL_ERRORS)

    @property
    def state(self) -> PatternState:
        """A retry that worked got one session past the failure, and left its cause."""
        if self.muted:
            return PatternState.MUTED
        if self.last_reported_fix is None:
            return PatternState.OPEN
        return PatternState.FIXED if self.last_reported_fix >= self.last_seen else PatternState.RETURNED


class PatternKey(models.Model):
    """Sends failures with this fingerprint or stated name to a pattern.

    A merge or a split moves keys along with records, which is how it also holds for future failures.
    """

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=24, help_text="A fingerprint, or `name:` and a hash of the name.")
    text = models.TextField(help_text="The masked error, or the name.")
    reason = models.CharField(max_length=100, blank=True, help_text="Why that line of the log was chosen.")
    vague = models.BooleanField(
        default=False, help_text="It names no cause, so it matches nothing elsewhere."
    )
    former = models.BooleanField(
        default=False, help_text="From earlier rules. Elsewhere it matches only imported patterns."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "repository"], name="one_pattern_per_key")]

    def __str__(self) -> str:
        return self.text

    @property
    def is_name(self) -> bool:
        return self.digest.startswith("name:")


class RunKind(models.TextChoices):
    EPIC = "epic"
    SESSION = "session"
    TIME = "time"
    SESSIONS = "sessions", "Several sessions at once"


class Cascade(models.Model):
    """One pattern's failures that repeated in one run: an epic, a session or a span of time."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="cascades")
    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="cascades")
    run_kind = models.CharField(max_length=10, choices=RunKind)
    run = models.CharField(max_length=MAX_LABEL, blank=True, help_text="The epic or the session.")
    opened_at = models.DateTimeField()
    cleared_at = models.DateTimeField(null=True, db_index=True)
    cleared_how = models.TextField(blank=True)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="absorbed")
    # Running counts, which cascades/counts.py keeps.
    size = models.PositiveIntegerField(null=True, help_text="Its records. Null if the counts are not known.")
    in_run = models.PositiveIntegerField(default=0, help_text="Those in the run of its latest failure.")
    counted_scope = models.TextField(blank=True, help_text="What selected that run's records.")
    counted_since = models.DateTimeField(null=True, help_text="When that run began, if it is a span of time.")

    def __str__(self) -> str:
        return f"Cascade of {self.pattern}"

    def get_absolute_url(self) -> str:
        return reverse("recorder:cascade", args=[self.pk])

    @property
    def run_in_words(self) -> str:
        if self.run_kind == RunKind.SESSIONS:
            return "in several sessions at once"
        return "in a short time" if self.run_kind == RunKind.TIME else f"in {self.run_kind} {self.run}"


class GroupedBy(models.TextChoices):
    FINGERPRINT = "fingerprint", "Same fingerprint"
    NAME = "name", "Names this pattern"
    PERSON = "person", "Moved by a reviewer"


class Record(models.Model):
    """One failure. Its JSON sections are as the format has them; the columns below are for queries.

    `line` is the key line of its error. `vague` means that the error names no cause, as in "Tests failed".
    """

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="records", db_index=False)
    record_id = models.CharField("record", max_length=40)
    alias = models.CharField(
        max_length=MAX_LABEL, blank=True, help_text="Its id in a file, if that was taken."
    )
    external_key = models.CharField(max_length=MAX_LABEL, null=True)  # noqa: DJ001 (nulls never collide)
    created_at = models.DateTimeField()
    failure = models.JSONField()
    resolution = models.JSONField(null=True)
    classification = models.JSONField(null=True)
    earlier_resolutions = models.JSONField(default=list)
    superseded = models.JSONField(
        default=list,
        help_text="Hashes of sections replaced in Signbook, which a stale file must not bring back.",
    )
    gone = models.BooleanField(default=False, help_text="No file of the repository holds it any more.")

    id_day = models.CharField(max_length=10)
    id_number = models.BigIntegerField()
    fingerprint = models.CharField(max_length=24)
    line = models.TextField(help_text="The telling line of the error.")
    vague = models.BooleanField(default=False)
    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="records", db_index=False)
    grouped_by = models.CharField(max_length=12, choices=GroupedBy, default=GroupedBy.FINGERPRINT)
    cascade = models.ForeignKey(Cascade, models.SET_NULL, null=True, related_name="records")
    epic = models.CharField(max_length=MAX_LABEL, blank=True)
    story = models.CharField(max_length=MAX_LABEL, blank=True)
    session = models.CharField(max_length=MAX_LABEL, blank=True, help_text="Opaque to the recorder.")
    category = models.CharField(max_length=20, choices=CATEGORY_CHOICES, blank=True)
    fixed_at = models.DateTimeField("fix", null=True, help_text="Set by a successful resolution.")
    resolved_by = models.CharField(
        max_length=40, blank=True, help_text="The record of its cascade whose fix resolved this one too."
    )
    failed_fixes = models.PositiveIntegerField(default=0)
    retried = models.BooleanField(default=False, help_text="Its fix is a retry that a transcript shows.")
    red_check = models.BooleanField(default=False, help_text="A linter or formatter objected.")
    cost_usd = DollarsField("cost", help_text="Of the work from it to its fix, if a session shows that.")
    seconds = models.PositiveIntegerField(default=0, db_default=0, help_text="How long that work took.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["repository", "record_id"], name="one_record_per_id"),
            models.UniqueConstraint(
                fields=["repository", "external_key"], name="one_record_per_external_key"
            ),
        ]
        indexes = [
            models.Index(fields=["repository", "id_day", "id_number"], name="record_next_id"),
            models.Index(fields=["repository", "epic", "story", "created_at"], name="record_epic"),
            models.Index(fields=["repository", "session", "pattern"], name="record_session"),
            models.Index(fields=["pattern", "created_at", "session"], name="record_occurrences"),
            models.Index(
                fields=["pattern", "fixed_at"],
                condition=models.Q(fixed_at__isnull=False),
                name="record_fixes",
            ),
            # With these two, recording a failure reads no other row of its cascade.
            models.Index(
                fields=["pattern", "epic", "cascade", "session", "created_at"],
                condition=UNRESOLVED,
                name="record_unresolved",
            ),
            models.Index(
                fields=["cascade", "created_at"],
                condition=models.Q(resolution__isnull=False, cascade__isnull=False),
                name="record_attempts",
            ),
            models.Index(
                fields=["pattern", "created_at", "cost_usd", "seconds"],
                condition=models.Q(cost_usd__isnull=False),
                name="record_costs",
            ),
        ]

    def __str__(self) -> str:
        return self.record_id

    def get_absolute_url(self) -> str:
        return reverse("recorder:record", args=[self.repository.name, self.record_id])

    @property
    def context(self) -> dict[str, Any]:
        context: dict[str, Any] = self.failure["context"]
        return context

    @property
    def stated_name(self) -> str:
        return " ".join((self.classification or {}).get("pattern", "").split())

    @property
    def stands_alone(self) -> bool:
        """Its error names no cause and its pattern has no name, so its classification is only its own."""
        return self.vague and not self.pattern.name

    @property
    def counted_classification(self) -> dict[str, Any]:
        """The classification that reports and filters use: its pattern's, unless the record stands alone."""
        own = (self.classification or {}) if self.stands_alone else {}
        counted = {field: own.get(field, getattr(self.pattern, field)) for field in DESCRIPTION}
        return {
            field: value
            for field, value in (counted | {"pattern": self.pattern.name}).items()
            if value not in EMPTY
        }

    @property
    def overruled(self) -> dict[str, Any]:
        """What the record states, where its pattern says something else."""
        stated, counted = self.classification or {}, self.counted_classification
        return {
            field: stated[field]
            for field in DESCRIPTION
            if stated.get(field) not in (*EMPTY, counted.get(field))
        }

    @property
    def resolutions(self) -> list[dict[str, Any]]:
        """Everything that was tried, oldest first."""
        return [*self.earlier_resolutions, *filter(None, [self.resolution])]

    def as_document(self) -> dict[str, Any]:
        """Valid against the format's schema, which has no place for a null section."""
        sections = {"resolution": self.resolution, "classification": self.classification}
        document = {
            "record_id": self.record_id,
            "created_at": timestamp(self.created_at),
            "failure": self.failure,
        }
        return document | {name: section for name, section in sections.items() if section}


LAST_FIXES = {
    "last_fixed": models.Max("fixed_at"),
    "last_reported_fix": models.Max("fixed_at", filter=models.Q(retried=False)),
}
"""A pattern's columns, as aggregates of its records."""
LOSSES = {"cost_usd": models.Sum("cost_usd"), "seconds": models.Sum("seconds", default=0)}
"""The same, for what its failures cost."""


class Sighting(models.Model):
    """One file's copy of a record, as the last sync read it.

    The next sync compares the file with this copy, and so takes only what the file has changed.
    """

    record = models.ForeignKey(Record, models.CASCADE, related_name="sightings")
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    path = models.CharField(max_length=1024)
    stated_id = models.CharField(max_length=MAX_LABEL, blank=True)
    epic = models.CharField(max_length=MAX_LABEL, blank=True, help_text="The state file's epic.")
    leads = models.BooleanField(
        default=False, help_text="The record's own file, and no mere echo of what Signbook published."
    )
    failure_hash = models.CharField(max_length=16)
    resolution = models.JSONField(null=True)
    classification = models.JSONField(null=True)
    gone = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["repository", "path"], name="sighting_path"),
            models.Index(fields=["repository", "stated_id"], name="sighting_id"),
        ]

    def __str__(self) -> str:
        return f"{self.stated_id} in {self.path}"


class Epic(models.Model):
    """What an epic's state file says. An epic that only records mention has no row."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="epics", db_index=False)
    epic_id = models.CharField(max_length=MAX_LABEL)
    stories = models.JSONField(default=list)
    done_at = models.DateTimeField(null=True)
    final_report = models.JSONField(null=True, help_text="The aggregate, as it stood when the epic was done.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "epic_id"], name="one_epic_per_id")]

    def __str__(self) -> str:
        return f"Epic {self.epic_id}"


class ImportedOrigin(models.Model):
    """The newest snapshot that a repository has imported of another repository's patterns."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    origin = models.UUIDField()
    name = models.TextField()
    exported_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["repository", "origin"], name="one_snapshot_per_origin")
        ]

    def __str__(self) -> str:
        return self.name


class ImportedPattern(models.Model):
    source = models.ForeignKey(ImportedOrigin, models.CASCADE, related_name="patterns")
    shared = models.JSONField(help_text="As in the export.")

    def __str__(self) -> str:
        return str(self.shared["pattern"])


class ImportedKey(models.Model):
    pattern = models.ForeignKey(ImportedPattern, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=24, db_index=True)

    def __str__(self) -> str:
        return self.digest
