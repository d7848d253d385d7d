"""Turns an env's keywords into a checked `Game`, and starts its episodes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from kmax_gym import availability as processes
from kmax_gym import checks
from kmax_gym.arms.instance import Instance
from kmax_gym.change import CHANGES, Change
from kmax_gym.engine.game import ILLEGAL, MALFORMED, TAKEN
from kmax_gym.engine.hooks import HookedSteps
from kmax_gym.envs.assembly import assemble
from kmax_gym.envs.lineup import Lineup
from kmax_gym.families import Family
from kmax_gym.oracles.methods import MAX_NODES
from kmax_gym.problem import EVALUATION_KEYS, Problem
from kmax_gym.rules import DEFAULT_HORIZON
from kmax_gym.sets import arm_masks
from kmax_gym.sources import Source, resolve
from kmax_gym.transient import Lock, Spares

MAX_CELLS = 100_000_000  # copies times arms


class ResetNeeded(gymnasium.error.ResetNeeded, ValueError):
    """There is no running episode."""


class EnvBusy(RuntimeError, ValueError):
    """Another thread is using the env."""

    def __init__(self, message: str = "this env is busy with another run: give each thread an env of its own") -> None:
        super().__init__(message)


class Simulator:
    """`copies` episodes of one setting. The keywords are those of `KMaxEnv`.

    `problem` is in the order that the agent sees. `lock` is held by whoever starts or runs an episode.
    `spares` keeps what a caller built for this env and may need again.
    """

    def __init__(
        self,
        copies: int,
        *,
        feedback: str = "value-index",
        instance: Source = "D1",
        k: int = 3,
        horizon: int | None = None,
        availability: Any = None,
        reward: Any = "max",
        costs: Any = None,
        ties: str = "index",
        change: Any = None,
        shuffle_seed: int | None = None,
        at_most: bool = False,
        strict: bool = False,
        meta: bool = False,
        max_nodes: int | None = None,
    ) -> None:
        self.source = source = resolve(instance)
        checks.whole("num_envs", copies, 1, min(MAX_CELLS // source.n, checks.MAX_COPIES))
        self.change = _change(change)
        self.process, traits = processes.resolve(availability), self.change.traits(source)
        horizon = (traits.one_pass or DEFAULT_HORIZON) if horizon is None else horizon
        horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
        masks = None if availability is None else self.process.compile(source.names, horizon)
        self.problem = problem = Problem(
            *(source.n, k, horizon, feedback, reward, costs, traits.outcomes, at_most),
            volatile=masks is not None,
            independent=traits.independent,
            stationary=traits.stationary,
            ties=checks.choice("ties", ties, ("index", "random")),
            context_size=traits.context_size,
        )
        if reason := self.process.objection(problem):
            raise ValueError(reason)
        self.meta, self.info_keys = checks.flag("meta", meta), problem.feedback_keys + EVALUATION_KEYS
        max_nodes = None if max_nodes is None else checks.whole("max_nodes", max_nodes, 1, MAX_NODES)
        self.lineup = Lineup(source, self.change, problem, max_nodes)
        self.game = assemble(self.lineup, copies, masks, checks.flag("strict", strict), self.meta)
        in_python = [each for each in (self.process, problem.reward_model) if each.in_python]
        if in_python and self.game.ledger.has_rival:
            raise ValueError(
                "under rotting or cooldown, regret needs `optimal` to play its own copy of the episode, "
                "which it cannot do with a custom reward or an availability function"
            )
        self.hooks = HookedSteps(self.game, [each.hook(self.game) for each in in_python]) if in_python else None
        self.episodes, self.lock, self.spares, self.shuffled = 0, Lock(), Spares(), False
        self.entry = "place in the list" if problem.ordered else "arm"  # what an action has a number for
        if shuffle_seed is not None:
            self.shuffle(shuffle_seed)

    def shuffle(self, seed: int | None) -> None:
        """Reorder the arms for the episodes to come. `None` is the instance's own order."""
        order, problem = self.game.stage.order, self.lineup.problem
        if seed is None:
            order.unshuffle()
        else:
            order.shuffle(checks.seed("shuffle_seed", seed))
            reward = problem.reward_model
            reordered = reward.reordered(order.arm_at)
            if problem.costs is not None or reordered is not reward:
                costs = None if problem.costs is None else problem.cost_array()[order.arm_at]
                problem = dataclasses.replace(problem, costs=costs, reward=reordered)
        self.problem, self.shuffled = problem, seed is not None

    @property
    def arm_at(self) -> np.ndarray:
        """The instance's arm at each of the agent's slots. `shuffle` changes this very array."""
        return self.game.stage.order.arm_at

    @property
    def draws_in_python(self) -> bool:
        """Whether Python must choose an episode's arms."""
        return self.lineup.in_python

    @property
    def regret_against(self) -> str:
        """What regret is measured against, in words for a report."""
        if self.game.ledger.has_rival:
            return "the greedy agent `optimal`, playing its own copy of the episode"
        if self.lineup.traits.one_pass:
            return "each row's own best set"
        if self.problem.context_size:
            return "the best set given the context"
        return "the best set" if self.problem.stationary and not self.problem.volatile else "each round's best set"

    @property
    def names(self) -> tuple[str, ...]:
        """The arms' names in the order that the agent sees."""
        names = self.source.names
        return tuple(names[arm] for arm in self.arm_at.tolist())

    def original(self, copy: int = 0) -> Instance:
        """Return the arms of a copy's coming round, in their own order."""
        if isinstance(self.source, Family) and not self.episodes:
            raise ResetNeeded("a family draws its instance at reset: call reset() first")
        return self.lineup.instance(copy, int(self.game.key[copy]))

    def instance(self, copy: int = 0) -> Instance:
        """Return the arms of a copy's coming round, in the order that the agent sees."""
        original = self.original(copy)
        return original.reordered(self.arm_at) if self.shuffled else original

    def guest(self, options: Any) -> Instance | Family | None:
        """Return the arms that `reset`'s options ask for, if any. Keys that are not our keywords are left alone."""
        if not options:
            return None
        if not isinstance(options, Mapping):
            raise ValueError(f"reset's options must be a mapping, such as {{'instance': 'D3'}}, got {options!r}")
        if fixed := sorted((checks.parameters_of(Simulator).keys() - {"copies", "instance"}) & set(options)):
            raise ValueError(f"reset cannot change {fixed[0]!r}, only 'instance': pass {fixed[0]}= to gym.make")
        return None if options.get("instance") is None else self.lineup.guest(options["instance"])

    def begin(
        self, copy: int, rng: np.random.Generator, seed: int | None = None, guest: Instance | Family | None = None
    ) -> None:
        """Start a copy's episode with a key drawn from `rng`, which `seed`, if any, has just seeded."""
        key = episode_key(rng)
        self.lineup.begin(copy, key, seed, guest)
        self.game.begin(copy, key)
        self.episodes += 1
        if self.hooks:
            self.hooks.meet(copy, self.original(copy).means)

    def begin_ended(self, rngs: Sequence[np.random.Generator], copies: list[int]) -> None:
        """Start the next episode of `copies`, which have ended."""
        if self.lineup.in_python or self.lineup.episodes or self.hooks:
            for copy in copies:
                self.begin(copy, rngs[copy])
        else:
            self.game.begin_each(np.array(copies), np.array([episode_key(rngs[copy]) for copy in copies], np.int64))
            self.episodes += len(copies)

    def step(self, actions: Any) -> int:
        """Play an action in each copy, and return how many copies end."""
        buffer = self.game.actions.numbers.reshape(self.game.actions.shape)
        given = checks.packed(buffer, "the actions", actions, self.entry)
        if not self.episodes:
            raise ResetNeeded("no episode is running: call reset() first")
        status = self.hooks.step(given) if self.hooks else self.game.step(given)
        return status and self.settle(status)

    def settle(self, status: int) -> int:
        """Raise the fault that a step reported, or switch the arms that are due. Return how many copies end."""
        game = self.game
        if status < 0:
            raise self._error(status)
        if self.change.every is None:
            return status
        switching = np.flatnonzero((game.t >= game.due) & (game.t < game.stop)).tolist()
        for copy in switching:
            self.lineup.switch(copy, int(game.key[copy]), int(game.t[copy]))
            game.resume(copy)
            if self.hooks:
                self.hooks.meet(copy, self.original(copy).means)
        return status - len(switching)

    def _error(self, status: int) -> ValueError:
        actions = self.game.actions
        if status == MALFORMED:
            return ValueError(actions.complaint())
        if status == ILLEGAL:
            size = f"at most {actions.k}" if actions.at_most else f"{actions.k} (or all, if fewer are available)"
            where = f" in env {self._first_illegal()}" if len(self.game.t) > 1 else ""
            return ValueError(f"illegal action{where} under strict=True: play only available arms, and {size} of them")
        return EnvBusy() if status == TAKEN else ResetNeeded("no episode is running: call reset() first")

    def _first_illegal(self) -> int:
        """Return the first running copy whose action would need repair."""
        game = self.game
        for copy in np.flatnonzero(game.t < game.stop).tolist():
            game.select(copy)
            if game.round.repaired:
                break
        return int(copy)

    def rows(self) -> dict[str, np.ndarray]:
        """Return the game's own array for each key of the info, with a row for each copy."""
        return self.game.rows(self.info_keys)

    def action_masks(self) -> np.ndarray:
        """Return each copy's flags for MaskablePPO."""
        available = self.game.stage.available
        if self.problem.ordered:
            return np.tile((available != 0) | ~available.any(axis=1, keepdims=True), self.problem.k)
        return arm_masks(available, self.problem.k, self.problem.at_most)


def _change(given: Any) -> Change:
    """Return the process that `change=` stands for, and point out one that belongs to `availability=`."""
    name = given.get("process") if isinstance(given, Mapping) else given
    if isinstance(given, processes.Process) or str(name).partition("(")[0] in processes.PROCESSES:
        raise ValueError(f"this process takes arms away and does not change them: pass availability={given!r}")
    return Change() if given is None else CHANGES.resolve(given)


def episode_key(rng: np.random.Generator) -> int:
    """Draw the random key that all of an episode's draws follow from."""
    return rng.bit_generator.random_raw() >> 1
