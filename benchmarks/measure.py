"""Times a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

OURS = [sys.executable, "-m", "pyswgpu"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: int  # peak host memory
    messages: str


def measure(*words):
    with tempfile.TemporaryFile("w+") as messages:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=messages, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        messages.seek(0)
        if status:
            raise SystemExit(f"{words[0]} failed:\n{messages.read()}")
        return Measured(seconds, usage.ru_maxrss >> 10, messages.read())


def median_run(count, *words):
    return median_runs(count, lambda: measure(*words))[0]


def median_runs(count, *contenders):
    """They take turns, since a shared machine's speed drifts from minute to minute."""
    rounds = [[contender() for contender in contenders] for _ in range(count)]
    return [
        sorted(runs, key=lambda run: run.seconds)[count // 2] for runs in zip(*rounds, strict=True)
    ]
