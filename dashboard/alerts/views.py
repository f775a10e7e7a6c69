from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of
from core.alerts.channels import channel_named
from core.pages.once import once
from core.pages.rendering import redirect_back
from dashboard.alerts.digest import send_digest
from dashboard.reports.filters import Filters


@require_POST
def send_digest_now(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    channel = channel_named(request.POST.get("channel", ""), by=actor)
    with once(request, otherwise=channel.get_absolute_url()):
        send_digest(channel, Filters.read(request.POST), by=actor)
    messages.success(request, f"The digest was sent to {channel.destination}.")
    return redirect_back(request)
