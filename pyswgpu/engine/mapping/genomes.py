"""Gives targets their index, from their prepared file or built once, and puts it on a device."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from pyswgpu.backends.base import Buffer, DeviceInfo
from pyswgpu.base.arrays import Array
from pyswgpu.device.device import Device
from pyswgpu.formats import sam_names
from pyswgpu.inputs.prepared.file import indexed_file
from pyswgpu.model.mapping.index import GenomeIndex
from pyswgpu.model.mapping.indexing import index_of
from pyswgpu.model.sequences import TERMINATOR, Sequences
from pyswgpu.plan.mapping import BANKS, bank_bits

# These are the buffers of INDEX_ARGUMENTS in kernels/mapping/indexed.h, in their order.
INDEX_PARTS = "words", "starts", "spellings", "table", *(f"bank{at}" for at in range(BANKS))


@dataclass(frozen=True, eq=False)
class Genome:
    """Holds an index, the position at which each record `starts`, and the records' names in SAM.
    Both lists of starts end with the total."""

    index: GenomeIndex
    starts: Array
    record_names: Array
    name_starts: Array

    @property
    def records(self) -> int:
        return len(self.starts) - 1

    def sizes(self, info: DeviceInfo) -> Array:
        """Returns the kernels' IndexSizes."""
        index = self.index
        parts = len(index.planes), self.records, len(index.spellings), len(index.entries)
        return np.array([*parts, index.prefix_letters, bank_bits(info, index)], np.int64)

    def on(self, device: Device) -> dict[str, Buffer | None]:
        """Returns its arrays where this device can read them. Those that are read most come first,
        since the last stay on the host if there is no room."""
        index, size = self.index, 1 << bank_bits(device.info, self.index)
        arrays = {
            "starts": self.starts,
            "name_starts": self.name_starts,
            "record_names": self.record_names,
            "words": index.planes,
            "odd_letters": index.odd_letters,
            "spellings": index.spellings,
            "table": index.table,
            **{f"bank{at}": index.entries[at * size : (at + 1) * size] for at in range(BANKS)},
        }
        return device.installed(self, arrays)


_genomes: WeakKeyDictionary[Sequences, Genome] = WeakKeyDictionary()
_building = threading.Lock()


def has_index(targets: Sequences) -> bool:
    """Tells whether the targets' index is there already, built or stored."""
    return targets in _genomes or indexed_file(targets) is not None


def genome_of(targets: Sequences) -> Genome:
    """Returns the targets with their index, which is kept for as long as they are."""
    if genome := _genomes.get(targets):
        return genome
    with _building:
        if targets not in _genomes:
            letters, extent = targets.letters, targets.letters.extent
            own = letters.data[extent.start : extent.stop + len(TERMINATOR)]
            starts = np.append(letters.starts - extent.start, len(own))
            names = sam_names.legal_reference_names(targets.ids)[0]
            name_starts = np.append(0, np.cumsum(names.lengths))
            index = file.index() if (file := indexed_file(targets)) else index_of(own)
            _genomes[targets] = Genome(index, starts, names.flat(), name_starts)
        return _genomes[targets]
