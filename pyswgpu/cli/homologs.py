"""`pyswgpu homologs`: every significant local hit, of sequences or of profiles."""

import argparse
from typing import cast

from pyswgpu import formats
from pyswgpu.cli import arguments, searching
from pyswgpu.formats.base import Writer
from pyswgpu.inputs.profiles.queries import ProfileQueries
from pyswgpu.jobs.homologs.job import HomologOptions, Homologs, job_of
from pyswgpu.model.scoring.choices import ALPHABETS, ScoringOptions

_EXAMPLES = """\
pyswgpu homologs queries.fa proteins.fa -o hits.m8
pyswgpu homologs contigs.fa proteins.fa --top 1 --genetic-code 11 -o genes.gff3
pyswgpu homologs queries.fa proteins.fa --rounds 3 --format a3m -o alignments/"""
_ABOUT = """\
Finds every significant local hit of each query in TARGET, ranked by E-value, with no heuristic.
If one file is DNA and the other protein, the DNA is translated. QUERY may also hold
alignments, PSI-BLAST's PSSMs or HMMER3 models. - is standard input."""
_NOT_OFFERED = "mode", "free_ends", "long_gap_open", "long_gap_extend"
_SCORING = tuple(name for name in arguments.SCORING if name not in _NOT_OFFERED)
_OPTIONS = tuple(name for name in HomologOptions.__annotations__ if name != "correction")


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("homologs", ("QUERY", "TARGET"), _EXAMPLES, _ABOUT)
    group = made.add_argument_group("scoring (a matrix brings BLAST's gap costs for it)")
    arguments.add_scores(group)
    arguments.switch(group, "--no-correction", "plain scores, and E-values from them alone")
    for side in ("query", "target"):
        about = f"what the {side} file holds; default: by its letters"
        group.add_argument(f"--{side}-alphabet", choices=ALPHABETS, type=str.lower, help=about)
    group.add_argument("--genetic-code", type=int, metavar="N", help="NCBI's number for it (1)")

    add = (group := made.add_argument_group("hits")).add_argument
    add("--max-evalue", type=arguments.number, metavar="E", help="drop weaker hits (0.001)")
    about = "best targets for each query, or for each interval of a DNA query; default: all"
    add("--top", type=int, metavar="N", help=about)
    about = "only pairs that are each other's best hit; tied hits all count as best"
    arguments.switch(group, "--reciprocal", about)
    about = "0 keeps all; default: the best for a protein, all with DNA, each domain for a profile"
    add("--hits-per-pair", type=int, metavar="N", help=about)
    about = "letters of the whole database, if TARGET is a part of it"
    add("--db-size", type=arguments.number, metavar="N", help=about)
    arguments.add_filters(group)

    add = (group := made.add_argument_group("profiles")).add_argument
    add("--rounds", type=int, metavar="N", help="search again with a profile of the hits (1)")
    about = "for a hit to enter a profile (0.001)"
    add("--inclusion-evalue", type=arguments.number, metavar="E", help=about)
    arguments.switch(group, "--msa", "QUERY is an alignment, in FASTA, A3M or PIR")
    add("--save-profiles", metavar="FILE|FOLDER/", help="the last round's, as PSSMs")
    arguments.add_output(made.add_argument_group("output"))
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    def writer(path: str | None) -> Writer:
        traced, iterated = not given.score_only, (given.rounds or 1) > 1
        return formats.writer(given.format, path, given.columns, traced, iterated=iterated)

    def job(writer: Writer) -> Homologs:
        options = cast(HomologOptions, arguments.chosen(given, _OPTIONS))
        options["correction"] = not given.no_correction
        scoring = ScoringOptions(**arguments.chosen(given, _SCORING))
        return job_of(scoring, options, writer.shows_quality)

    command = searching.Command(
        "homologs",
        given,
        writer,
        job,
        searching.matrix_file(given),
        profiles=ProfileQueries(bool(given.msa)),
        saved_profiles=given.save_profiles,
        reads_every_query=bool(given.reciprocal),
    )
    searching.run(command)
