"""The record that lets `--resume` go on. Its format is described in docs/formats.md."""

import hashlib
import json
import logging
import os
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import PARTIAL_SUFFIX, RECORD_SUFFIX, Output
from pyswgpu.cli import releases
from pyswgpu.errors import InputError, OptionError
from pyswgpu.formats import extensions
from pyswgpu.inputs.parsers import unreadable
from pyswgpu.inputs.prepared.file import at_path
from pyswgpu.version import VERSION

_RECORD_VERSION = 3
_FIRST_RELEASE = "0.1.0"  # it wrote versions 1 and 2, which name no release
# A save that takes longer, as with hundreds of outputs, puts the next one off in proportion. No
# result depends on it; it keeps saving to about a tenth of a run's time.
_QUICK_SAVE_SECONDS = 0.1
_HASHED_AT_ONCE = 1 << 23  # bytes; hashlib's own small steps would each have to win the GIL back
_AFRESH = "run without --resume to start afresh"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Mark:
    """How far one output has come."""

    output_size: int = 0
    output_crc32: int = 0
    pending: bytes = b""

    @classmethod
    def of(cls, output: Output) -> "_Mark":
        return cls(output.size, output.checksum, output.pending)

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> "_Mark":
        pending = b64decode(record["pending"], validate=True)
        return cls(int(record["output_size"]), int(record["output_crc32"]), pending)

    def written(self) -> dict[str, Any]:
        return {**asdict(self), "pending": b64encode(self.pending).decode()}


@dataclass(frozen=True)
class _Progress:
    queries_done: int = 0
    main: _Mark = _Mark()
    others: Mapping[str, _Mark] = field(default_factory=dict)


class _Fingerprint:
    """Size and time at once, and the hash when a background thread has it. A prepared file's
    content key stands for its bytes, which its reader checks against that key."""

    def __init__(self, path: str) -> None:
        self.path = path
        status = os.stat(path)
        self.facts: dict[str, Any] = {
            "size": status.st_size,
            "mtime_ns": status.st_mtime_ns,
            "sha256": None,
        }
        self._prepared = at_path(path)
        self._hashing = threading.Thread(target=self._hash, name="pyswgpu hasher", daemon=True)
        self._hashing.start()

    def _hash(self) -> None:
        if self._prepared:
            self.facts["sha256"] = hashlib.sha256(self._prepared.key).hexdigest()
            return
        # The reader reports a file that cannot be read, and a missing hash matches no other.
        with suppress(OSError), open(self.path, "rb", buffering=0) as file:
            digest = hashlib.sha256()
            while chunk := file.read(_HASHED_AT_ONCE):
                digest.update(chunk)
            self.facts["sha256"] = digest.hexdigest()

    def matches(self, recorded: Mapping[str, Any]) -> bool:
        if recorded["size"] != self.facts["size"]:
            return False
        deciding = "sha256" if recorded["sha256"] else "mtime_ns"
        self._hashing.join()
        return bool(recorded[deciding] == self.facts[deciding])


