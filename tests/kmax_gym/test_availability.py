"""The availability processes, and regret under their masks."""

import copy
import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import data_equivalence

import kmax_agents
from brute_force import KINDS, legal_sets, mask_of, random_case
from hand_loop import WEIGHTED, make_env, weighted
from kmax_gym import Instance
from kmax_gym.availability import Callback, Markov, Mortal, Schedule

ONES = np.ones(9)


def masks_of(availability, rounds, action=ONES, **keywords):
    """Return each round's mask, in the instance's own order."""
    env = make_env(availability=availability, horizon=rounds, **keywords)
    masks = [env.reset(seed=0)[1]["available"], *(env.step(action)[4]["available"] for _ in range(rounds - 1))]
    return np.array(masks)[:, np.argsort(env.unwrapped.order)]


def test_independent_masks_have_each_arms_probability_under_a_shuffle():
    chances = np.linspace(0.1, 0.9, 9)
    masks = masks_of(chances, 10_000, shuffle_seed=1)
    assert masks.mean(axis=0) == pytest.approx(chances, abs=0.02)
    assert np.abs(np.corrcoef(np.hstack([masks[1:], masks[:-1]]).T) - np.eye(18)).max() < 0.045
    assert gym.make("KMax-Volatile-ValueIndex-v0").unwrapped.problem.volatile


def test_markov_masks_have_their_transitions():
    leave = np.linspace(0.1, 0.5, 9)
    masks = masks_of(Markov(leave, 0.3), 20_000, shuffle_seed=1)
    now, then = masks[:-1], masks[1:]
    assert (now > then).sum(axis=0) / now.sum(axis=0) == pytest.approx(leave, abs=0.025)
    assert (now < then).sum() / (1 - now).sum() == pytest.approx(0.3, abs=0.01)
    many = {"instance": {"family": "binary", "n": 5000}, "action": np.ones(5000)}
    assert masks_of(Markov(0.1, 0.3), 1, **many).mean() == pytest.approx(0.75, abs=0.03)


def test_mortal_arms_live_once():
    masks = masks_of(Mortal(0.1, 0.2, 0.3), 200, np.ones(5000), instance={"family": "binary", "n": 5000})
    assert ((np.diff(masks, axis=0, prepend=0) == 1).sum(axis=0) == 1).all()
    assert masks[0].mean() == pytest.approx(0.3, abs=0.03)
    assert masks.sum(axis=0).mean() == pytest.approx(1 / 0.2, rel=0.05)
    assert masks.argmax(axis=0).mean() == pytest.approx(0.7 / 0.1, rel=0.07)


def test_a_schedule_follows_its_arms_by_place_or_by_name():
    rows = np.random.default_rng(0).integers(0, 2, (5, 9))
    assert masks_of(rows, 5, shuffle_seed=1).tolist() == rows.tolist()
    assert masks_of(Schedule(rows, repeat=True), 15).tolist() == rows.tolist() * 3
    table = pd.DataFrame(rows, columns=list("012345678")).iloc[:, ::-1]
    assert masks_of(table, 5, shuffle_seed=1).tolist() == rows.tolist()


@pytest.mark.parametrize("availability", [0.5, Markov(0.2, 0.2), {"process": "mortal", "birth": 0.1, "death": 0.1}])
def test_one_seed_gives_the_same_masks_whatever_is_played(availability):
    assert (masks_of(availability, 50) == masks_of(availability, 50, mask_of([0, 1], 9), k=2)).all()


@pytest.mark.parametrize("name", ["cucb", "cv-ucb", "set-ucb", "random"])
def test_with_every_arm_always_available_results_equal_the_plain_envs(name):
    forms = [None, 1.0, np.ones((200, 9)), Markov(0, 1), lambda history: ONES]
    envs = [make_env("semi-bandit", availability=form, horizon=200) for form in forms]
    assert len({kmax_agents.run(name, env, seed=0).regret for env in envs}) == 1


def remove_the_last_played(history):
    return 1 - history.played[-1] if history.round else history.rng.integers(0, 2, history.n)


def test_a_callback_sees_the_history_in_the_instances_own_order():
    seen = []

    def callback(history):
        seen.append(history)
        return remove_the_last_played(history)

    env = make_env(availability=callback, shuffle_seed=1, horizon=20)
    for _ in range(2):
        env.reset(seed=0)
        infos = [env.step(ONES)[4] for _ in range(20)]
    assert all((info["available"] == 1 - info["played"]).all() for info in infos[:-1])
    assert seen[-1].values == seen[0].values == [info["value"] for info in infos]
    assert seen[-1].plays[env.unwrapped.order].tolist() == sum(info["played"] for info in infos).tolist()


