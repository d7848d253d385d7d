"""Plays `thompson` and its rivals on one case, and says how near it came to each limit."""

import dataclasses
import json
import math
from pathlib import Path

import gymnasium as gym
import numpy as np

import kmax_agents
from hunt.cases import Case
from kmax_agents.core.runner import Runner

ROUNDS = 30_000
FEEDBACK = ("FullBandit", "ValueIndex", "SemiBandit")  # from the poorest
RIVALS = ("epsilon-greedy", "kl-cucb", "set-ucb", "cucb-discrete")
_MOST_SETS = 3000  # with more, set-ucb plays nearly uniformly over these rounds, and slowly


@dataclasses.dataclass(frozen=True)
class Verdict:
    """`shares` has `thompson`'s regret as a share of what each limit allows, so above 1 is a failure."""

    case: Case
    shares: dict[str, float]

    @property
    def worst(self) -> float:
        return max(self.shares.values())

    def __str__(self) -> str:
        return f"{self.worst:5.2f}  {self.case}: {max(self.shares, key=lambda limit: self.shares[limit])}"


class Trial:
    """Means are over `seeds`, with shuffled arms. The rivals' are kept in the file `cache`, if there is one."""

    def __init__(self, seeds: int, growth: bool, rivals: tuple[str, ...] = RIVALS, cache: Path | None = None) -> None:
        self.seeds, self.growth, self.rivals, self.cache = seeds, growth, rivals, cache
        lines = cache.read_text().splitlines() if cache and cache.exists() else []
        self.known: dict[str, float] = dict(map(json.loads, lines))

    def judge(self, case: Case) -> Verdict:
        """Judge a case. One that fails is played again on five times the seeds, to tell bad luck from a fault."""
        verdict = self._judge(case, self.seeds)
        return verdict if verdict.worst <= 1 else self._judge(case, 5 * self.seeds)

    def _judge(self, case: Case, seeds: int) -> Verdict:
        margin = 0.01 * self._rival(case, "random", 1) + 1e-6
        shares, poorer = {}, math.inf
        for feedback in FEEDBACK:
            short = mean_regret("thompson", case, feedback, seeds)
            shares[f"{feedback} against poorer feedback"] = short / (1.5 * poorer + margin)
            poorer = min(poorer, short)
            if self.growth:
                long = mean_regret("thompson", case, feedback, seeds, 10 * ROUNDS)
                shares[f"{feedback} growth"] = long / max(5 * short, math.sqrt(case.n * 10 * ROUNDS) / 2)
            if short > margin:  # else no rival could make it fail
                for rival in self.rivals if feedback != "FullBandit" else ("set-ucb",):
                    shares[f"{feedback} against {rival}"] = short / (2 * self._rival(case, rival, seeds) + margin)
        return Verdict(case, shares)

    def _rival(self, case: Case, agent: str, seeds: int) -> float:
        """No rival reads more than value-index feedback, and `set-ucb` reads less, so one figure serves for all."""
        if agent == "set-ucb" and math.comb(case.n, case.k) > _MOST_SETS:
            agent, seeds = "random", 1
        key = f"{case.digest} {agent} {seeds}"
        if key not in self.known:
            self.known[key] = mean_regret(agent, case, "ValueIndex", seeds)
            if self.cache:
                with self.cache.open("a") as file:
                    print(json.dumps([key, self.known[key]]), file=file)
        return self.known[key]


def mean_regret(agent: str, case: Case, feedback: str, seeds: int, horizon: int = ROUNDS) -> float:
    """Return the mean regret of an episode, or infinity if the agent does not fit."""
    env = gym.make(f"KMax-{feedback}-v0", horizon=horizon, **case.keywords())
    if agent not in kmax_agents.fitting(env.unwrapped.problem):
        return math.inf
    runner = Runner(agent, env)
    return float(np.mean([runner.play(seed, shuffle=True).regret for seed in range(seeds)]))
