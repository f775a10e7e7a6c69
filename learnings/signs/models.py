import uuid
from functools import cached_property

from django.db import models
from django.db.models import Case, F, Q, When
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode

from core.errors import NotFound
from core.repos.models import Delivery, Repository
from core.text.hidden import has_hidden
from core.text.redaction import MARK
from core.text.wording import count
from learnings.signs.confidence import HIGH, LOW, MEDIUM
from learnings.signs.instructions.targets import Layout

WORDING = ("title", "problem", "solution")
"""What agents read of a sign."""
REVIEWED_FIELDS = (*WORDING, "target")
"""What an approval binds to."""
MERGED_FIELDS = (*REVIEWED_FIELDS, "confidence")
"""What can be edited both in Signbook and in the backlog."""
EVIDENCE_KEYS = ("tool", "command", "error")
"""The keys of `source` that show the failure."""
PROPOSED_ORIGINS = {
    "proposed-by-reflect": "with signbook reflect",
    "proposed-by-agent": "by an agent, through MCP",
}
"""The origins of proposed signs, and how each was made."""


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    APPLIED = "applied"
    RETIRED = "retired"
    """In the backlog this is `applied` with a `retired-at`."""
    WITHDRAWN = "withdrawn"
    """A draft that its evidence no longer bears out. It was never in the backlog."""


class Confidence(models.TextChoices):
    HIGH = HIGH
    MEDIUM = MEDIUM
    LOW = LOW


OPEN_IN_FILE = ("", Status.PENDING, Status.APPROVED)
"""The backlog statuses that the format lets Signbook overwrite. Empty means not in the backlog yet."""

PRESENT = Q(gone_at=None)
"""Its entry has not been removed from the backlog."""
TRUSTED_APPROVAL = ~Q(decided_by="") | Q(repository__trust_file_approvals=True)
"""Agents can write `status: approved`, so that needs a reviewer, unless the repository trusts its backlog."""
APPROVED = Q(status=Status.APPROVED) & PRESENT & TRUSTED_APPROVAL
ACTIVE = Q(status=Status.APPLIED) | (PRESENT & Q(status__in=[Status.PENDING, Status.APPROVED]))
"""Applied, or on its way to that. A pattern with no such sign still needs one."""


class SignQuerySet(models.QuerySet["Sign"]):
    def waiting(self) -> "SignQuerySet":
        """The signs that need a reviewer."""
        untrusted = Q(status=Status.APPROVED) & ~TRUSTED_APPROVAL
        return self.filter(PRESENT, Q(status=Status.PENDING) | untrusted | ~Q(conflicts={}))

    def reviewed(self) -> "SignQuerySet":
        """What may be shown to agents and offered to other repositories. A sign in conflict may not.

        Agents can write `status: applied` too, so that counts only if an instruction file holds the sign.
        """
        in_its_file = Q(status=Status.APPLIED) & ~Q(found_in="")
        return self.filter(APPROVED | in_its_file, conflicts={})

    def outstanding(self) -> "SignQuerySet":
        """What was decided or edited in Signbook and is not on the default branch yet."""
        approved = Q(status=Status.APPROVED) & TRUSTED_APPROVAL
        status_behind = Q(status__in=[Status.REJECTED, Status.APPLIED], file_status__in=OPEN_IN_FILE)
        edited = Q(revision__gt=1) & ~Q(edits={})
        unpublished = PRESENT & (approved | ((status_behind | edited) & Q(is_draft=False)))
        # For speed only: it avoids a join for the many pending signs that nobody has touched.
        touched = self.filter(Q(revision__gt=1) | ~Q(status=Status.PENDING))
        return touched.filter(unpublished | (Q(status=Status.RETIRED) & ~Q(file_status=Status.RETIRED)))

    def best_evidenced_first(self) -> "SignQuerySet":
        """Orders by how often the problem was seen. Each level of confidence counts as two more times."""
        confidence = Case(
            When(confidence=Confidence.HIGH, then=4), When(confidence=Confidence.MEDIUM, then=2), default=0
        )
        return self.order_by((F("evidence") + confidence).desc(), "pk")

    def taken_ids(self) -> set[str]:
        return {one for both in self.values_list("name", "ref") for one in both}

    def named(self, ref: str) -> "Sign":
        if found := self.filter(ref=ref).first():
            return found
        raise NotFound(f"There is no sign with the id {ref}.")


