import gymnasium as gym
import pandas as pd
import pytest

from kmax_gym import Instance, read_schedule

INSTANCE = Instance.binary([0.5] * 3, [1, 0.5, 0.2], ["Café", "b", "c"])
MASKS = [[1, 0, 1], [0, 0, 0], [1, 1, 0]]
CLEAN = "Café,b,c\n1,0,1\n0,0,0\n1,1,0\n"


def masks_seen(availability, rounds=3):
    env = gym.make("KMax-ValueIndex-v0", instance=INSTANCE, k=1, horizon=rounds, availability=availability)
    infos = [env.reset(seed=0)[1], *(env.step([1, 0, 0])[4] for _ in range(rounds - 1))]
    return [info["available"].tolist() for info in infos]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n;;\r\n"),
        "Opening days\nround, C ,CAFE\u0301,B\n1,1,1,0\n2,0,0,0\n3,0,1,1\n",
        ",Café,b,c\n0,True,False,True\n1,False,False,False\n2,True,True,False\n",
        "date,Café,b,c\n2024-01-01,1.0,0.0,1.0\n2024-01-02,0,0,0\n2024-01-03,yes,yes,no\n",
    ],
)
def test_a_file_sets_the_masks_by_name(saved, content):
    assert masks_seen(read_schedule(saved(content))) == MASKS


def test_availability_takes_a_path(saved):
    path = saved(CLEAN)
    assert masks_seen(path) == masks_seen(str(path)) == MASKS
    assert masks_seen({"process": "schedule", "rows": str(path), "repeat": True}, 6) == MASKS * 2
    with pytest.raises(FileNotFoundError):
        masks_seen(path.with_name("absent.csv"))
    with pytest.raises(ValueError, match="pass a number"):
        masks_seen("0.7")


def test_columns_without_names_go_in_order(saved):
    path = saved(CLEAN.partition("\n")[2])
    with pytest.raises(ValueError, match="header=False"):
        read_schedule(path)
    assert masks_seen(read_schedule(path, header=False, repeat=True), 6) == MASKS * 2
    assert masks_seen(read_schedule(pd.DataFrame(MASKS).astype(bool))) == MASKS


def test_numbers_in_the_header_are_matched_to_arms_of_those_names(saved):
    schedule = read_schedule(saved("round,0,1,2\n5,1,0,0\n"))
    assert schedule.compile(["2", "0", "1"], 1).rows.tolist() == [[0, 1, 0]]
    assert schedule.compile(["a", "b", "c"], 1).rows.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,,0\n", "row 5, column 'b' has no value"),
        (CLEAN + "1,2,0\n", "row 5, column 'b' has 2"),
        (CLEAN + "1,x,0\n", "'x' in row 5.*0 or 1"),
        (CLEAN + "1,0\n", "row 5 has 2 cells"),
        (CLEAN.replace("b", "d"), "column for the arm 'b'"),
    ],
)
def test_a_bad_schedule_names_its_cause(saved, content, message):
    with pytest.raises(ValueError, match=message):
        masks_seen(read_schedule(saved(content)))
