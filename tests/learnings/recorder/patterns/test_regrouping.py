from contextlib import contextmanager
from uuid import UUID

import pytest
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from dashboard.maintenance.upgrade import upgrade
from learnings.recorder.fingerprint import digest as rules
from learnings.recorder.formats.exchange import Origin, SharedPattern, export_of
from learnings.recorder.formats.schema import Classification
from learnings.recorder.models import Cascade, Pattern, PatternKey, Record, Recorder
from learnings.recorder.patterns import curation, relatives, sharing
from learnings.recorder.patterns.ranking import cross_project_patterns
from learnings.recorder.patterns.regrouping import regroup, regroup_outdated
from learnings.recorder.records import storage
from learnings.signs.patterns import sign_from_pattern

PODS = [f"pod api-7d9f8b6c5-{suffix} crashed" for suffix in ("x2k4p", "qwzrt", "8z7tw", "bbfzs")]
POD = "pod api-<id> crashed"
WRAPPER, A, B = "RuntimeError: Step failed", "KeyError: 'a'", "KeyError: 'b'"


def wrapped(cause):
    return f"{WRAPPER}\n[cause]: {cause}"


@pytest.fixture
def earlier_rules(monkeypatch):
    """Within it, a failure's fingerprint is its first line, unmasked."""

    def first_line(context):
        line = context.error.splitlines()[0]
        return rules.Fingerprint(rules.digest_of(line), line, line, "the first line", vague=False)

    @contextmanager
    def earlier():
        with monkeypatch.context() as patch:
            patch.setattr(storage, "fingerprint_of", first_line)
            patch.setattr(rules, "VERSION", rules.VERSION - 1)
            yield

    return earlier


def open_cascades():
    return [(one.pattern.title, one.records.count()) for one in Cascade.objects.filter(cleared_at=None)]


def test_raising_the_version_regroups_at_the_next_start(agent, earlier_rules, django_assert_num_queries):
    with earlier_rules():
        for error in (*PODS[:2], wrapped(A), wrapped(A), wrapped(B)):
            agent.fail(error)
    upgrade()
    assert agent.counts() == {POD: 2, A: 2, B: 1}
    assert regroup(agent.repository) == 0
    with django_assert_num_queries(1):
        regroup_outdated(print)
    agent.fail(PODS[2])
    agent.fail(B)
    assert agent.counts() == {POD: 3, A: 2, B: 2}


def test_joined_patterns_keep_name_rule_sign_and_cascade(agent, earlier_rules, reviewer):
    with earlier_rules():
        cascading = [agent.fail(error) for error in PODS[:2] for _ in range(3)]
        named = agent.fail(PODS[2]).pattern
    curation.describe(named, Classification(pattern="Crashes", prevention_rule="Add memory"), by=reviewer)
    sign = sign_from_pattern(cascading[0].pattern, by=reviewer, solution="Restart it")
    regroup_outdated(print)
    assert agent.counts() == {"Crashes": 7}
    assert sign.patterns.get().prevention_rule == "Add memory"
    assert open_cascades() == [("Crashes", 7)]


def test_patterns_that_reviewers_told_apart_stay_apart(agent, earlier_rules, reviewer):
    with earlier_rules():
        first, second, muted, _ = (agent.fail(error).pattern for error in PODS)
    curation.rename(first, "Out of memory", by=reviewer)
    curation.rename(second, "Bad image", by=reviewer)
    curation.set_muted(muted, True, by=reviewer)
    regroup_outdated(print)
    assert agent.counts() == {"Out of memory": 2, "Bad image": 1, PODS[2]: 1}
    assert Pattern.objects.get(muted=True) == muted


def test_a_mute_covers_the_failures_that_now_match(agent, earlier_rules, reviewer):
    with earlier_rules():
        *_, muted = (agent.fail(error).pattern for error in (PODS[0], PODS[0], PODS[1]))
    curation.set_muted(muted, True, by=reviewer)
    regroup_outdated(print)
    assert agent.fail(PODS[2]).pattern.muted
    assert agent.counts() == {POD: 4}


@pytest.mark.parametrize(
    "tend",
    [
        lambda pattern, by: curation.rename(pattern, "Steps", by=by),
        lambda pattern, by: curation.set_muted(pattern, True, by=by),
        lambda pattern, by: sign_from_pattern(pattern, by=by, solution="Retry"),
    ],
    ids=["renamed", "muted", "signed"],
)
def test_a_tended_pattern_keeps_its_records_and_their_future(agent, earlier_rules, reviewer, tend):
    with earlier_rules():
        pattern, _ = (agent.fail(wrapped(cause)).pattern for cause in (A, B))
    tend(pattern, reviewer)
    regroup_outdated(print)
    for error in (wrapped(A), wrapped(B), WRAPPER):  # An old hook may send only the wrapper.
        assert agent.fail(error).pattern == pattern
    assert list(agent.counts().values()) == [5]


