"""Shows that ten times the queries take the same host memory and about ten times as long."""

import argparse
import tempfile
from pathlib import Path

from measure import OURS, measure

DATA = Path(__file__).parent.parent / "data"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reads", type=int, help="in the smaller run")
    parser.add_argument("--target-letters", type=int, default=48502, help="of phage lambda")
    given, options = parser.parse_known_args()
    sample = (DATA / "reads.fq").read_text()
    genome = "".join((DATA / "lambda.fa").read_text().splitlines()[1:])
    with tempfile.TemporaryDirectory() as folder:
        reads, target, result = (
            Path(folder, name) for name in ("reads.fq", "target.fa", "out.sam")
        )
        target.write_text(f">lambda\n{genome[: given.target_letters]}\n")
        for count in (200, given.reads, 10 * given.reads):  # the first fills the kernel cache
            with open(reads, "w") as file:
                for copy in range(count // 200):
                    file.write(sample.replace("@read", f"@copy{copy}."))
            run = measure(*OURS, reads, target, "-o", result, *options)
            print(f"{count:,} reads: {run.seconds:.1f} s, {run.megabytes} MB", flush=True)


if __name__ == "__main__":
    main()
