from decimal import Decimal

import pytest
from django.db.models import Sum

from claudestep.formats.metadata import read_metadata
from claudestep.formats.names import METADATA_BRANCH
from claudestep.models import Operation, Project, PullRequest, Task
from core.errors import Refused, Unavailable
from core.repos.models import Reading, Repository
from core.repos.queries import warnings_of
from core.repos.sync.services import sync_now
from tests.claudestep.files import metadata, operation, pull_request

PAID = pull_request(1, state="merged", operations=[operation(0.1), operation(0.2, type="Lint", cache="warm")])


def spent():
    return Operation.objects.counted().aggregate(total=Sum("cost_usd"))["total"]


def test_the_newest_pull_request_decides_a_tasks_status(push_metadata):
    pulls = [
        (1, 1, "closed"),
        (2, 1, "merged"),
        (3, 2, "merged"),
        (4, 2, "open"),
        (5, 3, "closed"),
        (6, 9, "open"),
    ]
    push_metadata(metadata(*(pull_request(*pull) for pull in pulls), tasks="ABCD"))
    assert [task.status for task in Task.objects.all()] == [
        "completed",
        "in_progress",
        "in_progress",
        "pending",
    ]
    by_number = PullRequest.objects.order_by("number")
    assert [pull.attempt for pull in by_number] == [1, 2, 1, 2, 1, 1]
    assert [pull.number for pull in by_number if pull.orphan] == [6]
    assert spent() is None


def test_money_is_exact_and_unknown_types_and_fields_are_kept(push_metadata):
    push_metadata(metadata(PAID | {"labels": ["big"]}))
    pull = PullRequest.objects.get()
    assert spent() == Decimal("0.3")
    assert pull.unknown_fields == {"labels": ["big"]}
    assert Operation.objects.get(type="Lint").unknown_fields == {"cache": "warm"}


def test_a_corrected_cost_replaces_the_old_one(push_metadata):
    push_metadata(metadata(pull_request(1, operations=[operation(0.25)])))
    push_metadata(metadata(pull_request(1, state="merged", operations=[operation(0.5)])))
    assert (spent(), PullRequest.objects.get().state) == (Decimal("0.5"), "merged")


def listing(*operations):
    return metadata(pull_request(1, operations=operations))


@pytest.mark.parametrize(
    ("before", "after", "total"),
    [
        ([operation(18)], [operation(18, workflow_run_id=501)], 18),
        ([operation(18)], [operation(18, type="PRRefinement")], 18),
        ([operation(18)], [operation(18, workflow_run_id="none")], 18),
        ([operation(18), operation(18)], [operation(18)], 18),
        ([operation(18)], [], None),
    ],
    ids=["run id", "type", "unreadable run id", "duplicate", "the only one"],
)
def test_an_operation_that_the_file_drops_stays_in_view_and_counts_nowhere(
    push_metadata, api_as, before, after, total
):
    push_metadata(listing(*before))
    push_metadata(listing(*after))
    (pull,) = api_as("viewer").get("/repos/app/pull-requests").json()["items"]
    assert pull["cost_usd"] == total
    assert sum(one["dropped"] for one in pull["operations"]) == 1
    push_metadata(listing(*before))
    assert spent() == 18 * len(before)


def test_a_dropped_operation_does_not_return_when_its_pull_request_goes(push_metadata):
    push_metadata(listing(operation(18)))
    push_metadata(listing(operation(18, workflow_run_id=501)))
    push_metadata(metadata())
    assert spent() == 18


def test_damage_elsewhere_in_the_file_does_not_hold_back_a_correction(push_metadata):
    push_metadata(listing(operation(18)))
    corrected = pull_request(1, operations=[operation(18, workflow_run_id=501)])
    push_metadata(metadata(corrected, pull_request(2, state="lost")))
    assert spent() == 18


def test_a_null_corrects_a_cost_and_damage_does_not(push_metadata):
    push_metadata(listing(operation(18)))
    for damaged in (
        listing(operation("lots")),
        listing({"type": "PRCreation", "workflow_run_id": 500}),
        listing("not an operation"),
        metadata(pull_request(1, ai_operations="none")),
        metadata(pull_request(1, operations=[operation(18)], again=[])).replace("again", "ai_operations"),
    ):
        push_metadata(damaged)
        assert spent() == 18
    push_metadata(listing(operation(None)))
    assert spent() is None


