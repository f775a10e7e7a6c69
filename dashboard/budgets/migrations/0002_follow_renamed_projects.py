"""Moves each budget that a rename left behind to the project that took its pull requests."""

import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def follow_renamed_projects(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    budgets = apps.get_model("budgets", "Budget").objects
    pulls = apps.get_model("claudestep", "PullRequest").objects
    for budget in budgets.filter(project__gone=True, project__pull_requests=None):
        # The branches of the pull requests that moved still hold the former name.
        pattern = re.compile(
            rf"(claude-(step|chain)-|\d{{4}}-\d\d-)?{re.escape(budget.project.name)}-[0-9a-f]+"
        )
        candidates = pulls.filter(
            project__repository=budget.repository_id, branch__contains=budget.project.name
        )
        heirs = {
            pk for pk, branch in candidates.values_list("project", "branch") if pattern.fullmatch(branch)
        }
        if len(heirs) == 1 and not budgets.filter(project__in=heirs).exists():
            budget.project_id = heirs.pop()
            budget.save()


class Migration(migrations.Migration):
    dependencies = [("budgets", "0001_initial"), ("claudestep", "0002_operations_left_out")]
    operations = [migrations.RunPython(follow_renamed_projects, migrations.RunPython.noop)]
