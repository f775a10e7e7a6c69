"""Keeps one source of cost for each run of a pull request, so that no work is counted twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal

from claudestep.formats.entries import OperationEntry
from claudestep.formats.metadata import OperationKey
from claudestep.models import CostSource, Operation, PullRequest
from claudestep.sync.rows import Rows
from core.money import as_stored

UNKNOWN_RUN = 0
BEST_FIRST = CostSource.values
MEASURES = (
    "model",
    "tokens_input",
    "tokens_output",
    "tokens_cache_read",
    "tokens_cache_write",
    "duration_seconds",
)

Entries = Mapping[OperationKey, OperationEntry]


class Costs:
    def __init__(self, pulls: Iterable[PullRequest]) -> None:
        """The pull requests must be of one project."""
        numbers = {pull.pk: pull.number for pull in pulls if pull.pk}
        self._rows = Rows(
            Operation.objects.filter(pull_request__in=numbers).order_by(), known_empty=not numbers
        )
        self._of: dict[int, dict[OperationKey, Operation]] = defaultdict(dict)
        for row in self._rows:
            self._of[numbers[row.pull_request_id]][row.run_id, row.type, row.occurrence] = row
        self._new: list[tuple[PullRequest, Operation]] = []

    def record(self, pull: PullRequest, source: str, entries: Entries) -> None:
        """Stores each run of `entries`, unless a better source has it."""
        runs: dict[int, dict[OperationKey, OperationEntry]] = defaultdict(dict)
        for key, entry in entries.items():
            runs[key[0]][key] = entry
        stored = self._of[pull.number]
        for run, run_entries in runs.items():
            if self._displace_rivals(stored, source, run, run_entries):
                for key, entry in run_entries.items():
                    _update(stored.get(key) or self._add(pull, source, key), entry, pull)
        known = [row.cost_usd for row in stored.values() if row.cost_usd is not None]
        pull.cost_usd = sum(known, Decimal(0)) if known else None
        sources = (row.source for row in stored.values() if row.cost_usd is not None)
        pull.cost_source = min(sources, key=BEST_FIRST.index, default="")

    def mark_unlisted(self, pull: PullRequest, listed: Entries) -> None:
        """What leaves the metadata was spent all the same, so it still counts."""
        for key, row in self._of[pull.number].items():
            row.gone = row.source == CostSource.METADATA and key not in listed

    def touched(self) -> list[Operation]:
        return self._rows.touched()

    def save(self) -> None:
        """After the pull requests have been saved."""
        for pull, row in self._new:
            row.pull_request_id = pull.pk
        self._rows.save()

    def _displace_rivals(
        self, stored: dict[OperationKey, Operation], source: str, run: int, new: Entries
    ) -> bool:
        """Whether the new entries should be stored. If so, removes what they replace."""
        # Where either side does not know its run, it may be the same work.
        rivals = {
            key: row
            for key, row in stored.items()
            if row.source != source and (row.run_id == run or UNKNOWN_RUN in (row.run_id, run))
        }
        if rivals:
            standing = _standing(source, any(entry.cost_usd for entry in new.values()))
            if any(_standing(row.source, bool(row.cost_usd)) > standing for row in rivals.values()):
                return False
        if source != CostSource.METADATA:
            # An artifact or a comment is the whole account of its run, and the latest one stands.
            earlier = {key: row for key, row in stored.items() if (row.source, row.run_id) == (source, run)}
            written = max(filter(None, (entry.created_at for entry in new.values())), default=None)
            if written and any(row.created_at > written for row in earlier.values()):
                return False
            rivals |= {key: row for key, row in earlier.items() if key not in new}
        for key in rivals:
            self._rows.remove(stored.pop(key))
        return True

    def _add(self, pull: PullRequest, source: str, key: OperationKey) -> Operation:
        row = self._rows.add(run_id=key[0], type=key[1], occurrence=key[2], source=source)
        self._of[pull.number][key] = row
        self._new.append((pull, row))
        return row


def _standing(source: str, has_cost: bool) -> tuple[bool, int]:
    return has_cost, -BEST_FIRST.index(source)


def _update(row: Operation, entry: OperationEntry, pull: PullRequest) -> None:
    if entry.cost_usd is not None:
        row.cost_usd = as_stored(entry.cost_usd)
    for name in MEASURES:
        setattr(row, name, getattr(entry, name))
    row.created_at = entry.created_at or pull.created_at
    row.unknown_fields = entry.unknown_fields or None
