"""The two calls of every round, with their input checked: choose arms, and learn from what they paid."""

import functools
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from kmax_agents.core.live.evidence import Evidence
from kmax_agents.core.live.naming import holds_bools
from kmax_agents.core.live.recommending import Explorer
from kmax_agents.core.live.roster import REMOVED, Name, Roster, checked_names, is_mask
from kmax_agents.core.live.rounds import RoundReader
from kmax_agents.core.live.units import Units
from kmax_agents.core.online import Cursor
from kmax_agents.core.policy import Policy
from kmax_agents.core.port import LEARNT, NEEDS_ROOM, NO_ROOM_YET, CheckedPort
from kmax_gym import checks
from kmax_gym.compiled.random import PREDICTION, Stream
from kmax_gym.envs.simulator import Simulator
from kmax_gym.problem import Problem
from kmax_gym.transient import Lock

_NO_UNITS = Units()


class Chooser:
    """The base of `Agent`. `informant` is set for the agents that are told about the episode.

    `policy` started from `first_seed`, which set its order of the arms, and draws its random numbers from `seed`.
    """

    seed: int

    def __init__(self, problem: Problem, policy: Policy, seed: int | None, identifies: bool) -> None:
        if policy.is_users:
            policy.check_assigned()
        self.problem, self.policy, self.predictions, self.lock = problem, policy, Stream(), Lock()
        self.roster, self.units = Roster(problem.n), _NO_UNITS
        self._ordered, self._reads_context = problem.ordered, policy.reads_context and problem.context_size > 0
        self.informant: Simulator | None = None
        self.explorer = Explorer() if identifies else None
        self.reset(secrets.randbits(63) if seed is None else seed)

    @functools.cached_property
    def evidence(self) -> Evidence:
        """The agent's own record of its rounds."""
        return Evidence(self.problem)

    @functools.cached_property
    def port(self) -> CheckedPort:
        """The policy's buffers, for calls from Python."""
        return CheckedPort(self.policy, self.problem, self.evidence)

    @functools.cached_property
    def _reader(self) -> RoundReader:
        return RoundReader(self.problem, self.roster, self.units, self.port.reader)

    def reset(self, seed: int | None = None) -> None:
        """Forget what was learnt, and start again from the agent's seed or from a new one."""
        with self.lock:
            self.seed = self.first_seed = self.seed if seed is None else checks.seed("seed", seed)
            self.policy.start(self.seed)
            self.predictions.start(self.seed, PREDICTION)
            if "evidence" in vars(self):
                self.evidence.clear()
            self.explorer, self._told_episode = self.explorer and Explorer(), -1
            self._cursor: Cursor | None = None

    @property
    def names(self) -> tuple[Name, ...]:
        """The arms' names; their indices, as text, if none were given."""
        return self.roster.names

    @names.setter
    def names(self, names: Iterable[Name]) -> None:
        with self.lock:
            self.roster = Roster(self.problem.n, checked_names(names, self.problem.n))
            vars(self).pop("_reader", None)

    @property
    def rounds(self) -> int:
        """The number of rounds learnt from."""
        return self.policy.t

    def catch_up(self) -> None:
        """Tell a `told` policy about the env's episode, if that is new."""
        if self.informant is not None and self._told_episode != self.informant.episodes:
            self.policy.tell(self.informant)
            self._told_episode = self.informant.episodes

    def act(self, available: Any = None, context: Any = None) -> np.ndarray:
        """Return the action for a 0/1 mask of available arms. With none, all are available.

        It is a 0/1 flag for each arm, or in a cascade a list of k arms. `context` holds the round's features.
        """
        with self.lock:
            size = self._choose(available, context)
            port = self.port
            if self._ordered:  # a list with too few arms to fill it repeats some
                return np.resize(port.chosen[: max(size, 1)], self.problem.k).astype(np.int64)
            return port.action.copy()

    def _choose(self, available: Any, context: Any) -> int:
        port = self.port
        mask = port.all_available if available is None else checks.packed(port.given, "available", available)
        if context is not None or self._reads_context:
            self._take_context("the context", context)
        if self.informant is None:
            size = port.act(mask)
        else:
            with self.informant.lock:  # a told policy may use the env's own kernels
                self.catch_up()
                size = port.act(mask)
        if size < 0:
            checks.mask("available", port.given, None)
        arms: Any = self.explorer and self.explorer.choose(self.policy, self.evidence, port.given)
        if arms is None and self.policy.calls_python:
            arms = self.policy.choose_in_python(port.given.astype(np.int8))
        if arms is not None:
            size, port.action[...] = len(arms), 0
            port.chosen[:size], port.action[list(arms)] = arms, 1
        return size

    def _take_context(self, name: str, context: Any) -> None:
        size = self.problem.context_size
        if context is None:
            raise ValueError(f"{name} is missing: this agent learns from the {size} features that each round came with")
        self.policy.context[...] = checks.context(name, context, size)

    def pick(self, available: Iterable[Name] | None = None, context: Any = None) -> list[Name]:
        """Like `act`, with arms by name. Names in `available` that have been removed are skipped."""
        with self.lock:
            mask: Any = available
            if available is not None and not (is_mask(available) or holds_bools(available)):
                mask = np.zeros(self.problem.n)
                mask[[arm for arm in self.roster.arms("available", available) if arm != REMOVED]] = 1.0
            size = self._choose(mask, context)
            chosen, names = self.port.chosen[:size].tolist(), self.roster.names
            return [names[arm] for arm in (chosen if self._ordered else sorted(set(chosen)))]

    def update(self, info: Mapping[str, Any]) -> None:
        """Learn from one round: an env's info, or any mapping with the feedback keys.

        Arms may be given by name: `played` as a list, `winner` as a name or `None`, and `outcomes` as a
        mapping. With `outcomes`, `value` and `winner` may be left out. Impossible feedback raises
        `ValueError` and changes nothing. Late feedback about a removed arm is no error.
        """
        with self.lock:
            port = self.port
            if not self._reader.read(info):
                return
            if self._reads_context:
                self._take_context("'played_context'", info.get("played_context"))
            if self.informant is not None:
                self.catch_up()
            if (status := port.update()) == NO_ROOM_YET:
                self.policy.make_room()
                status = port.update()
            if status != LEARNT:
                self.attend(status)

    def attend(self, status: int) -> None:
        """Do what a round has left to Python: grow the policy's arrays, or refuse an arm's impossible feedback."""
        if status == NEEDS_ROOM:
            self.policy.make_room()
            return
        raise ValueError(
            f"impossible feedback: arm {self.names[status]!r} shows a second non-zero value, and the "
            "arms were declared binary. If the arms are new, reset() the agent; else use one for outcomes='finite'"
        )
