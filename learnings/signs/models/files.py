"""What the last sync read of a repository: its backlog, its tree and its instruction files."""

import re
import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse

from core.repos.models import Delivery, Repository
from learnings.signs.instructions.targets import Layout

BULLET = re.compile(r"^ *[-*+] +\S", re.M)
FEWEST_BULLETS = 3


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

    @property
    def uses_bullets(self) -> bool:
        """Whether at least half of its rules are bullets."""
        return len(BULLET.findall(self.text)) >= max(FEWEST_BULLETS, len(self.rules) / 2)

    def lines_in_blocks(self) -> set[int]:
        """The numbers of the lines that signs take up."""
        return {line for block in self.blocks for line in range(block["line"], block["end_line"] + 1)}
