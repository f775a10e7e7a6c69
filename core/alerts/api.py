from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.alerts import channels
from core.alerts.models import Alert, Channel
from core.alerts.schemas import AlertOut, ChannelOut, ChannelSettings
from core.alerts.sending import send_test
from core.alerts.watching import Preview, preview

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
