import json

import pytest
from django.apps import apps

from core.accounts.actors import COMMAND_LINE
from learnings.agents.drafts.services import draft_signs
from learnings.agents.models import Failure
from learnings.agents.protocol import FailureReport, Fix, Kind, SessionReport, Upload
from learnings.agents.sessions import failures
from learnings.agents.sessions.redaction import redact_stored
from learnings.agents.sessions.uploads import store_upload
from learnings.recorder.formats import schema
from learnings.recorder.patterns import curation
from learnings.recorder.records import recording
from learnings.recorder.records.storage import NewFailure
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.scripts import Script

SECRET = "swordfish"


def everything_stored():
    return repr([list(model._base_manager.values()) for model in apps.get_models()])


@pytest.fixture
def leaked(shop, monkeypatch):
    """What the first release stored."""
    retry = f"redis-cli -a {SECRET} --tls ping"
    fix = Fix("changed", retry, "--ssl", "--tls", explained=True)
    error = "Exit code 1\nerror: unknown option '--ssl'"
    failure = FailureReport("call", Kind.REAL, "Bash", f"redis-cli -a {SECRET} --ssl ping", error, fix=fix)
    with monkeypatch.context() as patch:
        patch.setattr(failures.excerpts, "redacted", lambda failure: failure)
        store_upload(shop, Upload([SessionReport("a", failures=[failure])]), by=COMMAND_LINE)
    draft_signs(shop, "low", by=COMMAND_LINE)
    shop.signs.update(solution=f"Use `--tls` instead of `--ssl`: `{retry}`.")
    stated = schema.Failure(type="build", context={"error": f"Command failed: sshpass -p {SECRET} ssh web"})
    record = recording.record_failure(shop, NewFailure(stated), by=COMMAND_LINE).record
    recording.record_resolution(record, schema.Resolution(action=f"Ran `zip -P {SECRET} a`"), by=COMMAND_LINE)
    curation.set_muted(record.pattern, True, by=COMMAND_LINE)
    return record


def test_no_table_keeps_the_secret_and_lessons_and_curation_stay(shop, leaked):
    redact_stored(shop, dry_run=False, by=COMMAND_LINE)
    assert SECRET not in everything_stored()
    leaked.refresh_from_db()
    assert leaked.context["error"] == "Command failed: sshpass -p …"
    assert leaked.pattern.muted
    draft = shop.signs.get()
    assert draft.solution == "Use `--tls` instead of `--ssl`: `redis-cli -a … --tls ping`."
    assert draft.patterns.get() == Failure.objects.get().record.pattern
    assert not redact_stored(shop, dry_run=False, by=COMMAND_LINE).changed


def test_a_withdrawn_draft_is_redacted_too(shop, leaked):
    shop.signs.update(status="withdrawn")
    redact_stored(shop, dry_run=False, by=COMMAND_LINE)
    assert SECRET not in everything_stored()


def test_a_dry_run_counts_and_changes_nothing(shop, leaked):
    before = everything_stored()
    changed = redact_stored(shop, dry_run=True, by=COMMAND_LINE).changed
    assert everything_stored() == before
    assert changed["failures"] == 1
    assert changed["records"] == 2
    assert changed["drafts"] == 1


def test_a_persons_sign_is_named_and_left_as_it_is(shop, leaked):
    sign = add_sign(shop, by=COMMAND_LINE, title="Log in", problem="No access.", solution=f"Type {SECRET}.")
    assert redact_stored(shop, dry_run=False, by=COMMAND_LINE).signs == [sign.ref]
    sign.refresh_from_db()
    assert sign.solution == f"Type {SECRET}."


def test_what_arrives_today_needs_no_redacting(shop, store):
    prepared = Script("b").bash("vite build", "Exit code 127\nsh: vite: command not found")
    store(Script().mistype_option(), prepared.bash("npm ci").bash("vite build"))
    draft_signs(shop, "low", by=COMMAND_LINE)
    assert not redact_stored(shop, dry_run=True, by=COMMAND_LINE).changed


def test_the_command_leaves_no_old_text_in_the_databases_files(installation, remote, tmp_path):
    record = {
        "type": "build",
        "context": {"error": f"Command failed: zip -P {SECRET} site.zip " + "a " * 3000},
    }
    remote.push({"state/epic-1-state.json": json.dumps({"learning_records": [{"failure": record}]})})
    installation.run("repo", "add", remote.path, "--name", "shop")
    if installation.env["SIGNBOOK_DATABASE_URL"].startswith("sqlite:"):
        assert files_with_secret(tmp_path)
    assert installation.json("redact", "--dry-run")["repositories"][0]["changed"]["records"] == 1
    assert "records" in installation.run("redact").stdout
    assert not files_with_secret(tmp_path)


def files_with_secret(folder):
    return [file for file in folder.rglob("*.sqlite3*") if SECRET.encode() in file.read_bytes()]


def test_records_and_signs_from_the_api_and_the_command_line_are_redacted(shop, api_as, cli):
    api, command = api_as("agent"), f"docker login -u ci -p {SECRET}"
    context = {"command": command, "error": f"error: {SECRET} was refused"}
    assert (
        api.post("/repos/shop/records", {"failure": {"type": "build", "context": context}}).status_code == 201
    )
    wording = {"title": "Log in", "problem": "No access.", "solution": "Ask."}
    assert api.post("/repos/shop/signs", wording | {"source": context}).status_code == 201
    cli("records", "add", "--repo", "shop", "--type", "build", "--error", f"Command failed: {command}")
    assert shop.records.count() == 2
    assert SECRET not in everything_stored()
