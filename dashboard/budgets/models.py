from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.functions import Coalesce

from claudestep.models import Project
from core.repos.models import Repository


class Budget(models.Model):
    """A limit for each calendar month: of a project, of a repository, or with neither, of everything."""

    repository = models.ForeignKey(Repository, models.CASCADE, null=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    monthly_usd = models.DecimalField(
        max_digits=11, decimal_places=2, validators=[MinValueValidator(Decimal("0.01"))]
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Coalesce("repository", 0, output_field=models.BigIntegerField()),
                Coalesce("project", 0, output_field=models.BigIntegerField()),
                name="one_budget_per_subject",
            )
        ]

    def __str__(self) -> str:
        return f"{self.repository}/{self.project}" if self.project else str(self.repository or "everything")
