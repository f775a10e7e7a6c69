"""All that a client sends, and what it gets back for drafts and proposals. Times are Unix seconds."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from learnings.signs.confidence import Level

NAME_CHARS = 200
TEXT_CHARS = 1000
MAX_COUNT = 10**10
MAX_TIME = 2**33
MOST_FINDINGS = 12
MOST_SUCCESSES = 2000
FORMATTING = "formatting"
"""The rule of a finding that a formatter would mend."""
REPEATED = "#"
"""In a message's key, it parts an id that a gateway repeats from what tells this reply from the others."""

Key = Annotated[str, Meta(min_length=1, max_length=NAME_CHARS)]
Name = Annotated[str, Meta(max_length=NAME_CHARS)]
Text = Annotated[str, Meta(max_length=TEXT_CHARS)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=10)]
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Time = Annotated[int, Meta(ge=0, le=MAX_TIME)]
Dollars = Annotated[float, Meta(ge=0, le=10**6)]
Checksum = Annotated[int, Meta(ge=0, lt=2**32)]
PullRequestNumber = Annotated[int, Meta(ge=1, lt=2**31)]


class Agent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"

    @property
    def label(self) -> str:
        return "Claude Code" if self is Agent.CLAUDE else "Codex"


class Kind(StrEnum):
    REAL = "real"
    CHECK = "check"
    BLOCKED = "blocked"
    IGNORED = "ignored"


class MessageReport(Struct, omit_defaults=True, gc=False):
    """The tokens of one call to a model."""

    key: Key
    model: Name
    at: Time | None = None
    branch: Name = ""
    input: Count = 0
    output: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    """The part of `cache_write` that is kept for an hour."""
    cache_read: Count = 0
    searches: Count = 0
    finished: bool = False
    """False while no line has a stop reason, which makes `output` a lower bound."""
    streamed: bool = False
    """Seen in a stream or an action file, where a result line may account for it."""
    regional: bool = False
    """Kept in one region, which costs more."""
    thread: Name | None = None
    """Empty for the main thread, and else the subagent's id. Clients of 0.1 send none of these three."""
    prompted: bool = False
    """The first call after a person typed something."""
    compacted: bool = False
    """The first call after its thread's context was compacted."""

    @property
    def read(self) -> int:
        return self.input + self.cache_write + self.cache_read

    def contradicts(self, other: "MessageReport") -> bool:
        """Whether these are two calls despite their one id, as some gateways give every reply the same."""
        return self.finished and other.finished and self.read != other.read

    def merge(self, other: "MessageReport") -> "MessageReport":
        """One message from two sightings, whichever came first: the larger output and the earlier time."""
        mine = (self.output, self.input, self.cache_read, self.cache_write, self.cache_write_1h, self.model)
        theirs = (
            other.output,
            other.input,
            other.cache_read,
            other.cache_write,
            other.cache_write_1h,
            other.model,
        )
        fuller = self if mine >= theirs else other
        thread = self.thread
        if thread != other.thread:  # The main thread's is the least, and subagents can start with its lines.
            thread = min(one for one in (thread, other.thread) if one is not None)
        return replace(
            fuller,
            at=min(self.at, other.at) if self.at and other.at else self.at or other.at,
            branch=fuller.branch or self.branch or other.branch,
            finished=self.finished or other.finished,
            streamed=self.streamed or other.streamed,
            regional=self.regional or other.regional,
            thread=thread,
            prompted=self.prompted or other.prompted,
            compacted=self.compacted or other.compacted,
        )


