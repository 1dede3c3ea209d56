"""The program of the child process. It is run by its path, and imports nothing of ours."""

import json
import os
import signal
import sys
import tempfile
from itertools import islice

# The glance at a file ends after so many records or letters. They are estimates, not tuned. Results
# depend on them only for a file whose later records differ in having mates or qualities.
_GLANCED_RECORDS, _GLANCED_LETTERS = 1000, 1 << 22


def samtools(folder: str, command: str, *arguments: str) -> int:
    """Runs a samtools command in the folder, which is removed if nothing is left in it."""
    import pysam.samtools

    os.chdir(folder)
    tempfile.tempdir = folder  # pysam collects the command's messages in a file
    dispatcher = getattr(pysam.samtools, command)
    try:
        dispatcher(*arguments, catch_stdout=False)
        print(dispatcher.stderr, file=sys.stderr)
    except pysam.utils.SamtoolsError as error:
        print(error.value.partition("stderr=")[2], file=sys.stderr)
        return 1
    finally:
        if not os.listdir(folder):  # the parent may have exited without waiting
            os.rmdir(folder)
    return 0


def glance() -> int:
    """Prints as JSON the header lines of standard input, and for each of its first primary records
    the name, the flag and whether it lacks qualities."""
    import pysam

    pysam.set_encoding_error_handler("surrogateescape")
    file = pysam.AlignmentFile("-", check_sq=False)
    header, records, letters = str(file.header).split("\n"), [], 0
    # To decode a record, htslib would follow a UR wherever it leads, and no setting prevents that.
    names_reference = file.is_cram and any(
        line.startswith("@SQ") and "\tUR:" in line for line in header
    )
    try:
        for read in islice(() if names_reference else file.fetch(until_eof=True), _GLANCED_RECORDS):
            if not (read.is_secondary or read.is_supplementary):
                is_bare = read.query_length > 0 and read.query_qualities is None
                records.append((read.query_name, read.flag, is_bare))
            if (letters := letters + read.query_length) >= _GLANCED_LETTERS:
                break
    except OSError:
        print(f"[M::glance] processed {len(records)} reads", file=sys.stderr)  # as samtools does
        return 1
    json.dump({"header": header, "names_reference": names_reference, "first": records}, sys.stdout)
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    sys.exit(samtools(*sys.argv[2:]) if sys.argv[1] == "samtools" else glance())
