"""Gathers the moments of many transcripts, by repository."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core.errors import Refused
from learnings.agents.client.homes import usual_folders, where_to_look
from learnings.agents.client.readers import files
from learnings.agents.client.readers.stream import NotATranscript
from learnings.agents.client.reflect.moments import Moment, read_conversations
from learnings.agents.client.repositories import identity, repository_of


@dataclass
class History:
    moments: defaultdict[str, dict[str, Moment]] = field(default_factory=lambda: defaultdict(dict))
    """By repository, and then by key."""
    left_over: int = 0
    """Sessions that match no connected repository."""
    warnings: list[str] = field(default_factory=list)

    def cannot_read(self, error: OSError) -> None:
        self.warnings.append(f"{error.filename}: It cannot be read: {error.strerror}. It was skipped.")


def gather(paths: Sequence[Path], repository: str | None, urls: Mapping[str, str]) -> History:
    """`repository` claims every session in `paths`. With no paths, it picks its own from the usual ones."""
    history, is_found = History(), False
    connected = {identity(url): name for name, url in urls.items()}
    claimant = repository if paths else None
    paths = paths or usual_folders()
    for path in files.find(paths, history.cannot_read):
        try:
            conversations = read_conversations(path)
        except OSError as error:
            history.cannot_read(error)
            continue
        except NotATranscript as error:
            history.warnings.append(f"{path}: {error}")
            continue
        for one in conversations:
            is_found = True
            name = claimant or repository_of(one.folder, one.pull_request_repository, connected)
            if name and repository in (None, name):
                history.moments[name] |= {moment.key: moment for moment in one.moments}
            elif one.moments and not repository:
                history.left_over += 1
    if not is_found:
        cause = history.warnings[0] if history.warnings else where_to_look()
        raise Refused(f"No transcript was found. {cause}")
    return history
