"""The card on a pattern's page with the calls that failed, those that worked, and rules that name them."""

from collections import defaultdict
from collections.abc import Iterable

from django.http import HttpRequest
from django.template.loader import render_to_string

from learnings.agents.client.failures.blame import failed_step
from learnings.agents.drafts.evidence import Project, RuleLine
from learnings.agents.drafts.services import rule_lines, working_call
from learnings.agents.models import Failure
from learnings.recorder.fingerprint.tool_errors import file_error
from learnings.recorder.models import Pattern, Record
from learnings.signs.models import Backlog

RECORDS_READ = 1000
CALLS_SHOWN, RULES_SHOWN = 6, 3


def calls_panel(request: HttpRequest, pattern: Pattern) -> str:
    records = list(pattern.records.order_by("-created_at")[:RECORDS_READ])
    failing = _by_sessions((_call(record), record.session) for record in records)
    if not failing:
        return ""
    fixed = Failure.objects.filter(record__in=records, fix__isnull=False).order_by("-at")
    working = _by_sessions((working_call(row.as_report()), row.session_id) for row in fixed)
    shown = {call for call, *_ in failing[:CALLS_SHOWN]}
    rules = [] if pattern.is_protocol_error else _rules(pattern, [r for r in records if _call(r) in shown])
    files = pattern.repository.instruction_files.filter(path__in={rule.path for rule in rules})
    links = {file.path: file.get_absolute_url() for file in files.only("path", "repository")}
    context = {
        "groups": [
            (label, tone, calls[:CALLS_SHOWN], len(calls[CALLS_SHOWN:]))
            for label, tone, calls in (("failed", "bad", failing), ("worked", "good", working))
        ],
        "rules": [(rule, links[rule.path]) for rule in rules],
        "read": RECORDS_READ if pattern.occurrences > RECORDS_READ else None,
    }
    return render_to_string("agents/pattern_calls.html", context, request)


def _call(record: Record) -> str:
    """Its command, or the tool with its path."""
    tool, file = (record.context.get(key) for key in ("tool", "file"))
    return record.context.get("command") or (f"{tool} {file}" if tool and file else "")


def _by_sessions(calls: Iterable[tuple[str, object]]) -> list[tuple[str, int, int]]:
    """Each call with its numbers of sessions and of times, the most sessions first."""
    sessions = defaultdict(list)
    for call, session in calls:
        if call:
            sessions[call].append(session)
    counted = ((call, len(set(filter(None, seen))), len(seen)) for call, seen in sessions.items())
    return sorted(counted, key=lambda row: row[1:], reverse=True)


def _rules(pattern: Pattern, records: Iterable[Record]) -> list[RuleLine]:
    repository = pattern.repository
    project = Project(rules=rule_lines(repository, Backlog.of(repository).layout))
    found = []
    for record in {_call(record): record for record in records}.values():
        found += next(filter(None, map(project.rules_naming, _names(record))), [])
    return list(dict.fromkeys(found))[:RULES_SHOWN]


def _names(record: Record) -> list[str]:
    """The ways in which a rule may name the failing path or command, the most exact first."""
    if about_a_file := file_error(record.line, record.context.get("file", "")):
        parts = about_a_file[1].split("/")
        names = ["/".join(parts[start:]) for start in range(max(len(parts) - 1, 1))]
    else:
        step = failed_step(record.context.get("command", ""), record.context.get("error", ""))
        names = [step.name, step.words[0]] if step and step.words and not step.only_looks else []
    # A single plain word is likely to be the rule's own prose, unless it stands alone as code.
    return [f"`{name}`" if name.isalnum() else name for name in names if name]
