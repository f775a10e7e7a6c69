"""What the first release stored wrongly is put right by migrations, which a restore runs too."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from claudestep.models import Operation
from core.repos.models import Repository
from dashboard.budgets.models import Budget
from dashboard.maintenance.upgrade import migrate

FIRST_RELEASE = [(app, "0001_initial") for app in ("budgets", "rollups", "claudestep")]


@pytest.fixture
def released(transactional_db):
    """The models of the first release, over tables that have its shape."""
    executor = MigrationExecutor(connection)
    executor.migrate(FIRST_RELEASE)
    yield executor.loader.project_state(FIRST_RELEASE).apps.get_model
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
