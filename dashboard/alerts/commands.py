"""Adds `digest` to `signbook alerts`."""

from typing import Any

import click

from core.accounts.actors import COMMAND_LINE
from core.alerts.channels import channel_named
from core.alerts.commands import alerts
from core.terminal import say, spinner
from dashboard.alerts.digest import send_digest
from dashboard.reports.commands import date_options
from dashboard.reports.filters import Filters
from dashboard.rollups.services import refresh_now


@alerts.command()
@click.argument("name")
@date_options
def digest(name: str, **dates: Any) -> None:
    """Send the digest to a channel now."""
    channel, filters = channel_named(name, by=COMMAND_LINE), Filters.read(dates)
    with spinner("Adding up") as progress:
        refresh_now(channel.scope, progress)
    alert = send_digest(channel, filters, by=COMMAND_LINE)
    say(f"“{alert}” was sent to {channel.destination}.")
