"""Compressed output is the same bytes, however its text is cut and however many threads work."""

import bz2
import dataclasses
import lzma
import random

import pytest

from pyswgpu.base import background
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize(
    ("extension", "reference"),
    [("bz2", bz2.compress), ("xz", lambda text: lzma.compress(text, preset=1))],
)
def test_blocks_come_in_order(tmp_path, monkeypatch, threads, extension, reference):
    monkeypatch.setattr(LIMITS, "compressing_threads", 5)
    rng, path = random.Random(threads), tmp_path / f"out.{extension}"
    chunks = [rng.randbytes(rng.choice([0, 1, 99, 100, 730])) for _ in range(30)]
    with background.at_most(threads), Output(str(path), []) as output:
        output.compression = dataclasses.replace(output.compression, block_bytes=100)
        output.write(chunks[:11])
        assert len(output.pending) == sum(map(len, chunks[:11])) % 100
        output.write(chunks[11:])
        output.finish()
    text = b"".join(chunks)
    blocks = (reference(text[at : at + 100]) for at in range(0, len(text) + 1, 100))
    assert path.read_bytes() == b"".join(blocks)