def test_an_env_with_a_callback_copies_mid_episode():
    env = make_env(availability=remove_the_last_played)
    env.reset(seed=0)
    env.step(ONES)
    twin = copy.deepcopy(env)
    assert data_equivalence([env.step(ONES) for _ in range(9)], [twin.step(ONES) for _ in range(9)], exact=True)


@pytest.mark.parametrize(("fault", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: [1, 0], ValueError)])
def test_a_failed_callback_ends_the_episode_instead_of_leaving_a_stale_mask(fault, error):
    env = make_env(availability=lambda history: fault() if history.round == 2 else ONES)
    for _ in range(2):
        env.reset(seed=0)
        env.step(ONES)
        with pytest.raises(error):
            env.step(ONES)
        with pytest.raises(gym.error.ResetNeeded):
            env.step(ONES)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n", "k", "keywords"),
    [
        (7, 3, {}),
        (16, 2, {}),  # past the size at which sets are remembered by their exact bit mask
        (7, 3, {"at_most": True}),
        (7, 3, {"availability": remove_the_last_played}),
        (7, 3, {"reward": "sum", "costs": np.linspace(0, 0.6, 7)}),
        (7, 7, {"reward": "sum", "costs": np.linspace(0, 0.6, 7), "at_most": True}),
        (6, 2, {"reward": WEIGHTED}),
    ],
)
def test_each_rounds_regret_equals_brute_force(kind, n, k, keywords):
    rng = np.random.default_rng(0)
    instance, expected_max = random_case(kind, n, rng)
    env = make_env("semi-bandit", **{"instance": instance, "k": k, "availability": 0.55, "shuffle_seed": 1} | keywords)
    info, slot_of = env.reset(seed=0)[1], np.argsort(env.unwrapped.order)

    @functools.cache
    def worth(arms):
        if "costs" in keywords:
            return (instance.means - keywords["costs"])[list(arms)].sum()
        return weighted(list(arms), instance.means) if "reward" in keywords else expected_max(arms)

    for _ in range(150):
        sets = legal_sets(info["available"][slot_of], k, "at_most" in keywords)
        _, reward, _, _, info = env.step(rng.integers(0, 2, n))
        played = tuple(np.flatnonzero(info["played"][slot_of]).tolist())
        assert played in sets
        assert info["regret"] == pytest.approx(max(map(worth, sets)) - worth(played), abs=1e-11)
        assert info["regret_slack"] == 0
        assert keywords.get("reward") is not WEIGHTED or reward == pytest.approx(worth(played))


@pytest.mark.parametrize("availability", [None, 0.9])
def test_an_unproved_best_set_gives_slack_and_unclipped_regret(availability):
    rows = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0.9, 0, 0.1], [0, 0, 0.9, 0]])
    env = make_env(instance=Instance.replay(rows), k=2, max_nodes=1, availability=availability, render_mode="ansi")
    info, infos = env.reset(seed=0)[1], []
    for _ in range(50):
        best = max(rows[:, arms].max(axis=1, initial=0).mean() for arms in legal_sets(info["available"], 2))
        infos.append(info := env.step([0, 1, 1, 0])[4])
        truth = best - rows[:, info["played"] == 1].max(axis=1, initial=0).mean()
        assert info["regret"] - 1e-11 <= truth <= info["regret"] + info["regret_slack"] + 1e-11
        assert ("unproved" in env.render()) == (info["regret_slack"] > 0)
    assert min(info["regret"] for info in infos) == pytest.approx(-0.225)


@pytest.mark.parametrize(
    ("availability", "cause"),
    [
        (1.5, "must lie"),
        (float("nan"), "must lie"),
        ([0.5] * 8, "each of the 9"),
        (np.ones((5000, 8)), "8 columns"),
        (np.ones((10, 9)), "runs out after 10"),
        (np.full((5000, 9), 0.5), "only 0 and 1"),
        (np.ones((2, 2, 9)), "shape"),
        ([[1, 0], [1]], "regular shape"),
        (pd.DataFrame(np.ones((5000, 9)), columns=list("abcdefghi")), "unknown schedule column"),
        ("0.7", "text"),
        (False, "pass a probability"),
        (pd.Series(0.5, list("876543210")), "by position"),
        (Markov, "class"),
        (Markov(0.1, 2), "rejoin"),
        (Callback(3), "function"),
        ({"process": "markov", "leave": 0.1}, "needs the option 'rejoin'"),
        ({"leave": 0.1}, "unknown availability process"),
    ],
)
def test_bad_availability_is_refused_before_the_run(availability, cause):
    with pytest.raises(ValueError, match=cause):
        make_env(availability=availability)
