"""Reads which scripts a repository has today, so that no draft says that one of them is missing."""

import posixpath
import re

from core.repos.sources import Changes, FileReport, Source
from core.text.decoding import NotText, storable, text_of
from core.text.json_files import JsonFile, UnreadableJson
from core.text.problems import Problem
from core.text.redaction import redact
from core.text.wording import count
from learnings.agents.models import Manifest
from learnings.signs.instructions.targets import VENDORED

# A rule can have several targets, and `\:` is a colon in a name. `:=` and `::=` set variables.
MAKE_RULE = re.compile(r"^([\w.$](?>\\:|[^:=#\n])*+)::?(?![:=])", re.M)
MAKE_TARGET = re.compile(r"\w[\w./:-]{0,99}")
# A recipe's parameters can have defaults, and these a colon in quotes.
JUST_RECIPE = re.compile(
    r"""^(?:alias +([\w-]{1,100}) *:=|@?([\w-]{1,100}+)(?>[^:'"\n]|'[^'\n]*+'|"[^"\n]*+")*+:(?!=))""", re.M
)


def _package_scripts(data: bytes) -> list[str]:
    package = JsonFile(data).value
    scripts = package.get("scripts") if isinstance(package, dict) else None
    return list(map(storable, scripts)) if isinstance(scripts, dict) else []


def _make_targets(data: bytes) -> list[str]:
    rules = MAKE_RULE.findall(text_of(data).replace("\\\r\n", " ").replace("\\\n", " "))
    words = (word.replace("\\:", ":") for targets in rules for word in targets.split())
    return list(dict.fromkeys(filter(MAKE_TARGET.fullmatch, words)))


def _just_recipes(data: bytes) -> list[str]:
    return [alias or recipe for alias, recipe in JUST_RECIPE.findall(text_of(data))]


READERS = {
    "package.json": _package_scripts,
    "makefile": _make_targets,
    "gnumakefile": _make_targets,
    "justfile": _just_recipes,
    ".justfile": _just_recipes,
}


def is_manifest(path: str) -> bool:
    return posixpath.basename(path).lower() in READERS and not VENDORED.search(path)


def scripts_in(path: str, data: bytes) -> list[str] | Problem:
    try:
        return READERS[posixpath.basename(path).lower()](data)
    except (NotText, UnreadableJson) as error:
        line = error.problem.line if isinstance(error, UnreadableJson) else None
        return Problem(line, f"{error} Drafts go by the scripts that it last had.")


def store_manifests(changes: Changes[list[str] | Problem]) -> dict[str, FileReport]:
    read = {path: found for path, found in changes.changed.items() if isinstance(found, list)}
    Manifest.objects.filter(repository=changes.repository, path__in=[*changes.gone, *read]).delete()
    Manifest.objects.bulk_create(
        Manifest(repository=changes.repository, path=path, scripts=list(map(redact, scripts)))
        for path, scripts in read.items()
    )
    return {
        path: FileReport("", [found])
        if isinstance(found, Problem)
        else FileReport(count(len(found), "script"))
        for path, found in changes.changed.items()
    }


SOURCE = Source("manifests", is_manifest, store_manifests, parse=scripts_in, files_at_once=500, version=2)
