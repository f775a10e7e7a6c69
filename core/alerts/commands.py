import sys
from dataclasses import asdict
from typing import Any

import click

from core.accounts.actors import COMMAND_LINE
from core.alerts import channels, watching
from core.alerts.api import ChannelOut
from core.alerts.models import Channel, Kind, Topic
from core.alerts.sending import send_test
from core.terminal import json_option, print_json, print_table, say


@click.group()
def alerts() -> None:
    """Set up, preview and test the channels that alerts go to."""


@alerts.command("set")
@click.argument("name")
@click.option("--kind", type=click.Choice(Kind.values), help="Slack, unless you say otherwise.")
@click.option("--url-stdin", is_flag=True, help="Read the URL, and on a second line a webhook's secret.")
@click.option("--to", "recipients", metavar="ADDRESSES", multiple=True, help="E-mail addresses. Repeatable.")
@click.option("--topic", "topics", type=click.Choice(Topic.values), multiple=True, help="By default, all.")
@click.option("--repo", "repositories", metavar="NAME", multiple=True, help="Repeatable.")
@click.option("--all-repos", "all_repositories", is_flag=True, default=None, help="Restricted ones too.")
@click.option("--pause/--resume", "paused", default=None)
def set_channel(name: str, url_stdin: bool, recipients: tuple[str, ...], **options: Any) -> None:
    """Add a channel, or change the settings that you name."""
    values = {option: None if value == () else value for option, value in options.items()}
    if recipients:
        values["recipients"] = ",".join(recipients)
    if url_stdin:
        values |= {"url": sys.stdin.readline(), "secret": sys.stdin.readline()}
    form = channels.form_for(values | {"name": name}, Channel.objects.filter(name=name).first())
    channel = channels.save_channel(form, by=COMMAND_LINE)
    say(f"{channel} hears about {channels.reach_of(channel)}. Try it with: signbook alerts test {channel}")


@alerts.command("list")
@json_option
def list_channels(as_json: bool) -> None:
    """List the channels."""
    found = channels.all_channels(by=COMMAND_LINE)
    if as_json:
        print_json([ChannelOut.from_orm(channel).model_dump() for channel in found])
        return
    print_table(
        ["Name", "Kind", "To", "Topics", "Repositories", "State"],
        (
            [one, one.kind, one.destination, ", ".join(one.topics), channels.reach_of(one), _state(one)]
            for one in found
        ),
        empty="No channels yet. Add one with: signbook alerts set NAME --url-stdin --all-repos",
    )


@alerts.command()
@click.argument("name")
@json_option
def preview(name: str, as_json: bool) -> None:
    """Show what a channel would be sent now, and send nothing."""
    previews = watching.preview(channels.channel_named(name, by=COMMAND_LINE))
    if as_json:
        print_json([asdict(one) for one in previews])
    else:
        say("\n\n".join("\n  ".join([one.title, *one.lines]) for one in previews) or "Nothing to tell.")


@alerts.command()
@click.argument("name")
def test(name: str) -> None:
    """Send a test to a channel."""
    channel = channels.channel_named(name, by=COMMAND_LINE)
    send_test(channel, by=COMMAND_LINE)
    say(f"A test was sent to {channel.destination}.")


@alerts.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a channel and its history."""
    channels.remove_channel(channels.channel_named(name, by=COMMAND_LINE), by=COMMAND_LINE)
    say(f"Removed {name}.")


def _state(channel: Channel) -> str:
    return "paused" if channel.paused else vars(channel)["last_error"] or "on"
