"""Makes ids legal in SAM."""

import logging
from collections import Counter

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError
from pyswgpu.formats import joining
from pyswgpu.formats.escaping import percent_escaped
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

_LONGEST_READ_NAME = 254  # fixed by SAM's specification
_PRINTABLE = bytes(range(ord("!"), ord("~") + 1))


def _escaped(ids: Ragged, forbidden: bytes, forbidden_first: bytes) -> tuple[Ragged, Array]:
    """With %XX for each byte that may not stand there, and which ids that changed."""
    ids = ids.compacted()
    illegal = np.ones(256, bool)
    illegal[list(_PRINTABLE.translate(None, forbidden))] = False
    bad = illegal[ids.data]
    firsts = ids.starts[ids.lengths > 0]  # a Dask worker may have no ids
    bad[firsts] |= np.isin(ids.data[firsts], list(forbidden_first))
    if not bad.any():
        return ids, np.zeros(len(ids), bool)
    return percent_escaped(ids, bad), ids.sums(bad) > 0


def legal_reference_names(ids: Ragged, markup: bytes = b"") -> tuple[Ragged, Array]:
    """Returns the names as SAM allows them for references, and which ids that changed. Nor
    does any begin with a byte of `markup`."""
    return _escaped(ids, b"\\,\"`'()[]{}<>", b"*=" + markup)


def legal_read_names(ids: Ragged) -> tuple[Ragged, Array]:
    """Returns the same for reads."""
    names, changed = _escaped(ids, b"@", b"")
    changed |= names.lengths > _LONGEST_READ_NAME
    return names.part(0, names.lengths.clip(max=_LONGEST_READ_NAME)), changed


def reference_names(targets: Sequences, kind: str = "SAM", markup: bytes = b"") -> Ragged:
    """Returns the targets' legal names, with a warning if any changed. Refuses equal ones.
    VCF has SAM's rules for them, so the messages name the `kind` of file."""
    names, changed = legal_reference_names(targets.ids, markup)
    if changed.any():
        row = int(changed.argmax())
        log.warning(
            "%s: %s forbids that name, so it is written as %s; %d target name(s) are escaped",
            targets.place(row),
            kind,
            names.text(row),
            changed.sum(),
        )
    listed = b"".join(joining.lines([names, b"\n"], len(names))).split(b"\n")[:-1]
    if len(set(listed)) < len(listed):
        repeated = next(name for name, count in Counter(listed).items() if count > 1)
        first = listed.index(repeated)
        raise InputError(
            f"{targets.place(listed.index(repeated, first + 1))}: {kind} needs unique target "
            f"names, and record {targets.first + first + 1} has this one too"
        )
    return names


class ReadNames:
    """Warns once, however many batches need it."""

    def __init__(self) -> None:
        self._warned = False

    def of(self, queries: Sequences) -> Ragged:
        names, changed = legal_read_names(queries.ids)
        self.warn(queries, changed)
        return names

    def warn(self, queries: Sequences, changed: Array) -> None:
        if changed.any() and not self._warned:
            self._warned = True
            log.warning(
                "%s: SAM forbids that name; all such are %%-escaped and cut to %d letters",
                queries.place(int(changed.argmax())),
                _LONGEST_READ_NAME,
            )
