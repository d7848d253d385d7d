"""Which instance each copy plays, and the kernels for it."""

import dataclasses

import numpy as np

from kmax_gym.arms.dynamics import Dynamics
from kmax_gym.arms.instance import Instance
from kmax_gym.change import Change
from kmax_gym.compiled.memory import array_bytes
from kmax_gym.engine.stage import Stage, World
from kmax_gym.engine.turns import WorldInTurns
from kmax_gym.families import Family, Pool
from kmax_gym.problem import Problem
from kmax_gym.sources import Source, resolve

_KEPT_WORLDS = 64  # of a pool's items


@dataclasses.dataclass
class _Episode:
    """An episode whose arms Python chose: draw `number` of `source` at first, and now `instance`."""

    source: Instance | Family
    number: int
    instance: Instance


class Lineup:
    """Puts a world on each of `stages` for every episode. `problem` is in the instances' own order.

    Unless it is `in_python`, the worlds that a stage starts with serve every episode but a guest's.
    """

    def __init__(self, source: Instance | Family, change: Change, problem: Problem, max_nodes: int | None) -> None:
        self.source, self.change, self.problem, self.max_nodes = source, change, problem, max_nodes
        self.traits = change.traits(source)
        self._first = self._drawn(source, 0)
        self._redraws = isinstance(source, Family) and problem.stationary and source.redraw() is not None
        self.in_python = change.every is not None or (isinstance(source, Family) and not self._redraws)
        self.stages: list[tuple[Stage, list[World]]] = []
        self.episodes: dict[int, _Episode] = {}
        self._turns: dict[int, int] = {}  # the item of the pool that each copy began with last
        self._kept: dict[Instance, World] = {}
        self._redrawn = 0, self._first
        for item in {(each.law.kind, each.outcomes): each for each in _items(source)}.values():
            self._world_of(source, item)  # so that arms which do not fit are refused now

    def first_world(self) -> World:
        """Return a world for a stage to start with."""
        return self._world(self._first, True) if self._redraws else self._world_of(self.source, self._first)

    def worlds(self, first: World, copies: int) -> list[World]:
        """Return a world for each copy, as few of them new as can be."""
        if copies > 1 and self._takes_turns(first):
            return [WorldInTurns(first, copies)] * copies
        if self.in_python or not first.changing:
            return [first] * copies
        return [first, *(self.first_world() for _ in range(copies - 1))]

    def bytes_each(self, first: World) -> int:
        """Return about what each copy's world will take, Python's objects included."""
        if self._takes_turns(first):
            return WorldInTurns(first, 1).kept.nbytes
        if not (first.changing or self.in_python):
            return 0
        return 20_000 + array_bytes(first, self._world(self._first, self._redraws)) - array_bytes(first)

    def _takes_turns(self, world: World) -> bool:
        plain = self._redraws and not (self.problem.volatile or self.problem.reward_model.in_python)
        return plain and WorldInTurns.can_replace(world)

    def add(self, stage: Stage) -> None:
        """Keep this stage's worlds up to date from now on."""
        self.stages.append((stage, list(stage.worlds)))

    def guest(self, given: Source) -> Instance | Family:
        """Return the arms that `reset` was asked to play for one episode, if they keep the problem's promises."""
        source = resolve(given)
        if broken := self.traits.broken_by(self.change.traits(source)):
            raise ValueError(f"this env's problem promises {broken}: make another env for these arms")
        return source

    def begin(self, copy: int, key: int, seed: int | None, guest: Instance | Family | None) -> None:
        """Choose the arms of a copy's next episode."""
        if guest is None and not self.in_python:
            if self.episodes.pop(copy, None):
                for stage, own in self.stages:
                    stage.replace("worlds", copy, own[copy])
            return
        source, number = self.source if guest is None else guest, key
        if isinstance(source, Pool):
            following = copy if guest is not None else self._turns.get(copy, key) + 1
            number = (following if seed is None else seed) % len(source)
        self._install(copy, _Episode(source, number, self._drawn(source, number)))
        if guest is None:
            self._turns[copy] = number

    def switch(self, copy: int, key: int, t: int) -> None:
        """Replace a copy's arms, before round `t` of the episode that has this key."""
        episode, switches = self.episodes[copy], t // self.change.every
        key = int(np.random.SeedSequence([key, switches]).generate_state(1, np.uint64)[0] >> 1)
        successor = self.change.successor(episode.source, episode.number, switches, key)
        self._install(copy, dataclasses.replace(episode, instance=self._checked(episode.source, successor)))
        for stage, _ in self.stages:
            stage.enter(copy, key, t)

    def instance(self, copy: int, key: int) -> Instance:
        """Return the arms of a copy's coming round, in their own order."""
        instance = self.episodes[copy].instance if copy in self.episodes else self._first
        if self._redraws and copy not in self.episodes:
            if self._redrawn[0] != key:
                self._redrawn = key, self._drawn(self.source, key)
            instance = self._redrawn[1]
        law = self.stages[0][0].worlds[copy].dynamics.current(instance.law)
        return instance if law is instance.law else Instance(law, instance.names, instance.scale)

    def _install(self, copy: int, episode: _Episode) -> None:
        world = None
        for stage, _ in self.stages:
            world = self._world_of(episode.source, episode.instance) if world is None or world.changing else world
            stage.replace("worlds", copy, world)
        self.episodes[copy] = episode

    def _drawn(self, source: Instance | Family, number: int) -> Instance:
        return source if isinstance(source, Instance) else self._checked(source, source.draw(number))

    def _checked(self, source: Instance | Family, drawn: Instance) -> Instance:
        broken = source.traits.broken_by(drawn.traits) if isinstance(drawn, Instance) else f"an Instance, not {drawn!r}"
        if broken:
            raise ValueError(f"{source} must draw {broken}")
        return drawn

    def _world_of(self, source: Instance | Family, instance: Instance) -> World:
        """Return a new world, or the one that was kept for an item of a pool."""
        if not isinstance(source, Pool):
            return self._world(instance)
        world = self._kept.get(instance) or self._world(instance)
        if not world.changing and len(self._kept) < _KEPT_WORLDS:
            self._kept[instance] = world
        return world

    def _world(self, instance: Instance, redraws: bool = False) -> World:
        dynamics: Dynamics = self.source.redraw() if redraws else self.change.dynamics(instance)  # type: ignore
        reward = self.problem.reward_model
        if reward.in_python and dynamics.moves:
            raise ValueError("a custom reward is a function of the arms' means, so they must not move in every round")
        world = World(dynamics, reward.evaluator(dynamics.subject, instance, self.problem, self.max_nodes))
        if not (world.changing or world.evaluator.top_known):
            world.evaluator.find_top()
        return world


def _items(source: Instance | Family) -> list[Instance]:
    return list(source) if isinstance(source, Pool) else []
