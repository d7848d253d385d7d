"""Reads CSV and its kin with pandas, every cell as text, so that ids such as 007 and NA stay as written."""

import dataclasses
import io
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmax_gym.tables.options import Layout, listed, option
from kmax_gym.tables.table import MAX_CELLS, Table
from kmax_gym.tables.textfile import ENCODING_ADVICE, TextFile


def read_delimited(path: Path, layout: Layout) -> Table:
    """Read the file. Only a title and empty rows are skipped, and the table's notes say so."""
    text = TextFile(path, layout.encoding, layout.skip_rows)
    try:
        text.sep = layout.sep or text.find_separator()
        title, width = text.skip_to_table(layout.header is not False)
        if width == 1 and text.sep not in ",;":  # a single column with decimal commas needs sep=";"
            raise ValueError(f"the first row has no {text.sep!r}: check {option('sep')}, or pass {option('skip_rows')}")
        columns, marks = _parse(text, width)
        empty = _empty_rows(columns)
        blank = _blank_lines(text, columns, marks, empty)
    except UnicodeError:
        raise ValueError(f"{path} is not text in the {layout.encoding} encoding: {ENCODING_ADVICE}") from None
    notes = [f"cells are separated by {text.sep!r}"] if text.sep != "," else []
    if title:
        notes.append(f"skipped as a title: {listed(title)}")
    has_header = layout.header is not False
    names = [column[0].as_py().strip() if has_header else str(place) for place, column in enumerate(columns)]
    skipped = blank if layout.keep_empty_rows else empty
    columns, lines = (
        [column[has_header:] for column in columns],
        np.arange(has_header, len(columns[0]), dtype=np.uint32),
    )
    if len(skipped):
        notes.append(f"empty rows skipped: {len(skipped):,}")
        kept = np.isin(lines, skipped, invert=True)
        columns, lines = [column.filter(kept) for column in columns], lines[kept]
    lines += text.skip + 1
    doubtful = np.setdiff1d(skipped, blank) + text.skip + 1
    return Table(names, columns, lines, dataclasses.replace(layout, sep=text.sep), notes, empty_rows=doubtful.tolist())


class _Feed(io.TextIOBase):
    """Hands pandas whole lines, and counts what passes. No quote comes after the first `quoted_lines`."""

    def __init__(self, text: TextFile, file: TextIO, width: int) -> None:
        self.text, self.file, self.width = text, file, width
        self.lines, self.marks, self.quoted_lines = 0, 0, 0

    def read(self, size: int | None = -1, /) -> str:
        block = self.text.marked(self.file.read(size or -1) + self.file.readline())
        codes = np.frombuffer(block.encode(), np.uint8)
        self.lines += int(np.count_nonzero(codes[:-1] == ord("\n"))) + bool(block)
        self.marks += int(np.count_nonzero(codes == ord(self.text.mark)))
        if '"' in block:
            self.quoted_lines = self.lines
        if self.lines * self.width > MAX_CELLS:
            raise ValueError(f"the table has more than the limit of {MAX_CELLS:,} cells")
        return block


def _parse(text: TextFile, width: int) -> tuple[list[Any], int]:
    """Return the columns, and the number of separators between their cells."""
    with text.open() as file:
        feed = _Feed(text, file, width)
        try:
            frame = pd.read_csv(
                feed,
                sep=text.mark,
                names=range(width),
                dtype=pd.ArrowDtype(pa.large_string()),
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                row = text.skip + 1 + int(str(error).split()[-1])
                raise ValueError(f"a quote in row {row} is never closed") from None
            _scan(text, width)
            raise
    columns = [pa.chunked_array(pa.array(column)) for _, column in frame.items()]
    if feed.lines > len(frame):  # a cell spans lines, and if a stray quote is why, it has swallowed rows
        _scan(text, width, strict=True)
    marks = feed.marks
    for place, column in enumerate(columns if feed.quoted_lines else []):
        if quoted := pc.sum(pc.count_substring(column[: feed.quoted_lines], text.mark)).as_py():
            columns[place], marks = pc.replace_substring(column, text.mark, text.sep), marks - quoted
    return columns, marks


def _blank_lines(text: TextFile, columns: list[Any], marks: int, empty: np.ndarray) -> np.ndarray:
    """Return those `empty` rows that lack even their separators, and refuse any other short row.

    pandas pads short rows with empty cells. The count of separators mostly tells, with no second pass.
    """
    width, rows = len(columns), len(columns[0])
    if marks == (width - 1) * rows:
        return empty[:0]
    if marks == (width - 1) * (rows - len(empty)) and len(_empty_rows(columns[-1:])) == len(empty):
        return empty
    return _scan(text, width)


def _scan(text: TextFile, width: int, strict: bool = False) -> np.ndarray:
    """Return the blank lines, or refuse the first row that has the wrong number of cells."""
    blank = []
    for row, (above, cells) in enumerate(text.records(strict)):
        if len(cells) < width and not any(cells):
            blank.append(row)
        elif len(cells) != width:
            raise ValueError(
                f"row {above + 1} has {len(cells)} cells ({listed(cells)}), and row {text.skip + 1} has {width}. "
                f"Mend the row; or pass {option('skip_rows')} if a title comes before the table, or "
                f"{option('sep')} if the separator was misread"
            )
    return np.array(blank, np.int64)


def _empty_rows(columns: list[Any]) -> np.ndarray:
    def is_empty(cells: Any) -> np.ndarray:
        return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))

    rows = np.flatnonzero(is_empty(columns[0]))
    for column in columns[1:]:
        if len(rows):
            rows = rows[is_empty(column.take(rows))]
    return rows