class Sign(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="signs", db_index=False)
    name = models.CharField("id in the backlog", max_length=200)
    ref = models.CharField(
        "id", max_length=220, help_text="The second sign with the same id ends in ~2, and so on."
    )
    # No choices: a status outside the format's four is kept as it was read.
    status = models.CharField(max_length=50, default=Status.PENDING)
    title = models.TextField()
    problem = models.TextField()
    solution = models.TextField()
    target = models.TextField(blank=True)
    confidence = models.CharField(max_length=10, choices=Confidence, default=Confidence.MEDIUM)
    source = models.JSONField(default=dict)
    extra = models.JSONField("other keys", default=dict)
    origin = models.TextField()
    evidence = models.PositiveIntegerField(default=0, help_text="How often the problem was seen.")
    lesson = models.CharField(max_length=300, blank=True, help_text="For a draft: its source and subject.")
    grounds = models.JSONField(default=dict, help_text="For a draft: the evidence that the queue shows.")
    said_by = models.PositiveIntegerField(db_default=0, default=0, help_text="How many people proposed it.")
    said_in = models.PositiveIntegerField(
        db_default=0, default=0, help_text="The sessions that their proposals name. Part of `evidence`."
    )
    is_draft = models.BooleanField(
        "draft", default=False, help_text="It enters the backlog only when approved."
    )
    added_by = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField("first seen", default=timezone.now)
    revision = models.PositiveIntegerField(
        default=1, help_text="Rises with each change that a reviewer would see."
    )

    # Review. `decided_by` is empty if the status was only read from the backlog.
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField("decided", null=True)
    reason = models.TextField("rejection reason", blank=True)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="duplicates")
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="replacements")
    patterns = models.ManyToManyField("recorder.Pattern", related_name="signs", blank=True)
    borrowed_patterns = models.ManyToManyField(
        "recorder.Pattern",
        related_name="borrowing_signs",
        blank=True,
        help_text="Those of its patterns that it has only from a merged duplicate.",
    )

    # The entry as last read from the default branch: the base of the three-way merge.
    file_status = models.CharField("status in the backlog", max_length=50, blank=True)
    base = models.JSONField(default=dict, help_text="The hash of each raw field.")
    edits = models.JSONField(
        default=dict, help_text="The hashes of the values given to a field in Signbook since."
    )
    conflicts = models.JSONField(
        default=dict, help_text="The repository's value, where both sides changed a field."
    )
    entry_text = models.TextField(blank=True)
    entry_line = models.PositiveIntegerField("line in the backlog", default=0)
    gone_at = models.DateTimeField("gone from the backlog", null=True)

    # Where the target leads in the repository as it is now.
    path = models.TextField("instruction file", blank=True)
    path_is_proposed = models.BooleanField(default=False)
    path_note = models.TextField(blank=True, help_text="With no path, why the target is not allowed.")
    path_warning = models.TextField(blank=True, help_text="Why agents may never read the sign in that file.")

    # Publishing.
    delivery = models.ForeignKey(Delivery, models.SET_NULL, null=True, related_name="signs")
    is_delivered = models.BooleanField(default=False, help_text="`delivery` holds the sign as it is now.")
    write_error = models.TextField(blank=True)
    applied_at = models.DateTimeField("applied", null=True)
    found_in = models.TextField(
        blank=True, help_text="The instruction file on the default branch that holds it."
    )
    found_at_line = models.PositiveIntegerField(default=0)

    objects = SignQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        # Rows are wide. With these indexes, the queue reads only the rows that it shows.
        indexes = [
            models.Index(
                fields=[
                    "repository",
                    "status",
                    "gone_at",
                    "confidence",
                    "evidence",
                    "file_status",
                    "revision",
                ],
                name="sign_queue",
            ),
            models.Index(fields=["decided_by", "decided_at"], name="sign_recent_decisions"),
        ]
        constraints = [models.UniqueConstraint(fields=["repository", "ref"], name="one_sign_per_ref")]

    def __str__(self) -> str:
        return self.title or self.ref

    def get_absolute_url(self) -> str:
        return f"{reverse('review')}?{urlencode({'sign': self.pk})}"

    @property
    def sessions(self) -> int:
        """How many sessions show this very lesson. Only a draft's and a proposal's are known."""
        return max(int(self.grounds.get("sessions", 0)), self.said_in)

    @property
    def said(self) -> str:
        """Such as "said by 3 people in 11 sessions". Empty if nobody proposed it."""
        sessions = f" in {count(self.said_in, 'session')}" if self.said_in else ""
        return f"said by {count(self.said_by, 'person', 'people')}{sessions}" if self.said_by else ""

    @property
    def is_proposed(self) -> bool:
        """Whether its words came in a proposal. A reviewer must then approve it on its own."""
        return self.origin in PROPOSED_ORIGINS

    @property
    def is_approved_only_in_file(self) -> bool:
        return (
            self.status == Status.APPROVED
            and not self.decided_by
            and not self.repository.trust_file_approvals
        )

    @property
    def is_reviewable(self) -> bool:
        return self.gone_at is None and (self.status == Status.PENDING or self.is_approved_only_in_file)

    @property
    def is_editable(self) -> bool:
        return self.gone_at is None and self.status in (Status.PENDING, Status.APPROVED)

    @property
    def is_open_in_file(self) -> bool:
        """Whether the format lets Signbook set the status of its entry."""
        return self.file_status in OPEN_IN_FILE

    @property
    def is_missing_from_file(self) -> bool:
        return self.status == Status.APPLIED and not self.found_in

    @property
    def is_retired_but_in_file(self) -> bool:
        """Whether the backlog says retired, but a merge or an edit has left its block in the file."""
        return self.status == self.file_status == Status.RETIRED and bool(self.found_in)

    @property
    def can_be_retired(self) -> bool:
        return self.status == Status.APPLIED or self.is_retired_but_in_file

    @property
    def has_secret(self) -> bool:
        return any(MARK in getattr(self, field) for field in REVIEWED_FIELDS)

    @property
    def has_hidden_characters(self) -> bool:
        return any(has_hidden(getattr(self, field)) for field in REVIEWED_FIELDS)

    @property
    def values(self) -> dict[str, str]:
        """The fields that can be edited."""
        return {field: getattr(self, field) for field in MERGED_FIELDS}

    @property
    def open_replacement(self) -> "Sign | None":
        """The pending or approved sign that is proposed to replace this one."""
        return self.replacements.filter(PRESENT, status__in=[Status.PENDING, Status.APPROVED]).first()

    @property
    def replacement_obstacle(self) -> str:
        """Why this sign cannot replace the old one: another is applied, or was approved and is older."""
        if self.replaces_id is None:
            return ""
        is_approved = self.status == Status.APPROVED and not self.is_approved_only_in_file
        approved = APPROVED & Q(pk__lt=self.pk) if is_approved else APPROVED
        others = Sign.objects.filter(replaces=self.replaces_id).exclude(pk=self.pk)
        rival = others.filter(approved | Q(status=Status.APPLIED)).first()
        if rival is None:
            return ""
        return f"{rival.ref} replaces the same sign, and is {rival.status}. Reject one of the two."

    @property
    def target_warning(self) -> str:
        """Why agents may never read the sign in its file. Empty for a rejected or retired sign."""
        return "" if self.status in (Status.REJECTED, Status.RETIRED) else self.path_warning

    @property
    def obstacle(self) -> str:
        """What keeps the sign out of its instruction file even once it is approved."""
        if self.conflicts:
            return "It was changed both here and in the repository. Settle the conflict."
        if self.has_secret:
            return f"It held a secret, shown as {MARK}. Edit that out."
        if not (self.title and self.solution):
            return "It needs a title and a solution. Edit it."
        if obstacle := self.replacement_obstacle:
            return obstacle
        if self.path_is_proposed:
            return f"{self.path_note} Confirm it in the queue, or approve with --target {self.path}"
        return "" if self.path else self.path_note


