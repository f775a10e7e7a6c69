"""CSV that a spreadsheet opens as data, whatever the text in it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from core.text.decoding import BYTE_ORDER_MARK

FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield BYTE_ORDER_MARK  # Without it, Excel does not read the file as UTF-8.
    for row in rows:
        line = io.StringIO()
        # Text is always quoted, since some locales split a bare cell at its semicolons.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_inert, row))
        yield line.getvalue()


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(FORMULA_STARTS)):
        return f"'{cell}"
    return cell
