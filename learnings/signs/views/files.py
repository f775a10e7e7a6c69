"""The pages of an instruction file and of a backlog, and the card on a repository's page."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of
from core.pages.rendering import render_page
from core.repos.models import Repository, SignStyle
from core.repos.queries import visible_repositories
from learnings.signs import costs
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.instructions.blocks import MARKER_ON_BULLET
from learnings.signs.instructions.corrections import split_lines
from learnings.signs.models import ACTIVE, Backlog, InstructionFile, Sign, Status
from learnings.signs.publish.repair import repair_diff, request_repair
from learnings.signs.queries import state_of, visible_file
from learnings.signs.review.decisions import retire_block

FILES_SHOWN = 5


class Link(NamedTuple):
    label: str
    url: str


@require_safe
def instruction_file(request: HttpRequest, file_pk: int) -> HttpResponse:
    file = visible_file(request, file_pk)
    lines, signs = file.text.split("\n"), file.repository.signs.all()
    known = signs.filter(found_in=file.path, status__in=[Status.APPLIED, Status.RETIRED])
    by_line = {sign.found_at_line: sign for sign in known}
    tokens, carrying = costs.tokens_by_block(file), costs.with_carrying([file])[0].carrying
    blocks = [
        block
        | {
            "sign": (sign := by_line.get(block["line"])),
            "state": state_of(sign) if sign else None,
            "length": block["end_line"] - block["line"] + 1,
            "tokens": tokens[block["line"]],
            "carrying": carrying and carrying.part(tokens[block["line"]]),
        }
        for block in file.blocks
    ]
    in_signs = file.lines_in_blocks()
    corrections = list(signs.filter(ACTIVE, path=file.path).exclude(old_text=""))
    link_for = _correction_links(file, corrections) if actor_of(request).can_review else lambda line: None
    context = {
        "title": "Instruction file",
        "file": file,
        "warning": "" if file.gone_at else Backlog.of(file.repository).layout.warning_about(file.path),
        "blocks": blocks,
        "sign_tokens": sum(block["tokens"] for block in blocks),
        "dead_paths": [
            (path, line, MARKER_ON_BULLET.sub("", "".join(lines[line - 1 : line])), link_for(line))
            for path, line in file.dead_paths
        ],
        "rules": [
            rule | {"link": link_for(rule["line"])} for rule in file.rules if rule["line"] not in in_signs
        ],
        "corrections": [(sign, state_of(sign)) for sign in corrections],
        "missing": signs.filter(status=Status.APPLIED, found_in="", path=file.path, old_text=""),
        "offers_bullets": file.repository.sign_style == SignStyle.BLOCK and file.uses_bullets,
    }
    return render_page(request, "signs/instruction_file.html", context)


def _correction_links(file: InstructionFile, corrections: list[Sign]) -> Callable[[int], Link | None]:
    """For a line: the correction that it has, or the form for one. A sign's own lines have neither."""
    lines, add = split_lines(file.text), reverse("sign-add")
    known: dict[int, Link | None] = {
        row + 1: Link("Open its correction", sign.get_absolute_url())
        for sign in corrections
        if sign.is_editable
        for rows in sign.correction.places(lines)
        for row in rows
    }
    for block in file.blocks:
        if block["ref"] is not None:
            known |= dict.fromkeys(range(block["line"], block["end_line"] + 1))
    return lambda line: (
        None if file.gone_at else known.get(line, Link("Correct…", f"{add}?file={file.pk}&line={line}"))
    )


@require_POST
def retire_stray_block(request: HttpRequest, file_pk: int) -> HttpResponse:
    file, line = visible_file(request, file_pk), request.POST.get("line", "")[:9]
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
