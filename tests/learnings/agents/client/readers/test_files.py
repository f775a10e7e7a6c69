import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learnings.agents.client.readers import stream
from learnings.agents.client.readers.claude_code.lines import decode_line
from learnings.agents.client.readers.claude_code.reader import ClaudeCodeReader
from learnings.agents.client.readers.events import Turn
from learnings.agents.client.readers.files import Cursor, find, reduce_file
from learnings.agents.client.readers.stream import NotATranscript
from tests.learnings.agents.scripts import Script


def run():
    return Script(stream=True).prompt("Ändere das").mistype_option().result(0.25)


def content(reduced):
    [session] = reduced.sessions
    return session.messages, session.results, [(f.key, f.error, f.fix) for f in session.failures]


def write(folder, data):
    file = folder / "saved.txt"
    file.write_bytes(data.encode() if isinstance(data, str) else data)
    return file


SAVED_AS = {
    "an indented array": lambda script: json.dumps(script.lines, indent=2),
    "an array on one line": lambda script: json.dumps(script.lines),
    "indented objects": lambda script: "\n".join(json.dumps(line, indent=2) for line in script.lines),
    "CRLF": lambda script: script.text.replace("\n", "\r\n"),
    "CR": lambda script: script.text.replace("\n", "\r"),
    "a BOM": lambda script: script.text.encode("utf-8-sig"),
    "UTF-16": lambda script: script.text.encode("utf-16"),
    "UTF-16 without a BOM": lambda script: script.text.encode("utf-16-le"),
    "Windows-1252": lambda script: script.text.replace("\\u00c4", "Ä").encode("cp1252"),
    "half an emoji": lambda script: script.text.replace("\\u00c4", "\\ud83d"),
    "blank lines": lambda script: "\n" + script.text.replace("\n", "\n\n"),
    "no last line end": lambda script: script.text.rstrip(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    reduced = reduce_file(write(tmp_path, SAVED_AS[form](run())))
    assert content(reduced) == content(reduce_file(run().save(tmp_path)))
    assert reduced.problems == []


def test_an_array_larger_than_the_window_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MEGABYTE", 64)
    reduced = reduce_file(write(tmp_path, json.dumps(run().lines, indent=2)))
    assert content(reduced) == content(reduce_file(run().save(tmp_path)))


def test_only_what_a_person_typed_is_a_turn():
    script = Script().prompt("Use uv").prompt([{"type": "text", "text": "Not pip"}]).bash("ls", output="a.py")
    script.add("user", isMeta=True, message={"content": "A skill's text"})
    script.lines += Script(agent="a1").prompt("A subagent's brief").lines
    reading = ClaudeCodeReader()
    events = [event for line in script.lines for event in reading.events(decode_line(json.dumps(line)), 1)]
    assert [event.text for event in events if isinstance(event, Turn)] == ["Use uv", "Not pip"]


def test_a_result_object_alone_is_a_session(tmp_path):
    [session] = reduce_file(write(tmp_path, json.dumps(run().lines[-1], indent=2))).sessions
    assert session.results[0].models[0].cost_usd == 0.25
    assert session.saved_at is not None


def test_bad_lines_are_counted_and_the_rest_is_read(tmp_path):
    lines = run().text.splitlines()
    lines[2:4] = [lines[2] + lines[3]]
    odd = [
        '{"type": "novelty", "message": 5}',
        '{"type": "assistant", "message": {"usage": {"input_tokens": -1}}}',
    ]
    text = "\n".join(["Warning: no stdin", *lines, "[" * 100_000, *odd, '{"type": "assis'])
    reduced = reduce_file(write(tmp_path, text))
    assert content(reduced) == content(reduce_file(run().save(tmp_path)))
    assert [(problem.line, problem.message.split(".")[0][:42]) for problem in reduced.problems] == [
        (1, "This line is not valid JSON"),
        (10, "This line has a value that cannot be right"),
        (11, "The last line is cut off"),
    ]


def test_bookkeeping_of_any_kind_gets_no_warning(tmp_path):
    odd = Script().add("api-request", message=5).add("system", subtype="turn_duration", data=[1], model=2)
    assert reduce_file(odd.reply().save(tmp_path)).problems == []
    only_bookkeeping = reduce_file(Script().add("next-months-novelty").save(tmp_path))
    assert only_bookkeeping.problems == []
    assert only_bookkeeping.sessions == []


def test_a_damaged_or_cut_array_keeps_its_other_entries(tmp_path):
    text = json.dumps(run().lines, indent=2).replace('"role": "user"', '"role" "user"')
    reduced = reduce_file(write(tmp_path, text[:-40]))
    assert len(reduced.sessions[0].messages) == 2
    assert ["not valid JSON" in reduced.problems[0].message, "cut off" in reduced.problems[1].message] == [
        True,
        True,
    ]


def test_a_line_over_the_limit_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_TRANSCRIPT_LINE_BYTES", 1000)
    reduced = reduce_file(Script().prompt("x" * 5000).reply().save(tmp_path))
    assert len(reduced.sessions[0].messages) == 1
    assert "SIGNBOOK_MAX_TRANSCRIPT_LINE_MB" in reduced.problems[0].message


@pytest.mark.parametrize(
    ("data", "word"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"# Notes\n", "not a Claude Code transcript"),
        (b'{"name": "shop", "type": "module"}', "not a Claude Code transcript"),
        (b"[1, 2]", "not a Claude Code transcript"),
        (b"\x89PNG\x00\x00\x00\x01\x00" * 9, "binary"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, data, word):
    with pytest.raises(NotATranscript, match=word):
        reduce_file(write(tmp_path, data))


@settings(max_examples=40)
@given(st.lists(st.floats(0.1, 1), max_size=4))
def test_a_file_read_in_pieces_gives_the_same_as_read_whole(tmp_path_factory, cuts):
    folder, data = tmp_path_factory.mktemp("pieces"), run().text.encode()
    cursor, read, messages, results, failures = None, 0, {}, [], {}
    for cut in [*sorted(cuts), 1]:
        reduced = reduce_file(write(folder, data[: int(len(data) * cut)]), cursor)
        cursor = msgspec.json.decode(msgspec.json.encode(reduced.cursor), type=Cursor)
        read += reduced.bytes_read
        for session in reduced.sessions:
            messages |= {message.key: message for message in session.messages}
            failures |= {
                failure.key: (failure.key, failure.error, failure.fix) for failure in session.failures
            }
            results += session.results
    assert read == len(data)
    assert (list(messages.values()), results, list(failures.values())) == content(
        reduce_file(write(folder, data))
    )


def test_a_replaced_file_is_read_from_its_start(tmp_path):
    cursor = reduce_file(Script("a").reply().save(tmp_path, "log")).cursor
    [session] = reduce_file(Script("b").reply().reply().save(tmp_path, "log"), cursor).sessions
    assert len(session.messages) == 2


def test_a_folder_is_searched_without_claude_codes_other_files(tmp_path):
    for name in (
        "s1.jsonl",
        "s1/subagents/agent-a.jsonl",
        "s1/subagents/agent-a.meta.json",
        "s1/subagents/model-calls/calls.jsonl.record",
        "s1/subagents/workflows/w1/journal.jsonl",
        "s1/workflows/scripts/review.js",
        "s1/tool-results/a.txt",
    ):
        Script().save(tmp_path, name)
    found = find([tmp_path, tmp_path / "s1.jsonl"], print)
    assert [file.name for file in found] == ["s1.jsonl", "agent-a.jsonl"]
