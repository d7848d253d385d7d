"""An agent needs `act` and `update`. It gets the problem first, and the run's seed if it asks for one."""

import numpy as np


class ExploreFirst:
    """Plays at random for `rounds` rounds, and from then on the arms whose sets paid most."""

    def __init__(self, problem, seed, rounds=200):
        self.k, self.rounds_left, self.rng = problem.k, rounds, np.random.default_rng(seed)
        self.paid, self.plays = np.zeros(problem.n), np.zeros(problem.n)

    def act(self, available):
        scores = self.rng.random(len(available)) if self.rounds_left else self.paid / np.maximum(self.plays, 1)
        action = np.zeros_like(available)
        action[np.argsort(np.where(available, -scores, np.inf))[: self.k]] = 1
        return action & available

    def update(self, info):
        if self.rounds_left:
            self.rounds_left -= 1
            self.plays += info["played"]
            self.paid += info["played"] * info["value"]
