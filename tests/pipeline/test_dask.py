"""Real Dask clusters, on loopback."""

import json
import logging
import mmap
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager

import dask
import numpy as np
import pytest
import sabotage
import spying
from distributed import Client, LocalCluster, WorkerPlugin
from jobs import JOBS, output
from spying import until
from support import DATA, SMALL_STEPS, command, letters_by_id, run, write_fasta

from pyswgpu import Aligner, DeviceError, InputError, KernelFault, OptionError, version
from pyswgpu.backends import discovery
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main
from pyswgpu.engine import flow
from pyswgpu.pipeline import simulation
from pyswgpu.pipeline.workers.dask import calling, link, roster, station

PROTEINS = JOBS["search"]
SETTINGS = {
    # Otherwise a worker that is restarting 15 s after an earlier death is given up.
    "distributed.deploy.lost-worker-timeout": "1h",
    "distributed.worker.multiprocessing-method": "forkserver",  # imports Dask once for all
    "distributed.worker.profile.enabled": False,
}
_OPEN_BACKEND = discovery.open_backend


@contextmanager
def local_cluster(workers):
    with (
        dask.config.set(SETTINGS),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def _shared_client():
    with local_cluster(2) as client:
        yield client


def _as_new():
    spying.stop()
    discovery.open_backend, version.VERSION = _OPEN_BACKEND, roster.VERSION


def _is_spoilt():
    return bool(station._faulted)


def _held(dask_worker):
    return len(dask_worker.data), len(station._stations)


def on_each(client, function, *arguments):
    return list(client.run(function, *arguments, on_error="ignore").values())


@pytest.fixture
def client(_shared_client):
    """Two workers. Whatever a test does, nothing of it may stay on them."""
    until(lambda: on_each(_shared_client, _is_spoilt) == [False, False])
    _shared_client.run(_as_new)
    yield _shared_client
    until(lambda: set(on_each(_shared_client, _held)) <= {(0, 0)})


def flags(client):
    return ["--scheduler", client.scheduler.address]


def on(client, **options):
    return Aligner(scheduler=client, device_type="cpu", **options)


def first_worker(client):
    return [min(client.nthreads())]


def rows(hits):
    return list(map(repr, hits))


@pytest.fixture(scope="module")
def expected(cpu):
    with cpu.aligner() as aligner:
        return rows(aligner.search(*PROTEINS))


@pytest.fixture
def small_steps(monkeypatch):
    """A batch for each query, and five shards."""
    monkeypatch.setattr(flow, "most_queries", lambda *_: 1)
    monkeypatch.setattr(LIMITS, "shard_letters", (DATA / "proteins.fa").stat().st_size // 6)


def no_device(*_):
    raise AssertionError("the client looked for a device")


@pytest.mark.parametrize("job", JOBS)
def test_two_workers_write_the_bytes_of_one_device(device, client, capfd, monkeypatch, job):
    expected = output(capfd, *JOBS[job], *device.flags)
    monkeypatch.setattr(discovery, "choose_all", no_device)
    client.run(spying.spy)
    assert output(capfd, *JOBS[job], *device.flags, *flags(client)) == expected
    assert all(on_each(client, spying.ranges))


@pytest.mark.simulates
def test_the_other_methods_and_trimming(cpu, client, cli, tmp_path, monkeypatch):
    adapter = write_fasta(tmp_path / "adapter.fa", ["GATCGGAAGAGC"])
    words = "trim", DATA / "reads.fq", adapter
    assert cli(*words, *flags(client)).out == cli(*words).out != (DATA / "reads.fq").read_text()
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path))  # so a worker must estimate E-values
    monkeypatch.setattr(simulation, "_estimated", {})
    monkeypatch.setattr(simulation, "_COUNT", 8)
    sides = [("a", "ACGTTGCATTGA"), ("b", "")], [("a", "ACGTTGCATTGA"), ("c", "TTGCATTG")]
    with cpu.aligner(match=3) as here, on(client, match=3) as there:
        assert not len(there.search([], sides[1])) and not len(there.search(sides[0], []))
        assert np.array_equal(there.scores(*sides), here.scores(*sides))
        (hit,) = there.search(*sides, skip_self=True)
        assert hit.evalue and rows([hit]) == rows(here.search(*sides, skip_self=True))
    with pytest.raises(DeviceError, match="closed"):
        there.align("A", "A")


