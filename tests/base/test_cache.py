"""The cache on disk."""

import os
import tempfile

import pytest

from pyswgpu.base import cache


@pytest.fixture(autouse=True)
def spare(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"pyswgpu-cache-{os.geteuid()}"


def test_the_cache_is_used_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path))
    assert cache.cached("cuda", "key", lambda: b"first") == b"first"
    assert cache.cached("cuda", "key", lambda: b"second") == b"first"
    (entry,) = (tmp_path / "cuda").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached("cuda", "key", lambda: b"third") == b"third"
    assert cache.cached("cuda", "key", lambda: b"fourth") == b"third"


def test_a_spare_folder_serves_only_while_it_is_private(spare, monkeypatch):
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", os.devnull)
    assert cache.cached("cuda", "key", lambda: b"first") == b"first"
    assert cache.cached("cuda", "key", lambda: b"second") == b"first"
    spare.chmod(0o777)
    assert cache.cached("cuda", "key", lambda: b"third") == b"third"
