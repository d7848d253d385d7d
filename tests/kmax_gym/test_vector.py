import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers

from kmax_gym import ENV_IDS, KMaxVectorEnv, availability

COPIES = 4
MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def pair(env_id, mode, **settings):
    settings = {"horizon": 6, **settings}
    native = gym.make_vec(env_id, COPIES, autoreset_mode=mode, **settings)
    sync = gym.make_vec(env_id, COPIES, "sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    assert type(native) is KMaxVectorEnv
    return native, sync


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs.keys() - {"t"}:  # RecordEpisodeStatistics's clock
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for our, their in zip(ours, theirs, strict=True):
            assert_same(our, their)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def play_both(native, sync, steps=22):
    """Compare only at the end, so that a buffer that is handed out twice shows too."""
    actions = np.random.default_rng(0).integers(2, size=(steps, *sync.action_space.shape), dtype=np.int8)
    ours, theirs = ([env.step(action) for action in actions] for env in (native, sync))
    assert_same(tuple(ours), tuple(theirs))
    assert any((step[2] | step[3]).any() for step in ours)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_equals_sync_vector_env(env_id, mode):
    native, sync = pair(env_id, mode)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert native.metadata["autoreset_mode"] is mode
    for seed in (7, None, [5, None, 1, 5]):
        assert_same(native.reset(seed=seed), sync.reset(seed=seed))
        play_both(native, sync)
        assert_same(native.action_masks(), np.stack(sync.call("action_masks")))


def best_three(means, available):
    return [arm for arm in np.argsort(-means) if available[arm]][:3]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "settings",
    [
        {"horizon": 1},
        {"max_episode_steps": 4},
        {"max_episode_steps": 4, "meta": True},
        {"max_episode_steps": 6, "meta": True},
        {"max_episode_steps": 9},
        {"instance": "D1-categorical", "shuffle_seed": 3, "availability": 0.3},
        {"instance": {"family": "categorical", "n": 6}, "availability": 0.8, "meta": True},
        {"reward": "sum", "costs": 0.1, "at_most": True, "instance": {"family": "binary"}},
        {"reward": (lambda arms, means: float(means[list(arms)].sum()), best_three), "availability": 0.6},
        {"availability": availability.Callback(lambda history: history.plays <= history.plays.mean())},
    ],
)
def test_equals_sync_vector_env_under_each_keyword(settings, mode):
    native, sync = pair("KMax-SemiBandit-v0", mode, **settings)
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    play_both(native, sync)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("steps", [2, 6])
def test_partial_resets_put_copies_out_of_step(mode, steps):
    native, sync = pair("KMax-Meta-SemiBandit-v0", mode, availability=0.7)
    starts = []
    for env in (native, sync):
        env.reset(seed=0)
        for _ in range(steps):
            env.step(np.ones((COPIES, 9)))
        starts.append(env.reset(options={"reset_mask": np.array([False, True, True, False])}))
    assert_same(*starts)
    play_both(native, sync)


def test_disabled_autoreset_waits_for_the_caller():
    native, sync = pair("KMax-Volatile-ValueIndex-v0", AutoresetMode.DISABLED)
    for seed in (0, None):
        assert_same(native.reset(seed=seed), sync.reset(seed=seed))
        play_both(native, sync, 6)
    with pytest.raises(ValueError, match="has ended"):
        native.step(np.ones((COPIES, 9)))


@pytest.mark.parametrize(
    "wrapper",
    [
        vector_wrappers.RecordEpisodeStatistics,
        vector_wrappers.NormalizeObservation,
        vector_wrappers.NormalizeReward,
        vector_wrappers.FlattenObservation,
        vector_wrappers.DictInfoToList,
        lambda env: vector_wrappers.ClipReward(env, 0.2, 0.6),
    ],
)
def test_works_under_gymnasiums_vector_wrappers(wrapper):
    native, sync = map(wrapper, pair("KMax-Meta-SemiBandit-v0", AutoresetMode.NEXT_STEP))
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    play_both(native, sync)


@pytest.mark.parametrize("mode", MODES)
def test_the_reset_step_is_not_a_round(mode):
    env = gym.make_vec("KMax-ValueIndex-v0", COPIES, horizon=5, autoreset_mode=mode)
    env.reset(seed=0)
    totals = []
    for _ in range(18):
        *_, truncated, info = env.step(np.tile([1, 1, 1, 0, 0, 0, 0, 0, 0], (COPIES, 1)))
        totals += info.get("final_info", info)["total_regret"][truncated].tolist()
    worst = 0.3 * 0.3 + 0.7 * 0.3 * 0.2 + 0.7 * 0.7 * 0.3 * 0.1
    assert totals == pytest.approx([5 * (0.7375 - worst)] * 3 * COPIES)


def test_a_refused_action_changes_no_copy():
    env = gym.make_vec("KMax-ValueIndex-v0", COPIES, strict=True)
    env.reset(seed=0)
    twin, legal = copy.deepcopy(env), np.tile([1.0, 1, 1, 0, 0, 0, 0, 0, 0], (COPIES, 1))
    for last, message in [(1, "illegal"), (0.5, "only 0 and 1")]:
        actions = legal.copy()
        actions[-1, -1] = last
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    with pytest.raises(ValueError, match="shape"):
        env.step(legal[0])
    assert_same(env.step(legal), twin.step(legal))


@pytest.mark.parametrize("wrong", range(3))
@pytest.mark.parametrize("dtype", [np.int8, float])
@pytest.mark.parametrize(("name", "legal"), [("ValueIndex", [1, 1, 1, 0, 0, 0, 0, 0, 0]), ("Cascade", [2, 0, 1])])
def test_strict_names_the_copy_whose_action_is_illegal(name, legal, dtype, wrong):
    env = gym.make_vec(f"KMax-{name}-v0", 3, strict=True, k=3)
    env.reset(seed=[0, 0, 0])
    actions = np.array([legal] * 3, dtype)
    actions[wrong:] = 0
    with pytest.raises(ValueError, match=f"illegal action in env {wrong} "):
        env.step(actions)


def test_pickles_mid_episode():
    env = gym.make_vec("KMax-Meta-ValueIndex-v0", COPIES, horizon=6)
    env.reset(seed=0)
    env.step(np.ones((COPIES, 9)))
    play_both(pickle.loads(pickle.dumps(env)), env)


def test_bad_calls_are_refused():
    env = gym.make_vec("KMax-ValueIndex-v0", COPIES)
    with pytest.raises(ValueError, match="reset"):
        env.step(np.ones((COPIES, 9)))
    with pytest.raises(ValueError, match="2 seeds for 4 envs"):
        env.reset(seed=[1, 2])
    with pytest.raises(ValueError, match="autoreset_mode"):
        gym.make_vec("KMax-ValueIndex-v0", COPIES, autoreset_mode="never")
