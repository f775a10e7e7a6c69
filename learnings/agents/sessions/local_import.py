"""The destination of an `import` or `reflect` that runs on the server's own machine."""

from collections.abc import Collection
from uuid import UUID

import msgspec

from core.accounts.actors import COMMAND_LINE
from core.repos.git.addresses import parse_address
from core.repos.models import Repository, WriteMode
from core.repos.services import form_for, free_name, save_repository
from core.repos.sync.services import sync_now
from learnings.agents.drafts.proposals import known_of, take_proposal
from learnings.agents.drafts.services import draft_signs
from learnings.agents.protocol import Drafted, Known, Proposed, SignProposal, Upload
from learnings.agents.sessions.schemas import read_body
from learnings.agents.sessions.uploads import held_receipts, store_upload


class Database:
    def check(self, repository: str | None, *, reviewer: bool) -> None:
        if repository:
            Repository.objects.named(repository)

    def repositories(self) -> dict[str, str]:
        return dict(Repository.objects.values_list("name", "url"))

    def connect(self, checkout: str) -> str:
        """Connects and reads a checkout on this machine, with writing off. Returns its name."""
        values = {"url": checkout, "name": free_name(parse_address(checkout)), "write_mode": WriteMode.OFF}
        repository = save_repository(form_for(values), by=COMMAND_LINE)
        sync_now(repository)
        return repository.name

    def held(self, receipts: Collection[str]) -> dict[str, str]:
        return held_receipts([UUID(receipt) for receipt in receipts], by=COMMAND_LINE)

    def send(self, repository: str, upload: Upload) -> str:
        # The same checks as over HTTP.
        as_sent = read_body(msgspec.json.encode(upload), Upload, "a reduced transcript")
        found = Repository.objects.named(repository)
        return str(store_upload(found, as_sent, by=COMMAND_LINE, is_redacted=True).pk)

    def draft(self, repository: str, confidence_min: str, *, auto_approve: bool) -> Drafted:
        found = Repository.objects.named(repository)
        return draft_signs(found, confidence_min, auto_approve=auto_approve, by=COMMAND_LINE)

    def known(self, repository: str) -> Known:
        return known_of(Repository.objects.named(repository))

    def propose(self, repository: str, proposal: SignProposal) -> Proposed:
        as_sent = read_body(msgspec.json.encode(proposal), SignProposal, "a proposal")
        return take_proposal(Repository.objects.named(repository), as_sent, by=COMMAND_LINE)
