"""Each query's text in a file of its own, or all of them in one."""

import os
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import count

from pyswgpu.base.output import PARTIAL_SUFFIX, Output
from pyswgpu.errors import InputError, OptionError
from pyswgpu.formats.base import QueryWriter
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

_LONGEST_STEM = 150


def is_folder(path: str | None) -> bool:
    return path is not None and (path.endswith(("/", os.sep)) or os.path.isdir(path))


class QueryFiles(AbstractContextManager["QueryFiles"]):
    """As with an `Output`: `start`, `write`, `finish`. In one file, each query's text ends with a
    line that begins as `last_line`. A folder lists the names given so far in a hidden file."""

    def __init__(
        self, path: str, writer: QueryWriter, inputs: Iterable[str], last_line: str = ""
    ) -> None:
        self._writer, self._inputs = writer, list(inputs)
        self._folder = path if is_folder(path) else None
        self._last_line = b"" if self._folder else last_line.encode()
        self._output = Output(
            os.path.join(path, f".{writer.name}") if self._folder else path, self._inputs
        )
        if self._last_line and self._output.path:  # a later run must find where each query ends
            self._output.compress_last()
        self._taken: set[bytes] = set()

    def __exit__(self, *_: object) -> None:
        self._output.__exit__()

    def start(self, queries_done: int = 0) -> None:
        self._output.start(self._size_for(queries_done) if queries_done else 0)

    def check(self, scoring: Scoring) -> None:
        self._writer.check(scoring)

    def write(self, results: Results) -> None:
        self.check(results.scoring)
        texts = self._writer.rows(results)
        if self._folder:
            for row, text in enumerate(texts):
                name = self._name_for(results.queries.ids.item(row).tobytes())
                with Output(os.path.join(self._folder, name), self._inputs) as output:
                    output.start()
                    output.write([text])
                    output.finish()
                self._output.write([name.lower().encode() + b"\n"])
        else:
            self._output.write(texts)
        if self._output.path:  # before a resume record can count these queries
            self._output.sync()

    def finish(self) -> None:
        self._output.finish()
        if self._folder and self._output.path:
            os.remove(self._output.path)

    def _size_for(self, queries: int) -> int:
        output = self._output
        if not output.path:
            raise OptionError(f"--resume cannot go on with {output.name}, which is no regular file")
        size = 0
        with open(output.path + PARTIAL_SUFFIX, "rb") as file:
            for line in file:
                size, queries = size + len(line), queries - line.startswith(self._last_line)
                self._taken.update([line.strip()] if self._folder else [])
                if not queries and line.endswith(b"\n"):
                    return size
        raise InputError(
            f"{output.path}{PARTIAL_SUFFIX}: lacks earlier queries; "
            "run without --resume to start afresh"
        )

    def _name_for(self, query: bytes) -> str:
        """Safe, and unique also where case does not count."""
        stem = re.sub(rb"[^\w.+-]|^[.-]", b"_", query).decode()[:_LONGEST_STEM]
        names = (
            f"{stem}{f'_{number}' * (number > 1)}.{self._writer.extension}" for number in count(1)
        )
        name = next(name for name in names if name.lower().encode() not in self._taken)
        self._taken.add(name.lower().encode())
        return name
