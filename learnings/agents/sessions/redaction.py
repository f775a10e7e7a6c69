"""Redacts what is already stored by today's rules: failures and records first, then whatever quotes them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import msgspec
from django.db import connection
from django.db.models import Model, Q, QuerySet

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.models import AuditEvent
from core.alerts.models import Alert
from core.batching import batched
from core.errors import Unavailable
from core.repos.models import Repository
from learnings.agents.client.failures import excerpts
from learnings.agents.client.failures.retries import describe_fix
from learnings.agents.models import Failure
from learnings.agents.sessions.failures import fill
from learnings.privacy import records, words
from learnings.recorder.models import Epic, ImportedPattern, PatternKey, Record, Sighting
from learnings.recorder.patterns import grouping
from learnings.recorder.patterns.regrouping import regroup
from learnings.recorder.records.storage import locked
from learnings.signs.backlog.entries import generate_id
from learnings.signs.models import WORDING, Backlog, Decision, Sign, Status
from learnings.signs.review.fields import set_fields

BATCH = 100
RECORD_SECTIONS = ("failure", "resolution", "classification", "earlier_resolutions")
# Too short to be worth a search, or a part of a number or a time.
COMMONPLACE = re.compile(r".{0,3}|\d{0,5}|\d+T\d+|\d+Z")

Row = TypeVar("Row", bound=Model)


@dataclass
class Redacted:
    changed: Counter[str] = field(default_factory=Counter)
    """How many rows, by what they are."""
    signs: list[str] = field(default_factory=list)
    """Signs that quote a removed value, and are for a person to edit."""


def redact_stored(repository: Repository, *, dry_run: bool, by: Actor) -> Redacted:
    """Running it again changes nothing."""
    require_admin(by)
    redaction = _Redaction(repository, dry_run)
    redaction.run()
    if redaction.result.changed and not dry_run:
        note = ", ".join(f"{kind}: {number:,}" for kind, number in redaction.result.changed.items())
        audit(by, "stored text redacted", repository, repository=repository, note=note)
    return redaction.result


def erase_old_text() -> None:
    """SQLite keeps replaced text in its free pages and its write-ahead log until the file is rebuilt."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise Unavailable(
            "The rows are redacted, but another process is reading the database, so its files still hold "
            "old text. Stop the server, and run this again."
        )


