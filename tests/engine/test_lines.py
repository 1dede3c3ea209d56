"""Lines of text, as a device spells them and as the host does, beside Python's own formatting."""

import random
from contextlib import closing

import numpy as np
import pytest
import sabotage
from support import DATA

from pyswgpu import KernelFault
from pyswgpu.backends import discovery
from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.cli.main import main
from pyswgpu.device.device import Device
from pyswgpu.engine.lines import lines
from pyswgpu.formats import joining, text
from pyswgpu.plan.budget import MIN_CAP


@pytest.fixture(autouse=True)
def _however_few_lines(monkeypatch):
    monkeypatch.setattr(LIMITS, "device_lines", {"cpu": 1, "gpu": 1})


def scattered(rng, items, dtype):
    """Lays the items out of order, with room before and between them."""
    data, starts, most_room = [1] * rng.randrange(9), [0] * len(items), rng.choice([1, 2, 90])
    for row in rng.sample(range(len(items)), len(items)):
        starts[row] = len(data)
        data += [*items[row], *[1] * rng.randrange(most_room)]
    lengths = np.array([*map(len, items)], rng.choice([np.int32, np.int64]))
    return Ragged(np.array(data, dtype), np.array(starts), lengths)


def numbers(rng, count):
    dtype, places = rng.choice([np.int8, np.uint8, np.int32, np.uint32, np.int64]), rng.randrange(5)
    low, high = np.iinfo(dtype).min + 1, np.iinfo(dtype).max
    values = [rng.choice([low, high, rng.randint(low, high)]) for _ in range(count)]
    values = [value // 10 ** rng.choice([0, rng.randrange(19)]) for value in values]
    parts = [("-" * (value < 0), *divmod(abs(value), 10**places)) for value in values]
    shown = [f"{sign}{whole}" + f".{rest:0{places}}" * (places > 0) for sign, whole, rest in parts]
    return text.decimals(np.array(values, dtype), places), [*map(str.encode, shown)]


def words(rng, count):
    items = [rng.randbytes(rng.choice([0, 1, 7, 30])) for _ in range(count)]
    return scattered(rng, items, np.uint8), items


def cigars(rng, count):
    lengths = [1, 9, 10, 999, 1000, 2**29 - 1]
    rows = [[(rng.choice(lengths), rng.randrange(4)) for _ in range(at % 5)] for at in range(count)]
    runs = [[4 * length + kind for length, kind in row] for row in rows]
    shown = ["".join(f"{length}{'=XDI'[kind]}" for length, kind in row) or "*" for row in rows]
    field = text.Cigars(scattered(rng, runs, rng.choice([np.int32, np.int64])))
    return field, [*map(str.encode, shown)]


def choices(rng, count):
    offered, index = [b"", b"+", b"minus"], rng.choices(range(3), k=count)
    return text.choose(np.array(index), offered), [offered[at] for at in index]


def constant(rng, count):
    word = rng.choice([b"\t", b";identity="])
    return word, [word] * count


def conditional(rng, count):
    condition, (field, shown) = rng.choices([False, True], k=count), several(rng, count, 2)
    kept = [own * holds for own, holds in zip(shown, condition, strict=True)]
    return text.Where(np.array(condition), field), kept


def several(rng, count, size):
    makers = rng.choices([numbers, numbers, words, cigars, choices, constant, conditional], k=size)
    fields, shown = zip(*(make(rng, count) for make in makers), strict=True)
    return fields, [*map(b"".join, zip(*shown, strict=True))]


@pytest.mark.emulated(count=70)
@pytest.mark.parametrize("count", [1, 70, 1500])
def test_any_fields_under_the_least_cap(device, count):
    backend = sabotage.Counting(device.backend())
    with closing(Device(backend, MIN_CAP)) as own:
        for seed in range(6):
            fields, shown = several(random.Random(seed), count, 2 * seed + 1)
            launches, chunks = backend.launches, list(lines(own, fields, count))
            assert b"".join(chunks) == b"".join(joining.lines(fields, count)) == b"".join(shown)
            assert backend.launches == launches + 2 * len(chunks)
    assert (len(chunks) > 1) == (count == 1500) and backend.peak <= MIN_CAP


def test_long_lines_are_left_to_the_host(cpu):
    letters = Ragged.packed(np.full(MIN_CAP + 1, ord("A"), np.uint8), np.array([1, MIN_CAP]))
    with closing(Device(cpu.backend(), MIN_CAP)) as own:
        assert b"".join(lines(own, [letters, b"\n"], 2)) == b"A\n" + b"A" * MIN_CAP + b"\n"


def test_a_fault_stops_only_the_lines_that_met_it(cpu):
    fields = text.integers(np.arange(3)), b"\n"
    with closing(Device(sabotage.Faulting(cpu.backend(), 1), MIN_CAP)) as own:
        with pytest.raises(KernelFault, match=r"lines.*illegal memory access"):
            list(lines(own, fields, 3))
        assert list(lines(own, fields, 3)) == [b"0\n1\n2\n"]


@pytest.mark.parametrize("name", ["tsv", "blast6", "sam", "paf", "bed", "gff3"])
def test_a_command_writes_the_same_either_way(device, monkeypatch, capfd, name):
    words = DATA / "reads.fq", DATA / "lambda.fa", "--query-range", ":40", "--format", name
    written, backends = {}, {least: sabotage.Counting(device.backend()) for least in (1, 1000)}
    for least, backend in backends.items():
        monkeypatch.setattr(discovery, "open_backend", lambda _, backend=backend: backend)
        monkeypatch.setattr(LIMITS, "device_lines", {"cpu": least, "gpu": least})
        assert main([*map(str, words), *device.flags]) == 0
        written[least] = capfd.readouterr().out, backend.launches
    assert written[1][0] == written[1000][0] and written[1][1] > written[1000][1]
