"""Channels, and the alerts that are sent to them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.accounts.encryption import SealedField
from core.repos.models import Repository, RepositoryQuerySet
from core.text.hidden import one_line
from core.text.redaction import redact
from core.text.wording import shortened

LONGEST_LINE = 500
MOST_LINES = 40


@dataclass(frozen=True)
class AlertMessage:
    """What an alert says, in plain text, since names and errors in it come from repositories and agents."""

    title: str
    lines: Sequence[str] = ()
    path: str = "/"
    """The page that says more."""
    repository: str = ""
    """Empty if it is about several."""

    def tidied(self) -> "AlertMessage":
        lines = [_tidy(line) for line in self.lines if line.strip()]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [f"And {len(lines) - MOST_LINES + 1} more lines."]
        return AlertMessage(_tidy(self.title), lines, self.path, self.repository)


def _tidy(text: str) -> str:
    return shortened(one_line(redact(text)), LONGEST_LINE)


TEST_TOPIC = "test"


class Topic(models.TextChoices):
    BUDGET = "budget", "A budget reaches 80% or 100%"
    CASCADE = "cascade", "A cascade opens"
    SYNC = "sync", "A sync keeps failing"
    SIGNS = "signs", "Signs are kept waiting"
    DIGEST = "digest", "The weekly digest"


class Kind(models.TextChoices):
    SLACK = "slack", "Slack"
    EMAIL = "email", "E-mail"
    WEBHOOK = "webhook", "Signed webhook"


class Channel(models.Model):
    name = models.SlugField(unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SLACK)
    recipients = models.TextField(blank=True)
    sealed_url = SealedField()
    sealed_secret = SealedField()
    host = models.CharField(max_length=255, blank=True, help_text="The part of the URL that may be shown.")
    topics = models.JSONField(default=list)
    # A flag of its own, so that removing a channel's last repository does not give it all the others.
    all_repositories = models.BooleanField(default=False)
    repositories = models.ManyToManyField(Repository, blank=True, related_name="+")
    paused = models.BooleanField(default=False)
    next_check_at = models.DateTimeField(default=timezone.now)
    wait_until = models.DateTimeField(null=True, help_text="The receiver asked to be sent nothing before.")
    revision = models.PositiveIntegerField(default=0, help_text="Rises with each change of its settings.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("alerts:channel", args=[self.name])

    @property
    def job_key(self) -> str:
        return f"channel:{self.pk}"

    @property
    def destination(self) -> str:
        return self.recipients or self.host

    @property
    def scope(self) -> RepositoryQuerySet:
        """The repositories that this channel may hear about."""
        everything = Repository.objects.all()
        return everything if self.all_repositories else everything.filter(pk__in=self.repositories.all())


class AlertQuerySet(models.QuerySet["Alert"]):
    def withdraw(self) -> None:
        """Deletes the unsent ones. A partly sent mail is closed instead, so that nobody gets it twice."""
        unsent = self.filter(sent_at=None)
        unsent.exclude(accepted=[]).update(sent_at=timezone.now())
        unsent.exclude(topic=TEST_TOPIC).delete()


class Alert(models.Model):
    """One event, told to one channel."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="alerts", db_index=False)
    topic = models.CharField(max_length=20)
    key = models.CharField(max_length=200, help_text="Names the event, so that it is raised once.")
    public_id = models.UUIDField(default=uuid.uuid4, help_text="Lets a receiver notice a resend.")
    content = models.JSONField()
    raised_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    accepted = models.JSONField(default=list, help_text="The mail recipients that the server has taken.")

    objects = AlertQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["channel", "topic", "key"], name="one_alert_per_event")
        ]

    def __str__(self) -> str:
        return self.message.title

    @property
    def message(self) -> AlertMessage:
        return AlertMessage(**self.content)

    @property
    def state(self) -> str:
        if self.error:
            return "partly sent" if self.accepted else "not sent"
        return "sent" if self.sent_at else "waiting"

    @property
    def link(self) -> str:
        """Empty unless Signbook knows its own address."""
        return f"{settings.PUBLIC_URL}{self.message.path}" if settings.PUBLIC_URL else ""
