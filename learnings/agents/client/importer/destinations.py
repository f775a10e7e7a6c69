"""Where `import` sends sessions and `reflect` proposals: a server, or this machine's database."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

import msgspec

from core.errors import Forbidden
from learnings.agents.client.address import address_for_import
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import Drafted, Known, Proposed, SignProposal, Upload


class Destination(Protocol):
    name: str

    def check(self, repository: str | None, *, reviewer: bool) -> None:
        """Refuses, before anything is sent, what would be refused afterwards."""

    def repositories(self) -> dict[str, str]:
        """Each connected repository's URL by its name."""

    def held(self, receipts: Collection[str]) -> dict[str, str]:
        """The repository of each receipt that is still held."""

    def send(self, repository: str, upload: Upload) -> str:
        """Returns a receipt."""

    def draft(self, repository: str, confidence_min: str, *, auto_approve: bool) -> Drafted: ...

    def known(self, repository: str) -> Known: ...

    def propose(self, repository: str, proposal: SignProposal) -> Proposed:
        """Safe to repeat."""


def configured_destination(start_django: Callable[[], None] | None) -> Destination:
    """`start_django` is None where Django runs already."""
    address = address_for_import()
    return Server(Client.of(address)) if address else LazyDatabase(start_django)


class LazyDatabase:
    """A `Database` that starts Django on first use. That takes a second, in which workers can read."""

    name = "this machine's database"

    def __init__(self, start_django: Callable[[], None] | None) -> None:
        self._start_django = start_django

    def __getattr__(self, name: str) -> Any:
        if start_django := self._start_django:
            self._start_django = None
            start_django()
        from learnings.agents.sessions.local_import import Database

        return getattr(Database(), name)


class Server:
    def __init__(self, client: Client) -> None:
        self.client, self.name = client, client.url

    def check(self, repository: str | None, *, reviewer: bool) -> None:
        caller = self.client.call("GET", "/me")
        has = f"{caller['name']} has the role {caller['role']}"
        if reviewer and caller["role"] in ("viewer", "agent"):
            raise Forbidden(f"--auto-approve needs a reviewer's or an admin's token; {has} here.")
        if caller["role"] == "viewer":
            raise Forbidden(f"{has}, and cannot send anything. Run `signbook login {self.name}` instead.")
        if repository:
            self.client.call("GET", route(repository))

    def repositories(self) -> dict[str, str]:
        return self.client.repositories()

    def held(self, receipts: Collection[str]) -> dict[str, str]:
        return dict(self.client.call("POST", "/receipts/held", {"receipts": list(receipts)}))

    def send(self, repository: str, upload: Upload) -> str:
        return str(self.client.call("POST", route(repository, "/sessions"), upload)["receipt"])

    def draft(self, repository: str, confidence_min: str, *, auto_approve: bool) -> Drafted:
        body = {"confidence_min": confidence_min, "auto_approve": auto_approve}
        return msgspec.convert(self.client.call("POST", route(repository, "/drafts"), body), Drafted)

    def known(self, repository: str) -> Known:
        return msgspec.convert(self.client.call("GET", route(repository, "/known")), Known)

    def propose(self, repository: str, proposal: SignProposal) -> Proposed:
        return msgspec.convert(self.client.call("POST", route(repository, "/proposals"), proposal), Proposed)
