"""Reads a log that has a row for each rating, with no dense table of users by items."""

import dataclasses
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats
from kmax_gym.tables.cells import Cells, encode
from kmax_gym.tables.options import Column, option
from kmax_gym.tables.roles import find_roles
from kmax_gym.tables.table import Table

REPEATS = ("mean", "max", "min", "first", "last")


@dataclasses.dataclass(frozen=True)
class Ratings:
    """Each rating's `user`, `item` and `value`. Users and items are numbered as they first appear."""

    users: int
    names: list[str]
    user: np.ndarray
    item: np.ndarray
    value: Floats
    percent: bool
    left_out: tuple[tuple[str, str], ...]

    def most_rated(self, top: int) -> "Ratings":
        """Keep `top` items, and every user. A tie goes to the item that appears first."""
        kept = np.sort(np.argsort(-np.bincount(self.item, minlength=len(self.names)), kind="stable")[:top])
        place = np.full(len(self.names), -1, np.int32)
        place[kept] = np.arange(len(kept))
        item = place[self.item]
        names, rows = [self.names[each] for each in kept], item >= 0
        return dataclasses.replace(self, names=names, user=self.user[rows], item=item[rows], value=self.value[rows])


def read_long(
    table: Table, given: dict[str, Column | None], missing: Any, repeats: str | None, ignore_case: bool | None
) -> Ratings:
    """Read the columns that are `given` for "user", "item" and "value"."""
    if repeats is not None:
        checks.choice("way to merge repeats", repeats, REPEATS)
    roles = find_roles(table, given)
    table.notes.append(", ".join(f"{role}: column {table.names[column]!r}" for role, column in roles.items()))
    cells = Cells(table, [roles["value"]], missing)
    if table.layout.header is None and missing is not None and table.names[roles["value"]].lower() in cells.markers:
        table.refuse_header()
    advice = f"pass {option('missing')} if it marks a missing rating, or {option('value')} for another column"
    (value,) = cells.numbers([roles["value"]], f"{advice}, or {option('skip_rows')} below a title")
    (user, users), (item, items) = (_ids(table, roles[role], role, ignore_case) for role in ("user", "item"))
    lines, rated = table.lines, ~np.isnan(value)
    if not rated.all():
        table.notes.append(f"rows with a missing value: {len(value) - rated.sum():,}")
        user, item, value, lines = user[rated], item[rated], value[rated], lines[rated]
    pair = np.ravel_multi_index((item, user), (len(items), len(users)))
    if extra := _count_repeats(np.sort(pair)):
        if repeats is None:
            again = pd.Series(pair).duplicated().argmax()
            raise ValueError(
                f"user {users[user[again]].as_py()!r} rates item {items[item[again]].as_py()!r} in row "
                f"{lines[(pair == pair[again]).argmax()]} and again in row {lines[again]} (repeated pairs: "
                f"{extra:,}): pass {option('repeats')} with one of {', '.join(REPEATS)}"
            )
        table.notes.append(f"repeated ratings merged by {repeats}: {extra:,}")
        groups = pd.Series(value).groupby(pair, sort=False)
        merged = groups.agg(repeats)
        item, user = np.divmod(merged.index.to_numpy(), len(users))
        value = merged.to_numpy().clip(value.min(), value.max())  # a mean can round past its terms
    left_out = tuple((name, "not used") for column, name in enumerate(table.names) if column not in roles.values())
    return Ratings(len(users), items.to_pylist(), user, item, value, cells.percent, left_out)


def _count_repeats(rising: np.ndarray) -> int:
    return int(np.count_nonzero(rising[1:] == rising[:-1]))


def _ids(table: Table, column: int, role: str, ignore_case: bool | None) -> tuple[np.ndarray, Any]:
    """Return each row's code and the ids, each as it is first written."""
    (codes,), ids = encode([table.columns[column]])
    broken = np.asarray(pc.match_substring_regex(ids, "^$|\n"))
    if broken.any():
        row = int(broken[codes].argmax())
        fault = "runs over several lines, as after a stray quote" if ids[codes[row]].as_py() else "is empty"
        raise ValueError(f"the {role} in {table.where(row, column)} {fault}: mend or remove that row")
    keys = ids
    if not pc.all(pc.string_is_ascii(ids)).as_py():
        keys = pa.array([unicodedata.normalize("NFC", each) for each in ids.to_pylist()])
    same = np.asarray(keys.dictionary_encode().indices)
    alike = np.asarray(pc.utf8_lower(keys).dictionary_encode().indices)
    if ignore_case is None and alike.max() < same.max():
        other = (same != alike).argmax()
        raise ValueError(
            f"the {role}s {ids[(alike == alike[other]).argmax()].as_py()!r} and {ids[other].as_py()!r} differ only "
            f"in letter case: pass {option('ignore_case', True)} to merge such ids, or {option('ignore_case', False)}"
        )
    merged = alike if ignore_case is not None and checks.flag("ignore_case", ignore_case) else same
    if merged.max() + 1 == len(ids):
        return codes, ids
    return merged[codes], ids.take(np.unique(merged, return_index=True)[1])
