"""The estimators behind `thompson`, against direct counts and closed forms."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special, stats

import kmax_agents
from kmax_agents.bandits.thompson.grid import GridCounts
from kmax_agents.bandits.thompson.regression import LinearPosterior
from kmax_agents.bandits.thompson.swaps import SwapSearch
from kmax_agents.estimators.divergence import kl_upper, near_kl_upper
from kmax_gym import Instance

TIED = Instance.categorical(
    [[0.2, 0.6, 1], [0.2, 0.6], [0.6, 1], [0.2, 0.4]], [[0.2] * 3, [0.3] * 2, [0.2] * 2, [0.4] * 2]
)


def uniform_log(env, rounds):
    env.reset(seed=0)
    env.action_space.seed(0)
    return [env.step(env.action_space.sample())[4] for _ in range(rounds)]


def learnt(env, rounds):
    log = uniform_log(env, rounds)
    return kmax_agents.make("thompson", env, seed=0).warm_start(log), log


def test_a_value_gets_the_trials_from_before_it_was_seen():
    agent, log = learnt(gym.make("KMax-ValueIndex-v0", instance=TIED, k=2), 60)
    table = agent.estimates(detail=True)
    assert len(table) == 9
    for row in table.itertuples():
        arm = int(row.arm)
        rounds = [info for info in log if info["played"][arm]]
        at_value = [info["winner"] for info in rounds if info["value"] == row.value]
        assert row.wins == at_value.count(arm)
        assert row.trials == sum(info["value"] < row.value for info in rounds) + sum(arm <= w for w in at_value)


@pytest.mark.parametrize("feedback", ["ValueIndex", "SemiBandit"])
def test_estimates_converge_despite_censoring_and_ties(feedback):
    agent, _ = learnt(gym.make(f"KMax-{feedback}-v0", instance=TIED, k=3, horizon=30_000), 30_000)
    expected = np.concatenate([probs[::-1] for probs in TIED.probs])
    np.testing.assert_allclose(agent.estimates(detail=True)["p"], expected, atol=0.02)


def test_merged_values_keep_the_expected_reward():
    instance = Instance.continuous([stats.beta(2, 3), stats.beta(1, 2), stats.beta(4, 5)])
    table = learnt(gym.make("KMax-ValueIndex-v0", instance=instance, k=2, horizon=30_000), 30_000)[0].estimates(
        detail=True
    )
    arms = [rows for _, rows in table.groupby("arm")]
    picture = Instance.categorical([rows["value"] for rows in arms], [rows["p"] for rows in arms])
    for pair in ([0, 1], [0, 2], [1, 2]):
        assert picture.expected_reward(pair) == pytest.approx(instance.expected_reward(pair), abs=0.01)


def test_distinct_values_identify_their_arms_with_no_winner_shown():
    env = gym.make("KMax-FullBandit-v0")
    table = learnt(env, 5000)[0].estimates(detail=True)
    assert table["value"].tolist() == env.instance.v.tolist()
    np.testing.assert_allclose(table["p"], env.instance.p, atol=0.06)


def test_tied_values_go_to_the_linear_model():
    instance = Instance.binary([0.6, 0.1, 0.1, 0.6, 0.1], [1] * 5)
    table = learnt(gym.make("KMax-FullBandit-v0", instance=instance, k=2), 2000)[0].estimates(detail=True)
    assert set(table.nlargest(2, "effect")["arm"]) == {"0", "3"}


def test_the_filter_equals_ridge_regression():
    n, rng = 6, np.random.default_rng(0)
    posterior = LinearPosterior(n, 0.5, 0.7, 3.0, 0.3)
    posterior.clear(np.arange(n, dtype=np.uint32))
    design, rewards = np.column_stack([np.ones(50), rng.random((50, n)) < 0.4]), rng.random(50)
    for row, reward in zip(design, rewards, strict=True):
        arms = np.flatnonzero(row[1:]).astype(np.uint32)
        posterior.add(arms, len(arms), reward)
    prior = np.diag([3.0**-2] + [0.7**-2] * n)
    covariance = np.linalg.inv(prior + design.T @ design)
    np.testing.assert_allclose(posterior.mean, covariance @ (prior @ ([0] + [0.5] * n) + design.T @ rewards))
    np.testing.assert_allclose(posterior.root @ posterior.root.T, covariance, atol=1e-12)
    draws = np.zeros((4000, n))
    for key, out in enumerate(draws):
        posterior.sample(key, 1.0, np.arange(n, dtype=np.uint32), out)
    noise = posterior.squares / posterior.rounds
    np.testing.assert_allclose(np.cov(draws.T) / noise, covariance[1:, 1:], atol=0.1 * covariance[1, 1])


@pytest.mark.parametrize("p", [0, 1e-9, 0.01, 0.3, 0.9, 0.9999])
@pytest.mark.parametrize("level", [1e-7, 1e-3, 0.1, 2.0, 1e9])
def test_kl_bounds(p, level):
    def excess(q):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - level

    exact = 1.0 if excess(1 - 1e-15) < 0 else optimize.brentq(excess, p, 1 - 1e-15, xtol=1e-18)
    assert kl_upper(p, level) - p == pytest.approx(exact - p, rel=1e-4)
    assert near_kl_upper(p, level) - p == pytest.approx(exact - p, rel=0.2)


@pytest.mark.parametrize(("low", "width"), [(0, 1), (0, 1e-4), (0.999, 1e-3)])
def test_the_grid_keeps_means_and_makes_common_values_exact_at_any_scale(low, width):
    rng, grid = np.random.default_rng(0), GridCounts(1)
    grid.clear()
    values = low + width * np.concatenate([rng.random(300), np.where(rng.random(3000) < 0.7, 0.123, rng.random(3000))])
    for x in values:
        grid.add(0, *grid.admit(x), 1.0, 1.0, 1.0)
    table = grid.table()
    assert table["value"] @ table["p"] == pytest.approx(values.mean(), abs=1e-6 * width)
    assert table["value"][table["p"].argmax()] == low + width * 0.123


def test_a_search_ends_where_no_swap_improves_the_set():
    rng, search = np.random.default_rng(0), SwapSearch(9, 3, 6)
    for _ in range(30):
        search.width[...], search.below[...] = rng.random(6), np.sort(rng.random((9, 6)))
        search.members[...], search.taken[...] = -1, 0
        for _ in range(5):
            search.improve(9, 6, 0)
        members = set(search.members)
        swapped = [members - {old} | {new} for old in members for new in set(range(9)) - members]
        ours, *others = (search.width @ search.below[list(arms)].prod(axis=0) for arms in [members, *swapped])
        assert len(members) == 3
        assert ours <= min(others)


def test_of_many_arms_a_mask_is_honoured_however_few_it_leaves():
    for outcomes in ("binary", "finite"):
        agent = kmax_agents.make("thompson", n=2000, k=3, outcomes=outcomes, seed=0)
        for count in (0, 2, 5, 1000, 1990):
            mask = np.random.default_rng(count).permutation(2000) < count
            action = agent.act(mask)
            assert (action <= mask).all()
            assert action.sum() == min(count, 3)
