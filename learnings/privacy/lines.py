"""Removes the values from a line that a program wrote, and keeps its wording and the names in it."""

import re
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from core.text.redaction import MARK, redact
from learnings.privacy import commands, words
from learnings.privacy.shell import GAP, MAX_COMMAND_CHARS

LONGEST_LINE = 1000
QUOTES = "'\"`‘’“”"  # noqa: RUF001
QUOTED = re.compile(
    r"""(?<![^\W_bu])(?:(')((?>[^']|'(?=[a-z]{1,2}\b))*+)('|$)|(")((?>[^"\\]|\\.)*+)("|$)"""
    r"""|(`)([^`]*+(?=`)|[^`']*+)([`']|$)|([‘“])([^’”]*+)([’”]|$))"""  # noqa: RUF001
)
ARGUMENT_LIST = re.compile(r"""\[(?>['"][^'"]*+['"], ?)++['"][^'"]*+['"]\]""")
QUOTES_COMMAND = re.compile(
    r"(?:command failed(?: with [\w ]{1,20})?:|(?:running|executing|run)(?: command)?:"
    r"|npm \S+ command(?= sh)) +",
    re.I,
)
PLACE = re.compile(r"(?::\d+){1,2}$|\(\d+,\d+$|:\[\d+,\d+$")
TIME = re.compile(r"(?:\d{4}[-/]\d\d[-/]\d\d)?T?(?:\d\d:\d\d[\d:.,]{0,13}(?:Z|[+-]\d\d:?\d\d)?)?")
# A card, phone or account number.
LONG_NUMBER = re.compile(r"(?<![\w./:-])\+?\(?\d{2,5}(?:\)?[ -]\d{2,7}){2,7}(?![\w:/])")
GAPS = re.compile(rf"{GAP}(?<!\S{GAP})(?: {GAP}(?!\S))+")
UNIT = re.compile(r"(?:tokens|bytes|characters|lines|ms)\b")
# The words after which programs name what is missing or wrong, and those after which they quote a value.
NAME_CUE = re.compile(
    r"(?:sub)?command|modules?|packages?|crate|gem|dependency|requirement|distribution|import(?:ed)?|resolve"
    r"|named?|script|task|target|recipe|rule|goal|skill|tool|option|flag|arguments?|param(?:eter)?|field"
    r"|property|attribute|member|method|function|class|type|symbol|variable|undefined|defined|declared"
    r"|fixture|relation|table|column|constraint|database|branch|ref|refspec|revision|pathspec|file|directory"
    r"|path|image|service|mean|found|executable|keyerror|fail|failed|reading|--"
)
VALUE_CUE = re.compile(
    r"value|literal|str|string|input|got|want|received|expected|actual|left|right|assert|equal|[=!]=*>?|user"
    r"|role|-+[a-z].*"
)
PREPOSITION = re.compile(r"for|with|using|as")
GRAMMAR = re.compile(r"is|was|has|not|must|cannot|no|and|or|for|to|in|if|require[sd]|expired|invalid|missing")


class Author(Enum):
    """Who wrote a line, which decides how many of its words stay."""

    UNKNOWN = auto()
    """It may be a file's line, so only known words stay."""
    PROGRAM = auto()
    """Ordinary words stay too, but not the names of people and things."""
    SENDER = auto()
    """An error as an agent or a script put it, names included."""
    PROSE = auto()
    """An account of what was done, where quoted words stay too."""


class Keep(Enum):
    """Which words may stay in a place. Each level includes those before it."""

    NOTHING = auto()
    KNOWN = auto()
    WORDS = auto()
    """Also words that are not in the vocabulary."""
    NAMES = auto()
    """Also names with a number in them."""


class Chunk(NamedTuple):
    """What stands between two spaces."""

    lead: str = ""
    word: str = ""
    trail: str = ""

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(text: str) -> "Chunk":
        rest = text.lstrip(QUOTES + "([{<")
        word = rest.rstrip(QUOTES + ")]}>.,:;!?")
        return Chunk(text[: len(text) - len(rest)], word, rest[len(word) :])

    @property
    def is_quoted(self) -> bool:
        return bool(self.lead.strip("([{<"))


