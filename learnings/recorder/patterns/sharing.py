"""Export and import of patterns. Imported ones stay apart from a repository's own, by origin."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from uuid import UUID

from django.utils import timezone

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.accounts.audit import audit
from core.errors import NotFound
from core.repos.models import Repository
from core.text.wording import count
from learnings.recorder.formats.exchange import Export, Origin, SharedPattern, export_of, merge_exports
from learnings.recorder.models import ImportedKey, ImportedOrigin, ImportedPattern, Recorder
from learnings.recorder.patterns.ranking import as_shared, matching_keys
from learnings.recorder.patterns.search import ranked
from learnings.recorder.records.storage import BATCH, locked

FIXES_SHARED = 3


def export_patterns(repository: Repository) -> Export:
    """The repository's own patterns and all that it has imported. No log or record leaves."""
    recorder = Recorder.objects.filter(repository=repository).first()
    if recorder is None:
        return export_of([])
    keys, fixes = matching_keys([repository]), _newest_fixes(repository)
    patterns = ranked().filter(repository=repository, muted=False)
    own = Origin(
        id=recorder.origin,
        name=repository.name,
        exported_at=timezone.now(),
        patterns=[as_shared(pattern, keys[pattern.pk], fixes[pattern.pk]) for pattern in patterns],
    )
    return export_of([own, *map(_as_origin, ImportedOrigin.objects.filter(repository=repository))])


def import_patterns(repository: Repository, exports: Sequence[Export], *, by: Actor) -> list[Origin]:
    """Returns the origins that were new, or newer than the snapshot held."""
    require_contributor(by)
    taken = []
    with locked(repository) as recorder:
        held = {one.origin: one for one in ImportedOrigin.objects.filter(repository=repository)}
        for origin in merge_exports(exports).origins:
            old = held.get(origin.id)
            if origin.id == recorder.origin or (old and _as_origin(old).precedence() >= origin.precedence()):
                continue
            if old:
                old.delete()
            _store(repository, origin)
            note = count(len(origin.patterns), "pattern")
            audit(by, "patterns imported", origin.name, repository=repository, note=note)
            taken.append(origin)
    return taken


def in_words(taken: Sequence[Origin]) -> str:
    parts = [f"{count(len(origin.patterns), 'pattern')} from {origin.name}" for origin in taken]
    return f"Imported {', '.join(parts)}." if parts else "Nothing was new: these patterns are here already."


def forget_import(repository: Repository, origin: UUID, *, by: Actor) -> None:
    require_reviewer(by)
    with locked(repository):
        snapshot = ImportedOrigin.objects.filter(repository=repository, origin=origin).first()
        if snapshot is None:
            raise NotFound(f"{repository} has imported nothing from the origin {origin}.")
        audit(by, "imported patterns removed", snapshot, repository=repository)
        snapshot.delete()


def index_imports(repository: Repository) -> None:
    """Works out again which digests the imported patterns match, after the fingerprint's rules changed."""
    ImportedKey.objects.filter(pattern__source__repository=repository).delete()
    _index(ImportedPattern.objects.filter(source__repository=repository))


def _newest_fixes(repository: Repository) -> dict[int, list[str]]:
    fixed = repository.records.filter(fixed_at__isnull=False, resolved_by="").order_by("-fixed_at")
    fixes: dict[int, list[str]] = defaultdict(list)
    for pattern_id, resolution in fixed.values_list("pattern", "resolution").iterator():
        known, action = fixes[pattern_id], (resolution or {}).get("action")
        if action and action not in known and len(known) < FIXES_SHARED:
            known.append(action)
    return fixes


def _as_origin(snapshot: ImportedOrigin) -> Origin:
    patterns = list(snapshot.patterns.order_by("pk").values_list("shared", flat=True))
    return Origin(id=snapshot.origin, name=snapshot.name, exported_at=snapshot.exported_at, patterns=patterns)


def _store(repository: Repository, origin: Origin) -> None:
    snapshot = ImportedOrigin.objects.create(
        repository=repository, origin=origin.id, name=origin.name, exported_at=origin.exported_at
    )
    rows = [ImportedPattern(source=snapshot, shared=one.model_dump(mode="json")) for one in origin.patterns]
    ImportedPattern.objects.bulk_create(rows, BATCH)
    _index(rows)


def _index(rows: Iterable[ImportedPattern]) -> None:
    keys = (
        ImportedKey(pattern=row, digest=digest)
        for row in rows
        for digest in SharedPattern.model_construct(**row.shared).current_keys()
    )
    ImportedKey.objects.bulk_create(keys, BATCH)
