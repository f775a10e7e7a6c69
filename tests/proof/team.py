"""Colleagues, reviewers and agents. They remember what they did, and resend only what got no answer."""

import itertools
import subprocess
from collections import Counter
from contextlib import suppress

import httpx

from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.claudestep.files import metadata, operation, pull_request
from tests.proof.logins import Member

MODES = ("push", "branch", "pull-request")
"""There is one repository for each, named after it."""
BRANCH = "signbook/signs"
OPERATION_COST = 0.25
MESSAGES_PER_SESSION = 50
ENTRY = """\
  - id: {0}
    status: pending
    title: Title of {0}
    problem: Problem of {0}.
    solution: Solution of {0}.
    target: CLAUDE.md
"""
CORRECTION = """\
    old-text: "- Rule {0} is wrong."
    new-text: "- Rule {0} is mended."
"""
RULES = 40
RESTARTS = 10
"""As many as the manual promises a job."""


class Team:
    def __init__(self, remote, deployment, chance):
        self.remote, self.chance, self.numbers = remote, chance, itertools.count(1)
        rules = "".join(f"- Rule {n} is wrong.\n" for n in range(RULES))
        files = {"CLAUDE.md": f"# Notes\n\n{rules}\n## Signs\n", BACKLOG_PATH: "version: 1\nlearnings:\n"}
        self.hosted = {mode: remote.create(f"acme/{mode}", files) for mode in MODES}
        self.signs = {mode: {} for mode in MODES}
        """Each sign's verdict, or None."""
        self.corrections = {mode: {} for mode in MODES}
        """The rule of each sign that corrects one."""
        self.hits = {}
        """For each sign with a guard, how many commands it has stopped."""
        self.records, self.sessions, self.operations, self.merges = [], 0, 0, 0
        self.unanswered, self.replies = [], Counter()

        command = deployment.web.installation
        command.run("github", "add", remote.url, "--name", "hub", "--token-stdin", stdin=remote.token)
        token = command.run("token", "create", "proof", "--role", "admin").stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        self.api = deployment.client("/api/v1", headers=headers)
        for mode in MODES:
            self.api.post("/github/hub/repositories", json={"full_name": f"acme/{mode}"}).raise_for_status()
            # With no schedule, a lost job would stay lost.
            self.api.patch(f"/repos/{mode}", json={"write_mode": mode, "sync_minutes": 0}).raise_for_status()
        self.member = Member(deployment)

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def list(self, path):
        items = []
        while page := self.get(f"{path}?limit=1000&offset={len(items)}")["items"]:
            items += page
        return items

    def send(self, path, body=None, headers=None, method="POST"):
        """Says whether the request was acknowledged."""
        try:
            reply = self.api.request(method, path, json=body or {}, headers=headers)
        except httpx.TransportError:
            status = "none"
        else:
            status = reply.status_code
            if reply.is_success or self._was_decided(path, reply):
                self.replies["acknowledged"] += 1
                return True
        self.replies[status] += 1
        self.unanswered.append((path, body, headers, method))
        return False

    def resend(self):
        waiting, self.unanswered = self.unanswered, []
        for request in waiting:
            self.send(*request)
        return not self.unanswered and (not self.member.current or self.member.sign_in())

    def push_signs(self, mode):
        names = [f"sign-{next(self.numbers)}" for _ in range(3)]
        entries, rule = "".join(map(ENTRY.format, names)), len(self.corrections[mode])
        if rule < RULES:
            entries += CORRECTION.format(rule)
            self.corrections[mode][names[-1]] = rule
        with self.remote.turn:
            hosted = self.hosted[mode]
            hosted.push({BACKLOG_PATH: hosted.read(BACKLOG_PATH) + entries})
        self.signs[mode] |= dict.fromkeys(names)

    def push_cost(self, mode):
        if mode == MODES[0]:
            self.operations += 1
            pulls = (
                pull_request(n + 1, operations=[operation(OPERATION_COST)]) for n in range(self.operations)
            )
            with self.remote.turn:
                self.hosted[mode].push({"projects/tidy.json": metadata(*pulls)}, "claudestep-metadata")

    def ask_for_sync(self, mode):
        return self.send(f"/repos/{mode}/sync")

    def undecided(self, mode):
        """The signs that a reviewer can see, and has not decided."""
        listed = self.get(f"/repos/{mode}/signs?status=pending&limit=20")["items"]
        return [sign["id"] for sign in listed if self.signs[mode][sign["id"]] is None]

    def decide(self, mode, name, verdict=None):
        self.signs[mode][name] = verdict = verdict or self.chance.choice(["approve"] * 4 + ["reject"])
        return self.send(
            f"/repos/{mode}/signs/{name}/{verdict}", {"reason": "No."} if verdict == "reject" else {}
        )

    def jobs_short_of_restarts(self):
        """Signbook gives up a job that dies too often in a row, so the next kill waits for these."""
        unfinished = (job for job in self.list("/jobs") if job["state"] in ("queued", "running"))
        return [job for job in unfinished if job["attempt"] > RESTARTS - 3]

    def is_written(self, mode, name):
        rule = self.corrections[mode].get(name)
        line = f"### Title of {name}\n" if rule is None else f"- Rule {rule} is mended.\n"
        return line in self.hosted[mode].read("CLAUDE.md")

    def merge(self):
        hosted = self.hosted["pull-request"]
        with self.remote.turn:
            for pull in hosted.open_pulls(BRANCH):
                trial = ["git", "-C", hosted.folder, "merge-tree", "--write-tree", "main", BRANCH]
                if subprocess.run(trial, capture_output=True).returncode:
                    return False  # It conflicts with a colleague's push until Signbook next writes.
                hosted.merge(pull["number"], squash=self.chance.random() < 0.5)
                self.merges += 1
                return True
        return False

    def record_failure(self):
        key = f"failure-{next(self.numbers)}"
        self.records.append(key)
        context = {"error": f"KeyError: 'field_{'abc'[len(self.records) % 3]}'", "chunk_id": key}
        return self.send(
            "/repos/push/records", {"failure": {"type": "test", "context": context}}, {"Idempotency-Key": key}
        )

    def upload_session(self):
        key = f"session-{next(self.numbers)}"
        self.sessions += 1
        messages = [
            {"key": f"{key}-{n}", "model": "claude-sonnet-4-5", "input": 1}
            for n in range(MESSAGES_PER_SESSION)
        ]
        failure = {"key": key, "kind": "real", "tool": "Bash", "command": "make", "error": "make: not found"}
        return self.send(
            "/repos/branch/sessions",
            {"sessions": [{"key": key, "messages": messages, "failures": [failure]}]},
        )

    def guard(self):
        """Gives an approved sign a guard, or reports a command that its guard stopped."""
        approved = [name for name, verdict in self.signs["push"].items() if verdict == "approve"]
        if not approved:
            return True
        if (name := self.chance.choice(approved)) not in self.hits:
            self.hits[name] = 0
            return self.send(
                f"/repos/push/signs/{name}/guard", {"command": name, "mode": "block"}, method="PUT"
            )
        self.hits[name] += 1
        hit = {
            "session": "guarded",
            "sign": name,
            "kind": "stopped",
            "call": str(next(self.numbers)),
            "at": 1,
        }
        return self.send("/repos/push/hook/hits", hit)

    def ingest(self):
        return self.chance.choices([self.record_failure, self.upload_session, self.guard], [5, 2, 3])[0]()

    def _was_decided(self, path, reply):
        """A decision that was stored, but whose answer was lost, is refused when it comes again."""
        sign, _, verdict = path.rpartition("/")
        wanted = {"approve": ("approved", "applied"), "reject": ("rejected",)}.get(verdict)
        with suppress(httpx.HTTPError):
            return bool(wanted) and reply.status_code == 422 and self.get(sign)["status"] in wanted
        return False
