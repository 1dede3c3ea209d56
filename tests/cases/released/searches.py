"""A program that calls `homologs` and `find` through Python. It prints searches.txt."""

from pyswgpu import Aligner

PROTEINS = "data/queries.fa", "data/proteins.fa"


def show(hits):
    print(repr(hits))
    print(hits.to_pandas().to_csv(float_format="%.6g"))


def main(make=Aligner):
    with make() as aligner:
        database = aligner.load(PROTEINS[1])
        show(aligner.homologs(PROTEINS[0], database, top=2, min_coverage=0.5))
        show(aligner.homologs(PROTEINS[0], database, query_range=(4, 5), rounds=2, top=4))
        show(aligner.homologs("cases/contig.fa", "cases/enzyme.faa", genetic_code=11))
        batches = aligner.stream_homologs(*PROTEINS, top=1, skip_self=True, target_range=(5, None))
        print([hit.target_id for batch in batches for hit in batch])
        show(aligner.find("data/patterns.fa", "data/lambda.fa", max_edits=5, exact_end=2))
        show(aligner.find("data/primers.tsv", "data/lambda.fa", products=3000, circular=True))


if __name__ == "__main__":
    main()
