"""A table for the terminal, a spreadsheet, Markdown or LaTeX. In each, users' text stays text."""

import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from rich.box import Box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from kmax_agents.experiments.screen import encodable
from kmax_gym.envs.rendering import printable
from kmax_gym.files import atomic_write
from kmax_gym.tables.text import spreadsheet_text

_RULED = Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)  # dashes under the heading alone
_ANY_WIDTH = 100_000
_HEADING_WIDTH = 20  # in characters, as wide as a mean with its interval
_NUMERIC = re.compile(r"[-+\d.,%±e()[\] ]*( m?s)?")
_LATEX = {each: "\\" + each for each in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_LATEX |= {
    unicodedata.lookup(f"greek small letter {each}".replace("mbd", "md")): f"$\\{each}$" for each in _GREEK.split()
}


def number(value: float, like: float | None = None) -> str:
    """Write a number with the decimals that suit it, or that suit `like`."""
    size = abs(value if like is None else like)
    if math.isnan(value):
        return ""
    return f"{value:z,.{0 if size >= 1000 or not size else 1 if size >= 10 else 2 if size >= 0.1 else 4}f}"


def is_numeric(column: pd.Series) -> bool:
    """Whether a column of text holds numbers, and so is set flush right."""
    return all(map(_NUMERIC.fullmatch, column))


def plain(table: pd.DataFrame, width: int | None = None) -> str:
    """Return aligned text. A row stays on one line, unless cells may fold to fit `width`."""
    drawn = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, (name, column) in enumerate(table.items()):
        side: JustifyMethod = "right" if is_numeric(column) else "left"
        drawn.add_column(Text(encodable(printable(name))), justify=side, overflow="fold", no_wrap=not place)
    for row in table.to_numpy():
        drawn.add_row(*(Text(encodable(printable(cell))) for cell in row))
    page = io.StringIO()
    Console(file=page, width=width or _ANY_WIDTH, color_system=None, force_jupyter=False).print(drawn)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def markdown_text(text: str) -> str:
    """Escape what Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def marked(table: pd.DataFrame, escape: Callable[[str], str], bold: np.ndarray | None, form: str) -> list[list[str]]:
    """Return the heading and the rows, escaped. Each cell for which `bold` is true is put into `form` at "%s"."""
    rows = [[escape(cell) for cell in row] for row in (table.columns, *table.to_numpy())]
    for row, column in np.argwhere(bold[: len(table), : table.shape[1]]) if bold is not None else ():
        rows[row + 1][column] = form % rows[row + 1][column]
    return rows


def markdown(table: pd.DataFrame, bold: np.ndarray | None = None) -> str:
    """Return a Markdown table."""
    head, *body = marked(table, markdown_text, bold, "**%s**")
    rule = ["---:" if is_numeric(column) else "---" for _, column in table.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def _latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(each, each) for each in printable(text))
    escaped = re.sub(r"(?:^|(?<=[ \[]))-(?=\d)", "$-$", escaped)
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)  # the row above would take these for its options


def heading_lines(name: str) -> list[str]:
    """Break a long heading at its spaces, but not around an equals sign."""
    joined = printable(name).replace(" = ", "\0=\0")
    lines = textwrap.wrap(joined, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def _latex_heading(name: str, side: str) -> str:
    lines = [_latex_text(line) for line in heading_lines(name)]
    return lines[0] if len(lines) == 1 else rf"\shortstack[{side}]{{" + r" \\ ".join(lines) + "}"


def latex(table: pd.DataFrame, remarks: list[str], bold: np.ndarray | None = None) -> str:
    """Return a `tabular` for the booktabs package, with `remarks` as comments above it."""
    layout = "".join("r" if is_numeric(column) else "l" for _, column in table.items())
    rows = [map(_latex_heading, table.columns, layout), *marked(table, _latex_text, bold, r"\textbf{%s}")[1:]]
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*(f"% {printable(each)}" for each in remarks), *lines, ""])


def write_text(text: str, path: Path) -> None:
    """Write UTF-8, atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write every digit, and no text that a spreadsheet would run."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map(lambda each: spreadsheet_text(each) if isinstance(each, str) else each)
    write_text(safe.to_csv(index=False), path)
