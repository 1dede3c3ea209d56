"""Draws a dot plot of all queries against all targets, as for contigs against a genome."""

from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, starts_of
from pyswgpu.formats import figures
from pyswgpu.formats.dot_layout import DotLayout
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences

# These decide only how the picture looks.
_FORWARD, _REVERSE = "#0072b2", "#d55e00"  # told apart with any kind of colour blindness
_MOST_NAMES = 60  # fit along an axis
_MOST_BORDERS = 200
_MOST_VECTORS = 5000  # an SVG holds more lines than this as pixels, to stay small


class DotPlot:
    """Takes the results of a run batch by batch, in bounded memory, and draws them at the end."""

    def __init__(self, targets: Sequences) -> None:
        self._layout = DotLayout(targets)

    def add(self, results: Results) -> None:
        """Takes some queries with all their hits, the best first. Those without hits count too."""
        self._layout.add(results)

    def image(self, extension: str) -> bytes:
        return figures.image(self._paint, extension)

    def _paint(self, figure: Any) -> None:
        layout, targets = self._layout, self._layout.targets
        queries, lines = layout.finished()
        figure.set_size_inches(10, 9.5)
        axes = figure.subplots()
        axes.set(xlim=(0, max(layout.width, 1)), ylim=(0, max(queries.length.sum(), 1)))
        _draw_lines(axes, lines)
        _draw_scale(axes.xaxis, _counted(len(targets), "target", "targets"))
        _draw_scale(axes.yaxis, _counted(layout.query_count, "query", "queries"))

        border = {"color": "0.8", "linewidth": 0.5, "zorder": 1}
        axes.vlines(_borders(targets.lengths), *axes.get_ylim(), **border)
        axes.hlines(_borders(queries.length), *axes.get_xlim(), **border)
        if unaligned := queries.length[queries.anchor == layout.width].sum():
            top = queries.length.sum()
            axes.axhspan(top - unaligned, top, color="0.93", zorder=0, label="unaligned queries")

        rows, middles = _named(targets.lengths, targets.lengths > 0)
        names = [figures.label(targets.ids, row) for row in rows]
        fits_level = all(
            len(name) * layout.width < 110 * targets.lengths[row]
            for name, row in zip(names, rows, strict=True)
        )
        rotation = 0 if fits_level else 90
        axes.secondary_xaxis("top").set_ticks(middles, names, fontsize=7, rotation=rotation)
        rows, middles = _named(queries.length, queries.number >= 0)
        names = [
            figures.label(queries.ids, row) + " (-)" * int(queries.turned[row]) for row in rows
        ]
        axes.secondary_yaxis("right").set_ticks(middles, names, fontsize=7)

        note = f"the longest {len(lines):,} of {layout.line_count:,} lines"
        title = note if len(lines) < layout.line_count else None
        figure.legend(loc="outside lower center", ncols=3, frameon=False, title=title)


def _draw_lines(axes: Any, lines: Array) -> None:
    """Round ends make a dot of a line that is shorter than a pixel."""
    from matplotlib.collections import LineCollection

    falls = lines[:, 1, 1] < lines[:, 0, 1]
    style: Any = {"linewidths": 1.6, "capstyle": "round", "snap": False, "zorder": 3}
    style |= {"rasterized": len(lines) > _MOST_VECTORS, "clip_on": False, "in_layout": False}
    for own, colour, name in ((~falls, _FORWARD, "forward"), (falls, _REVERSE, "reverse")):
        drawn = LineCollection(list(lines[own]), colors=colour, label=name, **style)
        axes.add_collection(drawn, autolim=False)


def _draw_scale(axis: Any, what: str) -> None:
    length = axis.get_view_interval()[1]
    power = min(int(np.log10(max(length / 2, 1))) // 3, 3)
    axis.set_major_formatter(lambda position, _: f"{position / 1000**power:g}")
    axis.set_label_text(f"{what} ({('bases', 'kb', 'Mb', 'Gb')[power]})")


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _borders(lengths: Array) -> Array:
    """Returns the borders of the records that are wide enough, or the picture would be grey."""
    starts, is_wide = starts_of(lengths), lengths * _MOST_BORDERS >= lengths.sum()
    return np.union1d(starts[is_wide], (starts + lengths)[is_wide])


def _named(lengths: Array, has_name: Array) -> tuple[list[int], Array]:
    """Returns the records whose names fit beside each other, the longest first, and their
    middles. A record without borders is too narrow for a name to point at."""
    middles, total = starts_of(lengths) + lengths / 2, max(lengths.sum(), 1)
    wide = np.flatnonzero(has_name & (lengths * _MOST_BORDERS >= total))
    rows: list[int] = []
    for row in wide[np.argsort(-lengths[wide], kind="stable")].tolist():
        if (abs(middles[rows] - middles[row]) * _MOST_NAMES >= total).all():
            rows.append(row)
    return rows, middles[rows]
