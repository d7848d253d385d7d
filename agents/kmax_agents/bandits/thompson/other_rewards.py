"""The models for the second-max, the soft-max, cascades and a user's own function of the outcomes."""

import dataclasses
from collections.abc import Callable

import numpy as np

from kmax_agents.bandits.thompson.audit import Audit
from kmax_agents.bandits.thompson.blanks import AnySize, WithBlanks
from kmax_agents.bandits.thompson.cascade import CascadeSampling
from kmax_agents.bandits.thompson.likelihoods import CascadeLikelihood, Likelihood, SecondMaxLikelihood
from kmax_agents.bandits.thompson.linear import LinearSampling
from kmax_agents.bandits.thompson.listing import BlindListing, Listing
from kmax_agents.bandits.thompson.lists import MOST_ARMS
from kmax_agents.bandits.thompson.many import ManyOutcomeSampling
from kmax_agents.bandits.thompson.model import Model
from kmax_agents.bandits.thompson.outcomes import OutcomeSampling
from kmax_agents.bandits.thompson.picture import Picture
from kmax_agents.bandits.thompson.race import SoftMaxLikelihood
from kmax_gym.compiled.arrays import Floats
from kmax_gym.oracles.objective import Objective
from kmax_gym.problem import Problem
from kmax_gym.rewards.formula import FormulaReward
from kmax_gym.rewards.gumbel import TabulatedRace
from kmax_gym.rewards.joint import Enumerated
from kmax_gym.rewards.objectives import Formula
from kmax_gym.rewards.ranks import RankSum, is_rank_sum, rank_weights
from kmax_gym.rewards.second import TwoPass
from kmax_gym.sets import count_up_to

_ATOMS = 5
_PAIRS_MISFIT, _ADDITIVE_MISFIT, _FORMULA_MISFIT = 0.8, 1.0, 0.5  # see `Trust`
_FEW_SETS = 200
_COLDEST = 0.02  # a colder soft-max is pictured with its outcomes spread out, as far as they fit in [0, 1]
_MOST_JOINT_OUTCOMES = 64
_TRIAL_ROUNDS = 128
_FEW_ARMS = 40


def _sampling(problem: Problem, likelihood: Likelihood, picture: Picture, objective: Objective) -> OutcomeSampling:
    return (OutcomeSampling if problem.n <= _FEW_ARMS else ManyOutcomeSampling)(problem, likelihood, picture, objective)


def _audit(problem: Problem, model: Model, trusted: bool) -> Audit:
    """Where a smaller set can be the best, the audit has blanks among its arms, which `_playable` takes out again."""
    if not problem.at_most or problem.reward_model.monotone:
        return Audit(problem, model, trusted)
    widened = dataclasses.replace(problem, n=problem.n + problem.k)
    audit = Audit(widened, WithBlanks(widened, model), trusted)
    audit.judge.rivals.weight *= problem.k  # the blanks are alike, so they make the rivals seem more than they are
    return audit


def _playable(problem: Problem, audit: Audit) -> Model:
    return AnySize(problem, audit, audit.model) if isinstance(audit.model, WithBlanks) else audit


def _audited(problem: Problem, model: Model) -> Audit:
    return _audit(problem, model, trusted=problem.independent and problem.feedback != "full-bandit")


def _wary_of_pairs(audit: Audit) -> Audit:
    """Where arms gain from each other, a set can be far better than its arms are elsewhere, so only it can tell.

    Under the second-max, two copies of an arm pay with its chance p, and two independent ones with p squared.
    Where sets are few, all are cheap to try, so one that started unluckily is tried again sooner.
    """
    audit.judge.trust.misfit = _PAIRS_MISFIT
    audit.judge.rivals.weight *= max(_FEW_SETS / count_up_to(_FEW_SETS, audit.n, [audit.k]), 1.0)
    return audit


def _second_max(problem: Problem) -> Model:
    picture = Picture(problem.n, _ATOMS)
    audit = _audited(problem, _sampling(problem, SecondMaxLikelihood(problem), picture, TwoPass(picture.arms)))
    return audit if problem.independent else _wary_of_pairs(audit)


def _soft_max(problem: Problem) -> Model:
    temperature, picture = problem.reward.temperature, Picture(problem.n, _ATOMS)
    race = TabulatedRace(picture.arms, problem.k, max(temperature, _COLDEST))
    model = _sampling(problem, SoftMaxLikelihood(problem, temperature), picture, race)
    model.zoom = race.temperature / temperature
    model.counts.reads_outcomes &= problem.independent  # for the reason that `Reading` gives
    return _playable(problem, _audited(problem, model))


def _blind_cascade(problem: Problem) -> Model:
    picture, likelihood = Picture(problem.n, _ATOMS), CascadeLikelihood(problem)
    blind = _sampling(problem, likelihood, picture, RankSum(picture.arms, np.ones(1)))
    if problem.n > MOST_ARMS:
        return Listing(problem, _audited(problem, blind), blind.paying, blind.plays)
    listing = BlindListing(problem, _audited(problem, blind), blind.plays)
    likelihood.claim, likelihood.value = listing.valuation.claim, listing.value
    return listing


def _cascade(problem: Problem) -> Model:
    if problem.feedback == "full-bandit":
        return _blind_cascade(problem)
    model = CascadeSampling(problem)
    return Listing(problem, model if problem.independent else _audited(problem, model), model.value, model.trials)


def _own(problem: Problem) -> Model:
    """Only the outcomes themselves can be traced to arms. Without them, the model is additive."""
    reward = problem.reward_model
    if not isinstance(reward, FormulaReward):
        return _playable(problem, _additive(problem))
    formula = reward.formula(problem)
    weights = rank_weights(formula, problem.k)
    audit = _of_outcomes(problem, formula, weights) if problem.feedback == "semi-bandit" else _additive(problem)
    gains_grow = (np.diff(weights) > 1e-9 * np.abs(weights).max()).any()
    return _playable(problem, _wary_of_pairs(audit) if gains_grow and not audit.judge.trust.trusted else audit)


def _additive(problem: Problem) -> Audit:
    linear = LinearSampling(problem)
    linear.top.at_most = problem.at_most and not problem.reward_model.monotone
    audit = _audit(problem, linear, trusted=False)
    audit.judge.trust.misfit = _ADDITIVE_MISFIT
    return audit


def _of_outcomes(problem: Problem, formula: Formula, weights: Floats) -> Audit:
    """A set with too many joint outcomes is pictured by the sum by rank that is nearest to the formula."""
    k = problem.k
    atoms = min(int(_MOST_JOINT_OUTCOMES ** (1 / k) + 1e-9) - 1, _ATOMS)
    exact = is_rank_sum(formula, k, problem.volatile or problem.at_most, np.ones(1), _TRIAL_ROUNDS)
    by_rank = exact or not atoms
    picture = Picture(problem.n, _ATOMS if by_rank else atoms)
    objective = RankSum(picture.arms, weights) if by_rank else Enumerated(picture.arms, formula, k, 1)
    model = _sampling(problem, Likelihood(problem), picture, objective)
    model.two_sided = not (problem.reward_model.monotone or (weights >= 0).all())
    audit = _audit(problem, model, trusted=problem.independent and (exact or atoms > 2))
    audit.judge.trust.misfit = 0.0 if exact or problem.independent else _FORMULA_MISFIT
    return audit


MODELS: dict[str, Callable[[Problem], Model]] = {
    "second-max": _second_max,
    "soft-max": _soft_max,
    "cascade": _cascade,
    "own": _own,
}
