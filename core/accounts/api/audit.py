from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query, Router, Schema
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.accounts.audit_export import Format, export_events
from core.accounts.audit_search import AuditSearch
from core.accounts.models import AuditEvent

router = Router()


class AuditEventOut(Schema):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    repository: str
    note: str


@router.get("/audit", response=list[AuditEventOut])
@paginate
def list_audit_events(request: HttpRequest, search: Query[AuditSearch]) -> QuerySet[AuditEvent]:
    require_admin(actor_of(request))
    return search.filter(AuditEvent.objects.all())


@router.get("/audit/export")
def export_audit_events(
    request: HttpRequest, search: Query[AuditSearch], format: Format = "csv"
) -> StreamingHttpResponse:
    """Every matching event in one file."""
    require_admin(actor_of(request))
    return export_events(search.filter(AuditEvent.objects.all()), format)
