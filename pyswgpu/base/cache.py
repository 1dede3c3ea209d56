"""The on-disk cache. Losing or damaging it costs only time."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)


def folder() -> Path:
    if chosen := os.environ.get("PYSWGPU_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("pyswgpu")


def cached(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the cache if an intact copy is there."""
    path = folder() / kind / hashlib.sha256(key.encode()).hexdigest()
    try:
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    except OSError:
        pass
    content = make()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(content).digest() + content)
        os.replace(file.name, path)
    except OSError as error:
        log.debug("cannot cache in %s: %s", path.parent, error.strerror)
    return content
