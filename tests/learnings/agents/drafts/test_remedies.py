"""Real sessions seldom meet an error, or mend it, in the very same words."""

from tests.learnings.agents.drafts.stories import session, titles, weigh

NO_DATABASE = "error: could not connect to the database at localhost:5432"


def stale(name):
    return f"web/src/{name}.ts(4,9): error TS2339: Property '{name}' does not exist on type 'ShopClient'."


def test_sessions_agree_although_their_commands_errors_and_spellings_differ():
    [found] = weigh(
        session("npx tsc --noEmit", stale("cart"), "npm run generate", "npx tsc --noEmit"),
        session("npm run check", stale("order"), "npm run generate && npm run check"),
        session("npx tsc", stale("user"), "make generate", "npx tsc"),
    )
    assert found.lesson.title == "Run npm run generate before npx tsc"
    assert found.lesson.problem == (
        "`npx tsc` can fail with `error TS2339: Property ... does not exist on type 'ShopClient'`."
    )


def test_two_sessions_that_agree_are_enough_if_a_third_met_the_error():
    started = session("seed", NO_DATABASE, "docker compose ps", "docker compose up -d db", "seed")
    waited = session("seed", NO_DATABASE, "seed")
    assert titles(started, started) == []
    assert titles(started, waited, waited) == []
    assert titles(started, started, waited) == [("medium", "Run docker compose up -d db before seed")]
    assert titles(started, started, waited, waited, waited) == []


def test_one_remedy_for_unlike_errors_is_a_coincidence():
    errors = NO_DATABASE, "error: the port is in use", "fatal: unable to write the lock file"
    assert titles(*(session("seed", error, "make build", "seed") for error in errors)) == []


def test_red_tests_do_not_vouch_for_each_other():
    rebuilt = session("pytest", "FAILED tests/a.py::test_a\n1 failed", "make build", "pytest")
    narrowed = session("pytest", "FAILED tests/a.py::test_a\n1 failed", "pytest --lf")
    assert titles(rebuilt, rebuilt, narrowed) == []


def test_a_step_in_another_folder_says_so():
    story = session("seed", "error: the client is out of date", "cd web && make build", "seed")
    assert titles(story, story, story) == [("medium", "Run cd web && make build before seed")]


def test_a_launchers_example_has_no_one_sessions_arguments():
    error = 'error: could not translate host name "db" to address'
    [found] = weigh(
        session("rake seed", error, "docker compose run --rm app rake seed"),
        session("rake routes", error, "docker compose run --rm app rake routes"),
        session("rake stats", error, "docker compose exec app rake stats"),
    )
    assert found.lesson.solution == "To avoid that, run it as `docker compose run --rm app rake ...`."
