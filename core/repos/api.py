from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.errors import NotFound
from core.jobs.models import Job
from core.jobs.queueing import retry
from core.repos.models import Delivery, Repository, SourceFile
from core.repos.publish.services import request_publish
from core.repos.publish.state import PublishState, publish_state
from core.repos.queries import visible_repositories
from core.repos.schemas import (
    Confirmation,
    DeliveryOut,
    FileOut,
    JobOut,
    RepositoryOut,
    RepositorySettings,
    WriteStateOut,
)
from core.repos.services import form_for, remove_repository, save_repository
from core.repos.sync.history import confirm_history
from core.repos.sync.services import request_sync

router = Router()
ANY_HEAD = Confirmation()


@router.get("/repos", response=list[RepositoryOut])
@paginate
def list_repositories(request: HttpRequest) -> QuerySet[Repository]:
    return visible_repositories(request).prefetch_related("groups")


@router.post("/repos", response={201: RepositoryOut})
def connect_repository(request: HttpRequest, body: RepositorySettings) -> Status[Repository]:
    """Checks that the remote answers, stores it, and starts the first sync."""
    return Status(201, _save(request, body, None))


@router.get("/repos/{name}", response=RepositoryOut)
def get_repository(request: HttpRequest, name: str) -> Repository:
    return visible_repositories(request).named(name)


@router.patch("/repos/{name}", response=RepositoryOut)
def change_repository(request: HttpRequest, name: str, body: RepositorySettings) -> Repository:
    return _save(request, body, visible_repositories(request).named(name))


@router.delete("/repos/{name}", response={204: None})
def delete_repository(request: HttpRequest, name: str) -> Status[None]:
    remove_repository(visible_repositories(request).named(name), by=actor_of(request))
    return Status(204, None)


@router.get("/repos/{name}/files", response=list[FileOut])
@paginate
def list_files(request: HttpRequest, name: str) -> QuerySet[SourceFile]:
    """Each file that was read, with its problems. An empty `branch` is the default one."""
    return visible_repositories(request).named(name).files.all()


@router.get("/repos/{name}/deliveries", response=list[DeliveryOut])
@paginate
def list_deliveries(request: HttpRequest, name: str) -> QuerySet[Delivery]:
    return visible_repositories(request).named(name).deliveries.all()


@router.get("/repos/{name}/status", response=WriteStateOut)
def get_write_state(request: HttpRequest, name: str) -> PublishState:
    """Where decisions stand on their way to the default branch, as of the last sync."""
    return publish_state(visible_repositories(request).named(name))


@router.post("/repos/{name}/confirm", response={202: JobOut})
def confirm(request: HttpRequest, name: str, body: Confirmation = ANY_HEAD) -> Status[Job]:
    """Accepts the unrelated history that the repository's address now holds, and syncs it."""
    repository = visible_repositories(request).named(name)
    confirm_history(repository, by=actor_of(request), seen=body.head)
    return Status(202, request_sync(repository, by=actor_of(request)))


@router.post("/repos/{name}/sync", response={202: JobOut})
def sync_repository(request: HttpRequest, name: str) -> Status[Job]:
    return Status(202, request_sync(visible_repositories(request).named(name), by=actor_of(request)))


@router.post("/repos/{name}/apply", response={202: JobOut})
def apply_now(request: HttpRequest, name: str) -> Status[Job]:
    """Writes what is decided, without the usual wait."""
    return Status(202, request_publish(visible_repositories(request).named(name), by=actor_of(request)))


@router.get("/repos/{name}/jobs/{int:job_id}", response=JobOut)
def get_job(request: HttpRequest, name: str, job_id: int) -> Job:
    key = visible_repositories(request).named(name).job_key
    return _job(Job.objects.filter(key=key), job_id)


@router.get("/jobs", response=list[JobOut])
@paginate
def list_jobs(request: HttpRequest) -> QuerySet[Job]:
    require_admin(actor_of(request))
    return Job.objects.all()


@router.post("/jobs/{int:job_id}/retry", response={202: JobOut})
def retry_job(request: HttpRequest, job_id: int) -> Status[Job]:
    require_admin(actor_of(request))
    return Status(202, retry(_job(Job.objects.all(), job_id), by=actor_of(request)))


def _job(jobs: QuerySet[Job], job_id: int) -> Job:
    if found := jobs.filter(pk=job_id).first():
        return found
    raise NotFound(f"There is no job {job_id}.")


def _save(request: HttpRequest, body: RepositorySettings, repository: Repository | None) -> Repository:
    actor = actor_of(request)
    require_admin(actor)
    saved = save_repository(form_for(body.form_values(), repository), by=actor)
    request_sync(saved, by=actor)
    return saved
