"""SAM: one primary record for each read, mapped or not, a supplementary one for each further piece,
and a secondary one for each other hit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within, starts_of, translate
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, joining, sam_names, sam_pieces, text
from pyswgpu.formats.base import Writer
from pyswgpu.model import ambiguity, cigars
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences

UNMAPPED, REVERSE, SECONDARY, SUPPLEMENTARY = 4, 16, 256, 2048


class Sam(Writer):
    name = "sam"
    lists_targets = shows_quality = omits_unaligned = True

    def __init__(self, circular: bool = False) -> None:
        self._read_names = sam_names.ReadNames()
        # An alignment may end beyond the length of a reference that is marked so.
        self._target_tags = b"\tTP:circular" * circular

    def check(self, scoring: Scoring) -> None:
        if scoring.alphabet != "dna":
            raise OptionError("SAM is for nucleotides: BAM turns amino acids into N; use tsv")

    def prepare(self, targets: Sequences) -> None:
        self._targets, self._names = targets, sam_names.reference_names(targets)

    def header(self) -> Iterator[bytes]:
        listed = self._targets.lengths > 0  # SAM has no empty references, and none is mapped to
        names, lengths = self._names[listed], self._targets.lengths[listed]
        return header(b"SO:unsorted\tGO:query", names, lengths, b"pyswgpu", self._target_tags)

    def rows(self, results: Results) -> Iterable[bytes]:
        queries, found = results.queries, results[results.mapped]
        found = found[np.lexsort((-found.hits.score, found.hits.query))]
        unmapped = np.flatnonzero(np.bincount(found.hits.query, minlength=len(queries)) == 0)
        order = np.argsort(np.concatenate([found.hits.query, unmapped]), kind="stable")
        query, mapped = np.concatenate([found.hits.query, unmapped])[order], order < len(found)
        places_found = order.clip(max=len(found))

        def spread(values: Array, otherwise: int = 0) -> Array:
            chosen: Array = np.append(values, otherwise)[places_found]
            return chosen

        def spread_text(items: Ragged) -> Ragged:
            return Ragged(items.data, spread(items.starts), spread(items.lengths))

        paths, is_piece = found.hits.traced, found.pieces
        piece_counts = np.bincount(found.hits.query[is_piece], minlength=len(queries))
        piece_counts = piece_counts[found.hits.query]
        is_hard = spread((piece_counts > sam_pieces.MOST_SOFT_CLIPPED) & ~found.primary) > 0
        ends = np.where(is_hard, spread(paths.query_end), queries.lengths[query])
        places = queries.letters[query].part(spread(paths.query_start) * is_hard, ends)
        reverse = spread(found.hits.reverse, False)
        letters = aligned.on_strand(places, reverse)
        letters = Ragged(
            translate(letters.data, ambiguity.PLAINLY_SPELLED), letters.starts, letters.lengths
        )
        qualities: text.Field = b"*"
        if queries.qualities is not None:
            forward = Ragged(queries.qualities, places.starts, places.lengths)
            qualities = text.or_else(aligned.on_strand(forward, reverse, None), b"*")
        strict = ambiguity.with_only_bases_identical(found.hits, queries, found.targets)
        runs = replace(found, hits=strict).runs
        after, before = found.query_lengths - paths.query_end, paths.query_start
        clips = np.where(found.hits.reverse, [after, before], [before, after])
        edits = cigars.columns(runs, cigars.MISMATCH, cigars.DELETION, cigars.INSERTION)
        clip = text.choose(is_hard, [b"S", b"H"])
        kinds = np.where(is_piece, SUPPLEMENTARY, SECONDARY) * ~found.primary
        flags, grades = REVERSE * found.hits.reverse + kinds, found.mapping_quality
        names = self._names[found.hits.target + found.targets.first - self._targets.first]

        tags: tuple[text.Field, ...] = (
            *(b"\tAS:i:", text.rounded(spread(found.score), 0)),
            *(b"\tNM:i:", text.integers(spread(edits))),
            *(b"\tMD:Z:", spread_text(_md(found, runs))),
        )
        if (split := is_piece & (piece_counts > 1)).any():
            columns = names[split], clips[:, split], grades[split], edits[split]
            links = sam_pieces.links(
                found.hits, split, sam_pieces.described(found.hits[split], *columns)
            )
            tags += (text.Where(spread(split) > 0, (b"\tSA:Z:", spread_text(links))),)
        fields = [
            *(self._read_names.of(queries)[query], b"\t", text.integers(spread(flags, UNMAPPED))),
            *(b"\t", text.or_else(spread_text(names), b"*")),
            *(b"\t", text.integers(spread(paths.target_start + 1))),
            *(b"\t", text.integers(spread(grades)), b"\t"),
            sam_pieces.operation(spread(clips[0]), clip),
            text.Cigars(spread_text(runs)),
            sam_pieces.operation(spread(clips[1]), clip),
            *(b"\t*\t0\t0\t", text.or_else(letters, b"*"), b"\t", qualities),
            *(text.Where(mapped, tags), b"\n"),
        ]
        return self.lines(fields, len(query))


def header(
    order: bytes, names: Ragged, lengths: Array, program: bytes, tags: bytes = b""
) -> Iterator[bytes]:
    yield b"@HD\tVN:1.6\t%s\n" % order
    sizes = text.integers(lengths)
    yield from joining.lines([b"@SQ\tSN:", names, b"\tLN:", sizes, tags + b"\n"], len(names))
    yield b"@PG\tID:%s\tPN:%s\n" % (program, program)


def _md(found: Results, runs: Ragged) -> Ragged:
    """A token for each mismatched or deleted target letter, and a last for the closing count."""
    closed = np.insert(runs.data, np.cumsum(runs.lengths), cigars.run(0, cigars.MISMATCH))
    counts, lengths, operations = runs.lengths + 1, closed >> 2, closed & 3
    advances = lengths * (operations != cigars.INSERTION)
    passed = starts_of(advances)
    places = passed + np.repeat(found.hits.traced.target_start - passed[starts_of(counts)], counts)
    matches_before = starts_of(lengths * (operations == cigars.IDENTICAL))

    tokens = np.maximum(lengths, 1) * np.isin(operations, (cigars.MISMATCH, cigars.DELETION))
    run, rank = np.repeat(np.arange(len(closed)), tokens), ranks_within(tokens)
    deleted, closing = operations[run] == cigars.DELETION, lengths[run] == 0
    targets = found.targets.letters[np.repeat(found.hits.target, counts)[run]]
    # A site on a circle may go on past the end. A closing token's letter is not used.
    letters = targets.data[targets.starts + (places[run] + rank) % targets.lengths]
    token = (
        text.Where(~deleted | (rank == 0), text.integers(np.diff(matches_before[run], prepend=0))),
        text.Where(deleted & (rank == 0), b"^"),
        text.Where(~closing, translate(letters, ambiguity.PLAINLY_SPELLED)[:, None]),
    )
    return joining.grouped(token, Ragged.packed(tokens, counts).sums(tokens))
