from django.utils import timezone

from claudestep.models import Project
from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from tests.learnings.agents.scripts import Script


def test_a_pull_request_opened_after_its_session_is_linked_by_the_next_import(db):
    repository, now = Repository.objects.create(name="shop", url="/shop"), timezone.now()
    early = Script("a", start=now, branch="tidy-1").reply()
    store_upload(repository, Upload([early.reduced()]), by=COMMAND_LINE)
    project = Project.objects.create(repository=repository, name="tidy")
    project.pull_requests.create(number=12, branch="tidy-1", created_at=now)
    store_upload(repository, Upload([Script("b").reply().reduced()]), by=COMMAND_LINE)
    assert dict(repository.sessions.values_list("key", "pull_request")) == {"a": 12, "b": None}
