import json
from decimal import Decimal

import pytest

from claudestep.formats.run_costs import UnreadableCost, has_cost, read_artifact, read_cost_comment
from tests.claudestep.files import artifact, cost_comment
from tests.fake_github.repository import zipped

MODELS = """### Per-Model Breakdown

| Model | Input | Output | Cache R | Cache W | Cost |
|---|--:|--:|--:|--:|--:|
| claude-sonnet-4-5 | 12,000 | 900 | 1,250,000 | 40 | $0.27 |
| claude-haiku-4-5 | 300 | 20 | 0 | 0 | $0.02 |
| **Total** | **12,300** | **920** | **1,250,000** | **40** | **$0.30** |
"""
TOKENS = (
    "| Token Type | Count |\n|---|---|\n| Input | 4,200 |\n| Cache Read | 7 |\n| **Total** | **4,207** |\n"
)


def costs(read):
    return [(found.type, found.model, str(found.cost_usd)) for found in read.operations]


def from_artifact(content):
    return read_artifact(zipped("task-metadata-tidy-1.json", json.dumps(content)))[0]


def test_the_oldest_comment_layout_has_six_decimals():
    steps = {"Main refactoring task": "0.123456", "PR summary generation": "0.002345"}
    read = read_cost_comment(cost_comment("0.125801", steps=steps, tables=TOKENS).replace("\n", "\r\n"))
    assert costs(read) == [("PRCreation", "", "0.123456"), ("PRSummary", "", "0.002345")]
    assert (read.run_id, read.operations[0].tokens_input, read.operations[0].tokens_cache_read) == (
        500,
        4200,
        7,
    )


def test_rounded_rows_add_up_to_the_total_whatever_their_labels():
    read = read_cost_comment(
        cost_comment("0.13", steps={"Task Completion": "0.12", "Review": "0.00", "New": "0.00"})
    )
    assert costs(read) == [("PRCreation", "", "0.13"), ("CodeReview", "", "0.00"), ("New", "", "0.00")]


def test_several_models_split_the_total():
    read = read_cost_comment(cost_comment("0.30", tables=MODELS))
    assert costs(read) == [
        ("WholeRun", "claude-sonnet-4-5", "0.28"),
        ("WholeRun", "claude-haiku-4-5", "0.02"),
    ]
    assert read.operations[0].tokens_cache_read == 1_250_000


def test_one_model_keeps_the_split_by_step():
    one = "\n".join(line for line in MODELS.splitlines() if "haiku" not in line)
    assert costs(read_cost_comment(cost_comment("0.27", tables=one))) == [
        ("PRCreation", "claude-sonnet-4-5", "0.27")
    ]


def test_only_the_last_heading_counts():
    read = read_cost_comment(
        f"## Summary\n{cost_comment('99.00', run=1)}\n---\n{cost_comment('0.30', run=0)}"
    )
    assert (read.run_id, read.operations[0].cost_usd) == (0, Decimal("0.30"))


def test_a_quoted_breakdown_is_no_cost():
    assert not has_cost("> " + cost_comment().replace("\n", "\n> "))


def test_a_breakdown_without_a_total_is_refused():
    with pytest.raises(UnreadableCost):
        read_cost_comment(cost_comment("unknown"))


def test_a_run_that_recorded_nothing_has_unknown_cost():
    assert read_cost_comment(cost_comment("0.000000")).operations == []
    assert from_artifact(artifact(1)).operations == []


def test_an_artifacts_placeholder_model_is_not_believed():
    read = from_artifact(artifact(7, 0.13925, 0.0035))
    assert (read.pr_number, read.run_id) == (7, 500)
    assert costs(read) == [("PRCreation", "claude-sonnet-4", "0.13925"), ("PRSummary", "", "0.0035")]


def test_an_artifact_without_steps_gives_its_total():
    assert costs(from_artifact(artifact(7) | {"total_cost_usd": 0.5})) == [("PRCreation", "", "0.5")]


@pytest.mark.parametrize(
    ("archive", "cause"),
    [(b"PK", "not a zip"), (zipped("a.txt", ""), "no JSON"), (zipped("a.json", " " * 2**21), "over 1 MB")],
    ids=["damaged", "no JSON", "huge"],
)
def test_an_unreadable_artifact_names_the_cause(archive, cause):
    read, [problem] = read_artifact(archive)
    assert read is None
    assert cause in problem.message
