"""pyPaSWAS's options, from the command line and the config file."""

# ruff: noqa: RUF009 (`_option` makes a field)

import configparser
import optparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

from pyswgpu.base import streams
from pyswgpu.errors import InputError, OptionError
from pyswgpu.version import VERSION

# Spelled out before parsing: as options they would make prefixes such as --over ambiguous.
_ALIASES = {"--output": "--out", "--overrideOutput": "--override_output"}
_UNUSED = "accepted, without effect"


def _number(text: str) -> Fraction:
    """Exactly as written, so that a hit which just meets a threshold passes."""
    try:
        value = Decimal(text)
    except InvalidOperation:
        raise ValueError("must be a number") from None
    if not value.is_finite() or abs(value.adjusted()) > 30:
        raise ValueError("must be a finite number of ordinary size")
    return Fraction(value)


def _penalty(text: str) -> Fraction:
    if _number(text) > 0:
        raise ValueError("is a penalty, so it must be negative or 0")
    return _number(text)


def _share(text: str) -> Fraction:
    if not 0 < _number(text) <= 1:
        raise ValueError("must be above 0 and at most 1")
    return _number(text)


def _count(text: str) -> int:
    if _number(text) < 0 or _number(text).denominator != 1:
        raise ValueError("must be a whole number, 0 or more")
    return int(_number(text))


def _one_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        for word in words:
            if word.lower() == text.lower():
                return word
        raise ValueError(f"must be one of {', '.join(words)}")

    return parse


def _out_format(text: str) -> str:
    if text.upper() == "GRAPH":
        raise OptionError(
            "the GRAPH format is not supported; `pyswgpu FILE_1 FILE_2 --format tsv` writes a "
            "table that neo4j's LOAD CSV reads"
        )
    return _one_of("TXT", "SAM", "trimmedFasta", "FASTA")(text)


def _option(flags: str, parse: Callable[[str], object], default: str | None, about: str) -> Any:
    return field(
        default=None if default is None else parse(default),
        metadata={
            "flags": flags.split(),
            "parse": parse,
            "help": about if default is None else f"{about} ({default})",
        },
    )


@dataclass(frozen=True)
class Settings:
    """An option's field is named as its key in a config file."""

    queries: str
    targets: str
    configfile: str | None = _option("-c --configfile", str, None, "its values win over options")
    out_file: str = _option("-o --out", str, "output", "the file to write; also --output")
    out_format: str = _option(
        "--outputformat", _out_format, "TXT", "TXT, SAM, trimmedFasta or FASTA"
    )
    override_output: str = _option(
        "-O --override_output", str, "T", "F refuses an existing file; also --overrideOutput"
    )
    program: str = _option(
        "-p --program", _one_of("aligner", "trimmer"), "aligner", "trimmer finds the same hits"
    )
    logfile: str | None = _option("-L --logfile", str, None, "append the log here, not to stderr")
    loglevel: str = _option(
        "--loglevel",
        _one_of("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"),
        "DEBUG",
        "DEBUG, INFO, WARNING, ERROR or CRITICAL",
    )

    filetype1: str = _option("-1 --filetype1", str.lower, "fasta", "FILE_1's Biopython format")
    filetype2: str = _option("-2 --filetype2", str.lower, "fasta", "FILE_2's Biopython format")
    start_query: int = _option("--start_query", _count, "0", "first record of FILE_1, from 0")
    end_query: int = _option("--end_query", _count, "0", "first record left out; 0 for none")
    start_target: int = _option("--start_target", _count, "0", "first record of FILE_2, from 0")
    end_target: int = _option("--end_target", _count, "0", "first record left out; 0 for none")
    limit_length: int = _option(
        "--limit_length", _count, "100000", "drop longer records; 0 for no limit"
    )

    matrix_name: str | None = _option(
        "-M --matrixname",
        _one_of("DNA-RNA", "BASIC", "BLOSUM62", "BLOSUM80", "IRYS", "CUSTOM"),
        None,
        "DNA-RNA, BASIC, BLOSUM62, BLOSUM80, IRYS or CUSTOM (DNA-RNA)",
    )
    custom_matrix: str | None = _option("--customMatrix", str, None, "a file in NCBI's format")
    match_score: Fraction = _option("-r --match_score", _number, "5", "for equal letters")
    mismatch_score: Fraction = _option("-q --mismatch_score", _number, "-3", "for unequal ones")
    any_score: Fraction = _option("--any", _number, "0", "for N against another letter")
    other_score: Fraction = _option("--other", _number, "-1", "for two ambiguous letters")
    gap_score: Fraction = _option("-G --gap_score", _penalty, "-5", "a gap of k scores k*G")
    gap_extension: Fraction = _option(
        "-g --gap_extension", _penalty, "0", "unless 0, a gap of k scores G + k*g"
    )

    minimum_score: Fraction = _option("--minimum", _number, "30", "least score")
    lower_limit_score: Fraction = _option("--llimit", _number, "1.0", "least score / pair's best")
    filter_factor: Fraction = _option(
        "--filter_factor", _number, "0.2", "least score / (match score * shorter length)"
    )
    relative_score: Fraction = _option(
        "--relative_score", _number, "2.0", "least score / shorter length"
    )
    base_score: Fraction = _option("--base_score", _number, "2.0", "least score / columns")
    query_coverage: Fraction = _option(
        "--query_coverage", _number, "0.2", "least aligned share of the query"
    )
    query_identity: Fraction = _option(
        "--query_identity", _number, "0.2", "least identical share of the aligned query"
    )

    framework: str | None = _option("--framework", str.lower, None, "CUDA or OpenCL (the best)")
    device_type: str | None = _option(
        "--device_type", _one_of("cpu", "gpu", "accelerator"), None, "CPU, GPU or ACCELERATOR"
    )
    platform_name: str | None = _option(
        "--platform_name", str.lower, None, "part of an OpenCL platform's name"
    )
    device_number: int = _option("--device", _count, "0", "index within the platform")
    number_of_compute_units: int = _option(
        "--number_of_compute_units", _count, "0", "split an OpenCL device into parts of this size"
    )
    sub_device: int = _option("--sub_device", _count, "0", "which of those parts")
    maximum_memory_usage: Fraction = _option(
        "--maximum_memory_usage", _share, "0.8", "share of the device's memory"
    )

    @property
    def inputs(self) -> list[str]:
        return list(filter(None, (self.queries, self.targets, self.configfile, self.custom_matrix)))

    def table(self) -> Iterator[str]:
        for each in fields(self):
            if (value := getattr(self, each.name)) is not None:
                yield f"{each.name:<24}{float(value) if isinstance(value, Fraction) else value}"


