from typing import Annotated

from django.db.models import Q
from ninja import Field, FilterLookup, FilterSchema
from pydantic import AwareDatetime

from core.accounts.models import AuditEvent

# PostgreSQL cannot compare text that holds a NUL.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=500)]


class AuditSearch(FilterSchema):
    q: Text | None = Field(None, description="Words that must all occur, in any column.")
    actor: Text | None = None
    action: Text | None = None
    repository: Text | None = None
    since: Annotated[AwareDatetime | None, FilterLookup("at__gte")] = None
    until: Annotated[AwareDatetime | None, FilterLookup("at__lt")] = None

    def filter_q(self, words: str | None) -> Q:
        return Q(*(_in_any_column(word) for word in (words or "").split()))

    def filter_repository(self, name: str | None) -> Q:
        return Q() if name is None else of_repository(name)


def of_repository(name: str) -> Q:
    """Its whole trail. A former name that nothing has taken since finds the events of that time."""
    return Q(filed_under=name) if AuditEvent.objects.filter(filed_under=name).exists() else Q(repository=name)


def _in_any_column(word: str) -> Q:
    return Q(*((f"{column}__icontains", word) for column in AuditEvent.SEARCHED), _connector=Q.OR)
