"""One suite for every device present. A test that takes `device` runs on each of DEVICES."""

import dataclasses
import os
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from pyswgpu import Aligner, DeviceError
from pyswgpu.backends import discovery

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

    @property
    def emulated(self):
        """A wavefront on a CPU is many times slower than either real shape."""
        return self.name == "opencl-cpu-wavefront"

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
    return _device(request.param)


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
        return parameters.get("device", parameters.get("gpu", chosen[0])) in chosen

    items[:] = filter(wanted, items)


def pytest_terminal_summary(terminalreporter, config):
    for name in config.getoption("--devices").split(","):
        info = _found(*DEVICES[name][:2])
        state = f"SKIPPED, {info}" if isinstance(info, str) else f"tested on {info}"
        terminalreporter.write_line(f"{name}: {state}")


@pytest.fixture(autouse=True)
def _importable_by_subprocesses(monkeypatch, pytestconfig):
    paths = [str(pytestconfig.rootpath), str(pytestconfig.rootpath / "tests")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")]))
