from core.accounts.actors import Actor
from core.accounts.models import AuditEvent
from core.text.redaction import redact


def audit(by: Actor, action: str, subject: object, *, repository: object = "", note: str = "") -> None:
    """Call it inside the transaction that makes the change. `action` reads like "sign approved"."""
    AuditEvent.objects.create(
        actor=by.name,
        action=action,
        subject=redact(str(subject)),
        repository=str(repository),
        filed_under=str(repository),
        note=redact(note),
    )


def audit_rename(by: Actor, repository: object, *, old_name: str) -> None:
    """Files the repository's events under its new name, so that its trail stays in one piece.

    The events of a removed repository that once had the old name stay where they are.
    """
    events = AuditEvent.objects.filter(filed_under=old_name)
    if removal := events.filter(action="repository removed").first():
        events = events.filter(pk__gt=removal.pk)
    events.update(filed_under=str(repository))
    audit(by, "repository renamed", repository, repository=repository, note=f"It was called {old_name}.")
