import collections
import copy
import itertools
import math
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from brute_force import assert_frequencies, legal_sets, mask_of, outcomes_of
from hand_loop import IDS, WEIGHTED, make_env
from kmax_gym import ENV_IDS, CustomReward, Instance, preset
from kmax_gym.availability import Cooldown

NAN = float("nan")
FIRST = mask_of([0, 1, 2], 9)


def rollout(env, rounds, seed=0):
    """Step with random actions, most of which need repair."""
    rng = np.random.default_rng(seed)
    return [
        env.step(rng.integers(0, getattr(env.action_space, "nvec", 2), env.action_space.shape)) for _ in range(rounds)
    ]


def started(feedback="value-index", **keywords):
    env = make_env(feedback, **keywords)
    env.reset(seed=0)
    return env


def test_the_ids():
    kinds = ("ValueIndex", "SemiBandit", "FullBandit")
    variants = ("", "Volatile-", "Meta-", "Contextual-")
    assert set(ENV_IDS) == {"KMax-Cascade-v0", *(f"KMax-{variant}{kind}-v0" for variant in variants for kind in kinds)}


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_gymnasiums_checker_has_no_complaint(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id).unwrapped)
    assert gym.make(EnvSpec.from_json(gym.make(env_id).spec.to_json())).spec.id == env_id


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_copies_made_mid_episode_go_on_alike(env_id):
    env = gym.make(env_id, shuffle_seed=1)
    env.reset(seed=0)
    rollout(env, 20)
    twins = [copy.deepcopy(env), *(pickle.loads(pickle.dumps(env, protocol)) for protocol in (4, 5))]
    expected = [rollout(env, 20), env.reset(), rollout(env, 5)]
    del env
    for twin in twins:
        assert data_equivalence([rollout(twin, 20), twin.reset(), rollout(twin, 5)], expected, exact=True)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_an_episode_ends_at_its_horizon_and_needs_a_reset(env_id):
    env, meta = gym.make(env_id, horizon=np.int64(3), k=np.uint8(2), at_most=np.False_), "Meta" in env_id
    assert gym.make(env_id).unwrapped.problem.horizon == (100 if meta else 5000)
    for _ in range(2):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(env.action_space.sample())
        env.reset(seed=np.int64(1))
        flags = [step[2:4] for step in rollout(env, 3)]
        assert flags == [(False, False), (False, False), (meta, not meta)]
        assert {type(flag) for pair in flags for flag in pair} == {bool}


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_infos_have_fixed_keys_and_types_and_share_no_memory(env_id):
    env = gym.make(env_id)
    observation, info = env.reset(seed=0)
    calls = [(observation, info), *((step[0], step[4]) for step in rollout(env, 30))]
    types = {"value": float, "repaired": bool, "regret": float, "total_regret": float, "regret_slack": float}
    types |= {} if "FullBandit" in env_id else {"winner": int}
    arrays = {"available": np.int8, "played": np.int8} | ({"outcomes": np.float64} if "Semi" in env_id else {})
    arrays = {key: (dtype, 9) for key, dtype in arrays.items()} | (
        {"list": (np.int64, 3)} if "Cascade" in env_id else {}
    )
    arrays |= dict.fromkeys(("context", "played_context") * ("Contextual" in env_id), (np.float64, 6))
    for observation, info in calls:
        assert observation in env.observation_space
        assert info.keys() == types.keys() | arrays.keys()
        assert {key: type(info[key]) for key in types} == types
        assert all(info[key].dtype == dtype and info[key].shape == (size,) for key, (dtype, size) in arrays.items())
        assert all(np.isfinite(value).all() for value in info.values())
    held = [array for observation, info in calls[:3] for array in (observation, *map(info.get, arrays))]
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(held, 2))
    assert calls[-1][1]["total_regret"] == pytest.approx(sum(info["regret"] for _, info in calls))


def test_the_observation_shows_the_feedback_and_no_more():
    runs = {feedback: rollout(started(feedback, availability=0.7), 100) for feedback in IDS}
    for index, (_, reward, _, _, truth) in enumerate(runs["semi-bandit"]):
        outcomes = truth["outcomes"]
        assert type(reward) is float
        assert reward == truth["value"] == outcomes.max()
        assert not outcomes[truth["played"] == 0].any()
        shown = {"semi-bandit": outcomes, "value-index": outcomes * (outcomes == reward), "full-bandit": 0 * outcomes}
        for feedback, run in runs.items():
            expected = np.concatenate([truth["available"], truth["played"], shown[feedback], [reward]])
            assert run[index][0].tolist() == expected.astype(np.float32).tolist()


