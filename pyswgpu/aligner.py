"""The Python interface."""

import os
import threading
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Unpack

from pyswgpu import options
from pyswgpu.arrays import Array
from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.background import prefetched
from pyswgpu.engine import flow
from pyswgpu.engine.device import Device
from pyswgpu.filters import Filters, selection_of
from pyswgpu.hits import Hit, Hits
from pyswgpu.inputs.reading import Database, Source, read_all, read_blocks, read_one
from pyswgpu.results import Results
from pyswgpu.schemes import FixedScoring, ScoringOptions
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics.karlin_altschul import Parameters
from pyswgpu.streaming import Blocks, Run


class Aligner:
    """Exact alignment on one device. Keywords are the command line's options.

    >>> with Aligner(matrix="BLOSUM62", gap_open=11, gap_extend=1) as aligner:
    ...     aligner.align("HEAGAWGHEE", "PAWHEAE").cigar
    '3='

    A gap of k letters costs `gap_open + k * gap_extend`. A collection of sequences is a path, a
    loaded `Database`, or an iterable of str, bytes, Seq, SeqRecord or (id, sequence). Any thread
    may use an Aligner; calls take turns.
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
        device: int | None = None,
        device_type: str | None = None,
        max_memory: float | str = 0.8,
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
        info = discovery.choose(*options.device_choice(framework, device, device_type))
        self._open(scoring, info, cap)

    @classmethod
    def _with_scoring(cls, scoring: Scoring, info: DeviceInfo, cap: float | int) -> "Aligner":
        """For the front ends, which build their own scheme and choose their own device."""
        aligner = cls.__new__(cls)
        aligner._open(FixedScoring(scoring), info, cap)
        return aligner

    def _open(
        self, scoring: ScoringOptions | FixedScoring, info: DeviceInfo, cap: float | int
    ) -> None:
        self._options = scoring
        self._parameters: dict[Scoring, Parameters | None] = {}
        self._device = Device(discovery.open_backend(info), cap)
        self._lock = threading.RLock()
        self._close = weakref.finalize(self, self._device.close)

    def __enter__(self) -> "Aligner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Aligner, {self._options.mode.name}, on {self._device.info}>"

    def close(self) -> None:
        """Free the device. Hits stay valid."""
        with self._lock:
            self._close()

    def load(self, targets: Source) -> Database:
        """Read sequences once for many calls. They stay on the device if they fit."""
        sequences = read_all(targets, "targets")
        with self._lock:
            self._device.check_usable()
            scoring = self._options.for_sequences(sequences)
            scoring.check_letters(sequences)
            self._device.replanning(partial(self._device.resident, sequences.letters, scoring))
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
        return self._gathered(run, run.search(_blocks(sides[0]), sides[1]), *sides)

    def align_pairs(self, queries: Source, targets: Source, **filters: Unpack[Filters]) -> Hits:
        """Record i against record i: a row for each pair, also where the score is 0."""
        run = self._run(0, filters)
        sides = read_all(queries, "queries"), read_all(targets, "targets")
        return self._gathered(run, run.paired(*map(_blocks, sides)), *sides)

    def scores(self, queries: Source, targets: Source) -> Array:
        """Every pair's score, as an array of queries by targets."""
        sides = read_all(queries, "queries"), read_all(targets, "targets")
        with self._lock:
            task = self._run(0, {}).task(*sides)
            table = flow.score_table(task)
        return table / task.scoring.scale if task.scoring.scale > 1 else table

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
        return map(Hits, self._stream(run, queries, targets, paired))

    def _stream(
        self, run: Run, queries: Source, targets: Source, paired: bool
    ) -> Iterator[Results]:
        query_blocks = prefetched(read_blocks(queries, "queries"))
        if paired:
            batches = run.paired(query_blocks, prefetched(read_blocks(targets, "targets")))
        else:
            first = next(query_blocks)  # so that bad queries show before a database is read
            batches = run.search(_blocks(first, query_blocks), read_all(targets, "targets"))
        while True:
            with self._lock:
                results = next(batches, None)
            if results is None:
                return
            yield results

    def _run(self, top: int, filters: Filters) -> Run:
        return Run(
            self._device,
            self._options,
            self._parameters,
            selection_of(top, filters, self._options.mode),
            options.record_range("query-range", filters.get("query_range")),
            options.record_range("target-range", filters.get("target_range")),
        )

    def _gathered(
        self, run: Run, batches: Iterator[Results], queries: Sequences, targets: Sequences
    ) -> Hits:
        with self._lock:
            parts = list(batches)
        in_range = queries.between(*run.query_range), targets.between(*run.target_range)
        return Hits(Results.concatenate(parts, *in_range))


def _blocks(first: Sequences, rest: Blocks | None = None) -> Blocks:
    yield first
    yield from rest or ()
