import gc
import random
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import TRPO
from sb3_contrib.common.maskable.distributions import MaskableBernoulliDistribution

import kmax_agents
from kmax_agents.sb3.masked import MaskedCoins
from kmax_agents.sb3.views import View
from kmax_gym import Problem, availability

PRESETS = ["ppo", "a2c", "dqn", "maskable-ppo", "ppo-default"]
PLAIN, VOLATILE = "KMax-ValueIndex-v0", "KMax-Volatile-SemiBandit-v0"


def by_hand(agent, env, seed, edit=lambda info: info):
    """Return each round's mask, action and info."""
    rounds, ended = [], False
    _, info = env.reset(seed=seed)
    while not ended:
        mask = info["available"]
        action = agent.act(mask)
        _, _, terminated, truncated, info = env.step(action)
        agent.update(edit(info))
        rounds.append((mask, action, info))
        ended = terminated or truncated
    return rounds


def python(code, environment):
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


@pytest.mark.parametrize(
    ("name", "instance", "limit"),
    [("ppo", "D1", 250), ("ppo", "D3", 300), ("a2c", "D1", 600), ("dqn", "D1", 600)],
)
def test_mean_regret_over_ten_seeds(name, instance, limit):
    envs = [gym.make(PLAIN, instance=instance, shuffle_seed=seed) for seed in range(10)]
    assert np.mean([kmax_agents.run(name, env, seed).regret for seed, env in enumerate(envs)]) <= limit


def test_library_defaults_hardly_beat_uniform_play():
    assert kmax_agents.run("ppo-default", gym.make(PLAIN), 0).regret > 1000


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "maskable-ppo"])
def test_learns_the_sum_of_at_most_k_volatile_arms(name):
    env = gym.make(VOLATILE, reward="sum", costs=0.2, at_most=True, horizon=2500, availability=0.9)
    assert kmax_agents.run(name, env, 0).regret < 0.6 * kmax_agents.run("random", env, 0).regret


@pytest.mark.parametrize("env_id", [PLAIN, VOLATILE])
@pytest.mark.parametrize("name", PRESETS)
def test_run_is_the_hand_loop_cut_at_the_horizon_and_needs_no_evaluation_key(name, env_id):
    env = gym.make(env_id, horizon=203)
    result = kmax_agents.run(name, env, 4)
    lies = {"regret": 9.0, "total_regret": -1.0, "regret_slack": None}
    rounds = by_hand(kmax_agents.make(name, env, 4), env, 4, lambda info: info | lies)
    assert result.rounds[-1] == len(rounds) == 203
    assert result.regret == rounds[-1][2]["total_regret"] != kmax_agents.run(name, env, 5).regret
    assert result.repaired_share == np.mean([info["repaired"] for *_, info in rounds])
    assert result.feedback == "full-bandit"


@pytest.mark.parametrize("name", PRESETS)
def test_meets_the_bandit_agents_masks_and_luck_and_asks_for_no_absent_arm(name):
    env = gym.make(VOLATILE, horizon=150, availability=0.4)
    ours, theirs = (by_hand(kmax_agents.make(each, env, 2), env, 2) for each in (name, "cucb"))
    for (mask, action, info), (their_mask, _, their_info) in zip(ours, theirs, strict=True):
        both = (info["played"] & their_info["played"]) == 1
        assert (mask == their_mask).all()
        assert (action <= mask).all()
        assert (info["outcomes"][both] == their_info["outcomes"][both]).all()


@pytest.mark.parametrize(("env_id", "trained"), [(PLAIN, 96), (VOLATILE, 99)])
def test_trains_on_the_rounds_played_and_no_others(env_id, trained):
    env = gym.make(env_id, horizon=100)
    agent = kmax_agents.make("ppo", env, 0)
    by_hand(agent, env, 0)
    assert agent.model.num_timesteps == trained  # the rest wait for the next act()