class Sentence:
    """A line's chunks, and how far each can be trusted by what stands around it."""

    def __init__(self, texts: list[str], author: Author) -> None:
        self.chunks = [Chunk.of(text) for text in texts]
        self.author = author
        self.lower = [chunk.word.lower() for chunk in self.chunks]
        self.is_finding = any(PLACE.search(word) or word.startswith("error[") for word in self.lower[:2])
        self.names_things = self.is_finding or any(map(NAME_CUE.fullmatch, self.lower))
        # A shell that reads an .env file reports half a password as a missing command.
        self.speaks_of_secret = self.lower[0].endswith(".env") or any(map(_speaks_of_secret, self.lower))

    def keep(self, index: int) -> Keep:
        chunk, before = self.chunks[index], self.chunks[index - 1] if index else Chunk()
        cue = before.word.lower()
        if self.is_credential(index):
            return Keep.NOTHING
        if self.is_finding and index == len(self.chunks) - 1 and chunk.lead + chunk.trail in ("()", "[]"):
            return Keep.NAMES  # A linter's rule.
        if self.author is Author.PROSE and not cue.startswith("-"):
            return Keep.WORDS if self.speaks_of_secret else Keep.NAMES
        is_literal = len(chunk.lead.strip("([{<")) > 1  # Such as one in a quoted type.
        if self.speaks_of_secret or is_literal or (VALUE_CUE.fullmatch(cue) and "find" not in self.lower):
            return Keep.KNOWN
        if NAME_CUE.fullmatch(cue) or re.match("(?:command )?not found", self.after(index)):
            return Keep.NAMES
        is_proper_name = (
            chunk.word.istitle() and chunk.word.isalpha() and not (chunk.is_quoted or self.is_finding)
        )
        if self.author is Author.UNKNOWN or (self.author is Author.PROGRAM and is_proper_name):
            return Keep.KNOWN
        if self.is_finding or (self.names_things and not (chunk.is_quoted and before.trail == ":")):
            return Keep.NAMES if chunk.is_quoted or "_" in chunk.word else Keep.WORDS
        return Keep.KNOWN if chunk.is_quoted or PREPOSITION.fullmatch(cue) else Keep.WORDS

    def is_credential(self, index: int) -> bool:
        return index > 0 and _is_credential(self.chunks[index], self.chunks[index - 1])

    def after(self, index: int) -> str:
        return " ".join(self.lower[index + 1 : index + 4])

    def is_missing_module(self, index: int) -> bool:
        return " ".join(self.lower[:index][-2:]) in ("module named", "find module", "find package")


class Scrubber:
    """Scrubs the lines of one failure. `given` is the call's input, and `kept` what its outline shows."""

    def __init__(self, given: str = "", kept: str = "", root: str = "") -> None:
        self.given, self.kept, self.root = words.relative(given[:MAX_COMMAND_CHARS], root), kept, root
        self.kept_atoms = set(words.ATOM.findall(kept))
        self.kept_words = {word.strip(QUOTES) for word in kept.split()}

    def scrub(self, line: str, author: Author) -> str:
        if len(line) > LONGEST_LINE:
            line = f"{line[:LONGEST_LINE].rpartition(' ')[0]} {GAP}"
        line = words.relative(line, self.root)
        for phrase in self._phrases:
            line = line.replace(phrase, GAP)
        line, command = ARGUMENT_LIST.sub(_argument_list, line), ""
        if found := QUOTES_COMMAND.search(line):
            line, command = line[: found.end()], commands.outline(line[found.end() :])
        line = LONG_NUMBER.sub(lambda found: found[0] if TIME.fullmatch(found[0]) else GAP, redact(line))
        line = self._chunks(QUOTED.sub(_quotation, line), author) + self.without_values(command)
        return GAPS.sub(GAP, line)

    def scrub_prose(self, line: str) -> str:
        """For a sentence that an agent wrote: every word stays, but not a value or a command's arguments."""
        parts = re.split(r"(`[^`]*`)", words.relative(redact(line), self.root))
        return "".join(
            f"`{commands.outline(part[1:-1])}`"
            if index % 2 and " " in part
            else self._chunks(part, Author.PROSE)
            for index, part in enumerate(parts)
        )

    def without_values(self, text: str) -> str:
        """Programs repeat their arguments in errors, which would bring back what the outline leaves out."""
        return words.without(self._values, text)

    def _chunks(self, line: str, author: Author) -> str:
        parts = re.split(r"(\s+)", line)
        sentence = Sentence(parts[::2], author)
        for index, (lead, word, trail) in enumerate(sentence.chunks):
            if (
                word.lower() in words.vocabulary()
                and word not in self._values
                and not sentence.is_credential(index)
            ):
                continue
            if len(word) > LONGEST_LINE:
                word = GAP
            elif not (word.isdigit() and UNIT.match(sentence.after(index))):
                word = self._word(word, sentence.keep(index))
            # An inline script's import is the cause of its failure, and no value.
            if not (sentence.is_missing_module(index) or words.SOURCE_FILE.search(PLACE.sub("", word))):
                word = self.without_values(word)
            parts[2 * index] = lead + word + trail
        return "".join(parts)

    def _word(self, word: str, keep: Keep) -> str:
        if keep is Keep.NOTHING:
            return GAP
        if word in self.kept_words:
            return word
        if TIME.fullmatch(word) or words.is_host(word) or re.fullmatch(r"git@\w+\.\w+", word):
            return word
        if url := words.URL.search(word):
            return self._word(word[: url.start()], Keep.KNOWN) + words.safe_url(url[0])
        if re.match(r"--?[A-Za-z]", word):
            return commands.option(word)
        if pair := re.match(rf"([^=:]*)(=+|:(?=[{QUOTES}]))(.+)", word):
            key = self._word(pair[1], Keep.WORDS)
            lead, value, trail = Chunk.of(pair[3])
            return key + pair[2] + lead + commands.value_of(pair[1], value) + trail
        if words.ACCOUNT.search(word) or re.match(r"\d+(?:\.\d+){3}", word):
            return GAP
        path = PLACE.sub("", word)
        if (words.is_path(path) or (keep is not Keep.KNOWN and "/" in path)) and not re.match(
            r"\w\w+:(?!:)", path
        ):
            return words.safe_path(path) + word[len(path) :]
        return self._name(word, keep)

    def _name(self, word: str, keep: Keep) -> str:
        """All of it or nothing, but for a known start such as the `web-` of a pod's name."""
        key, colon, rest = word.partition(":")
        if rest and not rest.startswith(":") and words.ends_with_secret(key):
            return self._name(key, keep) + colon + GAP
        if words.VARIABLE_NAME.fullmatch(word):
            keep = Keep.NAMES
        elif re.search(r"\w[!#%^&*+?]|>.*<", word):
            keep = Keep.KNOWN
        for atom in words.ATOM.finditer(word):
            may_be_name = keep is Keep.NAMES or (keep is Keep.WORDS and atom[0].isalpha())
            is_safe = words.is_name(atom[0]) if may_be_name else words.is_known(atom[0])
            if not (is_safe or atom[0] in self.kept_atoms):
                start = word[: atom.start()]
                return (start if re.fullmatch(r"[a-z-]+", start) else "") + GAP
        return word

    @cached_property
    def _phrases(self) -> list[str]:
        """The lines of quotations and here-documents that the outline lacks, the longest first."""
        quoted = [self.given.partition("<<")[2], *re.findall(r""""[^"]*+"|'[^']*+'""", self.given)]
        pieces = {piece.strip() for text in quoted for piece in re.split(r"""["'\n]""", text)}
        phrases = [piece for piece in pieces if " " in piece and len(piece) > 8 and piece not in self.kept]
        return sorted(phrases, key=lambda phrase: (-len(phrase), phrase))

    @cached_property
    def _values(self) -> set[str]:
        """The input's unknown words that the outline lacks, and known ones in a credential's place."""
        tokens = re.findall(r"""[^\s'"`=,;()]+""", self.given)
        atoms = set(
            words.ATOM.findall(" ".join(text for text in tokens if not words.SOURCE_FILE.search(text)))
        )
        atoms |= {token[2:] for token in tokens if re.fullmatch(r"-[A-Za-z]\w{4,}", token)}
        values = {atom for atom in atoms if not words.is_known(atom) or (atom.isdigit() and len(atom) > 3)}
        for name, word in pairwise(tokens):
            is_option = name == "-p" or (re.match("-|[A-Z_]+$", name) and words.names_secret(name))
            if is_option and word.isalpha():
                values.add(word)
        return values - self.kept_atoms