class _Redaction:
    def __init__(self, repository: Repository, dry_run: bool) -> None:
        self.repository, self.dry_run = repository, dry_run
        self.result = Redacted()
        self.removed: set[str] = set()
        self.kept = set(words.ATOM.findall(repository.name))
        self.fixes: dict[int, dict[str, str]] = {}
        """For the record of each session's failure: its fix in today's words, by its stored words."""
        self.lost_lines: dict[int, list[str]] = {}
        """For each draft, the lines that left its source's error altogether."""

    def run(self) -> None:
        repository = self.repository
        failures = Failure.objects.filter(repository=repository)
        self._rewrite("failures", failures, self._failure)
        self._rewrite("records", repository.records.all(), self._record)
        sightings = Sighting.objects.filter(repository=repository)
        self._rewrite("copies of record files", sightings, self._sighting)
        drafts = repository.signs.filter(Q(is_draft=True) | Q(entry_text=""))
        self._rewrite("signs' sources", drafts, lambda sign: {"source": self._sourced(sign)})
        self.removed = {
            value
            for value in self.removed - self.kept
            if not (COMMONPLACE.fullmatch(value) or words.is_known(value))
        }
        self.removed |= {value.lower() for value in self.removed}  # As in a sign's id.
        if not self.dry_run:
            regroup(repository)
        self._rewrite_quotations()
        signs = repository.signs.exclude(pk__in=self._own_drafts())
        quoted = signs.values_list("ref", "entry_text", *WORDING).iterator()
        self.result.signs = [ref for ref, *texts in quoted if self._without_values(texts) != texts]

    def _rewrite_quotations(self) -> None:
        repository, drafts = self.repository, self._own_drafts()
        trail = AuditEvent.objects.filter(
            filed_under=repository.name, action__regex="^(pattern|cascade|sign) "
        )
        self._rewrite("drafts", drafts, self._draft)
        self._rewrite("patterns' keys", PatternKey.objects.filter(repository=repository), self._key)
        for kind, rows, columns in (
            ("patterns", repository.patterns.all(), ("masked", "name", "prevention_rule")),
            ("drafts' evidence", repository.signs.exclude(lesson=""), ("grounds",)),
            ("drafts' history", Decision.objects.filter(sign__in=drafts), ("changes",)),
            ("epic reports", Epic.objects.filter(repository=repository), ("final_report",)),
            ("alerts", Alert.objects.all(), ("content",)),
            ("audit events", trail, ("subject", "note")),
        ):
            self._rewrite(kind, rows, partial(self._quoting, columns=columns))
        imported = ImportedPattern.objects.filter(source__repository=repository)
        self._rewrite("imported patterns", imported, _imported)

    def _rewrite(self, kind: str, rows: QuerySet[Row], values: Callable[[Row], dict[str, Any]]) -> None:
        """Gives each row its new `values`, in short transactions so that the server can go on working."""
        for batch in batched(list(rows.values_list("pk", flat=True)), BATCH):
            with self._locked():
                stored = {row["id"]: row for row in rows.model._base_manager.filter(pk__in=batch).values()}
                for row in rows.model._base_manager.filter(pk__in=batch):
                    changed = {name: new for name, new in values(row).items() if new != stored[row.pk][name]}
                    if changed:
                        self.result.changed[kind] += 1
                    if changed and not self.dry_run:
                        rows.model._base_manager.filter(pk=row.pk).update(**changed)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self.dry_run:
            yield
            return
        with locked(self.repository):
            Backlog.lock(self.repository)
            yield

    def _failure(self, row: Failure) -> dict[str, Any]:
        old = row.as_report()
        fill(row, old)
        self._compare(
            [old.command, old.error, msgspec.to_builtins(old.fix)], [row.command, row.error, row.fix]
        )
        if row.record_id:
            self.fixes[row.record_id] = {describe_fix(old): row.fix_in_words}
        row.fix = json.loads(json.dumps(row.fix))  # Tuples become lists, as in the stored row.
        names = ("command", "fix", "folder", "findings", "teaches", "rule")
        # An old error that was cleared stays empty.
        return {name: getattr(row, name) for name in names} | {"error": old.error and row.error}

    def _record(self, record: Record) -> dict[str, Any]:
        fixes = self.fixes.get(record.pk, {})

        def section(stated: Any) -> Any:
            if not stated:
                return stated
            fix = fixes.get(stated.get("action"))
            is_current = stated.get("action") in fixes.values()
            return records.redacted(stated) | (
                {"action": fix or stated["action"]} if fix or is_current else {}
            )

        new = {name: section(getattr(record, name)) for name in ("failure", "resolution", "classification")}
        new["earlier_resolutions"] = [section(earlier) for earlier in record.earlier_resolutions]
        if fixes:  # As the import would send it today.
            new["failure"]["context"] |= _call_context(record.context)
        self._compare([getattr(record, name) for name in RECORD_SECTIONS], list(new.values()))
        return new

    def _sighting(self, sighting: Sighting) -> dict[str, Any]:
        sections = {"resolution": sighting.resolution, "classification": sighting.classification}
        new = {name: section and records.redacted(section) for name, section in sections.items()}
        self._compare(sections, new)
        return new

    def _sourced(self, sign: Sign) -> dict[str, Any]:
        source = records.redacted(sign.source)
        if sign.is_draft:
            source |= _call_context(sign.source)
            lines = (line.replace("`", "'").rstrip(".") for line in sign.source.get("error", "").splitlines())
            self.lost_lines[sign.pk] = [line for line in lines if line[:15] not in source["error"]]
        self._compare(sign.source, source)
        return source

    def _own_drafts(self) -> QuerySet[Sign]:
        """Those that Signbook worded, and that nobody has edited or approved."""
        unapproved = Status.PENDING, Status.REJECTED, Status.WITHDRAWN
        drafts = self.repository.signs.filter(is_draft=True, status__in=unapproved)
        return drafts.exclude(decisions__action="edited")

    def _draft(self, sign: Sign) -> dict[str, Any]:
        text = self._quoting(sign, WORDING)
        for line in self.lost_lines.get(sign.pk, ()):
            text["problem"] = text["problem"].replace(f" with `{self._without_values(line)}`", "")
        if not self.dry_run and "title" in set_fields(sign, text):
            taken = {known for both in self.repository.signs.values_list("name", "ref") for known in both}
            sign.name = sign.ref = generate_id(sign.title, taken)
        return text | {"edits": sign.edits, "name": sign.name, "ref": sign.ref}

    def _key(self, key: PatternKey) -> dict[str, Any]:
        text = self._without_values(key.text)
        is_renamed = key.is_name and text != key.text and not grouping.pattern_named(key.repository_id, text)
        return {"text": text, "digest": grouping.name_digest(text) if is_renamed else key.digest}

    def _quoting(self, row: Model, columns: tuple[str, ...]) -> dict[str, Any]:
        return {column: self._without_values(getattr(row, column)) for column in columns}

    def _without_values(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_values(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without_values(item) for item in value]
        return words.without(self.removed, value) if isinstance(value, str) else value

    def _compare(self, old: Any, new: Any) -> None:
        """Notes the words that were removed, to look for them in what quotes this row."""
        if old != new:
            self.removed.update(_atoms(old))
        self.kept.update(_atoms(new))


def _call_context(context: dict[str, Any]) -> dict[str, Any]:
    """The texts of a tool call, as a record or a draft's source holds them."""
    tool, place = str(context.get("tool", "")), "file" if "file" in context else "command"
    call = excerpts.call_excerpt(tool, {"command": context.get(place), "path": context.get(place)}, "")
    error = excerpts.error_excerpt(tool, {"command": context.get(place)}, str(context.get("error", "")), "")
    return {key: text for key, text in ((place, call), ("error", error)) if key in context and tool}


def _imported(row: ImportedPattern) -> dict[str, Any]:
    stated = {key: row.shared[key] for key in ("pattern", "prevention_rule") if key in row.shared}
    fixes = records.redacted({"action": row.shared.get("fixes", [])})["action"]
    return {"shared": row.shared | records.redacted(stated) | ({"fixes": fixes} if fixes else {})}


def _atoms(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from words.ATOM.findall(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _atoms(item)
