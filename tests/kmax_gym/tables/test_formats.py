import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from kmax_gym import Instance, Scale, read_impressions, read_ratings, read_table
from kmax_gym.tables.sources import read_frame

FRAME = pd.DataFrame({"task": ["p", "q", "r"], "Café": [0.1 + 0.2, 1, 0], "007": [np.nan, 0.25, 0.5]})
EXPECTED = Instance.replay(FRAME.iloc[:, 1:].fillna(0))
CSV = FRAME.to_csv(index=False).encode()
GZIPPED = gzip.compress(CSV, mtime=0)  # the bytes go into test ids, which parallel workers must agree on
ARFF = "@relation r\n@attribute task string\n@attribute 'Café' real\n@attribute 007 numeric\n@data\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", GZIPPED),
        ("t.TSV.BZ2", bz2.compress(CSV.replace(b",", b"\t"))),
        ("t.xz", lzma.compress(CSV)),
        ("t.arff", ARFF + f"'p, 1%',{0.1 + 0.2},?\n% note\n{{0 q, 1 1, 2 0.25}}\nr,0,0.5\n%\n"),
        ("t.jsonl", f'{{"Café": {0.1 + 0.2}}}\n\n{{"Café": true, "007": 0.25}}\n{{"007": "0.5", "Café": 0, "x": [1]}}'),
        ("t.json", f'[{{"Café": {0.1 + 0.2}, "007": null}}, {{"Café": 1, "007": 0.25}}, {{"Café": 0, "007": 0.5}}]'),
    ],
)
def test_the_suffix_chooses_the_format(saved, name, content):
    assert read_table(saved(content, name)) == EXPECTED


def test_a_zip_file_must_hold_one_table(tmp_path):
    FRAME.to_csv(path := tmp_path / "t.zip", index=False)
    assert read_table(path) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_table(path)


def test_a_workbook_with_a_title_a_margin_and_several_sheets(tmp_path):
    frame, accounts = FRAME.round(2), []
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="Cover", index=False)
        frame.to_excel(book, sheet_name="May", startrow=2, startcol=1, index=False)
        book.sheets["May"]["B1"] = "Results, in short"
        frame.iloc[:2].to_excel(book, sheet_name="June")
    assert read_table(path, report=accounts.append) == read_table(frame)
    assert "the sheet 'May' of 'Cover', 'May', 'June'" in str(accounts[0])
    assert read_table(path, sheet="June") == read_table(path, sheet=2) == read_table(frame.iloc[:2])
    with pytest.raises(ValueError, match="Did you mean 'June'"):
        read_table(path, sheet="Juni")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", '{"meta": {"step": 1}, "data": [0, 1]}', "JSON .* is not a table"),
        ("t.json", '{\n "a": [0, 1]\n}', "JSON .* is not a table"),
        ("t.jsonl", '{"a": 1}\n{"a": ', "JSON .* is not a table"),
        ("t.arff", ARFF + "p,1\n", "ARFF"),
        ("t.csv.gz", CSV, r"cannot be read as a \.gz"),
        ("t.csv.gz", GZIPPED[:-12], r"cannot be read as a \.gz"),
        ("t.xlsx", CSV, r"cannot be read as a \.xlsx"),
        ("t.csv", GZIPPED, "needs its usual suffix"),
    ],
)
def test_a_file_that_is_not_what_its_suffix_says(saved, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(content, name))


def test_ids_stay_as_written_in_json_lines(saved):
    path = saved('{"user": 7, "item": "007", "rating": 1}\n{"user": "007", "item": 7, "rating": 2}\n', "t.jsonl")
    assert read_ratings(path) == Instance.replay([[0.5, 0], [0, 1]], ["007", "7"], Scale(0, 2))


def test_read_frame_keeps_text_as_written_and_parquet_as_typed(saved, tmp_path):
    frame = read_frame(saved('played;winner\n"[1; 2]";007\nNA;\n'))
    assert frame.fillna("gap").to_numpy().tolist() == [["[1; 2]", "007"], ["NA", "gap"]]
    pd.DataFrame({"played": [[1, 2], [3]], "winner": [1, 3]}).to_parquet(tmp_path / "t.parquet")
    frame = read_frame(tmp_path / "t.parquet")
    assert (list(map(list, frame.played)), frame.winner.tolist()) == ([[1, 2], [3]], [1, 3])


def test_each_item_draws_from_its_own_impressions(saved):
    path, accounts = saved("ad,ms\n07,20\n7,80\n07,\n07,20\nx,50\n7,300\n07,60\n"), []
    options = {"range": (0, 100), "clip": True, "lower_is_better": True}
    instance = read_impressions(path, report=accounts.append, **options)
    assert (instance.names, instance.rows, instance.scale) == (("07", "7", "x"), None, Scale(100, 0))
    assert instance.means == pytest.approx([2 / 4, 0.2 / 2, 0.5])
    assert instance.expected_reward([0, 2]) == pytest.approx((0.8 + 0.8 + 0.5 + 0.5) / 4)
    assert "missing   1 of 7 cells" in str(accounts[0])
    assert read_impressions(path, "ad", 1, top=2, **options).means == pytest.approx([0.5, 0.1])
