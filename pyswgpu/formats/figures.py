"""Turns a matplotlib figure into the bytes of an image, the same in every run."""

import logging
import re
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from pyswgpu.base.arrays import Ragged
from pyswgpu.errors import OptionError
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)


def image_format(path: str) -> str:
    extension = path.lower().rpartition(".")[2]
    if extension not in ("png", "svg"):
        raise OptionError(f"a plot's name must end in .png or .svg, not '{path}'")
    if find_spec("matplotlib") is None:
        raise OptionError("plots need matplotlib; install pyswgpu with its [plot] extra")
    return extension


def image(paint: Callable[[Any], None], extension: str) -> bytes:
    """Returns what `paint` draws on an empty figure. No text is read as mathematics."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        saved = _saved(paint, extension, {})
        lacks_letters = any(str(warning.message).startswith("Glyph ") for warning in caught)
        if lacks_letters and extension == "svg":  # as text, for the viewer's fonts to draw
            saved = _saved(paint, extension, {"svg.fonttype": "none"})
    if lacks_letters and extension != "svg":
        log.warning("the plot's font lacks letters of some ids; an .svg plot shows them")
    for message in dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught):
        if not re.match("Glyph |Matplotlib currently does not support", message):
            log.warning("the plot: %s", message)
    return saved


def label(ids: Ragged, row: int) -> str:
    name = printable(ids.text(row))
    return name if len(name) <= 36 else name[:35] + "\N{HORIZONTAL ELLIPSIS}"


def _saved(paint: Callable[[Any], None], extension: str, style: Any) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    settings: Any = {"text.parse_math": False, "font.size": 9, "svg.hashsalt": "pyswgpu"}
    with rc_context(settings | style):
        paint(figure := Figure(layout="constrained"))
        figure.savefig(file := BytesIO(), format=extension, dpi=130, metadata={"Date": None})
    return file.getvalue()