@pytest.mark.parametrize("costs", [None, 3.0, np.linspace(0, 1.7, 9)])
def test_the_sum_reward_pays_outcomes_less_costs_within_its_bounds(costs):
    env = started("semi-bandit", reward="sum", costs=costs, shuffle_seed=2)
    charged = np.broadcast_to(0 if costs is None else costs, 9)[env.unwrapped.order]
    assert env.unwrapped.problem.cost_array().tolist() == charged.tolist()
    for observation, reward, _, _, info in rollout(env, 300):
        assert reward == pytest.approx(info["outcomes"].sum() - charged @ info["played"])
        assert observation in env.observation_space


def test_an_arms_luck_depends_on_the_seed_and_round_alone():
    everything = np.array([step[4]["outcomes"] for step in rollout(started("semi-bandit", k=9), 200)])
    for keywords in ({"k": 2}, {"k": 5, "availability": 0.5}):
        infos = [step[4] for step in rollout(started("semi-bandit", **keywords), 200, seed=1)]
        assert all(
            (info["outcomes"] == row * info["played"]).all() for info, row in zip(infos, everything, strict=True)
        )
    env = started("semi-bandit", k=9)
    env.reset()
    assert (np.array([step[4]["outcomes"] for step in rollout(env, 200)]) != everything).any()


ARMS = [[(0.5, 0.3), (1.0, 0.1)], [(0.25, 0.2), (0.5, 0.3), (0.75, 0.1), (1.0, 0.1)], [(0.5, 0.4)]]
BINARY = [[(0.5, 0.3)], [(1.0, 0.2)], [(0.5, 0.6)]]
ROWS = [[0, 0, 0], [0.5, 0.5, 0], [0, 1, 1], [0.25, 0, 0.5], [0, 1, 1]]


@pytest.mark.parametrize("arms", [ARMS, BINARY, None], ids=["finite", "binary", "replay"])
def test_winners_and_values_follow_their_exact_distribution(arms):
    if arms is None:
        instance, joint = Instance.replay(ROWS), [(row, 0.2) for row in ROWS]
    else:
        columns = [[[atom[part] for atom in arm] for arm in arms] for part in (0, 1)]
        instance, joint = Instance.categorical(*columns), outcomes_of(arms)
    chances = collections.Counter()
    for outcomes, p in joint:
        chances[outcomes.index(max(outcomes)) if max(outcomes) else -1, max(outcomes)] += p
    env = started(instance=instance, horizon=30_000)
    infos = (env.step(np.ones(3))[4] for _ in range(30_000))
    assert_frequencies(collections.Counter((info["winner"], info["value"]) for info in infos), chances)


@pytest.mark.parametrize(
    ("asked", "at_most", "allowed"),
    [
        ([0, 1, 2, 3, 4, 5], False, list(itertools.combinations([0, 1, 3, 4, 5], 3))),
        ([], False, list(itertools.combinations([0, 1, 3, 4, 5], 3))),
        ([2, 4], False, [each for each in itertools.combinations([0, 1, 3, 4, 5], 3) if 4 in each]),
        ([0, 1, 2, 4, 5], True, list(itertools.combinations([0, 1, 4, 5], 3))),
        ([2, 4], True, [(4,)]),
    ],
)
def test_repair_is_uniform(asked, at_most, allowed):
    env = started(instance={"p": [0.5] * 6, "v": [1] * 6}, availability=[1, 1, 0, 1, 1, 1], at_most=at_most)
    action = mask_of(asked, 6)
    infos = [env.step(action)[4] for _ in range(5000)]
    assert all(info["repaired"] for info in infos)
    counts = collections.Counter(tuple(np.flatnonzero(info["played"])) for info in infos)
    assert_frequencies(counts, dict.fromkeys(allowed, 1 / len(allowed)))
    assert np.mean([info["value"] for info in infos]) == pytest.approx(1 - 0.5 ** len(allowed[0]), abs=0.03)


