"""Puts a game together from the kernels that a setting's objects give."""

from kmax_gym.engine.display import Display
from kmax_gym.engine.game import Game
from kmax_gym.engine.ledger import GreedyRival, Ledger
from kmax_gym.engine.lists import ListActions
from kmax_gym.engine.masks import Masks
from kmax_gym.engine.stage import Stage
from kmax_gym.engine.subsets import SetActions
from kmax_gym.envs.lineup import Lineup
from kmax_gym.round import Order


def assemble(lineup: Lineup, copies: int, masks: Masks | None, strict: bool, history: bool) -> Game:
    """Return a game of `copies` episodes, none of which has begun."""
    problem, masks, order = lineup.problem, masks or Masks(), Order(lineup.problem.n)
    layout = problem.layout(history)
    # The observation and the info's arrays, ours and those handed out, and then the rest for each arm.
    handed_out = (
        4 * layout.size + problem.n * (2 + 8 * ("outcomes" in problem.feedback_keys)) + 16 * problem.context_size
    )
    shown_bytes = 2 * handed_out + problem.n * (9 + 32 * history + 16 * masks.reacts)

    def stage() -> Stage:
        return lineup.add(Stage(problem, lineup.worlds(copies, shown_bytes), masks, order))

    game = Game(
        problem.horizon,
        stage(),
        (ListActions if problem.ordered else SetActions)(problem, copies, strict),
        problem.reward_model.payoff(problem),
        Ledger(copies, GreedyRival(stage()) if masks.reacts or lineup.change.reacts else None),
        Display(problem, layout, problem.new_feedback(), problem.ordered, copies),
    )
    game.pause_every = lineup.change.every or problem.horizon
    return game
