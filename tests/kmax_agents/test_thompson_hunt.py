"""A quick slice of the hunt in benchmarks/hunt."""

import numpy as np
import pytest
from hunt.cases import KINDS, generate, mutate
from hunt.trial import Trial, mean_regret

# What the case is hard for: its number, the feedback, the seeds, the rounds, and the most mean regret.
FINDS = {
    "equal values hide a good arm": (2621, "ValueIndex", 100, 30_000, 4),
    "nearly equal values hide a good arm": (2742, "ValueIndex", 60, 30_000, 13),
    "a prize stays unseen in an arm's first plays": (2403, "SemiBandit", 100, 30_000, 65),
    "a value that seemed to name its arm is tied": (2299, "FullBandit", 30, 30_000, 200),
    "a lucky set takes the lead late": (2359, "ValueIndex", 10, 300_000, 600),
    "near copies differ by far less than the noise": (2737, "ValueIndex", 40, 30_000, 0.12),
}


@pytest.mark.parametrize("number", range(len(KINDS)))
def test_a_case_of_each_kind_is_within_the_limits(number):
    verdict = Trial(seeds=2, growth=False, rivals=("epsilon-greedy", "set-ucb")).judge(generate(number))
    assert verdict.worst <= 1, str(verdict)


@pytest.mark.parametrize("find", FINDS)
def test_what_the_hunt_found(find):
    number, feedback, seeds, rounds, most = FINDS[find]
    assert mean_regret("thompson", generate(number), feedback, seeds, rounds) <= most


def test_cases_are_seeded_and_distinct_and_their_mutants_are_valid():
    cases, rng = [generate(number) for number in range(500)], np.random.default_rng(0)
    assert len({case.digest for case in cases}) == 500
    assert generate(7).digest == cases[7].digest
    for case in cases[:20]:
        mutant = mutate(mutate(case, rng), rng)
        assert 1 <= mutant.k < mutant.instance.n
