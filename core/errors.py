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
