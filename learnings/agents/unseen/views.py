from django.http import HttpRequest
from django.template.loader import render_to_string

from core.repos.models import Repository
from learnings.agents.unseen.queries import CodexView
from learnings.signs.models import Sign, Status


def unseen_sign_panel(request: HttpRequest, sign: Sign) -> str:
    if sign.status not in (Status.PENDING, Status.APPROVED, Status.APPLIED):
        return ""
    codex = CodexView(sign.repository)
    if not (codex.sessions and (obstacle := codex.obstacle_to(sign))):
        return ""
    context = {"sessions": codex.sessions, "obstacle": obstacle, "is_applied": sign.status == Status.APPLIED}
    return render_to_string("agents/unseen_sign.html", context, request)


def unseen_signs_card(request: HttpRequest, repository: Repository) -> str:
    codex = CodexView(repository)
    context = {"sessions": codex.sessions, "unseen": codex.unseen().items()}
    return render_to_string("agents/unseen_signs.html", context, request) if context["unseen"] else ""
