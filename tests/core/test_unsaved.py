import pytest
from django.utils import timezone

from claudestep.models import Operation, Project, ProjectFile, PullRequest, Task
from core.inserting import ROWS_PER_STATEMENT, create
from core.repos.models import Repository
from core.unsaved import unsaved
from learnings.recorder.models import Record
from tests.core.test_prepared import columns


@pytest.mark.parametrize("model", [Operation, ProjectFile, PullRequest, Record, Task])
def test_a_row_is_as_its_constructor_makes_it(model):
    assert columns(unsaved(model, gone=True)) == columns(model(gone=True))


def test_rows_share_no_default_that_can_change():
    first, second = unsaved(Record), unsaved(Record)
    first.superseded.append("a")
    assert second.superseded == []
    assert unsaved(Record, superseded=["b"]).superseded == ["b"]


def test_created_rows_learn_their_own_keys(db):
    repository, now = Repository.objects.create(name="app"), timezone.now()
    projects = [
        unsaved(Project, repository_id=repository.pk, name=f"{n} is 100%s", reviewers={"a": n}, synced_at=now)
        for n in range(ROWS_PER_STATEMENT + 2)
    ]
    create(projects)
    assert list(map(columns, projects)) == [columns(Project.objects.get(pk=one.pk)) for one in projects]
    assert not any(project._state.adding for project in projects)
