"""The data folder and its private files. The hook imports this at every event, so slow imports wait."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.errors import Refused


def data_folder() -> Path:
    if chosen := os.environ.get("SIGNBOOK_HOME"):
        try:
            return Path(chosen).expanduser().absolute()
        except RuntimeError as error:
            raise Refused(f"SIGNBOOK_HOME is {chosen}, and that home folder is not known.") from error
    from platformdirs import user_data_path  # Slow to import, and often not needed.

    return user_data_path("signbook", appauthor=False)


def create_data_folder() -> Path:
    folder = data_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(
            f"The data folder {folder} cannot be made: {error.strerror}. Set SIGNBOOK_HOME."
        ) from error
    return folder


def program_here() -> str:
    """How another terminal starts this Signbook. A virtual environment is not on that terminal's PATH."""
    import shlex
    import shutil

    own = Path(sys.executable).with_name("signbook")
    is_on_path = shutil.which("signbook") not in (None, str(own))
    return "signbook" if is_on_path or not own.exists() else shlex.quote(str(own))


def command_here(words: str) -> str:
    """A `signbook` command that reaches this process's data folder from another terminal."""
    import shlex

    home = f"SIGNBOOK_HOME={shlex.quote(str(data_folder()))} " if os.environ.get("SIGNBOOK_HOME") else ""
    return f"{home}{program_here()} {words}"


def require_writable(*paths: Path) -> None:
    """Refuses if the data folder, or a path in it, is read-only. What does not exist yet is not checked."""
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK):
            raise Refused(
                f"{path} is read-only for this user, and Signbook keeps its data there. "
                "Make it writable, or set SIGNBOOK_HOME to another data folder."
            )


def new_key() -> str:
    import secrets

    return secrets.token_urlsafe(48)


def read_or_create_key(file: Path) -> str:
    if not file.exists():
        from filelock import FileLock

        require_writable(file.parent)
        with FileLock(file.with_name("keys.lock")):
            if not file.exists():
                write_privately(file, new_key() + "\n")
    return file.read_text().strip()


def write_privately(file: Path, text: str) -> None:
    with replacing(file) as new:
        new.write_text(text)


@contextmanager
def replacing(file: Path, *, fsync: bool = True) -> Iterator[Path]:
    """Yields a temporary file that only its owner can read. If the block succeeds, it replaces `file`."""
    new = file.with_name(f".{os.urandom(8).hex()}.partial")  # `tempfile` is slow to import.
    new.touch(0o600, exist_ok=False)
    try:
        yield new
        if fsync:
            with new.open("ab") as written:  # Closed before the move: Windows cannot rename an open file.
                os.fsync(written.fileno())
        new.replace(file)
    finally:
        new.unlink(missing_ok=True)
