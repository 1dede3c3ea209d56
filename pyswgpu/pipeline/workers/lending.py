"""Provides workers to results that still need a device, even after their own were closed."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from pyswgpu.pipeline.workers.base import Workers


class Lending:
    """Lends its `workers` for a `with` block, while they are open. Once they are closed, or in
    another process, each loan calls `reopen` for workers of its own, and closes them afterwards."""

    def __init__(self, reopen: Callable[[], Workers], workers: Workers | None = None) -> None:
        self._reopen, self._workers, self._owner = reopen, workers, os.getpid()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles it without the open workers, which cannot leave their process."""
        return Lending, (self._reopen,)

    @contextmanager
    def __call__(self) -> Iterator[Workers]:
        if self._workers and self._owner == os.getpid():
            yield self._workers
        else:
            with closing(self._reopen()) as workers:
                yield workers

    def close(self) -> None:
        """Closes the workers. In a forked child it only forgets them, since they are the
        parent's."""
        workers, self._workers = self._workers, None
        if workers and self._owner == os.getpid():
            workers.close()
