"""Turns text cells into numbers. Each distinct text is looked at once."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmax_gym.compiled.arrays import Floats
from kmax_gym.tables.options import option
from kmax_gym.tables.table import Table

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_TYPESET = {"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"}
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    """Match a number with this decimal mark. The other mark, a space or an apostrophe may group thousands."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[ '{_OTHER_MARK[mark]}][0-9]{{3}})+)"
    return rf"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?(?: ?%)?$"


def is_number(text: str) -> bool:
    text = text.strip().lower().translate(str.maketrans(_TYPESET))
    return text in _TRUTHS or any(re.match(_pattern(mark), text) for mark in _OTHER_MARK)


def looks_like_data(cells: list[str]) -> bool:
    """Whether a row has as many numbers as names. Digits with a leading zero are a name."""
    numbers = sum(is_number(cell) and not re.match("0[0-9]", cell) for cell in cells)
    return numbers > 0 and 2 * numbers >= sum(cell.lower() not in MISSING for cell in cells)


def encode(columns: list[Any]) -> tuple[np.ndarray, Any]:
    """Return each cell's code, a row for each column, and the codes' texts, trimmed, as they first appear."""
    encoded = pa.chunked_array([chunk for column in columns for chunk in column.chunks]).dictionary_encode()
    codes = np.concatenate([chunk.indices for chunk in encoded.chunks])
    return codes.reshape(len(columns), -1), pc.utf8_trim_whitespace(encoded.chunks[-1].dictionary.cast(pa.string()))


class Cells:
    """Some columns of a table. Each cell is missing, a number, or a word: `codes` leads to those masks."""

    def __init__(self, table: Table, columns: list[int], missing: Any = None) -> None:
        self.table, self.slot = table, {column: slot for slot, column in enumerate(columns)}
        self.codes, self.written = encode([table.columns[column] for column in columns])
        given = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
        self.markers = [str(marker).strip().lower() for marker in given]
        texts = pc.ascii_lower(self.written)
        self.missing = np.asarray(pc.is_in(texts, pa.array([*MISSING, *self.markers])))
        truth = pc.index_in(texts, pa.array(list(_TRUTHS)))
        self.texts = pc.coalesce(pa.array(list(_TRUTHS.values())).take(truth), texts)
        for typeset, typed in () if pc.all(pc.string_is_ascii(texts)).as_py() else _TYPESET.items():
            self.texts = pc.replace_substring(self.texts, typeset, typed)
        self.fits = {mark: self.matching(_pattern(mark)) & ~self.missing for mark in _OTHER_MARK}
        self.number = self.fits["."] | self.fits[","]
        self.word = ~self.number & ~self.missing
        self.percent = False

    def matching(self, pattern: str) -> np.ndarray:
        """Return the mask of the texts that match."""
        return np.asarray(pc.match_substring_regex(self.texts, pattern))

    def of(self, column: int) -> np.ndarray:
        """Return a column's codes."""
        return self.codes[self.slot[column]]

    def quote(self, columns: list[int], mask: np.ndarray) -> str:
        """Show the first cell of these columns that the mask holds."""
        column = next(column for column in columns if mask[self.of(column)].any())
        row = int(mask[self.of(column)].argmax())
        return f"{self.written[self.of(column)[row]].as_py()[:60]!r} in {self.table.where(row, column)}"

    def numbers(self, columns: list[int], advice: str) -> Floats:
        """Return a row of numbers for each column, with NaN where one is missing. `advice` is for a word."""
        codes = self.codes if len(columns) == len(self.slot) else self.codes[[self.slot[each] for each in columns]]
        used = np.zeros(len(self.missing), bool)
        used[codes] = True
        if (used & self.word).any():
            raise ValueError(f"{self.quote(columns, self.word)} is not a number: {advice}")
        used &= self.number
        mark = self._decimal_mark(columns, used)
        digits = pc.replace_substring_regex(self.texts.filter(used), f"[ '%{_OTHER_MARK[mark]}]", "")
        values = np.full(len(used), np.nan)
        values[used] = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
        if np.isinf(values).any():
            raise ValueError(f"{self.quote(columns, np.isinf(values))} is too large")
        # The marker -1 also stands for -1.0.
        values[np.isin(values, [float(each) for each in self.markers if re.fullmatch(r"-?\d+(\.\d+)?", each)])] = np.nan
        percent = used & np.asarray(pc.ends_with(self.texts, "%"))
        self.percent = bool(percent.any())
        if self.percent and (bare := ~percent & (np.abs(values) > 0)).any():
            raise ValueError(
                f"{self.quote(columns, percent)} is a percentage, and {self.quote(columns, bare)} is not: "
                "write all values the same way"
            )
        return values[codes]

    def _decimal_mark(self, columns: list[int], used: np.ndarray) -> str:
        """Return the mark that was given, or the one that the numbers leave no doubt about."""
        layout, settle = self.table.layout, f"pass {option('decimal', '.')} or {option('decimal', ',')}"
        misfits = {mark: used & ~fits for mark, fits in self.fits.items()}
        possible = [mark for mark in misfits if not misfits[mark].any()]
        if layout.decimal and layout.decimal not in possible:
            raise ValueError(f"{self.quote(columns, misfits[layout.decimal])} does not fit decimal={layout.decimal!r}")
        if not possible:
            raise ValueError(
                f"{self.quote(columns, misfits['.'])} and {self.quote(columns, misfits[','])} have different "
                "decimal marks: write all values the same way"
            )
        mark = layout.decimal or possible[0]
        if not layout.decimal:
            # 1,234 is in doubt unless commas are known to be decimal, or some number such as 1,234.5 shows that
            # they are not. Files with semicolons come from where 1.234 is in the same doubt.
            suspect = "." if len(possible) == 2 and layout.sep == ";" else _OTHER_MARK[mark]
            doubtful = used & self.matching(f"[{_OTHER_MARK[mark]}{suspect}]")
            if doubtful.any() and not (used & self.matching("[.,].*[.,]")).any():
                raise ValueError(f"{self.quote(columns, doubtful)} may have a decimal or a thousands mark: {settle}")
        if mark == ",":
            self.table.notes.append("commas are decimal marks")
        return mark
