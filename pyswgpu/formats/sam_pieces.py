"""Links the records of a read's pieces to each other by SAM's tag SA."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.formats import joining, text
from pyswgpu.model.tables import HitTable

# Beside the primary record, SA lists so many pieces on each side of its own in the read. Listing
# all would take the square of their number. The output depends on it.
NEAREST = 16
# A read with more pieces is spelled whole only in its primary record, or a genome would be written
# thousands of times. The output depends on it.
MOST_SOFT_CLIPPED = 32


def links(found: HitTable, is_split: Array, descriptions: Ragged) -> Ragged:
    """Returns each hit's value of SA. The hits that are `is_split` are the pieces of the reads that
    have several, and each has one of the `descriptions`."""
    rows = np.flatnonzero(is_split)
    query = found.query[rows]
    along = np.lexsort((found.traced.query_start[rows], query))
    place = np.argsort(along)
    primary, stop = (np.searchsorted(query, query, side) for side in ("left", "right"))
    first = np.maximum(place - NEAREST, primary)
    counts = np.minimum(place + NEAREST + 1, stop) - first + 1
    own, rank = np.repeat(np.arange(len(rows)), counts), ranks_within(counts)
    other = np.where(rank == 0, primary[own], along[first[own] + rank - 1])
    listed = (other != own) & ((rank == 0) | (other != primary[own]))
    entries, lengths = descriptions[other[listed]], np.zeros(len(found), np.int64)
    np.add.at(lengths, rows[own[listed]], entries.lengths)
    return Ragged.packed(entries.flat(), lengths)


def described(
    pieces: HitTable, names: Ragged, clips: Array, qualities: Array, edits: Array
) -> Ragged:
    """Returns each piece as SA lists it. As in minimap2, its CIGAR has only the right lengths."""
    paths = pieces.traced
    excess = paths.query_span - paths.target_span
    fields = [
        *(names, b",", text.integers(paths.target_start + 1)),
        text.choose(pieces.reverse, [b",+,", b",-,"]),
        operation(clips[0], b"S"),
        operation(np.minimum(paths.query_span, paths.target_span), b"M"),
        *(operation(excess, b"I"), operation(-excess, b"D"), operation(clips[1], b"S")),
        *(b",", text.integers(qualities), b",", text.integers(edits), b";\n"),
    ]
    return joining.split(b"".join(joining.lines(fields, len(pieces))))


def operation(lengths: Array, symbol: text.Field) -> text.Field:
    """Returns one operation of a CIGAR, in the lines where its length is above 0."""
    return text.Where(lengths > 0, (text.integers(lengths), symbol))
