"""Empties the spool. The hook runs this module as a detached process; `doctor` calls it directly."""

import shutil
import time
from collections import Counter
from functools import cache, partial
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from core.errors import Refused, Unavailable
from learnings.agents.client.address import Address, find_address
from learnings.agents.client.failures.excerpts import redacted
from learnings.agents.client.hook import folder, spool
from learnings.agents.client.hook.events import NOT_CONNECTED, SESSIONS, Notes
from learnings.agents.client.hook.guards import local_copy
from learnings.agents.client.importer.destinations import Server
from learnings.agents.client.importer.importer import Importer, Options
from learnings.agents.client.repositories import repository_of_folder
from learnings.agents.client.server import BadRequest, Client, route
from learnings.agents.protocol import LiveFailure, Upload
from learnings.signs.confidence import MEDIUM

TIMEOUT_SECONDS = 30
WAIT_FOR_OTHER_SENDER_SECONDS = 120
REFUSALS_PER_PROJECT = 3
"""Enough to get past one bad parcel, without asking a thousand times with a revoked token."""
KEPT_SECONDS = 14 * 24 * 3600
ROUTES = {"hit": "/hook/hits", "loaded": "/hook/loaded"}


class WatchedServer(Server):
    """Notices whether an upload held a failure, since only then can there be a sign to draft."""

    saw_failure = False

    def send(self, repository: str, upload: Upload) -> str:
        self.saw_failure |= any(session.failures for session in upload.sessions)
        return super().send(repository, upload)


class Sender:
    def __init__(self, address: Address) -> None:
        self.client = Client.of(address, timeout=TIMEOUT_SECONDS, pauses=(0.5,))
        self.repository_of = cache(partial(repository_of_folder, self.client))
        self.refresh_guards = cache(self._refresh_guards)
        self.refusals: Counter[tuple[str, str]] = Counter()

    def send_all(self) -> None:
        """Raises Unavailable if the server is away. What it refuses stays, and blocks nothing else."""
        for file in spool.waiting():
            parcel = spool.read(file)
            if parcel is None or (parcel.url == self.client.url and self._is_done_with(parcel)):
                file.unlink(missing_ok=True)

    def _is_done_with(self, parcel: spool.Parcel) -> bool:
        place = parcel.repository, parcel.root
        if self.refusals[place] >= REFUSALS_PER_PROJECT:
            return False
        try:
            self._send(parcel)
        except Unavailable:
            raise
        except BadRequest as refusal:
            folder.note_problem(refusal)
        except Refused as refusal:  # Such as a revoked token, which somebody can mend.
            folder.note_problem(refusal)
            self.refusals[place] += 1
            return False
        except Exception as error:  # Kept, it would fail again ahead of everything else.
            folder.note_problem(error)
        return True

    def _send(self, parcel: spool.Parcel) -> None:
        repository = parcel.repository or self.repository_of(parcel.root)
        Notes(parcel.session).write("repository", repository or NOT_CONNECTED)
        self.refresh_guards(repository, parcel.repository or parcel.root)
        if not repository:
            return
        if parcel.content == "transcript":
            self._upload(Path(parcel.body), repository)
        elif parcel.content == "failure":
            live = msgspec.convert(parcel.body, LiveFailure)
            # An earlier version may have spooled it.
            late = replace(live, failure=redacted(live.failure), late=True)
            self.client.call("POST", route(repository, "/hook/failures"), late)
        else:
            body = parcel.body | {"session": parcel.session}
            self.client.call("POST", route(repository, ROUTES[parcel.content]), body)

    def _refresh_guards(self, repository: str, place: str) -> None:
        try:
            local_copy.refresh(self.client, repository, place)
        except Unavailable:
            raise
        except Refused as refusal:  # An older server has no guards, and still takes the parcel.
            folder.note_problem(refusal)

    def _upload(self, transcript: Path, repository: str) -> None:
        paths = [path for path in (transcript, transcript.with_suffix("") / "subagents") if path.exists()]
        server = WatchedServer(self.client)
        Importer(server, Options(repository)).run(paths)
        if server.saw_failure:
            server.draft(repository, MEDIUM, auto_approve=False)


def send_spool(address: Address) -> None:
    lock = folder.path("sending.lock")
    folder.make_room_for(lock)
    with FileLock(lock, timeout=WAIT_FOR_OTHER_SENDER_SECONDS):
        _forget_what_is_old()
        Sender(address).send_all()


def _forget_what_is_old() -> None:
    oldest = time.time() - KEPT_SECONDS
    kept = (path for name in (SESSIONS, local_copy.COPIES) for path in folder.path(name).glob("*"))
    for path in (*spool.waiting(), *kept):
        try:
            if path.stat().st_mtime < oldest:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        except OSError:
            continue  # A hook replaced it just now.


def main() -> None:
    try:
        if address := find_address():
            send_spool(address)
    except Exception as error:
        folder.note_problem(error)


if __name__ == "__main__":
    main()
