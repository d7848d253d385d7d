"""A user's compiled agent: its mistakes are named, all that it learns is saved, and its growth is never torn."""

import itertools
import signal
import sys

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from hand_loop import episode, make_env
from kmax_agents.core.policy import Policy
from kmax_agents.core.registry import AGENTS, AgentSpec
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.random import uniform
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.top import Top


class Greedy(Policy):
    top: Top

    def __init__(self, problem):
        self.top = Top(problem.n, problem.k, at_most=False)
        super().__init__(problem, self.top)

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        return self.top.solve(available, out)


class Forgetful(Greedy):
    @kernel
    def forget(self) -> None:
        for arm in range(self.n):
            self.top.score[arm] = 1.0


class Updates(Forgetful):
    @kernel
    def update(self, feedback: Feedback) -> None: ...


class UpdatesInPython(Forgetful):
    def update(self, info): ...


class NeverForgets(Greedy):
    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.top.score[0] += 1.0


class TrustsTheWinner(Forgetful):
    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.top.score[feedback.winner] += 1.0


class CountsRounds(Forgetful):
    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.t += 1


class NeverChooses(Policy):
    pass


class SkipsInit(Forgetful):
    def __init__(self, problem):
        self.top = Top(problem.n, problem.k, at_most=False)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (Updates, "Updates.update: it must be named 'learn'"),
        (UpdatesInPython, "a @kernel named 'learn'"),
        (NeverForgets, "needs the kernel `forget"),
        (CountsRounds, "CountsRounds.learn assigns `self.t`"),
        (NeverChooses, "needs the kernel `choose"),
        (SkipsInit, r"calling super\(\).__init__"),
        (TrustsTheWinner, r"`self.top.score\[feedback.winner\] \+= 1.0`.*a winner of -1"),
    ],
)
def test_a_mistake_is_named(policy, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        kmax_agents.run(policy, gym.make("KMax-FullBandit-v0", horizon=10), seed=0)


class Diarist(Forgetful):
    """Learns in a struct of ours, in a number and in an array that grows, and lists none in `remembered`."""

    clock: float
    diary: Floats

    def __init__(self, problem):
        super().__init__(problem)
        self.diary, self.growths, self.trouble = np.zeros(2), 0, lambda: None

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.clock += feedback.value
        self.diary[self.t - 1] = self.clock
        self.top.score[feedback.arms[0]] -= 0.01 * self.diary[self.t // 2] + self.stream.uniform()
        self.needs_room = self.t + 1 >= len(self.diary)

    def make_room(self):
        kept = self.diary.copy()
        self.diary[:] = 0
        self.diary = np.zeros(2 * len(kept))
        self.trouble()
        self.diary[: len(kept)], self.needs_room = kept, False
        self.growths += 1


def play(agent, rounds):
    actions = []
    for _ in range(rounds):
        actions.append(agent.act().tolist())
        agent.update({"played": actions[-1], "value": 0.5})
    return actions


@pytest.fixture
def diarist(monkeypatch):
    monkeypatch.setitem(AGENTS, "diarist", AgentSpec("diarist", "", Diarist))
    return kmax_agents.make("diarist", n=5, k=2, feedback="full-bandit", seed=0)


def test_save_stores_all_that_was_learnt(diarist, tmp_path):
    play(diarist, 20)
    diarist.save(tmp_path / "agent.npz")
    loaded = kmax_agents.load(tmp_path / "agent.npz")
    assert (loaded.policy.clock, loaded.policy.growths) == (10, 4)
    assert play(loaded, 30) == play(diarist, 30)
    assert loaded.policy.diary[:50].tolist() == [0.5 * (t + 1) for t in range(50)]


def run_out_of_memory():
    raise MemoryError


@pytest.mark.parametrize(("trouble", "size"), [(lambda: signal.raise_signal(signal.SIGINT), 4), (run_out_of_memory, 2)])
def test_growth_is_finished_on_ctrl_c_and_undone_on_an_error(diarist, trouble, size):
    diarist.policy.trouble = trouble
    with pytest.raises((KeyboardInterrupt, MemoryError)):
        play(diarist, 1)
    assert diarist.policy.diary.tolist() == [0.5, 0, 0, 0][:size]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_counts_survive_an_interrupt_at_each_line_of_growth():
    def show(agent, values):
        for value in values:
            agent.update({"played": [1, 0], "winner": 0, "value": value})

    def trace(frame, event, arg):
        if event == "line" and next(countdown) == 0:
            raise KeyboardInterrupt
        return trace

    values = np.linspace(0.9, 0.1, 20)
    calm = kmax_agents.make("cucb-discrete", n=2, k=1)
    show(calm, values)
    for stop in itertools.count():
        agent, countdown = kmax_agents.make("cucb-discrete", n=2, k=1), itertools.count(stop, -1)
        show(agent, values[:5])
        sys.settrace(lambda frame, *_: trace if frame.f_code.co_name in ("make_room", "_lay_out", "__set__") else None)
        try:
            agent.policy.make_room()
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        show(agent, values[5:])
        assert agent.estimates().equals(calm.estimates())
    assert stop > 20


class Stutters(Policy):
    """Keeps each of its choices for three rounds. They come in any order, and may hold an arm twice or be too few."""

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        for place in range(self.k):
            out[place] = int(uniform(self.t // 3, place) * self.n)
        return self.k - (self.t % 11 == 0)


@pytest.mark.parametrize("availability", [None, 0.8])
def test_the_loop_repairs_a_repeated_choice_as_the_env_does(availability):
    env = make_env(k=4, horizon=400, availability=availability)
    log, result = episode(kmax_agents.make(Stutters, env), env), kmax_agents.run(Stutters, env, seed=0)
    assert result.compiled
    assert (result.regret, result.repaired_share) == (log[-1]["total_regret"], np.mean([i["repaired"] for i in log]))
