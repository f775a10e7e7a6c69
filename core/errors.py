"""How a service says no. Pages, the API and the command line each show these in their own way."""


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
    """A refusal speaks for itself. Anything else needs its type to be understood."""
    return str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}"