def test_a_null_that_the_first_release_ignored_is_taken_at_the_next_sync(push_metadata):
    repository = push_metadata(listing(operation(None)))
    Operation.objects.update(cost_usd=18)
    Reading.objects.update(version=1)
    sync_now(repository)
    assert spent() is None


def test_what_leaves_the_file_is_marked_gone_and_keeps_its_cost(push_metadata):
    push_metadata(metadata(PAID))
    push_metadata(metadata(tasks=["First"]))
    assert (spent(), PullRequest.objects.get().gone) == (Decimal("0.3"), True)
    assert [task.gone for task in Task.objects.all()] == [False, True]
    push_metadata(metadata(PAID))
    assert spent() == Decimal("0.3")
    assert not any(model.objects.filter(gone=True) for model in (Task, PullRequest, Operation))


def test_a_damaged_file_keeps_its_last_good_data(push_metadata):
    push_metadata(metadata(PAID))
    for damaged in (
        metadata(PAID)[:-40],
        metadata(schema_version="3.0"),
        metadata(pull_requests="none", tasks=[]),
    ):
        assert warnings_of(push_metadata(damaged))
        assert (spent(), PullRequest.objects.get().gone) == (Decimal("0.3"), False)
        assert Task.objects.filter(gone=False).count() == 2


def test_a_vanished_branch_is_a_warning_and_loses_nothing(remote, push_metadata):
    repository = push_metadata(metadata(PAID))
    remote.delete_branch(METADATA_BRANCH)
    sync_now(repository)
    assert "is gone" in warnings_of(repository)[0]
    assert (spent(), Project.objects.get().gone, Task.objects.count()) == (Decimal("0.3"), True, 2)


def test_a_renamed_project_takes_its_cost_along(push, push_metadata):
    push_metadata(metadata(PAID))
    push({"projects/tidy.json": None, "projects/neat.json": metadata(PAID, project="neat")}, METADATA_BRANCH)
    assert (spent(), PullRequest.objects.get().task.project.name) == (Decimal("0.3"), "neat")


@pytest.mark.parametrize("name", ["neat", "trim"], ids=["read before the former", "read after it"])
def test_a_pull_request_that_changes_project_leaves_no_cost_or_status_behind(push, push_metadata, name):
    push_metadata(metadata(PAID))
    files = {"projects/tidy.json": metadata(), f"projects/{name}.json": metadata(PAID, project=name)}
    push(files, METADATA_BRANCH)
    assert (spent(), PullRequest.objects.get().project.name) == (Decimal("0.3"), name)
    assert set(Task.objects.filter(project__name="tidy").values_list("status", flat=True)) == {"pending"}


def test_two_projects_may_use_one_number(push_metadata):
    push_metadata(metadata(PAID))
    push_metadata(metadata(PAID | {"branch_name": "claude-step-neat-1"}, project="neat"), "neat")
    assert spent() == Decimal("0.6")


def test_a_large_sync_that_is_cut_off_keeps_its_work_and_goes_on(push, monkeypatch):
    read = []

    def read_until_cut_off(data):
        read.append(data)
        if len(read) == 15:
            raise Unavailable("The power went.")
        return read_metadata(data)

    monkeypatch.setattr("claudestep.sync.metadata.read_metadata", read_until_cut_off)
    files = {
        f"projects/p{n}.json": metadata(pull_request(n, operations=[operation(1)]), project=f"p{n}")
        for n in range(25)
    }
    with pytest.raises(Refused, match="The power went"):
        push(files, METADATA_BRANCH)
    assert spent() == 10
    sync_now(Repository.objects.get())
    assert (spent(), len(read)) == (25, 30)


def test_the_number_of_queries_does_not_follow_the_number_of_pull_requests(
    push_metadata, django_assert_max_num_queries
):
    push_metadata(metadata())
    with django_assert_max_num_queries(60):
        push_metadata(metadata(*(pull_request(n, operations=[operation(0.01)]) for n in range(200))))
    assert spent() == 2
