"""Lets circular targets be searched as linear ones.

Each circle is unrolled with a *flank* at both ends that goes on round it, and a site is kept if it
begins in the target's own letters.

A site can displace another that overlaps it, so a flank is several sites long. Its length follows
from the pattern alone, so that the other patterns of a batch cannot change the result.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool
from pyswgpu.model import circles
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sequences import TERMINATOR, Sequences
from pyswgpu.model.sites import Sites

# These two set the length of a flank, and were not tuned. Results depend on them only in a long
# repeat across the origin, where they can decide which overlapping sites with gaps are shown.
_SHORTEST_CLASS = 32  # all patterns of up to so many letters share one unrolled copy
_SITES_IN_A_FLANK = 4  # if sites may have gaps
_BYTES_IN_MEMORY = 1 << 30  # a larger copy goes to a temporary file, as the targets themselves do


def spans(pattern_lengths: Array, rule: SiteRule) -> Array:
    """Returns, for each pattern, an upper bound on the letters that a site covers. Lengths are
    rounded up to powers of two, since the targets are unrolled once for each distinct value."""
    rounded = 1 << np.frexp(pattern_lengths.clip(_SHORTEST_CLASS) - 1)[1].astype(np.int64)
    return np.asarray(rounded + rule.max_edits * (not rule.no_gaps))


@dataclass(frozen=True)
class Unrolled:
    """Holds circles of these `lengths` as linear sequences, the `lines`, which have `flanks` of so
    many letters at each end."""

    lines: Sequences
    lengths: Array
    flanks: Array

    def on_circles(self, found: Sites) -> Sites:
        """Returns the sites that were found on the lines, each once and in its circle's
        coordinates.

        A site that is longer than its circle is dropped. One across the origin ends beyond its
        target's length.
        """
        target = found.field("target")
        end, lengths = found.field("end") - self.flanks[target], self.lengths[target]
        covered = found.target_spans
        own = (covered <= end) & (end - covered < lengths) & (covered <= lengths)
        return found[own].ending_at(end[own])


def unrolled(targets: Sequences, span: int, rule: SiteRule) -> Unrolled:
    """Returns the targets with flanks for sites of at most `span` letters. They are made once for
    all batches."""
    # Sites without gaps never align the same pair of letters, so none displaces another.
    sites = _SITES_IN_A_FLANK if rule.max_edits and not rule.no_gaps else 1
    make = partial(_unrolled, targets.letters, span, sites)
    return targets.letters.remembered(("unrolled", span, sites), make)


def _unrolled(letters: Ragged, span: int, sites: int) -> Unrolled:
    lengths = letters.lengths.astype(np.int64)
    flanks = sites * lengths.clip(max=span)
    sizes, spool = lengths + 2 * flanks + len(TERMINATOR), Spool(np.uint8, _BYTES_IN_MEMORY)
    total = int(sizes.sum())
    for rows in cut_by_cost((sizes, LIMITS.copied_bytes)):
        # Each line is read one letter further, to make room for its terminator.
        lines = circles.intervals(letters[rows], -flanks[rows], sizes[rows] - flanks[rows])
        lines.data[lines.starts + lines.lengths - 1] = ord(TERMINATOR)
        spool.append(lines.data, total / (spool.length + len(lines.data)))
    whole = Ragged.packed(spool.finish(), sizes).part(0, sizes - len(TERMINATOR))
    return Unrolled(Sequences.nameless("the circles", whole), lengths, flanks)
