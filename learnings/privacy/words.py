"""Tells words, names, paths and URLs from what may be a secret.

A *known* word is in the vocabulary. A *name* only reads like language, as a weak password does too, so it
is kept only in a place where a name belongs.
"""

import re
from collections.abc import Collection
from functools import cache, lru_cache
from pathlib import Path

from learnings.privacy.shell import GAP

ATOM = re.compile(r"[^\W_]+")
PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
ENDINGS = ("ies", "ied", "es", "s", "ed", "d", "ing", "ly", "er", "ers", "able")
LONGEST_WORD = 20
SHORT_NAME = 6
# A small number, an amount, a linter's or compiler's code, or a short form such as `s3` and `e2e`.
CODE = re.compile(
    r"v?\d{1,5}|\d{1,6}(?:[nµum]?s|[mhdx]|[kKMGT]i?[bB]?)|(?:[A-Z]{1,3}|[A-Z]{4}(?=0))\d{3,5}"
    r"|[a-zA-Z]\d{1,2}[a-z]?|u\d{4}"
)
SECRET_WORD = re.compile(
    r"passw|passphrase|passcode|secret|credential|apikey|token(?![si])|cookie|sshpass|authoriz"
    r"|(?<![a-z])(?:(?:db|pg)?pass(?:in|out)?|(?:store|key|require)pass|pwd?|psk|pin|t?otp|keys?|o?auth|bearer"
    r"|creds?|jwt|salt|session(?: ?id)?|login|unlock|user(?:name)?)(?![a-z])"
)
VARIABLE_NAME = re.compile(r"[A-Z]+\d?(?:_[A-Z]+\d?)+")

SOURCE_KINDS = (
    r"pyi?|[cm]?[jt]sx?|go|rs|java|kts?|rb|exs?|php|cs|[ch](?:pp)?|cc|swift|vue|svelte|scala|dart|lua|tf|nix"
    r"|(?:ba|z)?sh|ps1|s?css|proto"
)
DOCUMENT_KINDS = r"txt|mdx?|rst|log|out|[ct]sv|env|ini|cfg|conf|properties|pem|key|jsonl|patch|diff"
OTHER_KINDS = (
    r"json[c5]?|ya?ml|toml|xml|html?|sql|lock|mod|sum|gradle|csproj|slnx?|xcodeproj|xcworkspace|ipynb"
    r"|example|local|tmp|bak|db|sqlite3?"
    r"|sock|png|jpe?g|svg|pdf|zip|t?gz|tar|jar|whl|so|dll|exe|bat|cmd|git|crt|pub"
)
EXTENSION = re.compile(rf"\.(?:{SOURCE_KINDS}|{DOCUMENT_KINDS}|{OTHER_KINDS})$")
SOURCE_FILE = re.compile(rf"\.(?:{SOURCE_KINDS})$")
PATH_START = re.compile(r"(?:[~.]|\.\.|\$\w+|\$\{\w+\}|[A-Za-z]:)?[/\\]|\.\w|[.~]$|\.\.$")
OUTSIDE = re.compile(r"[~/\\]|[A-Za-z]:[/\\]|\$\{?HOME\b|\.\.[/\\]\.\.[/\\]\.\.")
SYSTEM_FOLDER = re.compile(r"/(?:usr|s?bin|lib\w*|opt|etc|dev|app|workspaces?)/|~[/\\]\.")
HOME = re.compile(
    # On Windows the folder is often the person's full name, with spaces.
    r"(?<![\w.~-])(?:(?:/mnt)?/[a-z]|[A-Za-z]:)[/\\]{1,2}Users[/\\]{1,2}"
    r"(?:[\w.-]+(?:\\? [\w.-]+){1,2}(?=[/\\])|[^/\\\s'\":]+)"
    r"|(?<![\w.~-])(?:[A-Za-z]:)?[/\\](?:Users|home)[/\\][^/\\\s'\":]+|(?<![\w.~-])/root\b"
)
FLATTENED_HOME = re.compile(r"(?<=[/\\])(?:[A-Z]-)?-(?:Users|home)-[^/\\\s'\"]+")

