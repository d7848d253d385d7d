"""Switching, drifting and rotting arms, cooldown and pools, against plain transcriptions."""

import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from scipy import stats

import kmax_agents
from kmax_gym import Instance, Pool, families, preset

SWITCHING = {"process": "switching", "every": 7}
DRIFTING = {"process": "drifting", "rate": 0.05}
ROTTING = {"process": "rotting", "rate": 0.05}
COOLDOWN = {"process": "cooldown", "rounds": 1}
SMALL = Instance.binary([0.9, 0.2, 0.5, 0.4, 0.7], [0.3, 1.0, 0.6, 0.8, 0.4])
FINITE = Instance.categorical(
    [[0.2, 0.9], [0.5], [0.1, 0.4, 1], [0.7], [0.3]], [[0.3, 0.2], [0.6], [0.2] * 3, [0], [1]]
)
POOL = [families.RandomBinary(5).draw(seed) for seed in range(3)]


def make(instance=SMALL, **keywords):
    return gym.make("KMax-SemiBandit-v0", **{"instance": instance, "k": 2, "horizon": 60, **keywords})


def expected(instance, arms, reward="max"):
    atoms = [
        [*zip(instance.values[arm], instance.probs[arm], strict=True), (0, 1 - instance.probs[arm].sum())]
        for arm in arms
    ]
    pay = {"max": lambda xs: max(xs, default=0), "sum": sum}[reward]
    return sum(pay([x for x, _ in joint]) * np.prod([p for _, p in joint]) for joint in itertools.product(*atoms))


def best(instance, available, reward="max"):
    arms = np.flatnonzero(available)
    return max(itertools.combinations(arms, min(2, len(arms))), key=lambda each: expected(instance, each, reward))


def rounds(env, seed=0):
    """Yield the arms and the mask before each round of random play, and its info."""
    rng, info = np.random.default_rng(seed), env.reset(seed=seed)[1]
    for _ in range(env.unwrapped.problem.horizon):
        instance, available = env.unwrapped.instance, info["available"]
        info = env.step(rng.integers(0, 2, instance.n))[4]
        yield instance, available, info


@pytest.mark.parametrize("extra", [{}, {"availability": 0.7, "shuffle_seed": 2}, {"reward": "sum"}], ids=str)
@pytest.mark.parametrize("change", [SWITCHING, DRIFTING], ids=["switching", "drifting"])
@pytest.mark.parametrize("instance", [SMALL, FINITE, POOL, "binary(n=5)"], ids=["binary", "finite", "pool", "family"])
def test_regret_is_against_each_rounds_best_set(instance, change, extra):
    env, reward, seen = make(instance, change=change, **extra), extra.get("reward", "max"), set()
    assert not env.unwrapped.problem.stationary
    for arms, available, info in rounds(env):
        played = np.flatnonzero(info["played"])
        truth = expected(arms, best(arms, available, reward), reward) - expected(arms, played, reward)
        assert info["regret"] == pytest.approx(truth, abs=1e-12)
        assert all(info["outcomes"][arm] in (0, *arms.values[arm]) for arm in played)
        seen.add(arms)
    assert len(seen) > 2


def test_a_single_instance_deals_its_chances_anew_on_time():
    arms = [each for each, _, _ in rounds(make(change=SWITCHING))]
    assert arms[0] == SMALL
    assert {t for t in range(1, 60) if arms[t] != arms[t - 1]} == set(range(7, 60, 7))
    assert all(sorted(each.p) == sorted(SMALL.p) and each.v.tolist() == SMALL.v.tolist() for each in arms)
    assert arms != [each for each, _, _ in rounds(make(change=SWITCHING), seed=1)]
    dealt = [each for each, _, _ in rounds(make(FINITE, change=SWITCHING))][-1]
    assert sorted(dealt.means) == sorted(FINITE.means)
    assert dealt.names == FINITE.names


