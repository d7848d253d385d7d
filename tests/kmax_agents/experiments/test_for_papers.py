"""Sweeps and stored runs from Python, checkpoints, and the tables and figures that go into a paper."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from command_line import kmax_gym, run, stored
from kmax_agents import AGENTS, compare, load_results
from kmax_agents.experiments.output import styles
from kmax_agents.experiments.output.plays import shares_in
from kmax_gym import TRAINING_SEED, VALIDATION_SEED
from kmax_gym.availability import Markov
from own_agents import Coin, Faulty


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def results():
    agents = {"optimal": "optimal", "random": "random", "ε_1": "cucb", "dart": "dart"}
    return compare(agents, seeds=4, horizon=3000, sweep={"instance": ["D1", "D3"], "k": range(2, 5)})


def looks(figure):
    (legend,) = figure.legends
    return {
        t.get_text(): (h.get_color(), h.get_linestyle())
        for t, h in zip(legend.texts, legend.legend_handles, strict=True)
    }


def test_a_sweep_is_its_settings_one_by_one():
    sweep = {"env": ["KMax-ValueIndex-v0", "KMax-SemiBandit-v0"], "availability.leave": np.array([0.1, 0.4])}
    swept = compare("cucb", seeds=3, horizon=100, availability=Markov(0.9, 0.5), sweep=sweep)
    alone = compare("cucb", "KMax-SemiBandit-v0", 3, horizon=100, availability="markov(leave=0.4, rejoin=0.5)")
    assert len(swept.table) == 4
    assert swept.where(**{"availability.leave": 0.4}).table.regret_mean.tolist() == [alone.table.regret_mean[0]] * 2
    with pytest.raises(ValueError, match="both fixed and swept"):
        compare("cucb", k=2, sweep={"k": [2, 3]})


def test_compare_stores_resumes_and_reports_as_the_command_does():
    run("out", "--agents", "cucb", "--horizon", 50, "--seeds", 5)
    before = stored(Path("out"))
    results = compare(["cucb", "random"], seeds=3, horizon=50, out="out")
    assert len(stored(Path("out"))) == 8
    assert len(stored(Path("out")).merge(before)) == 5
    assert results.runs.regret.tolist() == compare(["cucb", "random"], seeds=3, horizon=50).runs.regret.tolist()
    assert all(Path("out", name).exists() for name in ("summary.csv", "report.html", "figures/regret.pdf"))
    for shares in shares_in(results, results.table.setting_key[0]).by_agent.values():
        assert shares.sum(axis=0) == pytest.approx(3)


def test_with_out_a_failing_run_raises_after_the_rest_are_stored():
    with pytest.raises(RuntimeError, match="seed two is unlucky"):
        compare([Faulty, "cucb"], seeds=4, horizon=5, workers=1, out="out")
    assert load_results("out").table.seeds.tolist() == [3, 4]


def test_named_seeds_start_on_other_instances_than_those_reported():
    def instances(first):
        env = gym.make("KMax-Meta-ValueIndex-v0")
        return {env.reset(seed=first + seed) and env.unwrapped.instance for seed in range(50)}

    assert len(instances(0) | instances(VALIDATION_SEED) | instances(TRAINING_SEED)) == 150
    run("out", "--agents", "random", "--horizon", 5, "--seeds", 2, "--first-seed", "validation")
    tuned = compare("random", seeds=2, horizon=5, first_seed="validation")
    assert stored(Path("out")).seed.tolist() == tuned.runs.seed.tolist() == [VALIDATION_SEED, VALIDATION_SEED + 1]


def test_checkpoints_stand_as_one_agent():
    members = [(Coin, {"chance": chance}) for chance in (0.1, 0.5, 0.9)]
    results = compare({"mine": members, "one": members[1], "cucb": "cucb"}, seeds=6, horizon=100)
    apart = compare(members, seeds=6, horizon=100).table
    row = results.table.iloc[0]
    assert results.table[["agent", "seeds", "checkpoints"]].to_numpy().tolist()[:2] == [["mine", 6, 3], ["one", 6, 1]]
    assert results.table.regret_mean[:2].tolist() == pytest.approx([apart.regret_mean.mean(), apart.regret_mean[1]])
    assert row.regret_mean - row.regret_ci_low > 4.30 * apart.regret_mean.sem()
    curve = results.curves([row.setting_key])[row.setting_key, row.agent_key]
    assert np.array(curve)[1:, -1] == pytest.approx([row.regret_mean, row.regret_ci_low, row.regret_ci_high])
    assert results.paired.difference_mean[1] == pytest.approx(row.regret_mean - results.table.regret_mean[2])
    assert shares_in(results, row.setting_key).by_agent["mine"].sum(axis=0) == pytest.approx(3)


def test_checkpoints_in_a_file_start_beside_it_resume_one_by_one_and_go_by_their_names():
    Path("paper").mkdir()
    for name, chance in (("a", "0.2"), ("b", "0.6"), ("c", "0.9")):
        Path(f"paper/{name}.txt").write_text(chance)
    for names, expected in (("ab", "0 stored"), ("abc", "4 stored")):
        listed = [f"own_agents:Saved(file={name}.txt)" for name in names]
        Path("paper/it.toml").write_text(f"horizon = 5\nseeds = 2\nagents = [{{label = '{names}', name = {listed}}}]")
        assert expected in run("out", "paper/it.toml", "--workers", 1, "--report").err
    assert pd.read_csv("out/summary.csv")[["agent", "checkpoints"]].to_numpy().tolist() == [["ab", 2], ["abc", 3]]
    assert "own_agents:Saved(file=c.txt)" in Path("out/report.html").read_text()


def test_agents_and_settings_that_print_alike_are_numbered():
    masks = [lambda history: np.ones(9), lambda history: np.arange(9) < 5]
    agents = [lambda problem, seed: Coin(problem, seed, 0.1), lambda problem, seed: Coin(problem, seed, 0.9)]
    table = compare(agents, seeds=1, horizon=5, sweep={"availability": masks}).table
    assert table.agent.unique().tolist() == table.availability.unique().tolist() == ["<lambda>", "<lambda> #2"]


def test_only_stored_results_of_other_contents_are_pointed_out(capsys):
    alike = [{"p": [0.5] * 10 + [last], "v": [1] * 11} for last in (0.1, 0.2)]
    for _ in range(2):
        table = compare(["random"], seeds=1, horizon=5, sweep={"instance": alike}, out="out", workers=1).table
        assert table.instance[1] == table.instance[0] + " #2"
        assert "holds results" not in capsys.readouterr().err
    compare(["random"], seeds=1, horizon=5, instance=alike[1], out="out", workers=1)
    assert "holds results" in capsys.readouterr().err


def test_long_latex_headings_take_several_lines_so_that_settings_share_a_table():
    ids = ["KMax-ValueIndex-v0", "KMax-Volatile-ValueIndex-v0", "KMax-Meta-ValueIndex-v0"]
    text = compare(["random"], seeds=2, horizon=5, sweep={"env": ids}).latex()
    assert text.count(r"\begin{tabular}") == text.count(r"\begin{tabular}{lrrr}") == 1
    assert r"\shortstack[r]{volatile \\ value-index, D1, \\ availability = 0.7}" in text


def test_the_latex_table_has_agents_by_settings_with_the_best_in_bold(results):
    text, table = results.latex(), results.table
    rows = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if " & " in line]
    assert text.count(r"\begin{tabular}{lrrr}") == 2
    assert rows[0] == ["agent", "D1, k = 2", "D1, k = 3", "D1, k = 4"]
    assert [row[0] for row in rows[1:5]] == ["optimal", "random", r"$\epsilon$\_1", "dart"]
    assert text.count(r"\textbf") == 6
    best = table[(table.k == 3) & (table.agent == "ε_1")].regret_mean.iloc[0]
    assert rows[3][2].startswith(rf"\textbf{{{best:.1f} [")


def test_an_agent_keeps_its_look_under_any_filter_order_label_or_company(results):
    usual, chosen = looks(results.plot()), looks(results.select({"DART": "dart", "ours": "ε_1"}).plot())
    assert list(chosen.items()) == [("DART", usual["dart"]), ("ours", usual["ε_1"])]
    first, second = (looks(compare(each, seeds=2, horizon=5).plot()) for each in ([Coin, "cucb"], ["dart", Coin]))
    assert (first["cucb"], first["Coin"]) == (usual["ε_1"], second["Coin"])
    crowd = styles.styles_for({name: name for name in [*AGENTS, *(f"mine({each})" for each in range(20))]})
    assert len({style[:2] for style in crowd.values()}) == len(crowd)


def test_panels_share_a_scale_that_is_logarithmic_where_one_agent_flattens_the_rest(results):
    def scales(chosen, **options):
        (found,) = {(axes.get_yscale(), axes.get_ylim()) for axes in chosen.plot(**options).axes}
        assert found[1][0] <= chosen.table.regret_mean.min()
        assert chosen.table.regret_ci_high.max() <= found[1][1]
        return found[0]

    assert scales(results.select(["random", "ε_1"])) == "log"
    assert scales(results.select(["optimal", "random", "ε_1"])) == "symlog"
    assert scales(results.select(["random", "dart"])) == scales(results, scale="linear") == "linear"
    assert scales(results.approximation(0.9), scale="log") == "symlog"
    assert len({axes.get_ylim() for axes in results.plot(scale="free").axes}) == 6


def test_the_command_filters_orders_and_renames_agents():
    run(
        "out",
        "--agents",
        "cucb,random,cucb(oracle=greedy)",
        "--horizon",
        20,
        "--seeds",
        2,
        "--instance",
        "binary",
        "--sweep",
        "instance.n=4,5",
    )
    assert kmax_gym("report", "out", "--agents", "cucb(oracle=greedy),Ours=cucb", "--where", "instance.n=5").status == 0
    table = pd.read_csv("out/tables/summary.csv")
    assert table[["n", "agent"]].to_numpy().tolist() == [[5, "cucb(oracle=greedy)"], [5, "Ours"]]
    assert "Did you mean 'cucb'" in kmax_gym("report", "out", "--agents", "cubc").err
