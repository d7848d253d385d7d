"""A table of text cells, and finding its columns by name or position."""

import dataclasses
import functools
import numbers
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.tables.options import Column, Layout, listed, option

MAX_CELLS = 3 * checks.MAX_VALUES


def plain(name: str) -> str:
    """Return a header without what typing changes: letter case, spaces and the way accents are encoded."""
    return "".join(unicodedata.normalize("NFC", name).casefold().split())


@dataclasses.dataclass
class Table:
    """`columns` are Arrow arrays of text as written, with "" for an empty cell. `lines` numbers the rows for messages.

    `layout.header` is `None` while the names could still be a row of data. `notes` gathers what was decided.
    The last `levels` columns are a DataFrame's named index. `empty_rows` were skipped, but had a cell for
    each column.
    """

    names: list[str]
    columns: list[Any]
    lines: np.ndarray
    layout: Layout
    notes: list[str]
    levels: int = 0
    empty_rows: list[int] = dataclasses.field(default_factory=list)

    def where(self, row: int, column: int) -> str:
        return f"row {self.lines[row]}, column {self.names[column]!r}"

    def is_unnamed(self, column: int) -> bool:
        """Whether the header is empty, or is what pandas calls an empty one when it reads a file."""
        return not self.names[column] or self.names[column].startswith("Unnamed: ")

    def refuse_header(self) -> None:
        raise ValueError(
            f"the first row ({listed(self.names, 4)}) looks like data, not column names: pass "
            f"{option('header', False)} if it is data, or {option('header', True)} if it holds the names"
        )

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(plain(name), []).append(place)
        return places

    def named(self, name: str) -> list[int]:
        """Return the columns with exactly this name or, if there are none, those with nearly this name."""
        near = self._places.get(plain(name), [])
        return [place for place in near if self.names[place] == name.strip()] or near

    def find(self, column: Column) -> int:
        """Return a column's position. Digits that are no column's name are a position too."""
        if isinstance(column, str):
            found = self.named(column)
            if len(found) > 1:
                raise ValueError(f"the columns at positions {found} are all named {column!r}: give a position")
            if found:
                return found[0]
            if not column.strip().isdecimal():
                checks.choice("column", column, self.names)
            column = int(column)
        elif isinstance(column, numbers.Integral) and self.named(str(column)) not in ([], [column]):
            raise ValueError(f"{column} is both a position and another column's name: give names, such as '{column}'")
        return checks.whole("a column's position", column, 0, len(self.names) - 1)

    def find_all(self, columns: Column | Iterable[Column]) -> list[int]:
        """Like `find` for several columns, where "first..last" stands for a run of them."""
        places: list[int] = []
        for column in columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]:
            if isinstance(column, str) and ".." in column and not self.named(column):
                first, last = map(self.find, column.split("..", 1))
                if first > last:
                    raise ValueError(f"the columns {column!r} run backwards")
                places += range(first, last + 1)
            else:
                places.append(self.find(column))
        return places
