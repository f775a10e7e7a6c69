from difflib import get_close_matches

from django.contrib.auth.models import Group
from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.accounts.actors import Actor
from core.accounts.encryption import SealedField
from core.accounts.models import Token
from core.errors import NotFound

DEFAULT_BRANCH = ""
"""Stands for the default branch, whatever it is called."""
SIGNBOOK_BRANCH = "signbook/signs"


class WriteMode(models.TextChoices):
    PULL_REQUEST = "pull-request", "Open a pull request on GitHub"
    BRANCH = "branch", f"Push to the branch {SIGNBOOK_BRANCH}"
    PUSH = "push", "Push straight to the default branch"
    OFF = "off", "Never write"


class SignStyle(models.TextChoices):
    BLOCK = "block", "A block: the title, the problem, the solution and the origin"
    LINE = "line", "One bullet: the title and the solution"


class RepositoryQuerySet(models.QuerySet["Repository"]):
    def visible_to(self, actor: Actor) -> "RepositoryQuerySet":
        """Where every query on behalf of a person or token starts."""
        if actor.is_narrowed:
            return self.filter(tokens=actor.token)
        if actor.sees_everything:
            return self.all()
        if actor.member is None:
            return self.filter(restricted=False)
        granted = Repository.groups.through.objects.filter(group__user=actor.member).values("repository")
        return self.filter(models.Q(restricted=False) | models.Q(pk__in=granted))

    def named(self, name: str) -> "Repository":
        try:
            return self.get(name=name)
        except Repository.DoesNotExist:
            nearest = get_close_matches(name, list(self.values_list("name", flat=True)), n=1)
            guess = f" Did you mean {nearest[0]}?" if nearest else ""
            raise NotFound(f"There is no repository called {name}.{guess}") from None

    def narrowed_to(self, name: str | None) -> "RepositoryQuerySet":
        """The named repository, or without a name all of them."""
        return self.filter(pk=self.named(name).pk) if name else self


class Repository(models.Model):
    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[
            RegexValidator(
                r"^[A-Za-z0-9_][A-Za-z0-9_.-]*\Z", "Use letters, digits, dots, hyphens and underscores."
            )
        ],
    )
    url = models.CharField("URL or path", max_length=1000)
    default_branch = models.CharField(max_length=250, blank=True)
    write_mode = models.CharField(max_length=20, choices=WriteMode, default=WriteMode.BRANCH)
    sync_minutes = models.PositiveIntegerField(
        "minutes between syncs",
        default=5,
        validators=[MaxValueValidator(7 * 24 * 60)],
        help_text="0 turns scheduled syncs off.",
    )
    trust_file_approvals = models.BooleanField(
        "trust approvals in the backlog",
        default=False,
        help_text="Agents can write “status: approved” too. Unless this is on, a reviewer must approve.",
    )
    forbid_self_approval = models.BooleanField(
        "nobody approves their own sign",
        default=False,
        help_text="Whoever added a sign or changed its wording needs another reviewer to approve it.",
    )
    sign_style = models.CharField(
        "how signs are written",
        max_length=10,
        choices=SignStyle,
        default=SignStyle.BLOCK,
        db_default=SignStyle.BLOCK,
        help_text="Signs that are in a file already stay as they are.",
    )

    # A flag of its own, so that deleting a repository's last group does not open it to everyone.
    restricted = models.BooleanField(
        "limit to groups", default=False, help_text="Only admins and members of the groups below see it."
    )
    groups = models.ManyToManyField(Group, blank=True, related_name="repositories")
    tokens = models.ManyToManyField(Token, editable=False, related_name="repositories")

    token_user = models.CharField(max_length=200, blank=True, editable=False)
    sealed_token = SealedField()
    sealed_ssh_key = SealedField()
    known_hosts = models.TextField(
        "SSH known hosts",
        blank=True,
        help_text="Lines from ssh-keyscan. Without them, this machine's own list is used.",
    )

    sealed_signing_key = SealedField()
    signing_public_key = models.TextField(blank=True, editable=False)
    commit_prefix = models.CharField(
        max_length=50,
        blank=True,
        help_text="Starts each commit's subject and the pull request's title, as in “docs: apply 2 signs”.",
    )

    created_at = models.DateTimeField(default=timezone.now, editable=False)
    next_sync_at = models.DateTimeField(default=timezone.now, editable=False)
    synced_at = models.DateTimeField("last synced", null=True, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)
    sync_error = models.TextField(blank=True, editable=False)
    sync_warnings = models.JSONField(default=list, editable=False)
    known_commits = models.JSONField(
        default=list, editable=False, help_text="A sample of the default branch's history, its head first."
    )
    unrelated_head = models.CharField(
        max_length=64, blank=True, editable=False, help_text="A head that has none of the known commits."
    )
    write_error = models.TextField(
        blank=True,
        editable=False,
        help_text="Why the last write failed. Show it only through `PublishState`.",
    )

    objects = RepositoryQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "repositories"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("repository", args=[self.name])

    @property
    def job_key(self) -> str:
        return f"repository:{self.pk}"

    @property
    def write_branch(self) -> str:
        return self.default_branch if self.write_mode == WriteMode.PUSH else SIGNBOOK_BRANCH

    @property
    def address_and_credentials(self) -> tuple[str, ...]:
        return self.url, self.sealed_token, self.sealed_ssh_key

    def with_prefix(self, phrase: str) -> str:
        """`phrase` after the commit prefix, or "" if there is none."""
        return f"{self.commit_prefix.strip()} {phrase}" if self.commit_prefix.strip() else ""

    def store(self, **fields: object) -> None:
        """Saves only these columns, as an admin may be saving the others."""
        Repository.objects.filter(pk=self.pk).update(**fields)
        for name, value in fields.items():
            setattr(self, name, value)


