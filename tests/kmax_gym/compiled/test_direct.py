"""Unchecked kernels, whose commonest expressions are written directly, give what Python gives."""

import math

import numpy as np
import pytest

from kmax_gym.compiled.arrays import Flags, Float32Rows, Floats, IntRows, Mask, unsigned
from kmax_gym.compiled.struct import Struct, kernel


class Expressions(Struct):
    bounds_checked = False

    table: IntRows
    single: Float32Rows
    flags: Flags
    small: Mask
    out: Floats

    def __init__(self):
        self.table, self.single = np.arange(20).reshape(4, 5), np.zeros((2, 3), np.float32)
        self.flags, self.small, self.out = np.zeros(3, np.bool_), np.zeros(3, np.int8), np.zeros(12)

    @kernel
    def work(self, a: int, b: int, x: float) -> None:
        out, table = self.out, self.table
        out[0], out[1], out[2] = table[a, b], table[unsigned(abs(a)), b], table[b][a] + table[:, 1][a]
        table[b, a], self.single[-1, a], self.flags[b], self.small[a] = -7, x, a, 40 * b
        out[3], out[4], out[5], out[6] = min(x, a), max(x, b), min(1.5, x), max(self.flags[b] + 0, self.small[a])
        for i in range(a, b):
            for j in range(i):
                out[7] += 10 * i + j + 1
            out[8] += i
        for i in range(b, a - 5, -2):
            out[9] = 3 * out[9] + i
        for i in range(unsigned(abs(a)), unsigned(abs(b))):
            out[10] += i + 1
        twice = lambda y: 2 * y  # noqa: E731
        while True:
            if out[11] > 2:
                break
            last = twice(out[11] + table.size)
            out[11] += 1
        out[-1] = last


@pytest.mark.parametrize("x", [0.1, -3.0, math.nan])
@pytest.mark.parametrize(("a", "b"), [(0, 0), (-3, 2), (2, -1), (1, 2), (-1, -3)])
def test_indices_ranges_and_extremes_agree_with_python(a, b, x):
    compiled, plain = Expressions(), Expressions()
    compiled.work(a, b, x)
    Expressions.work.method(plain, a, b, x)
    np.testing.assert_equal(compiled.attributes(), plain.attributes())


class Raising(Struct):
    bounds_checked = False

    @kernel
    def halve(self, a: int) -> int:
        if a % 2:
            raise ValueError("odd")
        return a // 2

    @kernel
    def quarter(self, a: int) -> int:
        return self.halve(self.halve(a))

    @kernel
    def quarter_or_zero(self, a: int) -> int:
        try:
            return self.quarter(a)
        except Exception:
            return 0

    @kernel
    def total(self, given: bytes) -> int:
        total = 0
        for place in range(len(given)):
            total += np.int8(given[place])
        return total


def test_an_error_passes_through_callers_unless_one_catches_it():
    assert (Raising().quarter(12), Raising().quarter_or_zero(12), Raising().quarter_or_zero(6)) == (3, 3, 0)
    with pytest.raises(ValueError, match="odd"):
        Raising().quarter(6)


def test_a_kernel_takes_bytes_and_nothing_else_in_their_place():
    assert (Raising().total(b""), Raising().total(b"\x01\x00\xff\x05")) == (0, 5)
    with pytest.raises(TypeError, match="expected bytes"):
        Raising().total(np.ones(3, np.int8))
