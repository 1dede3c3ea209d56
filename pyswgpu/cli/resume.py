"""The record that lets `--resume` go on. Its format is described in docs/formats.md."""

import hashlib
import json
import logging
import os
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from pyswgpu import formats
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import PARTIAL_SUFFIX, RECORD_SUFFIX, Output
from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.prepared.file import at_path

_AFRESH = "run without --resume to start afresh"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Progress:
    queries_done: int = 0
    output_size: int = 0
    output_crc32: int = 0
    pending: str = ""  # in Base64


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
            self.facts["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()

    def matches(self, recorded: Mapping[str, Any]) -> bool:
        if recorded["size"] != self.facts["size"]:
            return False
        deciding = "sha256" if recorded["sha256"] else "mtime_ns"
        self._hashing.join()
        return bool(recorded[deciding] == self.facts[deciding])


class Journal:
    """Keeps the record beside the output's partial file. Pipes, in or out, get none."""

    def __init__(
        self, output: Output, inputs: Mapping[str, str], settings: Mapping[str, Any], resume: bool
    ) -> None:
        self._output = output
        self._settings = json.loads(json.dumps(settings))
        if "matrix" in inputs:  # its content counts, not its path
            del self._settings["matrix"]
        self._progress = self._saved = _Progress()
        self._begun = False
        # Version 1 knows no compression but that of .gz, and is written wherever it is enough.
        self._version = 2 if output.compression and not output.name.lower().endswith(".gz") else 1
        self._saved_at = time.monotonic()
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
                raise InputError(f"{missing[0]}: No such file or directory")
            raise OptionError(
                "--resume needs inputs that are files, since a pipe cannot be checked"
            )
        if resume and self._path and os.path.exists(self._path) and output.existed:
            self._progress = self._saved = self._load(self._path)
            if self.queries_done:
                log.info("resuming after %s queries", f"{self.queries_done:,}")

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
        if not self.queries_done and self._remove_record():
            log.warning("%s: starting afresh over an unfinished run", self._output.name)
        progress = self._progress
        self._output.start(progress.output_size, progress.output_crc32, b64decode(progress.pending))
        return not self.queries_done

    def advance(self, queries: int) -> None:
        output = self._output
        pending = b64encode(output.pending).decode()
        self._progress = _Progress(
            self.queries_done + queries, output.size, output.checksum, pending
        )
        if time.monotonic() - self._saved_at >= LIMITS.save_seconds:
            self._save()

    def finish(self) -> None:
        self._output.finish()
        self._inputs = {}
        self._remove_record()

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
            progress = self._progress
            inputs = {role: fingerprint.facts for role, fingerprint in self._inputs.items()}
            record = {"version": self._version, "inputs": inputs, "options": self._settings}
            self._output.sync()
            try:
                with open(self._path + PARTIAL_SUFFIX, "w", encoding="ascii") as file:
                    json.dump({**record, **asdict(progress)}, file, indent=1)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(self._path + PARTIAL_SUFFIX, self._path)
            except OSError as error:
                raise InputError(f"{self._path}: cannot write: {error.strerror}") from error
            self._saved, self._saved_at = progress, time.monotonic()

    def _load(self, path: str) -> _Progress:
        try:
            with open(path, encoding="ascii") as file:
                record = json.load(file)
            if record["version"] not in (1, self._version):
                raise InputError(f"{path}: version {record['version']} needs a later pyswgpu")
            done, size, crc = (int(record[name]) for name in list(asdict(_Progress()))[:3])
            progress = _Progress(done, size, crc, record["pending"])
            b64decode(progress.pending, validate=True)
            is_plain = record["version"] < self._version
            if is_plain and self._was_tsv_by_mistake(record["options"]["format"]):
                log.warning(
                    "%s: the unfinished run wrote tsv, not the %s that the name asks for",
                    self._output.name,
                    self._settings["format"],
                )
                return _Progress()
            self._compare(path, record)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: the record is damaged; {_AFRESH}") from error
        if not self._output.holds(progress.output_size, progress.output_crc32):
            raise InputError(f"{self._output.path}{PARTIAL_SUFFIX}: has been changed; {_AFRESH}")
        if is_plain:
            self._version = 1
            self._output.compress_last()
        return progress

    def _was_tsv_by_mistake(self, then: str) -> bool:
        """The release that wrote version 1 did not see the format in a name like hits.paf.xz."""
        return bool(
            then == "tsv" != self._settings["format"] == formats.named_by(self._output.name)
        )

    def _compare(self, path: str, record: Mapping[str, Any]) -> None:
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
