"""Finds the arms in a table that has a column for each."""

import collections
import dataclasses
import re
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats
from kmax_gym.tables.cells import MISSING, Cells, looks_like_data
from kmax_gym.tables.options import listed, option
from kmax_gym.tables.roles import has_usual_names
from kmax_gym.tables.table import Table

_ID_NAME = re.compile(
    r"(?i:id|idx|index|level_0|#|no\.|nr\.?|row|round|step|time|timestamp|date|day|week|month|year|"
    r"(user|item|task|run|sample|customer|subject)(id)?|seed|fold|trial|episode|dataset|.*[_ -]id)|.*[a-z]I[dD]"
)
_NUMBER_WITH_UNIT = r"^[-+]?[$€£]? ?[0-9][0-9 ']*([.,][0-9]+)*( ?[a-zµ$€£*]{1,3}| ?(±|\+/-|\().*)?$"
_WHOLE = re.compile(r"[0-9]+([.,]0+)?")
_DATE = r"^[0-9]+\.[0-9]+\.[0-9]+$"
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|avg|median", re.IGNORECASE)
_CHOOSE = f"choose the arms with {option('columns')} or {option('exclude')}"


@dataclasses.dataclass(frozen=True)
class Wide:
    """`values` has a row for each arm, with NaN where a cell is missing."""

    names: list[str]
    values: Floats
    percent: bool
    left_out: tuple[tuple[str, str], ...]


def read_wide(table: Table, columns: Any, exclude: Any, missing: Any, advice: str) -> Wide:
    """Read the chosen columns. With no choice, read all but text and ids, and refuse where that is in doubt.

    `advice` says what to do about a word among the numbers.
    """
    if columns is None and has_usual_names(table):
        raise ValueError(
            f"the columns {listed(table.names)} look like a log with a row for each rating: use read_ratings "
            f"(--ratings), or choose the arms with {option('columns')}"
        )
    everything = range(len(table.names))
    excluded = set(() if exclude is None else table.find_all(exclude))
    chosen = everything if columns is None else table.find_all(columns)
    arms = [column for column in chosen if column not in excluded]
    checks.whole("the number of chosen columns", len(arms), 1, checks.MAX_ARMS)
    cells = Cells(table, arms, missing)
    reasons = dict.fromkeys(set(everything) - set(arms), "not chosen")
    if columns is None:
        reasons |= {column: reason for column in arms if (reason := _why_no_arm(table, cells, column))}
        arms = [column for column in arms if column not in reasons]
    if not arms:
        raise ValueError(
            f"no column of {listed(table.names)} holds numbers: pass {option('sep')} if the separator was misread"
        )
    _check_header(table, arms, columns)
    _check_footer(table, list(reasons))
    values = cells.numbers(arms, f"{advice}; or {_CHOOSE}; or pass {option('skip_rows')} if a title comes first")
    _check_empty_rows(table, values)
    checks.whole("the number of cells", values.size, 1, checks.MAX_VALUES)
    names = [table.names[column] for column in arms]
    if columns is None:
        _check_not_ids(cells, arms, values)
    if bare := [name for name, row in zip(names, values, strict=True) if np.isnan(row).all()]:
        table.notes.append(f"arms with no value at all: {listed(bare)}")
    left_out = tuple((table.names[column], reasons[column]) for column in sorted(reasons))
    return Wide(names, values, cells.percent, left_out)


def _why_no_arm(table: Table, cells: Cells, column: int) -> str | None:
    codes = cells.of(column)
    if column >= len(table.names) - table.levels:
        return "the index"
    if cells.missing[codes].all():
        return "empty" if table.is_unnamed(column) else None
    is_first_unnamed = table.is_unnamed(column) and all(map(table.is_unnamed, range(column)))
    if is_first_unnamed or _ID_NAME.fullmatch(table.names[column]):
        numbers = cells.texts.take(codes[cells.number[codes]]).to_pylist()
        labels_rows = not cells.texts.take(codes).to_pylist().count("") and len(set(numbers)) == len(numbers)
        if labels_rows and all(map(_WHOLE.fullmatch, numbers)):
            return "a saved index" if is_first_unnamed else "ids"
    if cells.number[codes].any():
        return None
    words = cells.texts.take(np.unique(codes[cells.word[codes]])).to_pylist()
    if all(re.match(_NUMBER_WITH_UNIT, word) and not re.match(_DATE, word) for word in words):
        raise ValueError(f"{cells.quote([column], cells.word)} is not a plain number: remove its unit, or {_CHOOSE}")
    return "text"


def _check_header(table: Table, arms: list[int], columns: Any) -> None:
    """Refuse names that are probably a row of data, or that do not tell the arms apart."""
    names = [table.names[column] for column in arms]
    is_data = looks_like_data(names) or all(name.lower() in MISSING[1:] for name in table.names)
    if table.layout.header is None and is_data and not any(map(_ID_NAME.fullmatch, table.names)):
        table.refuse_header()
    for column in arms:
        if table.is_unnamed(column) and (columns is None or not table.names[column]):
            raise ValueError(
                f"the column at position {column} has no name: name it, or {_CHOOSE}, or pass "
                f"{option('skip_rows')} if the first row is a title"
            )
    name, count = collections.Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} of the columns are named {name!r}: rename them, or {_CHOOSE}, by position")


def _check_footer(table: Table, labels: list[int]) -> None:
    for column in labels if table.layout.skip_footer is None else ():
        if _SUMMARY.fullmatch(label := table.columns[column][-1].as_py().strip(": ")):
            raise ValueError(
                f"the last row, {label!r}, looks like a summary of the others: pass {option('skip_footer', 1)} "
                f"to leave it out, or {option('skip_footer', 0)} if it is data"
            )


def _check_empty_rows(table: Table, values: Floats) -> None:
    """Refuse to skip a row that may be data with every cell missing. A row of data would have its label."""
    if table.layout.keep_empty_rows is not None or len(values) < len(table.names):
        return
    if len(values) == 1:
        doubtful = [row for row in table.empty_rows if table.lines[0] < row < table.lines[-1]]
    else:
        doubtful = table.empty_rows if np.isnan(values).any() else []
    if doubtful:
        raise ValueError(
            f"row {doubtful[0]} is empty: pass {option('keep_empty_rows', True)} if it is data with every value "
            f"missing, or {option('keep_empty_rows', False)} to skip such rows"
        )


def _check_not_ids(cells: Cells, arms: list[int], values: Floats) -> None:
    """Refuse a column with an id's name, and whole numbers that have leading zeros or rise in every row."""
    padded = cells.matching("^0[0-9]+$")
    for column, row in zip(arms, values, strict=True):
        name = cells.table.names[column]
        counts = len(row) >= (3 if column == 0 else 8) and (np.diff(row) > 0).all() and (row == np.round(row)).all()
        if counts or _ID_NAME.fullmatch(name) or padded[cells.of(column)].any():
            raise ValueError(f"the column {name!r} may hold ids or row numbers, not outcomes: {_CHOOSE}")
