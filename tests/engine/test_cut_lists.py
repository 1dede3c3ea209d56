"""The closing line counts the hits written, and the queries whose list `top` cut short."""

import random
from collections import Counter

import pytest
from reference import Scheme
from support import mutated, random_letters

from pyswgpu import Aligner
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import screening

SCHEME = Scheme(match=2, mismatch=-3)


def families(rng):
    """Query n has n relatives among much noise, and the first of them has its id."""
    queries = [(f"q{n}", random_letters(rng, 60)) for n in range(7)]
    targets = [(f"t{n}", random_letters(rng, 30)) for n in range(120)]
    for count, (name, letters) in enumerate(queries):
        for n in range(count):
            copy = mutated(rng, letters[: rng.choice([60, 60, 35])], rate=0.02)
            targets.append((f"{name}-{n}" if n else name, copy))
    return queries, rng.sample(targets, len(targets))


@pytest.mark.parametrize("way", ["exact", "bounded", "sharded"])
def test_a_list_is_cut_short_if_a_further_target_passes(cpu, monkeypatch, way):
    queries, targets = families(random.Random(way))
    monkeypatch.setattr(screening, "worthwhile", lambda *_: way != "exact")
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 4)
    monkeypatch.setattr(LIMITS, "shard_letters", 1500)
    devices = [cpu.info.number] * (1 + (way == "sharded"))
    with Aligner(framework="opencl", device=devices) as aligner:
        for more in ({}, {"skip_self": True}, {"min_coverage": 0.8}, {"score_only": True}):
            every = list(aligner.search(queries, targets, top=0, min_score=40, **more))
            passing = Counter(hit.query_id for hit in every)
            if not more:
                assert passing == Counter(
                    name
                    for name, query in queries
                    for _, target in targets
                    if SCHEME.best_strand(query, target)[0] >= 40
                )
            for top in (1, 2, 3):
                hits = aligner.search(queries, targets, top=top, min_score=40, **more)
                expected = sum(count > top for count in passing.values())
                assert 0 < hits._results.queries_cut_short == expected, (top, more)
                assert len(hits) == sum(min(count, top) for count in passing.values())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--top=2", "--min-score=30"], "wrote 3 hits; --top cut the list for 1 query; searched"),
        (["--top=3", "--min-score=30"], "wrote 4 hits; searched 12 pairs"),
        (["--format=sam"], "wrote 2 hits; --top cut the list for 1 query; searched"),
    ],
)
def test_the_closing_line(cli, tmp_path, options, said):
    thrice, once, never = (random_letters(random.Random(n), 40) for n in range(3))
    for name, records in (("q.fa", [thrice, once, never]), ("t.fa", [thrice] * 3 + [once])):
        (tmp_path / name).write_text("".join(f">s{n}\n{it}\n" for n, it in enumerate(records)))
    assert said in cli(tmp_path / "q.fa", tmp_path / "t.fa", *options).err
