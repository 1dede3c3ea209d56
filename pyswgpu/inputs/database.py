"""Sequences as the Python interface hands them out."""

import os

from pyswgpu.base.output import Output
from pyswgpu.inputs.prepared import writing
from pyswgpu.model.sequences import Sequences


class Database:
    """Sequences read once by `Aligner.load`, to be passed wherever sequences are expected."""

    def __init__(self, sequences: Sequences) -> None:
        self._sequences = sequences
        self._input = os.path.abspath(sequences.source)

    def __len__(self) -> int:
        return len(self._sequences)

    def __repr__(self) -> str:
        return f"<Database of {len(self):,} sequences, {self._sequences.lengths.sum():,} letters>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `pyswgpu prepare` would. Its path then serves as these sequences."""
        with Output(os.fspath(path), [self._input]) as output:
            writing.write(output, [self._sequences])


def sequences_of(database: Database) -> Sequences:
    return database._sequences


def input_of(database: Database) -> str:
    return database._input
