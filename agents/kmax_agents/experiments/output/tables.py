"""Tables for the terminal, spreadsheets, Markdown and LaTeX. In each, users' text stays text."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from kmax_agents.experiments.plan.settings import title
from kmax_agents.experiments.plan.syntax import show
from kmax_agents.experiments.results import Results
from kmax_gym.envs.rendering import printable
from kmax_gym.files import atomic_write
from kmax_gym.tables.text import spreadsheet_text

_NUMERIC = re.compile(r"[-+\d.,%±e() ]*( m?s)?")
_LATEX = {each: "\\" + each for each in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


def number(value: float, like: float | None = None) -> str:
    """Write a number with the decimals that suit it, or that suit `like`."""
    size = abs(value if like is None else like)
    if math.isnan(value):
        return ""
    return f"{value:z,.{0 if size >= 1000 or not size else 1 if size >= 10 else 2 if size >= 0.1 else 4}f}"


def with_margin(rows: pd.DataFrame, name: str) -> list[str]:
    """Write each `name_mean` with half its interval."""
    pairs = zip(rows[f"{name}_mean"], rows[f"{name}_ci_high"] - rows[f"{name}_mean"], strict=True)
    return [number(mean) + (f" ± {number(half, mean or half)}" if half >= 0 else "") for mean, half in pairs]


def _percent(share: float) -> str:
    return "" if math.isnan(share) else "0%" if not share else f"{share:.2%}" if share < 0.01 else f"{share:.0%}"


def _duration(seconds: float) -> str:
    return "" if math.isnan(seconds) else f"{seconds:,.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _front(results: Results, rows: pd.DataFrame) -> dict[str, Any]:
    settings = results.settings.loc[rows.setting_key]
    return {name: [show(each) for each in settings[name]] for name in results.varying} | {"agent": list(rows.agent)}


def brief(results: Results, full: bool = False) -> pd.DataFrame:
    """Return the summary as text for people. Columns that would say nothing are left out unless `full`."""
    rows = results.table
    columns = _front(results, rows)
    if full or rows.seeds.nunique() > 1 or rows.missing.any():
        columns["seeds"] = rows.seeds.map("{:,}".format)
    columns["regret"] = with_margin(rows, "regret")
    if results.share is not None:
        columns["approximation regret"] = with_margin(rows, "approximation_regret")
    if rows.regret_slack.any():
        columns["slack"] = rows.regret_slack.map(lambda slack: f"+{slack:.3g}" if slack > 0 else "")
    tails = {"median": "median", "90%": "p90", "99%": "p99", "worst": "max"} if full else {"median": "median"}
    columns |= {name: rows[f"regret_{source}"].map(number) for name, source in tails.items()}
    columns["ends wrong"] = rows.ended_wrong_share.map(_percent)
    if full or rows.repaired_share.any():
        columns["repaired"] = rows.repaired_share.map(_percent)
    columns |= {"feedback used": rows.feedback_used.fillna(""), "time a run": rows.seconds_mean.map(_duration)}
    return pd.DataFrame(columns)


def differences(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `results.paired` as text for people."""
    columns = _front(results, rows) | {"less": list(rows.other), "seeds": list(rows.seeds.map("{:,}".format))}
    columns |= {"difference": with_margin(rows, "difference"), "seeds won": list(rows.win_share.map(_percent))}
    return pd.DataFrame(columns | {"p": ["" if math.isnan(p) else f"{p:.2g}" for p in rows.p_value]})


def notes(results: Results) -> list[str]:
    """Return what a reader must know to trust the tables."""
    rows, settings = results.table, results.settings
    shared = {name: settings[name].iloc[0] for name in settings if settings[name].map(str).nunique() == 1}
    shared.pop("scale", None)
    seeds = f", {rows.seeds.iloc[0]:,} seeds" if rows.seeds.nunique() == 1 else ""
    lines = [f"{title(shared)}{seeds}. Regret is the mean ± half its 95% interval.".lstrip(", .")]
    if "scale" in settings:
        scales = settings[["instance", "scale"]].dropna().drop_duplicates()
        lines += [f"Scale of {instance}: {scale}." for instance, scale in scales.to_numpy()]
    if rows.regret_slack.any():
        lines.append("Some best sets were not proved: true mean regret may be higher by up to the slack.")
    if results.share is not None:
        lines.append(f"Approximation regret is measured against {results.share:.4g} of the best expected reward.")
    if rows.missing.any():
        lines.append(f"{rows.missing.sum():,} planned runs are missing, so some means may be biased.")
    return lines


def is_numeric(column: pd.Series) -> bool:
    """Whether a column of text holds numbers, and so is set flush right."""
    return all(map(_NUMERIC.fullmatch, column))


def plain(table: pd.DataFrame) -> str:
    """Return aligned text, whole at any width of terminal."""
    columns = []
    for name, column in table.items():
        cells = [printable(each) for each in (name, *column)]
        width, pad = max(map(len, cells)), str.rjust if is_numeric(column) else str.ljust
        columns.append([pad(each, width) for each in (cells[0], "-" * width, *cells[1:])])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def markdown_text(text: str) -> str:
    """Escape what Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def markdown(table: pd.DataFrame) -> str:
    """Return a Markdown table."""
    head, *body = ([markdown_text(each) for each in row] for row in (table.columns, *table.to_numpy()))
    rule = ["---:" if is_numeric(column) else "---" for _, column in table.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def latex(table: pd.DataFrame, remarks: list[str]) -> str:
    """Return a `tabular` for the booktabs package, with `remarks` as comments above it."""
    head, *body = (
        " & ".join("".join(_LATEX.get(each, each) for each in printable(cell)) for cell in row) + r" \\"
        for row in (table.columns, *table.to_numpy())
    )
    layout = "".join("r" if is_numeric(column) else "l" for _, column in table.items())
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


def print_summary(results: Results, most: int = 100) -> None:
    """Print the table with its notes."""
    table = brief(results)
    print(plain(table.head(most)))
    if len(table) > most:
        print(f"... and {len(table) - most:,} more rows in summary.csv")
    print("", *map(printable, notes(results)), sep="\n")
