import hashlib

from django.db import models
from django.utils import timezone

from core.text.wording import count
from learnings.signs.models import WORDING, Sign, Status

LONGEST_COMMAND = 200


class Mode(models.TextChoices):
    REMIND = "remind"
    BLOCK = "block"


def wording_digest(sign: Sign) -> str:
    """Changes with the sign's words, but not with the spaces between them."""
    words = [getattr(sign, field).split() for field in WORDING]
    return hashlib.sha256(ascii(words).encode()).hexdigest()


class GuardQuerySet(models.QuerySet["Guard"]):
    def in_force(self) -> list["Guard"]:
        """Those that the hook gets: their sign is reviewed, and reads as it did when they were set."""
        guards = self.filter(sign__in=Sign.objects.reviewed()).select_related("sign__repository")
        return [guard for guard in guards if not guard.is_outdated]


class Guard(models.Model):
    """The leading words of a shell command, and what the hook does before such a command runs."""

    sign = models.OneToOneField(Sign, models.CASCADE, primary_key=True, related_name="guard")
    command = models.CharField(max_length=LONGEST_COMMAND)
    mode = models.CharField(max_length=10, choices=Mode)
    wording = models.CharField(max_length=64, help_text="The digest of the sign that the reviewer saw.")
    set_by = models.CharField(max_length=200)
    set_at = models.DateTimeField(default=timezone.now)

    objects = GuardQuerySet.as_manager()

    class Meta:
        ordering = ["sign_id"]

    def __str__(self) -> str:
        return f"{self.mode} on `{self.command}`"

    @property
    def is_outdated(self) -> bool:
        return self.wording != wording_digest(self.sign)

    @property
    def obstacle(self) -> str:
        """Why it is not in force. Empty if it is."""
        sign = self.sign
        if sign.status not in (Status.PENDING, Status.APPROVED, Status.APPLIED):
            return f"It ended when the sign was {sign.status}."
        if sign.is_missing_from_file:
            return "It ended when the sign left its instruction file."
        if sign.gone_at and sign.status != Status.APPLIED:
            return "It ended when the sign left the backlog."
        if self.is_outdated:
            return "It ended when the sign's words changed. Set it again if it still fits."
        if sign.conflicts:
            return "It waits until the sign's conflict is settled."
        return "It starts when the sign is approved." if sign.is_reviewable else ""


class Suggestion(models.Model):
    """A guard for a command that has only ever failed. It does nothing until a reviewer sets it."""

    sign = models.OneToOneField(Sign, models.CASCADE, primary_key=True, related_name="suggested_guard")
    command = models.CharField(max_length=LONGEST_COMMAND)
    failures = models.PositiveIntegerField(help_text="The past failures that it would have caught.")
    sessions = models.PositiveIntegerField()
    checksum = models.BigIntegerField(help_text="What a session reports if the command works in it.")

    def __str__(self) -> str:
        return self.command

    @property
    def evidence(self) -> str:
        caught = f"{count(self.failures, 'past failure')} in {count(self.sessions, 'session')}"
        return f"It would have caught {caught}, and no session is known in which it worked."


class HitKind(models.TextChoices):
    REMINDED = "reminded"
    STOPPED = "stopped"
    LIFTED = "lifted"


class Hit(models.Model):
    """One time that a guard acted, or that a person lifted it. It holds nothing of the command."""

    sign = models.ForeignKey(Sign, models.CASCADE, related_name="hits", db_index=False)
    session_key = models.CharField(max_length=200)
    call = models.CharField(max_length=200, blank=True, help_text="The tool call's id. A lift has none.")
    kind = models.CharField(max_length=10, choices=HitKind)
    at = models.DateTimeField()
    opens_cascade = models.BooleanField(default=False, help_text="The agent kept on until this stop.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sign", "session_key", "call"], name="one_hit_per_call")
        ]
        indexes = [models.Index(fields=["at"], condition=models.Q(opens_cascade=True), name="hit_cascades")]

    def __str__(self) -> str:
        return f"{self.kind} in {self.session_key}"