# An e-mail address or a login at a host, but not a package's version.
ACCOUNT = re.compile(r"[^\s/]@(?!latest|next|main|v\d|workspace|npm:)['\"]?[A-Za-z]|@['\"]?\d+(?:\.\d+){3}")
URL = re.compile(r"([a-z][a-z\d+:]{1,20}://|git@)(.*)", re.S)
HOST = re.compile(
    r"(?:localhost|(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d{1,3}){2,3}|\[?::1?\]?"
    r"|(?P<name>[a-z\d.-]{1,100}\.(?:com|org|net|io|dev|app|ai|co|cloud|local|internal|test)))(?::\d{1,5})?"
)


@cache
def vocabulary() -> frozenset[str]:
    lines = Path(__file__).with_name("vocabulary.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(" ".join(line for line in lines if not line.startswith("#")).split())


@lru_cache(maxsize=4096)
def is_known(text: str) -> bool:
    """Whether it is made of the vocabulary's words, codes and punctuation, as `test:unit` and `F401` are."""
    return all(map(_is_known_atom, ATOM.findall(text)))


@lru_cache(maxsize=4096)
def is_name(text: str) -> bool:
    """Whether it reads like something that a person named, such as `left-pad` or `psycopg2`."""
    return all(map(_is_name_atom, ATOM.findall(text)))


@lru_cache(maxsize=4096)
def names_secret(text: str) -> bool:
    """Whether what follows it is likely a credential, as after `--password`, `DB_PASS` or `apiKey`."""
    return SECRET_WORD.search(" ".join(PIECE.findall(text[:200])).lower()) is not None


@lru_cache(maxsize=4096)
def ends_with_secret(word: str) -> bool:
    """Whether the very next word is likely a credential, as after `password` but not `password_file`."""
    return bool(re.fullmatch(r"[\w-]{1,60}", word)) and names_secret("".join(PIECE.findall(word)[-1:]))


def is_path(text: str) -> bool:
    """Whether its start or its extension shows it. A slash alone does not: base64 has those too."""
    return bool(PATH_START.match(text) or EXTENSION.search(text))


def is_host(text: str) -> bool:
    found = HOST.fullmatch(text)
    return found is not None and is_name(found["name"] or "")


def without(values: Collection[str], text: str) -> str:
    """`text` with a gap for each run of letters and digits that is one of `values`."""
    return ATOM.sub(lambda atom: GAP if atom[0] in values else atom[0], text) if values else text


def relative(text: str, root: str) -> str:
    """Paths inside `root` become relative, and home folders become `~`."""
    if len(root) > 3 and root[1] == ":":
        text = _spellings_of(root).sub(lambda found: root + re.sub(r"\\+", "/", found[1]), text)
    if len(root) > 3 and root in text:
        inside = rf"(?<![\w.-]){re.escape(root)}(?:[/\\](?=[\w.@\[(*])|(?P<itself>[/\\]?(?![\w-]|\.\w)))"
        text = re.sub(inside, lambda found: "" if found["itself"] is None else ".", text)
    if "home" in text or "Users" in text or "/root" in text:
        text = FLATTENED_HOME.sub("~", HOME.sub("~", text))
    return text


@lru_cache(maxsize=64)
def _spellings_of(root: str) -> re.Pattern[str]:
    """A Windows folder as Windows, Git Bash or a quoting program writes it, and the path below it."""
    drive, folders = re.escape(root[0]), map(re.escape, re.split(r"[/\\]+", root[2:]))
    start = rf"(?<![\w.-])(?:{drive}:|/{drive})" + r"[/\\]+".join(folders)
    return re.compile(start + r"((?:[/\\]+[\w.@-]+)*)", re.I)


@lru_cache(maxsize=1024)
def safe_path(path: str) -> str:
    """A project's path keeps its names. One elsewhere keeps known words, and the name of a source file."""
    path, query, _ = path.partition("?") if "=" in path else (path, "", "")
    is_private = OUTSIDE.match(path) and not SYSTEM_FOLDER.match(path)
    parts = re.split(r"([/\\])", path)
    is_random = [not _is_path_name(part) for part in parts]
    if any(is_random) and not (EXTENSION.search(path) or is_known(parts[0] or "".join(parts[:3]))):
        return GAP
    for index, part in enumerate(parts):
        if is_random[index] or (is_private and not is_known(part) and not SOURCE_FILE.search(part)):
            extension = EXTENSION.search(part)
            parts[index] = GAP + (extension[0] if extension else "")
    return "".join(parts) + (query and query + GAP)


def safe_url(url: str) -> str:
    """Its scheme, its host, and the known words of its path."""
    found = URL.match(url)
    if found is None:
        return GAP
    # A password can hold any character, so all up to the last @ goes. `/@` begins an npm scope.
    *credentials, rest = re.split(r"(?<!/)@", found[2])
    address, *query = re.split(r"[?#;&]", rest)
    server, *segments = address.split("/")
    host, colon, port = server.partition(":")
    is_address = re.fullmatch(r"[\d.]+", host) is not None
    is_query = any("?" in part and "=" in part for part in credentials)
    if is_query or not (is_host(host) or (is_name(host) and not is_address)):
        host = GAP
    kept = [part if _is_route(part) else GAP for part in (port, *segments)]
    before, after = f"{GAP}@" if credentials else "", f"?{GAP}" if query else ""
    return f"{found[1]}{before}{host}{colon}{'/'.join(kept)}{after}"


def _is_route(segment: str) -> bool:
    return is_known(segment) or bool(EXTENSION.search(segment) and is_name(segment))


def _is_path_name(part: str) -> bool:
    if re.search(r"[=!#;<>]", part) or ACCOUNT.search(part):
        return False
    return is_name(re.sub(r"^\d{6,14}(?=[-_][A-Za-z])", "", part))  # A migration's name starts with its time.


@lru_cache(maxsize=8192)
def _is_known_atom(atom: str) -> bool:
    if CODE.fullmatch(atom) or _is_word(atom.lower()):
        return True
    pieces = PIECE.findall(atom)
    is_wordy = len(atom) >= 3 * len(pieces) or len(pieces) == 2
    return atom.isalpha() and is_wordy and all(_is_word(piece.lower()) for piece in pieces)


def _is_word(word: str) -> bool:
    known = vocabulary()
    if word in known or (len(word) == 1 and word.isascii()):
        return True
    stems = (word.removesuffix(ending) for ending in ENDINGS if word[3:].endswith(ending))
    return any(
        not known.isdisjoint((stem, stem + "e", stem + "y", stem[:-1] if stem[-1] == stem[-2] else stem))
        for stem in stems
    )


@lru_cache(maxsize=8192)
def _is_name_atom(atom: str) -> bool:
    if _is_known_atom(atom):
        return True
    pieces = PIECE.findall(atom)
    numbers = [piece for piece in pieces if piece.isdigit()]
    letters = [piece.lower() for piece in pieces if not piece.isdigit()]
    if len(numbers) > 1 + (len(atom) <= 7 and atom.islower()) or any(len(number) > 4 for number in numbers):
        return False
    if len(letters) <= 2 and len(atom) <= SHORT_NAME + len(numbers):
        return True
    readable = sum(len(piece) for piece in letters if _is_readable(piece))
    return readable >= 0.7 * sum(map(len, letters))


def _is_readable(word: str) -> bool:
    """Whether it is easily spoken, or at least half of its runs of three letters occur in the vocabulary."""
    if len(word) > 1 and (_is_word(word) or not word.isascii()):
        return len(word) > 2 or word in ("id", "is", "to", "of", "on", "db", "ui")
    if re.fullmatch(r"[aeiou]?(?:[^aeiouqx]{1,2}[aeiouy]{1,2}){3,5}[^aeiou]?", word):
        return True
    if not re.search("[aeiouy]", word):
        return False
    runs = [word[start : start + 3] for start in range(len(word) - 2)]
    return 3 <= len(word) <= LONGEST_WORD and 2 * sum(run in _vocabulary_text() for run in runs) >= len(runs)


@cache
def _vocabulary_text() -> str:
    return " ".join(vocabulary())
