"""Structs, the kernel cache, randomness and sorting."""

import collections
import gc
import importlib
import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from brute_force import assert_frequencies
from kmax_gym.compiled.jit import source_digest
from kmax_gym.compiled.random import AGENT, SHUFFLE, Stream
from kmax_gym.compiled.sorting import Sorter

HELPER = "from kmax_gym.compiled.jit import inline\n\n@inline\ndef number():\n    return {}\n"
USER = """from kmax_gym.compiled.struct import Struct, kernel
from toy.helper import number

class Box(Struct):
    @kernel
    def get(self) -> int:
        return number()
"""


def test_the_cache_hits_until_an_imported_file_is_edited(tmp_path, child_environment):
    def answer_and_hits():
        code = "from toy.user import Box; print(Box().get(), len(Box.get.dispatcher.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, env=child_environment).split()

    (package := tmp_path / "toy").mkdir()
    for name, text in {"__init__.py": "", "helper.py": HELPER.format(1), "user.py": USER}.items():
        (package / name).write_text(text)
    assert [answer_and_hits(), answer_and_hits()] == [[b"1", b"0"], [b"1", b"1"]]
    (package / "helper.py").write_text(HELPER.format(2))
    assert answer_and_hits() == [b"2", b"0"]


def test_a_bound_kernel_keeps_its_arrays_alive():
    sorter = Sorter(1000)
    sorter.rank = np.arange(1000, dtype=np.uint32)[::-1].copy()
    sort, arms = sorter.sort, np.arange(1000, dtype=np.uint32)
    del sorter
    gc.collect()
    _reusing_freed_memory = [np.zeros(size, np.uint32) for size in (10, 1000) for _ in range(50)]
    sort(arms, 1000, np.zeros(1000))
    assert arms.tolist() == list(range(999, -1, -1))


@pytest.mark.parametrize("array", [np.zeros(4), np.zeros((2, 2), np.uint32), np.zeros(8, np.uint32)[::2]])
def test_an_array_of_the_wrong_type_reaches_no_kernel(array):
    with pytest.raises(TypeError, match="expected"):
        Sorter(4).rank = array
    with pytest.raises(TypeError, match="expected"):
        Stream().permute(array)


def test_a_pickled_struct_has_state_of_its_own():
    stream = Stream(1)
    stream.bits()
    twin = pickle.loads(pickle.dumps(stream))
    assert [twin.bits(), twin.bits()] == [stream.bits(), stream.bits()]


def test_streams_are_uniform_and_apart_for_near_seeds_and_uses():
    draws = np.zeros((6, 20_000))
    for row, (seed, use) in zip(draws, itertools.product([0, 1, 2**63 - 1], [AGENT, SHUFFLE]), strict=True):
        Stream(seed, use).fill(row, 0.0, 1.0)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(np.vstack([draws[:, 1:], draws[:, :-1]])) - np.eye(12)).max() < 0.03


def test_each_order_is_as_likely_over_seeds():
    order, counts = np.zeros(4, np.uint32), collections.Counter()
    for seed in range(6000):
        Stream(seed, SHUFFLE).permute(order)
        counts[tuple(order.tolist())] += 1
    assert_frequencies(counts, dict.fromkeys(itertools.permutations(range(4)), 1 / 24))


@pytest.mark.parametrize("n", [1, 15, 16, 17, 33, 500])
def test_the_sorter_orders_by_falling_key_and_then_rank(n):
    rng, sorter = np.random.default_rng(n), Sorter(n)
    key, arms = rng.integers(0, 9, n).astype(float), rng.permutation(n).astype(np.uint32)
    sorter.rank[:] = rng.permutation(n)
    sorter.sort(arms, n, key)
    assert arms.tolist() == np.lexsort((sorter.rank, -key)).tolist()


def test_moving_one_arm_keeps_a_list_sorted():
    rng, sorter = np.random.default_rng(0), Sorter(30)
    sorter.rank, key = rng.permutation(30).astype(np.uint32), rng.integers(5, size=30) / 4
    arms = np.lexsort((sorter.rank, -key)).astype(np.uint32)
    for _ in range(300):
        sorter.move(arms, int(rng.integers(30)), key, rng.integers(5) / 4)
        assert arms.tolist() == np.lexsort((sorter.rank, -key)).tolist()


def test_the_digest_follows_imports_inside_functions(tmp_path, monkeypatch):
    (package := tmp_path / "lazy_toy").mkdir()
    (package / "__init__.py").write_text("def later():\n    from lazy_toy import helper\n")
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for number in (1, 2):
        (package / "helper.py").write_text(f"NUMBER = {number}")
        os.utime(package / "helper.py", (number, number))
        digests.append(source_digest(importlib.import_module("lazy_toy").__name__))
    assert digests[0] != digests[1]
