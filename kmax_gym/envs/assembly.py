"""Puts a game together from the kernels that a setting's objects give."""

from kmax_gym import checks
from kmax_gym.compiled.memory import array_bytes
from kmax_gym.engine.display import Display
from kmax_gym.engine.game import Game
from kmax_gym.engine.ledger import GreedyRival, Ledger
from kmax_gym.engine.lists import ListActions
from kmax_gym.engine.masks import Masks
from kmax_gym.engine.stage import Stage, World
from kmax_gym.engine.subsets import SetActions
from kmax_gym.envs.lineup import Lineup
from kmax_gym.round import Order


def assemble(lineup: Lineup, copies: int, masks: Masks | None, strict: bool, history: bool) -> Game:
    """Return a game of `copies` episodes, none of which has begun, unless they would not fit in memory."""
    problem, masks, order = lineup.problem, masks or Masks(), Order(lineup.problem.n)
    layout, payoff = problem.layout(history), problem.reward_model.payoff(problem)

    def build(worlds: list[list[World]]) -> Game:
        stage, *rivals = (Stage(problem, each, masks, order) for each in worlds)
        size = len(stage.worlds)
        actions = (ListActions if problem.ordered else SetActions)(problem, size, strict)
        display = Display(problem, layout, problem.new_feedback(), problem.ordered, size)
        return Game(problem.horizon, stage, actions, payoff, Ledger(size, *map(GreedyRival, rivals)), display)

    firsts = [lineup.first_world() for _ in range(2 if masks.reacts or lineup.change.reacts else 1)]
    if copies > 1:  # a copy takes what a second one adds to a game, and what a step returns for it
        one, two = (build([[world] * size for world in firsts]) for size in (1, 2))
        handed_out = sum(rows.nbytes for rows in (one.display.observation, *one.rows(problem.feedback_keys).values()))
        of_worlds = len(firsts) * lineup.bytes_each(firsts[0])
        checks.memory(copies, array_bytes(two) - array_bytes(one) + handed_out + of_worlds)
    game = build([lineup.worlds(first, copies) for first in firsts])
    game.pause_every = lineup.change.every or problem.horizon
    lineup.add(game.stage)
    if isinstance(game.ledger.rival, GreedyRival):
        lineup.add(game.ledger.rival.stage)
    return game
