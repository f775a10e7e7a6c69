"""The ways an alert travels. Each can `render` one for a preview, and `send` it."""

from typing import Protocol

from core.alerts.models import Alert, Kind
from core.alerts.transports import mail, slack, webhook


class Transport(Protocol):
    def render(self, alert: Alert) -> str: ...

    def send(self, alert: Alert) -> None:
        """Raises `Unavailable` if another try may work, and `Refused` if it cannot."""


TRANSPORTS: dict[str, Transport] = {Kind.SLACK: slack, Kind.EMAIL: mail, Kind.WEBHOOK: webhook}