@lru_cache(maxsize=4096)
def _speaks_of_secret(word: str) -> bool:
    is_word = word.replace("-", "").isalpha() and word[0] != "-"
    return is_word and word not in ("user", "session") and words.names_secret(word)


@lru_cache(maxsize=4096)
def _is_credential(chunk: Chunk, before: Chunk) -> bool:
    """A password can be a known word or a number, so after `password:` or `-p` hardly anything is kept."""
    name, word = before.word, chunk.word
    if not (commands.RISKY_SHORT_OPTION.fullmatch(name) or words.ends_with_secret(name)):
        return False
    if before.trail.strip(":" + QUOTES) or not words.ATOM.search(word) or word == MARK.strip("[]"):
        return False
    if (
        GRAMMAR.fullmatch(word.lower())
        or words.VARIABLE_NAME.fullmatch(word)
        or re.fullmatch(r"[45]\d\d", word)
    ):
        return False
    if word.startswith("-") or words.is_path(word) or words.URL.match(word):
        return False
    return chunk.is_quoted or ":" in before.trail or name.startswith("-") or not word.isalpha()


def _quotation(found: re.Match[str]) -> str:
    """A quoted command becomes its outline. Other quoted words are input, unless they are few and known."""
    opening, text, closing = (group for group in found.groups() if group is not None)
    if " " not in text.strip():
        return found[0]
    if text.count(" ") < 4 and words.is_known(text) and not words.names_secret(text):
        return found[0]
    is_command = text.split()[0].rpartition("/")[2] in commands.PROJECT_TOOLS | commands.SHELLS
    return opening + (commands.outline(text) if is_command else GAP) + closing


def _argument_list(found: re.Match[str]) -> str:
    """Such as the one in Python's CalledProcessError."""
    return commands.outline(" ".join(item.strip(" '\"") for item in found[0][1:-1].split(",")))
