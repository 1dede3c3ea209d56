"""Text in chunks of bounded size, so that no line is held before its length is judged."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from pyswgpu.base.limits import LIMITS
from pyswgpu.model.sequences import MAX_HEADER, MAX_LENGTH

TOO_LONG = f"longer than the limit of {MAX_LENGTH:,} letters"
_LINE = re.compile(r".+\n?|\n")
_BYTE_ORDER_MARK = "\ufeff"
_MARK_AT_LINE_START = re.compile(r"(?m)^\ufeff+")
_MARK_AFTER_UNENDED_LINE = re.compile(r"\ufeff+(?=[>@]|LOCUS|ID   )")


def chunks(text: TextIO) -> Iterator[str]:
    """Yields the text in chunks of whole lines. Only a line too long for a header is divided."""
    while chunk := text.read(LIMITS.text_chunk_characters):
        if not chunk.endswith("\n"):
            chunk += text.readline(MAX_HEADER + 2)
        if _BYTE_ORDER_MARK in chunk:  # of files that were joined
            chunk = _MARK_AFTER_UNENDED_LINE.sub("\n", _MARK_AT_LINE_START.sub("", chunk))
        yield chunk


def lines(text: TextIO) -> Iterator[str]:
    """Yields each line with its newline. A piece without one is continued by the next, if there is
    any."""
    return chain.from_iterable(map(_LINE.findall, chunks(text)))


def checked_header(header: str) -> str:
    if len(header) > MAX_HEADER:
        raise ValueError(f"the header is longer than the limit of {MAX_HEADER:,} characters")
    return header


def checked_length(count: int) -> int:
    if count > MAX_LENGTH:
        raise ValueError(TOO_LONG)
    return count
