import click

from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table
from learnings.agents.outcomes.queries import Row, rows_for
from learnings.agents.outcomes.services import measure_all
from learnings.signs.models import Sign


@click.command()
@click.option("--repo", metavar="NAME", default="", help="Only this repository.")
@json_option
def outcomes(repo: str, as_json: bool) -> None:
    """Measure now whether each applied sign's failure is seen less often."""
    everything = Repository.objects.all()
    repositories = everything.narrowed_to(repo)
    measure_all(repositories)
    rows = rows_for(Sign.objects.filter(repository__in=repositories), everything)
    if as_json:
        print_json([row.as_json() for row in rows])
    else:
        headings = ["Repository", "Sign", "Tokens", "Outcome", "Sessions", "Proposed"]
        print_table(headings, map(_cells, rows), empty="No sign is applied yet.")


def _cells(row: Row) -> list[object]:
    proposed = " ".join(f"{one.action.capitalize()}: {one.reason}" for one in row.proposals)
    return [row.sign.repository, row.sign.ref, row.tokens, row.state, row.summary, proposed]
