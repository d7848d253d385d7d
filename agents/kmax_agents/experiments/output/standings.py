"""The tables that a paper prints: agents by settings with the best in bold, and one score across the settings."""

import numpy as np
import pandas as pd

from kmax_agents.experiments.output import formats, labels, summaries
from kmax_agents.experiments.plan.settings import title
from kmax_agents.experiments.store.summary import Summary

_PAGE_WIDTH = 90  # in characters


def agents_by_settings(results: Summary) -> tuple[pd.DataFrame, np.ndarray]:
    """Return final regret as text, and which cells hold a setting's lowest mean. `optimal` does not compete."""
    rows, name = results.table, "regret" if results.share is None else "approximation_regret"
    rows = rows.assign(text=summaries.with_interval(rows, name), mean=rows[f"{name}_mean"])
    agents = list(results.by_label)
    text, means = (
        rows.pivot(index="agent", columns="setting_key", values=values).loc[agents, list(results.manifest.planned)]
        for values in ("text", "mean")
    )
    means.loc[_optimal(results)] = np.nan
    best = np.column_stack([np.zeros(len(means), bool), means == means.min()])
    cells = np.column_stack([agents, text.fillna("").replace("", "-")])
    return pd.DataFrame(cells, columns=["agent", *labels.headings(results).values()]), best


def _optimal(results: Summary) -> list[str]:
    return [results.label(key) for key in results.agents if results.manifest.agents[key]["agent"] == "optimal"]


def remarks(results: Summary) -> list[str]:
    """Return the caption of `agents_by_settings`."""
    told, shared = bool(_optimal(results)), labels.shared_options(results)
    return [
        *summaries.notes(results, "with its 95% interval"),
        *[f"All settings have {title(shared)}."] * bool(shared),
        f"Bold marks each setting's lowest mean{', optimal aside' * told}.",
    ]


def latex(results: Summary) -> str:
    """Return `agents_by_settings` as `tabular`s, each narrow enough for a page."""
    (table, best), notes, parts = agents_by_settings(results), remarks(results), [list[int]()]
    widths = [2 + max(map(len, [*formats.heading_lines(name), *column])) for name, column in table.items()]
    for place in range(1, len(widths)):
        if parts[-1] and sum(widths[each] for each in (0, *parts[-1], place)) > _PAGE_WIDTH:
            parts.append([])
        parts[-1].append(place)
    return "\n".join(
        formats.latex(table.iloc[:, [0, *part]], notes * (part is parts[0]), best[:, [0, *part]]) for part in parts
    )


def overall(results: Summary) -> tuple[pd.DataFrame, list[str]]:
    """Return the interquartile means as text, and their caption."""
    rows = results.overall
    ends = zip(rows.iqm_ci_low, rows.iqm_ci_high, strict=True)
    text = {"agent": rows.agent, "interquartile mean": rows.iqm.map("{:z#.3g}".format)}
    text["95% interval"] = ["" if np.isnan(low) else f"{low:z#.3g} to {high:z#.3g}" for low, high in ends]
    notes = [
        f"Each run's regret is divided by {rows.relative_to[0]} in its setting. The interquartile mean is the mean of "
        f"the middle half of these scores, over {rows.settings[0]:,} settings. Lower is better."
    ]
    absent = [label for label in results.by_label if label not in set(rows.agent)]
    return pd.DataFrame(text), notes + [f"Not in every setting, so left out: {', '.join(absent)}."] * bool(absent)
