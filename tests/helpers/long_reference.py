"""A plain matrix with two pairs of gap costs, and genomes and long reads that make mapping hard."""

import re
from dataclasses import dataclass

import numpy as np
from mapping_reference import bases, mutated, reverse_complement

_NEVER = -(10**8)


@dataclass(frozen=True)
class Costs:
    match: int = 2
    mismatch: int = 4
    gap_open: int = 4
    gap_extend: int = 2
    long_gap_open: int = 24
    long_gap_extend: int = 1

    @property
    def gaps(self):
        return {(self.gap_open, self.gap_extend), (self.long_gap_open, self.long_gap_extend)}

    @property
    def scoring(self):
        given = vars(self).items()
        return {name: cost for name, cost in given if len(self.gaps) > 1 or "long" not in name}

    def gap(self, length):
        return np.min([opening + length * extend for opening, extend in self.gaps], axis=0)

    def column(self, a, b):
        return -1 if not {a, b} <= set("ACGT") else self.match if a == b else -self.mismatch


def best_score(read, record, costs, local):
    """Of the whole read against the whole record, or if `local` of any stretches of them."""
    columns, letters = np.arange(len(record) + 1), np.array(list(record))
    pairs = {a: np.full(len(record), -1) for a in set(read)}
    for a in set(read) & set("ACGT"):
        for b in "ACGT":
            pairs[a][letters == b] = costs.column(a, b)
    floor = 0 if local else _NEVER
    above, best = np.maximum(-costs.gap(columns) * (columns > 0), floor), 0
    inserting = dict.fromkeys(costs.gaps, _NEVER)
    for letter in read:
        scores = np.append(floor, np.maximum(above[:-1] + pairs[letter], floor))
        for opening, extend in costs.gaps:
            gap = np.maximum(inserting[opening, extend], above - opening) - extend
            inserting[opening, extend], scores = gap, np.maximum(scores, gap)
        above = scores
        for opening, extend in costs.gaps:
            slope = extend * columns
            above = np.maximum(above, np.maximum.accumulate(scores + slope) - slope - opening)
        best = max(best, above.max())
    return int(best if local else above[-1])


@dataclass
class Record:
    """A line of SAM. Its rows are those of its own strand of the read."""

    flag: int
    target: str
    start: int
    mapq: int
    cigar: list
    letters: str
    tags: dict

    @classmethod
    def parsed(cls, line):
        _, flag, target, position, mapq, cigar, _, _, _, letters, _, *tags = line.split("\t")
        operations = [(int(length), kind) for length, kind in re.findall(r"(\d+)(\D)", cigar)]
        values = {tag[:2]: int(tag[5:]) if tag[3] == "i" else tag[5:] for tag in tags}
        return cls(int(flag), target, int(position) - 1, int(mapq), operations, letters, values)

    def total(self, kinds):
        return sum(length for length, kind in self.cigar if kind in kinds)

    @property
    def reverse(self):
        return bool(self.flag & 16)

    @property
    def end(self):
        return self.start + self.total("MD")

    @property
    def rows(self):
        first = self.cigar[0][0] * (self.cigar[0][1] in "SH")
        return first, first + self.total("MI")

    @property
    def interval(self):
        """In the read as it was given."""
        (first, stop), length = self.rows, self.total("MISH")
        return (length - stop, length - first) if self.reverse else (first, stop)

    def stretches(self, read, genome):
        strand = reverse_complement(read) if self.reverse else read
        assert self.total("MISH") == len(read) and 0 <= self.start < self.end <= len(
            genome[self.target]
        )
        return strand[slice(*self.rows)], genome[self.target][self.start : self.end]

    def replayed(self, read, genome, costs):
        """The AS, NM and MD that its CIGAR comes to."""
        rows, columns = map(iter, self.stretches(read, genome))
        score, edits, differences = 0, 0, [0]
        for length, kind in self.cigar:
            if kind in "ID":
                letters = "".join(next(rows if kind == "I" else columns) for _ in range(length))
                score, edits = score - int(costs.gap(length)), edits + length
                differences += ["^" + letters, 0] * (kind == "D")
            for _ in range(length * (kind == "M")):
                score += (gain := costs.column(next(rows), letter := next(columns)))
                if gain == costs.match:
                    differences[-1] += 1
                else:
                    differences, edits = [*differences, letter, 0], edits + 1
        return {"AS": score, "NM": edits, "MD": "".join(map(str, differences))}


def records_of(mapped_read):
    return [Record.parsed(line) for line in mapped_read.sam.split("\n") if mapped_read.target]


def with_errors(random, letters, share):
    """With single mismatches, insertions and deletions at this share of the letters."""
    return "".join(
        random.choice(
            ["", letter + random.choice("ACGT"), random.choice("ACGT".replace(letter, ""))]
        )
        if random.random() < share
        else letter
        for letter in letters
    )


def repetitive_genome(random, size):
    """Records with near copies on both strands, tandem arrays and ambiguous letters. One record is
    shorter than a read, and one is empty."""
    element, records = bases(random, size // 8), []
    for _ in range(2):
        period = bases(random, random.choice([1, 2, 5, 23, 171]))
        parts = [
            bases(random, size // 8),
            mutated(random, bases(random, size // 10), 20, "NNRYK"),
            mutated(random, element, random.choice([0, 2, 30]), "NRY"),
            reverse_complement(mutated(random, element[: size // 20], 3)),
            mutated(random, period * (size // 12 // len(period) + 1), random.choice([0, 12])),
            bases(random, 60) + "N" * random.choice([1, 2, 3, 40]) + bases(random, 90),
        ]
        records.append("".join(random.sample(parts, len(parts))))
    records[1:1] = [bases(random, 150), ""]
    return {f"record{number}": letters for number, letters in enumerate(records)}


def rearranged_read(random, genome, length):
    """From anywhere, also across the ends of records, with errors and some rearrangements."""
    whole = re.sub("[^ACGT]", "A", "".join(genome.values()))

    def taken(size):
        return whole[(start := random.randrange(len(whole) - size)) : start + size]

    if not (read := taken(length)):
        return read
    for _ in range(random.choice([0, 0, 0, 1, 1, 2])):
        at, size = random.randrange(len(read)), random.choice([25, 60, length // 4, length // 2])
        old = read[at : at + size]
        new = (
            "",
            old + old,
            reverse_complement(old),
            bases(random, size) + old,
            bases(random, size),
            taken(size) + old,
        )
        read = read[:at] + random.choice(new) + read[at + size :] or read
    read = with_errors(random, read, random.choice([0, 0.002, 0.01, 0.03, 0.05, 0.1, 0.17]))
    read = mutated(random, read or "A", random.choice([0, 0, 4]), "NR") + bases(
        random, random.choice([0, 0, 3, 40])
    )
    return random.choice([read, reverse_complement(read)])
