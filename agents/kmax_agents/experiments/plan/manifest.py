"""What the keys in stored runs stand for. A results folder keeps it in `manifest.json`."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from kmax_agents.core.making import problem_of, simulator_of
from kmax_agents.experiments.plan.agents import AgentConfig
from kmax_agents.experiments.plan.identity import digest
from kmax_agents.experiments.plan.references import references
from kmax_agents.experiments.plan.settings import Setting
from kmax_gym import Instance, Scale
from kmax_gym.engine.log import EpisodeLog
from kmax_gym.syntax import show, show_call


@dataclasses.dataclass
class Manifest:
    """`planned[setting][agent]` is the number of seeds that were asked for. `instances` go by fingerprint."""

    title: str = ""
    settings: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    instances: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    agents: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    planned: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)
    libraries: list[dict[str, str]] = dataclasses.field(default_factory=list)

    def add(self, setting: Setting, agent: AgentConfig, env: Any, seeds: int) -> None:
        """Enter one agent in one setting, whose env is `env`."""
        source = simulator_of(env).source
        if isinstance(source, Instance) and source.fingerprint not in self.instances:
            numbered = source.names == tuple(map(str, range(source.n)))
            self.instances[source.fingerprint] = {
                "names": None if numbered else list(source.names),
                "scale": None if source.scale == Scale() else str(source.scale),
            }
        if setting.key not in self.settings:
            self.settings[setting.key] = {
                "columns": dict(setting.columns),
                "axes": dict(setting.axes),
                "identity": setting.identity.description,
                "n": source.n,
                "fingerprint": source.fingerprint if isinstance(source, Instance) else None,
                "rounds": EpisodeLog(1, problem_of(env).horizon).marks.tolist(),
                **references(env),
            }
        for each in agent.checkpoints:
            self.agents.setdefault(each.key, _entry(each))
        if not self._is_planned(agent.key):
            self.agents[agent.key] = _entry(agent)
        self.planned.setdefault(setting.key, {})[agent.key] = seeds

    def merge(self, new: "Manifest") -> list[str]:
        """Take in another manifest. A label that stands for something else gains a number.

        Return those that gave way to stored results, and not just to another part of `new` that prints alike.
        """
        renamed: dict[str, None] = {}
        owners, arriving = dict(self._owners()), {owner for _, owner in new._owners()}

        def claim(column: str, label: str, owner: str) -> str:
            choices = itertools.chain([label], (f"{label} #{number}" for number in itertools.count(2)))
            free = next(each for each in choices if owners.setdefault((column, each), owner) == owner)
            if owners[column, label] not in arriving:
                renamed[free] = None
            return free

        for key, entry in new.agents.items():
            if key not in self.agents or new._is_planned(key):
                self.agents[key] = entry | {"label": claim("agent", entry["label"], key)}
        for key, entry in new.settings.items():
            stored = self.settings[key] = entry | {name: dict(entry[name]) for name in ("columns", "axes")}
            for column, label in _texts(entry):
                free = stored["columns"][column] = claim(column, label, digest(entry["identity"].get(column)))
                stored["axes"][column] = entry["axes"][column] + free.removeprefix(label)
            planned = self.planned.setdefault(key, {})
            planned |= {agent: max(seeds, planned.get(agent, 0)) for agent, seeds in new.planned[key].items()}
        self.title, self.instances = new.title or self.title, self.instances | new.instances
        return list(renamed)

    def _owners(self) -> Iterator[tuple[tuple[str, str], str]]:
        """Yield each column and label, with the digest of what it stands for."""
        for key, entry in self.agents.items():
            yield ("agent", entry["label"]), key
        for entry in self.settings.values():
            for column, label in _texts(entry):
                yield (column, label), digest(entry["identity"].get(column))

    def _is_planned(self, agent: str) -> bool:
        """Whether an agent plays under its own label, and not only as another's checkpoint."""
        return any(agent in planned for planned in self.planned.values())

    def call(self, agent: str) -> str:
        """Return an agent with its options, as the command line would take them."""
        entry = self.agents[agent]
        return entry.get("call") or show_call(show(entry["agent"]), entry["options"])

    def instance(self, setting: str) -> dict[str, Any]:
        """Return the names and the scale of a setting's instance, which a family does not have."""
        return self.instances.get(self.settings[setting]["fingerprint"], {"names": None, "scale": None})


def _entry(agent: AgentConfig) -> dict[str, Any]:
    return {"label": agent.label, "call": agent.call, **agent.description}


def _texts(entry: dict[str, Any]) -> list[tuple[str, str]]:
    return [(column, label) for column, label in entry["columns"].items() if isinstance(label, str)]
