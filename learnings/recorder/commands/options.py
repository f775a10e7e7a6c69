"""Turns options into the format's sections."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from pydantic import ValidationError

from core.errors import Refused
from learnings.recorder.formats.schema import CATEGORIES, Section

Built = TypeVar("Built", bound=Section)

CLEARABLE = {
    "name": "pattern",
    "category": "category",
    "preventable": "preventable",
    "rule": "prevention_rule",
}

category_option = click.option("--category", type=click.Choice(CATEGORIES))


def classification_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--clear",
        type=click.Choice(list(CLEARABLE)),
        multiple=True,
        callback=lambda _context, _option, names: [CLEARABLE[name] for name in names],
        help="Empty this field. Repeatable.",
    )(command)
    command = click.option("--rule", "prevention_rule", help="How to prevent it.")(command)
    command = click.option("--preventable/--not-preventable", default=None)(command)
    return category_option(command)


def build(section: type[Built], values: dict[str, Any]) -> Built:
    try:
        return section.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise Refused(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from invalid
