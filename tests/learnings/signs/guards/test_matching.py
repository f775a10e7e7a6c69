import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learnings.signs.guards.matching import matches

PUSH = "git push --force"


@pytest.mark.parametrize(
    "command",
    [
        "git push --force",
        "git push origin main --force",
        "git -C 'my app' -c a=b --no-pager push --force",
        "/usr/bin/git push --force",
        "cd app && GIT_TRACE=1 git push --force 2>&1 | tail",
        "sudo -u deploy env -u X A=1 nice -n 5 timeout -k 1 30 git push --force",
        "time -p git push --force",
        "ls | xargs -I {} git -C {} push --force",
        'said="$(git push --force)"',
        "bash -euo pipefail -c 'cd app; git push --force'",
        "zsh -lc \"sh -c 'git push --force'\"",
        "git \\\n  push \\\n  --force",
        "git commit -F- <<'EOF' && git push --force\nIt's done\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt's done (at last\nEOF\n)\" && git push --force",
        "git push --force\necho 'never closed",
        "cd app && git push 2>&1 origin --force",
        "git push <<'EOF' --force\nyes\nEOF",
        "git log | sort | head\n\n# Now\nA=1 git push --force 2>&1 | tail",
        "cat <<-EOF\n\tdone\n\tEOF\ngit push --force",
    ],
)
def test_it_finds_the_step(command):
    assert matches(PUSH, command)


@pytest.mark.parametrize(
    "command",
    [
        "git push --force-with-lease",
        "git push && git fetch --force",
        "git stash push --force",
        "git -C push add --force",
        "git push -- --force",
        "legit push --force",
        "echo git push --force",
        "git commit -m 'never; git push --force'",
        "git status # git push --force",
        "cat > notes <<EOF\ngit push --force\n`git push --force`\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt's bad to\ngit push --force\nEOF\n)\"",
        "cat > ci.yml <<'EOF'\n  cat <<EOF\n  EOF\n  git push --force\nEOF",
        "cat <<'EOF'\nEOF; git push --force\nEOF",
        "git push > --force",
        "ls | cat | git push\nrm --force a 2>&1",
        "bash deploy.sh -c 'git push --force'",
        "ssh host git push --force",
        "echo 'never closed; git push --force",
    ],
)
def test_it_leaves_other_commands_alone(command):
    assert not matches(PUSH, command)


@pytest.mark.parametrize(
    ("guard", "caught", "spared"),
    [
        ("python", "/usr/bin/python a.py", ".venv/bin/python a.py"),
        ("python", "command python", "command -v python"),
        ("pytest", "pytest -q", "uv run pytest -q"),
        ("export CI=1", "export CI=1 && make", "export CI=10"),
        ("unset CI", "unset CI", "echo unset CI"),
        ("timeout", "timeout 5 make", "make timeout"),
        ("./tracker", "./tracker list", "tracker list"),
        ("./scripts/test", "scripts/test", "scripts/test-agents"),
        ("make lint", "make lint", "make -C api lint"),
        ("npm test --watch", "npm test --watch=true", "npm test -- --watch"),
        ("git checkout -- .", "git checkout main -- .", "git checkout -- a.py"),
        ("python -m pip", "python -u -m pip list", "python -m pytest pip"),
        ("pytest --tb=long", "pytest --tb long", "pytest --tb=short"),
        ("pytest --tb=long", 'pytest --tb "long"', 'pytest -k "--tb=long"'),
        ("git commit --amend", 'git commit "--amend"', 'git commit -m "--amend"'),
        ("git commit --amend", "git commit -m '--' --amend", "git commit -am '--amend'"),
        ("git commit --amend", 'git commit --message="a" "--amend"', 'git commit --message="--amend"'),
    ],
)
def test_it_tells_a_mistake_from_its_fix(guard, caught, spared):
    assert matches(guard, caught)
    assert not matches(guard, spared)


def quoted(script):
    return "'" + script.replace("'", "'\\''") + "'"


STEPS = st.builds(
    "{}{} {}{}".format,
    st.sampled_from(
        ["", "", "A=1 ", "A='ship it' B= ", "env A=1 ", "command ", "time ", ">/dev/null ", ": "]
    ),
    st.sampled_from(["ship", "ship", "'ship'", 's"hi"p', "\\ship", "shipper", "echo ship"]),
    st.sampled_from(
        ["it", "2>&1 it", '"it"', "i\\t", "\\\n it", "it\\\nem", "item", "'it '", "now it", "it$$"]
    ),
    st.sampled_from(["", "", " now", " 2>&1", " >/dev/null", " '#'", ' "a;b"', " a#b", " <<<x"]),
)
# Every step in these runs, whatever the others do. The last few only hold text.
AROUND = [
    *("( {} )", "{{ {}; }}", ": $( {} )", ': "a $( {} )"', "X=$( {} )", "cat <( {} )"),
    *("if {}; then :; fi", "for a in 1; do {}; done", "case a in a) {};; esac", "f() {{ {}; }}; f"),
    *("bash -c {quoted}", "eval {quoted}", ": {quoted}", "X={quoted}", "cat <<<{quoted}"),
]
SCRIPTS = st.recursive(
    STEPS,
    lambda inner: (
        st.builds(
            "{}{}{}".format,
            inner,
            st.sampled_from([" && ", "; ", "\n", " |& ", " | : | :\n", " # ship it\n"]),
            inner,
        )
        | st.builds(lambda form, one: form.format(one, quoted=quoted(one)), st.sampled_from(AROUND), inner)
    ),
    max_leaves=4,
)
HERE_DOCUMENTS = st.builds(
    "cat <<{}{}\n{}\nEOF\n{}".format,
    st.sampled_from(["'EOF'", '"EOF"', "-'EOF'"]),
    st.just("")
    | st.builds("{}{}".format, st.sampled_from([" && ", " | "]), st.sampled_from(["ship it", ":"])),
    SCRIPTS,
    SCRIPTS,
)


@pytest.fixture(scope="module")
def bash_runs_it(tmp_path_factory):
    """Asks bash itself: it runs the script, and `ship` tells whether it was started as `ship it`."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "ship").write_text(f'#!/bin/sh\n[ "$1" != it ] || : > {folder}/ran\n')
    (folder / "shipper").write_text("#!/bin/sh\n")
    for program in folder.iterdir():
        program.chmod(0o755)

    def run(script):
        (folder / "ran").unlink(missing_ok=True)
        # A step must not end the script by writing to a pipe that nobody reads.
        prelude = 'echo() { :; }; cat() { command cat "$@" >/dev/null; }; export -f echo cat\n'
        subprocess.run(
            ["bash", "-c", prelude + script],
            cwd=folder,
            env={"PATH": f"{folder}:/usr/bin:/bin"},
            input=b"",
            capture_output=True,
        )
        return (folder / "ran").exists()

    return run


@settings(max_examples=300)
@given(script=SCRIPTS | HERE_DOCUMENTS)
def test_it_matches_just_when_bash_runs_the_words(bash_runs_it, script):
    assert matches("ship it", script) == bash_runs_it(script)