@pytest.mark.parametrize("prepared", [False, True])
def test_mapping(client, cli, tmp_path, monkeypatch, prepared):
    assert main(["prepare", "--index", str(DATA / "lambda.fa"), "-o", str(tmp_path / "db")]) == 0
    genome = tmp_path / "db" if prepared else DATA / "lambda.fa"
    monkeypatch.setattr(LIMITS, "mapped_reads", 14)
    words = "map", DATA / "mates_1.fq", genome, "--mates", DATA / "mates_2.fq", "--copy-comments"
    here = cli(*words).out
    assert cli(*words, *flags(client)).out == here and "CO:Z:" in here
    monkeypatch.setattr(LIMITS, "mapped_reads", 3)
    words = "map", DATA / "long_reads.fq", genome, "--format", "vcf" if prepared else "sam"
    assert cli(*words, *flags(client)).out == cli(*words).out


def _shard_objects():
    """For each batch, its shard's range and which object held its letters."""
    return [(batch[2], id(batch[3]())) for batch in spying.batches if batch[3]() is not None]


def test_a_loaded_shard_reaches_a_worker_once_and_others_are_freed(
    client, expected, small_steps, monkeypatch
):
    sent, send = [], link.Link.send

    def noting(self, value, worker, *rest):
        if isinstance(value, calling.Parcel):
            sent.append((value.first, worker))
        return send(self, value, worker, *rest)

    monkeypatch.setattr(link.Link, "send", noting)
    with on(client) as aligner:
        hits = aligner.search(*PROTEINS)
        until(lambda: on_each(client, _held) == [(1, 1)] * 2)  # the station alone
        sent.clear()
        client.run(spying.spy)
        database = aligner.load(PROTEINS[1])
        for _ in range(2):
            assert rows(aligner.search(PROTEINS[0], database)) == rows(hits) == expected
        assert len(set(sent)) == len(sent) and len({first for first, _ in sent}) == 5
        seen = on_each(client, _shard_objects)
        calls = 2 * 2 * 8 * 5  # each batch goes to each shard again, for its rivals
        assert sum(map(len, seen)) == calls and sum(len(set(on)) for on in seen) == len(sent)


@pytest.mark.parametrize("in_reach", [True, False])
def test_bulky_data_avoids_the_scheduler_if_it_can(client, expected, monkeypatch, in_reach):
    async def refused(*_):
        raise ConnectionRefusedError

    def relayed():
        return sum(event[1].get("action") == "scatter" for event in client.get_events(client.id))

    monkeypatch.setattr(link, "BULKY_BYTES", 1)
    if not in_reach:
        monkeypatch.setattr(link, "_greet", refused)
    with on(client) as aligner:
        before = relayed()
        assert rows(aligner.search(*PROTEINS)) == expected
        assert (relayed() == before) == in_reach


@pytest.mark.parametrize("bulky_bytes", [1, link.BULKY_BYTES], ids=["direct", "relayed"])
def test_killing_a_worker_loses_and_repeats_nothing(
    client, expected, small_steps, caplog, monkeypatch, bulky_bytes
):
    monkeypatch.setattr(link, "BULKY_BYTES", bulky_bytes)
    doomed = first_worker(client)
    client.run(spying.spy, spying.die_at, 6, workers=doomed)
    with caplog.at_level(logging.INFO, "pyswgpu"), on(client) as aligner:
        assert rows(aligner.search(*PROTEINS)) == expected
    assert f"lost worker {doomed[0]}" in caplog.text


def test_workers_that_come_late_or_all_vanish(expected, monkeypatch):
    monkeypatch.setattr(flow, "most_queries", lambda *_: 1)
    with local_cluster(1) as client, on(client) as aligner:
        stream = aligner.stream(list(letters_by_id(PROTEINS[0]).items()) * 4, PROTEINS[1])
        found, early = rows(next(stream)), set(client.nthreads())
        client.cluster.scale(2)
        until(lambda: aligner._workers.devices == 2)
        client.run(spying.spy, workers=list(client.nthreads().keys() - early))
        assert found + [row for hits in stream for row in rows(hits)] == expected * 4
        assert any(on_each(client, spying.ranges))

        monkeypatch.setattr(calling, "DESERTED_SECONDS", 0.1)
        client.cluster.scale(0)
        until(lambda: not client.nthreads())
        with pytest.raises(DeviceError, match="has had no usable worker"):
            aligner.search(*PROTEINS)


