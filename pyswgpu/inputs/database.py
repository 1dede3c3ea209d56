"""Sequences as the Python interface hands them out."""

from pyswgpu.model.sequences import Sequences


class Database:
    """Sequences read once by `Aligner.load`, to be passed wherever sequences are expected."""

    def __init__(self, sequences: Sequences) -> None:
        self._sequences = sequences

    def __len__(self) -> int:
        return len(self._sequences)

    def __repr__(self) -> str:
        return f"<Database of {len(self):,} sequences, {self._sequences.lengths.sum():,} letters>"


def sequences_of(database: Database) -> Sequences:
    return database._sequences