def test_sampled_actions_are_the_uniform_baseline():
    env = started(horizon=20_000)
    env.action_space.seed(0)
    played = (env.step(env.action_space.sample())[4]["played"] for _ in range(20_000))
    counts = collections.Counter(tuple(np.flatnonzero(mask)) for mask in played)
    assert_frequencies(counts, dict.fromkeys(itertools.combinations(range(9), 3), 1 / math.comb(9, 3)))


@pytest.mark.parametrize("at_most", [False, True])
def test_strict_refuses_exactly_the_actions_that_need_repair(at_most):
    masks = list(itertools.product([0, 1], repeat=4))
    keywords = {"instance": {"p": [0.5] * 4, "v": [1] * 4}, "k": 2, "availability": masks, "horizon": 16}
    strict, lenient = (started(strict=flag, at_most=at_most, **keywords) for flag in (True, False))
    for mask in masks:
        legal = legal_sets(mask, 2, at_most)
        for action in masks:
            illegal = tuple(np.flatnonzero(action)) not in legal
            assert copy.deepcopy(lenient).step(action)[4]["repaired"] == illegal
            if illegal:
                with pytest.raises(ValueError, match="illegal action"):
                    strict.step(action)
        flags = strict.unwrapped.action_masks().reshape(4, 2)
        assert flags.tolist() == [[any(i not in s for s in legal), any(i in s for s in legal)] for i in range(4)]
        action = mask_of(legal[-1], 4)
        assert data_equivalence(strict.step(action), lenient.step(action), exact=True)


def test_the_empty_set_pays_nothing():
    _, reward, _, _, info = started(at_most=True).step(np.zeros(9))
    assert (reward, info["winner"], info["repaired"], info["regret"]) == (0, -1, False, pytest.approx(0.7375))
    _, reward, _, _, info = started(availability=0).step(FIRST)
    assert (reward, info["winner"], info["played"].sum(), info["regret"]) == (0, -1, 0, 0)


def test_any_type_of_0_and_1_acts_alike():
    forms = [FIRST.astype(bool), FIRST.astype(np.float32), FIRST.astype(">i8"), FIRST.tolist(), FIRST.repeat(2)[::2]]
    assert all(data_equivalence(started().step(form), started().step(FIRST), exact=True) for form in forms)


@pytest.mark.parametrize(
    "action", [[6, 7, 8], FIRST[None], FIRST / 2, FIRST * NAN, -FIRST, FIRST.astype(int) * 256, None, 3, ["1"] * 9]
)
def test_a_malformed_action_raises_and_changes_nothing(action):
    env = started()
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert data_equivalence(rollout(env, 5), rollout(started(), 5), exact=True)


def test_each_form_of_instance_gives_the_same_episode(tmp_path):
    d1 = preset("D1")
    d1.save(path := tmp_path / "d1.npz")
    for form in (d1, path, str(path), {"p": d1.p, "v": d1.v}, {"values": d1.values, "probs": d1.probs}):
        assert data_equivalence(rollout(started(instance=form), 20), rollout(started(), 20), exact=True)
    with pytest.raises(FileNotFoundError):
        make_env(instance=tmp_path / "absent.npz")


@pytest.mark.parametrize("seed", [-1, 2**129, 1.5, "1", True])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(ValueError, match="seed"):
        make_env().reset(seed=seed)
    with pytest.raises(ValueError, match="shuffle_seed"):
        make_env(shuffle_seed=seed)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        *(({"k": k}, "k must") for k in (0, 10, 2.5, True, "3", None, NAN, np.uint64(2**63))),
        *(({"horizon": horizon}, "horizon must") for horizon in (0, 10**13, math.inf)),
        ({"instance": "D4"}, "unknown instance"),
        ({"instance": 3}, "instance must"),
        ({"instance": {"p": [1]}}, "needs the option 'v'"),
        ({"instance": {"family": "binary", "n": 10**9}}, "n must"),
        ({"instance": {"family": "binary", "p": (0.9, 0.1)}}, "range"),
        ({"instance": {"family": "reshuffled", "instance": {}}}, "mapping is damaged"),
        ({"instance": {"family": "reshuffled", "instance": "D4"}}, "unknown preset"),
        ({"horizn": 5}, "Did you mean 'horizon'"),
        ({"strict": "false"}, "True or False"),
        ({"reward": "mean"}, "unknown reward"),
        ({"reward": np.ones(9)}, "unknown reward"),
        ({"reward": "sum", "feedback": "value-index"}, "no winner"),
        ({"reward": WEIGHTED, "feedback": "full-bandit"}, "semi-bandit"),
        ({"reward": lambda arms, means: 0.0}, "oracle"),
        ({"costs": 0.1}, "reward='sum'"),
        ({"reward": "sum", "costs": [1, 2]}, "each of the 9"),
        ({"reward": "sum", "costs": NAN}, "costs must"),
        ({"reward": "sum", "costs": pd.Series(0.5, list("876543210"))}, "by position"),
        ({"max_nodes": 0}, "max_nodes"),
    ],
)
def test_a_bad_keyword_names_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("KMax-SemiBandit-v0", **keywords)


