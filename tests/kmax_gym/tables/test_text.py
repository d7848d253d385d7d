import pytest

from kmax_gym.tables.text import spreadsheet_text


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\tx", "\rx"])
def test_a_formula_becomes_text(name):
    assert spreadsheet_text(name) == "'" + name


@pytest.mark.parametrize("name", ["", "cucb", "Sub-PCA", "007", "a=b", "$x_$", "[red]<b>", "Amélie"])
def test_an_ordinary_name_is_left_alone(name):
    assert spreadsheet_text(name) == name
