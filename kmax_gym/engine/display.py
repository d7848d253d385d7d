"""The observation and the info, made from the feedback alone."""

import numpy as np

from kmax_gym.compiled.arrays import Float32Rows, FloatRows, Floats, IndexRows, IntRows, Ints, Mask, MaskRows, unsigned
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.history import HistoryFeatures
from kmax_gym.engine.layout import Layout
from kmax_gym.rules import Rules


class Display(Struct):
    """What each copy shows, a row of each array for each. The fields that end in `_at` are columns of the layout."""

    feedback: Feedback
    history: HistoryFeatures
    has_history: bool
    played_at: int
    outcomes_at: int
    reward_at: int
    context_at: int
    shown: IndexRows  # how many arms the rows show as played, then those arms

    observation: Float32Rows
    played: MaskRows
    outcomes: FloatRows
    lists: IntRows
    value: Floats
    winner: Ints

    def __init__(self, rules: Rules, layout: Layout, feedback: Feedback, ordered: bool, copies: int) -> None:
        self.layout, self.feedback = layout, feedback
        self.history, self.has_history = HistoryFeatures(rules, layout, copies), layout.history
        starts = map(layout.start, ("played", "outcomes", "reward", "context"))
        self.played_at, self.outcomes_at, self.reward_at, self.context_at = starts
        self.shown, self.played = np.zeros((copies, 1 + rules.k), np.uint32), np.zeros((copies, rules.n), np.int8)
        self.outcomes = np.zeros((copies, len(feedback.outcomes)))
        self.lists = np.zeros((copies, rules.k * ordered), np.int64)
        self.value, self.winner = np.zeros(copies), np.zeros(copies, np.int64)
        self.observation = np.zeros((copies, layout.size), np.float32)
        self.observation[:, layout.parts["available"]] = 1

    @kernel
    def clear(self, copy: int) -> None:
        """Show that no round has been played."""
        self.feedback.size, self.feedback.value, self.feedback.winner = 0, 0.0, -1
        self._show_last_round(copy)
        if self.has_history:
            self.history._clear(copy, self.observation)

    @kernel
    def add(self, copy: int, t: int) -> None:
        """Show `feedback`, which is that of round `t`, counting from 1."""
        self._add(copy, t)

    @kernel
    def _add(self, copy: int, t: int) -> None:
        self._show_last_round(copy)
        if self.has_history:
            self.history._add(copy, t, self.feedback, self.observation)

    @kernel
    def _show_last_round(self, copy: int) -> None:
        feedback, row, played, shown = self.feedback, self.observation[copy], self.played[copy], self.shown[copy]
        played_at, outcomes_at = unsigned(self.played_at), unsigned(self.outcomes_at)
        for place in range(shown[0]):
            slot = shown[1 + place]
            row[played_at + slot], row[outcomes_at + slot], played[slot] = 0.0, 0.0, 0
            if feedback.shows_outcomes:
                self.outcomes[copy, slot] = 0.0
        shown[0] = feedback.size
        for place in range(feedback.size):
            slot = shown[1 + place] = feedback.arms[place]
            row[played_at + slot], played[slot] = 1.0, 1
            if feedback.shows_outcomes:
                row[outcomes_at + slot] = self.outcomes[copy, slot] = feedback.outcomes[place]
        if not feedback.shows_outcomes:  # the reward stands in for the winner's, and a user's may lie outside [0, 1]
            won = min(max(0.0, feedback.value * (feedback.winner >= 0)), 1.0)
            row[outcomes_at + unsigned(max(feedback.winner, 0))] = won
        for place in range(self.lists.shape[1]):
            self.lists[copy, place] = np.int64(feedback.arms[place]) if place < feedback.size else -1
        row[unsigned(self.reward_at)] = self.value[copy] = feedback.value
        self.winner[copy] = feedback.winner

    @kernel
    def _show_mask(self, copy: int, available: Mask) -> None:
        row = self.observation[copy]
        for slot in range(len(available)):
            row[slot] = available[slot]

    @kernel
    def _show_context(self, copy: int, scaled: Floats) -> None:
        row = self.observation[copy, self.context_at :]
        for place in range(len(scaled)):
            row[place] = scaled[place]
