import io
import json
from itertools import permutations

import pytest

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.models import Repository
from learnings.recorder.formats.exchange import merge_exports, read_export
from learnings.recorder.patterns.fixes import known_fixes
from learnings.recorder.patterns.ranking import cross_project_patterns
from learnings.recorder.patterns.search import PatternSearch
from learnings.recorder.patterns.sharing import export_patterns, import_patterns


def exported(agent):
    return read_export(
        io.BytesIO(export_patterns(agent.repository).model_dump_json().encode()), "export.json"
    )


def seen_from(agent, *also):
    """Cross-project counts for a reader who sees only these repositories."""
    visible = Repository.objects.filter(name__in=[agent.repository.name, *also])
    return {row["pattern"]: row["occurrences"] for row in cross_project_patterns(agent.repository, visible)}


def test_patterns_match_across_repositories_by_fingerprint_or_name(agent_in):
    a, b, c = map(agent_in, "abc")
    a.fail("KeyError: 'x'")
    b.classify(b.fail("KeyError: 'x'"), pattern="Missing keys", category="integration")
    c.classify(c.fail("KeyError: 'y'"), pattern="missing keys")
    [row] = cross_project_patterns(
        a.repository, Repository.objects.all(), PatternSearch(category="integration")
    )
    assert (row["pattern"], row["occurrences"], row["repositories"]) == ("Missing keys", 3, ["a", "b", "c"])
    assert seen_from(a) == {"KeyError: 'x'": 1}


def test_repeats_and_order_change_no_count(agent_in):
    a, b = agent_in("a"), agent_in("b")
    a.classify(a.fail(), pattern="No database")
    old = exported(a)
    a.fail()
    b.fail()
    import_patterns(b.repository, [old], by=COMMAND_LINE)
    exports = [old, exported(a), exported(b)]
    for number, order in enumerate(permutations(exports)):
        reader = agent_in(f"reader-{number}")
        for export in order * 2:
            import_patterns(reader.repository, [export], by=COMMAND_LINE)
        assert seen_from(reader) == {"No database": 3}
        assert merge_exports(order) == merge_exports(exports)


def test_a_repository_is_never_counted_beside_its_own_export(agent_in):
    a, b = agent_in("a"), agent_in("b")
    a.classify(a.fail(), pattern="No database")
    import_patterns(b.repository, [exported(a)], by=COMMAND_LINE)
    assert import_patterns(a.repository, [exported(b)], by=COMMAND_LINE)[0].name == "b"
    assert seen_from(a) == seen_from(b) == seen_from(b, "a") == {"No database": 1}


def test_an_export_carries_origin_and_fixes_but_no_log_or_secret(agent, agent_in):
    secret = "ghp_" + "a1B2" * 9
    agent.resolve(agent.fail("private log line\nKeyError: 'x'"), f"Set TOKEN={secret}")
    export, other = exported(agent), agent_in("other")
    assert (export.version, export.origins[0].name) == (1, "app")
    assert secret not in export.model_dump_json()
    assert "private log" not in export.model_dump_json()
    import_patterns(other.repository, [export], by=COMMAND_LINE)
    [fix] = known_fixes(other.fail("KeyError: 'x'").pattern, Repository.objects.filter(name="other"))
    assert (fix.repository, fix.action) == ("app", "Set TOKEN=[REDACTED]")


@pytest.mark.parametrize(
    "error",
    [
        "",
        "Did you mean x?",
        "\n".join(f"{word}: {'a b' * 200}" for word in ("AssertionError", "left", "right")),
    ],
)
def test_whatever_is_exported_can_be_imported(agent, error):
    agent.fail(error)
    assert exported(agent).origins[0].patterns[0].occurrences == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"patterns": []}, "line 1: This is not an export"),
        ({"format": "signbook-patterns", "version": 2}, "line 3: `version` is not 1"),
        ({"format": "signbook-patterns", "version": 1, "origins": [{"id": "x"}]}, "line 6: `origins.0.id`"),
    ],
)
def test_a_bad_export_is_refused_by_line_and_field(content, message):
    with pytest.raises(Refused, match=f"in.json {message}"):
        read_export(io.BytesIO(json.dumps(content, indent=1).encode()), "in.json")
