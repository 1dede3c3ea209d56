"""Workers for results that may outlive them."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from pyswgpu.pipeline.workers.base import Workers


class Lending:
    """Lends its `workers` while they are open. Once they are closed, or in another process, each
    loan opens workers of its own."""

    def __init__(self, reopen: Callable[[], Workers], workers: Workers | None = None) -> None:
        self._reopen, self._workers, self._owner = reopen, workers, os.getpid()

    def __reduce__(self) -> tuple[object, ...]:
        return Lending, (self._reopen,)

    @contextmanager
    def __call__(self) -> Iterator[Workers]:
        if self._workers and self._owner == os.getpid():
            yield self._workers
        else:
            with closing(self._reopen()) as workers:
                yield workers

    def close(self) -> None:
        """A forked child leaves the workers to its parent."""
        workers, self._workers = self._workers, None
        if workers and self._owner == os.getpid():
            workers.close()
