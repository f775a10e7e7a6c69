"""Stores what each source says a pull request's runs cost, and picks the one that counts for each run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from claudestep.formats.entries import OperationEntry
from claudestep.formats.metadata import ListedPullRequest, OperationKey
from claudestep.models import UNKNOWN_RUN, CostSource, LeftOut, Operation, PullRequest
from claudestep.sync.tracking import TrackedRows
from core.money import as_stored

BEST_FIRST = CostSource.values

Entries = Mapping[OperationKey, OperationEntry]
Stored = dict[OperationKey, Operation]


class Costs:
    def __init__(self, pulls: Iterable[PullRequest]) -> None:
        """The pull requests must belong to one project."""
        numbers = {pull.pk: pull.number for pull in pulls if pull.pk}
        stored = Operation.objects.filter(pull_request__in=numbers) if numbers else Operation.objects.none()
        self._rows = TrackedRows(stored.order_by(), known_empty=not numbers)
        self._of: dict[int, dict[str, Stored]] = defaultdict(lambda: defaultdict(dict))
        for row in self._rows:
            self._of[numbers[row.pull_request_id]][row.source][row.run_id, row.type, row.occurrence] = row
        self._new: list[tuple[PullRequest, Operation]] = []

    def record_metadata(self, pull: PullRequest, listed: ListedPullRequest) -> None:
        """The file is the truth: an operation that it no longer lists here is dropped."""
        self._store(pull, CostSource.METADATA, listed.operations)
        for key, row in self._of[pull.number][CostSource.METADATA].items():
            if key in listed.operations:
                row.gone, row.left_out = False, ""
            elif listed.is_complete:
                row.gone, row.left_out = True, LeftOut.DROPPED
        self._choose_sources(pull)

    def record_run(self, pull: PullRequest, source: str, run: int, entries: Entries) -> None:
        """Stores an artifact's or comment's operations. They replace that source's older ones for the run."""
        stored = self._of[pull.number][source]
        earlier = {key: row for key, row in stored.items() if row.run_id == run}
        written = max(filter(None, (entry.created_at for entry in entries.values())), default=None)
        if not entries or (written and any(row.created_at > written for row in earlier.values())):
            return
        for key in earlier.keys() - entries.keys():
            self._rows.remove(stored.pop(key))
        self._store(pull, source, entries)
        self._choose_sources(pull)

    def mark_gone(self, pull: PullRequest) -> None:
        """For a pull request that has left the metadata. What it cost was spent, so it still counts."""
        for row in self._of[pull.number][CostSource.METADATA].values():
            row.gone = True

    def touched(self) -> list[Operation]:
        return self._rows.touched()

    def save(self) -> None:
        """Call it after the pull requests have been saved."""
        for pull, row in self._new:
            row.pull_request_id = pull.pk
        self._rows.save()

    def _store(self, pull: PullRequest, source: str, entries: Entries) -> None:
        stored = self._of[pull.number][source]
        for key, entry in entries.items():
            if key not in stored:
                stored[key] = self._rows.add(run_id=key[0], type=key[1], occurrence=key[2], source=source)
                self._new.append((pull, stored[key]))
            _update(stored[key], entry, pull)

    def _choose_sources(self, pull: PullRequest) -> None:
        """Counts each run by its best source with a cost. The others are kept, should that be corrected."""
        by_source_and_run: dict[tuple[str, int], list[Operation]] = defaultdict(list)
        for source, stored in self._of[pull.number].items():
            for row in stored.values():
                if row.left_out != LeftOut.DROPPED:
                    by_source_and_run[source, row.run_id].append(row)
        chosen: list[tuple[str, int]] = []
        for source, run in sorted(by_source_and_run, key=lambda key: _rank(by_source_and_run[key])):
            # Where either side does not know its run, it may be the same work.
            outranked = any(
                better != source and (its_run == run or UNKNOWN_RUN in (its_run, run))
                for better, its_run in chosen
            )
            if not outranked:
                chosen.append((source, run))
            for row in by_source_and_run[source, run]:
                row.left_out = LeftOut.OUTRANKED if outranked else ""


def _rank(rows: list[Operation]) -> tuple[bool, int]:
    return not any(row.cost_usd for row in rows), BEST_FIRST.index(rows[0].source)


def _update(row: Operation, entry: OperationEntry, pull: PullRequest) -> None:
    # A null corrects the cost to unknown. A missing or unreadable one leaves the last good value.
    if "cost_usd" in entry.model_fields_set:
        row.cost_usd = as_stored(entry.cost_usd)
    row.model, row.duration_seconds = entry.model, entry.duration_seconds
    row.tokens_input, row.tokens_output = entry.tokens_input, entry.tokens_output
    row.tokens_cache_read, row.tokens_cache_write = entry.tokens_cache_read, entry.tokens_cache_write
    row.created_at = entry.created_at or pull.created_at
    row.unknown_fields = entry.unknown_fields or None
