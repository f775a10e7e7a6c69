from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.alerts import channels
from core.alerts.models import Alert, Channel, Kind, Topic
from core.alerts.sending import send_test
from core.alerts.watching import Preview, preview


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


router = Router()


@router.get("/channels", response=list[ChannelOut])
@paginate
def list_channels(request: HttpRequest) -> QuerySet[Channel]:
    return channels.all_channels(by=actor_of(request))


@router.post("/channels", response={201: ChannelOut})
def add_channel(request: HttpRequest, body: ChannelSettings) -> Status[Channel]:
    require_admin(actor_of(request))
    return Status(201, channels.save_channel(channels.form_for(body.model_dump()), by=actor_of(request)))


@router.patch("/channels/{channel_name}", response=ChannelOut)
def change_channel(request: HttpRequest, channel_name: str, body: ChannelSettings) -> Channel:
    form = channels.form_for(body.model_dump(), _named(request, channel_name))
    return channels.save_channel(form, by=actor_of(request))


@router.delete("/channels/{channel_name}", response={204: None})
def delete_channel(request: HttpRequest, channel_name: str) -> Status[None]:
    channels.remove_channel(_named(request, channel_name), by=actor_of(request))
    return Status(204, None)


@router.get("/channels/{channel_name}/preview", response=list[Preview])
def preview_channel(request: HttpRequest, channel_name: str) -> list[Preview]:
    """What it would be sent now, if it had heard nothing yet. Sends nothing."""
    return preview(_named(request, channel_name))


@router.post("/channels/{channel_name}/test", response=AlertOut)
def test_channel(request: HttpRequest, channel_name: str) -> Alert:
    return send_test(_named(request, channel_name), by=actor_of(request))


@router.get("/channels/{channel_name}/alerts", response=list[AlertOut])
@paginate
def list_alerts(request: HttpRequest, channel_name: str) -> QuerySet[Alert]:
    return _named(request, channel_name).alerts.all()


def _named(request: HttpRequest, name: str) -> Channel:
    return channels.channel_named(name, by=actor_of(request))
