"""A plain matrix with a penalty for clipping, and genomes and reads that make mapping hard."""

import re
from dataclasses import dataclass

import numpy as np

_COMPLEMENT = str.maketrans("ACGTRYKMN", "TGCAYRMKN")
_NEVER = -(10**6)


def reverse_complement(letters):
    return letters.translate(_COMPLEMENT)[::-1]


@dataclass(frozen=True)
class Costs:
    match: int = 1
    mismatch: int = 4
    gap_open: int = 6
    gap_extend: int = 1
    clip: int = 5

    @property
    def scoring(self):
        return {name: value for name, value in vars(self).items() if name != "clip"}

    def column(self, a, b):
        return -1 if not {a, b} <= set("ACGT") else self.match if a == b else -self.mismatch


def best_score(read, record, costs, diagonals=(_NEVER, -_NEVER)):
    """The best score of the read in the record, on the diagonals from one to another."""
    letters = np.frombuffer(record.encode(), np.uint8)
    known, columns = np.isin(letters, list(b"ACGT")), np.arange(len(record) + 1)
    slope = costs.gap_extend * columns

    def allowed(scores, row):
        inside = (columns - row >= diagonals[0]) & (columns - row <= diagonals[1])
        return np.where(inside, scores, _NEVER)

    above, inserting, best = allowed(0 * columns, 0), np.full(len(columns), _NEVER), _NEVER
    for row, letter in enumerate(read, 1):
        equal = np.where(letters == ord(letter), costs.match, -costs.mismatch)
        pairs = np.where(known & (letter in "ACGT"), equal, -1)
        inserting = allowed(np.maximum(inserting, above - costs.gap_open) - costs.gap_extend, row)
        scores = np.maximum(np.append(_NEVER, above[:-1] + pairs), inserting).clip(-costs.clip)
        deleting = np.maximum.accumulate(allowed(scores, row) + slope) - slope - costs.gap_open
        above = allowed(np.maximum(scores, deleting), row)
        best = max(best, above.max() - costs.clip * (row < len(read)))
    return int(best)


def best_scores(read, genome, costs):
    """The best score in each record, by its name and whether the strand is the reverse one."""
    return {
        (name, reverse): best_score(reverse_complement(read) if reverse else read, record, costs)
        for name, record in genome.items()
        for reverse in (False, True)
    }


def rival_score(found, read, genome, costs, scores):
    """The best score of an alignment that keeps to one side of the found one's diagonals."""
    diagonal = found.start - int((re.match(r"(\d+)S", found.cigar) or "00")[1])
    diagonals = [diagonal]
    for length, kind in re.findall(r"(\d+)([ID])", found.cigar):
        diagonals.append(diagonals[-1] + (int(length) if kind == "D" else -int(length)))
    letters = reverse_complement(read) if found.reverse else read
    sides = (_NEVER, min(diagonals) - 1), (max(diagonals) + 1, -_NEVER)
    at_home = [best_score(letters, genome[found.target], costs, side) for side in sides]
    elsewhere = [score for key, score in scores.items() if key != (found.target, found.reverse)]
    return max(at_home + elsewhere)


def rescored(found, read, genome, costs):
    """The score of the found CIGAR, and where it ends in the record."""
    letters, record = reverse_complement(read) if found.reverse else read, genome[found.target]
    score, row, column = 0, 0, found.start
    for digits, kind in re.findall(r"(\d+)(\D)", found.cigar):
        length = int(digits)
        if kind == "M":
            pairs = zip(letters[row:][:length], record[column:][:length], strict=True)
            score += sum(costs.column(*pair) for pair in pairs)
        else:
            score -= costs.clip if kind == "S" else costs.gap_open + length * costs.gap_extend
        row, column = row + length * (kind != "D"), column + length * (kind in "MD")
    assert row == len(read) and found.start >= 0 and column <= len(record)
    return score, column


def bases(random, length):
    return "".join(random.choices("ACGT", k=length))


def mutated(random, letters, changes, unknown="N"):
    """With so many mismatches, ambiguous letters and gaps."""
    letters = list(letters)
    for _ in range(changes):
        at, kind = random.randrange(len(letters)), random.random()
        size = random.choice([1, 1, 1, 2, 2, 3, 8, 25])
        if kind < 0.7:
            letters[at] = random.choice(unknown if kind < 0.1 else "ACGT")
        elif kind < 0.85:
            letters[at] += bases(random, size)
        elif size < len(letters):
            del letters[at : at + size]
    return "".join(letters)


def hard_genome(random, size=700):
    """Records with copies on both strands, tandem repeats, and ambiguous letters alone and in runs.
    Some are shorter than a read, and one is empty."""
    element, parts = bases(random, 220), []
    for _ in range(3):
        copy = mutated(random, element, random.randrange(5), "NRY")
        period = bases(random, random.choice([1, 2, 3, 7, 19, 40]))
        pieces = [
            mutated(random, bases(random, size // 3), 25, "NNRYK"),
            random.choice([copy, reverse_complement(copy)]),
            mutated(random, period * (random.randrange(60, 260) // len(period)), 2),
            bases(random, 60) + "N" * random.choice([1, 2, 3, 4, 40]) + bases(random, 90),
        ]
        parts.append("".join(random.sample(pieces, len(pieces))))
    parts[1:1] = [bases(random, 70), "", element[:90]]
    return {f"record{number}": part for number, part in enumerate(parts)}


def hard_reads(random, genome, count, lengths=(30, 50, 64, 100, 128, 150, 150, 200)):
    """Reads from anywhere, also across the ends of records. Some have a foreign end, or are wholly
    foreign."""
    whole, reads = "".join(genome.values()), []
    for _ in range(count):
        length = random.choice(lengths)
        start = random.randrange(len(whole) - length)
        read = re.sub("[^ACGT]", lambda _: random.choice("ACGT"), whole[start : start + length])
        read = mutated(random, read, random.choice([0, 1, 2, 3, 5, 8, 12]) * length // 100)
        foreign = random.choice([0, 0, 0, 0, 1, 3, 6, 20, length // 2, length])
        read = read[foreign:] + bases(random, foreign)
        reads.append(random.choice([read, reverse_complement(read)]))
    return reads
