"""Arms that replay whole rows of a table, which keeps their correlation. Only non-zero cells are stored."""

import dataclasses
from typing import Any, Self

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.dense import DenseArms, is_dense
from kmax_gym.arms.finite import Finite
from kmax_gym.arms.law import Law, Outcomes, check_ragged, owners, take_ragged
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.arms.traits import Traits
from kmax_gym.compiled.arrays import Floats, Indices, Ints


@dataclasses.dataclass(frozen=True, eq=False)
class Replay(Law):
    """Arm i has the cells `start[i]` to `start[i + 1]`, by rising `row`, in a table of `rows[0]` rows."""

    kind = "replay"
    start: Ints
    row: Indices
    value: Floats
    rows: Ints

    @classmethod
    def from_table(cls, table: Any) -> Self:
        """Take a (rows, arms) array, DataFrame or scipy sparse matrix."""
        from scipy import sparse

        if not sparse.issparse(table):
            table = checks.unit("rows", table)
        if table.ndim != 2 or not min(table.shape):
            raise ValueError(f"rows must be a table with a row a round and a column an arm, got shape {table.shape}")
        checks.whole("the number of arms", table.shape[1], 1, checks.MAX_ARMS)
        cells = sparse.csc_array(table, dtype=np.float64, copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        value = checks.unit("the table's values", cells.data)
        rows = np.array([cells.shape[0]], np.int64)
        return cls(cells.indptr.astype(np.int64), cells.indices.astype(np.uint32), value, rows)

    def check(self) -> None:
        check_ragged(self.start, self.value)
        typed = self.rows.dtype == np.int64 and self.row.dtype == np.uint32
        if not typed or self.rows.shape != (1,) or self.row.shape != self.value.shape:
            raise ValueError("the table's rows do not fit its values")
        checks.whole("the number of rows", self.rows[0], int(self.row.max(initial=0)) + 1, checks.MAX_VALUES)
        if not np.isin(np.flatnonzero(self.row[1:] <= self.row[:-1]) + 1, self.start).all():
            raise ValueError("each arm's rows must rise")

    @property
    def outcomes(self) -> Outcomes:
        changes = np.flatnonzero(self.value[1:] != self.value[:-1]) + 1
        return "binary" if len(changes) < len(self.start) and np.isin(changes, self.start).all() else "finite"

    def means(self) -> Floats:
        return np.bincount(owners(self.start), self.value, len(self.start) - 1) / self.rows[0]

    def take(self, order: Indices) -> Self:
        start, places = take_ragged(self.start, order)
        return dataclasses.replace(self, start=start, row=self.row[places], value=self.value[places])

    def matrix(self) -> Any:
        """Return the table as a scipy sparse array."""
        from scipy import sparse

        return sparse.csc_array((self.value, self.row, self.start), (self.rows[0], len(self.start) - 1))

    def marginals(self) -> Finite:
        """Return independent arms that each have the distribution of their column."""
        levels = np.unique(self.value)
        pairs = owners(self.start) * len(levels) + np.searchsorted(levels, self.value)
        pairs, counts = np.unique(pairs, return_counts=True)
        arm, level = np.divmod(pairs, max(len(levels), 1))
        return Finite.from_atoms(len(self.start) - 1, arm, levels[level], counts / self.rows[0])

    def traits(self, n: int) -> Traits:
        return Traits(n, self.outcomes, independent=False)

    def compile(self) -> ReplayArms:
        rows = int(self.rows[0])
        kernels = DenseArms if is_dense(len(self.start) - 1, rows, len(self.value)) else ReplayArms
        return kernels(self.start, self.row, self.value, rows)
