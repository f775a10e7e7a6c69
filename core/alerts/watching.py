"""Checks each channel for new events to send. Apps register a watcher for each topic."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from core.alerts.models import Alert, AlertMessage, Channel, Topic
from core.alerts.sending import raise_alert
from core.alerts.transports import TRANSPORTS

logger = logging.getLogger(__name__)

CHECK_EVERY = timedelta(seconds=30)
MOST_PER_CHECK = 10
"""Alerts per topic. The rest wait for the next check, which keeps a burst under Slack's rate limit."""
MOST_PREVIEWED = 3


@dataclass(frozen=True)
class Event:
    key: str
    """Identifies the event, so that each channel is told once."""
    compose: Callable[[], AlertMessage]
    """Writes the alert. It is called only if the channel has not been told yet."""
    outdates: Collection[str] = ()
    """Keys of milder events. Their alerts are withdrawn if they are still unsent when this one is raised."""
    outdated_by: Collection[str] = ()
    """Keys of graver events. A channel that has had one of them is not told of this one."""


@dataclass(frozen=True)
class Preview:
    topic: str
    title: str
    lines: list[str]
    payload: str


Watcher = Callable[[Channel], Iterable[Event]]
WATCHERS: dict[str, Watcher] = {}


def watcher(topic: Topic) -> Callable[[Watcher], Watcher]:
    """Registers a function that yields every current event in `channel.scope`, sent before or not."""

    def register(watch: Watcher) -> Watcher:
        WATCHERS[topic] = watch
        return watch

    return register


def check_due_channels() -> None:
    now = timezone.now()
    # A time far ahead was set by a clock that has since been put back.
    due = Channel.objects.filter(paused=False).exclude(
        next_check_at__gt=now, next_check_at__lte=now + 2 * CHECK_EVERY
    )
    for channel in due:
        if due.filter(pk=channel.pk).update(next_check_at=now + CHECK_EVERY):
            check_channel(channel)


def check_channel(channel: Channel) -> None:
    for topic in channel.topics:
        try:
            _raise_new_events(channel, topic)
        except Exception:
            logger.exception("Looking for %s alerts for the channel %s failed", topic, channel)


def preview(channel: Channel) -> list[Preview]:
    """What the channel would be sent if it had heard nothing yet."""
    previews = []
    for topic in channel.topics:
        for event in islice(WATCHERS[topic](channel), MOST_PREVIEWED):
            message = event.compose().tidied()
            payload = TRANSPORTS[channel.kind].render(
                Alert(channel=channel, topic=topic, content=asdict(message))
            )
            previews.append(Preview(topic, message.title, list(message.lines), payload))
    return previews


def _raise_new_events(channel: Channel, topic: str) -> None:
    events = list(WATCHERS[topic](channel))
    alerts = channel.alerts.filter(topic=topic)
    keys = {key for event in events for key in (event.key, *event.outdated_by)}
    told = set(alerts.filter(key__in=keys).values_list("key", flat=True))
    new = [event for event in events if told.isdisjoint([event.key, *event.outdated_by])]
    for event in new[:MOST_PER_CHECK]:
        message = event.compose()
        with transaction.atomic():
            # An admin may have narrowed the channel while the message was being composed.
            if Channel.objects.select_for_update().filter(pk=channel.pk, revision=channel.revision).exists():
                alerts.filter(key__in=event.outdates).withdraw()
                raise_alert(channel, topic, event.key, message)