class ModelTotal(Struct, omit_defaults=True):
    model: Name
    input: Count = 0
    output: Count = 0
    cache_write: Count = 0
    cache_read: Count = 0
    cost_usd: Dollars | None = None

    @property
    def read(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def exact_cost(self) -> Decimal | None:
        return None if self.cost_usd is None else Decimal(str(self.cost_usd))


class ResultReport(Struct, omit_defaults=True):
    """Claude Code's own running totals: a stream's result line, or a transcript's cost-state line."""

    key: Key
    outcome: Name
    models: list[ModelTotal] = []
    follows: Name = ""
    """The result before it from the same process, whose totals this one includes."""
    messages: list[Key] = []
    """The messages since that result; for a cost-state line, only the last. The totals stand for them."""
    at: Time | None = None
    saved: bool = False
    """True for a cost-state line."""
    began: Annotated[int, Meta(ge=0, le=MAX_TIME * 1000)] | None = None
    """When the totals started from nothing, in milliseconds. A fork keeps its parent's."""
    restarts: bool | None = None
    """Whether its version starts each process's totals from nothing. None if the version is not known."""
    own: list[ModelTotal] | None = None
    """The part of `models` since the last result, in versions that state it."""
    main_thread: ModelTotal | None = None
    """The tokens of this run alone, without its subagents and side calls."""

    @property
    def read(self) -> int:
        return sum(total.read for total in self.models)

    def merge(self, other: "ResultReport") -> "ResultReport":
        """The same line can come in its stream, saved alone, and from a hook that reads less of it."""
        fuller = other if other.own is not None or other.main_thread else self
        return replace(
            fuller,
            messages=list(dict.fromkeys(self.messages + other.messages)),
            follows=self.follows or other.follows,
            restarts=other.restarts if self.restarts is None else self.restarts,
        )


class Fix(Struct, omit_defaults=True, frozen=True):
    """The later call that did what a failed one tried to do."""

    how: Literal["changed", "prepared", "edited", "repeated"]
    command: Text
    old: Text = ""
    new: Text = ""
    """For a changed call: what was taken out of it, and what was put in."""
    between: Texts = ()
    """For an unchanged call: the commands that ran, or the files that were edited, before it worked."""
    explained: bool = False
    """Whether the error itself points at the change."""
    at: Time | None = None


class Finding(Struct, frozen=True):
    """A linter's rule that a red check names, and what the linter said of it."""

    rule: Name
    message: Text = ""


class FailureReport(Struct, omit_defaults=True):
    key: Key
    """The id of the tool call."""
    kind: Kind
    tool: Name
    command: Text
    """The outline of a shell command, or the path that a file tool was given."""
    error: Text
    at: Time | None = None
    branch: Name = ""
    position: Count = 0
    """Its line in the file, which orders failures that have no time."""
    subagent: bool = False
    fix: Fix | None = None
    flagged: bool = True
    """False if the call ended well, as behind a pipe, and only its output shows the failure."""
    folder: Text = ""
    """Where the shell was, if that is known and below the session's own folder."""
    findings: Annotated[tuple[Finding, ...], Meta(max_length=MOST_FINDINGS)] = ()
    message: Name = ""
    fix_message: Name = ""
    """The keys of the messages that made the call and its fix."""


class SessionReport(Struct, omit_defaults=True):
    """A session, or any part of one. Parts can arrive in any order and any number of times."""

    key: Key
    headless: bool = False
    started_at: Time | None = None
    ended_at: Time | None = None
    saved_at: Time | None = None
    """When the file was written. It dates a session whose lines have no time."""
    branch: Name = ""
    pull_request: PullRequestNumber | None = None
    pull_request_repository: Name = ""
    run_id: Name = ""
    messages: list[MessageReport] = []
    results: list[ResultReport] = []
    failures: list[FailureReport] = []
    denied: list[Key] = []
    """Failures reported earlier, which a result line has since listed as refused."""
    successes: Annotated[list[Checksum], Meta(max_length=MOST_SUCCESSES)] = []
    """Checksums of the programs, subcommands and options that worked."""
    title: Name = ""
    """The agent's title for it. That comes from a prompt, so only `signbook import --titles` sends it."""
    agent: Agent = Agent.CLAUDE


class Upload(Struct, omit_defaults=True):
    sessions: list[SessionReport]
    person: Name = ""
    """The member whose sessions these are. Only an admin may name one."""


class LiveFailure(Struct, omit_defaults=True):
    """A failure as the hook reports it."""

    session: Key
    failure: FailureReport
    late: bool = False
    """Resent from the spool, so no agent waits for the answer."""
    agent: Agent = Agent.CLAUDE


class Drafted(Struct):
    """What one round of drafting did to a repository's drafts."""

    created: int = 0
    updated: int = 0
    approved: int = 0
    too_weak: int = 0
    withdrawn: int = 0


class SignProposal(Struct, omit_defaults=True):
    """A lesson that a person chose to send, or that their agent proposes."""

    title: str
    problem: str
    solution: str
    via: Literal["reflect", "agent"] = "reflect"
    worded_by: Name = ""
    """The model's program, such as `claude`. Empty if the person wrote it."""
    sessions: Annotated[list[Key], Meta(max_length=10_000)] = []
    """The ids of the sessions that show it. The server keeps only their hashes."""
    quote: Text = ""
    """What the person typed. Only they may add it."""
    ignored_rule: Text = ""
    """The words of a rule that says so already, and is not followed."""
    same_as: Text = ""
    """The id of a known sign that is the same lesson."""
    target: str = ""
    """By default the root instruction file."""
    confidence: Level = "medium"
    command: str = ""
    error: str = ""
    """The failure that it is about, if there is one."""


class Proposed(Struct):
    """What became of a proposal, and the sign that stands for it."""

    outcome: Literal["created", "joined", "decided"]
    id: str
    status: str
    title: str
    target: str
    people: int
    sessions: int
    reason: str
    """Why it was rejected, if it was."""


class KnownSign(Struct):
    id: str
    status: str
    title: str
    solution: str
    reason: str


class KnownRule(Struct):
    path: str
    line: int
    text: str


class RecurringFailure(Struct):
    command: str
    error: str
    fix: str
    sessions: list[str]


class Known(Struct):
    """A repository's signs, its hand-written rules, and the recurring failures that have no sign."""

    signs: list[KnownSign]
    rules: list[KnownRule]
    failures: list[RecurringFailure]
