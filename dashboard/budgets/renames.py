"""A project's budget follows it to its new name."""

from typing import Any

from django.dispatch import receiver

from claudestep.models import Project
from claudestep.signals import project_renamed
from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from dashboard.budgets.models import Budget


@receiver(project_renamed)
def move_budget(former: Project, project: Project, **_: Any) -> None:
    """A budget that the new name already has is kept."""
    budget = Budget.objects.filter(project=former).first()
    if budget and not Budget.objects.filter(project=project).exists():
        budget.project = project
        budget.save(update_fields=["project"])
        audit(SIGNBOOK, "budget moved", budget, repository=project.repository, note=f"Renamed from {former}.")
