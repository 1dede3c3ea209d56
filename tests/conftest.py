"""One suite for every device present. A test that takes `device` runs on each of DEVICES."""

import dataclasses
import os
from collections import Counter, defaultdict
from contextlib import closing
from functools import cache

import emulator
import pytest
from hypothesis import HealthCheck, settings

from pyswgpu import Aligner, DeviceError
from pyswgpu.backends import discovery
from pyswgpu.backends.base import Packing
from pyswgpu.backends.opencl import OpenClBackend
from pyswgpu.cli.main import main
from pyswgpu.pipeline import simulation
from pyswgpu.pipeline.workers.local import LocalWorkers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _older(packing, kilobytes):
    room = dict.fromkeys(("shared_per_block", "shared_per_unit"), kilobytes << 10)
    return {"packing": packing, **room}


# Framework, kind, and changes that make the device stand in for another.
DEVICES = {
    "cuda": ("cuda", "gpu", {}),
    # Code for older cards, which have no DPX, compiled on by the driver.
    "cuda-sm75": ("cuda", "gpu", _older(Packing.OLD_FLOATS, 64)),
    "cuda-sm89": ("cuda", "gpu", _older(Packing.FLOATS, 99)),
    "opencl-gpu": ("opencl", "gpu", {}),
    "opencl-gpu-portable": ("opencl", "gpu", {"inline_ptx": False, "max_threads": 256}),
    "opencl-cpu": ("opencl", "cpu", {}),
    # CUDA's kernels on the CPU, so that they are tested where there is no GPU.
    "cuda-emulated": ("emulator", "cpu", {}),
}
GPUS = ("cuda", "opencl-gpu")
EMULATED = "cuda-emulated"


def pytest_addoption(parser):
    parser.addoption(
        "--devices", help=f"which to test, of {','.join(DEVICES)}; default: those present"
    )


def pytest_configure(config):
    for name in _named(config):
        if name not in DEVICES:
            raise pytest.UsageError(f"--devices: {name} is not among {', '.join(DEVICES)}")
        if _absence(name):
            raise pytest.UsageError(f"--devices: there is no {name}: {_absence(name)}")


def _named(config):
    return list(filter(None, (config.getoption("--devices") or "").split(",")))


def _absence(name):
    """Why there is no such device, if there is none."""
    found = _found(*DEVICES[name][:2])
    return found if isinstance(found, str) else None


@cache
def _found(framework, kind):
    if framework == "emulator":
        return emulator.absence() or emulator.INFO
    try:
        return discovery.choose(framework, None, kind)
    except DeviceError as error:
        return str(error)


@dataclasses.dataclass
class Device:
    name: str
    info: object

    @property
    def flags(self):
        return ["--framework", self.info.framework, "--device", str(self.info.number)]

    def bits_for(self, score):
        """The size of the sweep's cells, if they must hold scores as large as this."""
        packing = self.info.packing
        return 32 if packing is Packing.NONE or score >> packing.exact_bits - 1 else 16

    def backend(self):
        if self.name == EMULATED:
            return emulator.Emulator(self.info)
        backend = discovery.open_backend(self.info)
        if self.name.startswith("cuda-sm"):
            backend.flags = [f"-arch=compute_{self.name[-2:]}"]
        return backend

    def workers(self):
        backend = self.backend()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(discovery, "open_backend", lambda _: backend)
            return closing(LocalWorkers([self.info], 0.8))

    def aligner(self, backend=None, **options):
        backend = backend or self.backend()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(discovery, "open_backend", lambda _: backend)
            patch.setattr(discovery, "choose_all", lambda *_: [self.info])
            return Aligner(**options)


def _device(name):
    framework, kind, changes = DEVICES[name]
    if _absence(name):
        pytest.skip(f"no {name} device: {_absence(name)}")
    return Device(name, dataclasses.replace(_found(framework, kind), **changes))


@pytest.fixture(params=DEVICES, scope="session")
def device(request):
    found = _device(request.param)
    keeps_the_context_alive = found.backend()  # CUDA would spend most of each test making it anew
    yield found
    keeps_the_context_alive.close(after_fault=False)


@pytest.fixture(params=GPUS, scope="session")
def gpu(request):
    return _device(request.param)


@pytest.fixture(scope="session")
def cpu():
    return _device("opencl-cpu")


def pytest_collection_modifyitems(config, items):
    chosen = _named(config) or [name for name in DEVICES if not _absence(name)]

    def wanted(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        name = parameters.get("device", parameters.get("gpu"))
        if name is None and "cpu" not in item.fixturenames:
            return not _named(config) or "opencl-cpu" in chosen
        item.user_properties.append(("device", name or "opencl-cpu"))
        # Emulating is slow, so it takes a cross-section.
        marked = (
            mark.kwargs.items() <= parameters.items() for mark in item.iter_markers("emulated")
        )
        return (name or "opencl-cpu") in chosen and (name != EMULATED or any(marked))

    items[:] = filter(wanted, items)


def pytest_terminal_summary(terminalreporter, config):
    reports = terminalreporter.stats.get("passed", [])
    passed = Counter(dict(report.user_properties).get("device") for report in reports)
    absent = defaultdict(list)
    for name in _named(config) or DEVICES:
        if cause := _absence(name):
            absent[cause].append(name)
        else:
            terminalreporter.write_line(f"{name}: {passed[name]} passed on {_device(name).info}")
    for cause, names in absent.items():
        terminalreporter.write_line(f"not tested: {', '.join(names)}; {cause}")


@pytest.fixture(autouse=True, scope="session")
def _programs_shared_on_the_cpu():
    """PoCL takes a tenth of a second to find a program in its cache, for each of many Aligners."""
    start, compile_program = OpenClBackend.__init__, OpenClBackend.compile
    contexts, programs = {}, {}

    def compile_once(backend, source):
        if backend.info.kind != "cpu":
            return compile_program(backend, source)
        if (key := (backend._context, source)) not in programs:
            programs[key] = compile_program(backend, source)
        return programs[key]

    def start_in_kept_context(backend, info):
        start(backend, info)
        if info.kind == "cpu":
            backend._context = contexts.setdefault(backend._device, backend._context)
            backend._queue = backend._cl.CommandQueue(backend._context, backend._device)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OpenClBackend, "__init__", start_in_kept_context)
        patch.setattr(OpenClBackend, "compile", compile_once)
        yield


@pytest.fixture(autouse=True)
def _simulating_only_where_marked(request, monkeypatch):
    """Each new scoring scheme would cost a test seconds on a CPU."""
    if not request.node.get_closest_marker("simulates"):
        monkeypatch.setattr(simulation, "estimate", lambda *_: None)


@pytest.fixture(autouse=True)
def _importable_by_subprocesses(monkeypatch, pytestconfig):
    paths = [str(pytestconfig.rootpath), str(pytestconfig.rootpath / "tests/helpers")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")]))


@pytest.fixture
def cli(cpu, capfd):
    """Runs the command line in this process."""

    def call(*words, status=0):
        assert main([*map(str, words), "--device-type", "cpu"]) == status
        return capfd.readouterr()

    return call
