"""Each query's text in a file of its own, or all of them in one."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

from isal import isal_zlib

from pyswgpu.base.output import PARTIAL_SUFFIX, Output
from pyswgpu.errors import InputError
from pyswgpu.formats.base import QueryWriter, Writer
from pyswgpu.formats.file_names import FileNames
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

log = logging.getLogger(__name__)


def is_folder(path: str | None) -> bool:
    return path is not None and (path.endswith(("/", os.sep)) or os.path.isdir(path))


def output_path(path: str, writer: Writer) -> str:
    """That of the `output` of QueryFiles."""
    return os.path.join(path, f".{writer.name}") if is_folder(path) else path


class QueryFiles(AbstractContextManager["QueryFiles"]):
    """Start its `output`, then `write` and `finish`. That output is the one file, or for a folder
    a hidden list of the files written so far, as described in docs/formats.md."""

    def __init__(self, path: str, writer: QueryWriter, inputs: Iterable[str]) -> None:
        self.writer, self._inputs = writer, list(inputs)
        self._folder = Path(path) if is_folder(path) else None
        self.output = Output(output_path(path, writer), self._inputs)

    def __exit__(self, *_: object) -> None:
        self.output.__exit__()

    def check(self, scoring: Scoring) -> None:
        self.writer.check(scoring)

    def write(self, results: Results) -> None:
        self.check(results.scoring)
        texts = self.writer.rows(results)
        if not self._folder:
            self.output.write(texts)
            return
        for row, text in enumerate(texts):
            stem = self._names.stem_for(results.queries.ids.item(row).tobytes())
            name = self._names.take(stem)
            self._write_file(self._folder / name, text)
            line = f"{name}\t{stem}\t{results.queries.first + row}\t{_checksum(text)}\n"
            self.output.write([line.encode()])

    def finish(self) -> None:
        self.output.finish()
        if self._folder and self.output.path:
            os.remove(self.output.path)

    def resume(self, search: Callable[[int, int], Iterable[Results]]) -> None:
        """Takes up a folder's list, and makes again each file that is gone or changed. `search`
        gives the results for a range of the query file's records."""
        if not self._folder:
            return
        damaged: dict[tuple[int, str], Path] = {}
        for name, stem, record, checksum in self._listed():
            self._names.take(stem)
            if not _is_intact(self._folder / name, checksum):
                damaged[int(record), checksum] = self._folder / name
        if not damaged:
            return
        log.warning(
            "%s: is gone or changed; making %d such file(s) again",
            damaged[min(damaged)],
            len(damaged),
        )
        for results in search(min(damaged)[0], max(damaged)[0] + 1):
            for number, text in enumerate(self.writer.rows(results), results.queries.first):
                if path := damaged.pop((number, _checksum(text)), None):
                    self._write_file(path, text)
        if damaged:
            raise InputError(
                f"{damaged[min(damaged)]}: did not come out as before; "
                "run without --resume to start afresh"
            )

    def unfinished_files(self) -> list[Path]:
        """Those that an earlier run has listed in the folder. Some releases list them in lower
        case, so a name that could mean two files means neither."""
        if not self._folder:
            return []
        present = defaultdict(list)
        for path in self._folder.iterdir():
            present[path.name.lower()].append(path)
        found = (present[name.lower()] for name, *_ in self._listed())
        return [paths[0] for paths in found if len(paths) == 1]

    @cached_property
    def _names(self) -> FileNames:
        return FileNames(self.writer.extension, os.listdir(self._folder))

    def _listed(self) -> Iterator[list[str]]:
        with open(f"{self.output.path}{PARTIAL_SUFFIX}", encoding="latin-1") as file:
            yield from (line.rstrip("\n").split("\t") for line in file)

    def _write_file(self, path: Path, text: bytes) -> None:
        with Output(str(path), self._inputs) as output:
            output.write_whole([text])


def _checksum(text: bytes) -> str:
    return f"{len(text)}:{isal_zlib.crc32(text)}"


def _is_intact(path: Path, checksum: str) -> bool:
    with suppress(FileNotFoundError):
        return _checksum(path.read_bytes()) == checksum
    return False
