from ninja import Field
from ninja.pagination import LimitOffsetPagination


class Pages(LimitOffsetPagination):
    """How every list in the API is paged."""

    class Input(LimitOffsetPagination.Input):
        # Unbounded, it would overflow the database's integers.
        offset: int = Field(0, ge=0, le=10**9)
