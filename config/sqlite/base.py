"""Django's SQLite backend, with a process's transactions taking turns.

SQLite lets a waiting writer poll, at up to 100 ms. It would miss every gap between a sync's transactions.
"""

import sqlite3
import threading
from typing import Any

from django.db.backends.sqlite3 import base

# Without it the driver searches in vain for a way to adapt each boolean, for a third of a big insert's time.
sqlite3.register_adapter(bool, int)

# SQLite's own lock still guards the data, so a thread that has waited this long goes on to that one.
PATIENCE_SECONDS = 5
_turn, _next_in_line = threading.Lock(), threading.Lock()


def _wait_for_turn() -> bool:
    """The second lock keeps a thread from taking another turn before the waiting one has woken."""
    with _next_in_line:
        return _turn.acquire(timeout=PATIENCE_SECONDS)


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """`atomic` turns autocommit off as it starts, and on again once it has committed or rolled back."""
        self._end_turn()
        self._has_turn = not autocommit and _wait_for_turn()
        try:
            super().set_autocommit(autocommit, *args, **kwargs)
        except BaseException:
            self._end_turn()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()
