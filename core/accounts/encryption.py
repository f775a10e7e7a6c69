"""Credentials at rest. They are decrypted only where they are used, never by loading a row."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.errors import Refused
from core.home import new_key, read_or_create_key, write_privately


class SealedField(models.TextField[str, str]):
    """Holds the result of `seal`. Key rotation finds every column of this type."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(blank=True, editable=False)
        super().__init__(*args, **kwargs)


def seal(secret: str) -> str:
    return _cipher_of(current_keys()).encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    try:
        return _cipher_of(current_keys()).decrypt(sealed).decode() if sealed else ""
    except InvalidToken as error:
        raise Refused(
            "A stored credential was encrypted with another key. "
            "Put that key in SIGNBOOK_ENCRYPTION_KEY, or enter the credential again."
        ) from error


def _sealed_columns() -> Iterator[tuple[type[models.Model], str]]:
    for model in apps.get_models():
        yield from ((model, field.name) for field in model._meta.fields if isinstance(field, SealedField))


def rotate_key(*, by: Actor) -> int:
    """Encrypts every credential with the newest key, and returns how many there are.

    Keys from the environment are the operator's to change. The key file gets a new key, and keeps
    the old ones until no row needs them, so a crash at any point loses nothing.
    """
    require_admin(by)
    if settings.ENCRYPTION_KEYS:
        return _encrypt_again(by)
    newest = new_key()
    write_privately(settings.ENCRYPTION_KEY_FILE, "\n".join([newest, *current_keys()]) + "\n")
    total = _encrypt_again(by)
    write_privately(settings.ENCRYPTION_KEY_FILE, newest + "\n")
    return total


@transaction.atomic
def _encrypt_again(by: Actor) -> int:
    total = 0
    for model, column in _sealed_columns():
        rows = model._base_manager
        for pk, sealed in rows.exclude(**{column: ""}).select_for_update().values_list("pk", column):
            total += rows.filter(pk=pk).update(**{column: seal(unseal(sealed))})
    audit(by, "key rotated", "encryption key")
    return total


def current_keys() -> list[str]:
    # Read at each use, so that a running server follows a rotation.
    keys: list[str] = settings.ENCRYPTION_KEYS or read_or_create_key(settings.ENCRYPTION_KEY_FILE).split()
    return keys


def _cipher_of(keys: list[str]) -> MultiFernet:
    digests = (hashlib.sha256(key.strip().encode()).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def unreadable_credentials() -> list[str]:
    """Names each credential that must be entered again, such as "repository app: ssh key"."""
    found = []
    for row, column in _stored_credentials():
        try:
            unseal(getattr(row, column))
        except Refused:
            what = column.removeprefix("sealed_").replace("_", " ")
            found.append(f"{row._meta.verbose_name} {row}: {what}")
    return found


def adopt_credentials(other_keys: list[str]) -> None:
    """Encrypts with this installation's key whatever another installation's keys open."""
    cipher = _cipher_of([*current_keys(), *other_keys])
    for row, column in _stored_credentials():
        with suppress(InvalidToken):
            sealed = cipher.rotate(getattr(row, column)).decode()
            type(row)._base_manager.filter(pk=row.pk).update(**{column: sealed})


def _stored_credentials() -> Iterator[tuple[models.Model, str]]:
    for model, column in _sealed_columns():
        yield from ((row, column) for row in model._base_manager.exclude(**{column: ""}))
