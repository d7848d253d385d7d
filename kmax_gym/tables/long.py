"""Reads a log that has a row for each rating, with no dense table of users by items."""

import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats
from kmax_gym.tables.cells import MISSING, Cells, encode, is_number
from kmax_gym.tables.options import Column, listed, option
from kmax_gym.tables.table import Table, plain

REPEATS = ("mean", "max", "min", "first", "last")
_USUAL_NAMES = {
    "user": "(user|customer|reviewer|visitor|member|u)[_-]?(id)?",
    "item": "(item|movie|product|book|song|arm|i)[_-]?(id)?",
    "value": "value|rating|score|reward|outcome|stars",
}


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


def read_long(table: Table, given: dict[str, Column | None], missing: Any, repeats: str | None) -> Ratings:
    """Read the columns that are `given` for "user", "item" and "value"."""
    if repeats is not None:
        checks.choice("way to merge repeats", repeats, REPEATS)
    roles = _find_roles(table, given)
    table.notes.append(", ".join(f"{role}: column {table.names[column]!r}" for role, column in roles.items()))
    cells = Cells(table, [roles["value"]], missing)
    advice = f"pass {option('missing')} if it marks a missing rating, or {option('value')} for another column"
    (value,) = cells.numbers([roles["value"]], f"{advice}, or {option('skip_rows')} below a title")
    (user, users), (item, items) = _ids(table, roles["user"], "user"), _ids(table, roles["item"], "item")
    lines, rated = table.lines, ~np.isnan(value)
    if not rated.all():
        table.notes.append(f"rows with a missing value: {len(value) - rated.sum():,}")
        user, item, value, lines = user[rated], item[rated], value[rated], lines[rated]
    pair = item.astype(np.int64) * len(users) + user
    if extra := np.count_nonzero(np.diff(np.sort(pair)) == 0):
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


def has_usual_names(table: Table) -> bool:
    """Whether the header names a user, an item and a value."""
    return all(any(re.fullmatch(usual, plain(name)) for name in table.names) for usual in _USUAL_NAMES.values())


def _find_roles(table: Table, given: dict[str, Column | None]) -> dict[str, int]:
    """Take the given columns, then those with usual names, then the rest in order if no others could be meant."""
    roles = {role: table.find(column) for role, column in given.items() if column is not None}
    if len(set(roles.values())) < len(roles):
        raise ValueError("user, item and value must be three different columns")
    for role, column in roles.items():
        if column == 0 and table.is_unnamed(0) and not table.layout.header and len(table.names) > 3:
            raise ValueError(f"the {role} column has no name, like a saved index: give the columns' names")
    free = [column for column in range(len(table.names)) if column not in roles.values()]
    free = [column for column in free if not table.is_unnamed(column)]
    for role in [role for role in given if role not in roles]:
        usual = [column for column in free if re.fullmatch(_USUAL_NAMES[role], plain(table.names[column]))]
        if len(usual) == 1:
            roles[role] = usual[0]
            free.remove(usual[0])
    open_roles = [role for role in given if role not in roles]
    if open_roles and (len(free) == len(open_roles) or table.layout.header is False):
        roles |= dict(zip(open_roles, free, strict=False))
    header = [table.names[roles["value"]]] if "value" in roles else table.names
    if table.layout.header is None and (any(map(is_number, header)) or all(name.lower() in MISSING for name in header)):
        table.refuse_header()
    if len(roles) < len(given):
        wanted = " and ".join(option(role) for role in given if role not in roles)
        advice = f"pass {wanted}" if len(table.names) >= 3 else f"three are needed, so check {option('sep')}"
        raise ValueError(
            f"cannot tell which of the columns {listed(table.names)} are user, item and value: {advice}, "
            f"or pass {option('skip_rows')} if that row is a title"
        )
    return {role: roles[role] for role in given}


def _ids(table: Table, column: int, role: str) -> tuple[np.ndarray, Any]:
    (codes,), ids = encode([table.columns[column]])
    broken = np.asarray(pc.match_substring_regex(ids, "^$|\n"))
    if broken.any():
        row = int(broken[codes].argmax())
        fault = "runs over several lines, as after a stray quote" if ids[codes[row]].as_py() else "is empty"
        raise ValueError(f"the {role} in {table.where(row, column)} {fault}: mend or remove that row")
    if alike := len(ids) - len(pc.unique(pc.utf8_lower(ids))):
        table.notes.append(f"{role}s that differ from another only in letter case, and are kept apart: {alike:,}")
    return codes, ids
