"""What is done to Signbook while the team works."""

import threading
import time
from collections import Counter

import httpx

from tests.proof.deployments import PATIENCE
from tests.proof.team import MODES
from tests.support.programs import wait_until


def is_write(request):
    return request.method in ("POST", "PATCH") and "git-upload-pack" not in request.target


class Faults:
    def __init__(self, deployment, team, disk, chance):
        self.deployment, self.team, self.disk, self.chance = deployment, team, disk, chance
        self.remote, self.done = team.remote, Counter()

    def kill_during_sync(self):
        mode = self.chance.choice(MODES)
        self.team.push_signs(mode)
        self.team.push_cost(mode)
        self._kill_at_request(
            lambda request: True, self.chance.randint(1, 12), lambda: self.team.ask_for_sync(mode)
        )
        self.done["kills during a sync"] += 1

    def kill_during_write_back(self):
        """At the push, or at the opening of the pull request: just before the remote acts, or just after."""
        mode = self.chance.choice(MODES)
        if self.chance.random() < 0.4 and self.team.merge():
            self.team.ask_for_sync("pull-request")
        nth = self.chance.randint(1, 3 if mode == "pull-request" else 2)
        self._kill_at_request(is_write, nth, lambda: self._approve_one(mode))
        self.done["kills during a write-back"] += 1

    def kill_during_ingest(self):
        self._during(self.team.ingest, self.deployment.web.kill)
        self.done["kills during ingest"] += 1

    def kill_during_login(self):
        self._during(self.team.member.sign_in, self.deployment.web.kill, 0.15)
        self.done["kills during a login"] += 1

    def kill_beat(self):
        self.deployment.beat.kill()
        self.done["beat killed"] += 1

    def crash_service(self, service):
        mode = self.chance.choice(MODES)
        self.team.decide(mode, self._next_sign(mode))
        self.team.ask_for_sync(mode)
        self._during(self.team.ingest, service.crash)
        self.team.ask_for_sync(mode)  # While it is down.
        self.done[f"{type(service).__name__} killed"] += 1

    def hang_remote(self):
        """The hung repository must show why, and the others must go on."""
        stuck, free = self._next_sign("branch"), self._next_sign("push")
        self.remote.released.clear()
        self.remote.hanging = self.team.hosted["branch"]
        self.team.decide("branch", stuck, "approve")
        self.team.decide("push", free, "approve")
        wait_until(lambda: self.team.resend() and self.team.is_written("push", free), PATIENCE)
        wait_until(
            lambda: "did not finish answering" in self.team.get("/repos/branch")["sync_error"], PATIENCE
        )
        self.remote.hanging = None
        self.remote.released.set()
        self.done["remotes that hung"] += 1

    def fill_disk(self):
        """Work goes on until some is refused. Then the web server is killed, with the disk still full."""
        self.team.decide("push", self._next_sign("push"))
        self.team.push_signs("branch")
        with self.disk.full(self.deployment.pids()):
            self.team.ask_for_sync("branch")
            for _ in range(3):
                wait_until(lambda: not self.team.upload_session(), PATIENCE)
                self.team.record_failure()
            self.deployment.web.kill()
        self.done["full disks"] += 1

    def _next_sign(self, mode):
        if not self.team.undecided(mode):
            self.team.push_signs(mode)
            self.team.ask_for_sync(mode)
        return wait_until(lambda: self.team.undecided(mode) or self._wait_for_sync(mode), PATIENCE)[0]

    def _wait_for_sync(self, mode):
        """A sync is asked for again only if it failed visibly, as in a hang. The schedule would do that."""
        time.sleep(0.5)
        if self.team.get(f"/repos/{mode}")["sync_error"]:
            self.team.ask_for_sync(mode)

    def _approve_one(self, mode):
        for name in self.team.undecided(mode)[1:3]:
            self.team.decide(mode, name)
        self.team.decide(mode, self._next_sign(mode), "approve")

    def _kill_at_request(self, matches, nth, cause):
        """Causes work until the remote has seen `nth` matching requests, and kills the worker then."""
        delay, with_git = self.chance.choice([0, self.chance.uniform(0, 0.05)]), self.chance.random() < 0.5
        caused, dead = threading.Event(), threading.Event()

        def kill():
            worker = self.deployment.busy_worker()
            time.sleep(delay)
            worker.kill(with_git=with_git)
            dead.set()

        def strike():
            caused.set()
            # With a delay the remote answers first, so the kill lands in what Signbook does next.
            threading.Thread(target=kill).start() if delay else kill()

        self.remote.set_tripwire(matches, nth, after_acting=self.chance.random() < 0.5, action=strike)
        deadline = time.monotonic() + PATIENCE
        while not caused.is_set():
            assert time.monotonic() < deadline, "Signbook has stopped talking to the remote."
            try:
                cause()
            except httpx.TransportError:
                assert caused.is_set(), "The web server went away by itself."
            caused.wait(4)
        dead.wait()
        self.remote.clear_tripwire()

    def _during(self, work, fault, seconds=0.5):
        work()
        timer = threading.Timer(self.chance.uniform(0, seconds), fault)
        timer.start()
        while timer.is_alive() and work():
            pass
        timer.join()
