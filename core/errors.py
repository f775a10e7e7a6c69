"""The errors with which a service refuses. Pages, the API and commands each show them in their own way."""

import errno
from typing import TypeGuard


class Refused(Exception):
    """The message is for a person: it names the place, the cause and the way out."""


class Forbidden(Refused):
    pass


class NotFound(Refused):
    """Also raised for what exists but is hidden from the caller."""


class OutOfDate(Refused):
    """The caller acted on something that has changed since they saw it."""


class Unavailable(Refused):
    """Something outside failed in a way that may pass, so a job tries again."""


def cause_of(error: BaseException) -> str:
    """Describes an error for a person. An unexpected one is given with its type."""
    if isinstance(error, Refused):
        return str(error)
    if is_about_a_file(error):
        return f"{error.filename} cannot be used: {error.strerror}. Check its permissions and its disk."
    return f"{type(error).__name__}: {error}"


def is_about_a_file(error: BaseException) -> TypeGuard[OSError]:
    """Says whether a file was forbidden, read-only or on a full disk, which is no fault in Signbook."""
    refusals = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC)
    return isinstance(error, OSError) and error.errno in refusals and bool(error.filename)