def test_a_pool_switches_to_its_next_item():
    arms = [each for each, _, _ in rounds(make(POOL, change=SWITCHING), seed=2)]
    assert arms == [POOL[(2 + t // 7) % 3] for t in range(60)]


@pytest.mark.parametrize(
    ("instance", "outcomes"),
    [
        (SMALL, "binary"),
        (POOL, "finite"),
        (["D1", "D2"], "binary"),
        ("binary", "finite"),
        ("binary(v=[1, 1])", "binary"),
        (Instance.replay([[0.5, 0], [0, 1]]), "finite"),
        (Instance.replay([[1, 0], [0, 1]]), "binary"),
    ],
)
def test_arms_whose_values_switch_are_not_promised_to_be_binary(instance, outcomes):
    assert make(instance, change=SWITCHING).unwrapped.problem.outcomes == outcomes


def test_drift_takes_independent_gaussian_steps_and_is_reflected():
    env = make(Instance.binary([0.5] * 5, [1] * 5), change="drifting(rate=0.002)", horizon=1500)
    steps = np.diff([arms.p for arms, _, _ in rounds(env)], axis=0) / 0.002
    assert stats.kstest(steps.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(np.hstack([steps[1:], steps[:-1]]).T) - np.eye(10)).max() < 0.1
    wild = np.array([arms.p for arms, _, _ in rounds(make(change="drifting(rate=0.8)", horizon=400))])
    assert stats.kstest(wild[1:].ravel(), "uniform").pvalue > 0.01  # clipping would pile chances up at 0 and 1


def test_outcomes_follow_the_changed_chances():
    log = list(rounds(make(FINITE, change="drifting(rate=0.03)", k=5, horizon=1500)))
    means, outcomes = np.array([(arms.means, info["outcomes"]) for arms, _, info in log]).swapaxes(0, 1)
    assert np.abs((outcomes - means).mean(axis=0)).max() < 0.03
    assert np.abs(means.mean(axis=0) - FINITE.means).max() > 0.06


@pytest.mark.parametrize("shuffle_seed", [None, 3])
@pytest.mark.parametrize(("rate", "rest"), [(0.05, 0), (0, 1), (0.05, 1)])
def test_under_rotting_and_cooldown_regret_is_against_greedy_play_of_its_own_episode(rate, rest, shuffle_seed):
    keywords = {"change": ROTTING if rate else None, "availability": COOLDOWN if rest else None}
    env = make(shuffle_seed=shuffle_seed, **keywords)
    start = SMALL if shuffle_seed is None else SMALL.shuffled(shuffle_seed)
    (ours, theirs), (our_mask, their_mask) = np.zeros((2, 5)), np.ones((2, 5))
    for arms, available, info in rounds(env):
        mine, rival = (Instance.binary(start.p * (1 - rate) ** plays, start.v) for plays in (ours, theirs))
        played, greedy = np.flatnonzero(info["played"]), best(rival, their_mask)
        assert arms.p == pytest.approx(mine.p)
        assert available.tolist() == our_mask.tolist()
        assert info["regret"] == pytest.approx(expected(rival, greedy) - expected(mine, played), abs=1e-12)
        flags = np.isin(np.arange(5), greedy)
        ours, theirs = ours + info["played"], theirs + flags
        our_mask, their_mask = 1 - rest * info["played"], 1 - rest * flags


def test_a_long_cooldown_keeps_an_arm_away_for_exactly_its_rounds():
    env = make(Instance.binary([0.5] * 302, [1] * 302), k=1, availability="cooldown(rounds=300)", horizon=400)
    env.reset(seed=0)
    away = [not env.step(np.eye(302)[t % 302])[4]["available"][0] for t in range(301)]
    assert away == [True] * 300 + [False]


SETTINGS = [
    {"change": SWITCHING},
    {"change": SWITCHING, "instance": POOL, "availability": COOLDOWN},
    {"change": DRIFTING, "instance": FINITE, "availability": COOLDOWN},
    {"change": ROTTING, "instance": "binary(n=5)", "availability": 0.8},
    {"instance": POOL},
    {"instance": "binary(n=5)", "availability": COOLDOWN, "ties": "random"},
]


@pytest.mark.parametrize("keywords", SETTINGS, ids=str)
def test_run_equals_the_loop_and_optimal_has_no_regret(keywords):
    env = make(**keywords)
    assert kmax_agents.run("optimal", env, seed=1).regret == 0
    agent, info = kmax_agents.make("sdcb", env, seed=1), env.reset(seed=1)[1]
    for _ in range(60):
        agent.update(info := env.step(agent.act(info["available"]))[4])
    result = kmax_agents.run("sdcb", env, seed=1)
    assert (result.regret, result.compiled) == (info["total_regret"], True)
    runs = kmax_agents.compare(["sdcb"], env, seeds=3, shuffle=False, workers=1).runs
    assert runs["regret"][1] == result.regret


@pytest.mark.parametrize("keywords", SETTINGS, ids=str)
def test_vector_envs_and_copies_go_on_alike(keywords):
    settings = {"instance": SMALL, "k": 2, "horizon": 16, **keywords}
    native, sync = (gym.make_vec("KMax-SemiBandit-v0", 3, mode, **settings) for mode in ("vector_entry_point", "sync"))
    actions = np.random.default_rng(0).integers(2, size=(50, 3, 5))
    native.reset(seed=4), sync.reset(seed=4), native.step(actions[0]), sync.step(actions[0])
    envs = native, sync, copy.deepcopy(native), pickle.loads(pickle.dumps(native))
    first, *others = ([env.step(action) for action in actions] for env in envs)
    assert all(data_equivalence(first, other, exact=True) for other in others)


def test_a_custom_reward_follows_a_switch():
    reward = (lambda arms, means: means[arms].sum(), lambda means, available: np.argsort(-means)[:2])
    for arms, _, info in rounds(make(change=SWITCHING, reward=reward)):
        assert info["regret"] == pytest.approx(np.sort(arms.means)[-2:].sum() - arms.means @ info["played"])


def test_a_pool_plays_the_seeds_item_and_covers_itself_before_a_repeat():
    env = make(POOL)
    played = [(env.reset(seed=seed), env.unwrapped.instance)[1] for seed in (7, None, None, None, 3, 2**100)]
    assert played == [POOL[item] for item in (1, 2, 0, 1, 0, 2**100 % 3)]
    unseeded = make(POOL)
    assert {(unseeded.reset(), unseeded.unwrapped.instance)[1] for _ in POOL} == set(POOL)


def test_a_split_pool_holds_instances_out():
    pool = Pool(families.RandomBinary(4).draw(seed) for seed in range(10))
    train, test = pool.split(0.7, seed=1)
    assert (len(train), len(test), {*train, *test}) == (7, 3, set(pool))
    assert pool.split(0.7, seed=1) == (train, test) != pool.split(0.7, seed=2)


@pytest.mark.parametrize("env_id", ["KMax-ValueIndex-v0", "KMax-Meta-ValueIndex-v0"])
def test_reset_plays_the_instance_of_its_options_for_one_episode(env_id):
    env, own, d3 = gym.make(env_id), gym.make(env_id), gym.make(env_id, instance="D3")
    action = np.array([0] * 6 + [1] * 3)
    for reference, options in ((d3, {"instance": "D3", "theirs": 1}), (own, None)):
        env.reset(seed=1, options=options), reference.reset(seed=1)
        assert env.unwrapped.instance == reference.unwrapped.instance
        assert data_equivalence([env.step(action) for _ in range(20)], [reference.step(action) for _ in range(20)])


def test_a_vector_env_takes_an_instance_for_all_copies_or_for_each():
    env = gym.make_vec("KMax-ValueIndex-v0", 2, horizon=1, autoreset_mode="same-step")
    env.reset(options={"instance": ["D2", "D3"]})
    assert env.instances == (preset("D2"), preset("D3"))
    env.reset(seed=0, options={"instance": "D2", "reset_mask": np.array([False, True])})
    assert env.instances == (preset("D2"), preset("D2"))
    env.step(env.action_space.sample())
    assert env.instances == (preset("D1"), preset("D1"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("D3", "must be a mapping"),
        ({"k": 2}, "cannot change 'k'"),
        ({"instance": SMALL}, "9 binary arms, not 5"),
        ({"instance": "D1-categorical"}, "not 9 finite"),
        ({"instance": Instance.replay(np.eye(9))}, "independent arms"),
    ],
)
def test_reset_refuses_what_would_break_the_problem(options, cause):
    for env in (gym.make("KMax-ValueIndex-v0"), gym.make_vec("KMax-ValueIndex-v0", 2)):
        with pytest.raises(ValueError, match=cause):
            env.reset(options=options)


CUSTOM = (lambda arms, means: 0.0, lambda means, available: np.flatnonzero(available)[:2])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"instance": "D1", "k": 3, "availability": "cooldown(rounds=2)"}, "leaves no choice"),
        ({"change": "cooldown(rounds=1)"}, "pass availability="),
        ({"instance": Instance.replay(np.eye(5)), "change": DRIFTING}, "need independent"),
        ({"instance": [SMALL, Instance.replay(np.eye(5))], "change": ROTTING}, "need independent"),
        ({"instance": "continuous(n=3)", "change": ROTTING}, "binary or finite"),
        ({"instance": [SMALL, "D1"]}, "one number of arms"),
        ({"instance": []}, "one or more"),
        ({"change": DRIFTING, "reward": CUSTOM}, "custom reward"),
        ({"availability": COOLDOWN, "reward": CUSTOM}, "its own copy"),
        ({"change": ROTTING, "availability": lambda history: np.ones(5)}, "its own copy"),
        ({"change": "drift"}, "Did you mean 'drifting'"),
        ({"change": "rotting(rate=2)"}, "rate must be"),
        ({"change": "switching(every=0)"}, "every must be"),
        ({"change": "os:system"}, "subclass of Change"),
        ({"ties": "any"}, "unknown ties"),
    ],
)
def test_a_combination_with_no_meaning_is_refused_at_make(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        make(**keywords)


def test_every_one_of_many_arms_takes_its_own_gaussian_step():
    env = make(Instance.binary([0.5] * 1301, [1] * 1301), change="drifting(rate=0.002)", horizon=61)
    steps = np.diff([arms.p for arms, _, _ in rounds(env)], axis=0) / 0.002
    assert len(np.unique(steps)) == steps.size
    assert (steps.std(), (steps**4).mean()) == (pytest.approx(1, abs=0.01), pytest.approx(3, abs=0.1))
    assert steps.std(axis=0).min() > 0.6
