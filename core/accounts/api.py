from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema
from ninja.pagination import paginate

from core.accounts.actors import Actor, actor_of, require_admin
from core.accounts.models import AuditEvent, Role

router = Router()


class Caller(Schema):
    name: str
    role: Role


class AuditEventOut(Schema):
    at: datetime
    actor: str
    action: str
    subject: str
    repository: str
    note: str


@router.get("/me", response=Caller)
def who_am_i(request: HttpRequest) -> Actor:
    return actor_of(request)


@router.get("/audit", response=list[AuditEventOut])
@paginate
def list_audit_events(request: HttpRequest) -> QuerySet[AuditEvent]:
    require_admin(actor_of(request))
    return AuditEvent.objects.all()
