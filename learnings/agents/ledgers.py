"""Keeps sessions' messages and results, and the charges worked out from them. Callers hold `locked`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from operator import attrgetter

import msgspec
from django.db import connection
from django.db.models import Exists, OuterRef
from django.utils import timezone

from core.inserting import update
from core.money import as_stored
from core.repos.models import Repository
from learnings.agents import costing
from learnings.agents.costing import Ledger
from learnings.agents.models import TOKEN_KINDS, Charge, Message, Price, Result, Session
from learnings.agents.prices import PriceList
from learnings.agents.reports import MessageReport, ResultReport, SessionReport
from learnings.agents.signals import charges_changed
from learnings.recorder import storing

COLUMNS = MessageReport.__struct_fields__
COST_FIELDS = [*(f"tokens_{kind}" for kind in TOKEN_KINDS), "cost_usd", "lower_bound", "unpriced"]


@contextmanager
def locked(repository: Repository) -> Iterator[None]:
    """One transaction at a time for a repository. It is the recorder's lock, as imports write records too."""
    with storing.locked(repository):
        yield


def add(reports: Sequence[SessionReport], sessions: Mapping[str, Session]) -> None:
    """Merges the reports into their sessions, and works out the cost of every session that this affects."""
    ledgers = _load(sessions.values())
    changed: dict[tuple[int, str], MessageReport] = {}
    for report in reports:
        pk = sessions[report.key].pk
        known = ledgers[pk].messages
        for message in report.messages:
            earlier = known.get(message.key)
            merged = earlier.merge(message) if earlier else message
            if merged != earlier:
                known[message.key] = changed[pk, message.key] = merged
        for result in report.results:
            _add_result(pk, ledgers[pk], result)
    _write_messages(changed)
    _recost(list(sessions.values()), ledgers)


def recost(sessions: Sequence[Session]) -> None:
    """For sessions of one repository, after a price or the time zone has changed."""
    _recost(sessions, _load(sessions))


def _recost(sessions: Sequence[Session], ledgers: dict[int, Ledger]) -> None:
    if not sessions:
        return
    repository = sessions[0].repository_id
    sharers = _sharers(repository, ledgers)
    # These may have just lost a replayed message to one of `sessions`, or won one.
    others = list(Session.objects.filter(pk__in=sharers.keys() - ledgers.keys()))
    for pk, found in _sharers(repository, [session.pk for session in others]).items():
        sharers[pk] |= found
    ledgers |= _load(Session.objects.filter(pk__in=sharers.keys() - ledgers.keys()))
    prices = PriceList({price.model: price.rates for price in Price.objects.all()})
    zone, affected = timezone.get_default_timezone(), [*sessions, *others]
    rows: list[Charge] = []
    for session in affected:
        charges = costing.charges(
            ledgers[session.pk], [ledgers[pk] for pk in sharers[session.pk]], prices, zone
        )
        own = [_row(session, charge) for charge in charges]
        _total(session, own)
        rows += own
    replaced = Charge.objects.filter(session__in=affected)
    days = {*replaced.values_list("day", flat=True).distinct(), *(row.day for row in rows)}
    charges_changed.send(Charge, repository_id=repository, days=days)
    replaced.delete()
    Charge.objects.bulk_create(rows)
    update(affected, COST_FIELDS)


def _load(sessions: Iterable[Session]) -> dict[int, Ledger]:
    ledgers = {
        session.pk: Ledger(
            session.key, int(session.started_at.timestamp()), int(session.ended_at.timestamp())
        )
        for session in sessions
    }
    for pk, *values in Message.objects.filter(session__in=ledgers).values_list("session", *COLUMNS):
        ledgers[pk].messages[values[0]] = MessageReport(*values)
    for pk, report in Result.objects.filter(session__in=ledgers).values_list("session", "report"):
        ledgers[pk].results.append(msgspec.convert(report, ResultReport))
    return ledgers


def _sharers(repository: int, sessions: Collection[int]) -> defaultdict[int, set[int]]:
    """For each message of `sessions` that another session holds too, who shares it with whom."""
    elsewhere = Message.objects.filter(key=OuterRef("key")).exclude(session=OuterRef("session"))
    shared = Message.objects.filter(Exists(elsewhere), session__in=list(sessions)).values("key")
    holders = defaultdict(set)
    # The repository is checked here, so that the database can only start from the index of keys.
    for key, pk, owner in Message.objects.filter(key__in=shared).values_list(
        "key", "session", "session__repository"
    ):
        if owner == repository:
            holders[key].add(pk)
    sharers: defaultdict[int, set[int]] = defaultdict(set)
    for group in {frozenset(group) for group in holders.values() if len(group) > 1}:
        for pk in group:
            sharers[pk] |= group - {pk}
    return sharers


def _add_result(session: int, ledger: Ledger, result: ResultReport) -> None:
    earlier = next((known for known in ledger.results if known.key == result.key), None)
    if earlier:
        # The same line can come once in its stream and once saved alone.
        messages = list(dict.fromkeys(earlier.messages + result.messages))
        result = msgspec.structs.replace(
            earlier, messages=messages, follows=earlier.follows or result.follows
        )
        ledger.results.remove(earlier)
    ledger.results.append(result)
    if result != earlier:
        defaults = {"report": msgspec.to_builtins(result)}
        Result.objects.update_or_create(session_id=session, key=result.key, defaults=defaults)


def _write_messages(messages: Mapping[tuple[int, str], MessageReport]) -> None:
    """Plain SQL: a large import has 100,000 of these, and model instances would dominate its time."""
    session, key, *rest = names = [connection.ops.quote_name(name) for name in ("session_id", *COLUMNS)]
    places = ", ".join(["%s"] * len(names))
    updates = ", ".join(f"{name} = excluded.{name}" for name in rest)
    statement = (
        f"INSERT INTO {Message._meta.db_table} ({', '.join(names)}) VALUES ({places}) "
        f"ON CONFLICT ({key}, {session}) DO UPDATE SET {updates}"
    )
    with connection.cursor() as cursor:
        rows = [(pk, *msgspec.structs.astuple(message)) for (pk, _), message in messages.items()]
        cursor.executemany(statement, rows)


def _row(session: Session, charge: costing.Charge) -> Charge:
    return Charge(
        session=session,
        repository_id=session.repository_id,
        day=charge.day,
        model=charge.model,
        branch=charge.branch or session.branch,
        source=charge.source,
        cost_usd=as_stored(charge.cost),
        lower_bound=charge.lower_bound,
        **{f"tokens_{kind}": getattr(charge.tokens, kind) for kind in TOKEN_KINDS},
    )


def _total(session: Session, charges: Sequence[Charge]) -> None:
    for kind in TOKEN_KINDS:
        setattr(session, f"tokens_{kind}", sum(map(attrgetter(f"tokens_{kind}"), charges)))
    known = [charge.cost_usd for charge in charges if charge.cost_usd is not None]
    session.cost_usd = sum(known, Decimal(0)) if known else None
    session.unpriced = len(known) < len(charges)
    session.lower_bound = any(charge.lower_bound for charge in charges)
