from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was acted on. See `core.pages.once`."""

    digest = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
