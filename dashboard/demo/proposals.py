"""Lessons that people typed to their agents, as `signbook reflect` and the MCP server propose them."""

from collections.abc import Mapping

from core.accounts.actors import Actor
from core.accounts.models import Role
from core.repos.models import Repository
from dashboard.demo.repositories import BILLING, PLATFORM, STOREFRONT
from learnings.agents.drafts.proposals import take_proposal
from learnings.agents.protocol import SignProposal


def _sessions(sender: str, count: int) -> list[str]:
    return [f"{sender}-{number}" for number in range(count)]


PROPOSALS = [
    (
        STOREFRONT,
        "amara.obi",
        SignProposal(
            "Run the linter before you push",
            "Pushes that fail the lint job cost a round of CI.",
            "Run `pnpm lint` before every push, and fix what it reports.",
            worded_by="claude",
            sessions=_sessions("ana", 5),
            quote="run the linter before you push, CI is red again",
        ),
    ),
    (
        STOREFRONT,
        "jonas.berg",
        SignProposal(
            "Lint before pushing",
            "CI rejects code that the linter has not seen.",
            "Always run `pnpm lint` before `git push`.",
            worded_by="codex",
            sessions=_sessions("ben", 4),
        ),
    ),
    (
        STOREFRONT,
        "lucia.ferro",
        SignProposal(
            "Never push without linting",
            "The lint job fails on the pull request.",
            "Run `pnpm lint` first.",
            sessions=_sessions("chen", 2),
        ),
    ),
    (
        BILLING,
        "jonas.berg",
        SignProposal(
            "Check whether a migration is on main before changing it",
            "Agents edit migrations that production has already run.",
            "Run `git log origin/main -- PATH` first. If the migration is there, add a new one.",
            worded_by="claude",
            sessions=_sessions("ben", 3),
            ignored_rule="Never edit a migration that is on main; add a new one.",
        ),
    ),
    (
        PLATFORM,
        "lucia.ferro",
        SignProposal(
            "Leave terraform apply to the pipeline",
            "An apply from a laptop holds the state lock and skips review.",
            "Stop at `terraform plan`. The pipeline applies it after the merge.",
            via="agent",
            sessions=_sessions("chen", 1),
        ),
    ),
]


def activity(repositories: Mapping[str, Repository]) -> None:
    for name, sender, proposal in PROPOSALS:
        take_proposal(repositories[name], proposal, by=Actor(sender, Role.AGENT))