class OwnBranch(models.Model):
    """Signbook's branch on the remote, as the last sync or push found it. With no branch there is no row."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="own_branch")
    head = models.CharField(max_length=64)
    compared_with = models.CharField(
        max_length=64,
        blank=True,
        help_text="The default branch's head when the fields below were set.",
    )
    has_changes = models.BooleanField(default=True, help_text="Merging it would change something.")
    conflicts = models.JSONField(default=list, help_text="The files in which it would not merge.")
    is_shared = models.BooleanField(default=False, help_text="A person has committed to it.")

    def __str__(self) -> str:
        return f"{SIGNBOOK_BRANCH} of {self.repository}"


class Reading(models.Model):
    """How far one source has read one branch."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="readings")
    source = models.CharField(max_length=50)
    branch = models.CharField(max_length=250, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    version = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["repository", "source", "branch"], name="one_reading_per_branch")
        ]

    def __str__(self) -> str:
        return f"{self.source} on {self.branch or 'the default branch'}"


class SourceFile(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="files")
    source = models.CharField(max_length=50)
    branch = models.CharField(max_length=250, blank=True)
    path = models.TextField()
    blob = models.CharField(max_length=64, blank=True)
    summary = models.CharField("content", max_length=200, blank=True)
    problems = models.JSONField(default=list)
    problem_count = models.PositiveIntegerField("problems", default=0)
    read_at = models.DateTimeField("read", default=timezone.now)
    gone_at = models.DateTimeField("gone", null=True)

    class Meta:
        verbose_name = "file"
        ordering = ["path"]
        constraints = [
            models.UniqueConstraint(
                fields=["repository", "source", "branch", "path"], name="one_row_per_file"
            )
        ]

    def __str__(self) -> str:
        return self.path


class Delivery(models.Model):
    """A commit that Signbook pushed, or the reason why it could not."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="deliveries")
    mode = models.CharField(max_length=20, choices=WriteMode)
    branch = models.CharField(max_length=250)
    commit = models.CharField(max_length=64, blank=True)
    subject = models.TextField(blank=True)
    pull_request_url = models.TextField("pull request", blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField("time", default=timezone.now)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"{self.commit[:8]} on {self.branch}" if self.commit else f"Failed write to {self.branch}"