_OPTIONS = {each.name: each.metadata for each in fields(Settings) if each.metadata}
_WITHOUT_EFFECT = (
    *("--query_step", "--sequence_step", "--recompile", "--short_sequences"),
    *("--max_genome_length", "--njobs", "--process_id"),
    *("--hostname", "--username", "--password", "--target_node", "--sequence_node"),
)


class _Parser(optparse.OptionParser):
    """Not argparse, which cannot take `-G -5` once `-1` is an option."""

    def error(self, msg: str) -> NoReturn:
        raise OptionError(f"{msg}; see pypaswas --help")


def parser() -> optparse.OptionParser:
    made = _Parser(
        prog="pypaswas",
        usage="pypaswas [options] FILE_1 FILE_2",
        description="Aligns each query in FILE_1 with each target in FILE_2, as pyPaSWAS does.",
        version=f"pypaswas (pyswgpu {VERSION})",
    )
    for key, option in _OPTIONS.items():
        made.add_option(*option["flags"], dest=key, metavar="X", help=option["help"])
    for flag in _WITHOUT_EFFECT:
        made.add_option(flag, metavar="X", help=_UNUSED)
    return made


def parse(words: Sequence[str]) -> Settings:
    command_line = parser()
    spelled_out = [
        _ALIASES.get(flag, flag) + equals + value
        for flag, equals, value in (word.partition("=") for word in words)
    ]
    given, files = command_line.parse_args(spelled_out)
    if len(files) != 2:
        command_line.error(f"expected two files, the queries and the targets, not {len(files)}")
    texts = {
        key: (option["flags"][-1], text)
        for key, option in _OPTIONS.items()
        if (text := getattr(given, key))
    }
    if given.configfile:
        for key, text in _config_values(given.configfile).items():
            if key in _OPTIONS and key != "configfile":
                texts[key] = f"{given.configfile}: {key}", text
    values = {key: _value(key, *found) for key, found in texts.items()}
    settings = Settings(files[0], files[1], **values)
    for side, start, end in (
        ("query", settings.start_query, settings.end_query),
        ("target", settings.start_target, settings.end_target),
    ):
        if 0 < end < start:
            raise OptionError(f"end_{side} ({end}) is before start_{side} ({start})")
    return settings


def _value(key: str, origin: str, text: str) -> Any:
    try:
        return _OPTIONS[key]["parse"](text)
    except OptionError:
        raise
    except ValueError as error:
        raise OptionError(f"{origin} {error}, not {text!r}") from error


def _config_values(path: str) -> dict[str, str]:
    # No section is special, not even [DEFAULT].
    config = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    try:
        config.read_string(streams.small_text(Path(path), path))
    except configparser.MissingSectionHeaderError as error:
        raise InputError(f"{path}, line {error.lineno}: expected a [section] first") from error
    except configparser.ParsingError as error:
        raise InputError(f"{path}, line {error.errors[0][0]}: expected key = value") from error
    return {
        key: text for section in config.sections() for key, text in config[section].items() if text
    }
