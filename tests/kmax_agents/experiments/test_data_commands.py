import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from kmax_agents.experiments.cli import main
from kmax_gym import Instance, Scale

# The first two arms have the best means and pay together. The third pays when they do not.
SCORES = "task,=1+1,[red]<b>,$x_$\np,8,6,0\nq,8,6,0\nr,0,0,10\ns,0,0,0\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line beside scores.csv. Return what it printed, or the message that it stopped with."""
    monkeypatch.chdir(tmp_path)
    Path("scores.csv").write_text(SCORES)

    def run(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["kmax-gym", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return run


def test_from_a_file_to_the_best_set(command):
    assert "3: '=1+1', '[red]<b>', '$x_$'" in command("import scores.csv")
    assert command("solve scores.npz -k 2").splitlines() == [
        "3 binary arms, replayed from 4 rows; 0 is outcome 0 and 10 is outcome 1",
        "",
        "arm   mean      contribution (reward lost without it)",
        "=1+1  0.400000  0.400000",
        "$x_$  0.250000  0.250000",
        "",
        "expected reward  0.6500000000  (6.5 in the data's units)",
        "upper bound      0.6500000000  (proved best)",
        "the 2 best means give 0.4000000000: =1+1, [red]<b>",
    ]


def test_an_env_takes_the_file_and_shows_the_names(command):
    command("import scores.csv --out arms.kmax")
    env = gym.make("KMax-ValueIndex-v0", instance="arms.kmax", k=2, render_mode="ansi")
    env.reset(seed=0)
    assert env.step([1, 1, 0])[4]["regret"] == pytest.approx(0.65 - 0.4)
    assert all(name in env.render() for name in ("=1+1", "[red]<b>", "$x_$"))


def test_independent_arms(command):
    command("import scores.csv")
    command("import scores.csv --independent --out apart.npz")
    assert command("solve apart.npz -k 2") == command("solve --instance scores.npz --k 2 --independent")
    assert "expected reward  0.5500000000" in command("solve apart.npz -k 2")


def test_options_reach_the_readers(command):
    Path("log.txt").write_bytes("title, May\nx\té\t1,0\nx\té\t3,0\ny\té\t?\ny\tz\t9\nsum\t\t\n".encode("cp1252"))
    layout = r"--sep \t --decimal , --encoding cp1252 --no-header --skip-rows 1 --skip-footer 1"
    command(f"import log.txt --user 0 --top 1 --repeats mean --range 0 10 --missing ? --lower-is-better {layout}")
    assert Instance.load("log.npz") == Instance.replay([[0.8], [0]], ["é"], Scale(10, 0))
    command("import scores.csv --columns 1..3 --exclude [RED]<b>")
    assert Instance.load("scores.npz").names == ("=1+1", "$x_$")


def test_solve_takes_presets_and_available_arms(command):
    assert "expected reward  0.7375000000" in command("solve D1")
    printed = command("solve D1 --available 0,8")
    assert "expected reward  0.4650000000" in printed
    assert "the 2 best means give 0.4650000000: 8, 0" in printed


@pytest.mark.parametrize("options", ["--method greedy", "--method exact --max-nodes 1"])
def test_solve_says_when_the_set_is_not_proved_best(command, options):
    Instance.replay(np.random.default_rng(0).random((40, 30))).save("hard.npz")
    assert "NOT proved best" in command(f"solve hard.npz -k 4 {options}")
    assert "(proved best)" in command("solve hard.npz -k 4")


def test_a_name_cannot_steer_the_terminal(command):
    Path("scores.csv").write_text("\x1b[2Ja,b\n1,0\n")
    for line in ("import scores.csv", "solve scores.npz -k 1"):
        printed = command(line)
        assert "\x1b" not in printed
        assert r"\x1b[2Ja" in printed


def test_import_replaces_only_an_earlier_import(command):
    Path("link.csv").symlink_to("scores.csv")
    Path("notes.txt").write_text("mine")
    assert "is the input file" in command("import scores.csv --out link.csv", fails=True)
    assert "is not an instance file" in command("import scores.csv --out notes.txt", fails=True)
    assert (Path("scores.csv").read_text(), Path("notes.txt").read_text()) == (SCORES, "mine")
    command("import scores.csv")
    command("import scores.csv --columns 1")
    command("import scores.csv --range 0 1", fails=True)
    assert Instance.load("scores.npz").names == ("=1+1",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import absent.csv", "absent.csv"),
        ("import .", "folder"),
        ("import scores.csv --out absent/out.npz", "absent/out.npz"),
        ("import scores.csv --top 2 --columns 1", "not a log"),
        ("solve", "give one instance"),
        ("solve scores.csv", "kmax-gym import"),
        ("solve D1 -k 10", "k must be"),
        ("solve D1 --available 0,99", "unknown arm '99'"),
        ("solve D1 --method gredy", "Did you mean 'greedy'"),
        ("solve D1 --eps 0.1", "ptas"),
    ],
)
def test_a_mistake_gets_one_message(command, line, message):
    assert message in command(line, fails=True)


def test_pandas_loads_only_on_use_and_any_terminal_will_do(tmp_path, child_environment):
    (tmp_path / "t.csv").write_text("Amélie\n1\n", encoding="utf-8")
    code = "import sys; from kmax_agents.experiments.cli import main; assert 'pandas' not in sys.modules; main()"
    environment = child_environment | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([sys.executable, "-c", code, "import", tmp_path / "t.csv"], env=environment)
    assert rb"Am\xe9lie" in printed