def test_each_reward_is_credited_to_its_own_round():
    env = gym.make(PLAIN, horizon=32)
    agent, seen = kmax_agents.make("ppo", env, 0, actions="multi-binary"), []
    buffer = agent.model.rollout_buffer
    agent.model.train = lambda: seen.extend([buffer.actions.copy(), buffer.rewards.copy()])
    rounds = by_hand(agent, env, 0)
    agent.act()
    np.testing.assert_array_equal(seen[0].reshape(32, 9), [action for _, action, _ in rounds])
    np.testing.assert_allclose(seen[1].ravel(), [info["value"] for *_, info in rounds], rtol=1e-6)


def test_maskable_ppo_itself_draws_no_absent_arm():
    env = gym.make(VOLATILE, horizon=32, availability=0.5)
    agent = kmax_agents.make("maskable-ppo", env, 0)
    masks = [mask for mask, *_ in by_hand(agent, env, 0)]
    drawn = agent.model.rollout_buffer.actions[:31, 0]
    assert drawn.any()
    assert (drawn <= masks[:31]).all()


def test_masked_coins_are_the_librarys_distribution():
    generator = torch.Generator().manual_seed(0)
    logits, masks = torch.randn(6, 10, generator=generator), torch.rand(6, 10, generator=generator) < 0.6
    masks[:, ::2] |= ~masks[:, 1::2]
    ours, theirs = (each.proba_distribution(logits) for each in (MaskedCoins(10), MaskableBernoulliDistribution(5)))
    ours.apply_masking(masks)
    theirs.apply_masking(masks)
    actions = ours.sample()
    torch.testing.assert_close(ours.log_prob(actions), theirs.log_prob(actions))
    torch.testing.assert_close(ours.entropy(), theirs.entropy())
    torch.testing.assert_close(ours.mode(), theirs.mode())


@pytest.mark.parametrize("feedback", ["ValueIndex", "SemiBandit", "FullBandit"])
@pytest.mark.parametrize("kind", ["last-round", "history"])
def test_views_are_the_envs_observations(kind, feedback):
    env = gym.make(f"KMax-Volatile-{feedback}-v0", meta=kind == "history", horizon=40, availability=0.4)
    view = View(env.unwrapped.problem, kind)
    assert view.space == env.observation_space
    observation, info = env.reset(seed=0)
    for _ in range(40):
        np.testing.assert_array_equal(view.observe(info["available"]), observation, strict=True)
        observation, reward, _, _, info = env.step(np.ones(9))
        assert view.add(info) == reward


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": TRPO, "n_steps": 32, "batch_size": 32},
        {"algorithm": "sb3_contrib:RecurrentPPO", "observation": "last-round", "n_steps": 32, "batch_size": 32},
        {"algorithm": "sb3_contrib:MaskablePPO", "actions": "discrete", "n_steps": 32, "batch_size": 32},
        {"algorithm": "sb3_contrib:QRDQN", "learning_starts": 30, "train_freq": [8, "step"]},
        {"algorithm": "stable_baselines3:SAC", "observation": "history", "learning_starts": 30, "train_freq": 8},
        {
            "algorithm": "stable_baselines3:TD3",
            "learning_starts": 30,
            "train_freq": 8,
            "policy_kwargs": {"net_arch": [8], "activation_fn": "torch.nn:Tanh"},
        },
    ],
)
def test_any_class_trains_with_the_users_settings(options):
    env = gym.make(VOLATILE, horizon=50)
    agent = kmax_agents.make("sb3", env, 0, **options)
    before = agent.model.policy.parameters_to_vector()
    result = kmax_agents.run(agent, env, 0)
    assert (agent.model.policy.parameters_to_vector() != before).any()
    assert result.feedback == ("semi-bandit" if "observation" in options else "full-bandit")
    assert result.regret == kmax_agents.run("sb3", env, 0, **options).regret


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_leaves_the_global_generators_and_threads_alone(name):
    def seed_all(seed):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)

    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()  # noqa: NPY002

    def user_code(history):
        drawn.append(draw())
        return np.ones(9)

    threads, regrets = torch.get_num_threads(), []
    env = gym.make(PLAIN, horizon=150, availability=availability.Callback(user_code))
    try:
        for seed in (1, 2):
            drawn = []
            torch.set_num_threads(seed)
            seed_all(seed)
            regrets.append(kmax_agents.run(name, env, 2**63 - 1).regret)
            drawn.append(draw())
            seed_all(seed)
            assert drawn == [draw() for _ in range(151)]
            assert torch.get_num_threads() == seed
    finally:
        torch.set_num_threads(threads)
    assert regrets[0] == regrets[1]


