"""Raising an alert, and the job that sends it."""

import uuid
from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.alerts.models import TEST_TOPIC, Alert, AlertMessage, Channel
from core.alerts.transports import TRANSPORTS
from core.alerts.transports.http import LONGEST_WAIT, asked_to_wait
from core.errors import Refused
from core.jobs.kinds import Postponed, Progress, job_kind
from core.jobs.queueing import enqueue
from core.jobs.running import run_now
from core.text.redaction import redact

BY_HAND = "by hand "
"""Starts the key of an alert that somebody is waiting for, and that is therefore never put off."""


@transaction.atomic
def raise_alert(channel: Channel, topic: str, key: str, message: AlertMessage) -> None:
    """Stores the alert and queues its sending, unless the channel has had this event."""
    alert, is_new = channel.alerts.get_or_create(
        topic=topic, key=key, defaults={"content": asdict(message.tidied())}
    )
    if is_new:
        enqueue(send_alert, key=channel.job_key, alert_id=alert.pk)


def send_test(channel: Channel, *, by: Actor) -> Alert:
    lines = [f"{by.name} tested the channel {channel}. Alerts will arrive like this one."]
    message = AlertMessage("A test from Signbook", lines, channel.get_absolute_url())
    return send_now(channel, TEST_TOPIC, message, action="alert channel tested", by=by)


def send_now(channel: Channel, topic: str, message: AlertMessage, *, action: str, by: Actor) -> Alert:
    """Sends at once and once only, so that the caller learns the result. `action` goes in the audit trail."""
    require_admin(by)
    with transaction.atomic():
        key = f"{BY_HAND}{uuid.uuid4().hex}"
        alert = channel.alerts.create(topic=topic, key=key, content=asdict(message.tidied()))
        audit(by, action, channel)
    run_now(send_alert, key=f"{channel.job_key}:test", alert_id=alert.pk)
    alert.refresh_from_db()
    return alert


# With the queue's backoff, twelve attempts outlast an outage of nearly four hours.
@job_kind("send alert", attempts=12)
def send_alert(progress: Progress, alert_id: int) -> None:
    unsent = Alert.objects.filter(pk=alert_id, sent_at=None)
    alert = unsent.select_related("channel").first()
    if alert is None:
        return
    try:
        _deliver(alert)
    except Refused as refusal:
        unsent.update(error=redact(str(refusal)), accepted=alert.accepted)
        # A postponed job uses up no attempt, so give up once the alert is a day old.
        may_wait = not alert.key.startswith(BY_HAND) and timezone.now() < alert.raised_at + LONGEST_WAIT
        if isinstance(refusal, Postponed) and not may_wait:
            raise Refused(str(refusal)) from refusal
        raise
    unsent.update(sent_at=timezone.now(), error="", accepted=alert.accepted)


def _deliver(alert: Alert) -> None:
    """A receiver's Retry-After holds back every alert of its channel."""
    channel = alert.channel
    if channel.wait_until and channel.wait_until > timezone.now():
        raise asked_to_wait(channel.host, channel.wait_until)
    try:
        TRANSPORTS[channel.kind].send(alert)
    except Postponed as wait:
        Channel.objects.filter(pk=channel.pk).update(wait_until=wait.until)
        raise
