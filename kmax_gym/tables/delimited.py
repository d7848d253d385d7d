"""Reads CSV and its kin with pandas, every cell as text, so that ids such as 007 and NA stay as written."""

import collections
import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmax_gym import checks
from kmax_gym.tables.cells import is_number
from kmax_gym.tables.options import Layout, listed, option
from kmax_gym.tables.table import Table

MAX_BYTES = 2_000_000_000
MAX_CELLS = 3 * checks.MAX_VALUES
SEPARATORS = ("\t", ";", "::", "|", ",")  # a tie goes to the earlier, as commas may be decimal marks
_SAMPLE = 30  # lines that decide the separator and hold any title
_STAND_IN = "\x1f"  # for a longer separator, which would send pandas to its slow parser


def read_delimited(path: Path, layout: Layout) -> Table:
    """Read the file. Only a title and empty rows are skipped, and the table's notes say so."""
    text = _read_text(path, layout.encoding)
    text = text[sum(map(len, itertools.islice(_lines(text), layout.skip_rows))) :]
    sep = layout.sep or _separator(text)
    notes = [f"cells are separated by {sep!r}"] if sep != "," else []
    mark = sep if len(sep.encode()) == 1 else _STAND_IN
    text = text.replace(sep, mark)
    try:
        skipped, title, width = _find_start(text, mark, layout)
        text = text[sum(map(len, itertools.islice(_lines(text), skipped))) :]
        first = layout.skip_rows + skipped + 1
        checks.whole("the number of cells", width * text.count("\n"), 0, MAX_CELLS)
        columns = _parse(text, mark, width, first)
    except csv.Error as error:
        raise ValueError(f"a quote is never closed, or a cell is too long ({error})") from None
    if mark != sep and '"' in text:
        columns = [pc.replace_substring(column, mark, sep) for column in columns]
    if title:
        notes.append(f"skipped as a title: {listed(title)}")
    if layout.header is False:
        names = [str(place) for place in range(width)]
    else:
        names, columns, first = [column[0].as_py() for column in columns], [column[1:] for column in columns], first + 1
    lines = first + np.arange(len(columns[0]))
    return _without_empty_rows(Table(names, columns, lines, dataclasses.replace(layout, sep=sep), notes))


def _read_text(path: Path, encoding: str) -> str:
    checks.whole(f"the size of {path} in bytes", path.stat().st_size, 0, MAX_BYTES)
    advice = f"save it as UTF-8 CSV, or pass {option('encoding')}, such as 'cp1252' or 'utf-16'"
    try:
        with path.open(encoding=encoding) as file:
            text = file.read().removeprefix("\ufeff")
    except UnicodeError:
        raise ValueError(f"{path} is not text in the {encoding} encoding: {advice}") from None
    except (LookupError, TypeError):
        raise ValueError(f"unknown encoding {encoding!r}") from None
    if "\0" in text:
        raise ValueError(f"{path} has zero bytes, so it is binary or in another encoding: {advice}")
    return text


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _records(text: str, mark: str) -> Any:
    return csv.reader(_lines(text), delimiter=mark, skipinitialspace=True)


def _separator(text: str) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    sample = [re.sub(r'"[^"]*"', "", line) for line in itertools.islice(filter(str.strip, _lines(text)), _SAMPLE)]

    def agreeing(sep: str) -> int:
        lines = max(collections.Counter(line.count(sep) for line in sample if sep in line).values(), default=0)
        return lines if 2 * sum(sep in line for line in sample) >= len(sample) else 0

    best = max(SEPARATORS, key=agreeing)
    return best if agreeing(best) else ","


def _find_start(text: str, mark: str, layout: Layout) -> tuple[int, list[str], int]:
    """Return the number of lines above the table, the title among them, and the table's width.

    A title is lines with just their first cell filled, above a header with no number in it.
    """
    records = _records(text, mark)
    filled = (row for row in _with_starts(records) if "".join(row[1]).strip())
    sample = list(itertools.islice(filled, _SAMPLE))
    if not sample:
        raise ValueError("the table has no rows of data")
    wide = next((place for place, (_, cells) in enumerate(sample) if "".join(cells[1:]).strip()), 0)
    if layout.header is False or any(map(is_number, [*sample[wide][1], *(cells[0] for _, cells in sample[:wide])])):
        wide = 0
    start, cells = sample[wide]
    return start, [cells[0].strip() for _, cells in sample[:wide]], len(cells)


def _with_starts(records: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with the number of lines above it."""
    start = 0
    for cells in records:
        yield start, cells
        start = records.line_num


def _parse(text: str, mark: str, width: int, first: int) -> list[Any]:
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=mark,
            header=None,
            dtype=pd.ArrowDtype(pa.string()),
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,  # in chunks, pandas does not check the length of each chunk's first row
        )
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            raise ValueError(f"a quote in row {first + int(str(error).split()[-1])} is never closed") from None
        _check_widths(text, mark, width, first)
        raise ValueError(f"a row has more cells than the first ({str(error).strip()})") from None
    columns = [pc.utf8_trim_whitespace(pa.array(column)) for _, column in frame.items()]
    # pandas pads a short row with empty cells, so only the text can tell it from a row that has them.
    if len(_empty_rows(columns[-1:])) > len(_empty_rows(columns)):
        _check_widths(text, mark, width, first)
    return columns


def _check_widths(text: str, mark: str, width: int, first: int) -> None:
    for row, cells in enumerate(_records(text, mark), first):
        if len(cells) > width or (len(cells) < width and "".join(cells).strip()):
            raise ValueError(
                f"row {row} has {len(cells)} cells ({listed(cells)}), and row {first} has {width}. Mend the row; or "
                f"pass {option('skip_rows')} if a title comes before the table, or {option('sep')} if the "
                "separator was misread"
            )


def _empty_rows(columns: list[Any]) -> np.ndarray:
    rows = np.flatnonzero(np.asarray(pc.equal(columns[0], "")))
    for column in columns[1:]:
        if len(rows):
            rows = rows[np.asarray(pc.equal(column.take(rows), ""))]
    return rows


def _without_empty_rows(table: Table) -> Table:
    empty, keep = _empty_rows(table.columns), table.layout.keep_empty_rows
    if not len(empty) or keep:
        return table
    filled = np.ones(len(table.lines), bool)
    filled[empty] = False
    gaps = np.flatnonzero(np.diff(table.lines[filled]) > 1)
    if keep is None and len(table.columns) == 1 and len(gaps):
        raise ValueError(
            f"row {table.lines[filled][gaps[0]] + 1} is empty, which in a single column may be a missing value: pass "
            f"{option('keep_empty_rows', True)} if so, or {option('keep_empty_rows', False)} to skip such rows"
        )
    table.notes.append(f"empty rows skipped: {len(empty):,}")
    kept = pa.array(filled)
    table.columns, table.lines = [column.filter(kept) for column in table.columns], table.lines[filled]
    return table
