"""The pages of an instruction file and of a backlog, and the card on a repository's page."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of
from core.pages.rendering import render_page
from core.repos.models import Repository
from core.repos.queries import visible_repositories
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.instructions.read import estimate_tokens
from learnings.signs.models import Backlog, InstructionFile, Status
from learnings.signs.publish.repair import repair_diff, request_repair
from learnings.signs.queries import state_of
from learnings.signs.review.decisions import retire_block

FILES_SHOWN = 5


@require_safe
def instruction_file(request: HttpRequest, file_pk: int) -> HttpResponse:
    file = _visible_file(request, file_pk)
    lines, signs = file.text.split("\n"), file.repository.signs.all()
    known = signs.filter(found_in=file.path, status__in=[Status.APPLIED, Status.RETIRED])
    by_line = {sign.found_at_line: sign for sign in known}
    blocks = [
        block
        | {
            "sign": (sign := by_line.get(block["line"])),
            "state": state_of(sign) if sign else None,
            "length": block["end_line"] - block["line"] + 1,
            "tokens": estimate_tokens("\n".join(lines[block["line"] - 1 : block["end_line"]])),
        }
        for block in file.blocks
    ]
    context = {
        "title": "Instruction file",
        "file": file,
        "warning": "" if file.gone_at else Backlog.of(file.repository).layout.warning_about(file.path),
        "blocks": blocks,
        "sign_tokens": sum(block["tokens"] for block in blocks),
        "dead_paths": [(path, line, "".join(lines[line - 1 : line])) for path, line in file.dead_paths],
        "missing": signs.filter(status=Status.APPLIED, found_in="", path=file.path),
    }
    return render_page(request, "signs/instruction_file.html", context)


@require_POST
def retire_stray_block(request: HttpRequest, file_pk: int) -> HttpResponse:
    file, line = _visible_file(request, file_pk), request.POST.get("line", "")[:9]
    title = request.POST.get("title", "")
    return redirect(retire_block(file, int(line) if line.isdecimal() else 0, title, by=actor_of(request)))


@require_safe
def backlog_page(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    backlog = Backlog.of(repository)
    context = {
        "title": f"Backlog of {repository}",
        "repository": repository,
        "backlog": backlog,
        "file": repository.files.filter(path=BACKLOG_PATH, gone_at=None).first(),
        "diff": repair_diff(backlog),
    }
    return render_page(request, "signs/backlog.html", context)


@require_POST
def repair(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    request_repair(repository, by=actor_of(request), seen=request.POST.get("digest", ""))
    return redirect(repository)


def signs_card(request: HttpRequest, repository: Repository) -> str:
    files = repository.instruction_files.filter(gone_at=None).only("path", "line_count", "repository")
    context = {
        "repository": repository,
        "waiting": repository.signs.waiting().count(),
        "outstanding": repository.signs.outstanding().count(),
        "statuses": Counter(repository.signs.values_list("status", flat=True)),
        "is_damaged": repository.files.filter(path=BACKLOG_PATH, problem_count__gt=0).exists(),
        "files": files.order_by("-line_count")[:FILES_SHOWN],
    }
    return render_to_string("signs/card.html", context, request)


def _visible_file(request: HttpRequest, pk: int) -> InstructionFile:
    files = InstructionFile.objects.filter(repository__in=visible_repositories(request))
    return get_object_or_404(files.select_related("repository"), pk=pk)
