"""Logs what a bandit researcher watches, which SB3's own logs leave out."""

from stable_baselines3.common.callbacks import BaseCallback

from kmax_gym import checks
from kmax_gym.oracles.oracle import TOLERANCE


class RegretCallback(BaseCallback):
    """Writes to the model's logger, and so to TensorBoard, about `every` steps and at the end.

    `kmax/total_regret` and `kmax/total_regret_slack` are sums over all steps of all copies.
    `kmax/regret_per_round`, `kmax/optimal_share` and `kmax/repaired_share` are means since the last entry.
    """

    def __init__(self, every: int = 1000) -> None:
        super().__init__()
        self.every = checks.whole("every", every, 1, checks.MAX_HORIZON)
        self.total_regret = self.total_regret_slack = self._regret = 0.0
        self._rounds = self._optimal = self._repaired = 0

    def _on_training_start(self) -> None:
        if self.model.num_timesteps == 0:
            self.total_regret = self.total_regret_slack = 0.0

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "regret" not in info:
                raise ValueError("RegretCallback needs a KMax env, whose info has the key 'regret'")
            self._regret += info["regret"]
            self.total_regret_slack += info["regret_slack"]
            self._optimal += info["regret"] <= TOLERANCE
            self._repaired += info["repaired"]
            self._rounds += 1
        if self._rounds >= self.every:
            self._write()
        return True

    def _on_training_end(self) -> None:
        if self._rounds:
            self._write()

    def _write(self) -> None:
        self.total_regret += self._regret
        self.logger.record("kmax/total_regret", self.total_regret)
        self.logger.record("kmax/total_regret_slack", self.total_regret_slack)
        self.logger.record("kmax/regret_per_round", self._regret / self._rounds)
        self.logger.record("kmax/optimal_share", self._optimal / self._rounds)
        self.logger.record("kmax/repaired_share", self._repaired / self._rounds)
        self.logger.dump(self.num_timesteps)  # off-policy algorithms would wait for the end of four episodes
        self._regret = 0.0
        self._rounds = self._optimal = self._repaired = 0