def test_an_agents_name_stays_with_the_cause_that_it_was_given_to(agent, earlier_rules):
    with earlier_rules():
        for _ in range(3):
            agent.fail(wrapped(A))
        agent.classify(agent.fail(wrapped(B)), pattern="No b", category="environment")
    regroup_outdated(print)
    assert agent.counts() == {A: 3, "No b": 1}
    assert agent.fail(A).pattern.category == ""
    assert open_cascades() == [(A, 4)]


def test_a_split_lasts_and_now_draws_its_causes_failures(agent, earlier_rules, reviewer):
    with earlier_rules():
        _, odd = (agent.fail(wrapped(cause)) for cause in (A, B))
    curation.split(odd.pattern, "No b", records=[odd.record_id], by=reviewer)
    regroup_outdated(print)
    agent.fail(B)
    assert agent.counts() == {A: 1, "No b": 2}


def test_trimmed_records_keep_what_only_their_key_remembers(agent):
    for test in ("test_a", "test_b"):
        record = agent.fail(f"FAILED tests/a.py::{test} - assert False")
        record.failure = {"type": "test", "context": {"error": record.line}, "trimmed": True}
        record.save()
    assert regroup(agent.repository) == 0


def test_changed_text_leaves_no_trace_and_keeps_its_curation(agent, reviewer):
    errors = (
        "login as ann with hunter failed",
        "login as ann with swordfish failed",
        "hunter is not allowed",
    )
    first, _, merged = (agent.fail(error) for error in errors)
    curation.merge(first.pattern, [merged.pattern], by=reviewer)
    sign = sign_from_pattern(first.pattern, by=reviewer, solution="Use the vault")
    for record in Record.objects.all():
        record.context["error"] = record.context["error"].replace("hunter", "…").replace("swordfish", "…")
        record.save()
    assert regroup(agent.repository) == 3
    stored = str([list(model.objects.values()) for model in (Record, Pattern, PatternKey)])
    assert "hunter" not in stored
    assert "swordfish" not in stored
    assert first.fingerprint not in stored
    assert sign.patterns.get().occurrences == 3


@pytest.mark.parametrize(
    ("error", "exported", "named"),
    [(PODS[0], "pod api-<id>-qwzrt crashed", False), (wrapped(A), WRAPPER, True)],
    ids=["by its masked error", "by a former key"],
)
def test_an_export_from_earlier_rules_still_matches(agent, earlier_rules, error, exported, named):
    now, keys = timezone.now(), [rules.digest_of(exported)]
    shared = SharedPattern(pattern=exported, named=named, occurrences=5, last_seen=now, keys=keys)
    export = export_of([Origin(id=UUID(int=1), name="old", exported_at=now, patterns=[shared])])
    with earlier_rules():
        pattern = agent.fail(error).pattern
        sharing.import_patterns(agent.repository, [export], by=COMMAND_LINE)
    regroup_outdated(print)
    everything = Repository.objects.all()
    assert [row["occurrences"] for row in cross_project_patterns(agent.repository, everything)] == [6]
    assert [one.origin for one in relatives.imported_relatives(pattern, everything)] == ["old"]


def test_a_former_key_joins_no_repositories(agent, agent_in, earlier_rules):
    with earlier_rules():
        pattern = agent.fail(wrapped(A)).pattern
        agent_in("other").fail(wrapped(B))
    regroup_outdated(print)
    assert not relatives.relatives_of(pattern, Repository.objects.all()).exists()
    assert len(cross_project_patterns(agent.repository, Repository.objects.all())) == 2


def test_a_new_repository_needs_no_regrouping(agent):
    agent.fail()
    assert Recorder.objects.get().fingerprint_version == rules.VERSION


def test_changed_text_also_leaves_the_keys_of_earlier_rules(agent, earlier_rules):
    with earlier_rules():
        record = agent.fail("charge failed user=annabel")
    regroup_outdated(print)
    Record.objects.update(failure=record.failure | {"context": {"error": "charge failed user=…"}})
    regroup(agent.repository)
    assert list(PatternKey.objects.values_list("text", flat=True)) == ["charge failed user=<value>"]


def test_missing_files_that_were_one_pattern_part_by_path(agent, earlier_rules):
    with earlier_rules():
        for file in ("a.py", "b.py", "b.py"):
            agent.fail("File does not exist.", file=file)
        agent.fail("cat: a.py: No such file or directory")
    regroup(agent.repository)
    assert agent.counts() == {"File does not exist: a.py": 2, "File does not exist: b.py": 2}
