"""Checks the user's options for mapping."""

from dataclasses import dataclass
from typing import TypedDict

from pyswgpu.base import options
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.formats.sam_tags import Tags, read_group_line
from pyswgpu.model.mapping import rules
from pyswgpu.model.mapping.inserts import LONGEST_INSERT, Inserts
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Scoring


class MapOptions(TypedDict, total=False):
    """The options of `pyswgpu map`, beside its scores."""

    clip: int
    min_score: int
    floor: float
    exhaustive: bool
    circular: bool
    insert_size: tuple[int, int]
    read_group: str
    copy_comments: bool


@dataclass(frozen=True)
class Settings:
    """Holds the checked options. `inserts` is None unless the user has set them."""

    setup: Setup
    rules: Rules
    inserts: Inserts | None
    exhaustive: bool
    tags: Tags
    circular: bool


def settings_of(scoring: ScoringOptions, given: MapOptions) -> Settings:
    """Checks the options, and refuses scores that reads cannot be mapped by."""
    if unknown := given.keys() - MapOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    own, group = scoring.for_mapping(), given.get("read_group")
    tags = Tags(None if group is None else read_group_line(group), bool(given.get("copy_comments")))
    setup, exhaustive = Setup(own, scoring.strands(own)), bool(given.get("exhaustive"))
    circular = bool(given.get("circular"))
    return Settings(setup, _rules(own, given), _inserts(given), exhaustive, tags, circular)


def _rules(scoring: Scoring, given: MapOptions) -> Rules:
    if scoring.scale != 1:
        raise OptionError("mapping needs whole numbers as its scores; multiply them all")
    min_score, floor = given.get("min_score"), given.get("floor")
    made = Rules.of(
        scoring,
        options.count("clip", given.get("clip", rules.DEFAULT_CLIP)),
        None if min_score is None else options.count("min-score", min_score, 1),
        None if floor is None else options.share("floor", floor),
    )
    if cause := made.out_of_range():
        raise OptionError(f"for mapping, {cause}")
    return made


def _inserts(given: MapOptions) -> Inserts | None:
    if (size := given.get("insert_size")) is None:
        return None
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise OptionError(f"insert-size must be (mean, standard deviation), not {size!r}")
    mean = round(options.number("the mean of insert-size", size[0]))
    deviation = round(options.number("the deviation of insert-size", size[1]))
    if abs(mean) > LONGEST_INSERT or not 1 <= deviation <= LONGEST_INSERT:
        raise OptionError(
            f"insert-size needs a mean of at most {LONGEST_INSERT:,} and a deviation from 1 to "
            f"that, not {size[0]:g} and {size[1]:g}"
        )
    return Inserts.normal(mean, deviation)
