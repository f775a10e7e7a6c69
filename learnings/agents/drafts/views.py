"""Shows a draft's evidence in the review queue."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from learnings.signs.models import Sign


def evidence_panel(request: HttpRequest, sign: Sign) -> str:
    grounds, repository = sign.grounds, sign.repository
    if "failing" not in grounds:
        return ""
    sessions = repository.sessions.filter(key__in=grounds["latest_sessions"])
    rule = grounds["rule"]
    file = rule and repository.instruction_files.filter(path=rule["path"]).first()
    line_now = "".join(file.text.split("\n")[rule["line"] - 1 : rule["line"]]) if file else ""
    context = {
        "sign": sign,
        "grounds": grounds,
        "sessions": sessions,
        "more_sessions": grounds["sessions"] - len(sessions),
        "rule_file": file,
        "rule_is_there": file and line_now.strip() == rule["text"],
    }
    return render_to_string("agents/evidence.html", context, request)
