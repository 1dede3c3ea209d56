"""Checks the options and the patterns of `find`, and warns of those that match everywhere."""

import logging

import numpy as np

from pyswgpu.base import options
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.task import Setup
from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.products import LONGEST
from pyswgpu.model.scoring import patterns
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

# These two are documented limits. Their product must fit a score of 32 bits.
_MOST_EDITS = 10_000
_LONGEST_PATTERN = 100_000
_NEARLY_EVERYWHERE = 0.25  # a pattern that matches at this share of positions gets a warning


def rule_of(
    max_edits: int,
    no_gaps: bool,
    exact_end: int,
    exact_start: int = 0,
    circular: bool = False,
    products: int | None = None,
) -> SiteRule:
    """Checks the user's options, and returns the rule that they stand for."""
    if options.count("max-edits", max_edits) > _MOST_EDITS:
        raise OptionError(f"max-edits may be at most {_MOST_EDITS:,}, not {max_edits:,}")
    most_exact = _LONGEST_PATTERN if max_edits else 0
    return SiteRule(
        max_edits=int(max_edits),
        no_gaps=bool(no_gaps),
        exact_end=min(options.count("exact-end", exact_end), most_exact),
        exact_start=min(options.count("exact-start", exact_start), most_exact),
        circular=bool(circular),
        products=0 if products is None else min(options.count("products", products, 1), LONGEST),
    )


def checked(block: Sequences) -> Sequences:
    """Returns the block, unless a pattern in it is too long."""
    if block.letters.longest > _LONGEST_PATTERN:
        raise InputError(
            f"{block.place(int(block.lengths.argmax()))}: a pattern may have at most "
            f"{_LONGEST_PATTERN:,} letters; are the patterns and the targets swapped?"
        )
    return block


def most_patterns(rule: SiteRule, setup: Setup, first: Sequences, targets: Sequences) -> int:
    """Returns how many patterns a batch may have, going by the sites that chance gives the
    `first` ones; a batch's sites all wait for its end. Warns if there will be very many."""
    chances = patterns.chances(rule, setup.scoring, setup.scoring.check_letters(checked(first)))
    if rule.max_edits and len(loose := np.flatnonzero(chances >= _NEARLY_EVERYWHERE)):
        log.warning(
            "%s: with %d edits, %d pattern(s) match nearly everywhere by chance; lower max-edits",
            first.place(int(loose[0])),
            rule.max_edits,
            len(loose),
        )
    each = chances.sum() / max(len(first), 1) * targets.letters.total * len(setup.strands)
    return int(4 * LIMITS.batch_paths / (each + 4)) + 1
