"""What the first release stored wrongly is put right by migrations, which a restore runs too."""

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from claudestep.models import Operation
from core.repos.models import Repository
from dashboard.budgets.models import Budget
from dashboard.maintenance.upgrade import migrate

APPS = ("budgets", "rollups", "claudestep")
"""No other app's table refers to theirs."""


def with_tables(models):
    return [model for model in models if model._meta.app_label in APPS and not model._meta.proxy]


@pytest.fixture
def released(transactional_db):
    """The models of the first release, over tables that have its shape. Migrating back is much slower."""
    then = MigrationLoader(None).project_state([(app, "0001_initial") for app in APPS]).apps
    with connection.schema_editor() as editor:
        for model in with_tables(apps.get_models()):
            editor.delete_model(model)
        for model in with_tables(then.get_models()):
            editor.create_model(model)
    MigrationRecorder(connection).migration_qs.filter(app__in=APPS).exclude(name="0001_initial").delete()
    yield then.get_model
    migrate()


def test_doubled_costs_and_stranded_budgets_are_corrected(released, cli):
    owner, now = Repository.objects.create(name="app", sync_minutes=0).pk, timezone.now()
    projects = released("claudestep.Project").objects
    former = projects.create(repository_id=owner, name="tidy", gone=True)
    project = projects.create(repository_id=owner, name="neat")
    released("budgets.Budget").objects.create(repository_id=owner, project=former, monthly_usd=10)
    pulls = {
        1: ({}, [True, False]),
        2: ({}, [True]),
        3: ({"from_github": True}, [True, False]),
        4: ({"from_github": True}, [True]),
        5: ({"gone": True}, [True]),
    }
    for number, (fields, operations_gone) in pulls.items():
        pull = project.pull_requests.create(
            number=number, branch=f"claude-step-tidy-{number}", created_at=now, **fields
        )
        for place, gone in enumerate(operations_gone):
            pull.operations.create(
                run_id=number * 10 + place, source="metadata", cost_usd=18, created_at=now, gone=gone
            )

    migrate()
    assert sorted(Operation.objects.counted().values_list("run_id", flat=True)) == [11, 31, 40, 50]
    assert cli.json("stats")["cost_usd"] == 72
    assert Budget.objects.get().project.name == "neat"
