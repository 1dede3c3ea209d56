"""Turns a read group and the reads' comments into SAM's optional fields."""

import re
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Ragged
from pyswgpu.errors import OptionError
from pyswgpu.formats import joining, text
from pyswgpu.formats.escaping import percent_escaped
from pyswgpu.model.sequences import Sequences

# These patterns follow SAM's specification, but leave out the numbers that BAM might not hold.
_INTEGER, _REAL = rb"[-+]?\d{1,9}", rb"[-+]?\d*\.?\d+(?:[eE][-+]?\d{1,2})?"
_VALUES = (
    *(rb"A:[!-~]", rb"Z:[ -~]*", rb"H:(?:[0-9A-F]{2})*", b"i:" + _INTEGER, b"f:" + _REAL),
    *(rb"B:[cCsSiI](?:,%s)*" % _INTEGER, rb"B:f(?:,%s)*" % _REAL),
)
_TAG = rb"[A-Za-z][A-Za-z0-9]:(?:%s)" % b"|".join(_VALUES)
_BEFORE_PLAIN_TEXT = rb"(?m)^(?=.)(?!%s(?:\t%s)*$)" % (_TAG, _TAG)
# These describe an alignment, so those that a read brings along are out of date.
_OF_AN_ALIGNMENT = b"AS|XS|NM|MD|MC|MQ|ms|ZP|ZU|SA|XA|PG"


@dataclass(frozen=True)
class Tags:
    """Says which tags follow those of each alignment: that of a `read_group`, which is a whole
    header line, and the read's own comment if it `copies_comments`. Comments that are `known` to
    be tags need no check."""

    read_group: str | None = None
    copies_comments: bool = False
    known: bool = False

    @property
    def common(self) -> bytes:
        """The text that every line gets."""
        found = re.search(r"\tID:([^\t]+)", self.read_group or "")
        return f"\tRG:Z:{found[1]}".encode() if found else b""

    def own(self, reads: Sequences) -> Ragged:
        """Returns each read's own tags, with a tab before each. A comment that is anything other
        than tags becomes the text of CO."""
        comments = reads.descriptions
        if not (self.copies_comments and comments.total):
            return Ragged.blank(len(reads))
        is_text = np.zeros(len(reads), bool)
        if not self.known:
            marked = joining.split(
                re.sub(_BEFORE_PLAIN_TEXT, b"\0", _joined([comments], len(reads)))
            )
            is_text, comments = marked.data[marked.starts] == 0, comments.compacted()
            unprintable = (comments.data < ord(" ")) | (comments.data > ord("~"))
            if (bad := unprintable & np.repeat(is_text, comments.lengths)).any():
                comments = percent_escaped(comments, bad)
        before = text.choose((comments.lengths > 0) * 1 + is_text, [b"", b"\t", b"\tCO:Z:"])
        replaced = _OF_AN_ALIGNMENT + (b"|RG" if self.read_group else b"")
        tags = _joined([before, comments], len(reads))
        return joining.split(re.sub(rb"\t(?:%s):[^\t\n]*" % replaced, b"", tags)).compacted()


def _joined(fields: list[text.Field], count: int) -> bytes:
    return b"".join(joining.lines([*fields, b"\n"], count))


def read_group_line(given: str) -> str:
    """Returns the header line for a read group, which is given as bwa takes it, or as a sample's
    name alone."""
    line = given.strip().replace("\\t", "\t")
    if not re.match(r"@RG|[A-Z]{2}:", line):
        line = f"ID:{line}\tSM:{line}"
    elif "\t" not in line:  # the shell, or a copy from a page, has turned the tabs into blanks
        line = re.sub(r" +(?=[A-Z]{2}:)", "\t", line)
    fields = line.removeprefix("@RG\t").split("\t")
    names = [field[:2] for field in fields]
    is_legal = all(re.fullmatch(r"[A-Za-z][A-Za-z0-9]:[ -~]+", field) for field in fields)
    if not is_legal or "ID" not in names or len(set(names)) < len(names):
        raise OptionError(
            r"read-group must be a sample's name, or a line like '@RG\tID:lane1\tSM:sample', in "
            f"ASCII and with an ID, not {given!r}"
        )
    return "\t".join(["@RG", *fields])
