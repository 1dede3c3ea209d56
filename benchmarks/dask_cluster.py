"""Measures Dask clusters on loopback: scaling on the CPU, overhead on a GPU, and a task's costs."""

import argparse
import filecmp
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import workloads
from distributed import Client
from measure import OURS, measure, median_runs
from run import apart, row

from pyswgpu import Aligner
from pyswgpu.engine.batches import Order
from pyswgpu.engine.task import Setup
from pyswgpu.inputs.reading import read_all
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.pipeline.workers.base import Batch
from pyswgpu.pipeline.workers.dask.link import Link
from pyswgpu.pipeline.workers.dask.parcels import Parcel

ON_THE_CPU = ("--device-type", "cpu")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
CPU_QUERIES = 64
BATCH_QUERIES = 100  # of `search`: about what a fast GPU is given at once
EMPTY_TASKS = 1000


@contextmanager
def cluster(workers, **environment):
    """Gives the scheduler's address."""

    def start(*words):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", file],
            env={**os.environ, **environment},
            stderr=subprocess.DEVNULL,
        )
        stack.enter_context(process)
        stack.callback(process.terminate)

    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scheduler.json")
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--nthreads", "1", "--memory-limit", "0")
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
        yield json.loads(file.read_text())["address"]


def warm_up(*words):
    """A short run, which compiles whatever the caches lack."""
    measure(*words, "--query-range=:32", "--target-range=:4000")


def speed_up(workload, given, results, contenders):
    """Of the second contender, which must write the same bytes as the first."""
    runs = median_runs(given.runs, *contenders.values())
    for what, run in zip(contenders, runs, strict=True):
        row(workload, what, run.seconds, float(re.search(r"(\S+) cells", run.messages)[1]))
    if not filecmp.cmp(*results, shallow=False):
        raise SystemExit("{} and {} differ".format(*results))
    return runs[0].seconds / runs[1].seconds


def cpu(given, results):
    def run_with(workers):
        with cluster(workers, POCL_MAX_PTHREAD_COUNT="1") as address:
            words = [*search, "--scheduler", address, "-o", results[workers - 1]]
            warm_up(*words)
            return measure(*words)

    def run_without(cores):
        with patch.dict(os.environ, POCL_MAX_PTHREAD_COUNT=str(cores)):
            return measure(*search, "-o", results[cores - 1])

    search = [*OURS, given.work / "queries.fa", given.work / "cpu_t.fa", *ON_THE_CPU]
    search.append(f"--query-range=:{CPU_QUERIES}")
    # Virtual cores may share a real one, so the plain run shows what the machine itself gives.
    for what, run in (("one-core workers", run_with), ("cores, without Dask", run_without)):
        contenders = {f"{what}: {count}": partial(run, count) for count in (1, 2)}
        ratio = speed_up(f"{CPU_QUERIES} queries", given, results, contenders)
        yield f"{what}: two are {ratio:.2f} times as fast as one"


def gpu(given, results):
    words = [*OURS, given.work / "queries.fa", given.work / "proteins.fa", "--device-type", "gpu"]
    words += ["--framework", given.framework]
    with cluster(1) as address:
        plain = [*words, "-o", results[0]]
        remote = [*words, "-o", results[1], "--scheduler", address]
        warm_up(*plain)
        warm_up(*remote)
        contenders = {"plain": partial(measure, *plain), "one worker": partial(measure, *remote)}
        ratio = speed_up("search", given, results, contenders)
    return [f"one worker reaches {ratio:.0%} of the plain run's throughput"]


@contextmanager
def traffic():
    """Notes the pickled bytes and the seconds of what is sent, and the bytes of what returns."""
    noted = {"shards": [], "tasks": [], "replies": []}
    send, result = Link.send, Link.result

    def sending(link, value, *arguments):
        began, handle = time.perf_counter(), send(link, value, *arguments)
        seconds, kind = time.perf_counter() - began, isinstance(value, Parcel)
        noted["shards" if kind else "tasks"].append((len(pickle.dumps(value)), seconds))
        return handle

    def receiving(*arguments):
        reply = result(*arguments)
        noted["replies"].append(len(pickle.dumps(reply)))
        return reply

    with patch.object(Link, "send", sending), patch.object(Link, "result", receiving):
        yield noted


def tasks(given, _):
    with cluster(2) as address, Aligner(scheduler=address, framework=given.framework) as aligner:
        workers, queries = aligner._workers, given.work / "queries.fa"

        def processor_seconds():
            there = workers._link._client.run_on_scheduler(lambda: time.process_time())
            return np.array([there, time.process_time()])

        nothing = read_all([], "queries")
        empty = Batch(Order(bool, Setup(ScoringOptions().for_sequences(), ())), nothing, nothing)
        with ThreadPoolExecutor(workers.width) as pool:
            began = processor_seconds()
            list(pool.map(workers.call, [empty] * EMPTY_TASKS))
            rates = EMPTY_TASKS / (processor_seconds() - began)

        database = aligner.load(given.work / "proteins.fa")
        with traffic() as batch, patch.object(type(workers), "devices", 1):
            hits = aligner.search(
                queries, database, query_range=(0, BATCH_QUERIES), target_range=(0, 100)
            )
        with traffic() as whole, patch.object(type(workers), "devices", 1):
            aligner.search(["W"], database, score_only=True)
    ((sent, _),), (returned,), ((size, seconds),) = (
        batch["tasks"],
        batch["replies"],
        whole["shards"],
    )
    return [
        "tasks in a second of one core: {:.0f} for the scheduler, {:.0f} for the client".format(
            *rates
        ),
        f"a task of {BATCH_QUERIES} queries: {sent:,} bytes out, "
        f"and {returned:,} back for {len(hits):,} hits",
        f"a shard: {size / database._sequences.letters.total:.3f} bytes a residue, "
        f"sent at {size / seconds / 1e9:.2f} GB/s",
    ]


def main():
    parts = {part.__name__: part for part in (cpu, gpu, tasks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real data; see docs/performance.md")
    parser.add_argument("work", type=Path, help="where the workloads go")
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--framework", default="auto", help="for the parts gpu and tasks")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()

    for needed in ("subsets", "proteins"):
        apart(workloads.make, needed, given.data, given.work)
    print("| Workload | Run | Seconds | GCUPS | Note |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "first.tsv"), Path(folder, "second.tsv")
        for name in given.parts.split(","):
            print(*parts[name](given, results), sep="\n", flush=True)


if __name__ == "__main__":
    main()
