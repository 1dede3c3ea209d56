"""Seeded reads with adapters planted in them, and a plain search for those adapters."""

import math
from fractions import Fraction

from Bio.Data.IUPACData import ambiguous_dna_values
from support import DNA, random_letters

TRUSEQ, NEXTERA = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "CTGTCTCTTATACACATCT"
SMALL_RNA_5, DEGENERATE = "GTTCAGAGTTCTACAGTCCGACGATC", "TGGAATTCNNNNTCGGGRGCYAAGG"


def with_edits(rng, letters, count):
    letters = list(letters)
    for _ in range(min(count, len(letters) - 1)):
        at = rng.randrange(len(letters))
        other = rng.choice([base for base in DNA + "N" if base != letters[at]])
        letters[at : at + 1] = rng.choice([[other], [other], [], [letters[at], other]])
    return "".join(letters)


def planted_read(rng, adapter, five_prime, longest_insert=120):
    """One in five has no adapter. Of the others half have a whole one and half a partial one, and
    half have 1 to 4 edits, which is often more than is allowed."""
    if "..." in adapter:
        halves = zip(adapter.split("..."), (True, False), strict=True)
        return "".join(planted_read(rng, *half, longest_insert // 2) for half in halves)
    written = adapter.split(";")[0]
    adapter = written.strip("^$X")
    insert, kind = random_letters(rng, rng.randint(0, longest_insert)), rng.randrange(5)
    if kind == 0:
        return insert
    copy = "".join(rng.choice(ambiguous_dna_values[code]) for code in adapter)
    copy = copy[::-1] if five_prime else copy
    beyond = random_letters(rng, rng.randint(0, 30)) if kind < 3 else ""
    if adapter != written:  # most lie at the very end, or one or two letters from it
        beyond = beyond[: rng.choice([0, 0, 0, 0, 1, 2, 30])]
    copy = copy if kind < 3 else copy[: rng.randrange(1, len(copy))]
    read = insert + with_edits(rng, copy, rng.randint(1, 4) * (kind % 2)) + beyond
    return read[::-1] if five_prime else read


def write_reads(path, reads, rng):
    with path.open("w") as file:
        for number, read in enumerate(reads):
            qualities = "".join(chr(rng.randint(35, 73)) for _ in read)
            file.write(f"@r{number} 1:N:0\n{read}\n+\n{qualities}\n")
    return path


def write_adapters(path, adapters):
    """From (letters, whether it is a 5' adapter)."""
    headers = (f">a{n}" + " end=5" * five_prime for n, (_, five_prime) in enumerate(adapters))
    path.write_text("".join(f"{h}\n{a}\n" for h, (a, _) in zip(headers, adapters, strict=True)))
    return path


def _fewest_edits(adapter, read):
    """[adapter letters][end in the read]: the least (errors, missing, extra) from any start."""
    table = [[(0, 0, 0)] * (len(read) + 1)]
    for code in adapter:
        above = table[-1]
        row = [(above[0][0] + 1, above[0][1] + 1, 0)]
        for at, letter in enumerate(read):
            differs = code != "N" and letter not in ambiguous_dna_values[code]
            (e, m, x), (up_e, up_m, up_x), (left_e, left_m, left_x) = *above[at : at + 2], row[-1]
            row.append(
                min(
                    (e + differs, m, x),
                    (up_e + 1, up_m + 1, up_x),
                    (left_e + 1, left_m, left_x + 1),
                )
            )
        table.append(row)
    return table


def _copy(read, written, five_prime, min_overlap, rate):
    """(score, -errors, start, end), or None."""
    adapter = written.strip("^$X")
    lengths = range(min_overlap, len(adapter))
    if adapter != written:
        shortest = min(min_overlap, len(adapter)) if "X" in written else len(adapter)
        lengths = range(shortest, len(adapter) + 1)

    def passing(letters, edits, end):
        errors, missing, extra = edits
        if errors > math.floor(Fraction(rate) * (len(letters) - letters.count("N"))):
            return None
        start = end - (len(letters) - missing + extra)
        return len(letters) - 2 * errors - missing, -errors, start, end

    best, rest = None, read
    while adapter == written:
        edits, end = min((edits, end) for end, edits in enumerate(_fewest_edits(adapter, rest)[-1]))
        if not (whole := passing(adapter, edits, end)):
            break
        best, rest = whole, rest[: whole[2]]
    if best and (best[2] > 0 if five_prime else best[3] < len(read)):
        return best
    step = -1 if five_prime else 1
    table = _fewest_edits(adapter[::step], read[::step])
    for length in lengths:
        partial = passing(adapter[::step][:length], table[length][-1], len(read))
        if partial and (not best or partial[:2] > best[:2]):
            best = (*partial[:2], 0, len(read) - partial[2]) if five_prime else partial
    return best


def _match(read, written, five_prime, min_overlap, rate):
    """(score, -errors, what is kept), or None. With `five_prime`, a link needs both its parts."""
    front, link, back = written.partition("...")
    if not link:
        front, back = (written, "") if five_prime else ("", written)
    first = front and _copy(read, front, True, min_overlap, rate)
    start = first[3] if first else 0
    second = back and _copy(read[start:], back, False, min_overlap, rate)
    for part, copy in ((front, first), (back, second)):
        if part and not copy and (five_prime or part != part.strip("^$X")):
            return None
    if not (copies := [copy for copy in (first, second) if copy]):
        return None
    kept = slice(start, start + second[2] if second else None)
    return sum(copy[0] for copy in copies), sum(copy[1] for copy in copies), kept


def kept_interval(read, adapters, min_overlap=3, rate="0.1"):
    """The slice of the read that trimming leaves."""
    matches = filter(None, (_match(read, *adapter, min_overlap, rate) for adapter in adapters))
    return max(matches, key=lambda match: match[:2], default=[slice(None)])[-1]
