"""Each way in which a model can fail. tests/real_agents runs the real programs."""

import json
import os

import pytest

from learnings.signs.models import Sign
from tests.learnings.agents.client.reflect.conftest import LESSON, corrected
from tests.support.programs import wait_until

RESULT = {"type": "result", "subtype": "success", "total_cost_usd": 0.25}


@pytest.fixture(autouse=True)
def _one_session(folder):
    corrected().save(folder)


@pytest.mark.parametrize(
    ("shell", "message"),
    [
        ("""echo '{"lessons": [{"title": "Cut o'""", "JSON that is broken"),
        ("""echo '{"lessons": "none"}'""", 'no "lessons" list'),
        ("echo I cannot help with that.", "words, not JSON: “I cannot help with that.”"),
        ("true", "gave no answer"),
        ("echo out of memory >&2; exit 3", "exit code 3. out of memory"),
    ],
)
def test_a_failure_is_explained_and_the_next_run_reads_the_same(reflect, model, shell, message):
    model.runs(shell)
    model.finds(LESSON)
    assert message in reflect("--yes", exits=1).refusal
    reflect("--yes")
    assert Sign.objects.count() == 1


def test_a_model_that_takes_too_long_is_stopped_with_its_children(reflect, model, tmp_path):
    os.mkfifo(tmp_path / "held")
    reader = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    model.runs(f"sleep 600 > {tmp_path}/held & wait")
    assert "did not answer within 1 s" in reflect("--timeout", 1, exits=1).refusal

    def has_no_writer():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    wait_until(has_no_writer)
    os.close(reader)


@pytest.mark.parametrize(
    ("named", "message"), [("claude", "claude was not found"), ("", "is empty"), ("a 'b", "open quote")]
)
def test_a_missing_program_is_named(reflect, named, message):
    assert message in reflect("--with", named, exits=1).refusal


def test_an_answer_is_found_among_thoughts_and_fences(reflect, model):
    answer = json.dumps({"lessons": [LESSON, {"title": 3}, None], "leads": 7})
    model.prints(f'<think>Perhaps {{"lessons": []}}</think>\n```json\n{answer}\n```')
    assert "Dropped 2 lessons" in reflect("--yes").stderr
    assert Sign.objects.get().title == LESSON["title"]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"is_error": True, "result": "OAuth token has expired"}, "Run `claude auth login`"),
        ({"is_error": True, "stop_reason": "refusal"}, "refused to answer"),
        ({"is_error": True, "result": "Overloaded"}, "claude failed: “Overloaded”"),
    ],
)
def test_claude_is_the_default_and_a_failed_call_has_its_cost(cli, shop, folder, model, result, message):
    model.program.rename(model.program.with_name("claude"))
    model.prints(json.dumps(RESULT | result))
    done = cli("reflect", folder, "--repo", "shop", exits=1)
    assert message in done.refusal
    assert "Cost: $0.25." in done.stderr


def test_the_spending_cap_holds_across_calls(reflect, folder, model):
    corrected("s2", "many words " * 50).prompt("other words " * 45).save(folder)
    model.program.rename(model.program.with_name("claude"))
    model.prints(json.dumps([{"type": "system"}, RESULT | {"structured_output": {"lessons": [LESSON]}}]))
    done = reflect("--with", "claude", "--batch-kb", 1, "--max-cost", 0.2, "--yes", exits=1)
    assert "cap of $0.20 is reached" in done.refusal
    assert len(model.prompts) == 1
    assert Sign.objects.count() == 1


def test_a_command_gets_its_arguments_and_the_persons_own_environment(installation, remote, folder, model):
    installation.run("repo", "add", remote.path, "--name", "app", "--write", "off")
    model.runs('echo "$1 $PYTHONPATH ${PYTHONSAFEPATH-unset} ${DJANGO_SETTINGS_MODULE-unset}"')
    command = "reflect", folder, "--repo", "app", "--with", "wordsmith 'a b'"
    assert "“a b /my/code unset unset”" in installation.run(*command, exits=1, PYTHONPATH="/my/code").stderr


def test_codex_is_asked_without_the_persons_mcp_servers(cli, shop, folder, model):
    model.program.rename(model.program.with_name("codex"))
    answer = {"item": {"type": "agent_message", "text": json.dumps({"lessons": [LESSON]})}}
    usage = {"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 200}}
    model.prints('[{"name": "mine"}]')
    model.runs("""echo '{"type": "turn.failed", "error": {"message": "401 Unauthorized"}}'; exit 1""")
    model.prints('[{"name": "mine"}]')
    model.runs(
        f"""echo "$@" > {model.folder}/words; cat <<'END'\n{json.dumps(answer)}\n{json.dumps(usage)}\nEND"""
    )
    command = "reflect", folder, "--repo", "shop", "--yes"
    assert "Run `codex login`" in cli(*command, exits=1).refusal
    assert "Cost: unknown (1,200 tokens)." in cli(*command).stderr
    assert "mcp_servers.mine.enabled=false" in (model.folder / "words").read_text()
    assert Sign.objects.get().title == LESSON["title"]
