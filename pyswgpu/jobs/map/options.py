"""Checks the user's options for mapping."""

from dataclasses import dataclass
from typing import TypedDict

from pyswgpu.base import options
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.formats.sam_tags import Tags, read_group_line
from pyswgpu.model.mapping import rules
from pyswgpu.model.mapping.inserts import LONGEST_INSERT, Inserts
from pyswgpu.model.mapping.long_rules import LongRules
from pyswgpu.model.mapping.presets import NANOPORE, PRESETS, SHORT, Preset
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import Sequences

_ONLY_FOR_SHORT_READS = "clip", "floor", "exhaustive", "insert_size"


class MapOptions(TypedDict, total=False):
    """The options of `pyswgpu map`, beside its scores."""

    preset: str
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
    """Holds the checked options for short reads. `inserts` is None unless the user has set them."""

    setup: Setup
    rules: Rules
    inserts: Inserts | None
    exhaustive: bool
    tags: Tags
    circular: bool


@dataclass(frozen=True)
class LongSettings:
    setup: Setup
    rules: LongRules
    tags: Tags


class Options:
    """Holds the options as given, of which some mean nothing until the `preset` is known. Whatever
    can be refused before that is refused at once."""

    def __init__(self, scoring: ScoringOptions, given: MapOptions) -> None:
        if unknown := given.keys() - MapOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._scoring, self._given = scoring, given
        name, group, least = given.get("preset"), given.get("read_group"), given.get("min_score")
        self.preset = None if name is None else PRESETS[options.choice("preset", name, PRESETS)]
        line = None if group is None else read_group_line(group)
        self._tags = Tags(line, bool(given.get("copy_comments")))
        self._min_score = None if least is None else options.count("min-score", least, 1)
        self._circular = bool(given.get("circular"))
        self._likely = self.preset or (NANOPORE if scoring.has_long_gaps else SHORT)
        if self._likely == SHORT:
            self.for_short_reads()
        else:
            self.for_long_reads(self._likely)

    def check_letters(self, sequences: Sequences) -> None:
        self._setup(self._likely).scoring.check_letters(sequences)

    def for_short_reads(self) -> Settings:
        if self._scoring.has_long_gaps:
            raise OptionError(
                "long-gap-open and long-gap-extend are for long reads, but the preset is short"
            )
        given, setup, floor = self._given, self._setup(SHORT), self._given.get("floor")
        clip = options.count("clip", given.get("clip", rules.DEFAULT_CLIP))
        made = Rules.of(
            setup.scoring,
            clip,
            self._min_score,
            None if floor is None else options.share("floor", floor),
        )
        _check_range(made)
        return Settings(
            setup, made, _inserts(given), bool(given.get("exhaustive")), self._tags, self._circular
        )

    def for_long_reads(self, preset: Preset) -> LongSettings:
        for name in _ONLY_FOR_SHORT_READS:
            if (value := self._given.get(name)) is not None and value is not False:
                raise OptionError(
                    f"{name.replace('_', '-')} is for short reads, but the preset is {preset.name}"
                )
        setup = self._setup(preset)
        made = LongRules.of(preset, setup.scoring, self._min_score, self._circular)
        _check_range(made)
        return LongSettings(setup, made, self._tags)

    def _setup(self, preset: Preset) -> Setup:
        scoring = self._scoring.for_mapping(*preset.scores)
        if scoring.scale != 1:
            raise OptionError("mapping needs whole numbers as its scores; multiply them all")
        return Setup(scoring, self._scoring.strands(scoring))


def _check_range(made: Rules | LongRules) -> None:
    if cause := made.out_of_range():
        raise OptionError(f"for mapping, {cause}")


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
