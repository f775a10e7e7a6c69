"""The type of every path on the command line."""

import os
from pathlib import Path
from typing import Any

import click


class GivenPath(click.Path):
    """Refuses an empty argument, which an unset variable gives and which would mean the current folder."""

    def __init__(self, **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        if value == "":
            self.fail(
                "The path is empty. Is a variable not set? Give `.` for the current folder.", param, ctx
            )
        return super().convert(value, param, ctx)
