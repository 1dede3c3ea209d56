"""Pictures of hits: along each query for a search, and as a dot plot for one pair."""

from functools import partial
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.formats import aligned, figures
from pyswgpu.model import drops
from pyswgpu.model.results import Results

# These decide only what the picture shows, and how large. They are estimates, not tuned.
MOST_QUERIES = 8
MOST_HITS = 20  # of each query
_COLOURS = "viridis"
_INCHES_PER_HIT = 0.19
_DEPTH_ROWS = 4  # the height of the panel of depth, in rows of hits
_BRIDGE = {"color": "0.5", "linewidth": 0.8, "linestyle": ":", "zorder": 0}  # between pieces


def draw(panels: list[Results], pair_count: int, more_queries: bool, extension: str) -> bytes:
    """`panels` hold one query each."""
    return figures.image(partial(_paint, panels, pair_count, more_queries), extension)


def _paint(panels: list[Results], pair_count: int, more_queries: bool, figure: Any) -> None:
    from matplotlib import colors
    from matplotlib.cm import ScalarMappable

    scores = np.concatenate([[], *(panel.score for panel in panels)])
    span = (min(scores.min(), 0), max(scores.max(), 1)) if len(scores) else (0, 1)
    palette = ScalarMappable(colors.Normalize(*span), _COLOURS)
    if pair_count == 1:
        axes = [_dot_plot(figure, panels[0], palette)]
    else:
        axes = _hit_maps(figure, panels, palette)
    if more_queries:
        figure.suptitle(f"The first {len(panels)} queries")
    if len(scores):
        height = figure.get_figheight()
        figure.colorbar(palette, ax=axes, label="score", shrink=min(3 / height, 1), anchor=(0, 1))


def _hit_maps(figure: Any, panels: list[Results], palette: Any) -> list[Any]:
    rows = [min(max(len(panel), 1), MOST_HITS) for panel in panels] or [1]
    deep = bool(panels) and panels[0].hits.log_evalue is not None
    heights = [height for count in rows for height in (_DEPTH_ROWS, count)[not deep :]]
    figure.set_size_inches(9, sum(heights) * _INCHES_PER_HIT + 0.75 * len(rows) + 0.4)
    all_axes = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    tops, maps = all_axes[:: 1 + deep], all_axes[deep :: 1 + deep]
    for top, axes, panel, count in zip(tops, maps, panels, rows, strict=False):
        found = panel[:MOST_HITS]
        starts, ends = found.hits.traced.query_start, found.hits.traced.query_end
        places = np.arange(len(found))
        colours = palette.to_rgba(found.score)
        for row in range(len(found)):
            spans = np.sort([path[1, [0, -1]] for path in _matching_paths(found[row : row + 1])])
            axes.barh(row, np.diff(spans)[:, 0], 0.7, spans[:, 0] + 0.5, color=colours[row])
            if len(spans) > 1:
                axes.plot([starts[row] + 0.5, ends[row] + 0.5], [row, row], **_BRIDGE)
        labels = [
            figures.label(found.targets.ids, target) + " (-)" * bool(reverse)
            for target, reverse in zip(found.hits.target, found.hits.reverse, strict=True)
        ]
        axes.set_yticks(places, labels, fontsize=7.5)
        axes.set(xlim=(0.5, max(panel.queries.lengths[0], 1) + 0.5), ylim=(count - 0.4, -0.6))
        note = f", the best {MOST_HITS} hits" * (len(panel) > MOST_HITS) + ", no hits" * (not panel)
        top.set_title(
            figures.label(panel.queries.ids, 0) + note, loc="left", fontsize=9, fontweight="bold"
        )
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(left=False)
        if deep:
            _depth(top, panel, axes.get_xlim())
    all_axes[-1].set_xlabel("position in the query")
    return all_axes


def _matching_paths(one: Results) -> list[Array]:
    """The corners of a hit's path, or of its pieces if it crosses a drop, which is no match."""
    turns = one.turns()
    if one.scoring.counts_edits or one.hits.log_evalue is not None:  # homologues are split already
        return [one.positions(turns)]
    deepest = drops.deepest_allowed(one.scoring, one.statistics)
    running, limit = aligned.running_scores(one), np.array([deepest])
    alone = Ragged.packed(running, np.array([len(running)]))
    pieces = drops.pieces(alone, limit, limit)[1].T.tolist()
    return [one.positions(np.unique(turns.clip(*ends))) for ends in pieces or [turns[[0, -1]]]]


def _depth(axes: Any, panel: Results, limits: tuple[float, float]) -> None:
    """How many hits cover each position of the query."""
    paths = panel.hits.traced
    edges = np.unique(np.concatenate([[0, 1], paths.query_start, paths.query_end]))
    begun, ended = (
        np.searchsorted(np.sort(each), edges[:-1], "right")
        for each in (paths.query_start, paths.query_end)
    )
    axes.stairs(begun - ended, edges + 0.5, fill=True, color="0.6")
    deepest = max(int((begun - ended).max()), 1)
    axes.set(xlim=limits, ylim=(0, deepest), xticks=[], yticks=[0, deepest], ylabel="depth")
    axes.spines[["top", "right"]].set_visible(False)


def _dot_plot(figure: Any, found: Results, palette: Any) -> Any:
    figure.set_size_inches(7, 6)
    axes = figure.subplots()
    for row in reversed(range(len(found))):  # the best on top
        for path in _matching_paths(found[row : row + 1]):
            axes.plot(*path + 0.5, color=palette.to_rgba(found.score[row]), linewidth=2)
    furthest = found.hits.traced.target_end.max(initial=1)  # on a circle, beyond the length
    axes.set(
        xlim=(0.5, max(found.targets.lengths[0], furthest) + 0.5),
        ylim=(max(found.queries.lengths[0], 1) + 0.5, 0.5),
        xlabel=f"target {figures.label(found.targets.ids, 0)}",
        ylabel=f"query {figures.label(found.queries.ids, 0)}",
        title=f"{len(found)} alignment{'s' * (len(found) != 1)}",
    )
    axes.grid(linewidth=0.3)
    return axes
