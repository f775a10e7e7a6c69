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
        note=redact(note),
    )
