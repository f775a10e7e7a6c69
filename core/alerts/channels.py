"""Adding, changing and removing channels. All of it is for admins."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Case, F, OuterRef, QuerySet, Subquery, TextField, Value, When
from django.forms import model_to_dict
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.alerts.forms import ChannelForm
from core.alerts.models import Alert, Channel, Topic
from core.errors import NotFound
from core.pages.forms import require_valid
from core.repos.models import Repository


def all_channels(*, by: Actor) -> QuerySet[Channel]:
    """Each has `last_error`: why the latest alert that was tried has not gone out, or empty if it has."""
    require_admin(by)
    tried = Alert.objects.filter(channel=OuterRef("pk")).exclude(sent_at=None, error="")
    latest = tried.values(
        cause=Case(When(sent_at=None, then="error"), default=Value(""), output_field=TextField())
    )[:1]
    return Channel.objects.prefetch_related("repositories").annotate(last_error=Subquery(latest))


def failing_channels(*, by: Actor) -> QuerySet[Any]:
    channels: QuerySet[Any] = all_channels(by=by)
    return channels.filter(paused=False, last_error__gt="")


def channel_named(name: str, *, by: Actor) -> Channel:
    if found := all_channels(by=by).filter(name=name).first():
        return found
    raise NotFound(f"There is no alert channel called {name}.")


def form_for(values: Mapping[str, Any], channel: Channel | None = None) -> ChannelForm:
    """Binds the form for the API or a command. Repositories go by name, and None keeps a value."""
    channel = channel or Channel(topics=Topic.values)
    given = {name: value for name, value in values.items() if value is not None}
    if given.get("repositories"):
        given["repositories"] = [Repository.objects.named(name) for name in given["repositories"]]
        given.setdefault("all_repositories", False)
    elif given.get("all_repositories"):
        given["repositories"] = []
    return ChannelForm(model_to_dict(channel, ChannelForm.Meta.fields) | given, instance=channel)


@transaction.atomic
def save_channel(form: ChannelForm, *, by: Actor) -> Channel:
    require_admin(by)
    require_valid(form)
    action = "alert channel changed" if form.instance.pk else "alert channel added"
    channel = form.save_changes()
    Channel.objects.filter(pk=channel.pk).update(revision=F("revision") + 1, next_check_at=timezone.now())
    channel.refresh_from_db()
    # Unsent alerts may be about a repository that was taken off. The next check raises the others again.
    channel.alerts.withdraw()
    note = f"To {channel.destination}: {', '.join(channel.topics)}. About: {reach_of(channel)}."
    audit(by, action, channel, note=note + (" Paused." if channel.paused else ""))
    return channel


@transaction.atomic
def remove_channel(channel: Channel, *, by: Actor) -> None:
    require_admin(by)
    audit(by, "alert channel removed", channel)
    channel.delete()


def reach_of(channel: Channel) -> str:
    names = ", ".join(repository.name for repository in channel.repositories.all())
    return "all repositories" if channel.all_repositories else names or "no repository"
