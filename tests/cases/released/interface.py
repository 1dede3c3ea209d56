"""A program against the released Python interface. It prints interface.txt."""

import pickle
from pathlib import Path

from Bio import SeqIO

import pyswgpu
from pyswgpu import Database, Hit, Hits
from pyswgpu.aligner import Aligner

PROTEINS = "data/queries.fa", "data/proteins.fa"
COLUMNS = """query_index target_index query_id target_id strand score query_start query_end
    target_start target_end cigar identity evalue bitscore"""
ERRORS = "PyswgpuError OptionError InputError DeviceError KernelCompileError KernelFault"


def show(hits):
    assert isinstance(hits, Hits)
    print(repr(hits))
    for name in COLUMNS.split():
        column = getattr(hits, name, None)
        if column is None:
            print(name, "is absent")
        else:
            values = [f"{value:.9g}" for value in column] if column.dtype == float else column
            print(name, column.dtype, *values)


def main(make=Aligner):
    with make(matrix="BLOSUM62", gap_open=11, gap_extend=1, max_memory="64M") as aligner:
        database = aligner.load(PROTEINS[1])
        assert isinstance(database, Database)
        print(repr(database), len(database))
        hits = aligner.search(Path(PROTEINS[0]), database, top=2, skip_self=True, max_evalue=1e-5)
        show(hits)
        show(pickle.loads(pickle.dumps(hits[hits.score > 400][::-1])))
        show(aligner.search(*PROTEINS, score_only=True, min_score=500, query_range=(1, 4)))
        records = list(SeqIO.parse(PROTEINS[0], "fasta"))
        scores = aligner.scores(records[:3], [str(record.seq) for record in records])
        print(scores.dtype, scores.tolist())
        batches = aligner.stream(records[:2], database, top=1, target_range=(5, None))
        print([hit.target_id for batch in batches for hit in batch])
        print(hits.to_pandas().to_csv(float_format="%.9g"))
        hits[:2].write(path="hits.m8")
        hits[:2].write("hits.txt", format="tsv", columns=["target", "matches"])
        print(Path("hits.m8").read_text(), Path("hits.txt").read_text(), sep="")

    with make(mode="global", alphabet="dna", match=1.5, mismatch=-2, strand="both") as aligner:
        pairs = [("a", "ACGTTGCAAC"), b"ttgacca", ""], ["GTTGCTACGT", ("b", "TTGCCA"), "AC"]
        show(aligner.align_pairs(queries=pairs[0], targets=pairs[1]))
        print([len(batch) for batch in aligner.stream(*pairs, paired=True, min_identity=0.85)])
        hit = pickle.loads(pickle.dumps(aligner.align(query=pairs[0][0], target=pairs[1][0])))
        assert isinstance(hit, Hit)
        print(repr(hit), hit, hit.to_alignment(), hit.to_alignment().score, sep="\n")

    with make(preset="blastn") as aligner:
        print(aligner.align("AAAA", "CCCC"))
        show(aligner.search("inputs/copies.fa", "inputs/genomes.fa", hits_per_pair=2, top=1))
        for call in (
            lambda: aligner.search(["ACGT"], ["ACGT"], min_coverage=2),
            lambda: aligner.align("ACGT", "AC!GT"),
            lambda: aligner.close() or aligner.align("A", "A"),
        ):
            try:
                call()
            except pyswgpu.PyswgpuError as error:
                print(type(error).__name__, error)
    for name in ERRORS.split():
        print(*(kind.__name__ for kind in getattr(pyswgpu, name).__mro__))


if __name__ == "__main__":
    main()
