"""`pyswgpu devices`: what can run, why the rest cannot, and the remedy."""

from pyswgpu.aligner import Aligner
from pyswgpu.backends.base import DeviceInfo, Unusable
from pyswgpu.backends.discovery import LISTERS
from pyswgpu.errors import DeviceError, KernelCompileError, PyswgpuError

_FLANKS = "ACGGTCATTGCAAGTC", "GGATACCGTTAGCTAG"


def report() -> bool:
    """Prints each device with its self-test, and returns whether any passed."""
    any_usable = False
    for framework, list_devices in LISTERS.items():
        print(f"--framework {framework}", flush=True)
        try:
            found = list_devices()
        except Unusable as error:
            print(f"  unusable: {error.cause}\n  remedy: {error.remedy}")
            continue
        for info in found:
            print(
                f"  --device {info.number}: {info.name}\n"
                f"    {info.kind.upper()}, {info.memory / 2**30:.1f} GiB, "
                f"{info.compute_units} compute units\n    {info.versions}",
                flush=True,
            )
            try:
                _self_test(info)
            except PyswgpuError as error:
                cause = error.cause if isinstance(error, Unusable) else str(error)
                cause = cause.replace("\n", "\n      ")
                print(f"    self-test failed: {cause}\n    remedy: {_remedy(info, error)}")
            else:
                print("    self-test passed")
                any_usable = True
    return any_usable


def _self_test(info: DeviceInfo) -> None:
    """Aligns 32 matches around a gap of 2, and raises DeviceError if the result is wrong."""
    query, target = "".join(_FLANKS), "TT".join(_FLANKS)
    with Aligner(framework=info.framework, device=info.number) as aligner:
        hits = aligner.search([query], ["ACGT", target], top=1)
    found = [(hit.target_id, hit.score, hit.cigar) for hit in hits]
    if found != [("1", 32 * 2 - 5 - 2 * 2, "16=2D16=")]:
        raise DeviceError(f"wrong result {found}")


def _remedy(info: DeviceInfo, error: PyswgpuError) -> str:
    if isinstance(error, Unusable):
        return error.remedy
    if isinstance(error, KernelCompileError) and info.framework == "cuda":
        return "update the wheel nvidia-cuda-nvrtc-cu12, and please report this"
    return "check that no other process fills or owns the device, and update its driver"
