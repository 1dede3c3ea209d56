"""Writes the header of SAM for mapped reads, and settles the tags that their lines get."""

from dataclasses import replace

from pyswgpu.formats import sam, sam_names
from pyswgpu.formats.sam_tags import Tags
from pyswgpu.model.sequences import Sequences
from pyswgpu.version import VERSION


def header(
    targets: Sequences, leading: Sequences, tags: Tags, circular: bool, command: str | None
) -> bytes:
    """Returns it for a file with these `leading` reads. It refuses targets whose names are not
    unique."""
    listed, names = targets.lengths > 0, sam_names.reference_names(targets)
    groups = [tags.read_group] if tags.read_group else leading.read_groups or ()
    order, lengths = b"SO:unsorted\tGO:query", targets.lengths[listed]
    shape = b"\tTP:circular" * circular
    *lines, program = sam.header(order, names[listed], lengths, b"pyswgpu", shape)
    more = f"\tVN:{VERSION}" + (f"\tCL:{_printable(command)}" if command else "")
    lines += [f"{line}\n".encode(errors="surrogateescape") for line in groups]
    return b"".join([*lines, program.rstrip(), more.encode(), b"\n"])


def tags_for(leading: Sequences, tags: Tags) -> Tags:
    """Reads from BAM, CRAM or SAM always keep their own tags."""
    return tags if leading.read_groups is None else replace(tags, copies_comments=True, known=True)


def _printable(text: str) -> str:
    """Escapes what would end a header's field or line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
