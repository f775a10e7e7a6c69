from dataclasses import asdict
from typing import Any

from django.http import HttpRequest
from ninja import Router, Schema
from ninja.pagination import paginate

from core.repos.queries import visible_repositories
from learnings.agents.unseen.queries import CodexView

router = Router()


class UnseenSign(Schema):
    id: str
    title: str
    file: str
    cause: str
    way_out: str
    command: str


@router.get("/repos/{name}/unseen-by-codex", response=list[UnseenSign])
@paginate
def list_unseen_signs(request: HttpRequest, name: str) -> list[dict[str, Any]]:
    """The approved and applied signs that Codex never sees. Empty if the repository has no Codex session."""
    unseen = CodexView(visible_repositories(request).named(name)).unseen()
    return [
        {"id": sign.ref, "title": sign.title, **asdict(obstacle)}
        for obstacle, signs in unseen.items()
        for sign in signs
    ]
