"""Stores sessions' messages and results, and works out their charges. Callers hold the repository's lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from operator import attrgetter

import msgspec
from django.db.models import Exists, OuterRef
from django.utils import timezone

from core.inserting import insert_objects, insert_raw, update, update_values
from core.money import as_stored
from learnings.agents.cost import runs
from learnings.agents.cost.causes import CAUSE_COLUMNS
from learnings.agents.cost.charges import Amount, amounts_of
from learnings.agents.cost.mistakes import COSTED_KINDS, Span, Timeline
from learnings.agents.cost.prices import PriceList
from learnings.agents.cost.runs import SessionUsage
from learnings.agents.models import TOKEN_KINDS, Charge, Failure, Link, Message, Price, Result, Session
from learnings.agents.protocol import REPEATED, MessageReport, ResultReport, SessionReport
from learnings.agents.signals import charges_changed
from learnings.recorder.models import LOSSES, Record
from learnings.recorder.patterns.grouping import recount_losses

COLUMNS = MessageReport.__struct_fields__
COST_FIELDS = [
    *(f"tokens_{kind}" for kind in TOKEN_KINDS),
    "cost_usd",
    "lower_bound",
    "unpriced",
    "cost_outdated",
    *CAUSE_COLUMNS.values(),
    "calls",
    "mean_context",
    "compactions",
    "carrying_usd",
]


def store_usage(reports: Sequence[SessionReport], sessions: Mapping[str, Session]) -> None:
    """Merges the reports into their sessions, and works out the cost of every session that this affects."""
    usages = _load(sessions.values())
    changed: dict[tuple[int, str], MessageReport] = {}
    results: dict[tuple[int, str], ResultReport] = {}
    for report in reports:
        pk = sessions[report.key].pk
        known = usages[pk].messages
        for message in report.messages:
            earlier = known.get(message.key)
            merged = earlier.merge(message) if earlier else message
            if merged != earlier:
                known[message.key] = changed[pk, message.key] = merged
        for result in report.results:
            if added := _add_result(usages[pk], result):
                results[pk, added.key] = added
    _write_messages(changed)
    _write_results(results)
    for pk, usage in usages.items():
        _drop_repeated_ids(pk, usage)
    _recost(list(sessions.values()), usages)


def recost(sessions: Sequence[Session]) -> None:
    """For sessions of one repository, after a price or the time zone has changed."""
    _recost(sessions, _load(sessions))


def timeline_of(session: Session) -> tuple[Timeline, SessionUsage]:
    """The calls that the session pays for, each at its price, and all that it holds."""
    [family] = _families(session.repository_id, [session.pk])
    usages = _load(Session.objects.filter(pk__in=family))
    amounts = amounts_of(list(usages.values()), _prices(), timezone.get_default_timezone())
    return _timeline(amounts[usages[session.pk]]), usages[session.pk]


def _prices() -> PriceList:
    return PriceList({price.model: price.rates for price in Price.objects.all()})


def _timeline(amounts: Iterable[Amount]) -> Timeline:
    return Timeline(calls for amount in amounts for calls in amount.calls)


def _recost(sessions: Sequence[Session], usages: dict[int, SessionUsage]) -> None:
    if not sessions:
        return
    repository = sessions[0].repository_id
    _write_links(usages)
    families = _families(repository, usages.keys())
    # These may have just lost a message or a part of their total to one of `sessions`, or won one.
    others = list(Session.objects.filter(pk__in={pk for family in families for pk in family} - usages.keys()))
    usages |= _load(others)
    prices = _prices()
    amounts: dict[SessionUsage, list[Amount]] = {}
    for family in families:
        amounts |= amounts_of([usages[pk] for pk in family], prices, timezone.get_default_timezone())
    affected, rows = [*sessions, *others], []
    for session in affected:
        usage = usages[session.pk]
        own = [_charge(session, amount, usage) for amount in amounts[usage]]
        _total(session, own)
        _describe_calls(session, usage, amounts[usage])
        rows += own
    replaced = Charge.objects.filter(session__in=affected)
    days = {*replaced.values_list("day", flat=True).distinct(), *(row.day for row in rows)}
    charges_changed.send(Charge, repository_id=repository, days=days)
    replaced.delete()
    insert_objects(Charge, rows)
    update(affected, COST_FIELDS)
    _cost_failures({session.pk: amounts[usages[session.pk]] for session in affected})


def _load(sessions: Iterable[Session]) -> dict[int, SessionUsage]:
    usages = {
        session.pk: SessionUsage(
            session.key, int(session.started_at.timestamp()), int(session.ended_at.timestamp())
        )
        for session in sessions
    }
    for pk, *values in Message.objects.filter(session__in=usages).values_list("session", *COLUMNS):
        usages[pk].messages[values[0]] = MessageReport(*values)
    for pk, report in Result.objects.filter(session__in=usages).values_list("session", "report"):
        usages[pk].results.append(msgspec.convert(report, ResultReport))
    return usages


def _families(repository: int, sessions: Collection[int]) -> set[frozenset[int]]:
    """The sessions, each with all that it continues or that continue it, however indirectly."""
    family_of = {pk: frozenset([pk]) for pk in sessions}
    unsearched = set(sessions)
    while unsearched:
        groups, searched = _related(repository, unsearched), set(family_of)
        for group in groups:
            joined = group.union(*(family_of.get(pk, ()) for pk in group))
            family_of |= dict.fromkeys(joined, joined)
        unsearched = family_of.keys() - searched
    return set(family_of.values())


def _related(repository: int, sessions: Collection[int]) -> set[frozenset[int]]:
    """Groups that have a message or a link in common with one of `sessions`."""
    elsewhere = Message.objects.filter(key=OuterRef("key")).exclude(session=OuterRef("session"))
    shared = Message.objects.filter(Exists(elsewhere), session__in=sessions).values("key")
    seeker = Link.objects.filter(key=OuterRef("key"), sought=True)
    sought = Link.objects.filter(Exists(seeker), session__in=sessions).values("key")
    holders = defaultdict(set)
    for rows in Message.objects.filter(key__in=shared), Link.objects.filter(key__in=sought):
        # The repository is checked here, so that the database can only start from the index of keys.
        for key, pk, owner in rows.values_list("key", "session", "session__repository"):
            if owner == repository:
                holders[key].add(pk)
    return {frozenset(group) for group in holders.values() if len(group) > 1}


def _write_links(usages: Mapping[int, SessionUsage]) -> None:
    with_totals = {pk: usage for pk, usage in usages.items() if usage.results}
    Link.objects.filter(session__in=with_totals).delete()
    Link.objects.bulk_create(
        Link(session_id=pk, key=key, sought=sought)
        for pk, usage in with_totals.items()
        for key, sought in runs.links(usage)
    )


def _drop_repeated_ids(session: int, usage: SessionUsage) -> None:
    """Once the replies that shared an id have keys of their own, the bare id stands for none of them."""
    repeated = {key.rpartition(REPEATED)[0] for key in usage.messages if REPEATED in key}
    if bare := repeated & usage.messages.keys():
        Message.objects.filter(session=session, key__in=bare).delete()
        usage.messages = {key: message for key, message in usage.messages.items() if key not in bare}


def _add_result(usage: SessionUsage, result: ResultReport) -> ResultReport | None:
    """Returns what has to be stored, if anything."""
    earlier = next((known for known in usage.results if known.key == result.key), None)
    if earlier:
        result = earlier.merge(result)
        usage.results.remove(earlier)
    usage.results.append(result)
    return None if result == earlier else result


def _write_results(results: Mapping[tuple[int, str], ResultReport]) -> None:
    rows = (
        Result(session_id=pk, key=key, report=msgspec.to_builtins(result))
        for (pk, key), result in results.items()
    )
    Result.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["session", "key"], update_fields=["report"]
    )


def _write_messages(messages: Mapping[tuple[int, str], MessageReport]) -> None:
    """Plain SQL: a large import has 100,000 of these, and model instances would dominate its time."""
    rows = [(pk, *msgspec.structs.astuple(message)) for (pk, _), message in messages.items()]
    insert_raw(Message, ("session_id", *COLUMNS), rows, key=("session_id", COLUMNS[0]))


def _charge(session: Session, amount: Amount, usage: SessionUsage) -> Charge:
    split = amount.split(usage.cold)
    return Charge(
        session=session,
        repository_id=session.repository_id,
        day=amount.bucket.day,
        model=amount.bucket.model,
        branch=amount.bucket.branch or session.branch,
        source=amount.source,
        cost_usd=as_stored(amount.cost),
        lower_bound=amount.lower_bound,
        **{f"tokens_{kind}": getattr(amount.tokens, kind) for kind in TOKEN_KINDS},
        **{column: split.get(cause) for cause, column in CAUSE_COLUMNS.items()},
    )


def _total(session: Session, charges: Sequence[Charge]) -> None:
    for kind in TOKEN_KINDS:
        setattr(session, f"tokens_{kind}", sum(map(attrgetter(f"tokens_{kind}"), charges)))
    for column in ("cost_usd", *CAUSE_COLUMNS.values()):
        known = [cost for cost in map(attrgetter(column), charges) if cost is not None]
        setattr(session, column, sum(known, Decimal(0)) if known else None)
    session.cost_outdated = False
    session.unpriced = any(charge.cost_usd is None for charge in charges)
    session.lower_bound = any(charge.lower_bound for charge in charges)


def _describe_calls(session: Session, usage: SessionUsage, amounts: Sequence[Amount]) -> None:
    groups = [calls for amount in amounts for calls in amount.calls]
    main = [message for calls in groups for message in calls.messages if not message.thread]
    session.calls = len(main)
    session.mean_context = sum(message.read for message in main) // (len(main) or 1)
    is_told = all(message.thread is not None for message in main)
    session.compactions = sum(message.compacted for message in main) if main and is_told else None
    carrying = [cost for calls in groups if (cost := calls.carrying(usage.cold)) is not None]
    session.carrying_usd = sum(carrying, Decimal(0)) if carrying else None


def _cost_failures(amounts: Mapping[int, list[Amount]]) -> None:
    """Gives these sessions' failures, and their records, the cost and time of getting to a fix."""
    rows = Failure.objects.filter(session__in=amounts, kind__in=COSTED_KINDS).order_by("key")
    failures = defaultdict(list)
    for row in rows.values_list(
        *("pk", "session", "message", "at", "subagent", "fix_message", "fix", "cost_usd", "seconds"),
        *("record", "record__pattern", "record__cost_usd"),
        named=True,
    ):
        failures[row.session].append(row)
    changed, records, patterns = [], [], set()
    for session, own in failures.items():
        spans = [
            Span(
                row.message,
                row.at and int(row.at.timestamp()),
                row.subagent,
                row.fix_message,
                (row.fix or {}).get("at"),
            )
            for row in own
        ]
        for row, loss in zip(own, _timeline(amounts[session]).losses(spans), strict=True):
            is_new = (row.cost_usd, row.seconds) != (loss.cost_usd, loss.seconds)
            if is_new:
                changed.append((loss.cost_usd, loss.seconds, row.pk))
            if row.record and (is_new or row.record__cost_usd != loss.cost_usd):
                records.append((loss.cost_usd, loss.seconds, row.record))
                patterns.add(row.record__pattern)
    update_values(Failure, list(LOSSES), changed)
    update_values(Record, list(LOSSES), records)
    recount_losses(patterns)
