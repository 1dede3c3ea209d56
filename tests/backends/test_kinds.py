"""What kind of device a driver offers, and which is chosen."""

from types import SimpleNamespace

import pyopencl
import pytest

from pyswgpu import DeviceError
from pyswgpu.backends import discovery, opencl
from pyswgpu.pypaswas import devices, settings

TYPES = pyopencl.device_type


class Platform:
    """With one device, which has the platform's name."""

    version = "OpenCL 1.2"

    def __init__(self, name, device_type, capability=0):
        sizes = "global_mem_size max_mem_alloc_size max_compute_units local_mem_size"
        sizes += " max_work_group_size native_vector_width_int"
        self.name = name
        self._device = SimpleNamespace(
            **dict.fromkeys(sizes.split(), 8),
            name=name,
            type=device_type,
            platform=self,
            extensions="cl_nv_device_attribute_query" * bool(capability),
            compute_capability_major_nv=capability,
            driver_version="1",
            partition_properties=[],
        )

    def get_devices(self):
        return [self._device]


FPGA, CUSTOM = Platform("emulator", TYPES.ACCELERATOR), Platform("custom", TYPES.CUSTOM)
CARD, CPU = Platform("card", TYPES.GPU | TYPES.DEFAULT), Platform("cpu", TYPES.CPU)


@pytest.fixture
def offer(monkeypatch):
    monkeypatch.setattr(opencl, "_native_devices", opencl._native_devices.__wrapped__)
    return lambda *platforms: monkeypatch.setattr(pyopencl, "get_platforms", lambda: platforms)


def chosen(numbers=None, kind=None):
    return [info.name for info in discovery.choose_all("opencl", numbers, kind)]


def test_an_accelerator_is_no_gpu_and_comes_last(offer):
    offer(FPGA, CUSTOM, CPU, CARD)
    assert chosen() == chosen("all") == chosen(kind="gpu") == ["card"]
    assert chosen([2, 3]) == ["emulator", "custom"]
    for kind, name in {"gpu": "card", "accelerator": "emulator"}.items():
        words = ["q", "t", "--framework=opencl", f"--device_type={kind}"]
        assert devices.choose(settings.parse(words)).name == name
    offer(FPGA, CPU)
    assert chosen() == ["cpu"]
    with pytest.raises(DeviceError, match=r"no gpu device.*accelerator, emulator"):
        chosen(kind="gpu")


def test_only_some_of_nvidias_cards_have_dpx(offer):
    offer(*(Platform(str(major), TYPES.GPU, major) for major in range(6, 13)))
    expected = "NONE OLD_FLOATS FLOATS DPX DPX FLOATS INTEGERS"
    assert [info.packing.name for info in opencl.devices()] == expected.split()
