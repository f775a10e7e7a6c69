from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of, require_admin
from core.alerts import channels
from core.alerts.forms import ChannelForm
from core.alerts.models import Kind, Topic
from core.alerts.sending import send_test
from core.alerts.watching import preview
from core.errors import Refused
from core.pages.once import once
from core.pages.rendering import render_page

ALERTS_PER_PAGE = 25


@require_safe
def channel_page(request: HttpRequest, channel_name: str) -> HttpResponse:
    channel = channels.channel_named(channel_name, by=actor_of(request))
    context = {
        "title": channel.name,
        "channel": channel,
        "reach": channels.reach_of(channel),
        "topics": [Topic(topic).label for topic in channel.topics],
        "previews": preview(channel),
        "page": Paginator(channel.alerts.all(), ALERTS_PER_PAGE).get_page(request.GET.get("page")),
        "lacks_mail_server": channel.kind == Kind.EMAIL and not settings.EMAIL_HOST,
        "lacks_public_url": not settings.PUBLIC_URL,
    }
    return render_page(request, "alerts/channel.html", context)


@sensitive_post_parameters()
def edit_channel(request: HttpRequest, channel_name: str = "") -> HttpResponse:
    actor = actor_of(request)
    require_admin(actor)
    channel = channels.channel_named(channel_name, by=actor) if channel_name else None
    form = ChannelForm(request.POST or None, instance=channel)
    if form.is_valid():
        try:
            return redirect(channels.save_channel(form, by=actor))
        except Refused as refusal:
            form.add_error(None, str(refusal))
    title = f"Settings of {channel_name}" if channel else "Add a channel"
    return render_page(request, "alerts/settings.html", {"title": title, "form": form, "name": channel_name})


@require_POST
def test(request: HttpRequest, channel_name: str) -> HttpResponse:
    channel = channels.channel_named(channel_name, by=actor_of(request))
    with once(request, otherwise=channel.get_absolute_url()):
        send_test(channel, by=actor_of(request))
    messages.success(request, f"A test was sent to {channel.destination}.")
    return redirect(channel)


@require_POST
def remove(request: HttpRequest, channel_name: str) -> HttpResponse:
    actor = actor_of(request)
    channels.remove_channel(channels.channel_named(channel_name, by=actor), by=actor)
    return redirect("alerts:channels")
