"""What a service's engineer may write, and what must come of it."""

import math

import numpy as np
import pandas as pd
import pytest

import kmax_agents


def live(names=(1, 2, 3), name="thompson", **options):
    return kmax_agents.make(name, names=names, **{"k": 2, "seed": 0, "range": (0, 5000)} | options)


@pytest.mark.parametrize("names", [(1, 2), (1, 2, 3)])
def test_outcomes_in_the_order_of_played_are_not_credited_in_the_order_of_the_names(names):
    agent = live(names, feedback="semi-bandit")
    with pytest.raises(ValueError, match=r"dict\(zip\(played"):
        agent.update({"played": [2, 1], "outcomes": [30, 400]})
    agent.update({"played": [1, 2], "outcomes": [400, 30, 0][: len(names)]})
    assert agent.estimates()["mean"].tolist()[:2] == [400, 30]


def test_an_id_that_a_float_has_rounded_is_not_taken_for_its_neighbour():
    names = [2**60 + 1, 2**60]
    log = pd.DataFrame({"played": [names] * 2, "winner": [names[0], None], "value": [3, None]})
    with pytest.raises(ValueError, match="lost its last digits"):
        live(names).warm_start(log)
    log["winner"] = pd.array([names[0], None], "Int64")
    assert live(names).warm_start(log).estimates()["wins"].tolist() == [1, 0]


@pytest.mark.parametrize("names", [(1, 2, 3), ("a", "b", "c")])
def test_a_list_of_bools_says_what_is_available(names):
    assert live(names).pick(available=[False, True, True]) == list(names[1:])


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_a_duration_is_no_number(unit):
    with pytest.raises(ValueError, match="must be a number"):
        live().update({"played": [1, 2], "winner": 1, "value": np.timedelta64(3, unit)})


@pytest.mark.parametrize(("names", "retired"), [([1, 2], 9), (["a", "b"], "z")])
def test_the_advice_on_a_retired_arm_in_a_log_works(names, retired):
    agent, log = live(names), [{"played": [names[0], retired], "winner": names[0], "value": 30}]
    with pytest.raises(ValueError, match="add it, and remove it after"):
        agent.warm_start(log)
    agent.add_arms([retired])
    agent.warm_start(log).remove_arms([retired])
    assert agent.estimates()["wins"].tolist() == [1, 0]


def test_a_log_with_its_own_headers_is_told_so():
    with pytest.raises(ValueError, match=r"rename its columns \(asked, ms\)"):
        live().warm_start(pd.DataFrame({"asked": [[1, 2]], "ms": [30]}))


@pytest.mark.parametrize(("typed", "meant"), [("lower_is_beter", "lower_is_better"), ("stationery", "stationary")])
def test_a_misspelt_live_keyword_is_named(typed, meant):
    with pytest.raises(TypeError, match=f"Did you mean '{meant}'"):
        live(**{typed: True})
    assert live(None, n=2).pick() == ["0", "1"]


@pytest.mark.parametrize("name", ["thompson", "lin-ucb"])
def test_a_recommendation_follows_the_context_and_claims_no_value(name):
    """Each arm pays 4,000 in its own context and 1,000 in the other, so neither is worth what it was seen to pay."""
    agent, twin = (live((0, 1), name, k=1, context_size=1) for _ in range(2))
    for side in np.random.default_rng(0).integers(2, size=400).tolist():
        agent.recommend(context=[1 - side])
        played = agent.pick(context=[side])
        assert played == twin.pick(context=[side])
        for each in (agent, twin):
            value = 4000 if played == [side] else 1000
            each.update({"played": played, "winner": played[0], "value": value, "played_context": [side]})
    assert [agent.recommend(context=[side]).arms for side in (0, 1)] == [[0], [1]]
    assert math.isnan(agent.recommend().value)
    assert len(agent.recommend().arms) == 1


@pytest.mark.parametrize("promises", [{}, {"stationary": True}])
def test_an_arm_that_always_loses_is_estimated_from_the_outcomes_that_it_showed(promises, tmp_path):
    agent = live(feedback="semi-bandit", lower_is_better=True, **promises)
    for slow in [200, 300, 400, None] * 32:
        agent.update({"outcomes": {1: 40, 2: slow}})
    agent.add_arms([4])
    agent.remove_arms([3])
    agent.save(tmp_path / "agent.npz")
    table = kmax_agents.load(tmp_path / "agent.npz").estimates()[["mean", "p", "value"]]
    np.testing.assert_allclose(table, [[40, 1, 40], [1475, 0.75, 300], [np.nan] * 3])
