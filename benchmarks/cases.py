"""The rows of the speed matrix. Each varies one thing from `cucb` or from the plain env on binary arms."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from kmax_gym import CustomReward, Instance, families, wrappers

VALUE, SEMI, FULL = (f"KMax-{name}-v0" for name in ("ValueIndex", "SemiBandit", "FullBandit"))
CASCADE, META, CONTEXTUAL = "KMax-Cascade-v0", "KMax-Meta-ValueIndex-v0", "KMax-Contextual-ValueIndex-v0"
KINDS = ("binary", "categorical", "five-star", "continuous", "replay")
WITH_ROWS = ("logistic", "nonlinear", "contexts", "trace")
PROCESSES = ("independent", "markov", "mortal", "schedule", "callback", "cooldown")
CHANGES = ("switching", "drifting", "rotting")
DEEP = ("ppo", "a2c", "dqn", "maskable-ppo", "ppo-default", "sb3", "ppo-planning")
REWARDS = ("second-max", "soft-max", "own")


@dataclasses.dataclass(frozen=True)
class Case:
    """An env, and an agent on it if there is one. `variant` names further keywords; a + joins two names."""

    agent: str | None = None
    env: str = VALUE
    kind: str = "binary"
    variant: str = ""
    oracle: str | None = None
    wrapper: str | None = None

    def __str__(self) -> str:
        feedback = self.env.removeprefix("KMax-").removesuffix("-v0")
        parts = self.agent or "env", self.oracle and f"oracle={self.oracle}", feedback, self.kind
        return " ".join(filter(None, (*parts, self.variant, self.wrapper)))

    @property
    def options(self) -> dict[str, Any]:
        return {"oracle": self.oracle} if self.oracle else {}

    @property
    def interfaces(self) -> set[str]:
        return {"run", "loop", "cli"} if self.agent else {"env", "vector"}

    @property
    def has_flags(self) -> bool:
        """Whether the command line can state this case with no further file."""
        return self.variant not in ("schedule", "callback", "custom", "own")

    def wrap(self, env: Any) -> Any:
        if self.wrapper == "ActionMaskObservation":  # it has a flag for each set
            env = wrappers.DiscreteAction(env)
        return getattr(wrappers, self.wrapper)(env) if self.wrapper else env

    def keywords(self, n: int, k: int, rng: np.random.Generator) -> dict[str, Any]:
        """Return the env's keywords."""
        variants: dict[str, dict[str, Any]] = {
            "": {},
            "independent": {"availability": 0.7},
            "markov": {"availability": "markov(leave=0.05,rejoin=0.1)"},
            "mortal": {"availability": "mortal(birth=0.001,death=0.001)"},
            "schedule": {"availability": {"process": "schedule", "rows": rng.random((50, n)) < 0.7, "repeat": True}},
            "callback": {"availability": _avoid_last_played},
            "sum": {"reward": "sum", "costs": rng.random(n) / 4},
            "ties": {"ties": "random"},
            "cooldown": {"availability": "cooldown(rounds=1)", "k": min(k, n // 3)},
            "switching": {"change": "switching(every=500)"},
            "drifting": {"change": "drifting(rate=0.002)"},
            "rotting": {"change": "rotting(rate=0.0005)"},
            "second-max": {"reward": "second-max"},
            "soft-max": {"reward": "soft-max(temperature=0.1)"},
            "own": {"reward": _top_two},
            "at-most": {"at_most": True},
            "custom": {"reward": CustomReward(_root_of_sum, lambda means, free: _top(means, free, k), (0, k))},
        }
        instance = f"{self.kind}(n={n})" if self.env == META else instance_of(self.kind, n)
        chosen = {name: value for part in self.variant.split("+") for name, value in variants[part].items()}
        return {"instance": instance, "k": k, **chosen}


@functools.cache
def instance_of(kind: str, n: int) -> Instance:
    """Return an instance drawn afresh for this run of the benchmark."""
    rng = np.random.default_rng()
    if kind in ("contexts", "trace"):
        features, size = rng.normal(size=(500, 100)), (500, n)
        rows = rng.random(size) * (rng.normal(size=size) + features[:, rng.integers(100, size=n)] > 0.5)
        return Instance.replay(rows, contexts=features) if kind == "contexts" else Instance.replay(rows, ordered=True)
    if kind == "dense":
        return Instance.replay(0.5 + 0.5 * np.tanh(rng.normal(size=(500, 4)) @ rng.normal(size=(4, n)) / 4 - 0.5))
    if kind in ("logistic", "nonlinear"):
        family = families.FAMILIES[kind](n - n % 4 * (kind == "nonlinear"), contexts=256)  # twins come in fours
        return family.draw(int(rng.integers(2**31)))
    if kind != "replay":
        return families.FAMILIES[kind](n).draw(int(rng.integers(2**31)))
    ratings = sparse.random_array((5000, n), density=0.02, rng=rng)
    ratings.data = np.ceil(5 * ratings.data) / 5
    return Instance.replay(ratings)


def _avoid_last_played(history: Any) -> np.ndarray:
    return 1 - history.played[-1] if history.round else np.ones(history.n, np.int8)


def _top_two(outcomes: np.ndarray) -> float:
    return outcomes[:2].sum()


def _root_of_sum(arms: np.ndarray, means: np.ndarray) -> float:
    return float(means[arms].sum() ** 0.5)


def _top(means: np.ndarray, available: np.ndarray, k: int) -> np.ndarray:
    arms = np.flatnonzero(available)
    return arms if len(arms) <= k else arms[np.argpartition(-means[arms], k)[:k]]


def cases() -> Iterator[Case]:
    """Yield every row."""
    yield from _envs()
    yield from _agents()


def _envs() -> Iterator[Case]:
    yield from (Case(env=env) for env in (VALUE, SEMI, FULL, META, CASCADE))
    yield from (Case(env=META, kind="five-star"), Case(env=CASCADE, variant="independent"))
    yield from (Case(kind=kind, variant=name) for name in ("", "independent") for kind in (*KINDS[1:], "dense"))
    yield from (Case(variant=name) for name in (*PROCESSES, *CHANGES, *REWARDS, "ties", "at-most"))
    yield from (Case(env=SEMI, variant=name) for name in ("sum", "sum+independent", "custom"))
    yield from (Case(kind="categorical", variant=name) for name in ("drifting", "second-max"))
    yield from (Case(kind="replay", variant="second-max"), Case(variant="second-max+independent"))
    yield from (Case(env=CONTEXTUAL, kind=kind) for kind in WITH_ROWS[:3])
    yield Case(kind="trace")
    yield from (Case(wrapper=name) for name in wrappers.__all__)


def _agents() -> Iterator[Case]:
    yield from (Case("thompson", variant=name) for name in ("ties", "cooldown", *CHANGES, *REWARDS))
    yield from (Case("thompson", SEMI, kind) for kind in WITH_ROWS)
    yield from (Case("thompson", CONTEXTUAL, "logistic"), Case("thompson", CASCADE))
    yield from (Case(name, CASCADE) for name in ("cascade-ucb1", "cascade-kl-ucb"))
    yield from (Case(name, variant="switching") for name in ("cucb-window", "cucb-restart"))
    yield from (Case("raw-ucb", variant="rotting"), Case("lin-ucb", SEMI, "contexts"), Case("cts"))
    yield Case("bayes-greedy", META)
    yield from (Case(name, FULL) for name in ("cmab-sm", "etcg"))
    yield Case("csar", FULL, variant="sum")
    binary = ("cucb", "cucb-ordered", "cucb-variance", "cucb-conservative", "kl-cucb", "epsilon-greedy")
    yield from (Case(name) for name in binary)
    yield from (Case(name, SEMI) for name in ("cucb-semi", "cv-ucb"))
    yield from (Case(name, FULL) for name in ("set-ucb", "dart", "random", "optimal"))
    yield from (Case("cucb", oracle=oracle) for oracle in ("greedy", "exact", "ptas"))
    yield from (Case("cucb-discrete", kind="categorical", oracle=oracle) for oracle in ("exact", "ptas"))
    for kind in ("categorical", "continuous", "replay"):
        yield from (Case(name, kind=kind) for name in ("cucb-discrete", "kl-cucb", "epsilon-greedy"))
        yield from (Case(name, SEMI, kind) for name in ("cucb-semi", "sdcb"))
    yield from (Case("thompson", env, kind) for kind in KINDS for env in (VALUE, SEMI, FULL))
    yield from (Case(name, variant="independent") for name in ("thompson", "optimal"))
    yield from (Case("cucb", variant=name) for name in PROCESSES)
    yield from (
        Case(name, env, variant="sum") for name, env in (("cv-ucb", SEMI), ("thompson", SEMI), ("thompson", FULL))
    )
    yield Case("cv-ucb", SEMI, variant="custom")
    yield from (Case(name, variant="cooldown" * (name == "ppo-planning")) for name in DEEP)
