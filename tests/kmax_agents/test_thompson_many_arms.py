"""`thompson` where a round looks at only a few of many arms."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from hand_loop import actions, episode, play
from kmax_agents.bandits.thompson.mending import Mending
from kmax_gym import Instance
from kmax_gym.arms.independent import binary_arms
from kmax_gym.files import read_archive, write_archive
from kmax_gym.rewards.second import TwoPass

SETTINGS = [
    {"reward": "second-max"},
    {"reward": "second-max", "availability": 0.5},
    {"reward": "soft-max", "at_most": True},
    {"reward": "cascade"},
    {"reward": "cascade", "feedback": "full-bandit"},
    {"reward": "sum", "feedback": "semi-bandit"},
    {"availability": 0.7},
]


def three_good_arms(n, horizon, **keywords):
    p, v = np.full(n, 0.1), np.full(n, 0.3)
    p[:3], v[:3] = 0.7, [0.8, 0.9, 1.0]
    return gym.make("KMax-ValueIndex-v0", instance=Instance.binary(p, v), k=3, horizon=horizon, strict=True, **keywords)


@pytest.mark.parametrize("keywords", SETTINGS)
def test_a_saved_agent_plays_on_alike_and_predicting_changes_nothing(keywords, tmp_path):
    env = three_good_arms(150, 300, **keywords)
    agent = kmax_agents.make("thompson", env, seed=1)
    log = episode(agent, env, seed=1)
    assert kmax_agents.run("thompson", env, seed=1).regret == log[-1]["total_regret"]
    agent.reset()
    observation, info = env.reset(seed=1)
    info = play(agent, env, info, 150)[-1]
    agent.predict(observation)
    agent.save(tmp_path / "agent")
    for twin, its_env in [(kmax_agents.load(tmp_path / "agent"), copy.deepcopy(env)), (agent, env)]:
        assert actions(play(twin, its_env, info, 150)) == actions(log[150:])


@pytest.mark.parametrize("keywords", SETTINGS)
def test_it_finds_three_good_arms_among_300(keywords):
    env = three_good_arms(300, 20_000, **keywords)
    regrets = [kmax_agents.run(name, env, seed=0).regret for name in ("thompson", "random")]
    assert regrets[0] < 0.2 * regrets[1]


@pytest.mark.parametrize("keywords", [SETTINGS[0], SETTINGS[3], SETTINGS[5]])
def test_a_file_with_no_candidates_makes_regulars_of_the_most_played_arms(keywords, tmp_path):
    env = three_good_arms(300, 6000, **keywords)
    agent = kmax_agents.make("thompson", env, seed=0)
    episode(agent, env, seed=0)
    agent.save(tmp_path / "agent")
    header, fields = read_archive(tmp_path / "agent", "agent", 2)
    kept = {path: field for path, field in fields.items() if "candidates." not in path}
    write_archive(tmp_path / "old", "agent", 2, header, kept)
    loaded = kmax_agents.load(tmp_path / "old")
    (path,) = (path for path in fields if path.endswith("candidates.regulars"))
    most_played = fields[path.replace("candidates.regulars", "trials" if "wins" in "".join(fields) else "plays")]
    assert set(getattr(*loaded.policy.locate(path))[:3]) == set(np.argsort(-most_played)[:3])


@pytest.mark.parametrize("k", [3, 30])
def test_mending_reaches_the_arms_that_are_best_in_every_way(k):
    arms, rng = binary_arms(200), np.random.default_rng(k)
    quality = rng.permutation(200) / 200
    arms.value[:], arms.below[:] = 0.5 + quality / 2, 0.99 - quality / 10
    available = (rng.random(200) < 0.8).astype(np.int8)
    mending, out, size = Mending(TwoPass(arms), k, False), np.zeros(201, np.uint32), 0
    for _ in range(10):
        size = mending.mend(out, size, np.arange(200, dtype=np.uint32), available)
    assert set(out[:size]) == set(np.argsort(-quality * available)[:k])


@pytest.mark.parametrize("reward", ["second-max", "cascade", "sum"])
def test_a_live_agent_grows_from_few_arms_to_many_and_back(reward):
    feedback = "value-index" if reward == "cascade" else "semi-bandit"
    pays = {f"arm {i}": 0.1 + i / 1000 for i in range(100)} | {"arm 3": 0.9, "arm 4": 0.8}
    agent = kmax_agents.make("thompson", names=list(pays)[:10], k=2, reward=reward, feedback=feedback, seed=0)
    for change in (agent.add_arms, agent.remove_arms):
        change(list(pays)[10:])
        picks = []
        for _ in range(1000):
            picks.append(played := agent.pick())
            shown = {"winner": played[0], "value": pays[played[0]]}
            shown = shown if reward == "cascade" else {"outcomes": {arm: pays[arm] for arm in played}}
            agent.update({"played": played} | shown)
        assert sum("arm 3" in each for each in picks[-100:]) > 70
