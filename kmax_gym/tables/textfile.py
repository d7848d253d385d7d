"""A delimited text file: its lines, its separator and where its table starts. It is never held whole."""

import collections
import contextlib
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from kmax_gym import checks
from kmax_gym.tables.cells import is_number, looks_like_data
from kmax_gym.tables.options import option

MAX_BYTES = 4_000_000_000
SEPARATORS = ("\t", ";", "::", "|", ",")  # a tie goes to the earlier, as commas may be decimal marks
ENCODING_ADVICE = f"save it as plain UTF-8 CSV, or pass {option('encoding')}, such as 'cp1252' or 'utf-16'"
_SAMPLE = 30  # lines that decide the separator and hold any title


@dataclasses.dataclass
class TextFile:
    """The text of `path` below its first `skip` lines."""

    path: Path
    encoding: str
    skip: int
    sep: str = ","

    def __post_init__(self) -> None:
        checks.whole(f"the size of {self.path} in bytes", self.path.stat().st_size, 0, MAX_BYTES)
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise ValueError(f"unknown encoding {self.encoding!r}") from None

    @property
    def mark(self) -> str:
        """The separator as parsers see it. A longer one has a stand-in, or pandas would use its slow parser."""
        return self.sep if len(self.sep.encode()) == 1 else "\x1f"

    @contextlib.contextmanager
    def open(self) -> Iterator[TextIO]:
        with self.path.open(encoding=self.encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            collections.deque(itertools.islice(file, self.skip), maxlen=0)
            yield file

    def marked(self, text: str) -> str:
        """Return whole lines as parsers should see them."""
        if "\0" in text:
            raise ValueError(f"{self.path} has zero bytes, so it is binary or in another encoding: {ENCODING_ADVICE}")
        return text.replace(self.sep, self.mark)

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's cells, with the number of lines above it. If `strict`, a closing quote must end its cell."""
        with self.open() as file:
            reader = csv.reader(map(self.marked, file), delimiter=self.mark, skipinitialspace=True, strict=strict)
            above = self.skip
            try:
                for cells in reader:
                    yield above, [cell.strip() for cell in cells]
                    above = self.skip + reader.line_num
            except csv.Error as error:
                raise ValueError(f"row {above + 1} has a stray quote, or a cell too long to read ({error})") from None

    def find_separator(self) -> str:
        """Return the separator that cuts the most lines into the same number of cells."""
        with self.open() as file:
            sample = [re.sub(r'"[^"]*"', "", line) for line in itertools.islice(filter(str.strip, file), _SAMPLE)]

        def agreeing(sep: str) -> int:
            counts = collections.Counter(line.count(sep) for line in sample if sep in line)
            return max(counts.values(), default=0) if 2 * counts.total() >= len(sample) else 0

        best = max(SEPARATORS, key=agreeing)
        return best if agreeing(best) else ","

    def skip_to_table(self, has_header: bool) -> tuple[list[str], int]:
        """Skip empty lines and any title, and return the title's lines and the table's width.

        A title is lines of text with just their first cell filled, above a row of names.
        """
        sample = list(itertools.islice((record for record in self.records() if any(record[1])), _SAMPLE))
        if not sample:
            raise ValueError("the table has no rows of data")
        start = next((place for place, (_, cells) in enumerate(sample) if any(cells[1:])), 0)
        title = [cells[0] for _, cells in sample[:start]]
        if not has_header or any(map(is_number, title)) or looks_like_data(sample[start][1]):
            start = 0
        self.skip, cells = sample[start]
        return title[:start], len(cells)
