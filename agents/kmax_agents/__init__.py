"""Agents for k-MAX bandits, and the tools to run and compare them."""

from kmax_agents import bandits, sb3
from kmax_agents.core.agent import Agent
from kmax_agents.core.making import load, make
from kmax_agents.core.registry import AGENTS, fitting
from kmax_agents.core.result import Result
from kmax_agents.core.running import run
from kmax_gym.problem import Problem

__all__ = ["AGENTS", "Agent", "Problem", "Result", "bandits", "fitting", "load", "make", "run", "sb3"]
