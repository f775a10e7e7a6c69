"""Each of Signbook's parsers, with inputs to start from. Only a refusal that callers expect may escape."""

import io
import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import msgspec

from claudestep.formats.metadata import read_metadata
from claudestep.formats.names import parse_branch
from claudestep.formats.project_files import read_configuration, read_spec
from claudestep.formats.run_costs import UnreadableCost, read_artifact, read_cost_comment
from core.errors import Refused
from core.repos.git.addresses import parse_address
from core.text.decoding import storable
from core.text.redaction import redact
from dashboard.check import FORMATS
from learnings.agents.client.failures import classes
from learnings.agents.client.readers.files import reduce_file
from learnings.agents.client.readers.stream import NotATranscript
from learnings.agents.drafts import lessons
from learnings.agents.protocol import Upload
from learnings.privacy.commands import outline
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.formats.exchange import read_export
from learnings.recorder.formats.read import as_listed, read_records
from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.entries import EditError
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.targets import Layout, resolve_target
from learnings.signs.instructions.write import InstructionsError, SignText, add_block, remove_block
from tests.claudestep import files
from tests.learnings.agents.rollouts import Rollout
from tests.learnings.agents.scripts import Script

TARGETS = {}
BACKLOG = """\
version: 1
defaults: &usual {confidence: high, tags: [a, "b"]}
learnings:
  # A comment
  - id: one
    <<: *usual
    status: pending
    title: 'Quote it: always'
    problem: |
      bash: fmtx: command not found
    solution: >-
      Run just fmt.
    target: docs/CLAUDE.md
    source:
      tool: Bash
  - {title: Two, problem: "P\\n", solution: S, status: approved}
"""
INSTRUCTIONS = """\
---
paths: ["src/**"]
---
# Notes

See `src/main.py` and [the guide](docs/guide.md).

## Signs

### Use UTC
**Problem**: Tests fail at night.
**Solution**: Set `TZ`.

```sh
## Not a heading
```
"""
RECORD = {
    "record_id": "lr-2026-03-02-001",
    "created_at": "2026-03-02T10:00:00Z",
    "failure": {"type": "test", "context": {"error": "KeyError: 'a'", "line": 3, "story_id": "7-1"}},
    "resolution": {"action": "Added it", "success": True, "files_changed": ["a.py"]},
    "classification": {"category": "logic", "pattern": "Missing key"},
}
LAYOUT = Layout.of(["CLAUDE.md", "docs/AGENTS.md"], {"loop": "loop", "up": "..", "d": "docs"}, ["vendor"])


def target(*seeds):
    def register(parse):
        TARGETS[parse.__name__] = parse, [seed.encode() for seed in seeds]

    return register


def text_of(data):
    return storable(data.decode(errors="surrogateescape"))


@target(BACKLOG, BACKLOG.replace("\n", "\r\n"), f"<<<<<<< ours\n{BACKLOG}=======\n{BACKLOG}>>>>>>> theirs\n")
def backlog(data):
    entries = read_backlog(data).entries
    with suppress(EditError):
        repair_backlog(data)
    with suppress(EditError):
        changes = {entry.key: {"status": "applied"} for entry in entries[:1]}
        edit_backlog(data, changes, [{"title": "New", "problem": "P", "solution": "S"}])


@target(INSTRUCTIONS)
def instructions(data):
    read_instructions(data)
    text = text_of(data[-80:])
    with suppress(InstructionsError):
        sign = SignText("ref", f"Title {text[:20]}", text, "Solution", "here")
        remove_block(add_block(data, sign), sign)


@target(json.dumps(RECORD), json.dumps({"epic_id": 7, "learning_records": [RECORD]}))
def records(data):
    for record in read_records(data, "state/epic-7-state.json").records:
        as_listed(record)
    with suppress(Refused):
        read_export(io.BytesIO(data), "export")


@target(files.metadata(files.pull_request(1, operations=[files.operation()])))
def metadata(data):
    read_metadata(data)


@target(json.dumps(files.artifact(1, 0.25, 0.5)))
def artifact(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("task-metadata.json", data)
    whole = archive.getvalue()
    read_artifact(whole)
    read_artifact(whole[:-60] + data[:8] + whole[-52:])


@target(
    "# Tidy\n- [x] First\n  - [ ] Second\n", "reviewers:\n  - username: a\n    maxOpenPRs: 2\nassignee: b\n"
)
def projects(data):
    read_spec(data)
    read_configuration(data)


@target(
    files.cost_comment(
        tables="### claude-sonnet-4\n| Token Type | Count | Cost |\n| Input | 1,000 | $0.30 |\n"
    )
)
def cost_comment(data):
    with suppress(UnreadableCost):
        read_cost_comment(text_of(data))


ROLLOUT = "\n".join(
    map(json.dumps, Rollout(records=True).turn().run("fmtx", 127, "not found").patch("a").lines)
)


@target(
    Script().mistype_option().text,
    ROLLOUT,
    json.dumps(Script(stream=True).mistype_option().result(0.5).lines),
)
def transcript(data):
    with tempfile.NamedTemporaryFile(buffering=0) as file, suppress(NotATranscript):
        file.write(data)
        sessions = reduce_file(Path(file.name)).sessions
        # Whatever the importer sends, the server must accept.
        msgspec.json.decode(msgspec.json.encode(Upload(sessions)), type=Upload)
        for failure in (failure for session in sessions for failure in session.failures):
            lessons.lesson(failure)


@target("cd 'a b' && X=$(ls) npm test 2>&1 | tail <<EOF\nx\nEOF\n\nExit code 1\nError: no 'a' at /b/c.js:3:1")
def errors(data):
    command, _, output = text_of(data).partition("\n\n")
    outline(command)
    classes.describe("key", "Bash", {"command": command}, output, "/home/dev")
    fingerprint(redact(output), stack_trace=command)


@target("https://user@host:8443/a.git", "git@host:a/b.git", "d/../.claude/rules/a.md", "claude-step-tidy-3")
def names(data):
    text = text_of(data)
    parse_branch(text, labelled=True)
    resolve_target(text, LAYOUT)
    with suppress(Refused):
        parse_address(text)


@target(BACKLOG, json.dumps(RECORD), files.metadata(files.pull_request(1)))
def check(data):
    for read in FORMATS:
        read(data)
