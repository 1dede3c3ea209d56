"""The progress bar, and the closing line."""

import logging
import math
import sys
import time
from contextlib import ExitStack
from typing import Any

from pyswgpu.model import parts
from pyswgpu.model.results import Results

log = logging.getLogger(__name__)

_KNOWN_END = "{percentage:3.0f}%|{bar}| {desc}, {elapsed} gone, {remaining} left"
_UNKNOWN_END = "{desc}, {elapsed} gone"


class Bar(ExitStack):
    """Shows only on a terminal that the results do not use."""

    def __init__(self, results_on_terminal: bool) -> None:
        super().__init__()
        self._done = 0
        self._bar: Any = None
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        if on_terminal and not results_on_terminal and log.isEnabledFor(logging.INFO):
            from tqdm import tqdm
            from tqdm.contrib.logging import logging_redirect_tqdm

            self._bar = self.enter_context(
                tqdm(desc="starting", bar_format=_UNKNOWN_END, leave=False, smoothing=0.1)
            )
            self.enter_context(logging_redirect_tqdm([logging.getLogger("pyswgpu")]))

    def advance(self, done: int, left: float, label: str) -> None:
        self._done += done
        if self._bar is not None:
            known = math.isfinite(left)
            self._bar.total = self._done + left if known else None
            self._bar.bar_format = _KNOWN_END if known else _UNKNOWN_END
            self._bar.desc = label
            self._bar.update(done)


class Progress(Bar):
    """Counts in query letters."""

    def __init__(self, results_on_terminal: bool) -> None:
        self.pairs = self._cells = self._hits = self._cut_short = self._perhaps_cut = 0
        self._began = time.monotonic()
        super().__init__(results_on_terminal)

    def add(self, results: Results, hits_written: int) -> None:
        self._hits += hits_written
        if parts.unfinished(results):
            return
        self._cut_short += results.queries_cut_short
        self._perhaps_cut += results.queries_perhaps_cut
        self.pairs += results.pair_count
        self._cells += results.cells
        label = f"{self.pairs:,} pairs, {self._gcups()}"
        self.advance(int(results.queries.lengths.sum()), results.queries.letters_after, label)

    def report(self) -> None:
        seconds = time.monotonic() - self._began
        written = f"wrote {self._hits:,} {'hit' if self._hits == 1 else 'hits'}"
        if cut := self._cut_short:
            written += f"; --top cut the list for {cut:,} {'query' if cut == 1 else 'queries'}"
        if perhaps := self._perhaps_cut:
            whom = f"{perhaps:,} {'more' if cut else 'query' if perhaps == 1 else 'queries'}"
            written += (
                f", and perhaps {whom}" if cut else f"; --top may have cut the list for {whom}"
            )
        log.info(
            "%s; searched %s, %.3g cells, %.2f s, %s",
            written,
            f"{self.pairs:,} {'pair' if self.pairs == 1 else 'pairs'}",
            self._cells,
            seconds,
            self._gcups(),
        )

    def _gcups(self) -> str:
        return f"{self._cells / (time.monotonic() - self._began) / 1e9:.1f} GCUPS"
