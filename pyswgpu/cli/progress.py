"""The progress bar, and the closing line."""

import logging
import math
import sys
import time
from contextlib import ExitStack
from typing import Any

from pyswgpu.model.results import Results

log = logging.getLogger(__name__)

_KNOWN_END = "{percentage:3.0f}%|{bar}| {desc}, {elapsed} gone, {remaining} left"
_UNKNOWN_END = "{desc}, {elapsed} gone"


class Progress(ExitStack):
    """Counts in query letters. The bar shows only on a terminal that the results do not use."""

    def __init__(self, results_on_terminal: bool) -> None:
        super().__init__()
        self.pairs = 0
        self._cells = self._letters = 0
        self._began = time.monotonic()
        self._bar: Any = None
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        if on_terminal and not results_on_terminal and log.isEnabledFor(logging.INFO):
            from tqdm import tqdm
            from tqdm.contrib.logging import logging_redirect_tqdm

            self._bar = self.enter_context(
                tqdm(desc="starting", bar_format=_UNKNOWN_END, leave=False, smoothing=0.1)
            )
            self.enter_context(logging_redirect_tqdm([logging.getLogger("pyswgpu")]))

    def add(self, results: Results) -> None:
        letters = int(results.queries.lengths.sum())
        self.pairs += results.pair_count
        self._cells += results.cells
        self._letters += letters
        if self._bar is not None:
            known = math.isfinite(results.queries.letters_after)
            self._bar.total = self._letters + results.queries.letters_after if known else None
            self._bar.bar_format = _KNOWN_END if known else _UNKNOWN_END
            self._bar.desc = f"{self.pairs:,} pairs, {self._gcups()}"
            self._bar.update(letters)

    def report(self) -> None:
        seconds = time.monotonic() - self._began
        log.info(
            "%s pairs, %.3g cells, %.2f s, %s",
            f"{self.pairs:,}",
            self._cells,
            seconds,
            self._gcups(),
        )

    def _gcups(self) -> str:
        return f"{self._cells / (time.monotonic() - self._began) / 1e9:.1f} GCUPS"
