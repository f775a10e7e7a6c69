from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.accounts.encryption import SealedField
from core.repos.github.rest import hosts
from core.repos.github.rest.errors import LONGEST_WAIT
from core.repos.models import Repository

ACTIONS_BOT = "github-actions[bot]"


class Connection(models.Model):
    """A GitHub server and how to sign in there: a personal token, an App, or each repository's own token."""

    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[RegexValidator(r"^\w[\w.-]*\Z", "Use letters, digits, dots, hyphens and underscores.")],
    )
    url = models.CharField("address", max_length=250, default=hosts.PUBLIC_URL)
    sealed_token = SealedField()
    app_id = models.CharField("App ID", max_length=100, blank=True)
    sealed_private_key = SealedField()
    sealed_webhook_secret = SealedField()
    trusted_authors = models.CharField(max_length=1000, blank=True)
    account = models.CharField("signs in as", max_length=250, blank=True, editable=False)
    webhook_at = models.DateTimeField("last webhook", null=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = "GitHub connection"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("github:connection", args=[self.pk])

    @property
    def api_url(self) -> str:
        return hosts.api_url(self.url)

    @property
    def has_credentials(self) -> bool:
        return bool(self.sealed_token or self.app_id)

    def trusts(self, login: str) -> bool:
        return login.lower() in (ACTIONS_BOT, *self.trusted_authors.lower().split())


class Link(models.Model):
    """Says which repository on GitHub a connected repository is."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="github")
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="links")
    github_id = models.PositiveBigIntegerField(
        db_index=True, help_text="Unlike the name, it survives a rename."
    )
    full_name = models.CharField(max_length=250)
    installation_id = models.PositiveBigIntegerField(null=True)
    etag = models.TextField(blank=True)
    paused_until = models.DateTimeField(null=True, help_text="The end of a rate limit.")
    limits_in_a_row = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.full_name

    @property
    def web_url(self) -> str:
        return f"{self.connection.url}/{self.full_name}"

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    @property
    def is_paused(self) -> bool:
        """A pause that ends later than any can was stored while the clock was ahead."""
        left = (self.paused_until - timezone.now()).total_seconds() if self.paused_until else 0
        return 0 < left <= LONGEST_WAIT


class Cursor(models.Model):
    """How far one of GitHub's lists has been read. See rest.feeds.Position."""

    link = models.ForeignKey(Link, models.CASCADE, related_name="cursors")
    feed = models.CharField(max_length=100)
    etag = models.TextField(blank=True)
    read_until = models.DateTimeField(null=True)
    resume_url = models.TextField(blank=True)
    newest = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["link", "feed"], name="one_cursor_per_feed")]

    def __str__(self) -> str:
        return f"{self.feed} of {self.link}"


class OwnPullRequest(models.Model):
    """A pull request that Signbook opened from its own branch."""

    class State(models.TextChoices):
        OPEN = "open"
        MERGED = "merged"
        CLOSED = "closed"
        WITHDRAWN = "withdrawn"

    link = models.ForeignKey(Link, models.CASCADE, related_name="own_pull_requests")
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    title = models.TextField(help_text="As Signbook last wrote it. A person's own title is left alone.")
    head_commit = models.CharField(max_length=64)
    etag = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True, help_text="When Signbook saw it merged or closed.")

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["link", "number"], name="one_own_pull_request_per_number")
        ]

    def __str__(self) -> str:
        return f"pull request #{self.number}"

    @property
    def web_url(self) -> str:
        return f"{self.link.web_url}/pull/{self.number}"


class ListedPullRequest(models.Model):
    """A pull request as GitHub lists it, whoever opened it. It outlasts the link, as its cost does."""

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="listed_pull_requests", db_index=False
    )
    number = models.PositiveIntegerField()
    title = models.TextField()
    branch = models.TextField()
    from_fork = models.BooleanField(default=False)
    state = models.CharField(max_length=10, help_text="Open, merged or closed.")
    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="When it was merged, or last closed.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["repository", "number"], name="one_listed_pull_per_number")
        ]
        indexes = [
            models.Index(fields=["repository", "branch"], name="listed_pull_by_branch"),
            models.Index(fields=["repository", "state", "ended_at"], name="listed_pull_by_end"),
        ]

    def __str__(self) -> str:
        return f"pull request #{self.number}"


def link_of(repository: Repository) -> Link | None:
    return getattr(repository, "github", None)
