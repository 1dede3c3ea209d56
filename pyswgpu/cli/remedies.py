"""Recognises the habits of BLAST's users and mistyped verbs, and says what to write instead."""

import difflib
import os
import re
from collections.abc import Collection, Sequence
from itertools import dropwhile, takewhile

from pyswgpu.errors import OptionError

# Each of BLAST's options that has a counterpart under another name, or as an argument.
_BLAST_OPTIONS = {
    "query": "give the queries' file first, with no option",
    "db": "give the targets' file second, with no option",
    "subject": "give the targets' file second, with no option",
    "in": "give the file with no option",
    "out": "-o",
    "outfmt": "--format blast6, with any names in --columns",
    "evalue": "--max-evalue",
    "max_target_seqs": "--top",
    "num_alignments": "--top",
    "num_descriptions": "--top",
    "max_hsps": "--hits-per-pair",
    "num_threads": "--threads",
    "gapopen": "--gap-open",
    "gapextend": "--gap-extend",
    "reward": "--match",
    "penalty": "--mismatch",
    "strand": "--strand both, forward or reverse",
    "perc_identity": "--min-identity, as a fraction",
    "qcov_hsp_perc": "--min-coverage, as a fraction",
    "min_raw_gapped_score": "--min-score",
    "comp_based_stats": "--no-correction for 0, else nothing",
    "dbsize": "--db-size",
    "query_gencode": "--genetic-code",
    "db_gencode": "--genetic-code",
    "num_iterations": "--rounds",
    "inclusion_ethresh": "--inclusion-evalue",
    "in_msa": "--msa, with that file as the queries",
    "in_pssm": "give an ASCII PSSM as the queries' file",
    "out_pssm": "--save-profiles",
    "out_ascii_pssm": "--save-profiles",
}
_BLAST_PROGRAMS = {
    **dict.fromkeys(("blastn", "blastp", "blastx", "tblastn", "psiblast"), "homologs"),
    "makeblastdb": "prepare",
}
_MESSAGE_OPTIONS = "-q", "--quiet", "-v", "--verbose", "--debug"
_LONG_OPTION = re.compile(r"(--?[A-Za-z][\w-]+)(=.*)?", re.DOTALL)
_JOINED_LETTERS = re.compile(r"-[hqv]*(o.*)?", re.DOTALL)  # as in -qv and -ohits.tsv
_LEAST_LIKENESS = 0.7  # of a mistyped verb; two swapped letters of four leave 0.75


def check_dashes(words: Sequence[str], flags: Collection[str], program: str) -> None:
    """Refuses BLAST's options, and other long ones with one dash. argparse would read `-query` as
    `-q uery`, and `-out` as `-o ut`. `flags` are the options that the program has."""
    remedies = {}
    for word in takewhile("--".__ne__, words):
        if not (match := _LONG_OPTION.fullmatch(word)) or (given := match[1]) in flags:
            continue
        name = given.lstrip("-").replace("-", "_")
        if name in _BLAST_OPTIONS:
            remedies[given] = _counterpart(_BLAST_OPTIONS[name], flags)
        elif (own := "--" + name.replace("_", "-")) in flags:
            remedies[given] = f"write {own}"
        elif not (given.startswith("--") or _JOINED_LETTERS.fullmatch(word)):
            remedies[given] = "there is no such option"
    if remedies:
        listed = "; ".join(f"for {given}, {remedy}" for given, remedy in remedies.items())
        raise OptionError(f"options are spelled otherwise here: {listed}; see {program} --help")


def _counterpart(remedy: str, flags: Collection[str]) -> str:
    if not remedy.startswith("-"):
        return remedy
    is_here = remedy.split()[0].rstrip(",") in flags
    return f"write {remedy}" if is_here else f"`pyswgpu homologs` has {remedy}"


def check_verb(words: Sequence[str], verbs: Collection[str]) -> None:
    """For a command that begins with no verb. Refuses a first word that names no file, if it is
    like a verb or stands where no query file can."""
    words = list(dropwhile(_MESSAGE_OPTIONS.__contains__, words))
    if not words or not words[0].isalpha() or os.path.lexists(words[0]):
        return
    if words[0] in verbs:
        raise OptionError(f"the command comes first: `pyswgpu {words[0]}` and then its options")
    word = words[0].lower()
    if word in ("help", "version"):
        meant = [f"--{word}"]
    elif word in _BLAST_PROGRAMS:
        meant = [_BLAST_PROGRAMS[word]]
    else:
        meant = difflib.get_close_matches(word, verbs, 1, _LEAST_LIKENESS)
    neither = f"'{words[0]}' is neither a command nor a file"
    if meant:
        raise OptionError(f"{neither}; did you mean `pyswgpu {meant[0]}`?")
    if len(list(takewhile(lambda each: each == "-" or each[:1] != "-", words))) > 2:
        raise OptionError(f"{neither}; the commands are {', '.join(sorted(verbs))}")
