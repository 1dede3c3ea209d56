"""The Python interface."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar, Unpack

from pyswgpu.base import background, forks, options
from pyswgpu.base.arrays import Array
from pyswgpu.engine.selection import Selection
from pyswgpu.hits import Hit, Hits, joined, saving_profiles
from pyswgpu.inputs.blocks import chained
from pyswgpu.inputs.database import Database
from pyswgpu.inputs.reading import NO_SEQUENCES, Source, path_of, read_all, read_one
from pyswgpu.jobs.align.job import Align
from pyswgpu.jobs.align.scores import score_table
from pyswgpu.jobs.filters import Filters, ranges_of, selection_of
from pyswgpu.jobs.find import rules
from pyswgpu.jobs.find.job import Find
from pyswgpu.jobs.homologs.job import HomologOptions, job_of
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.choices import DEFAULT_MODE, ScoringOptions
from pyswgpu.model.scoring.matrices import MatrixSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.job import R
from pyswgpu.pipeline.pipeline import Pipeline, loaded
from pyswgpu.pipeline.workers.lending import Lending
from pyswgpu.pipeline.workers.opening import open_workers

if TYPE_CHECKING:
    from distributed import Client

    from pyswgpu.clusters import Clusters
    from pyswgpu.inputs.profiles.profile import Profile
    from pyswgpu.jobs.cluster.job import ClusterOptions
    from pyswgpu.jobs.map.options import MapOptions
    from pyswgpu.mapped import MappedReads
    from pyswgpu.trimmed import TrimmedReads

_Public = TypeVar("_Public")


class Aligner:
    """Exact alignment on local devices or a cluster. Keywords are the command line's options.

    >>> with Aligner(matrix="BLOSUM62", gap_open=11, gap_extend=1) as aligner:
    ...     aligner.align("HEAGAWGHEE", "PAWHEAE").cigar
    '3='

    A gap of k letters costs `gap_open + k * gap_extend`, or in given pairs
    `long_gap_open + k * long_gap_extend` if that is less. A collection of sequences is a path, an
    open file, a loaded `Database`, a mapping from ids, or an iterable of str, bytes, Seq, SeqRecord
    or (id, sequence), or of pysam's or mappy's records. Any thread may use an Aligner.
    """

    def __init__(
        self,
        *,
        mode: str = DEFAULT_MODE,
        free_ends: str | Iterable[str] | None = None,
        alphabet: str = "auto",
        matrix: MatrixSource | None = None,
        match: float | None = None,
        mismatch: float | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        long_gap_open: float | None = None,
        long_gap_extend: float | None = None,
        preset: str | None = None,
        strand: str = "both",
        framework: str = "auto",
        device: int | str | Iterable[int] | None = None,
        device_type: str | None = None,
        max_memory: float | str = 0.8,
        scheduler: "str | Client | None" = None,
        threads: int | None = None,
        worker_timeout: float | None = None,
    ) -> None:
        self._scoring = ScoringOptions(
            mode=mode,
            free_ends=free_ends,
            alphabet=alphabet,
            matrix=matrix,
            match=match,
            mismatch=mismatch,
            gap_open=gap_open,
            gap_extend=gap_extend,
            long_gap_open=long_gap_open,
            long_gap_extend=long_gap_extend,
            strand=strand,
            preset=preset,
        )
        self._threads, self._owner = options.threads(threads), os.getpid()
        if isinstance(device, Iterable) and not isinstance(device, str):
            device = list(device)  # it may be read again
        choice = framework, device, device_type, max_memory, scheduler, threads, worker_timeout
        self._workers = open_workers(*choice)
        lending = Lending(partial(open_workers, *choice), self._workers)
        self._close = weakref.finalize(self, lending.close)
        self._lender = lending if scheduler is None else None  # a cluster may be gone later

    def __enter__(self) -> "Aligner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Aligner, {self._scoring.mode.name}, on {self._workers}>"

    def close(self) -> None:
        """Free the device. Hits stay valid."""
        self._close()

    def load(self, targets: Source) -> Database:
        """Read sequences once for many calls. They stay on the device if they fit."""
        with self._working():
            return Database(loaded(self._workers, self._scoring, read_all(targets, "targets")))

    def align(self, query: object, target: object, *, correction: bool = True) -> Hit | None:
        """The best alignment of two sequences; None if it is local and nothing scores above 0."""
        with self._working():
            pair = read_one(query, "query"), read_one(target, "target")
            job = Align(self._scoring, Selection(corrected=correction))
            hit = Hits(job.one(self._workers, *pair))[0]
        return None if self._scoring.mode.local and hit.score == 0 else hit

    def search(
        self, queries: Source, targets: Source, *, top: int = 10, **filters: Unpack[Filters]
    ) -> Hits:
        """Each query's `top` best targets (0 keeps all), by query, then score descending."""
        pipeline = self._pipeline(options.count("top", top), filters)
        with self._working():
            return Hits(pipeline.whole(*_read(queries, targets)))

    def align_pairs(self, queries: Source, targets: Source, **filters: Unpack[Filters]) -> Hits:
        """Record i against record i: a row for each pair, also where the score is 0."""
        with self._working():
            pipeline = self._pipeline(0, filters, paired=True)
            return Hits(pipeline.whole(*_read(queries, targets), paired=True))

    def scores(self, queries: Source, targets: Source) -> Array:
        """Every pair's score, as an array of queries by targets."""
        self._scoring.refuse_long_gaps("a table of scores")
        with self._working():
            return score_table(self._workers, self._scoring, *_read(queries, targets))

    def homologs(
        self,
        queries: "Source | Profile",
        targets: Source,
        *,
        msa: bool = False,
        save_profiles: str | os.PathLike[str] | None = None,
        **options: Unpack[HomologOptions],
    ) -> Hits:
        """Every hit with an E-value of at most `max_evalue` (0.001), by query and then by E-value.
        DNA is translated against protein, and a query may be a `Profile`."""
        batches = self.stream_homologs(
            queries, targets, msa=msa, save_profiles=save_profiles, **options
        )
        return joined(list(batches))

    def stream_homologs(
        self,
        queries: "Source | Profile",
        targets: Source,
        *,
        msa: bool = False,
        save_profiles: str | os.PathLike[str] | None = None,
        **options: Unpack[HomologOptions],
    ) -> Iterator[Hits]:
        """`homologs` in batches of whole queries."""
        from pyswgpu.inputs.profiles.profile import Profile
        from pyswgpu.inputs.profiles.queries import ProfileQueries

        pipeline = Pipeline(
            self._workers, job_of(self._scoring, options, True), *ranges_of(options)
        )
        source = [queries] if isinstance(queries, Profile) else queries
        feed = partial(Feed, source, targets, profiles=ProfileQueries(msa))
        batches = self._stream(pipeline, feed, Hits)
        if save_profiles is None:
            return batches
        inputs = [*_paths(queries, targets), *self._scoring.files]
        return saving_profiles(batches, os.fspath(save_profiles), inputs)

    def cluster(
        self,
        sequences: Source,
        *,
        min_identity: float,
        representatives_from: Source | None = None,
        **options: Unpack["ClusterOptions"],
    ) -> "Clusters":
        """Clusters in which every member is linked to its representative, and no representative
        to an earlier one. With `linkage="single"`, no link crosses between clusters."""
        from pyswgpu.clusters import Clusters
        from pyswgpu.jobs.cluster import job
        from pyswgpu.model.clustering import Clustering

        pipeline = Pipeline(self._workers, job.job_of(self._scoring, min_identity, options))
        with self._working():
            given = NO_SEQUENCES if representatives_from is None else representatives_from
            *_, found = Feed(sequences, given).through(pipeline)
        assert isinstance(found, Clustering)
        return Clusters(found, [*_paths(sequences, representatives_from), *self._scoring.files])

    def find(
        self,
        patterns: Source,
        targets: Source,
        *,
        max_edits: int = 0,
        no_gaps: bool = False,
        exact_end: int = 0,
        exact_start: int = 0,
        circular: bool = False,
        products: int | None = None,
    ) -> Hits:
        """Every site of each whole pattern, by pattern and then by rising `edits`. With
        `products`, the patterns are pairs of primers, and the hits are their products of up to so
        many bases. Of this Aligner's scoring options only the alphabet and the strand count."""
        rule = rules.rule_of(max_edits, no_gaps, exact_end, exact_start, circular, products)
        job = Find.of(self._scoring, rule)
        with self._working():
            sides = read_all(patterns, job.query_role), read_all(targets, "targets")
            return Hits(Pipeline(self._workers, job).whole(*sides))

    def map(
        self,
        reads: Source,
        targets: Source,
        *,
        mates: Source | None = None,
        interleaved: bool = False,
        **options: Unpack["MapOptions"],
    ) -> "MappedReads":
        """Each read or contig where it aligns best in a genome, and whether that is proven. The
        scores are the preset's, except for those that this Aligner was given; its mode does not
        count."""
        from pyswgpu.mapped import joined

        batches = self.stream_map(reads, targets, mates=mates, interleaved=interleaved, **options)
        return joined(list(batches))

    def stream_map(
        self,
        reads: Source,
        targets: Source,
        *,
        mates: Source | None = None,
        interleaved: bool = False,
        **options: Unpack["MapOptions"],
    ) -> Iterator["MappedReads"]:
        """`map` in batches of whole pairs. Memory does not grow with the number of reads."""
        from pyswgpu import mapped
        from pyswgpu.inputs.mates import Reads
        from pyswgpu.jobs.map.choice import check_targets, job_for
        from pyswgpu.jobs.map.options import Options

        checked = Options(self._scoring, options)
        with self._working():
            job = job_for(checked, source := Reads(reads, mates, interleaved))
            genome = read_all(targets, "targets")
            check_targets(checked, genome)
        public = partial(mapped.of_batch, job.header(genome), _paths(reads, mates, targets))
        return self._stream(Pipeline(self._workers, job), partial(Feed, source, genome), public)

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
        pipeline = self._pipeline(options.top(top, paired), filters, paired)
        return self._stream(pipeline, partial(Feed, queries, targets, paired), Hits)

    def trim(
        self,
        reads: Source,
        adapters: Source | None = None,
        *,
        mates: Source | None = None,
        interleaved: bool = False,
        quality_cutoff: int | tuple[int, int] | None = None,
        min_overlap: int = 3,
        max_error_rate: float = 0.1,
        min_length: int = 0,
        discard_untrimmed: bool = False,
    ) -> "TrimmedReads":
        """The reads that stay, each without its poor ends and the adapter that matches it best.
        Mates stay or go together. Adapters are written in cutadapt's notation. None of this
        Aligner's scoring options count."""
        from pyswgpu import trimmed
        from pyswgpu.inputs.mates import Reads
        from pyswgpu.jobs.trim import job as trim

        with self._working():
            job = trim.job_of(
                adapters,
                mates=mates,
                interleaved=interleaved,
                quality_cutoff=quality_cutoff,
                min_overlap=min_overlap,
                max_error_rate=max_error_rate,
                min_length=min_length,
                discard_untrimmed=discard_untrimmed,
            )
            if isinstance(source := job.reads(reads, mates), Reads):
                whole = Sequences.concatenate(list(source.blocks()))
            else:
                whole = read_all(source, "reads")
            batches = Pipeline(self._workers, job).stream(chained(whole), chained(job.targets))
            return trimmed.joined(job, _paths(reads, mates, adapters), whole, list(batches))

    def stream_trim(
        self,
        reads: Source,
        adapters: Source | None = None,
        *,
        mates: Source | None = None,
        interleaved: bool = False,
        quality_cutoff: int | tuple[int, int] | None = None,
        min_overlap: int = 3,
        max_error_rate: float = 0.1,
        min_length: int = 0,
        discard_untrimmed: bool = False,
    ) -> Iterator["TrimmedReads"]:
        """`trim` in batches. Memory does not grow with the number of reads."""
        from pyswgpu import trimmed
        from pyswgpu.jobs.trim import job as trim

        job = trim.job_of(
            adapters,
            mates=mates,
            interleaved=interleaved,
            quality_cutoff=quality_cutoff,
            min_overlap=min_overlap,
            max_error_rate=max_error_rate,
            min_length=min_length,
            discard_untrimmed=discard_untrimmed,
        )

        def feed() -> Feed:
            return Feed(job.reads(reads, mates), job.targets, role="reads")

        public = partial(trimmed.of_batch, job, _paths(reads, mates, adapters))
        return self._stream(Pipeline(self._workers, job), feed, public)

    def _stream(
        self, pipeline: Pipeline[R], feed: Callable[[], Feed], public: Callable[[R], _Public]
    ) -> Iterator[_Public]:
        """Yields each batch in its `public` form. This is a method, so that the Aligner lives as
        long as the stream."""
        with self._working():
            batches = feed().through(pipeline)
        with closing(batches):
            while True:
                with self._working():  # not across a yield, where the caller's own code runs
                    results = next(batches, None)
                if results is None:
                    return
                yield public(results)

    @contextmanager
    def _working(self) -> Iterator[None]:
        forks.refuse_if_inherited("this Aligner", self._owner)
        with background.at_most(self._threads):
            yield

    def _pipeline(self, top: int, filters: Filters, paired: bool = False) -> Pipeline[Results]:
        """Its hits can be graded, since `Hits.write` may choose a format with MAPQ later."""
        if not paired:
            self._scoring.refuse_long_gaps("a search of all against all")
        selection = selection_of(top, filters, self._scoring.mode, graded=True)
        job = Align(self._scoring, selection, paired, self._lender)
        return Pipeline(self._workers, job, *ranges_of(filters))


def _paths(*sources: object) -> list[str]:
    return [path for each in sources if (path := path_of(each))]


def _read(queries: Source, targets: Source) -> tuple[Sequences, Sequences]:
    return read_all(queries, "queries"), read_all(targets, "targets")
