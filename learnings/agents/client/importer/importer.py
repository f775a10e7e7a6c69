"""One import: finds what is new, reduces it, and uploads each session to its repository."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from core.batching import batched
from core.text.limits import MEGABYTE
from core.text.problems import describe
from core.text.redaction import redact
from core.text.wording import shortened
from learnings.agents.client.importer.bookmarks import Bookmark, Bookmarks
from learnings.agents.client.importer.destinations import Destination
from learnings.agents.client.importer.workers import Unread, reading
from learnings.agents.client.readers import files
from learnings.agents.client.readers.files import Cursor, Reduced
from learnings.agents.client.repositories import identity, repository_of
from learnings.agents.protocol import NAME_CHARS, SessionReport, Upload

RECEIPTS_PER_CALL = 500
UPLOAD_BYTES = 2 * MEGABYTE


@dataclass(frozen=True)
class Options:
    repository: str | None = None
    """If None, each session goes to the repository of its folder."""
    run_id: str = ""
    branch: str = ""
    pull_request: int | None = None
    again: bool = False
    titles: bool = False
    claims: bool = True
    """Whether `repository` takes every session, or only those of its own folders."""
    person: str = ""


@dataclass
class Summary:
    files_read: int = 0
    files_unchanged: int = 0
    bytes_read: int = 0
    sessions: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By repository. One with only unchanged files has an empty set."""
    left_over: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Sessions that match no repository, by folder."""
    other_agents: Counter[str] = field(default_factory=Counter)
    """Files that were skipped, by the name of the agent that wrote them."""
    warnings: list[str] = field(default_factory=list)


class Importer:
    def __init__(
        self,
        destination: Destination,
        options: Options,
        *,
        instead_of_sending: Callable[[str, Upload], None] | None = None,
    ) -> None:
        self.destination, self.options, self.instead_of_sending = destination, options, instead_of_sending
        self.summary = Summary()
        # With other options, the same file has something new to say.
        scope = (destination.name, options.repository, options.run_id, options.branch, options.pull_request)
        marks = ["titles"] * options.titles + ["its own"] * bool(options.repository and not options.claims)
        marks += [f"of {options.person}"] * bool(options.person)
        self._bookmarks = Bookmarks(repr((*scope, *marks)))
        self._waiting: defaultdict[str, list[SessionReport]] = defaultdict(list)
        self._waiting_bytes = 0
        self._waiting_files: dict[Path, tuple[Cursor, set[str]]] = {}
        self._earlier: dict[Path, Bookmark] = {}

    def run(
        self,
        paths: Sequence[Path],
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        *,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Summary:
        """`meanwhile` runs once the workers have started to read, and before anything is sent."""
        unread = self._unread(files.find(paths, self._cannot_read))
        total = sum(file.size for file in unread)
        with reading(unread, lambda done: on_progress(done, total)) as outcomes:
            meanwhile()
            for path, outcome in outcomes:
                if isinstance(outcome, str):
                    self.summary.warnings.append(f"{path}: {outcome}")
                else:
                    self._take(path, outcome)
                if self._waiting_bytes >= UPLOAD_BYTES * 0.8:
                    self._flush()
        self._flush()
        return self.summary

    def _unread(self, paths: list[Path]) -> list[Unread]:
        self._earlier = {} if self.options.again else self._valid_bookmarks(paths)
        unread = []
        for path in paths:
            try:
                status = path.stat()
            except OSError as error:
                self._cannot_read(error)
                continue
            bookmark = self._earlier.get(path)
            if bookmark and bookmark.cursor.is_current(status):
                self.summary.files_unchanged += 1
            else:
                unread.append(Unread(path, bookmark.cursor if bookmark else None, status.st_size))
        return unread

    def _valid_bookmarks(self, paths: list[Path]) -> dict[Path, Bookmark]:
        bookmarks = self._bookmarks.load(paths)
        receipts = sorted({receipt for bookmark in bookmarks.values() for receipt in bookmark.receipts})
        held: dict[str, str] = {}
        for batch in batched(receipts, RECEIPTS_PER_CALL):
            held |= self.destination.held(batch)
        for repository in held.values():
            self.summary.sessions.setdefault(repository, set())
        return {path: bookmark for path, bookmark in bookmarks.items() if bookmark.receipts <= held.keys()}

    def _take(self, path: Path, reduced: Reduced) -> None:
        summary = self.summary
        if reduced.other_agent:
            summary.other_agents[reduced.other_agent] += 1
            return
        summary.files_read += 1
        summary.bytes_read += reduced.bytes_read
        summary.warnings += [
            describe(str(path), problem.line, problem.message) for problem in reduced.problems
        ]
        repositories: set[str] = set()
        is_complete = True
        for session in _with_titles(reduced) if self.options.titles else reduced.sessions:
            folder = reduced.cursor.state.roots.get(session.key, "")
            named = self.options.repository
            claimant = named if self.options.claims else None
            slug = session.pull_request_repository or reduced.slugs.get(session.key, "")
            repository = claimant or repository_of(folder, slug, self._connected)
            if repository is None or (named and repository != named):
                if not named:
                    summary.left_over[folder].add(session.key)
                is_complete = False
                continue
            session.run_id = self.options.run_id
            session.branch = session.branch or self.options.branch
            session.pull_request = session.pull_request or self.options.pull_request
            summary.sessions[repository].add(session.key)
            repositories.add(repository)
            self._waiting[repository].append(session)
            self._waiting_bytes += size(session)
        if is_complete and path.is_file():  # A pipe has no place to come back to.
            self._waiting_files[path] = reduced.cursor, repositories

    def _flush(self) -> None:
        """Bookmarks move only after their sessions are stored, so an interrupted import loses nothing."""
        receipts: dict[str, str] = {}
        for repository, reports in self._waiting.items():
            for upload in uploads(reports):
                upload.person = self.options.person
                if self.instead_of_sending:
                    self.instead_of_sending(repository, upload)
                else:
                    receipts[repository] = self.destination.send(repository, upload)
        if self._waiting_files and not self.instead_of_sending:
            self._bookmarks.save({path: self._bookmark(path, receipts) for path in self._waiting_files})
        self._waiting.clear()
        self._waiting_files.clear()
        self._waiting_bytes = 0

    def _bookmark(self, path: Path, receipts: dict[str, str]) -> Bookmark:
        cursor, repositories = self._waiting_files[path]
        if not repositories and path in self._earlier:
            return Bookmark(cursor, self._earlier[path].receipts)
        return Bookmark(cursor, frozenset(receipts[repository] for repository in repositories))

    @cached_property
    def _connected(self) -> dict[str, str]:
        return {identity(url): name for name, url in self.destination.repositories().items()}

    def _cannot_read(self, error: OSError) -> None:
        self.summary.warnings.append(
            f"{error.filename}: It cannot be read: {error.strerror}. It was skipped."
        )


def _with_titles(reduced: Reduced) -> list[SessionReport]:
    """A title may be all that is new in a file. One for a session of another file is left out."""
    reports = {report.key: report for report in reduced.sessions}
    for key, title in reduced.titles.items():
        if key in reports or key in reduced.cursor.state.roots:
            text = shortened(redact(" ".join(title.split())), NAME_CHARS)
            reports.setdefault(key, SessionReport(key)).title = text
    return list(reports.values())


def size(report: SessionReport) -> int:
    return len(msgspec.json.encode(report))


def uploads(reports: list[SessionReport], limit: int = UPLOAD_BYTES) -> Iterator[Upload]:
    batch: list[SessionReport] = []
    used = 0
    for report in reports:
        for part, length in _parts(report, limit):
            if batch and used + length > limit:
                yield Upload(batch)
                batch, used = [], 0
            batch.append(part)
            used += length
    if batch:
        yield Upload(batch)


def _parts(report: SessionReport, limit: int) -> Iterator[tuple[SessionReport, int]]:
    """Halves a report until each part fits. The server puts a session together from any parts."""
    length = size(report)
    lists = {name: getattr(report, name) for name in ("messages", "results", "failures")}
    if length <= limit or all(len(items) <= 1 for items in lists.values()):
        yield report, length
        return
    first = {name: items[: len(items) // 2] for name, items in lists.items()}
    second = {name: items[len(items) // 2 :] for name, items in lists.items()}
    yield from _parts(replace(report, denied=[], **first), limit)
    yield from _parts(replace(report, **second), limit)
