from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"
    AGENT = "agent"


class User(AbstractUser):
    role = models.CharField(
        max_length=10,
        choices=[(role.value, role.label) for role in Role if role != Role.AGENT],
        default=Role.VIEWER,
        help_text="Viewers read. Reviewers also decide on signs. Admins also manage repositories and people.",
    )

    class Meta:
        verbose_name = "member"

    @property
    def effective_role(self) -> Role:
        """`manage.py createsuperuser` knows no roles, and still makes an admin."""
        return Role.ADMIN if self.is_superuser else Role(self.role)


class Token(models.Model):
    name = models.CharField(max_length=100)
    role = models.CharField(
        max_length=10,
        choices=Role,
        default=Role.AGENT,
        help_text="An agent reads, records failures and proposes signs, but never approves.",
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    ending = models.CharField(max_length=4, editable=False)
    # A flag of its own, so that removing the token's last repository does not widen it to all.
    narrowed = models.BooleanField(default=False, editable=False)
    created_by = models.CharField(max_length=200, editable=False)
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)
    expires_at = models.DateTimeField("expires", null=True, blank=True)
    last_used_at = models.DateTimeField("last used", null=True, editable=False)
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)

    class Meta:
        verbose_name = "API token"
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_usable(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class AuditEvent(models.Model):
    """Holds names rather than foreign keys, so that it outlives what it describes."""

    at = models.DateTimeField("time", default=timezone.now, db_index=True)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=100)
    subject = models.TextField()
    repository = models.CharField(max_length=100, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
