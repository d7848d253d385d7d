"""Runs each notebook in an empty folder."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_is_stored_clean_and_runs(path, tmp_path, child_environment):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store notebooks without outputs"
    inline_plots = {key: value for key, value in child_environment.items() if key != "MPLBACKEND"}
    NotebookClient(notebook, timeout=900, kernel_name="python3").execute(cwd=str(tmp_path), env=inline_plots)
