"""Where an import sends its sessions: a server, or this machine's database."""

from collections.abc import Collection
from typing import Protocol

import msgspec

from core.errors import Forbidden
from learnings.agents.client.address import address_for_import
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import Drafted, Upload


class Destination(Protocol):
    name: str

    def check(self, repository: str | None, *, reviewer: bool) -> None:
        """Refuses, before anything is read, what would be refused afterwards."""

    def repositories(self) -> dict[str, str]:
        """Each connected repository's URL by its name."""

    def held(self, receipts: Collection[str]) -> dict[str, str]:
        """The repository of each receipt that is still held."""

    def send(self, repository: str, upload: Upload) -> str:
        """Returns a receipt."""

    def draft(self, repository: str, confidence_min: str, *, auto_approve: bool) -> Drafted: ...


def configured_destination() -> Destination:
    if address := address_for_import():
        return Server(Client.of(address))
    from learnings.agents.sessions.local_import import Database  # Only this one needs Django.

    return Database()


class Server:
    def __init__(self, client: Client) -> None:
        self.client, self.name = client, client.url

    def check(self, repository: str | None, *, reviewer: bool) -> None:
        caller = self.client.call("GET", "/me")
        if caller["role"] == "viewer" or (reviewer and caller["role"] == "agent"):
            needs = "--auto-approve needs a reviewer" if reviewer else "Importing needs an agent, a reviewer"
            raise Forbidden(f"{needs} or an admin; {caller['name']} has the role {caller['role']}.")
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
