"""Gathers what `--plot` shows while the results stream past."""

from collections.abc import Iterable

from pyswgpu.base.output import Output
from pyswgpu.formats import figures, plot
from pyswgpu.formats.dot_plot import DotPlot
from pyswgpu.model import parts
from pyswgpu.model.results import Results


class Picture:
    def __init__(self, path: str, inputs: Iterable[str]) -> None:
        self._format = figures.image_format(path)
        self.output = Output(path, inputs)
        self._panels: list[Results] = []
        self._pairs = self._queries = 0

    def add(self, results: Results) -> None:
        if parts.continues(results):  # a panel shows its query's first part
            results = results.of_queries(slice(1, len(results.queries)))
        for row in range(min(plot.MOST_QUERIES - len(self._panels), len(results.queries))):
            self._panels.append(results.of_queries(slice(row, row + 1)))
        self._pairs += results.pair_count
        self._queries += len(results.queries)

    @property
    def is_full(self) -> bool:
        """Whether it has had to leave a query out, so that further results cannot change it."""
        return self._queries > len(self._panels)

    def write(self) -> None:
        image = plot.draw(
            self._panels, self._pairs if self._queries == 1 else 0, self.is_full, self._format
        )
        self.output.write_whole([image])


class DotPicture:
    """Shows all the queries against all the targets."""

    def __init__(self, path: str, inputs: Iterable[str]) -> None:
        self._format = figures.image_format(path)
        self.output = Output(path, inputs)
        self._plot: DotPlot | None = None

    def add(self, results: Results) -> None:
        self._plot = self._plot or DotPlot(results.targets)
        self._plot.add(results)

    def write(self) -> None:
        assert self._plot, "every run has a batch"
        self.output.write_whole([self._plot.image(self._format)])
