"""A sign, and the states that it can be in."""

from datetime import date, datetime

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
from learnings.signs.instructions.corrections import Correction

WORDING = ("title", "problem", "solution")
"""What agents read of a sign."""
CORRECTION_FIELDS = ("old_text", "new_text")
"""The lines that a correction replaces, and what it puts there."""
REVIEWED_FIELDS = (*WORDING, "target", *CORRECTION_FIELDS)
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
SECRET_IN_OLD_TEXT = (
    f"The lines to correct hold a secret, shown as {MARK}, which Signbook neither stores nor writes. "
    "Edit the file by hand, and change the secret."
)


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
TRUSTED_APPROVAL = ~Q(decided_by="") | Q(repository__trust_file_approvals=True, old_text="", new_text="")
"""Agents can write `status: approved`, so that needs a reviewer, unless the repository trusts its backlog.

A correction always needs one, as it can take away a rule that people wrote.
"""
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

    # A correction changes lines of its instruction file, and adds no block.
    old_text = models.TextField(blank=True, db_default="", default="")
    new_text = models.TextField(blank=True, db_default="", default="", help_text="Empty removes the lines.")
    misfit = models.TextField(
        blank=True, db_default="", default="", help_text="Why it cannot be made in the file as that is now."
    )
    reversal = models.JSONField(
        db_default={}, default=dict, help_text="The old and new text of the correction that would undo it."
    )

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
    def last_seen(self) -> date | None:
        """The day of a draft's latest failure."""
        moment = self.grounds.get("last_seen")
        return timezone.localdate(datetime.fromisoformat(moment)) if moment else None

    @property
    def said(self) -> str:
        """Such as "said by 3 people in 11 sessions". Empty if nobody proposed it."""
        sessions = f" in {count(self.said_in, 'session')}" if self.said_in else ""
        return f"said by {count(self.said_by, 'person', 'people')}{sessions}" if self.said_by else ""

    @property
    def is_correction(self) -> bool:
        return bool(self.old_text or self.new_text)

    @property
    def correction(self) -> Correction:
        return Correction(self.old_text, self.new_text)

    @property
    def block_in(self) -> str:
        """The file that retiring takes its block out of. A correction has no block, and its lines stay."""
        return "" if self.is_correction else self.found_in

    @property
    def is_proposed(self) -> bool:
        """Whether its words came in a proposal. A reviewer must then approve it on its own."""
        return self.origin in PROPOSED_ORIGINS

    @property
    def is_approved_only_in_file(self) -> bool:
        if self.status != Status.APPROVED or self.decided_by:
            return False
        return self.is_correction or not self.repository.trust_file_approvals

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
        return self.status == self.file_status == Status.RETIRED and bool(self.block_in)

    @property
    def can_be_retired(self) -> bool:
        return self.status == Status.APPLIED or self.is_retired_but_in_file

    @property
    def has_secret(self) -> bool:
        return any(MARK in getattr(self, field) for field in REVIEWED_FIELDS)

    @property
    def has_hidden_characters(self) -> bool:
        """The old text is left out: a correction may be there to remove them."""
        return any(has_hidden(getattr(self, field)) for field in REVIEWED_FIELDS if field != "old_text")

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
        if MARK in self.old_text:
            return SECRET_IN_OLD_TEXT
        if self.has_secret:
            return f"It held a secret, shown as {MARK}. Edit that out."
        if not (self.title and self.solution):
            return "It needs a title and a solution. Edit it."
        if obstacle := self.replacement_obstacle:
            return obstacle
        if self.path_is_proposed:
            return f"{self.path_note} Confirm it in the queue, or approve with --target {self.path}"
        return self.misfit if self.path else self.path_note
