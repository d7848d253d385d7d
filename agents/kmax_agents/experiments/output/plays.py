"""Which arms each agent played over time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kmax_agents.experiments.output.figures import MAX_PANELS, NotebookFigure, shortened, tick, wrapped
from kmax_agents.experiments.results import Results

_MAX_ARMS = 30


def plays_figure(results: Results, setting: str) -> Figure | None:
    """Draw the share of rounds in which each arm was played, or return `None` where no plays are stored."""
    plays = dict(list(results.plays(setting).items())[: 2 * MAX_PANELS])
    if not plays:
        return None
    entry, names = results.catalog.settings[setting], results.catalog.instance(setting)["names"]
    seeds = results.table[results.table.setting_key == setting].set_index("agent_key").seeds
    total = sum(each / seeds[agent] for agent, each in plays.items())
    arms = np.sort(np.argsort(-np.sum(total, axis=0), kind="stable")[:_MAX_ARMS])
    periods = len(next(iter(plays.values())))
    edges = -(-np.arange(periods + 1) * entry["rounds"][-1] // periods)
    columns = min(len(plays), 4 if len(plays) in (4, 7, 8) else 3)
    rows = -(-len(plays) // columns)
    figure = NotebookFigure(figsize=(7.55, 0.4 + rows * (0.9 + 0.13 * len(arms))), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    labels = [shortened(names[arm], 28) if names else str(arm) for arm in arms]
    for place, (axes, (agent, counts)) in enumerate(zip(grid.flat, plays.items(), strict=False)):
        shares = counts[:, arms].T / (np.diff(edges) * seeds[agent])
        mesh = axes.pcolormesh(edges, np.arange(len(arms) + 1) - 0.5, shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_title(wrapped(results.label(agent), 80 // columns), fontsize=9, parse_math=False)
        first = place % columns == 0
        axes.set_yticks(range(len(arms)) if first else [], labels if first else [], parse_math=False)
        axes.xaxis.set_major_locator(MaxNLocator(2))
        axes.xaxis.set_major_formatter(tick)
        axes.tick_params(labelsize=8, length=2)
        axes.set_xlabel("round", fontsize=9)
        axes.invert_yaxis()
    for axes in grid.flat[len(plays) :]:
        axes.set_axis_off()
    bar = figure.colorbar(mesh, ax=grid, aspect=20 * rows, pad=0.02)
    bar.set_label("share of rounds", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    cut = f" (the {_MAX_ARMS} most played of {entry['n']:,} arms)" * (entry["n"] > _MAX_ARMS)
    figure.suptitle(wrapped(results.title(setting) + cut, 90), fontsize=10, parse_math=False)
    figure.supylabel("arm", fontsize=9)
    return figure
