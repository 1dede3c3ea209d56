"""One suite for every device present. A test that takes `device` runs on each of DEVICES."""

import dataclasses
import os
import re
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from pyswgpu import Aligner, DeviceError
from pyswgpu.backends import discovery
from pyswgpu.backends.opencl import OpenClBackend
from pyswgpu.cli.main import main
from pyswgpu.statistics import simulation

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Framework, kind, and changes that make the device stand in for another.
DEVICES = {
    "cuda": ("cuda", "gpu", {}),
    # Code for compute capability 7.5, which has no DPX, compiled on by the driver.
    "cuda-sm75": (
        "cuda",
        "gpu",
        {"packed": False, "shared_per_block": 65536, "shared_per_unit": 65536},
    ),
    "opencl-gpu": ("opencl", "gpu", {}),
    "opencl-gpu-portable": ("opencl", "gpu", {"inline_ptx": False, "max_threads": 256}),
    "opencl-cpu": ("opencl", "cpu", {}),
    # The GPU-shaped kernels, so that they are tested where there is no GPU.
    "opencl-cpu-wavefront": (
        "opencl",
        "cpu",
        {"wavefront": True, "shared_per_block": 36000, "shared_per_unit": 1, "max_threads": 32},
    ),
}
GPUS = ("cuda", "opencl-gpu")
# A wavefront on a CPU is many times slower than either real shape, so it takes a cross-section.
EMULATED = "opencl-cpu-wavefront"
_EMULATED_TESTS = (
    r"every_border.*(affine-local|32-bit-global)|tie_rule.*affine-(local|overlap)"
    r"|tile_height.*semiglobal-True|halved.*affine-local|further_hits.*scheme0"
    r"|never_too_low.*dna|narrow_band.*affine|tile_height.*local-False"
)


def pytest_addoption(parser):
    parser.addoption("--devices", default=",".join(DEVICES), help="comma-separated names to test")


@cache
def _found(framework, kind):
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

    def backend(self):
        backend = discovery.open_backend(self.info)
        if self.name == "cuda-sm75":
            backend.flags = ["-fatbin", "-gencode=arch=compute_75,code=compute_75"]
        return backend

    def aligner(self, backend=None, **options):
        backend = backend or self.backend()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(discovery, "open_backend", lambda _: backend)
            return Aligner(framework=self.info.framework, device=self.info.number, **options)


def _device(name):
    framework, kind, changes = DEVICES[name]
    info = _found(framework, kind)
    if isinstance(info, str):
        pytest.skip(f"no {name} device: {info}")
    return Device(name, dataclasses.replace(info, **changes))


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
    chosen = config.getoption("--devices").split(",")
    if unknown := set(chosen) - set(DEVICES):
        raise pytest.UsageError(f"--devices: {', '.join(unknown)} not among {', '.join(DEVICES)}")

    def wanted(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        name = parameters.get("device", parameters.get("gpu"))
        if name == EMULATED and not re.search(_EMULATED_TESTS, item.name):
            return False
        return name in chosen or (name is None and "opencl-cpu" in chosen)

    items[:] = filter(wanted, items)


def pytest_terminal_summary(terminalreporter, config):
    for name in config.getoption("--devices").split(","):
        info = _found(*DEVICES[name][:2])
        state = f"SKIPPED, {info}" if isinstance(info, str) else f"tested on {info}"
        terminalreporter.write_line(f"{name}: {state}")


@pytest.fixture(autouse=True, scope="session")
def _programs_shared_on_the_cpu():
    """PoCL takes a tenth of a second to find a program in its cache, for each of many Aligners."""
    start, compile_program = OpenClBackend.__init__, OpenClBackend.compile
    contexts, programs = {}, {}

    def compile_once(backend, source):
        if backend.info.kind != "cpu" or backend.info.part is not None:
            return compile_program(backend, source)
        if (key := (backend._context, source)) not in programs:
            programs[key] = compile_program(backend, source)
        return programs[key]

    def start_in_kept_context(backend, info):
        start(backend, info)
        if info.kind == "cpu" and info.part is None:
            backend._context = contexts.setdefault(info.number, backend._context)
            backend._queue = backend._cl.CommandQueue(backend._context)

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
    paths = [str(pytestconfig.rootpath), str(pytestconfig.rootpath / "tests")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")]))


@pytest.fixture
def cli(cpu, capfd):
    """Runs the command line in this process."""

    def call(*words, status=0):
        assert main([*map(str, words), "--device-type", "cpu"]) == status
        return capfd.readouterr()

    return call
