"""Stored credentials whose key may be another installation's."""

from collections.abc import Iterator
from contextlib import suppress

from cryptography.fernet import InvalidToken
from django.db.models import Model

from core.accounts.encryption import cipher_of, current_keys, sealed_columns, unseal
from core.errors import Refused


def unreadable() -> list[str]:
    """Names each one that must be entered again, such as "repository app: ssh key"."""
    found = []
    for row, column in _stored():
        try:
            unseal(getattr(row, column))
        except Refused:
            what = column.removeprefix("sealed_").replace("_", " ")
            found.append(f"{row._meta.verbose_name} {row}: {what}")
    return found


def adopt(other_keys: list[str]) -> None:
    """Encrypts with this installation's key whatever those keys open."""
    cipher = cipher_of([*current_keys(), *other_keys])
    for row, column in _stored():
        with suppress(InvalidToken):
            sealed = cipher.rotate(getattr(row, column)).decode()
            type(row)._base_manager.filter(pk=row.pk).update(**{column: sealed})


def _stored() -> Iterator[tuple[Model, str]]:
    for model, column in sealed_columns():
        yield from ((row, column) for row in model._base_manager.exclude(**{column: ""}))
