from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse

from claudestep.models import Project
from core.accounts.models import Team, User
from core.repos.models import Repository

ACROSS_REPOSITORIES = ("team", "person", "agent")
"""These subjects have the same name as a budget's field, a report's filter and a column of the rollups."""


class Budget(models.Model):
    """A limit for each calendar month: of a project, repository, team, person or agent, or of everything."""

    repository = models.ForeignKey(Repository, models.CASCADE, null=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")
    person = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    agent = models.CharField(max_length=20, blank=True)
    monthly_usd = models.DecimalField(
        max_digits=11, decimal_places=2, validators=[MinValueValidator(Decimal("0.01"))]
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                *(
                    Coalesce(key, 0, output_field=models.BigIntegerField())
                    for key in ("repository", "project", "team", "person")
                ),
                "agent",
                name="one_budget_per_subject",
            )
        ]

    def __str__(self) -> str:
        if self.repository:
            return "/".join(self.names.values())
        return next((f"{kind} {name}" for kind, name in self.names.items()), "everything")

    @property
    def names(self) -> dict[str, str]:
        """Its subject, as the services and the reports' filters name it."""
        subject = {"repo": self.repository, "project": self.project}
        subject |= {kind: getattr(self, kind) for kind in ACROSS_REPOSITORIES}
        return {name: str(value) for name, value in subject.items() if value}

    @property
    def report_url(self) -> str:
        return reverse("reports:report", args=["budgets"], query=self.names)
