from django.contrib.auth.models import AbstractUser, Group
from django.db import models
from django.urls import reverse
from django.utils import timezone


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"
    AGENT = "agent"


MEMBER_ROLES = [(role.value, role.label) for role in Role if role != Role.AGENT]
ROLE_HELP = "Viewers read. Reviewers also decide on signs. Admins also manage repositories and people."


class User(AbstractUser):
    role = models.CharField(max_length=10, choices=MEMBER_ROLES, default=Role.VIEWER, help_text=ROLE_HELP)
    runs_agents = models.BooleanField(
        default=True, help_text="Turn it off for somebody who has no sessions, and Coverage expects none."
    )

    class Meta:
        verbose_name = "member"

    def get_absolute_url(self) -> str:
        return reverse("member", args=[self.pk])

    @property
    def effective_role(self) -> Role:
        """`manage.py createsuperuser` knows no roles, and still makes an admin."""
        return Role.ADMIN if self.is_superuser else Role(self.role)

    @property
    def team(self) -> "Team | None":
        """The forms allow a member only one."""
        return Team.objects.filter(group__user=self).order_by("pk").first()


class Team(models.Model):
    """Marks a group as a team, which its members' sessions count in."""

    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="team")

    def __str__(self) -> str:
        return self.group.name


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        return self.filter(accepted_by=None, revoked_at=None, expires_at__gt=timezone.now())


class Invitation(models.Model):
    email = models.EmailField("e-mail address", blank=True)
    role = models.CharField(max_length=10, choices=MEMBER_ROLES, default=Role.VIEWER, help_text=ROLE_HELP)
    groups = models.ManyToManyField(Group, blank=True, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_by = models.CharField(max_length=200, editable=False)
    sponsor = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="invitations")
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)
    expires_at = models.DateTimeField("expires", editable=False)
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)
    accepted_by = models.ForeignKey(User, models.CASCADE, null=True, editable=False, related_name="+")

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.email or f"Invitation {self.pk}"

    @property
    def state(self) -> str:
        if self.accepted_by_id:
            return "accepted"
        if self.revoked_at:
            return "revoked"
        return "open" if self.expires_at > timezone.now() else "expired"


class ResetLink(models.Model):
    """A member's newest link to set a password. The nonce alone is not enough to make the link."""

    member = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    nonce = models.CharField(max_length=32)
    sponsor = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Reset link for {self.member}"


class Attempt(models.Model):
    """A try that counts towards a limit. A row, so that every web process counts the same ones."""

    kind = models.CharField(max_length=20)
    # People type their password into the name field, so the name is kept only as a keyed hash.
    name_digest = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.kind} from {self.address}"


class Token(models.Model):
    """With a `member`, it is that person's own token for one machine, and `name` is the machine's."""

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
    sponsor = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="tokens")
    member = models.ForeignKey(User, models.CASCADE, null=True, editable=False, related_name="machines")
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)
    expires_at = models.DateTimeField("expires", null=True, blank=True)
    last_used_at = models.DateTimeField("last used", null=True, editable=False)
    # Clients before 0.2.0 do not say theirs.
    client_version = models.CharField(max_length=40, blank=True, editable=False)
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)

    class Meta:
        verbose_name = "API token"
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_usable(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class MachineLogin(models.Model):
    """A `signbook login` that waits for a member to confirm it: a device authorization of RFC 8628."""

    class Answer(models.TextChoices):
        CONFIRMED = "confirmed"
        DENIED = "denied"

    machine = models.CharField(max_length=100)
    address = models.CharField(max_length=64)
    device_digest = models.CharField(max_length=64, unique=True)
    user_code = models.CharField(max_length=9, unique=True)
    started_at = models.DateTimeField(default=timezone.now)
    polled_at = models.DateTimeField(null=True)
    interval = models.PositiveIntegerField()
    answer = models.CharField(max_length=10, choices=Answer, blank=True)
    member = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Login of {self.machine}"


class AuditEvent(models.Model):
    """Holds names rather than foreign keys, so that it outlives what it describes."""

    SEARCHED = ("actor", "action", "subject", "repository", "filed_under", "note")

    at = models.DateTimeField("time", default=timezone.now, db_index=True)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=100)
    subject = models.TextField()
    repository = models.CharField(max_length=100, blank=True)
    # The repository's name today. It follows a rename, while the event itself never changes.
    filed_under = models.CharField(max_length=100, blank=True, editable=False)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
