"""The files among which reads are divided: by adapter, as cutadapt names them, and by mate."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import numpy as np

from pyswgpu.base import compression
from pyswgpu.base.background import THREADS, Pool, bounded
from pyswgpu.base.output import PARTIAL_SUFFIX, RECORD_SUFFIX, Output, spare_inputs
from pyswgpu.errors import InputError, OptionError
from pyswgpu.formats import extensions, file_names
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

PLACEHOLDER = "{name}"
_REST = "unknown"


class AdapterOutputs(ExitStack):
    """Opens a file for each template and adapter. Adapters of one name share theirs, and all do if
    the templates have no placeholder. `numbers` has a row for each template, with the number of
    each adapter's file, and last that of the file for the other reads.

    A template's first file stays open, so that its lock keeps a second run out. The very `first`
    has the resume record beside it. The rest are open only while they are written, so there may be
    more of them than a process may have open.
    """

    def __init__(
        self, templates: list[str], names: Sequence[str], with_rest: bool, inputs: Sequence[str]
    ) -> None:
        super().__init__()
        stems, numbers = [""], [0] * (len(names) + 1)
        if PLACEHOLDER in templates[0]:
            stem_of = _stems(templates, names)
            number_of = {name: number for number, name in enumerate(stem_of)}
            stems = [*stem_of.values(), *[_REST] * with_rest]
            numbers = [*(number_of[name] for name in names), len(stem_of)]
        self.numbers = np.add.outer(len(stems) * np.arange(len(templates)), numbers)
        every = [template.replace(PLACEHOLDER, stem) for template in templates for stem in stems]
        check_distinct(every, inputs)
        self._outputs: list[Output] = []
        self._written = False
        with ExitStack() as opened:
            for path in every:
                output = Output(path, inputs)
                opened.callback(self._leave, output)
                output.outlive_reader()  # a closed pipe must not cost the other files
                if len(self._outputs) % len(stems):
                    output.set_aside()
                self._outputs.append(output)
            # A program that reads both mates' pipes in step needs both to be written at once.
            threads = max(bounded(THREADS), len(templates))
            self._pool = opened.enter_context(Pool(threads, waiting=True))
            self.push(opened.pop_all())
        self.first = self._outputs[0]
        self.others = {str(number): each for number, each in enumerate(self._outputs[1:], 1)}

    def _leave(self, output: Output) -> None:
        """Closes a file. A failed run that cannot be resumed leaves no partial ones behind."""
        with suppress(InputError), output.taken_up(), output:  # the run's own error matters more
            if self._written and not os.path.exists(f"{self.first.path}{RECORD_SUFFIX}"):
                output.discard()

    def write(self, texts: Mapping[int, bytes]) -> None:
        """Takes the text for each file, by its number."""
        self._written = True
        outputs = (self._outputs[number] for number in texts)
        self._carry_out(
            (output, partial(output.write, [text]))
            for output, text in zip(outputs, texts.values(), strict=True)
        )

    def finish_others(self) -> None:
        self._carry_out((output, output.finish) for output in self._outputs[1:])

    def _carry_out(self, steps: Iterable[tuple[Output, Callable[[], None]]]) -> None:
        """Takes the steps on several threads; one file has too little text to keep them busy."""

        def carry_out(output: Output, step: Callable[[], None]) -> None:
            with output.taken_up():
                step()

        for future in [self._pool.submit(carry_out, *step) for step in steps]:
            future.result()


def _stems(templates: list[str], names: Sequence[str]) -> dict[str, str]:
    """Returns what replaces the placeholder for each distinct name."""
    stems, stem_of, changed = file_names.FileNames("", ()), {}, []
    stems.take(_REST)
    for name in dict.fromkeys(names):
        spelled = name.encode(errors="surrogateescape")
        stem = stems.stem_for(spelled)
        if stem == _REST or any(
            _meaning(each.replace(PLACEHOLDER, stem)) != _meaning(each) for each in templates
        ):
            stem = file_names.hashed_stem(spelled)
        stems.take(stem)
        stem_of[name] = stem
        changed += [name] * (stem != name)
    if changed:
        path = templates[0].replace(PLACEHOLDER, stem_of[changed[0]])
        log.warning(
            "%d adapter name(s) cannot stand in a file's name; the reads of %s go to %s",
            *(len(changed), printable(changed[0]), path),
        )
    return stem_of


def _meaning(path: str) -> tuple[object, ...]:
    """Returns what a name's ending stands for, which an adapter named a.gz must not change."""
    is_unfinished = path.lower().endswith((PARTIAL_SUFFIX, RECORD_SUFFIX))
    return extensions.promised(path), compression.split_name(path)[1], is_unfinished


def check_distinct(paths: list[str], inputs: Sequence[str]) -> None:
    """Refuses outputs that would land on an input or on each other, also while they are partial."""
    seen: dict[str, str] = {}
    for path in paths:
        spare_inputs(path, inputs)
        if (real := os.path.realpath(path)) == os.devnull:
            continue
        for used in real, real + PARTIAL_SUFFIX:
            if used in seen:
                raise OptionError(
                    f"{seen[used]} and {path} would use one file, but must hold different reads"
                )
            seen[used] = path
