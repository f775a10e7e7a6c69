import pytest

from core.accounts.actors import COMMAND_LINE
from learnings.agents.drafts.services import draft_signs
from learnings.signs.models import Sign
from tests.learnings.agents.scripts import ROOT, TOKEN, Script

FILES = {".lint.yaml": "", "tools/app/cli/setup.go": "", "package.json": ""}


def read_elsewhere(wrong, right):
    def session(name):
        script = Script(name).tool("Read", "File does not exist.", file_path=f"{ROOT}/{wrong}")
        return script.tool("Read", file_path=f"{ROOT}/{right}")

    return session


def retried(failed, error, worked):
    return lambda name: Script(name).bash(failed, f"Exit code 1\n{error}").bash(worked)


CONFIG = read_elsewhere(".lint.yml", ".lint.yaml")
FOLDER = read_elsewhere("tools/app/cli/verbs/setup.go", "tools/app/cli/setup.go")
WRAPPED = retried("wrap cargo build", "error: unrecognized subcommand 'cargo'", "cargo build")
SCRIPT = retried("npm run typecheck", 'npm error Missing script: "typecheck"', "npm run type-check")
PYTHON = retried("python a.py", "bash: python: command not found", "python3 a.py")
OTHER_TOOL = retried("npm run typecheck", 'npm error Missing script: "typecheck"', "npx tsc --noEmit")


@pytest.fixture
def drafted(make_remote, connect, store):
    def draft(session, notes, **options):
        repository = connect(make_remote(files=FILES | {"CLAUDE.md": f"# App\n\n{notes}\n"}))
        store(*map(session, "abc"), into=repository)
        draft_signs(repository, "medium", by=COMMAND_LINE, **options)
        return Sign.objects.get()

    return draft


@pytest.mark.parametrize(
    ("session", "old", "new"),
    [
        (CONFIG, "- Read `.lint.yml` first.", "- Read `.lint.yaml` first."),
        (FOLDER, "- `app/cli/verbs`: the commands", "- `app/cli`: the commands"),
        (SCRIPT, "Check with `npm run typecheck -- -w`.", "Check with `npm run type-check -- -w`."),
        (PYTHON, "Seed with `python seed.py`.", "Seed with `python3 seed.py`."),
        (WRAPPED, "Build with `wrap cargo build`.", "Build with `cargo build`."),
        (
            WRAPPED,
            "Always put `wrap` in front",
            "Always put `wrap` in front. "
            "Exception: `wrap` does not work with `cargo`, so run `cargo` directly.",
        ),
    ],
)
def test_a_rule_that_causes_a_failure_is_corrected_and_never_by_itself(drafted, session, old, new):
    sign = drafted(session, old, auto_approve=True)
    assert sign.old_text == old
    assert sign.new_text == new
    assert sign.status == "pending"


@pytest.mark.parametrize(
    ("session", "notes"),
    [
        (CONFIG, "Read `.lint.yml`." + "\n\nText." * 9 + "\n\nEdit `.lint.yml`."),
        (CONFIG, "The web app has its own `web/.lint.yml`."),
        (CONFIG, f"Read `.lint.yml` with {TOKEN}"),
        (FOLDER, "Start at `tools/app/cli/verbs/gone.go`."),
        (OTHER_TOOL, "Check with `npm run typecheck`."),
        (SCRIPT, "```\n# Wrong\nnpm run typecheck\n```"),
        (PYTHON, "The `python` folder has the code.\n\n```python\npython = 1\n```"),
        (WRAPPED, "Use `wrap` for short output."),
    ],
)
def test_where_the_new_text_is_in_doubt_the_draft_is_an_ordinary_one(drafted, session, notes):
    assert not drafted(session, notes).is_correction


def test_commands_in_a_fence_are_corrected_together(drafted):
    sign = drafted(PYTHON, "```sh\npython a.py\nmake\n$ python b.py\n```")
    assert sign.new_text == "python3 a.py\nmake\n$ python3 b.py"


def test_a_reviewer_can_make_an_ordinary_draft_a_correction(drafted, client_as):
    sign = drafted(OTHER_TOOL, "Check with `npm run typecheck`.")
    client = client_as("reviewer")
    assert "Make this sign a correction" in client.get(sign.get_absolute_url()).text
    form = client.get(f"{sign.get_absolute_url()}&edit&correct").context["form"]
    assert form["old_text"].value() == "Check with `npm run typecheck`."
