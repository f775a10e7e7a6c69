from django.utils import timezone

from claudestep.models import Project
from core.inserting import ROWS_PER_STATEMENT, create
from core.repos.models import Repository
from tests.core.test_prepared import columns


def test_created_rows_learn_their_own_keys(db):
    repository, now = Repository.objects.create(name="app"), timezone.now()
    projects = [
        Project(repository_id=repository.pk, name=f"{n} is 100%s", reviewers={"a": n}, synced_at=now)
        for n in range(ROWS_PER_STATEMENT + 2)
    ]
    create(projects)
    assert list(map(columns, projects)) == [columns(Project.objects.get(pk=one.pk)) for one in projects]
    assert not any(project._state.adding for project in projects)
