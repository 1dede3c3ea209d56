"""The cache on disk."""

from pyswgpu.base import cache


def test_the_cache_is_used_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path))
    assert cache.cached("cuda", "key", lambda: b"first") == b"first"
    assert cache.cached("cuda", "key", lambda: b"second") == b"first"
    (entry,) = (tmp_path / "cuda").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached("cuda", "key", lambda: b"third") == b"third"
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(entry / "not a folder"))
    assert cache.cached("cuda", "key", lambda: b"fourth") == b"fourth"
