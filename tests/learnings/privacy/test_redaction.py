import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.agents.client.failures.classes import describe
from learnings.agents.client.failures.excerpts import redacted
from learnings.agents.protocol import FailureReport, Fix, Kind
from learnings.privacy import records, shell
from learnings.privacy.commands import outline
from learnings.privacy.output import log
from tests.learnings.agents.scripts import ROOT
from tests.learnings.privacy.forms import CAUSES, COMMANDS, MESSAGES, NOTES, PRINTERS, SECRETS


def kept(command, output):
    """What is left by each way in: an import, an upload that was not redacted at all, and a record."""
    output = f"Exit code 1\n{output}"
    return [
        repr(describe("call", "Bash", {"command": command}, output, ROOT)),
        repr(redacted(FailureReport("call", Kind.REAL, "Bash", command, output))),
        repr(records.redacted({"command": command, "error": output})),
    ]


def traces(secret, texts):
    return [text for text in texts if secret[:6] in text or secret[-6:] in text]


@pytest.mark.parametrize("form", COMMANDS)
def test_a_secret_leaves_the_command_and_wherever_the_output_repeats_it(form):
    for secret in SECRETS:
        command = form.replace("HUSH", secret.replace("&", "!"))
        assert not traces(
            secret, kept(command, f"error: rejected {secret}\nerror: in {command.split('#')[0]!r}")
        )


@pytest.mark.parametrize("form", MESSAGES)
def test_a_secret_or_a_line_of_source_leaves_the_output(form):
    for secret in SECRETS:
        texts = kept("./deploy", form.replace("HUSH", secret))
        # A record's one sentence is its sender's own account, and keeps its ordinary words.
        assert not traces(secret, texts[:2] if form.startswith("HUSH") and secret.isalpha() else texts)


@pytest.mark.parametrize("command", PRINTERS)
def test_a_printed_file_leaves_nothing_even_if_it_reads_like_errors(command):
    assert not traces("launch", kept(command, "\n".join(NOTES)))


def test_an_unfamiliar_program_that_is_handed_a_document_keeps_only_known_words():
    assert not traces("Zanzibar", kept("./render notes.md", "error: Zanzibar cannot be told"))


def test_a_programs_error_loses_the_names_of_people():
    assert kept("./bill", "error: no card for the account of Ingeborg Dahl")[0].count("the account of …") == 1


def test_a_password_that_is_a_common_word_leaves_the_output_too():
    assert not traces("master", kept("PGPASSWORD=master psql", "psql: error: master was rejected"))


@pytest.mark.parametrize(("command", "output", "causes"), CAUSES)
def test_the_cause_survives_every_way_in(command, output, causes):
    failure = describe("call", "Bash", {"command": command}, f"Exit code 1\n{output}", ROOT)
    record = records.redacted({"command": command, "error": output})
    for cause in causes:
        assert cause in f"{failure.command}\n{failure.error}"
        assert cause in f"{record['command']}\n{record['error']}"
    assert redacted(failure) == failure
    assert records.redacted(record) == record


def test_an_older_senders_fix_is_redacted_too():
    fix = Fix(
        "changed", "redis-cli --tls -a swordfish", "-a marlin", "--tls swordfish", ("export DB=marlin",)
    )
    failure = redacted(FailureReport("call", Kind.REAL, "Bash", "redis-cli -a marlin", "error: no", fix=fix))
    assert failure.fix == Fix("changed", "redis-cli --tls -a …", "-a …", "--tls …", ("export DB=…",))


def test_a_log_keeps_its_trace_and_says_how_much_is_left_out():
    trace = 'Traceback (most recent call last):\n  File "shop/a.py", line 3, in total'
    text = f"Loading Ana\n{trace}\n    x = 1\nKeyError: 3"
    assert log(text).splitlines() == [
        "Traceback (most recent call last):",
        '  File "shop/a.py", line 3, in total',
        "KeyError: 3",
        "[… 2 lines left out by Signbook …]",
    ]


def test_an_agents_own_account_keeps_its_words():
    action = "Moved the Navbar colours into `theme.ts`, then ran `npm run lint -- --fix`. Tokens now expire."
    assert records.redacted({"action": action}) == {"action": action}
    assert records.redacted({"action": "Ran `mysql -pswordfish app` with DB=Xk29fLq8Zr4w"}) == {
        "action": "Ran `mysql -p… app` with DB=…"
    }


def test_keys_that_the_format_does_not_know_are_redacted_too():
    extra = {
        "env": {"DB": "swordfish"},
        "argv": ["mysql", "-pswordfish"],
        "diff": "+swordfish",
        "attempts": 2,
    }
    assert records.redacted(extra) == {"env": {"DB": "…"}, "argv": "mysql -p…", "diff": "…", "attempts": 2}


@pytest.mark.parametrize("unit", [" ", "a=", "$(", "if a; then ", "'", "<<a\n", "a && "])
def test_text_that_repeats_or_nests_without_end_is_handled(unit):
    text = unit * 4000
    assert "error: no" in describe("call", "Bash", {"command": "make"}, f"{text}x\nerror: no", ROOT).error
    assert len(describe("call", "Bash", {"command": text}, "", ROOT).command) <= 1000


def test_the_line_after_a_pipe_of_three_steps_is_a_step_of_its_own():
    command = "ls | sort | git add\n# Now\necho \\\n walrus 2>&1 | tail"
    assert list(map(str, shell.steps(command))) == ["ls", "sort", "git add", "echo walrus", "tail"]
    assert "walrus" not in describe("call", "Bash", {"command": command}, "", ROOT).command


def test_steps_are_found_in_lists_loops_and_groups():
    found = shell.steps("A=1 make -j 2>&1 | tail && (cd a; for f in *; do wc 'a b' > n; done) # done")
    assert [(step.joint, step.words) for step in found] == [
        ("", ("A=1", "make", "-j")),
        ("|", ("tail",)),
        ("&&", ("cd", "a")),
        (";", ("wc", "'a b'", ">", "n")),
    ]


@given(st.text("ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789+/!@ ", min_size=8, max_size=40))
def test_whatever_follows_a_password_option_is_left_out(secret):
    assert outline(f"tool --password {shlex.quote(secret)} run") in (
        "tool --password … run",
        "tool --password '…' run",
    )
