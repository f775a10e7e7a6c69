"""Every report, over a year of a large company's operations, sessions and failure records."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from benchmarks.measuring import Measurement, in_turns, own_megabytes, p95
from benchmarks.sessions import MODELS, create_people, create_sessions, some_moment
from benchmarks.site import EMPTY_PAGE, empty_page, opener, settle, signed_in_client
from claudestep.models import Operation, Project, PullRequest, Task
from core.inserting import insert
from core.repos.models import Repository
from dashboard.reports.catalogue import REPORTS
from dashboard.reports.filters import OVERVIEW
from dashboard.rollups.services import refresh_now
from learnings.recorder.models import Pattern, Record
from learnings.signs.models import Sign

ROUNDS = 60
REPOSITORIES, PROJECTS_EACH, PATTERNS_EACH, SIGNS_EACH = 20, 10, 250, 500
TYPES = ["PRCreation", "PRRefinement", "PRSummary"]
VIEWS = [
    *(f"{name}/?days=365" for name in ("spend", "changes", "delivery", "learning")),
    *(
        f"spend/?{query}"
        for query in ("by=project", "project=project-0", "reviewer=reviewer-3", "model=opus")
    ),
    *(f"spend/?{query}" for query in ("by=team", "team=team-3", "by=person")),
    "spend/entries/",
    "delivery/pull_requests/?order=cost",
]
PATHS = [
    "/",
    "/?days=365",
    *(f"/reports/{name}/" for name in REPORTS if name != OVERVIEW),
    *(f"/reports/{view}" for view in VIEWS),
]


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    generate(round(1_000_000 * size))
    settle()
    refresh_now(Repository.objects.all())
    settle()
    client = signed_in_client()
    for path in PATHS:
        ours, theirs = in_turns(opener(client, path), empty_page(client), rounds=ROUNDS)
        yield Measurement(f"`{path}`, p95", p95(ours), EMPTY_PAGE, p95(theirs), 8, own_megabytes())


def generate(total: int) -> None:
    """That many operations, as many records, and a fifth as many sessions.

    Every project is busy all year, which sums up worst.
    """
    dice, people = random.Random(1), create_people()
    for n in range(REPOSITORIES):
        with transaction.atomic():
            repository = Repository.objects.create(
                name=f"repository-{n}", default_branch="main", sync_minutes=0
            )
            for place in range(PROJECTS_EACH):
                project = repository.projects.create(name=f"project-{n * PROJECTS_EACH + place}")
                _work(project, total // (REPOSITORIES * PROJECTS_EACH * len(TYPES)), dice)
            _failures(repository, total // REPOSITORIES, dice)
            _signs(repository, dice)
            own_people = people[n::REPOSITORIES]
            create_sessions(repository, own_people, total // REPOSITORIES // 5, dice)


def _work(project: Project, pulls: int, dice: random.Random) -> None:
    insert(
        Task,
        [
            {"project_id": project.pk, "hash": f"{n:08}", "index": n, "status": "completed"}
            for n in range(pulls)
        ],
    )
    tasks, attempt, rows = list(project.tasks.values_list("pk", flat=True)), 1, []
    for number, opened in enumerate(sorted(some_moment(dice) for _ in range(pulls))):
        state = "open" if number >= pulls - 3 else "closed" if dice.random() < 0.15 else "merged"
        rows.append(
            {
                "project_id": project.pk,
                "number": project.pk * pulls + number,
                "created_at": opened,
                "state": state,
            }
            | {
                "task_id": tasks[-1],
                "attempt": attempt,
            }
            | {"reviewer": f"reviewer-{(project.repository_id * 2 + dice.randrange(5)) % 40}"}
            | {f"{state}_at": opened + timedelta(hours=dice.uniform(0, 24))}
        )
        attempt = attempt + 1 if state == "closed" else 1
        if attempt == 1:
            tasks.pop()
    insert(PullRequest, rows)
    operations = [
        {
            "pull_request_id": pk,
            "run_id": pk,
            "type": kind,
            "model": dice.choice(MODELS),
            "source": "metadata",
        }
        | {
            "cost_usd": Decimal(dice.randrange(3, 10**6)) / 10**6,
            "created_at": opened,
            "tokens_input": dice.randrange(10**5),
        }
        for pk, opened in project.pull_requests.values_list("pk", "created_at")
        for kind in TYPES
    ]
    insert(Operation, operations)


def _failures(repository: Repository, total: int, dice: random.Random) -> None:
    ranks = range(PATTERNS_EACH)
    first, last = timezone.now() - timedelta(days=365), timezone.now()
    for rank, count in Counter(dice.choices(ranks, [1 / (rank + 1) for rank in ranks], k=total)).items():
        pattern = Pattern.objects.create(
            repository=repository, masked=f"error {rank}", occurrences=count, first_seen=first, last_seen=last
        )
        alike = {
            "repository_id": repository.pk,
            "pattern_id": pattern.pk,
            "failure": {"context": {}},
            "id_number": 0,
        }
        moments = enumerate(some_moment(dice) for _ in range(count))
        lost = {"cost_usd": Decimal(dice.randrange(1, 500)) / 1000, "seconds": dice.randrange(300)}
        insert(
            Record,
            [
                alike
                | {"record_id": f"{rank}-{n}", "created_at": at, "session": f"{at:%j %H}"}
                | ({} if n % 4 else lost)
                for n, at in moments
            ],
        )


def _signs(repository: Repository, dice: random.Random) -> None:
    signs = [
        Sign(repository=repository, ref=str(n), title=f"Sign {n}", created_at=some_moment(dice))
        for n in range(SIGNS_EACH)
    ]
    for sign in signs[::2]:
        sign.status, sign.decided_by = dice.choice(["applied", "rejected"]), "reviewer-a"
        sign.decided_at = sign.applied_at = sign.created_at
    Sign.objects.bulk_create(signs)
    for sign, pattern in zip(signs[::5], repository.patterns.all(), strict=False):
        sign.patterns.add(pattern)
