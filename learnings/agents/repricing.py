"""An admin's own prices, and working out every cost again from the stored tokens."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import transaction

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.batching import batched
from core.errors import NotFound
from core.jobs.kinds import Progress, job
from core.jobs.models import Job
from core.jobs.queueing import enqueue
from core.pages.forms import require_valid
from core.repos.models import Repository
from core.text.wording import count
from learnings.agents import ledgers
from learnings.agents.models import Price, Session

JOB_KEY = "session-costs"
SESSIONS_PER_TRANSACTION = 100


class PriceForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Price
        fields = ["model", "input", "output", "cache_write", "cache_write_1h", "cache_read"]


@transaction.atomic
def set_price(model: str, rates: Mapping[str, Any], *, by: Actor) -> Job:
    require_admin(by)
    form = PriceForm({**rates, "model": model}, instance=Price.objects.filter(model=model).first())
    require_valid(form)
    price = form.save()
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
    return f"${price.input.normalize():f} in and ${price.output.normalize():f} out, per million tokens"


def request_recompute(*, by: Actor) -> Job:
    require_admin(by)
    return enqueue(recompute, key=JOB_KEY)


@job("recompute session costs")
def recompute(progress: Progress) -> int:
    done = 0
    for repository in Repository.objects.all():
        for batch in batched(repository.sessions.values_list("pk", flat=True), SESSIONS_PER_TRANSACTION):
            with ledgers.locked(repository):
                ledgers.recost(list(Session.objects.filter(pk__in=batch)))
            done += len(batch)
            progress(count(done, "session"))
    return done