class Journal:
    """Keeps the record beside the output's partial file. Pipes, in or out, get none.

    The record also covers the `others`, by names that stay the same from run to run, and
    `begin` starts them too. `changed_since` takes the release that wrote a record and its number of
    finished queries, and says what would now come out otherwise.
    """

    def __init__(
        self,
        output: Output,
        inputs: Mapping[str, str],
        settings: Mapping[str, Any],
        resume: bool,
        verb: str | None = None,
        others: Mapping[str, Output] = {},
        changed_since: Callable[[str, int], str | None] = lambda *_: None,
    ) -> None:
        self.outdated = False  # whether the unfinished run is given up for a release's changes
        self._output, self._others = output, others
        self._command = verb or "align"
        self._settings = json.loads(json.dumps(settings))
        if "matrix" in inputs:  # its content counts, not its path
            del self._settings["matrix"]
        self._progress = self._saved = _Progress()
        self._begun = False
        self._saved_at = time.monotonic()
        self._patience = 1.0
        self._saving = threading.Lock()
        self._path = output.path and output.path + RECORD_SUFFIX
        regular = all(path != "-" and os.path.isfile(path) for path in inputs.values())
        self._inputs = {}
        if self._path and regular:
            self._inputs = {role: _Fingerprint(path) for role, path in inputs.items()}
        if resume and not self._path:
            raise OptionError("--resume needs -o with a regular file")
        if resume and not regular:
            missing = [path for path in inputs.values() if path != "-" and not os.path.exists(path)]
            if missing:
                raise InputError(unreadable.missing(missing[0]))
            raise OptionError(
                "--resume needs inputs that are files, since a pipe cannot be checked"
            )
        if resume and self._path and os.path.exists(self._path) and output.existed:
            self._progress = self._saved = self._load(self._path, changed_since)
            if self.queries_done:
                unit = "searches" if verb == "cluster" else "queries"
                log.info("resuming after %s %s", f"{self.queries_done:,}", unit)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure and self._progress != self._saved:
            with suppress(InputError):  # the last record still holds, and the first error matters
                self._save()

    @property
    def queries_done(self) -> int:
        return self._progress.queries_done

    def begin(self) -> bool:
        """Call before each write; True if the header is due. Earlier work is given up only here,
        so that a mistyped command does not cost it."""
        if self._begun:
            return False
        self._begun = True
        if not self.queries_done and self._remove_record() and not self.outdated:
            log.warning("%s: starting afresh over an unfinished run", self._output.name)
        for output, mark in self._marks(self._progress):
            with output.taken_up():
                output.start(mark.output_size, mark.output_crc32, mark.pending)
        return not self.queries_done

    def advance(self, queries: int) -> None:
        others = {name: _Mark.of(output) for name, output in self._others.items()}
        self._progress = _Progress(self.queries_done + queries, _Mark.of(self._output), others)
        if time.monotonic() - self._saved_at >= LIMITS.save_seconds * self._patience:
            self._save()

    def finish(self) -> None:
        self._output.finish()
        self._inputs = {}
        self._remove_record()

    def _marks(self, progress: _Progress) -> list[tuple[Output, _Mark]]:
        others = [(each, progress.others.get(name, _Mark())) for name, each in self._others.items()]
        return [(self._output, progress.main), *others]

    def _remove_record(self) -> bool:
        if not self._path:
            return False
        with suppress(FileNotFoundError):
            os.remove(self._path + PARTIAL_SUFFIX)
        with suppress(FileNotFoundError):
            os.remove(self._path)
            return True
        return False

    def _save(self) -> None:
        if not (self._path and self._inputs):
            return
        with self._saving:
            progress, began = self._progress, time.monotonic()
            record = {
                "version": _RECORD_VERSION,
                "release": VERSION,
                "command": self._command,
                "inputs": {role: fingerprint.facts for role, fingerprint in self._inputs.items()},
                "options": self._settings,
                "queries_done": progress.queries_done,
                **progress.main.written(),
                "compress_last": bool(self._output.compressed_last),
                "other_outputs": {name: mark.written() for name, mark in progress.others.items()},
            }
            for output in (self._output, *self._others.values()):
                with output.taken_up():
                    output.sync()
            try:
                with open(self._path + PARTIAL_SUFFIX, "w", encoding="ascii") as file:
                    json.dump(record, file, indent=1)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(self._path + PARTIAL_SUFFIX, self._path)
            except OSError as error:
                raise InputError(f"{self._path}: cannot write: {error.strerror}") from error
            self._saved, self._saved_at = progress, time.monotonic()
            self._patience = max((self._saved_at - began) / _QUICK_SAVE_SECONDS, 1)

    def _load(self, path: str, changed_since: Callable[[str, int], str | None]) -> _Progress:
        try:
            with open(path, encoding="ascii") as file:
                record = self._as_current(path, json.load(file))
            others = {name: _Mark.read(mark) for name, mark in record["other_outputs"].items()}
            progress = _Progress(int(record["queries_done"]), _Mark.read(record), others)
            release, compress_last = record["release"], record["compress_last"]
            if compress_last and self._was_tsv_by_mistake(record["options"]["format"]):
                log.warning(
                    "%s: the unfinished run wrote tsv, not the %s that the name asks for",
                    self._output.name,
                    self._settings["format"],
                )
                return _Progress()
            self._compare(path, record)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: the record is damaged; {_AFRESH}") from error
        if changed := changed_since(release, progress.queries_done):
            self.outdated = True
            log.warning(
                "%s: starting afresh, since pyswgpu %s began this run and %s changes %s",
                *(path, release, VERSION, changed),
            )
            return _Progress()
        if others.keys() != self._others.keys():
            raise InputError(f"{path}: the record is damaged; {_AFRESH}")
        for output, mark in self._marks(progress):
            if not output.path:
                raise OptionError(
                    f"--resume cannot go on with {output.name}, which is no regular file"
                )
            with output.taken_up():
                is_intact = output.holds(mark.output_size, mark.output_crc32)
            if not is_intact:
                cause = "has been changed" if output.existed else "is gone"
                raise InputError(f"{output.path}{PARTIAL_SUFFIX}: {cause}; {_AFRESH}")
        if compress_last:
            self._output.compress_last()
        return progress

    def _as_current(self, path: str, record: dict[str, Any]) -> dict[str, Any]:
        """Fills in what the record's version leaves unsaid."""
        version = record["version"]
        if version not in range(1, _RECORD_VERSION + 1):
            raise InputError(f"{path}: version {version} needs a later pyswgpu")
        if version == _RECORD_VERSION:
            if releases.numbers(record["release"]) > releases.numbers(VERSION):
                raise InputError(f"{path}: needs pyswgpu {record['release']}, which began this run")
            return record
        if self._command == "align" and self._settings.get("no_correction"):
            record["options"]["no_correction"] = True  # that was all that the command could do
        # Version 1 knows no compression but that of .gz.
        is_plain = version == 1 and not self._output.name.lower().endswith(".gz")
        return record | {
            "release": _FIRST_RELEASE,
            "command": self._command,
            "compress_last": is_plain and bool(self._output.compression),
            "other_outputs": {},
        }

    def _was_tsv_by_mistake(self, then: str) -> bool:
        """The release that wrote version 1 did not see the format in a name like hits.paf.xz."""
        named = extensions.promised(self._output.name)
        return bool(then == "tsv" != self._settings["format"] == named)

    def _compare(self, path: str, record: Mapping[str, Any]) -> None:
        if record["command"] != self._command:
            raise InputError(f"{path}: that run was `pyswgpu {record['command']}`; {_AFRESH}")
        for name in sorted({*record["options"], *self._settings}):
            then, now = record["options"].get(name), self._settings.get(name)
            if then != now:
                then, now = ("not given" if value is None else value for value in (then, now))
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{path}: {flag} was {then} and is now {now}; {_AFRESH}")
        if record["inputs"].keys() != self._inputs.keys():
            raise InputError(f"{path}: --matrix has changed; {_AFRESH}")
        for role, fingerprint in self._inputs.items():
            if not fingerprint.matches(record["inputs"][role]):
                raise InputError(f"{fingerprint.path}: is not the {role} of that run; {_AFRESH}")
