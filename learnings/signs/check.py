"""The backlog's part of `signbook check`."""

import re
from dataclasses import replace

from core.text.decoding import NotText, decode
from core.text.problems import Checked, Problem
from core.text.redaction import holds_secret, redact, redact_all
from core.text.wording import count
from learnings.signs.backlog.entries import Entry
from learnings.signs.backlog.read import read_backlog

LIST_KEY = re.compile(r"""(?:^|[\r\n])[ \t]*["']?learnings["']?[ \t]*:""")


def check_backlog(data: bytes) -> Checked | None:
    backlog = read_backlog(data)
    if not backlog.readable and not _has_list_key(data):
        return None
    problems = [replace(problem, message=redact(problem.message)) for problem in backlog.problems]
    problems += [
        Problem(
            entry.line, f"{redact(entry.id)} holds a secret. It will not be written until that is edited out."
        )
        for entry in backlog.entries
        if holds_secret("\n".join([entry.title, entry.problem, entry.solution]))
    ]
    problems.sort(key=lambda problem: problem.line or 0)
    return Checked(
        "backlog", count(len(backlog.entries), "sign"), list(map(_item, backlog.entries)), problems
    )


def _has_list_key(data: bytes) -> bool:
    try:
        return LIST_KEY.search(decode(data).text) is not None
    except NotText:
        return False


def _item(entry: Entry) -> dict[str, object]:
    ref = entry.id if entry.occurrence == 1 else f"{entry.id}~{entry.occurrence}"
    item: dict[str, object] = redact_all(entry.content | {"id": ref})
    return item
