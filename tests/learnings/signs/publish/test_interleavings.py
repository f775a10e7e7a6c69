"""Reviewers, agents, colleagues and writes in any order, against a real repository."""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest
import yaml

from core.errors import Refused
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.instructions.read import read_instructions
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign, replace_sign
from tests.learnings.signs.backlogs import NOTES, backlog, entry

FILES = ("CLAUDE.md", "api/CLAUDE.md")
SEEDS = range(int(os.environ.get("SIGNBOOK_TEST_INTERLEAVINGS", "1")))
STEPS = 30


class Story:
    def __init__(self, team, seed):
        self.team, self.random, self.by = team, random.Random(seed), team.reviewer
        self.approved = set()
        self.steps = {
            self.approve: 6,
            self.reject: 1,
            self.undo: 3,
            self.edit: 3,
            self.add: 1,
            self.retire: 2,
            self.replace: 1,
            self.agent_edits_the_backlog: 2,
            self.colleague_commits_to_the_branch: 2,
            self.merge: 2,
            self.write: 5,
        }

    def step(self, number):
        (step,) = self.random.choices(list(self.steps), self.steps.values())
        sign = self.random.choice(self.team.repository.signs.all())
        print(step.__name__, sign.ref, sign.status)
        with suppress(Refused):
            step(sign, f"Words {number}.")

    def approve(self, sign, words):
        decisions.approve(sign, by=self.by)
        self.approved.add((sign.ref, sign.solution, sign.path))

    def reject(self, sign, words):
        decisions.reject(sign, by=self.by, reason=words)

    def undo(self, sign, words):
        decisions.undo(sign, by=self.by)

    def edit(self, sign, words):
        choices = [{"solution": words}, {"target": self.random.choice(FILES)}, {"confidence": "high"}]
        decisions.edit(sign, self.random.choice(choices), by=self.by)

    def add(self, sign, words):
        add_sign(sign.repository, by=self.by, title=words, problem=words, solution=words)

    def retire(self, sign, words):
        decisions.retire(sign, by=self.by)

    def replace(self, sign, words):
        replace_sign(sign, {"title": words, "solution": words}, by=self.by)

    def agent_edits_the_backlog(self, sign, words):
        text, start = self.team.remote.read(BACKLOG_PATH), f'id: "{sign.name}"\n    status: '
        old, new = self.random.choice(
            [
                (sign.solution, words),
                *((f'{start}"pending"', f'{start}"{to}"') for to in ("approved", "applied")),
            ]
        )
        self.team.remote.push({BACKLOG_PATH: text.replace(old, new)})

    def colleague_commits_to_the_branch(self, sign, words):
        if BRANCH in self.team.remote.branches():
            self.team.remote.push({"notes.txt": words}, BRANCH)

    def merge(self, *_):
        if BRANCH in self.team.remote.branches():
            try:
                self.team.remote.merge(BRANCH, squash=self.random.random() < 0.5)
            except AssertionError:  # It conflicts, or holds nothing new.
                self.team.remote.delete_branch(BRANCH)

    def write(self, *_):
        outcome = self.team.apply()
        assert all("Settle the conflict" in reason for reason in outcome.held_back)
        on_default = self.blocks("main")
        if BRANCH in self.team.remote.branches():
            for ref in self.blocks(BRANCH) - on_default:
                assert self.team[ref].status in ("approved", "retired")
                assert self.team[ref].decided_by

    def blocks(self, branch):
        """Every block is there once, in words and in a file that a reviewer approved."""
        found = [
            (block.ref, block.solution, path)
            for path in FILES
            for block in read_instructions(self.team.remote.read_bytes(path, branch)).blocks
        ]
        assert set(found) <= self.approved
        assert set(Counter(ref for ref, *_ in found).values()) <= {1}
        return {ref for ref, *_ in found}

    def finish(self):
        """Once conflicts are settled and everything is merged, Signbook and the repository agree."""
        signs = self.team.repository.signs
        for _ in range(2):
            self.team.sync()
            for sign in signs.exclude(conflicts={}):
                decisions.settle(sign, dict.fromkeys(sign.conflicts, "theirs"), by=self.by)
            self.write()
            self.merge()
        self.team.sync()
        assert list(signs.outstanding()) == []
        in_force = signs.filter(status="applied").exclude(found_in="")
        assert self.blocks("main") == {sign.ref for sign in in_force}
        assert not signs.filter(status="applied", found_in="").exclude(decided_by="")
        ids = [fields["id"] for fields in yaml.safe_load(self.team.remote.read(BACKLOG_PATH))["learnings"]]
        assert sorted(ids) == sorted(signs.values_list("name", flat=True))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["push", "branch"])
def test_only_approved_words_are_written_once_and_all_settles(team_with, mode, seed):
    files = dict.fromkeys(FILES, NOTES) | backlog(entry("one"), entry("two"))
    story = Story(team_with(files=files, write_mode=mode), seed)
    for number in range(STEPS):
        story.step(number)
    story.finish()
