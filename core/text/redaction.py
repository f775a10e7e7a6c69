"""Finds credentials in text from repositories and agents, and replaces them with a mark."""

import re
from decimal import Decimal
from typing import Any

from core.text.decoding import storable

MARK = "[REDACTED]"

# Tokens that their issuers made recognisable.
KNOWN_TOKEN = re.compile(
    r"""-----BEGIN[ A-Z]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?:(?:\s|\\[nr])+(?:[\w-]+:\ [^\n\\]+|[A-Za-z0-9+/=]{16,}))+
        (?:[\sA-Za-z0-9+/=\\]{0,40}-----END[ A-Z]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----)?
    | (?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=\dm))(?:
        ghs_\d+_[\w.-]{20,} | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
      | sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[A-Za-z0-9]{20,} | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}
      | whsec_[A-Za-z0-9+/]{20,} | xox[abeprs]-[A-Za-z0-9-]{10,} | xapp-\d-[A-Za-z0-9-]{10,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w-]{20,}
      | npm_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,} | hf_[A-Za-z0-9]{30,} | dckr_pat_[\w-]{20,}
      | SG\.[\w-]{20,}\.[\w-]{20,} | signbook_[A-Za-z0-9]{40}
      | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}
      | https://hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)([^\s/]{1,500}|(?!\d+/)[^\s@]{1,200})(?=@[\w\[])")
AUTHORIZATION = re.compile(
    r"""(\bbearer\ +|authorization["']?\ *[:=]\ *["']?(?:basic|token|apikey)\ +)([\w.+/=~-]{12,})""",
    re.I | re.X,
)
USER_OPTION = re.compile(
    r"""(\bcurl\b[^\n]{0,300}?\s(?:-[a-zA-Z]{0,5}u|--user)[ =]["']?[\w.@-]{1,100}:)([^\s"']+)"""
)
PASSWORD_OPTION = re.compile(
    r"""(\b(?:sshpass|mysql\w*|docker login) (?:[^\n|;&]{0,200}? )??-p ?["']?)([^\s"'`]+)"""
)
SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|_pass|pwd|secret|token|sessionid|[?&]key"
    r"|(?:api|access|private|secret|account)[_-]?key(?:_base)?)"
)
ASSIGNMENT = re.compile(
    rf"""({SECRET_NAME}\\?["']?[ \t]*(?::|=>?)[ \t]*\\?["']?|--[\w-]{{0,30}}{SECRET_NAME}[ ]["']?)
    ([^\s"'`\\,;&]{{6,}})""",
    re.I | re.X,
)
CREDENTIAL_CUE = re.compile(r"bearer|author|mysql|docker login|pass|pwd|secret|token|sess|key")
"""Whatever AUTHORIZATION, PASSWORD_OPTION or ASSIGNMENT matches holds one of these."""
NAMED_SECRET = re.compile(rf"{SECRET_NAME}$", re.I)
PLACEHOLDER = re.compile(
    r"^[$<{%\[(*.~]|[(\[{<]|^(?:pass(?:word)?|pwd|secret|token|x+)$|your|example|changeme|xxx|\.\.\.", re.I
)
CODE_OR_PATH = re.compile(r"^(?:[A-Za-z_]\w*\.)+[A-Za-z_]\w*\W*$|^/[a-z]+/|^\w+://")


def redact(text: str) -> str:
    """`text` without its secrets, and fit for any database."""
    return _replace_secrets(storable(text))


def redact_all(value: Any) -> Any:
    """A copy of a JSON-like value with every string redacted, fit for a JSON column."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact(str(key)): _redact_member(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_all(item) for item in value]
    if isinstance(value, Decimal | float):
        return float(value) if abs(float(value)) < float("inf") else str(value)
    return value


def holds_secret(text: str) -> bool:
    """Whether `text` holds a secret, or the mark left where one was."""
    return MARK in _replace_secrets(text)


def _replace_secrets(text: str) -> str:
    """Most text has none of the words that a pattern needs, and looking for those is far quicker."""
    text = KNOWN_TOKEN.sub(MARK, text)
    if "://" in text or "curl" in text:
        for pattern in (URL_PASSWORD, USER_OPTION):
            text = pattern.sub(_unless_placeholder, text)
    if CREDENTIAL_CUE.search(text.casefold()):
        for pattern in (AUTHORIZATION, PASSWORD_OPTION, ASSIGNMENT):
            text = pattern.sub(_if_random, text)
    return text


def _unless_placeholder(found: re.Match[str]) -> str:
    return found[0] if PLACEHOLDER.search(found[2]) else found[1] + MARK


def _if_random(found: re.Match[str]) -> str:
    return found[1] + MARK if _looks_random(found[2]) else found[0]


def _redact_member(key: str, item: Any) -> Any:
    if isinstance(item, str) and NAMED_SECRET.search(key) and _looks_random(item):
        return MARK
    return redact_all(item)


def _looks_random(value: str) -> bool:
    """Tells a credential from the prose, variables and placeholders that lessons put in the same spot."""
    if PLACEHOLDER.search(value) or CODE_OR_PATH.search(value):
        return False
    if re.search(r"\d", value) and re.search(r"[A-Za-z]", value):
        return True
    return len(value) >= 12 and len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", value)) * 4 >= len(value)
