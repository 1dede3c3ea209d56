"""Tells a device which kernels a search will probably need, so that a first run compiles them side
by side. A wrong guess costs a core some time, and nothing once the kernel is in the cache."""

from pyswgpu.engine.pairs.kernels import Blocking, pair_constants
from pyswgpu.engine.search import screening
from pyswgpu.engine.search.sweeping import sweep_constants
from pyswgpu.engine.task import Task
from pyswgpu.plan import bounds, shapes
from pyswgpu.plan.words import word_constants


def alignments(task: Task, pairs: int, blocking: Blocking = Blocking.NONE) -> None:
    """Expects the pair kernels for so many pairs."""
    device, scoring = task.device, task.scoring
    kinds = shapes.pair_shapes(
        device.info, scoring.letters, scoring.positional, scoring.has_long_gaps
    )
    for shape in kinds:
        constants = pair_constants(shape, scoring.mode.local, scoring.ties, blocking, False)
        if shape is kinds[-1] or pairs >= shape.slots * shape.pairs_per_block:
            device.expect("align", "align", constants)
    steps = task.queries.letters.longest * task.targets.letters.longest // shape.stripe_rows
    if device.info.wavefront and steps > shape.lone_steps and blocking is not Blocking.BY_BAND:
        device.expect("tiles", "fill_tiles", constants)


def second_looks(task: Task) -> None:
    """Expects a GPU's pair kernel for score rows, with which a large plain search of proteins looks
    again at the hits that composition explains."""
    scoring, info = task.scoring, task.device.info
    is_large = info.wavefront and screening.is_large(task, task.queries.letters.total)
    if is_large and scoring.alphabet == "protein" and scoring.mode.local:
        shape = shapes.pair_shapes(info, scoring.letters, positional=True)[-1]
        constants = pair_constants(shape, True, scoring.ties, Blocking.NONE, False)
        task.device.expect("align", "align", constants)


def sweeps(task: Task, top: int) -> None:
    """Expects a GPU's kernels for a sweep. A CPU has too few cores to gain by more guesses."""
    device, scoring, info = task.device, task.scoring, task.device.info
    if not info.wavefront:
        return
    device.expect("select", "fold", {"THREADS": shapes.flat_threads(info)})
    if screening.is_large(task, task.queries.letters.total):
        bound = bounds.suited(scoring, info)[0]
        kind = scoring.letters, 16, scoring.mode.local, bound, scoring.positional
        for shape in shapes.sweep_shapes(info, *kind)[:3]:
            device.expect("sweep", "sweep", sweep_constants(shape, scoring, False, bound))
        if scoring.alphabet == "protein":
            device.expect("tallies", "count_codes", {"THREADS": shapes.flat_threads(info)})
        if top:
            device.expect("shared_words", "shared_words", word_constants(info, scoring.alphabet))
