import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import click
import httpx

from tests.proof import checks
from tests.proof.deployments import PATIENCE, Embedded, ScaledOut
from tests.proof.disk import Disk
from tests.proof.faults import Faults
from tests.proof.remote import Remote
from tests.proof.team import Team
from tests.support.programs import wait_until

DEPLOYMENTS = {"embedded": Embedded, "scaled": ScaledOut}
KILLS_PER_OUTAGE = 25


def plan(faults, kills, chance):
    kinds = [faults.kill_during_sync, faults.kill_during_write_back, faults.kill_during_ingest]
    kinds = [*kinds, faults.kill_during_login, *kinds, *kinds]
    outages = [faults.hang_remote, faults.fill_disk]
    if services := faults.deployment.services:
        outages += [faults.kill_beat, *(partial(faults.crash_service, service) for service in services)]
    steps = [kinds[n % len(kinds)] for n in range(kills)] + outages * max(kills // KILLS_PER_OUTAGE, 1)
    chance.shuffle(steps)
    return steps


def figures(team, faults):
    jobs = team.list("/jobs")
    return dict(sorted(faults.done.items())) | {
        "full disk by": faults.disk.kind,
        "requests acknowledged": team.replies["acknowledged"],
        "requests cut off, and resent": team.replies["none"],
        "requests refused with 503, and resent": team.replies[503],
        "records": len(team.records),
        "sessions": team.sessions,
        "decisions": sum(bool(verdict) for signs in team.signs.values() for verdict in signs.values()),
        "corrections approved": sum(
            team.signs[mode][name] == "approve" for mode, names in team.corrections.items() for name in names
        ),
        "guards": len(team.hits),
        "commands stopped": sum(team.hits.values()),
        "logins": len(team.member.ended),
        "logins whose token was cut off": sum(not login.token for login in team.member.ended),
        "pull requests": team.merges,
        "jobs": len(jobs),
        "jobs run more than once": sum(job["attempt"] > 1 for job in jobs),
        "jobs that failed, by cause": dict(Counter(job["error"] for job in jobs if job["state"] == "failed")),
    }


@contextmanager
def explaining_a_stall(team, deployment):
    """The database goes with its disk, and a stall may not come again."""
    try:
        yield
    except AssertionError:
        with suppress(httpx.HTTPError):
            click.echo(f"Unfinished jobs: {[job for job in team.list('/jobs') if job['state'] != 'done']}")
        for process in deployment.processes:
            process.log_threads_and_end()
        raise


def prove(kind, folder, kills, chance):
    """Prints the figures, and returns what is wrong."""
    with ExitStack() as stack:
        disk = stack.enter_context(closing(Disk(folder / "disk")))
        remote = Remote(folder / "github")
        stack.callback(remote.stop)
        deployment = stack.enter_context(closing(kind(folder, disk)))
        deployment.revive()
        team = Team(remote, deployment, random.Random(chance.random()))
        faults = Faults(deployment, team, disk, chance)
        planned = plan(faults, kills, chance)
        with (
            explaining_a_stall(team, deployment),
            click.progressbar(planned, label=kind.name, file=sys.stderr) as steps,
        ):
            for step in steps:
                step()
                wait_until(lambda: deployment.revive() or team.resend(), PATIENCE)
                wait_until(lambda: not team.jobs_short_of_restarts(), PATIENCE)
        wrong = list(checks.all_faults(team, deployment))
        for name, figure in figures(team, faults).items():
            click.echo(f"  {name}: {figure}")
        return wrong


@click.command()
@click.option("--kills", default=100, show_default=True, help="For each way of running Signbook.")
@click.option("--only", type=click.Choice(list(DEPLOYMENTS)))
@click.option(
    "--seed", default=1, show_default=True, help="Fixes the order of faults, not their exact moments."
)
def main(kills, only, seed):
    """Kill Signbook at work, embedded and scaled out, and check that nothing is lost."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in [only] if only else DEPLOYMENTS:
        folder, started = Path(tempfile.mkdtemp(prefix=f"signbook-proof-{name}-")), time.monotonic()
        folder.chmod(0o755)  # PostgreSQL may run as another user.
        click.echo(f"The logs are in {folder}, and stay there if the proof fails.")
        if wrong := prove(DEPLOYMENTS[name], folder, kills, random.Random(seed)):
            sys.exit("\n".join(["The proof failed:", *wrong]))
        click.echo(f"  Nothing was lost, doubled or stuck ({time.monotonic() - started:.0f} s).")
        shutil.rmtree(folder)


main()