@pytest.mark.parametrize(
    ("function", "oracle", "cause"),
    [
        (lambda arms, means: NAN, lambda means, available: [0, 1, 2], "custom reward must"),
        (lambda arms, means: 5, lambda means, available: [0, 1, 2], "custom reward must"),
        (lambda arms, means: 1, lambda means, available: [0, 1, 99], "0 to 8"),
        (lambda arms, means: 1, lambda means, available: [0, 1, 8], "unavailable"),
        (lambda arms, means: 1, lambda means, available: [0], "must return 3"),
        (lambda arms, means: 1, lambda means, available: None, "list of arm indices"),
    ],
)
def test_a_custom_rewards_answers_are_checked(function, oracle, cause):
    with pytest.raises(ValueError, match=cause):
        started("semi-bandit", reward=CustomReward(function, oracle, (0, 1)), availability=[1] * 8 + [0])


def test_the_text_frame_shows_the_round_and_keeps_names_harmless():
    instance = Instance.binary([1, 1, 1], [0.5, 0.25, 1], ["a\x1b[2J", "$x_$", "c"])
    env = started("semi-bandit", instance=instance, k=2, availability=[1, 1, 0], render_mode="ansi")
    env.step([1, 1, 0])
    assert [line.split() for line in env.render().splitlines()[2:]] == [
        ["a\\x1b[2J", "winner", "0.5", "available"],
        ["$x_$", "yes", "0.25", "available"],
        ["c", "away"],
    ]


def test_a_cascades_frame_shows_the_order_of_the_list():
    env = gym.make("KMax-Cascade-v0", instance=Instance.binary([1] * 3, [0.5, 0.25, 1]), k=2, render_mode="ansi")
    env.reset(seed=0)
    assert "place in list" not in env.render()
    env.step([2, 0])
    assert [line.split()[-1] for line in env.render().splitlines()[2:]] == ["2", "available", "1"]


@pytest.mark.parametrize("instance", ["D1", Instance.binary([1] * 50, [1] * 50, [f"$x_${i}" * 9 for i in range(50)])])
def test_pictures_keep_their_size_and_follow_the_round(instance):
    env = make_env(instance=instance, render_mode="rgb_array")
    with pytest.raises(gym.error.ResetNeeded):
        env.render()
    env.reset(seed=0)
    before = env.render()
    rollout(env, 1)
    after = env.render()
    assert (before.shape, before.dtype) == (after.shape, after.dtype) == ((400, 640, 3), np.uint8)
    assert (before != after).any()


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("wrong", [2, -1, -128])
def test_a_wrong_entry_is_named_whatever_came_before(dtype, wrong):
    for reward, good in (("max", FIRST), ("cascade", np.array([8, 0, 4]))):
        env, bad = started(reward=reward), good.astype(dtype)
        bad[-1] = wrong = 9 if reward == "cascade" and wrong > 0 else wrong
        steps = [env.step(good.astype(each))[4]["played"].tolist() for each in (np.int8, float, np.int8)]
        assert steps[0] == steps[1] == steps[2]
        with pytest.raises(ValueError, match=f"got {wrong}"):
            env.step(bad)


@pytest.mark.parametrize("change", ["cooldown(rounds=2)", "markov", {"process": "cooldown"}, Cooldown(1)])
def test_an_availability_process_given_as_a_change_is_pointed_to_its_keyword(change):
    with pytest.raises(ValueError, match="pass availability="):
        make_env(change=change)
