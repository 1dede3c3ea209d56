"""Boundary cases with known scores, through the sweep and through the pair kernels."""

import json

import pytest
from reference import Scheme, check_hit
from support import CASES

ALL = [json.loads(line) for line in (CASES / "scores.jsonl").read_text().splitlines()]
SCORING = ("mode", "gap_open", "gap_extend", "match", "mismatch", "matrix")


@pytest.mark.parametrize("case", ALL, ids=[case["name"] for case in ALL])
def test_score_and_cigar(device, case):
    scheme = Scheme(**{name: case.get(name) for name in SCORING})
    query, target = case["query"], case["target"]
    with device.aligner(strand="forward", **scheme.options) as aligner:
        assert aligner.scores([query], [target]).tolist() == [[case["score"]]]
        hit = aligner.align(query, target)
    if scheme.mode == "local" and case["score"] == 0:
        assert hit is None
    else:
        assert hit.score == case["score"]
        check_hit(hit, query, target, scheme)
