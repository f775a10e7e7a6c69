"""Compares what Signbook and the remotes hold with what the team did. Each check yields what is wrong."""

import re
import subprocess
import time
from collections import Counter

import yaml

from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.proof.deployments import PATIENCE
from tests.proof.team import BRANCH, MESSAGES_PER_SESSION, MODES, OPERATION_COST, RULES

IN_BACKLOG = {"approve": "applied", "reject": "rejected", None: "pending"}


def differences(what, found, wanted):
    found, wanted = Counter(found), Counter(wanted)
    if lost := wanted - found:
        yield f"{what}: lost {sorted(lost)}"
    if extra := found - wanted:
        yield f"{what}: doubled or unasked {sorted(extra)}"


def jobs_come_to_rest(team):
    deadline = time.monotonic() + PATIENCE
    while busy := [job for job in team.list("/jobs") if job["state"] in ("queued", "running")]:
        if time.monotonic() > deadline:
            yield f"stuck jobs: {busy}"
            return
        time.sleep(1)


def no_job_gave_up(team):
    """Except a sync, which has one attempt since the next scheduled one is its retry."""
    for job in team.list("/jobs"):
        if job["state"] == "failed" and job["kind"] != "sync":
            yield f"a job gave up: {job}"


def decisions_are_written(team):
    """Before any further sync: the jobs that the decisions made must have been enough."""
    for mode, hosted in team.hosted.items():
        branch = BRANCH if mode == "branch" or hosted.open_pulls(BRANCH) else "main"
        verdicts = team.signs[mode]
        written = re.findall(r"^### Title of (\S+)$", hosted.read("CLAUDE.md", branch), re.MULTILINE)
        approved = [name for name, verdict in verdicts.items() if verdict == "approve"]
        corrections = team.corrections[mode]
        yield from differences(f"{mode}, CLAUDE.md", written, set(approved) - corrections.keys())
        mended = {corrections[name] for name in approved if name in corrections}
        yield from differences(
            f"{mode}, rules",
            re.findall(r"^- Rule .*", hosted.read("CLAUDE.md", branch), re.MULTILINE),
            [f"- Rule {n} is {'mended' if n in mended else 'wrong'}." for n in range(RULES)],
        )
        entries = yaml.safe_load(hosted.read(BACKLOG_PATH, branch))["learnings"] or []
        yield from differences(
            f"{mode}, decisions in the backlog",
            [(entry["id"], entry["status"]) for entry in entries if entry["status"] != "pending"],
            [(name, IN_BACKLOG[verdict]) for name, verdict in verdicts.items() if verdict],
        )
        pushed = re.findall(r"- id: (\S+)", hosted.read(BACKLOG_PATH))
        yield from differences(f"{mode}, colleagues' entries", pushed, list(verdicts))


def signs_agree(team):
    for mode in MODES:
        statuses = IN_BACKLOG | ({"approve": "approved"} if mode == "branch" else {})
        yield from differences(
            f"{mode}, signs in Signbook",
            [(sign["id"], sign["status"]) for sign in team.list(f"/repos/{mode}/signs")],
            [(name, statuses[verdict]) for name, verdict in team.signs[mode].items()],
        )


def every_pull_request_was_needed(team):
    """The team merged each one that it saw, so any other was a double."""
    if len(pulls := team.hosted["pull-request"].pulls) != team.merges:
        yield f"{len(pulls)} pull requests for {team.merges} merges"


def ingest_adds_up(team):
    stored = [record["failure"]["context"]["chunk_id"] for record in team.list("/repos/push/records")]
    yield from differences("records", stored, team.records)
    totals = team.get("/sessions/totals")
    figures = {
        "sessions": (totals["sessions"], team.sessions),
        "tokens": (totals["tokens"]["input"], team.sessions * MESSAGES_PER_SESSION),
        "records of sessions": (len(team.list("/repos/branch/records")), team.sessions),
        "cost": (team.get("/stats")["cost_usd"] or 0, team.operations * OPERATION_COST),
    }
    yield from (
        f"{what}: {found}, not {wanted}" for what, (found, wanted) in figures.items() if found != wanted
    )


def guards_add_up(team):
    found = [(guard["id"], guard["in_force"], guard["hits"]["stopped"]) for guard in team.list("/guards")]
    yield from differences("guards", found, [(name, True, hits) for name, hits in team.hits.items()])


def machines_are_signed_in(team):
    logins = team.member.ended
    machines = [machine["name"] for machine in team.list("/machines")]
    yield from differences("machines", machines, [login.machine for login in logins])
    for login in logins:
        if login.token:
            if not team.api.get("/me", headers={"Authorization": f"Bearer {login.token}"}).is_success:
                yield f"the token of {login.machine} does not work"
        elif not login.may_be_collected:
            yield f"{login.machine} got no token"


def no_request_crashed(team):
    if unexpected := set(team.replies) - {"acknowledged", "none", 503}:
        yield f"replies with status {unexpected}"


def git_is_sound(team, deployment):
    """A mirror that was not closed is left out, since Signbook replaces it before any use."""
    mirrors = [
        mark.parent for each in deployment.workers for mark in each.installation.home.glob("mirrors/*/closed")
    ]
    for folder in [*(hosted.folder for hosted in team.hosted.values()), *mirrors]:
        done = subprocess.run(
            ["git", "-C", folder, "fsck", "--strict", "--no-dangling"], capture_output=True, text=True
        )
        if done.returncode:
            yield f"git fsck in {folder}: {done.stdout}{done.stderr}"


def doctor_is_content(deployment):
    try:
        deployment.web.installation.run("doctor")
    except AssertionError as error:
        yield f"signbook doctor: {error}"


def all_faults(team, deployment):
    yield from jobs_come_to_rest(team)
    yield from decisions_are_written(team)
    team.send("/repos/pull-request/apply")  # Rebuilds the branch, in case it conflicts by now.
    yield from jobs_come_to_rest(team)
    team.merge()
    for mode in MODES:
        team.ask_for_sync(mode)
    yield from jobs_come_to_rest(team)
    yield from no_job_gave_up(team)
    yield from signs_agree(team)
    yield from every_pull_request_was_needed(team)
    yield from ingest_adds_up(team)
    yield from guards_add_up(team)
    yield from machines_are_signed_in(team)
    yield from no_request_crashed(team)
    yield from git_is_sound(team, deployment)
    yield from doctor_is_content(deployment)