def interrupted_job(client, cpu, tmp_path):
    return (*JOBS["sam"], *cpu.flags, *flags(client), "-o", tmp_path / "out", "--resume")


def assert_resumes(words, cpu, tmp_path, capfd):
    done = json.loads((tmp_path / "out.resume").read_text())["queries_done"]
    assert done > 0 and main(list(map(str, words))) == 0
    assert f"resuming after {done} queries" in capfd.readouterr().err
    assert (tmp_path / "out").read_text() == output(capfd, *JOBS["sam"], *cpu.flags)


def test_a_fault_names_its_worker_and_the_run_resumes_on_that_cluster(cpu, client, tmp_path, capfd):
    (faulty,) = first_worker(client)
    client.run(sabotage.install, sabotage.Faulting, 40, workers=[faulty])
    words = interrupted_job(client, cpu, tmp_path)
    (message,) = run(*words, "-q", prelude=SMALL_STEPS, status=3).stderr.splitlines()
    assert f"failed on {cpu.info} of worker {faulty}: an illegal memory access" in message
    assert "in flight: queries" in message and "reproduce with: pyswgpu" in message
    assert_resumes(words, cpu, tmp_path, capfd)  # in the same process, that worker would fail again
    assert faulty not in client.nthreads()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_client_frees_the_workers_and_resumes(cpu, client, tmp_path, capfd, ending):
    client.run(spying.spy, spying.hang_at, 5)
    words = interrupted_job(client, cpu, tmp_path)
    starting = command(*words, "-q", prelude=SMALL_STEPS)
    with subprocess.Popen(starting, stderr=subprocess.PIPE) as process:
        try:
            until(lambda: all(on_each(client, spying.is_held_up)))
            until(lambda: sum(map(len, client.processing().values())) == 4)
            until((tmp_path / "out.resume").exists)
        finally:
            process.send_signal(ending)
        said = process.communicate()[1]
    if ending == signal.SIGINT:
        assert (process.returncode, said) == (130, b"pyswgpu: error: interrupted\n")
    until(lambda: on_each(client, _held) == [(0, 0)] * 2)
    client.run(spying.stop)
    assert_resumes(words, cpu, tmp_path, capfd)


def test_a_real_illegal_access_does_not_poison_the_next_run(gpu, client, capfd):
    client.run(sabotage.install, sabotage.Edited, *sabotage.WILD_WRITE)
    words = *PROTEINS, *gpu.flags
    (message,) = run(*words, *flags(client), "-q", status=3).stderr.splitlines()
    assert f"kernel 'sweep' failed on {gpu.info} of worker tcp://127.0.0.1" in message
    client.run(_as_new, on_error="ignore")  # a spoilt process stays spoilt
    assert output(capfd, *words, *flags(client)) == output(capfd, *words)


def test_a_fault_spares_another_client_of_that_worker(client, expected):
    with on(client) as bystander:
        client.run(sabotage.install, sabotage.Faulting, 1, workers=first_worker(client))
        with on(client) as aligner:
            with pytest.raises(KernelFault, match="illegal") as caught:
                aligner.search(*PROTEINS)
            assert caught.value.kernel == "encode" and caught.value.query_range == (0, 8)
            with pytest.raises(KernelFault, match="no more work"):
                aligner.align("A", "A")
            assert rows(bystander.search(*PROTEINS)) == expected


class Crashing(WorkerPlugin):
    """Also in the processes that take the place of the dead."""

    def setup(self, worker):
        spying.spy(spying.die_at, 1)


def test_work_that_crashes_every_worker_is_a_fault(client):
    client.register_plugin(Crashing(), "crashing")
    try:
        with on(client) as aligner, pytest.raises(KernelFault, match="3 workers in") as caught:
            aligner.search(["ACGT"], ["ACGT"])
    finally:
        client.unregister_worker_plugin("crashing")
    assert caught.value.query_range == caught.value.target_range == (0, 1)


def test_an_unfit_worker_is_left_out_and_a_cluster_of_them_is_refused(client, expected, caplog):
    def outdate():
        version.VERSION = "0.0"

    client.run(outdate, workers=first_worker(client))
    with on(client) as aligner:
        assert rows(aligner.search(*PROTEINS)) == expected
    assert f"left out worker {first_worker(client)[0]}: it has pyswgpu 0.0, and" in caplog.text
    client.run(_as_new)
    with pytest.raises(DeviceError, match=r"worker tcp://.*: opencl has no cpu device 99"):
        on(client, device=99)
    with pytest.raises(OptionError, match=r"worker tcp://.*: max-memory allows"):
        on(client, max_memory="1K")


