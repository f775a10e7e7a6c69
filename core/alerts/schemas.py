from datetime import datetime
from uuid import UUID

from ninja import Field, Schema

from core.alerts.models import Channel, Kind, Topic


class ChannelSettings(Schema):
    """What is left out stays as it is."""

    name: str | None = None
    kind: Kind | None = None
    url: str | None = None
    secret: str | None = None
    recipients: str | None = None
    topics: list[Topic] | None = None
    all_repositories: bool | None = None
    repositories: list[str] | None = None
    paused: bool | None = None


class ChannelOut(Schema):
    name: str
    kind: str
    destination: str
    topics: list[str]
    all_repositories: bool
    repositories: list[str]
    paused: bool
    last_error: str | None = None

    @staticmethod
    def resolve_repositories(channel: Channel) -> list[str]:
        return [repository.name for repository in channel.repositories.all()]


class AlertOut(Schema):
    id: UUID = Field(alias="public_id")
    topic: str
    title: str = Field(alias="message.title")
    lines: list[str] = Field(alias="message.lines")
    raised_at: datetime
    sent_at: datetime | None
    error: str
    state: str
