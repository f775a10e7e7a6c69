"""Bounds on untrusted input. They come straight from the environment, so code without Django shares them."""

import os

MEGABYTE = 1024 * 1024


def limit(name: str, default: int, *, least: int = 1) -> int:
    value = os.environ.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or int(value) < least:
        raise SystemExit(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


MAX_FILE_BYTES = limit("SIGNBOOK_MAX_FILE_MB", 20) * MEGABYTE
MAX_NESTING = limit("SIGNBOOK_MAX_NESTING", 100)
MAX_YAML_NODES = limit("SIGNBOOK_MAX_YAML_NODES", 100_000)
MAX_TRANSCRIPT_LINE_BYTES = limit("SIGNBOOK_MAX_TRANSCRIPT_LINE_MB", 64) * MEGABYTE


def too_large(size: int) -> str:
    return (
        f"The file is {size / MEGABYTE:.1f} MB, over the limit of {MAX_FILE_BYTES // MEGABYTE} MB "
        "(SIGNBOOK_MAX_FILE_MB). It was not read."
    )


def too_deep() -> str:
    return f"Values are nested more than {MAX_NESTING} levels deep (SIGNBOOK_MAX_NESTING)."
