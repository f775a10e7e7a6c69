from claudestep.models import Project, PullRequest, Task
from core.repos.queries import warnings_of
from dashboard.projects.queries import statistics
from tests.claudestep.files import metadata, pull_request

SPEC, CONFIGURATION = "claude-chain/tidy/spec.md", "claude-chain/tidy/configuration.yml"


def tasks(project="tidy"):
    return list(Task.objects.filter(project__name=project, gone=False).values_list("description", "status"))


def test_a_spec_alone_makes_a_project(push):
    push({SPEC: "- [x] First\n- [ ] Second\n", CONFIGURATION: "assignee: reviewer-a\nstalePRDays: 3\n"})
    project = Project.objects.get()
    assert (project.assignee, project.stale_days) == ("reviewer-a", 3)
    assert tasks() == [("First", "completed"), ("Second", "pending")]


def test_the_spec_adds_the_tasks_that_the_metadata_leaves_out(push, push_metadata):
    push_metadata(metadata(pull_request(7, task=2), tasks=[None, "Task 2"]))
    push({"claude-step/tidy/spec.md": "- [x] First\n- [ ] Second\n- [ ] Third\n"})
    assert tasks() == [("First", "completed"), ("Second", "in_progress"), ("Third", "pending")]


def test_a_pull_request_stays_with_its_task_when_another_is_inserted(push, push_metadata):
    push_metadata(metadata(pull_request(7, task=1)))
    push({SPEC: "- [ ] Inserted\n- [ ] First\n- [ ] Second\n"})
    assert PullRequest.objects.get().task.description == "First"


def test_a_tick_wins_over_an_open_pull_request(push, push_metadata):
    push({SPEC: "- [x] First\n"})
    push_metadata(metadata(pull_request(7, task=1), tasks=["First"]))
    assert tasks() == [("First", "completed")]


def test_the_newer_folder_wins_and_a_move_between_them_changes_nothing(push):
    push({"claude-step/tidy/spec.md": "- [ ] First\n"})
    first = Task.objects.get()
    push({SPEC: "- [x] First\n"})
    assert tasks() == [("First", "completed")]
    push({"claude-step/tidy/spec.md": None})
    assert (Task.objects.get(), Project.objects.get().gone) == (first, False)


def test_a_project_is_read_from_its_base_branch(remote, push):
    other = "claude-chain/other/spec.md"
    remote.push({SPEC: "- [x] First\n- [ ] Second\n", other: "- [ ] Stale copy\n"}, "develop")
    push({SPEC: "- [ ] First\n", CONFIGURATION: "baseBranch: develop\n", other: "- [ ] Current\n"})
    assert tasks() == [("First", "completed"), ("Second", "pending")]
    assert tasks("other") == [("Current", "pending")]
    push({CONFIGURATION: None})
    assert tasks() == [("First", "pending")]


def test_broken_files_keep_their_last_good_data(push):
    push({SPEC: "- [ ] First\n", CONFIGURATION: "stalePRDays: 3\n"})
    repository = push({SPEC: "Nothing here\n", CONFIGURATION: "stalePRDays: [\n"})
    assert (tasks(), Project.objects.get().stale_days) == ([("First", "pending")], 3)
    assert len(warnings_of(repository)) == 2


def test_a_removed_project_keeps_its_tasks_but_adds_none_to_the_totals(push):
    push({SPEC: "- [ ] First\n"})
    push({SPEC: None})
    assert (Project.objects.get().gone, tasks()) == (True, [("First", "pending")])
    assert statistics(Project.objects.all()).tasks.total == 0
