"""Each copy's regret."""

import numpy as np

from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.engine.log import EpisodeLog
from kmax_gym.engine.stage import Stage
from kmax_gym.round import Round


class Rival(Struct):
    """What regret is measured against where plays change the future, so that a round's best set is no yardstick."""

    @virtual
    def begin(self, copy: int, key: int) -> None:
        """Start its own copy of the episode."""

    @virtual
    def play(self, copy: int, t: int) -> float:
        """Play round `t`, and return the expected reward."""
        return 0.0


class GreedyRival(Rival):
    """Plays the best available set in every round, as the agent `optimal` does, on a stage of its own."""

    stage: Stage
    played: Round

    def __init__(self, stage: Stage) -> None:
        self.stage, self.played = stage, Round(stage.order)

    @kernel
    def begin(self, copy: int, key: int) -> None:
        self.stage._begin(copy, key)

    @kernel
    def play(self, copy: int, t: int) -> float:
        stage, played, evaluator = self.stage, self.played, self.stage.worlds[copy].evaluator
        played.t, played.size = t, evaluator.best_slots(stage.available[copy], stage.order, played.arms)
        expected = evaluator._expected(played)
        stage._move_on(copy, played)
        return expected


class Ledger(Struct):
    """The info's three evaluation keys, an entry for each copy. While `recording`, `log` follows the one copy."""

    rival: Rival
    has_rival: bool
    log: EpisodeLog
    recording: bool
    regret: Floats
    total_regret: Floats
    regret_slack: Floats

    def __init__(self, copies: int, rival: Rival | None = None) -> None:
        self.rival, self.has_rival, self.log = rival or Rival(), rival is not None, EpisodeLog(1, 1)
        self.regret, self.total_regret, self.regret_slack = np.zeros((3, copies))

    @kernel
    def _begin(self, copy: int, key: int) -> None:
        self.regret[copy] = self.total_regret[copy] = self.regret_slack[copy] = 0.0
        if self.has_rival:
            self.rival.begin(copy, key)
        if self.recording:
            self.log.clear()

    @kernel
    def _record(self, copy: int, stage: Stage, played: Round) -> None:
        evaluator = stage.worlds[copy].evaluator
        if self.has_rival:
            best, slack = self.rival.play(copy, played.t), 0.0
        elif stage.volatile:
            best, slack = evaluator._best_available(stage.available[copy], stage.order), evaluator.slack
        else:
            best, slack = evaluator._best(), evaluator.slack
        regret = best - evaluator._expected(played)
        self.regret[copy], self.regret_slack[copy] = regret, slack
        self.total_regret[copy] += regret
        if self.recording:
            self.log._add(played, best, regret, slack)
