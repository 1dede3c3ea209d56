"""Names for the files of queries or adapters in a folder."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

# A file's name has at most so many characters of an id, and so many digits of its hash. The names
# depend on both. They are not tuned, but leave room for an ending within the usual 255 bytes.
_LONGEST_STEM = 150
_HASH_DIGITS = 16
_UNSAFE = re.compile(rb"[^\w.+-]|^[.-]")


class FileNames:
    """A safe id is its own stem. Any other id gets a safe likeness, then @ and its hash, and so
    does an id that differs only in case from one that came first. No safe id holds an @, so
    distinct ids never share a name. An id that comes again gets @2, @3 and so on."""

    def __init__(self, extension: str, present: Iterable[str]) -> None:
        """The names that are `present` in the folder may be those of another part of the job."""
        self._ending = f".{extension}"
        stems = (name.removesuffix(self._ending) for name in present if name.endswith(self._ending))
        self._spellings = {stem.lower(): stem for stem in sorted(stems)}
        self._uses: Counter[str] = Counter()

    def stem_for(self, query_id: bytes) -> str:
        stem = _safe_likeness(query_id)
        if stem.encode() == query_id and self._spellings.get(stem.lower(), stem) == stem:
            return stem
        return hashed_stem(query_id)

    def take(self, stem: str) -> str:
        """The next name with this stem."""
        self._spellings[stem.lower()] = stem
        self._uses[stem] += 1
        uses = self._uses[stem]
        return stem + (f"@{uses}" if uses > 1 else "") + self._ending


def hashed_stem(given_id: bytes) -> str:
    return f"{_safe_likeness(given_id)}@{hashlib.sha256(given_id).hexdigest()[:_HASH_DIGITS]}"


def _safe_likeness(given_id: bytes) -> str:
    return _UNSAFE.sub(b"_", given_id).decode()[:_LONGEST_STEM]