def test_a_scheduler_without_workers_is_waited_for_until_the_limit_or_its_loss(cpu):
    with local_cluster(0) as client:
        impatient = "from pyswgpu.pipeline.workers.dask import roster; roster.NOTICE_SECONDS = 0"
        address = client.scheduler.address
        starting = command(*PROTEINS, *flags(client), prelude=impatient)
        with pytest.raises(DeviceError, match=r"no usable worker for 0.1 s; start one with `dask"):
            Aligner(scheduler=client, worker_timeout=0.1)
        process = subprocess.Popen(starting, stderr=subprocess.PIPE, text=True)
        first = process.stderr.readline()
    with process:
        assert [first, *process.stderr] == [
            f"pyswgpu: warning: waiting for a worker at {address}, until one comes; "
            "worker-timeout sets a limit\n",
            f"pyswgpu: error: the connection to the scheduler at {address} was lost\n",
        ]
    assert process.returncode == 3


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_gives_one_line(cli, monkeypatch, listening):
    monkeypatch.setattr(link, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = "tcp://{}:{}".format(*held.getsockname())
        (message,) = cli(*PROTEINS, "--scheduler", address, status=3).err.splitlines()
    assert message.startswith(f"pyswgpu: error: cannot reach a scheduler at {address}: ")


@pytest.mark.parametrize(
    "options", [{"scheduler": 8786}, {"scheduler": ""}, {"device": "all"}, {"device": [0, 1]}]
)
def test_bad_options_are_refused(client, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        Aligner(**{"scheduler": client, **options})


def test_data_that_arrives_after_closing_is_freed(client):
    connection, (worker,) = link.Link(client), first_worker(client)
    scatter = client.scatter

    async def closed_meanwhile(*arguments, **options):
        connection.close()
        return await scatter(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "scatter", closed_meanwhile)
        patch.setattr(link, "POLL_SECONDS", 60)
        handle = connection.send("some data", worker, threading.Event())
    until(lambda: not client.who_has().get(handle.key))


def test_threads_apply_to_each_worker(client):
    with Aligner(scheduler=client, device_type="cpu", threads=1) as aligner:
        assert {seat.info.compute_units for seat in aligner._workers._placement.seats} == {1}


def test_a_workers_address_is_refused(client):
    with pytest.raises(OptionError, match="that is a worker's"):
        Aligner(scheduler=first_worker(client)[0])


def test_dask_is_needed_only_for_a_scheduler(cpu, client):
    absent = "import sys; sys.modules['distributed'] = sys.modules['dask'] = None"
    run(*PROTEINS, *cpu.flags, prelude=absent)
    assert "[cluster] extra" in run(*PROTEINS, *flags(client), prelude=absent, status=3).stderr


def _mapped_batches():
    """Whether each batch's letters, which a loaded database keeps, are a file's."""

    def is_mapped(letters):
        while isinstance(letters, np.ndarray):
            letters = letters.base
        return isinstance(getattr(letters, "obj", letters), mmap.mmap)

    return [is_mapped(batch[3]()) for batch in spying.batches]


@pytest.mark.parametrize("there", ["the same", "another", "none", "damaged"])
def test_workers_read_a_prepared_file_that_they_see(client, small_steps, expected, tmp_path, there):
    path, other = tmp_path / "db", tmp_path / "other"
    client.run(spying.spy)
    with on(client) as aligner:
        aligner.load(PROTEINS[1]).save(path)
        database = aligner.load(path)
        if there == "another":
            aligner.load(PROTEINS[0]).save(path)
        elif there == "none":
            path.unlink()
        elif there == "damaged":
            other.write_bytes(path.read_bytes().replace(b"MK", b"MR", 1))
            other.replace(path)
            with pytest.raises(InputError, match=r"worker.*the letters there are damaged"):
                aligner.search(PROTEINS[0], database)
            return
        assert rows(aligner.search(PROTEINS[0], database)) == expected
        mapped = [each for found in on_each(client, _mapped_batches) for each in found]
        assert any(mapped) == (there == "the same")
        without_self = aligner.search(PROTEINS[0], database, skip_self=True)
        assert rows(without_self) == rows(aligner.search(*PROTEINS, skip_self=True))
