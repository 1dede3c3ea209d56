"""The Python interface."""

import os
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Unpack

from pyswgpu import options
from pyswgpu.arrays import Array
from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.feed import Feed
from pyswgpu.filters import Filters, selection_of
from pyswgpu.gathering import gathered
from pyswgpu.hits import Hit, Hits
from pyswgpu.inputs.blocks import chained
from pyswgpu.inputs.reading import Database, Source, read_all, read_one
from pyswgpu.results import Results
from pyswgpu.schemes import FixedScoring, ScoringOptions
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics.karlin_altschul import Parameters
from pyswgpu.streaming import Run
from pyswgpu.workers import cluster
from pyswgpu.workers.base import Workers
from pyswgpu.workers.local import LocalWorkers

if TYPE_CHECKING:
    from distributed import Client


class Aligner:
    """Exact alignment on local devices or a cluster. Keywords are the command line's options.

    >>> with Aligner(matrix="BLOSUM62", gap_open=11, gap_extend=1) as aligner:
    ...     aligner.align("HEAGAWGHEE", "PAWHEAE").cigar
    '3='

    A gap of k letters costs `gap_open + k * gap_extend`. A collection of sequences is a path, a
    loaded `Database`, or an iterable of str, bytes, Seq, SeqRecord or (id, sequence). Any thread
    may use an Aligner.
    """

    def __init__(
        self,
        *,
        mode: str = "local",
        alphabet: str = "auto",
        matrix: str | os.PathLike[str] | None = None,
        match: float | None = None,
        mismatch: float | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        preset: str | None = None,
        strand: str = "both",
        framework: str = "auto",
        device: int | str | Iterable[int] | None = None,
        device_type: str | None = None,
        max_memory: float | str = 0.8,
        scheduler: "str | Client | None" = None,
    ) -> None:
        scoring = ScoringOptions(
            mode=mode,
            alphabet=alphabet,
            matrix=matrix,
            match=match,
            mismatch=mismatch,
            gap_open=gap_open,
            gap_extend=gap_extend,
            strand=strand,
            preset=preset,
        )
        cap = options.memory_cap(max_memory)
        choice = options.device_choice(framework, device, device_type)
        if scheduler is None:
            self._open(scoring, LocalWorkers(discovery.choose_all(*choice), cap))
        else:
            self._open(scoring, cluster.connect(scheduler, *choice, cap))

    @classmethod
    def _with_scoring(cls, scoring: Scoring, info: DeviceInfo, cap: float | int) -> "Aligner":
        """For the front ends, which build their own scheme and choose their own device."""
        aligner = cls.__new__(cls)
        aligner._open(FixedScoring(scoring), LocalWorkers([info], cap))
        return aligner

    def _open(self, scoring: ScoringOptions | FixedScoring, workers: Workers) -> None:
        self._options = scoring
        self._parameters: dict[Scoring, Parameters | None] = {}
        self._workers = workers
        self._close = weakref.finalize(self, workers.close)

    def __enter__(self) -> "Aligner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Aligner, {self._options.mode.name}, on {self._workers}>"

    def close(self) -> None:
        """Free the device. Hits stay valid."""
        self._close()

    def load(self, targets: Source) -> Database:
        """Read sequences once for many calls. They stay on the device if they fit."""
        sequences = read_all(targets, "targets")
        self._workers.check_usable()
        scoring = self._options.for_sequences(sequences)
        sequences = scoring.check_letters(sequences)
        self._workers.load(sequences, scoring)
        return Database(sequences)

    def align(self, query: object, target: object) -> Hit | None:
        """The best alignment of two sequences; None if it is local and nothing scores above 0."""
        pair = Database(read_one(query, "query")), Database(read_one(target, "target"))
        (hit,) = self.align_pairs(*pair)
        return None if self._options.mode.local and hit.score == 0 else hit

    def search(
        self, queries: Source, targets: Source, *, top: int = 10, **filters: Unpack[Filters]
    ) -> Hits:
        """Each query's `top` best targets (0 keeps all), by query, then score descending."""
        run = self._run(options.count("top", top), filters)
        sides = read_all(queries, "queries"), read_all(targets, "targets")
        return self._gathered(run, run.search(chained(sides[0]), sides[1]), *sides)

    def align_pairs(self, queries: Source, targets: Source, **filters: Unpack[Filters]) -> Hits:
        """Record i against record i: a row for each pair, also where the score is 0."""
        run = self._run(0, filters)
        sides = read_all(queries, "queries"), read_all(targets, "targets")
        return self._gathered(run, run.paired(*map(chained, sides)), *sides)

    def scores(self, queries: Source, targets: Source) -> Array:
        """Every pair's score, as an array of queries by targets."""
        sides = read_all(queries, "queries"), read_all(targets, "targets")
        return self._run(0, {}).scores(*sides)

    def stream(
        self,
        queries: Source,
        targets: Source,
        *,
        paired: bool = False,
        top: int | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[Hits]:
        """`search`, or with `paired` `align_pairs`, in batches of whole queries. Memory does not
        grow with the number of queries."""
        run = self._run(options.top(top, paired), filters)
        return self._stream(run, queries, targets, paired)

    def _stream(self, run: Run, queries: Source, targets: Source, paired: bool) -> Iterator[Hits]:
        """A method, so that the Aligner lives as long as the stream."""
        yield from map(Hits, Feed(queries, targets, paired).through(run))

    def _run(self, top: int, filters: Filters) -> Run:
        return Run(
            self._workers,
            self._options,
            self._parameters,
            selection_of(top, filters, self._options.mode),
            options.record_range("query-range", filters.get("query_range")),
            options.record_range("target-range", filters.get("target_range")),
        )

    def _gathered(
        self, run: Run, batches: Iterator[Results], queries: Sequences, targets: Sequences
    ) -> Hits:
        in_range = queries.between(*run.query_range), targets.between(*run.target_range)
        return Hits(gathered(batches, *in_range))
