"""An admin's own prices, and working out every cost again from the stored tokens."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.batching import batched
from core.errors import NotFound
from core.jobs.kinds import Progress, job_kind
from core.jobs.models import Job
from core.jobs.queueing import enqueue
from core.pages.forms import require_valid
from core.repos.models import Repository
from core.text.wording import count
from learnings.agents.cost import storage
from learnings.agents.models import Price, Session
from learnings.recorder.records.storage import locked

JOB_KEY = "session-costs"
SESSIONS_PER_TRANSACTION = 100
RATE_NAMES = {
    "input": "input",
    "output": "output",
    "cache_write": "cache write",
    "cache_write_1h": "one-hour cache write",
    "cache_read": "cache read",
}


class PriceForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Price
        fields = ["model", *RATE_NAMES]


def set_price(model: str, rates: Mapping[str, Any], *, by: Actor) -> Job:
    """Adds or replaces the model's price, from rates that are not yet validated."""
    require_admin(by)
    with transaction.atomic():
        form = PriceForm({**rates, "model": model}, instance=Price.objects.filter(model=model).first())
        require_valid(form)
        return save_price(form.instance, by=by)


@transaction.atomic
def save_price(price: Price, *, by: Actor) -> Job:
    require_admin(by)
    price.save()
    audit(by, "model price set", price, note=describe(price))
    return request_recompute(by=by)


@transaction.atomic
def remove_price(model: str, *, by: Actor) -> Job:
    require_admin(by)
    if not Price.objects.filter(model=model).delete()[0]:
        raise NotFound(f"No price has been set for {model}.")
    audit(by, "model price deleted", model)
    return request_recompute(by=by)


def describe(price: Price) -> str:
    """Every rate, with those that nobody stated marked as assumed."""

    def rate(name: str) -> str:
        note = " (assumed)" if name in price.assumed else ""
        return f"{RATE_NAMES[name]} ${getattr(price.rates, name).normalize():f}{note}"

    return "Per million tokens: " + ", ".join(map(rate, RATE_NAMES))


def request_recompute(*, by: Actor) -> Job:
    require_admin(by)
    return enqueue(recompute, key=JOB_KEY)


@job_kind("recompute session costs")
def recompute(progress: Progress) -> int:
    return _recost(Session.objects.all(), progress)


def recost_outdated(progress: Progress) -> None:
    """After an upgrade or a restore. A migration marks the sessions, as it cannot run today's code."""
    if (outdated := Session.objects.filter(cost_outdated=True)).exists():
        progress("Working out the cost of stored sessions again.")
        _recost(outdated, lambda step: None)


def _recost(sessions: QuerySet[Session], progress: Progress) -> int:
    done = 0
    for repository in Repository.objects.all():
        chosen = sessions.filter(repository=repository).values_list("pk", flat=True)
        for batch in batched(chosen, SESSIONS_PER_TRANSACTION):
            with locked(repository):
                storage.recost(list(Session.objects.filter(pk__in=batch)))
            done += len(batch)
            progress(count(done, "session"))
    return done
