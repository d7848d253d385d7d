"""Finds the user, item and value columns of a ratings log."""

import re

from kmax_gym.tables.cells import MISSING, is_number
from kmax_gym.tables.options import Column, listed, option
from kmax_gym.tables.table import Table, plain

_USUAL_NAMES = {
    "user": "(user|customer|reviewer|visitor|member|u)[_-]?(id)?",
    "item": "(item|movie|product|book|song|arm|i)[_-]?(id)?",
    "value": "value|rating|score|reward|outcome|stars",
}


def has_usual_names(table: Table) -> bool:
    """Whether the header names a user, an item and a value."""
    return all(any(re.fullmatch(usual, plain(name)) for name in table.names) for usual in _USUAL_NAMES.values())


def find_roles(table: Table, given: dict[str, Column | None]) -> dict[str, int]:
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
    guessed = roles | dict(zip(open_roles, free, strict=False))
    if table.layout.header is False or (len(free) == len(open_roles) and _in_usual_order(table, guessed, open_roles)):
        roles = guessed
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


def _in_usual_order(table: Table, roles: dict[str, int], guessed: list[str]) -> bool:
    """Whether the guessed columns stand where user, item and value do, and are not the log's time."""
    usual = dict(zip(_USUAL_NAMES, sorted(roles.values()), strict=True))
    return all(
        roles[role] == usual[role] and not re.search("timestamp|date$", plain(table.names[roles[role]]))
        for role in guessed
    )
