"""Sweeping only what must match gives the hits of the whole sweep: slices of the queries, counts of
shared words, no targets that are too short, and no copies."""

import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from Bio.Data.CodonTable import standard_dna_table
from reference import Scheme, reverse_complement
from support import DNA, PROTEIN, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.originals import OriginalQueries
from pyswgpu.engine.search import copied, rows, screening, slices, words

BLOSUM = Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1)
CODONS = {residue: codon for codon, residue in standard_dna_table.forward_table.items()}


def substituted(rng, letters, places, alphabet):
    others = {a: alphabet.replace(a, "") for a in alphabet}
    return "".join(rng.choice(others[a]) if at in places else a for at, a in enumerate(letters))


def relatives(rng, query, alphabet, damage):
    """Each loses about as much as the others, but in one place, which may be any slice. So those
    that the words propose are seldom the best, and many are tied or nearly so."""
    length, found = len(query), []
    for at in range(0, length - damage + 1, 14):
        kept = query[:at], query[at + damage :]
        found.append(substituted(rng, query, range(at, at + damage), alphabet))
        found.append("".join(kept))
        found.append(query[:at] + random_letters(rng, 3 * damage, alphabet) + query[at:])
    found += [query[damage:], query[:-damage], query[damage // 2 : -damage // 2]]
    found.append(substituted(rng, query, rng.sample(range(length), damage), alphabet))
    return rng.sample(found, 12)


@cache
def workload(alphabet, seed=0):
    rng = random.Random(alphabet + str(seed))
    queries = [random_letters(rng, rng.randrange(130, 220), alphabet) for _ in range(9)]
    targets = [random_letters(rng, rng.randrange(5, 260), alphabet) for _ in range(120)]
    for query, damage in zip(queries, (2, 2, 3, 6, 10, 18, 40), strict=False):
        targets += relatives(rng, query, alphabet, damage)
    targets += [mutated(rng, queries[7], alphabet, 0.1), queries[0], queries[1] + queries[1][:90]]
    targets += [random_letters(rng, 60, alphabet) + each for each in rng.sample(targets, 20)]
    if alphabet == DNA:
        targets = [rng.choice([each, reverse_complement(each)]) for each in targets]
        targets.append(queries[2][:100] + "TTGACC" + reverse_complement(queries[2]))
    targets += rng.choices(targets, k=90)
    queries += ["", queries[3], queries[4][:30], queries[0], queries[5][:150] + queries[6]]
    return queries, rng.sample(targets, len(targets))


class Shortcuts:
    """Switches all the shortcuts on or off, and counts what each has spared."""

    def __init__(self, patch):
        self.patch, self.spared = patch, Counter()
        self._count(slices, "_let_through", "slices", lambda found: len(found[1]))
        self._count(words, "sharing_enough", "words", lambda found: len(found[1]))
        self._count(
            copied, "without_copied_targets", "targets", lambda task: bool(task.among.copies)
        )
        self._count(OriginalQueries, "for_all", "queries", len)
        self._count(rows, "as_letters", "letters", bool)
        self._count(slices._Sieve, "windows", "lengths", None)
        limits = {"targets_per_pilot": 8, "rehearsed_targets": 30, "rows_in_a_class": 100}
        for name, value in {**limits, "word_rows": 1e9, "noted_cells": 0}.items():
            patch.setattr(LIMITS, name, value)

    def _count(self, owner, function, name, amount):
        original = getattr(owner, function)

        def counting(*arguments):
            found = original(*arguments)
            self.spared[name] += amount(found) if amount else arguments[0]._task.among.shortest > 0
            return found

        self.patch.setattr(owner, function, counting)

    def both(self, search):
        """Returns what the search finds with the shortcuts, and then without any."""
        found = []
        for least in (0, np.inf):
            for name in ("sliced_cells", "sliced_target_letters", "cells_for_seeking_copies"):
                self.patch.setattr(LIMITS, name, {"cpu": least, "gpu": least})
            self.patch.setattr(LIMITS, "least_for_seeking_copies", least)
            self.patch.setattr(screening, "worthwhile", lambda *_, least=least: not least)
            found.append(search())
        return found


@pytest.fixture
def shortcuts(monkeypatch):
    return Shortcuts(monkeypatch)


def assert_the_same(shortcuts, search, *inputs, **options):
    quick, whole = shortcuts.both(lambda: search(*inputs, **options))
    assert len(whole) and list(quick) == list(whole)
    if options.get("top"):
        quick, whole = (each._results for each in (quick, whole))
        assert (
            options.get("score_only")
            or quick.mapping_quality.tolist() == whole.mapping_quality.tolist()
        )
        # The closing line may leave a cut open, but never claims or denies one wrongly.
        known = quick.hits.cut_short != 2
        assert (quick.hits.cut_short == whole.hits.cut_short)[known].all()


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal", "overlap"])
@pytest.mark.parametrize("alphabet", [PROTEIN, DNA], ids=["protein", "dna"])
def test_the_plain_search(device, alphabet, mode, shortcuts):
    searches = [{"top": 1}, {"top": 4}, {"top": 0, "min_score": 250 if alphabet == DNA else 650}]
    searches.append({"top": 1, "score_only": True})
    if mode == "local":
        searches += [{"top": 2, "skip_self": True}, {"top": 2, "hits_per_pair": 2}]
        searches += [{"top": top, "min_identity": 0.97, "min_coverage": 0.9} for top in (0, 2)]
        searches.append({"top": 3, "max_evalue": 1e-5, "min_target_coverage": 0.9})
    with device.aligner(mode=mode) as aligner:
        for options in searches:
            assert_the_same(shortcuts, aligner.search, *workload(alphabet), **options)
    assert all(
        shortcuts.spared[name] for name in ("slices", "words", "targets", "queries", "lengths")
    )


@pytest.mark.emulated
def test_the_best_targets_are_biopythons(device, shortcuts):
    queries, targets = workload(PROTEIN)
    queries, targets = queries[1:5:3], targets[:150]
    with device.aligner() as aligner:
        hits = shortcuts.both(lambda: aligner.search(queries, targets, top=2))[0]
    scores = [
        [BLOSUM.best_strand(query, each, "forward")[0] for each in targets] for query in queries
    ]
    best = [sorted((-score, at) for at, score in enumerate(own))[:2] for own in scores]
    assert [*zip(-hits.score, hits.target_index, strict=True)] == best[0] + best[1]
    assert shortcuts.spared["slices"] + shortcuts.spared["words"] == 2


@pytest.mark.parametrize("alphabet", [PROTEIN, DNA], ids=["protein", "dna"])
def test_homologues(device, alphabet, shortcuts):
    searches = [{}, {"top": 1}, {"top": 4}, {"top": 2, "skip_self": True}]
    searches += [{"min_score": 250 if alphabet == DNA else 650}, {"top": 2, "hits_per_pair": 1}]
    searches += [{"top": top, "min_identity": 0.97, "min_coverage": 0.9} for top in (0, 2)]
    with device.aligner() as aligner:
        for options in searches:
            assert_the_same(shortcuts, aligner.homologs, *workload(alphabet), **options)
    assert all(shortcuts.spared[name] for name in ("slices", "words", "targets", "queries"))
    assert bool(shortcuts.spared["letters"]) == (not device.info.wavefront)


@pytest.mark.parametrize("verb", [(), ("homologs",)], ids=["plain", "homologs"])
@pytest.mark.parametrize("alphabet", [PROTEIN, DNA], ids=["protein", "dna"])
def test_the_command_writes_the_same_table(cli, verb, alphabet, shortcuts, tmp_path):
    """It needs no mapping qualities, so its cut-offs are higher than those of Python's calls."""
    paths = tmp_path / "queries.fa", tmp_path / "targets.fa"
    for path, side in zip(paths, workload(alphabet, 1), strict=True):
        path.write_text("".join(f">{at}\n{each}\n" for at, each in enumerate(side)))
    for top in (1, 3, 7):
        quick, whole = shortcuts.both(lambda top=top: cli(*verb, *paths, "--top", top).out)
        assert quick == whole and quick.count("\n") > 8 * top
    assert shortcuts.spared["slices"] and shortcuts.spared["words"]


def as_genes(proteins):
    genes = ["".join(map(CODONS.get, each)) for each in proteins]
    return [
        "A" * (at % 3) + (reverse_complement(gene) if at % 2 else gene)
        for at, gene in enumerate(genes)
    ]


def test_translation_on_either_side(device, shortcuts):
    queries, targets = workload(PROTEIN)
    with device.aligner() as aligner:
        assert_the_same(shortcuts, aligner.homologs, queries, as_genes(targets), top=2)
        spared = shortcuts.spared["slices"]
        assert_the_same(shortcuts, aligner.homologs, as_genes(queries), targets, min_score=650)
    assert 0 < spared < shortcuts.spared["slices"]


def test_profiles_and_rounds(device, shortcuts, tmp_path):
    rng, (queries, targets), path = random.Random(5), workload(PROTEIN), tmp_path / "families.sto"
    with path.open("w") as file:
        for number, query in enumerate(queries[:6]):
            family = [
                query,
                *(substituted(rng, query, range(at, 300, 7), PROTEIN) for at in range(4)),
            ]
            lines = "".join(f"s{number}.{at} {each}\n" for at, each in enumerate(family))
            file.write(f"# STOCKHOLM 1.0\n{lines}//\n")
    with device.aligner() as aligner:
        assert_the_same(shortcuts, aligner.homologs, path, targets, top=1)
        assert shortcuts.spared["slices"] and shortcuts.spared["words"]
        assert_the_same(shortcuts, aligner.homologs, queries, targets, top=3, rounds=2)


def test_under_the_smallest_cap(device, shortcuts):
    with device.aligner(max_memory="1M") as aligner:
        assert_the_same(shortcuts, aligner.search, *workload(DNA), top=2, min_score=250)
        assert_the_same(shortcuts, aligner.homologs, *workload(PROTEIN), top=2, min_score=650)
    assert shortcuts.spared["slices"]


@pytest.mark.parametrize("alphabet", [PROTEIN, DNA], ids=["protein", "dna"])
def test_a_target_that_only_just_reaches_the_cut_off(device, alphabet, shortcuts):
    """Each target's own score is the threshold in turn. Its cheapest edits break as many words as
    they can, or all lie in one slice, or it has just the letters that it needs."""
    rng, step = random.Random(alphabet), 5 if alphabet == PROTEIN else 12
    cheap, other = ("I", "V") if alphabet == PROTEIN else ("A", "C")
    parts = [random_letters(rng, step - 1, alphabet.replace(cheap, "")) for _ in range(200 // step)]
    query = cheap.join(parts)
    near = [other.join(parts[:count]) + cheap + cheap.join(parts[count:]) for count in (4, 9)]
    near += [substituted(rng, query, range(at, at + 12), alphabet) for at in range(40, 150, 22)]
    near += [query[:150], query[30:]]
    targets = near + [random_letters(rng, rng.randrange(100, 200), alphabet) for _ in range(250)]
    with device.aligner(strand="forward") as aligner:
        for at, score in enumerate(aligner.scores([query], near)[0].tolist()):
            options = {"top": 0, "min_score": score, "score_only": True}
            quick, whole = shortcuts.both(lambda o=options: aligner.search([query], targets, **o))
            assert at in quick.target_index and list(quick) == list(whole)
    assert shortcuts.spared["words"] and shortcuts.spared["slices"]


def test_a_slice_grows_where_most_targets_are_relatives(cpu, shortcuts, monkeypatch):
    rng, heights, let_through = random.Random(6), [], slices._let_through
    query = random_letters(rng, 400)
    targets = [substituted(rng, query, rng.sample(range(400), 60), DNA) for _ in range(300)]
    targets.append(substituted(rng, query, rng.sample(range(400), 16), DNA))

    def noting(task, chosen, cut_offs):
        heights.extend(chosen.height.tolist())
        return let_through(task, chosen, cut_offs)

    monkeypatch.setattr(slices, "_let_through", noting)
    monkeypatch.setattr(LIMITS, "word_room", 2**40)
    with cpu.aligner(strand="forward") as aligner:
        for some in (targets[-1:] + [random_letters(rng, 400) for _ in range(300)], targets):
            assert_the_same(shortcuts, aligner.search, [query], some, top=0, min_score=715)
    assert heights[0] < heights[1] < 400


def test_a_query_whose_words_do_not_fit_the_cap_is_not_indexed(cpu, shortcuts, monkeypatch):
    rng, indexed, of = random.Random(4), [], words.WordIndex.of
    targets = [random_letters(rng, 40) for _ in range(40)]
    queries = [targets[3], random_letters(rng, 30_000) + targets[7]]
    monkeypatch.setattr(LIMITS, "word_room", 0)
    monkeypatch.setattr(
        words.WordIndex, "of", lambda *own: indexed.append(own[0][0].longest) or of(*own)
    )
    with cpu.aligner(max_memory="4M") as aligner:
        assert_the_same(shortcuts, aligner.search, queries, targets, top=1)
    assert set(indexed) == {40}
