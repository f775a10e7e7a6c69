from dataclasses import dataclass
from functools import lru_cache

from django.db.models import IntegerField, OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils import timezone

from core.accounts.actors import Actor, actor_of
from core.jobs.models import Job, State
from core.prepared import Prepared
from core.repos.models import Repository, RepositoryQuerySet, SourceFile
from core.repos.publish.state import publish_state
from core.text.problems import describe
from core.text.wording import count


def visible_repositories(request: HttpRequest) -> RepositoryQuerySet:
    return Repository.objects.visible_to(actor_of(request))


def visible_repository(request: HttpRequest, name: str) -> Repository:
    """`visible_repositories(request).named(name)`, several times faster, for agents' busiest routes."""
    actor = actor_of(request)
    found = _named_for(actor, actor.is_narrowed, actor.sees_everything).objects(name)
    return found[0] if found else visible_repositories(request).named(name)


@lru_cache(maxsize=512)
def _named_for(actor: Actor, is_narrowed: bool, sees_everything: bool) -> Prepared[Repository]:
    """Caches the SQL, not its result. The flags are in the key because equal actors can differ in them."""
    return Prepared(lambda name: Repository.objects.visible_to(actor).filter(name=name))


def with_problem_count(repositories: RepositoryQuerySet) -> RepositoryQuerySet:
    files = SourceFile.objects.filter(repository=OuterRef("pk")).order_by().values("repository")
    total = Subquery(files.annotate(total=Sum("problem_count")).values("total"), IntegerField())
    return repositories.annotate(problem_count=Coalesce(total, 0))


@dataclass(frozen=True)
class Health:
    label: str
    tone: str
    cause: str = ""
    """Why it fails, if it does."""


def health_of(repository: Repository) -> Health:
    """The repository must come from `with_problem_count`."""
    if repository.sync_error:
        return Health("failing", "bad", repository.sync_error)
    if repository.write_error and (error := publish_state(repository).error):
        return Health("cannot write", "bad", error)
    if repository.synced_at is None:
        return Health("not synced yet", "")
    problems = vars(repository)["problem_count"] + len(repository.sync_warnings)
    return Health(count(problems, "problem"), "warning") if problems else Health("healthy", "good")


def warnings_of(repository: Repository) -> list[str]:
    """Everything that the last sync has to say, a line each."""
    return [
        *repository.sync_warnings,
        *(
            describe(file.path, problem["line"], problem["message"])
            for file in repository.files.filter(problem_count__gt=0)
            for problem in file.problems
        ),
    ]


def work_in_progress(repository: Repository) -> Job | None:
    """The job that is running on the repository, or else the one about to."""
    jobs = Job.objects.filter(
        key=repository.job_key, state__in=[State.RUNNING, State.QUEUED], run_at__lte=timezone.now()
    )
    return jobs.order_by("-state", "run_at").first()
