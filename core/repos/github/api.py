from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.repos.github import services
from core.repos.github.checkup import Checkup, check_connection
from core.repos.github.models import Connection
from core.repos.github.schemas import AvailableOut, ConnectionOut, ConnectionSettings, Pick
from core.repos.models import Repository
from core.repos.schemas import RepositoryOut
from core.repos.sync.services import request_sync

router = Router()


@router.get("/github", response=list[ConnectionOut])
@paginate
def list_connections(request: HttpRequest) -> QuerySet[Connection]:
    require_admin(actor_of(request))
    return Connection.objects.prefetch_related("links")


@router.post("/github", response={201: ConnectionOut})
def add_connection(request: HttpRequest, body: ConnectionSettings) -> Status[Connection]:
    """Nothing is stored unless GitHub accepts the credentials."""
    return Status(201, services.save_connection(services.form_for(body.model_dump()), by=actor_of(request)))


@router.patch("/github/{connection}", response=ConnectionOut)
def change_connection(request: HttpRequest, connection: str, body: ConnectionSettings) -> Connection:
    form = services.form_for(body.model_dump(), _named(request, connection))
    return services.save_connection(form, by=actor_of(request))


@router.delete("/github/{connection}", response={204: None})
def delete_connection(request: HttpRequest, connection: str) -> Status[None]:
    services.remove_connection(_named(request, connection), by=actor_of(request))
    return Status(204, None)


@router.post("/github/{connection}/test", response=Checkup)
def run_checkup(request: HttpRequest, connection: str, full_name: str | None = None) -> Checkup:
    """Names each permission that is missing."""
    return check_connection(_named(request, connection), by=actor_of(request), full_name=full_name)


@router.get("/github/{connection}/repositories", response=list[AvailableOut])
@paginate
def list_available(request: HttpRequest, connection: str) -> list[Any]:
    return services.available_repositories(_named(request, connection), by=actor_of(request))


@router.post("/github/{connection}/repositories", response={201: RepositoryOut})
def pick_repository(request: HttpRequest, connection: str, body: Pick) -> Status[Repository]:
    """Connects it, and starts its first sync."""
    actor = actor_of(request)
    repository = services.connect_repository(_named(request, connection), body.full_name, by=actor)
    request_sync(repository, by=actor)
    return Status(201, repository)


def _named(request: HttpRequest, name: str) -> Connection:
    require_admin(actor_of(request))
    return services.connection_named(name)
