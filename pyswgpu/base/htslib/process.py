"""Starts the child process, ends it, and reads its messages.

htslib takes some file names for URLs, so it is given none of the user's: it reads standard input,
and writes standard output or files with fixed names.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from pyswgpu.errors import InputError

_PROGRAM = os.path.join(os.path.dirname(__file__), "child.py")
# Without these, htslib may ask a server for a CRAM's reference. No file can lie at this path.
_NO_REFERENCES = dict.fromkeys(("REF_PATH", "REF_CACHE"), os.path.join(os.devnull, "%s"))
# So many of the last bytes of the messages are read, since an error comes last. It is an estimate,
# not tuned, and no result depends on it.
_MESSAGE_BYTES = 1 << 16


@dataclass(frozen=True)
class Ending:
    status: int
    messages: str

    def said(self, level: str) -> list[str]:
        """Returns htslib's errors for the level "E", and its warnings for "W"."""
        return re.findall(rf"(?m)^\[{level}::\w+\] (.+)", self.messages)

    @property
    def cause(self) -> str:
        """Says in one line why the child failed."""
        if self.status < 0:
            return f"htslib was ended by signal {-self.status}"
        own = re.findall(r"(?m)^samtools \w+: (.+)", self.messages)
        others = re.findall(r"(?m)^(?!\[M::).+", self.messages)[-1:]
        cause: str = [*self.said("E"), *own, *others, f"exit status {self.status}"][0][:200]
        return cause if cause.isprintable() else ascii(cause)


@dataclass(frozen=True)
class Child:
    process: "subprocess.Popen[bytes]"
    _messages: IO[bytes]

    def wait(self) -> Ending:
        status = self.process.wait()
        self._messages.seek(max(self._messages.seek(0, os.SEEK_END) - _MESSAGE_BYTES, 0))
        return Ending(status, self._messages.read().decode(errors="replace"))


def require_pysam(name: str) -> None:
    if not importlib.util.find_spec("pysam"):
        raise InputError(
            f"{name}: this format needs pysam, which is not installed; "
            "run `pip install pysam`, or on Windows use WSL"
        )


@contextmanager
def started(
    arguments: Sequence[str], stdin: int | IO[bytes], stdout: int | IO[bytes]
) -> Iterator[Child]:
    """Runs child.py with these arguments, and ends it on leaving. Pipes are the caller's to close,
    since another thread may be using one."""
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(
            [sys.executable, "-P", _PROGRAM, *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=messages,
            env=os.environ | _NO_REFERENCES,
        )
        try:
            yield Child(process, messages)
        finally:
            process.kill()
            process.wait()