class Decision(models.Model):
    """One line of a sign's history."""

    sign = models.ForeignKey(Sign, models.CASCADE, related_name="decisions")
    at = models.DateTimeField("time", default=timezone.now)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=50)
    note = models.TextField(blank=True)
    changes = models.JSONField(default=dict, help_text="Each changed field's text, `before` and `after`.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"


class Proposal(models.Model):
    """One sender's wording of a sign's lesson, and their evidence for it."""

    sign = models.ForeignKey(Sign, models.CASCADE, related_name="proposals")
    sender = models.CharField(max_length=200)
    at = models.DateTimeField("time", default=timezone.now)
    origin = models.CharField(max_length=50)
    worded_by = models.TextField(blank=True, help_text="The model's program, as the sender states it.")
    title = models.TextField()
    problem = models.TextField()
    solution = models.TextField()
    quote = models.TextField(blank=True, help_text="What the person typed, if they chose to add it.")
    ignored_rule = models.TextField(blank=True, help_text="A rule that says so already.")
    sessions = models.JSONField(default=list, help_text="Hashes of their ids.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.title}, from {self.sender}"

    @property
    def how(self) -> str:
        return PROPOSED_ORIGINS[self.origin] + (f", worded by {self.worded_by}" if self.worded_by else "")


class Backlog(models.Model):
    """What is stored of a repository's backlog as a whole, and of the tree that its targets point into."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="backlog")
    layout_json = models.JSONField(default=dict)
    header = models.JSONField(default=dict)
    fragments = models.JSONField(default=list)
    digest = models.CharField(max_length=64, blank=True)
    repair_diff = models.JSONField(default=list, help_text="Empty if the file needs no repair.")
    repair_requested = models.BooleanField(default=False)
    repair_delivery = models.ForeignKey(Delivery, models.SET_NULL, null=True, related_name="+")
    text_stamp = models.UUIDField(default=uuid.uuid4, help_text="Changes with the text of any sign or rule.")

    def __str__(self) -> str:
        return f"Backlog of {self.repository}"

    @classmethod
    def of(cls, repository: Repository) -> "Backlog":
        return cls.objects.filter(repository=repository).first() or cls(repository=repository)

    @classmethod
    def lock(cls, repository: Repository) -> "Backlog":
        """Makes every other writer of the repository's signs wait until this transaction ends.

        Call it before locking or changing a sign. All transactions lock in one order, or PostgreSQL would
        deadlock: the recorder, the backlog, signs, jobs. Several repositories go by ascending key.
        """
        return cls.objects.select_for_update().get_or_create(repository=repository)[0]

    @cached_property
    def layout(self) -> Layout:
        return Layout.from_json(self.layout_json)


class Tree(models.Model):
    """The paths on a repository's default branch, by which drafts tell a wrong path from a right one."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="+")
    paths = models.TextField(help_text="One on each line.")

    def __str__(self) -> str:
        return f"Files of {self.repository}"

    @classmethod
    def files_of(cls, repository: Repository) -> list[str]:
        paths = cls.objects.filter(repository=repository).values_list("paths", flat=True).first()
        return paths.split("\n") if paths else []


class InstructionFile(models.Model):
    ADVISED_LINES = 200

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="instruction_files")
    path = models.TextField()
    text = models.TextField()
    line_count = models.PositiveIntegerField("lines")
    tokens = models.PositiveIntegerField("estimated tokens")
    blocks = models.JSONField(default=list)
    lookalikes = models.JSONField(
        default=list,
        help_text="Bullets and sections shaped like signs. Those that applied signs name are blocks too.",
    )
    rules = models.JSONField(default=list)
    mentioned_paths = models.JSONField(default=list)
    dead_paths = models.JSONField(default=list)
    gone_at = models.DateTimeField("gone", null=True)

    class Meta:
        ordering = ["repository", "path"]
        constraints = [
            models.UniqueConstraint(fields=["repository", "path"], name="one_row_per_instruction_file")
        ]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("instruction-file", args=[self.pk])

    @property
    def is_too_long(self) -> bool:
        return self.line_count > self.ADVISED_LINES

    def lines_in_blocks(self) -> set[int]:
        """The numbers of the lines that signs take up."""
        return {line for block in self.blocks for line in range(block["line"], block["end_line"] + 1)}
