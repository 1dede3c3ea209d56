"""The on-disk cache. Losing or damaging it costs only time."""

import hashlib
import logging
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)


def folders() -> Iterator[Path]:
    """Yields the usual cache folder, and then a spare for those who cannot write there."""
    if chosen := os.environ.get("PYSWGPU_CACHE_DIR"):
        yield Path(chosen)
    else:
        from platformdirs import user_cache_path

        with suppress(RuntimeError):  # this user has no home
            if (usual := user_cache_path("pyswgpu")).is_absolute():
                yield usual
    if spare := _spare():
        yield spare


def _spare() -> Path | None:
    """Returns a cache folder in the temporary one, or None. Code is loaded from it, so it must be
    this user's alone."""
    if os.name != "posix":
        return None
    try:
        path = Path(tempfile.gettempdir(), f"pyswgpu-cache-{os.geteuid()}")
        path.mkdir(0o700, exist_ok=True)
        found = path.lstat()
    except OSError:
        return None
    private = found.st_uid == os.geteuid() and not found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return path if private and stat.S_ISDIR(found.st_mode) else None


def holds(kind: str, key: str) -> bool:
    """Says whether there is an entry, which may yet turn out to be damaged."""
    return any(os.path.exists(folder / _name(kind, key)) for folder in folders())


def _name(kind: str, key: str) -> Path:
    return Path(kind, hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest())


def cached(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the cache if an intact copy is there."""
    name = _name(kind, key)
    for folder in folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                return stored[32:]
        if is_writable(folder / kind):
            break
    else:
        return make()
    content = make()
    try:
        with tempfile.TemporaryDirectory(dir=folder / kind) as scratch:
            Path(scratch, "new").write_bytes(hashlib.sha256(content).digest() + content)
            Path(scratch, "new").replace(folder / name)
    except OSError as error:
        log.debug("cannot cache in %s: %s", folder, error.strerror)
    return content


def is_writable(folder: Path) -> bool:
    """Says whether files can be written in a folder, which it makes if need be. Only trying tells,
    because of quotas and read-only mounts."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(1 << 16))
    except OSError:
        return False
    return True
