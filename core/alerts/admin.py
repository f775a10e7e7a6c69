"""The list of channels. A channel's own page and settings are in `views`."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from core.accounts.actors import actor_of
from core.accounts.admin_base import AdminsOnly
from core.alerts.channels import all_channels, reach_of
from core.alerts.models import Channel
from core.pages.templatetags.signbook import badge
from core.text.hidden import reveal
from core.text.wording import shortened


@admin.register(Channel)
class ChannelAdmin(AdminsOnly):
    opens_own_page = True
    empty_message = (
        "Signbook can tell Slack, a mailbox or a webhook about budgets, cascades, failing syncs and waiting "
        "signs, and send a digest every Monday."
    )
    list_display = ["name", "kind", "goes_to", "hears", "about", "state"]
    list_filter = ["kind", "paused"]
    search_fields = ["name", "recipients", "host"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        return all_channels(by=actor_of(request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_administer_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("alerts:add")

    def goes_to(self, channel: Channel) -> str:
        return shortened(channel.destination, 60)

    @admin.display(description="Topics")
    def hears(self, channel: Channel) -> str:
        return ", ".join(channel.topics)

    def about(self, channel: Channel) -> str:
        return shortened(reach_of(channel), 80)

    def state(self, channel: Any) -> str:
        if channel.paused or not channel.last_error:
            return badge("paused") if channel.paused else badge("on", "good")
        cause = shortened(reveal(channel.last_error), 140)
        return format_html('{} <span class="sb-muted sb-small">{}</span>', badge("failing", "bad"), cause)
