import pytest

from core.accounts.actors import COMMAND_LINE
from learnings.agents.drafts.services import draft_signs
from learnings.agents.models import Successes
from learnings.signs.guards.models import Suggestion
from learnings.signs.models import Tree
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.scripts import Script

NO_PYTHON = "Exit code 127\nbash: python: command not found"
NO_SCRIPT = 'Exit code 1\nnpm error Missing script: "typecheck"'


def python(script):
    return script.bash("python a.py", NO_PYTHON).bash("python3 a.py")


def typecheck(script):
    return script.bash("npm run typecheck", NO_SCRIPT).bash("npm run type-check")


def suggested():
    return list(Suggestion.objects.values_list("command", flat=True))


@pytest.mark.parametrize(
    ("play", "command"),
    [(python, "python"), (typecheck, "npm run typecheck"), (Script.mistype_option, "tracker list --owner")],
)
def test_a_command_that_always_fails_comes_with_its_guard(drafted, api_as, play, command):
    sign = drafted(play)
    detail = api_as("viewer").get(f"/repos/shop/signs/{sign.ref}").json()
    assert detail["suggested_guard"] == {"command": command, "failures": 3, "sessions": 3}
    assert detail["guard"] is None


def test_it_is_withdrawn_as_soon_as_the_command_works_anywhere(drafted, store, shop):
    drafted(python)
    store(Script("other").bash("source .venv/bin/activate && python b.py"))
    assert suggested() == []
    draft_signs(shop, "low", by=COMMAND_LINE)
    assert suggested() == []


def test_there_is_none_if_the_fix_holds_the_same_words(drafted):
    drafted(lambda script: python(script).bash("python b.py", NO_PYTHON).bash("PATH=.venv/bin python b.py"))
    assert suggested() == []


def test_there_is_none_if_the_command_has_run_and_been_red(drafted, store):
    store(Script("red").bash("npm run typecheck", "Exit code 2\nsrc/a.ts(1,1): error TS2322: No."))
    drafted(typecheck)
    assert suggested() == []


def test_there_is_none_for_a_script_that_another_package_may_have(drafted, shop):
    Tree.objects.create(repository=shop, paths="package.json\nweb/package.json")
    drafted(typecheck)
    assert suggested() == []


def test_there_is_none_for_the_option_of_a_script_that_the_words_leave_out(drafted):
    error = "Exit code 1\nerror: unknown option '--watch'"
    drafted(lambda script: script.bash("node dist/a.js --watch", error).bash("node dist/a.js"))
    assert suggested() == []


def test_there_is_none_without_word_of_what_worked(drafted, shop):
    drafted(python)
    Successes.objects.all().delete()
    draft_signs(shop, "low", by=COMMAND_LINE)
    assert suggested() == []


def test_a_written_sign_for_the_pattern_gets_it_and_a_removed_guard_is_not_listed_again(
    shop, store, cli, api_as
):
    store(*(python(Script(f"s{n}")) for n in range(2)))
    sign = add_sign(shop, by=COMMAND_LINE, title="Snakes", problem="None.", solution="Add a 3.")
    sign.patterns.set(shop.patterns.all())
    draft_signs(shop, "low", by=COMMAND_LINE)
    viewer = api_as("viewer")
    [listed] = viewer.get("/guards/suggested").json()["items"]
    assert listed["id"] == sign.ref
    assert "block on `python`" in cli("signs", "guard", "--repo", "shop", sign.ref, "--mode", "block").output
    cli("signs", "guard", "--repo", "shop", sign.ref, "--mode", "off")
    assert viewer.get("/guards/suggested").json()["items"] == []
