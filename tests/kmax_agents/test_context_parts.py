"""The estimators behind the agents that read contexts, against plain formulas."""

import numpy as np
import pytest
from scipy import stats

import kmax_agents
from kmax_agents.bandits.thompson.contextual.forecast import Forecast
from kmax_agents.bandits.thompson.contextual.gains import Gains
from kmax_agents.bandits.thompson.contextual.neighbours import Neighbours
from kmax_agents.estimators.ranks import Ranks
from kmax_agents.estimators.ridge import Ridges

RNG = np.random.default_rng(0)


def scaled(ranks, contexts):
    out = np.zeros_like(contexts)
    for context, row in zip(contexts, out, strict=True):
        ranks.scale(context, row)
    return out


def test_ranks_are_midranks_and_a_gap_lies_just_above_the_median():
    contexts = np.column_stack([RNG.standard_cauchy(64), RNG.random(64) < 0.2, RNG.normal(size=64)])
    contexts[:9, 2], ranks = np.nan, Ranks(3)
    assert [t + 1 for t, context in enumerate(contexts) if ranks.add(context)] == [1, 2, 4, 8, 16, 32, 64]
    filled = np.where(np.isnan(contexts), np.nanmedian(contexts[:, 2]) + 1e-9, contexts)
    np.testing.assert_allclose(scaled(ranks, contexts), (2 * stats.rankdata(filled, axis=0) - 1) / 64 - 1)


def test_a_rare_category_is_kept_apart_and_can_be_recovered():
    contexts, ranks = np.eye(1024)[:, 3:5].copy(), Ranks(2)
    for context in contexts:
        ranks.add(context)
    assert np.ptp(scaled(ranks, contexts), axis=0) == pytest.approx(1)
    assert ranks.unscaled(np.array([1 - 1 / 1024, -1 / 1024])).tolist() == [1, 0]


def test_ridges_solve_the_normal_equations_on_the_settled_scale():
    contexts, targets, arms = RNG.normal(size=(200, 7)), RNG.random((200, 1)), RNG.integers(3, size=(200, 1))
    ridges = Ridges(3, 1, 7, 0.5)
    ridges.clear()
    for context, arm, target in zip(contexts, arms.astype(np.uint32), targets, strict=True):
        ridges.look(context)
        ridges.add(context, arm, target, 1)
    design = np.column_stack([np.ones(200), scaled(ridges.ranks, contexts) * ridges.norm])
    assert np.square(design[:128, 1:]).sum(axis=1).mean() == pytest.approx(1)
    ridges.look(contexts[0])
    for arm in range(3):
        x, y = design[arms[:, 0] == arm], targets[arms == arm]
        gram = x.T @ x + np.diag([1] + [0.5] * 7)
        assert ridges.predict(arm) == pytest.approx(design[0] @ np.linalg.solve(gram, x.T @ y))
        assert ridges.leverage(arm) == pytest.approx(design[0] @ np.linalg.solve(gram, design[0]))


def test_neighbours_are_the_nearest_recent_rounds_and_of_equals_the_latest():
    ranks, contexts = Ranks(1), RNG.integers(100, size=(5000, 1)).astype(float)
    neighbours = Neighbours(ranks, 1, 1)
    for t, context in enumerate(contexts):
        neighbours.add(scaled(ranks, context[None])[0], np.zeros(1, np.uint32), np.array([float(t)]), 1)
        if ranks.add(context):
            neighbours.rescale()
    codes = np.round(127 * scaled(ranks, contexts))[:, 0]
    neighbours.find(scaled(ranks, contexts[:1])[0])
    expected = sorted(range(5000 - 4096, 5000), key=lambda t: (abs(codes[t] - codes[0]), -t))
    assert neighbours.outcomes[neighbours.near[: neighbours.found], 0].tolist() == expected[: neighbours.found]


@pytest.mark.parametrize("field", ["ridges.arms", "neighbours.sizes", "ridges.ranks.known"])
def test_a_damaged_state_is_refused(field):
    policy = kmax_agents.make("thompson", names=list("abc"), k=2, context_size=2).policy
    fields = {path: np.array(getattr(*policy.locate(path))) for path in policy.remembered}
    fields[f"forecast.{field}"] += 1000
    with pytest.raises(ValueError, match=r"do not exist|sample of contexts"):
        policy.restore(fields)


def test_a_shortlist_of_many_arms_keeps_the_greedy_set():
    """All but five arms pay little, so the set must come from those five, less the one that is unavailable."""
    n, rng = 500, np.random.default_rng(0)
    forecast, gains = Forecast(n, 4, 1), Gains(n, 4)
    forecast.clear()
    forecast.levels.noise, forecast.levels.low, forecast.levels.high = 0.1, 0.0, 1.0
    forecast.mean[:], forecast.variance[:] = rng.random(n) / 10, 0.01
    good, available, out = rng.permutation(n)[:5], np.ones(n, np.int8), np.zeros(n + 1, np.uint32)
    forecast.mean[good], forecast.variance[good], available[good[0]] = [0.9, 0.7, 0.6, 0.5, 0.4], 0.2, 0
    assert gains.pick(forecast, forecast.mean, 1.0, available, out, 4) == 4
    assert list(out[:4]) == list(good[1:])
