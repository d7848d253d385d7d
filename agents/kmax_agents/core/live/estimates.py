"""What a policy believes, as tables in the user's names and units."""

from typing import TYPE_CHECKING, Any

import numpy as np

from kmax_agents.core.live.evidence import Evidence
from kmax_agents.core.live.roster import Roster
from kmax_agents.core.live.units import Units
from kmax_gym.problem import Problem

if TYPE_CHECKING:
    import pandas as pd


def atoms(columns: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the arm, value and chance of each value seen, if a policy's table holds its arms' distributions.

    Such a table has `value`, falling within each arm, and either `p` or `hazard`.
    """
    if "value" not in columns or not {"p", "hazard"} & set(columns):
        return None
    seen = np.isfinite(columns["value"]) & np.asarray(columns.get("seen", True), bool)
    arm, value = np.asarray(columns["arm"])[seen].astype(np.int64), np.asarray(columns["value"])[seen]
    if "p" in columns:
        return arm, value, np.nan_to_num(np.asarray(columns["p"])[seen])
    hazard = np.nan_to_num(np.asarray(columns["hazard"])[seen]).clip(0, 1 - 1e-12)
    missed = np.append(0.0, np.log1p(-hazard).cumsum())
    return arm, value, hazard * np.exp(missed[:-1] - missed[np.searchsorted(arm, arm)])


def by_arm(columns: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """Return a row for each arm, from a policy's table with a row for each arm, each value or each set's member."""
    n, found, arms = problem.n, atoms(columns), np.asarray(columns["arm"], np.int64)
    table: dict[str, Any] = {"arm": np.arange(n)}
    if "set" in columns and "plays" in columns and "mean" in columns:
        plays, paid = (np.bincount(arms, columns["plays"] * each, n) for each in (1, columns["mean"]))
        return table | {"plays": plays.astype(int), "set_mean": paid / np.where(plays > 0, plays, np.nan)}
    if found is None:
        return columns
    arm, value, chance = found
    p, mean, most = np.bincount(arm, chance, n), np.bincount(arm, chance * value, n), np.zeros(n)
    np.maximum.at(most, arms, columns.get("plays", columns.get("trials", 0)))
    known = np.where((most > 0) | (p > 0), 1.0, np.nan)
    table |= {"mean": mean * known, "p": p * known, "value": mean / np.where(p > 0, p, np.nan)}
    if problem.outcomes == "binary" and np.array_equal(arms, table["arm"]):
        return table | columns
    wins = {"wins": np.bincount(arms, columns["wins"], n)} if "wins" in columns else {}
    return table | {"plays": most.round().astype(int)} | wins


def with_shown(table: dict[str, Any], evidence: Evidence) -> dict[str, Any]:
    """Where a table by arm rests on wins although every outcome was shown, put in the outcomes' own means."""
    count = evidence.shown.count
    if not count.any() or not {"wins", "mean"} <= set(table) or evidence.problem.outcomes == "binary":
        return table
    seen, total, paid = np.where(count > 0, count, np.nan), evidence.shown.total, evidence.paid.total
    return table | {"mean": total / seen, "p": paid / seen, "value": total / np.where(paid > 0, paid, np.nan)}


def frame(columns: dict[str, Any], problem: Problem, roster: Roster, units: Units) -> "pd.DataFrame":
    """Return a table with arms by name and values in the user's units."""
    import pandas as pd

    table = columns | {"arm": pd.Series(roster.names).to_numpy()[columns["arm"]]}
    for name in {"value", "mean", "set_mean"} & set(table):
        is_sum = problem.reward_kind == "sum" and ("set" in table or name == "set_mean")
        table[name] = units.shown(table[name], problem.k if is_sum else 1)
    for name in {"effect", "spread"} & set(table):
        table[name] = table[name] * (units.span if name == "effect" else abs(units.span))
    return pd.DataFrame(table, copy=True)