def test_another_process_gives_the_same_result(child_environment):
    call = f"kmax_agents.run('ppo', gym.make('{VOLATILE}', horizon=200), 3).regret"
    printed = python(
        f"import gymnasium as gym, kmax_agents; print({call})", child_environment | {"OMP_NUM_THREADS": "2"}
    )
    assert float(printed) == eval(call)


def test_without_the_extra_the_rest_works_and_ppo_says_how_to_install_it(child_environment):
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib", "tensorboard"]))
import gymnasium as gym, kmax_agents, kmax_gym.wrappers, kmax_agents.experiments.cli
env = gym.make("{PLAIN}")
assert kmax_agents.run("cucb", env, 0).regret < 100
for ask in (lambda: kmax_agents.run("ppo", env, 0), lambda: kmax_agents.sb3.KMaxVecEnv):
    try:
        ask()
    except ValueError as error:
        print(error)
"""
    assert python(code, child_environment).count('pip install ".[rl]"') == 2


def test_reset_forgets_and_a_dropped_learner_ends_its_thread():
    gc.collect()
    env, threads = gym.make(PLAIN, horizon=100), set(threading.enumerate())
    agent = kmax_agents.make("ppo", env, 0)
    first, second = (kmax_agents.run(agent, env, 0).regret for _ in range(2))
    agent.reset()
    assert kmax_agents.run(agent, env, 0).regret == first != second
    del agent
    gc.collect()
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "maskable-ppo"])
def test_no_arm_is_favoured(name):
    alike = gym.make(PLAIN, instance={"p": [0.0] * 4, "v": [1.0] * 4}, k=1, horizon=24)
    options = {"learning_starts": 0} if name == "dqn" else {}
    plays = sum(kmax_agents.run(name, alike, seed, **options).plays.sum(axis=0) for seed in range(60))
    assert plays / plays.sum() == pytest.approx(np.full(4, 0.25), abs=0.14)


def test_a_thousand_arms_work_or_are_refused_at_once():
    env = gym.make(VOLATILE, instance={"family": "binary", "n": 1000}, k=10, horizon=100)
    for name in ("ppo", "a2c", "maskable-ppo"):
        assert kmax_agents.run(name, env, 0).plays.sum() == 1000
    with pytest.raises(ValueError, match="an output for each set"):
        kmax_agents.make("dqn", env)
    with pytest.raises(ValueError, match="at most 3,162 arms"):
        kmax_agents.make("ppo", Problem(10**6, 3))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ppo", {"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ("ppo", {"batch_size": 1}, "batch_size"),
        ("ppo", {"observation": "all"}, "unknown observation"),
        ("ppo", {"device": "cuda"}, "on the CPU"),
        ("dqn", {"actions": "top-k"}, "only supports"),
        ("sb3", {"algorithm": "stable_baselines3:PPQ"}, "cannot import"),
        ("sb3", {"algorithm": "PPO"}, "Stable-Baselines3 class"),
        ("ppo", {"n_epochs": "four"}, "failed to train"),
    ],
)
def test_bad_settings_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        kmax_agents.run(name, gym.make(PLAIN, horizon=50), 0, **options)


def test_bad_calls_change_nothing():
    env = gym.make(PLAIN, horizon=70)
    agent = kmax_agents.make("ppo", env, 0)
    with pytest.raises(ValueError, match=r"call act\(\) before"):
        agent.update({"played": np.zeros(9), "value": 0.0, "winner": -1})
    with pytest.raises(ValueError, match="shape"):
        agent.act(np.ones(8))
    agent.act()
    with pytest.raises(ValueError, match="impossible feedback"):
        agent.update({"played": np.ones(9), "value": 0.0, "winner": -1})
    assert kmax_agents.run(agent, env, 0).regret == kmax_agents.run("ppo", env, 0).regret
