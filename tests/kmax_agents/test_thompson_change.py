"""`thompson` where the problem promises nothing, or the arms change."""

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from kmax_agents.core.running import Runner
from kmax_gym import Instance

BINARY = {"instance": "binary(n=20)", "k": 4}
COINS = [0.5, 0.5, 0.4, 0.4, 0.3, 0.3]


def regret(agent, seeds, feedback="ValueIndex", **keywords):
    runner = Runner(agent, gym.make(f"KMax-{feedback}-v0", **keywords))
    return np.mean([runner.play(seed, shuffle=True).regret for seed in range(seeds)])


def unpromised(env, seed):
    problem = env.unwrapped.problem
    return kmax_agents.make("thompson", n=problem.n, k=problem.k, feedback=problem.feedback, seed=seed)


def unpromised_regret(seeds, **keywords):
    env = gym.make("KMax-ValueIndex-v0", **keywords)
    return np.mean([kmax_agents.run(unpromised(env, seed), env, seed=seed).regret for seed in range(seeds)])


@pytest.mark.parametrize("feedback", ["ValueIndex", "SemiBandit", "FullBandit"])
def test_a_switch_costs_little_more_than_a_restart(feedback):
    restarted = 5 * regret("thompson", 200, feedback, horizon=4000, **BINARY)
    ours = regret("thompson", 40, feedback, change="switching(every=4000)", horizon=20_000, **BINARY)
    assert ours <= (2 if feedback == "ValueIndex" else 4) * restarted


def test_tracks_drifting_and_rotting_arms():
    drifting = {"change": "drifting(rate=0.002)", "horizon": 20_000, **BINARY}
    assert regret("thompson", 5, **drifting) <= 0.5 * regret("cucb-restart", 5, **drifting)
    rotting = {"change": "rotting(rate=0.0005)", "horizon": 10_000}
    assert regret("thompson", 20, **rotting) <= regret("raw-ucb", 20, **rotting)


@pytest.mark.parametrize("name", ["D1", "D3"])
def test_promised_nothing_it_still_beats_the_paper(name):
    assert unpromised_regret(40, instance=name) <= 31  # Algorithm 3.1 has 32.9 and 38.9


@pytest.mark.parametrize(("chances", "ties"), [(COINS, "index"), (COINS, "random"), (COINS[::-1], "index")])
def test_any_arm_may_win_a_tie(chances, ties):
    assert unpromised_regret(60, instance=Instance.binary(chances, [1] * 6), k=2, horizon=3000, ties=ties) <= 100


@pytest.mark.parametrize("feedback", ["ValueIndex", "FullBandit"])
def test_an_arm_that_improves_unseen_takes_over(feedback):
    before, after = (
        gym.make(f"KMax-{feedback}-v0", instance=Instance.binary([0.6, 0.5, 0.1, 0.1, p], [1] * 5), k=2)
        for p in (0.05, 0.9)
    )
    late = []
    for seed in range(10):
        agent = unpromised(before, seed)
        assert kmax_agents.run(agent, before, seed=seed).plays[-1, 4] < 50
        late.append(kmax_agents.run(agent, after, seed=seed).plays[-1, 4])
    assert np.mean(late) > 200  # of the last 250 rounds


def test_steady_correlated_arms_raise_few_false_alarms():
    env, restarts = gym.make("KMax-ValueIndex-v0", instance="clusters", horizon=30_000), 0
    for seed in range(10):
        agent = unpromised(env, seed)
        kmax_agents.run(agent, env, seed=seed)
        restarts += agent.policy.restarts
    assert restarts <= 2
