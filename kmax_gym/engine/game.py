"""The order of a round, written once for the env, the vector envs and the run loop."""

from collections.abc import Iterable

import numpy as np

from kmax_gym.compiled.arrays import Flags, Ints, unsigned
from kmax_gym.compiled.random import OUTCOMES, derive
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.engine.actions import Actions
from kmax_gym.engine.display import Display
from kmax_gym.engine.ledger import Ledger
from kmax_gym.engine.payoff import Payoff
from kmax_gym.engine.stage import Stage
from kmax_gym.round import Round

MALFORMED, ILLEGAL, NOT_RUNNING, TAKEN = -1, -2, -3, -4


class Game(Struct):
    """Independent copies of an episode, with an entry of each array for each copy.

    A copy runs while `t < stop`. At `due` it needs Python: it has ended, or `pause_every` rounds have passed.
    `turn` counts the runs that have taken the game over, so that a step begun before one can be refused.
    """

    stage: Stage
    actions: Actions
    payoff: Payoff
    ledger: Ledger
    display: Display
    round: Round

    turn: int
    stop: int
    pause_every: int
    key: Ints
    outcome_key: Ints
    t: Ints
    due: Ints
    repaired: Flags

    def __init__(
        self, horizon: int, stage: Stage, actions: Actions, payoff: Payoff, ledger: Ledger, display: Display
    ) -> None:
        self.stage, self.actions, self.payoff, self.ledger, self.display = stage, actions, payoff, ledger, display
        self.round, self.stop, self.pause_every, copies = Round(stage.order), horizon, horizon, len(stage.worlds)
        self.key, self.outcome_key, self.due = np.zeros((3, copies), np.int64)
        self.t, self.repaired = np.full(copies, horizon, np.int64), np.zeros(copies, np.bool_)

    def rows(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """Return the game's own array for each of these keys of the info, with a row for each copy."""
        fields = vars(self.display) | vars(self.stage) | vars(self.ledger)
        fields |= {"repaired": self.repaired, "list": self.display.lists}
        return {key: fields[key] for key in keys}

    @kernel
    def _play(self, copy: int) -> None:
        """Play the arms in `round`."""
        played, world = self.round, self.stage.worlds[copy]
        if world.in_turns:
            world.load(copy, played)
        world.arms.draw(derive(self.outcome_key[copy], played.t), played)  # the arms pay
        self.payoff.pay(played)  # the reward is worked out
        self.ledger._record(copy, self.stage, played)  # regret is recorded
        self.stage._move_on(copy, played)  # the arms move on, and the next mask and context are drawn
        self.t[copy] = played.t + 1

    @kernel
    def _show(self, copy: int) -> None:
        """Show the part of `round` that the feedback allows, and the coming round's mask and context."""
        self.display.feedback.fill(self.round)
        self.display._add(copy, self.t[copy])
        self.repaired[copy] = self.round.repaired
        self._show_coming(copy)

    @kernel
    def _show_coming(self, copy: int) -> None:
        if self.stage.volatile:
            self.display._show_mask(copy, self.stage.available[copy])
        if self.stage.context.shape[1]:
            self.display._show_context(copy, self.stage.worlds[copy].dynamics.scaled)

    @kernel
    def _turn_to(self, copy: int) -> None:
        self.round.key, self.round.t = self.key[copy], self.t[copy]

    @virtual
    def begin(self, copy: int, key: int) -> None:
        """Start a copy's episode."""
        self.key[copy], self.outcome_key[copy], self.t[copy] = key, derive(key, OUTCOMES), 0
        self.due[copy], self.repaired[copy] = min(self.stop, self.pause_every), False
        self.stage._begin(copy, key)
        self.ledger._begin(copy, key)
        self.display.clear(copy)
        self._show_coming(copy)

    @kernel
    def begin_each(self, copies: Ints, keys: Ints) -> None:
        for place in range(len(copies)):
            self.begin(copies[place], keys[place])

    @kernel
    def resume(self, copy: int) -> None:
        """Go on after Python has changed a copy's coming round."""
        self.due[copy] = min(self.stop, (self.t[copy] // self.pause_every + 1) * self.pause_every)
        self._show_coming(copy)

    @kernel
    def check(self, given: bytes) -> int:
        """Take in the actions, and return 0 or the fault of one. Copies that are waiting for a reset pass."""
        actions = self.actions
        actions.take(given)
        for copy in range(0 if actions.well_formed(0, len(self.t)) and not actions.strict else len(self.t)):
            if self.t[copy] < self.stop:
                if not actions.well_formed(copy, copy + 1):
                    return MALFORMED
                if actions.strict:
                    self.select(copy)
                    if self.round.repaired:
                        return ILLEGAL
        return 0

    @kernel
    def select(self, copy: int) -> None:
        """Put the copy's action in `round`."""
        self._turn_to(copy)
        self.actions.select(copy, self.stage, self.round)

    @kernel
    def play(self, copy: int) -> None:
        """Play and show what was selected."""
        self._play(unsigned(copy))
        self.show(copy)

    @virtual
    def show(self, copy: int) -> None:
        self._show(unsigned(copy))

    @kernel
    def step(self, given: bytes) -> int:
        """Play a round in each running copy. Return how many are now due, or a fault with nothing changed."""
        fault, due = self.check(given), 0
        if fault:
            return fault
        for index in range(len(self.t)):
            copy = unsigned(index)
            if self.t[copy] < self.stop:
                self._turn_to(copy)
                self.actions.select(copy, self.stage, self.round)
                self._play(copy)
                self._show(copy)
                due += self.t[copy] >= self.due[copy]
        return due

    @kernel
    def step_first(self, turn: int, given: bytes) -> tuple[int, float, int, bool, float, float, float]:
        """Step a game of one copy, and return the status with the info's numbers in the same call."""
        if turn != self.turn:
            return self._report(TAKEN)
        return self._report(self.step(given) if self.t[0] < self.stop else NOT_RUNNING)

    @kernel
    def report_first(self, status: int) -> tuple[int, float, int, bool, float, float, float]:
        return self._report(status)

    @kernel
    def _report(self, status: int) -> tuple[int, float, int, bool, float, float, float]:
        ledger, value, winner = self.ledger, self.display.value[0], self.display.winner[0]
        return status, value, winner, self.repaired[0], ledger.regret[0], ledger.total_regret[0], ledger.regret_slack[0]
