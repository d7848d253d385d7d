"""The options that all readers share, and how messages name them."""

import dataclasses
from typing import Any, TypeAlias, TypedDict

from kmax_gym import checks

Column: TypeAlias = str | int


class LayoutOptions(TypedDict, total=False):
    """The fields of `Layout`, as keywords."""

    sep: str | None
    decimal: str | None
    encoding: str
    header: bool | None
    skip_rows: int
    skip_footer: int | None
    keep_empty_rows: bool | None


@dataclasses.dataclass(frozen=True)
class Layout:
    """How a file is written. `None` leaves it to the reader, which refuses a file that could go either way."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int | None = None
    keep_empty_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and (not isinstance(self.sep, str) or not self.sep or set(self.sep) & set('"\r\n')):
            raise ValueError(f"sep must be the text between two cells, such as ';', got {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")
        for name in ("header", "keep_empty_rows"):
            if getattr(self, name) is not None:
                checks.flag(name, getattr(self, name))
        vars(self)["skip_rows"] = checks.whole("skip_rows", self.skip_rows, 0, checks.MAX_VALUES)
        if self.skip_footer is not None:
            vars(self)["skip_footer"] = checks.whole("skip_footer", self.skip_footer, 0, checks.MAX_VALUES)


def option(name: str, value: Any = ...) -> str:
    """Spell an option both for Python and for the command line."""
    flag = name.replace("_", "-")
    if value is ...:
        return f"{name}= (--{flag})"
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}={value!r} (--{flag} {value!r})"


def listed(names: list[str], most: int = 8) -> str:
    """Quote the first few names."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more
