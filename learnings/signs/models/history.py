"""How a sign came to be as it is: who proposed it, and what was decided."""

from django.db import models
from django.utils import timezone

from learnings.signs.models.signs import PROPOSED_ORIGINS, Sign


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
